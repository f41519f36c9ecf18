//===- CSources.cpp - Models as C for Arm's driver ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/Firmware.h"

#include "../EthosUContainer.h"
#include "Record.h"
#include "carina/Formats/CText.h"
#include "carina/Support/Error.h"
#include "carina/Support/Locale.h"
#include "carina/Support/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace carina;
using namespace llvm;

static constexpr StringLiteral kModelHeader =
#include "carina/Formats/model.h.inc"
    ;
static constexpr StringLiteral kGroupHeader =
#include "carina/Formats/group.h.inc"
    ;
static constexpr StringLiteral kGroupSource =
#include "carina/Formats/group.c.inc"
    ;

static int64_t getStateBytes(const CompiledFile &file) {
  const NpuProgram &program = *file.getPrograms().front();
  return program.regions.getStateBytes(program.arenaBytes);
}

static void describeRegions(const CompiledFile &file, json::Object &values) {
  const NpuProgram &program = *file.getPrograms().front();
  const ethosu::ArenaRegions &regions = program.regions;
  std::vector<int64_t> sizes = {std::ssize(program.constants),
                                program.getScratchBytes(),
                                program.fastScratchBytes};
  values["constants_bytes"] = itostr(sizes[0]);
  values["scratch_bytes"] = itostr(sizes[1]);
  values["fast_bytes"] = itostr(sizes[2]);
  values["has_fast"] = sizes[2] > 0;
  values["separate"] = regions.inputs.has_value();
  if (regions.inputs) {
    values["inputs_bytes"] =
        itostr(sizes.emplace_back(*regions.outputs - *regions.inputs));
    values["outputs_bytes"] =
        itostr(sizes.emplace_back(program.arenaBytes - *regions.outputs));
  }
  int64_t stateBytes = getStateBytes(file);
  values["state_bytes"] = itostr(stateBytes);
  values["has_state"] = stateBytes > 0;
  if (stateBytes) {
    const TensorInfo &state = file.tensors[file.getVariables().front()].info;
    values["state_region"] = utostr(sizes.size());
    values["state_fill"] =
        itostr(state.zeroPoints.empty() ? 0 : state.zeroPoints.front());
    sizes.push_back(stateBytes);
  }
  values["regions"] = utostr(sizes.size());
  values["sizes"] = formatv("{0}", iterator_range(sizes));
}

static std::string writeHeader(const CompiledFile &file, StringRef name,
                               size_t payloadBytes) {
  std::string prefix = name.upper();
  json::Object values{
      {"name", name},
      {"NAME", prefix},
      {"accelerator", file.getAccelerator().name},
      {"payload_bytes", utostr(payloadBytes)},
      {"tensors", ctext::describeTensors(file, prefix, /*withPlaces=*/true)},
      {"streamed", file.isStreamed()},
      {"streams", utostr(file.operators.size())}};
  describeRegions(file, values);
  // The driver has an ethosu_init and an ethosu_invoke.
  values["has_functions"] = name != "ethosu";
  json::Array accessors;
  for (auto [kind, positions, key, flag] :
       {std::tuple("input", &file.inputs, "in", "fed"),
        {"output", &file.outputs, "out", "drained"}}) {
    values[flag] = file.findStreamed(*positions).has_value();
    for (auto [index, position] : enumerate(*positions)) {
      std::string tensor = formatv("{0}_{1}", kind, index);
      std::string macro = prefix + "_" + StringRef(tensor).upper();
      if (file.tensors[position].ringBytes)
        values[key] = macro;
      else
        accessors.push_back(json::Object{{"tensor", tensor}, {"macro", macro}});
    }
  }
  values["accessors"] = std::move(accessors);
  return ctext::render(kModelHeader, std::move(values));
}

Expected<CSources> carina::writeCSources(const CompiledFile &file,
                                         StringRef stem) {
  ScopedCLocale locale;
  if (Error error = container::writeOnlyPayload(file, "c").takeError())
    return error;
  if (Error error = ctext::checkStem(stem))
    return error;
  std::vector<uint8_t> payloads;
  std::vector<std::pair<int64_t, int64_t>> streams;
  for (const NpuProgram *program : file.getPrograms())
    if (Error error = ctext::appendPayload(*program, payloads)
                          .moveInto(streams.emplace_back()))
      return error;

  std::string name = ctext::makeIdentifier(stem);
  CSources sources{writeHeader(file, name, payloads.size())};
  raw_string_ostream os(sources.source);
  ctext::printPreamble(os, stem);
  ctext::printArray(os, name + "_payload", payloads);
  ctext::printArray(os, name + "_constants",
                    file.getPrograms().front()->constants.get());
  if (file.isStreamed()) {
    os << "\nconst uint32_t " << name << "_streams[][4] = {\n";
    for (auto [op, stream] : zip_equal(file.operators, streams))
      os << formatv("{{{0}, {1}, {2}, {3}},\n", stream.first, stream.second,
                    op.received, op.sent);
    os << "};\n";
  }
  printRecord(os, file, streams);
  return sources;
}

Expected<CSources> carina::writeGroupSources(
    ArrayRef<std::pair<std::string, const CompiledFile *>> models,
    StringRef stem) {
  if (Error error = ctext::checkStem(stem))
    return error;
  std::string name = ctext::makeIdentifier(stem);
  StringSet<> prefixes = {StringRef(name).upper(),
                          StringRef(name).upper() + "_FAST"};
  json::Array rows;
  int64_t scratchBytes = 0, fastBytes = 0;
  for (const auto &[ownStem, file] : models) {
    const NpuProgram &program = *file->getPrograms().front();
    std::string own = ctext::makeIdentifier(ownStem),
                prefix = StringRef(own).upper();
    // Its macros include NAME_FAST_SCRATCH_BYTES.
    if (!prefixes.insert(prefix).second ||
        !prefixes.insert(prefix + "_FAST").second || own == "init" ||
        own == "ethosu")
      return makeError(
          "the name '{0}' would clash with another in C; rename its file", own);
    if (program.regions.inputs)
      return makeError(
          "models that share a scratch cannot have --separate-io-regions");
    scratchBytes = std::max(scratchBytes, program.getScratchBytes());
    fastBytes = std::max(fastBytes, program.fastScratchBytes);
    rows.push_back(json::Object{{"file", toUtf8(ownStem)},
                                {"model", own},
                                {"MODEL", prefix},
                                {"has_state", getStateBytes(*file) > 0}});
  }
  json::Object values{{"stem", toUtf8(stem)},
                      {"name", name},
                      {"NAME", StringRef(name).upper()},
                      {"models", std::move(rows)},
                      {"scratch_bytes", itostr(scratchBytes)},
                      {"fast_bytes", itostr(fastBytes)}};
  return CSources{ctext::render(kGroupHeader, values),
                  ctext::render(kGroupSource, values)};
}

bool carina::isGeneratedHeader(StringRef text) {
  return text.starts_with("/* Generated by Carina for ");
}

bool carina::isGeneratedSource(StringRef text) {
  return text.starts_with(ctext::kSourceStart);
}
