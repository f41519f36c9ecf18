//===- Record.cpp - What C sources say of their model ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The record is JSON in Base64, which no name can break out of. As a comment
// it takes no flash.
//
//===----------------------------------------------------------------------===//

#include "Record.h"

#include "../EthosUContainer.h"
#include "carina/Formats/CText.h"
#include "carina/Formats/Firmware.h"
#include "carina/Support/Error.h"
#include "carina/Support/Json.h"
#include "carina/Support/Names.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"

using namespace carina;
using namespace llvm;

static constexpr int kVersion = 1;
static constexpr StringLiteral kMarker = "carina-record:";

namespace {
/// Takes the members of a JSON object, and remembers whether one was amiss.
class Fields {
public:
  Fields(const json::Value &value, bool &isSound)
      : fields(value, root), isSound(isSound) {}

  template <typename T>
  T get(StringLiteral name) {
    T value = {};
    isSound = isSound && fields && fields.map(name, value);
    return value;
  }
  /// A size, an offset or a position.
  int64_t getBelow(StringLiteral name, int64_t bound = INT32_MAX) {
    return check(get<int64_t>(name), bound);
  }
  std::optional<int64_t> getPlace(StringLiteral name, int64_t last) {
    auto place = get<std::optional<int64_t>>(name);
    return place ? std::optional(check(*place, last + 1)) : place;
  }
  std::vector<size_t> getPositions(StringLiteral name, size_t count) {
    std::vector<size_t> positions;
    for (int64_t position : get<std::vector<int64_t>>(name))
      positions.push_back(check(position, int64_t(count)));
    return positions;
  }

private:
  int64_t check(int64_t value, int64_t bound) {
    isSound &= value >= 0 && value < bound;
    return isSound ? value : 0;
  }

  json::Path::Root root;
  json::ObjectMapper fields;
  bool &isSound;
};
} // namespace

static json::Value describe(const FileTensor &tensor) {
  const TensorInfo &info = tensor.info;
  return json::Object{{"name", toUtf8(info.name)},
                      {"signature_name", toUtf8(info.signatureName)},
                      {"type", getElementTypeName(info.type)},
                      {"shape", info.shape},
                      {"scales", info.scales},
                      {"zero_points", info.zeroPoints},
                      {"axis", info.quantizedDimension},
                      {"offset", tensor.offset},
                      {"is_variable", tensor.isVariable},
                      {"ring_bytes", tensor.ringBytes}};
}

static FileTensor readTensor(const json::Value &value, bool &isSound) {
  Fields fields(value, isSound);
  FileTensor tensor;
  TensorInfo &info = tensor.info;
  info.name = fields.get<std::string>("name");
  info.signatureName = fields.get<std::string>("signature_name");
  auto type = fields.get<std::string>("type");
  for (int code : seq_inclusive(0, to_underlying(ElementType::Float16)))
    if (type == getElementTypeName(ElementType(code)))
      info.type = ElementType(code);
  info.shape = fields.get<std::vector<int64_t>>("shape");
  auto bytes = uint64_t(getElementBytes(info.type));
  for (int64_t size : info.shape)
    bytes = SaturatingMultiply<uint64_t>(bytes, size);
  append_range(info.scales, fields.get<std::vector<double>>("scales"));
  info.zeroPoints = fields.get<std::vector<int64_t>>("zero_points");
  info.quantizedDimension = fields.getBelow("axis");
  tensor.offset = fields.getPlace("offset", INT32_MAX);
  tensor.isVariable = fields.get<bool>("is_variable");
  tensor.ringBytes = fields.getBelow("ring_bytes");
  isSound &= type == getElementTypeName(info.type) && bytes < INT32_MAX &&
             info.scales.size() == info.zeroPoints.size();
  return tensor;
}

void carina::printRecord(raw_ostream &os, const CompiledFile &file,
                         ArrayRef<std::pair<int64_t, int64_t>> streams) {
  json::Array operators;
  for (auto [op, stream] : zip_equal(file.operators, streams))
    operators.push_back(json::Object{{"offset", stream.first},
                                     {"bytes", stream.second},
                                     {"inputs", op.inputs},
                                     {"outputs", op.outputs},
                                     {"received", op.received},
                                     {"sent", op.sent}});
  const NpuProgram &program = *file.getPrograms().front();
  json::Value record = json::Object{
      {"version", kVersion},
      {"system",
       file.system ? toHex(container::writeSystem(*file.system)) : ""},
      {"origins", file.origins ? toStringRef(file.origins->write()).str() : ""},
      {"signature", toUtf8(file.signatureKey)},
      {"arena_bytes", program.arenaBytes},
      {"fast_scratch_bytes", program.fastScratchBytes},
      {"constants_bytes", program.constants.size()},
      {"state_at", program.regions.state},
      {"inputs_at", program.regions.inputs},
      {"outputs_at", program.regions.outputs},
      {"tensors", json::Array(map_range(file.tensors, describe))},
      {"inputs", file.inputs},
      {"outputs", file.outputs},
      {"streams", std::move(operators)}};
  constexpr size_t kColumns = 76;
  std::string text = encodeBase64(formatv("{0}", record).str());
  os << "\n/* For carina run, verify, report and selftest.\n" << kMarker;
  for (size_t at = 0; at < text.size(); at += kColumns)
    os << "\n" << StringRef(text).substr(at, kColumns);
  os << "\n */\n";
}

/// The numbers of the first array whose name ends in `suffix`.
static std::vector<uint8_t> readArray(StringRef text, StringRef suffix,
                                      bool &isSound) {
  StringRef rest = text.split((suffix + "[]").str()).second.split('{').second;
  std::vector<uint8_t> bytes;
  for (uint8_t byte = 0;
       !(rest = rest.ltrim(", \t\r\n")).consumeInteger(0, byte);)
    bytes.push_back(byte);
  isSound &= rest.starts_with("}");
  return bytes;
}

static json::Value parseRecord(StringRef text) {
  std::string digits = text.split(kMarker).second.split("*/").first.str();
  erase_if(digits, [](char c) { return isSpace(c) || c == '*'; });
  std::vector<char> record;
  if (errorToBool(decodeBase64(digits, record)))
    return nullptr;
  return expectedToOptional(parseJson({record.data(), record.size()}))
      .value_or(nullptr);
}

bool carina::isCSource(ArrayRef<uint8_t> file) {
  // A licence may have been put in front.
  constexpr size_t kHeadBytes = 1 << 14;
  return StringRef(decodeText(toStringRef(file.take_front(kHeadBytes))))
      .contains(ctext::kSourceStart);
}

static Error readNotes(Fields &fields, CompiledFile &file) {
  file.signatureKey = fields.get<std::string>("signature");
  if (auto origins = fields.get<std::string>("origins"); !origins.empty())
    if (Error error = Origins::read(arrayRefFromStringRef(origins))
                          .moveInto(file.origins))
      return error;
  std::string system;
  if (!tryGetFromHex(fields.get<std::string>("system"), system) ||
      system.empty())
    return Error::success();
  return container::readSystem(arrayRefFromStringRef(system))
      .moveInto(file.system);
}

Expected<CompiledFile> carina::readCSource(ArrayRef<uint8_t> source) {
  std::string text = decodeText(toStringRef(source));
  if (!StringRef(text).contains(kMarker))
    return makeError(
        "this source does not describe a model; give one from --output-format "
        "c, with its comments, or in place of tflm a .tflite");
  bool isSound = true;
  json::Value record = parseRecord(text);
  Fields fields(record, isSound);
  if (int version = fields.get<int>("version"); isSound && version != kVersion)
    return makeError("the source's record has version {0}, expected {1}",
                     version, kVersion);
  auto getList = [&](StringRef name) {
    const json::Array *list =
        isSound ? record.getAsObject()->getArray(name) : nullptr;
    return list ? *list : json::Array();
  };

  CompiledFile file;
  for (const json::Value &tensor : getList("tensors"))
    file.tensors.push_back(readTensor(tensor, isSound));
  file.inputs = fields.getPositions("inputs", file.tensors.size());
  file.outputs = fields.getPositions("outputs", file.tensors.size());
  NpuProgram shared;
  shared.arenaBytes = fields.getBelow("arena_bytes");
  shared.fastScratchBytes = fields.getBelow("fast_scratch_bytes");
  ethosu::ArenaRegions regions = {
      fields.getPlace("state_at", shared.arenaBytes),
      fields.getPlace("inputs_at", shared.arenaBytes),
      fields.getPlace("outputs_at", shared.arenaBytes)};
  isSound &= regions.inputs.has_value() == regions.outputs.has_value();
  std::vector<uint8_t> payloads = readArray(text, "_payload", isSound),
                       constants = readArray(text, "_constants", isSound);
  int64_t constantsBytes = fields.getBelow("constants_bytes");
  isSound &= std::ssize(constants) == std::max<int64_t>(constantsBytes, 1);
  shared.constants = ArrayRef(constants).take_front(constantsBytes).vec();
  for (const json::Value &stream : getList("streams")) {
    Fields own(stream, isSound);
    FileOperator &op = file.operators.emplace_back();
    op.inputs = own.getPositions("inputs", file.tensors.size());
    op.outputs = own.getPositions("outputs", file.tensors.size());
    op.received = own.getBelow("received");
    op.sent = own.getBelow("sent");
    ArrayRef<uint8_t> rest = ArrayRef(payloads).drop_front(
        own.getBelow("offset", std::ssize(payloads)));
    rest = rest.take_front(own.getBelow("bytes", std::ssize(rest) + 1));
    if (Error error =
            isSound ? container::readPayload(rest, op.program.emplace(shared))
                    : Error::success())
      return error;
    if (isSound)
      op.program->regions = regions;
  }
  if (Error error = readNotes(fields, file))
    return error;
  if (!isSound || file.operators.empty())
    return makeError(
        "the source is cut off, or its arrays or its record were changed");
  if (Error error = checkPlacement(file))
    return error;
  return file;
}
