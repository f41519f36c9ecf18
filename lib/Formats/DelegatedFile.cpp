//===- DelegatedFile.cpp - A .tflite with parts for the GPU ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/DelegatedFile.h"

#include "TFLiteWriter.h"
#include "carina/Formats/PackageOperator.h"
#include "carina/Support/Error.h"
#include "carina/Support/Json.h"
#include "carina/Support/Names.h"

#include "llvm/ADT/StringExtras.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Expected;
namespace json = llvm::json;

static constexpr llvm::StringLiteral kMetadata = "CarinaPlacement";
static constexpr int64_t kVersion = 1;

json::Value Placement::toJson() const {
  json::Array list;
  for (const Part &part : parts)
    list.push_back(json::Object{
        {"entry", toUtf8(part.entry)},
        {"device", part.reason.empty() ? "gpu" : "cpu"},
        {"operators", json::Array(llvm::map_range(part.operators, toUtf8))},
        {"reason", toUtf8(part.reason)},
        {"work", part.work},
        {"transfer_bytes", part.transferBytes},
        {"package_bytes", part.packageBytes}});
  return json::Object{{"version", kVersion}, {"parts", std::move(list)}};
}

namespace carina {
static bool fromJSON(const json::Value &value, Placement::Part &part,
                     json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("entry", part.entry) &&
         object.map("operators", part.operators) && !part.operators.empty() &&
         object.map("reason", part.reason) && object.map("work", part.work) &&
         object.map("transfer_bytes", part.transferBytes) &&
         object.map("package_bytes", part.packageBytes);
}
} // namespace carina

void Placement::print(llvm::raw_ostream &os) const {
  size_t onGpu = 0, onCpu = 0;
  for (const Part &part : parts)
    (part.reason.empty() ? onGpu : onCpu) += part.operators.size();
  os << "For LiteRT with Carina's delegate: " << onGpu
     << " operator(s) on the GPU, " << onCpu << " on the CPU\n";
  for (const Part *last = nullptr; const Part &part : parts) {
    if (parts.front().entry != parts.back().entry &&
        (!last || last->entry != part.entry))
      os << "Entry '" << makePrintable(part.entry) << "'\n";
    last = &part;
    os << (part.reason.empty() ? "  GPU  " : "  CPU  ")
       << makePrintable(part.operators.front());
    if (part.operators.size() > 1)
      os << " and " << part.operators.size() - 1 << " more";
    if (part.reason.empty())
      os << llvm::formatv(": {0:N} operations for {1:N} bytes in and out; a "
                          "package of {2:N} bytes\n",
                          part.work, part.transferBytes, part.packageBytes);
    else
      os << ": " << makePrintable(part.reason) << "\n";
  }
}

static void addPackage(tflite::ModelWriter &writer, const PackageOperator &op,
                       tflite::TensorNumbers &numbers) {
  tflite::TensorT package;
  describe({"package", ElementType::UInt8, {std::ssize(op.package)}}, package);
  package.buffer = writer.addBuffer(op.package);
  std::vector<int32_t> inputs = {writer.addTensor(package)};
  llvm::append_range(inputs, writer.copyTensors(op.inputs, numbers));
  if (op.hasState) {
    tflite::TensorT flag;
    describe({"has_run", ElementType::UInt8, {1}}, flag);
    flag.is_variable = true;
    inputs.push_back(writer.addTensor(flag));
  }
  writer.addCustomOperator(clpkg::kOperatorName, clpkg::kOperatorOptions,
                           inputs, writer.copyTensors(op.outputs, numbers));
}

Expected<std::vector<uint8_t>>
carina::writeDelegatedFile(ArrayRef<uint8_t> source,
                           ArrayRef<DelegatedOperator> operators,
                           const Placement &placement) {
  // Leaves room for the rest of the flatbuffer.
  constexpr size_t kMaxBytes = INT32_MAX - (32 << 20);
  Expected<const tflite::Model *> model = tflite::readModel(source);
  if (!model)
    return model.takeError();
  const tflite::SubGraph &graph = *(*model)->subgraphs()->Get(0);
  tflite::ModelWriter writer(source, *model);
  tflite::TensorNumbers numbers;
  std::vector<int32_t> inputs =
      writer.copyTensors(tflite::toVector<int32_t>(graph.inputs()), numbers);
  for (size_t bytes = source.size(); const DelegatedOperator &op : operators) {
    if (const auto *index = std::get_if<int64_t>(&op)) {
      writer.copyOperator(*index, numbers);
      continue;
    }
    bytes += std::get<PackageOperator>(op).package.size();
    if (bytes > kMaxBytes)
      return makeError(
          "the model and its packages are too large for a TFLite file");
    addPackage(writer, std::get<PackageOperator>(op), numbers);
  }
  writer.finishGraph(
      inputs,
      writer.copyTensors(tflite::toVector<int32_t>(graph.outputs()), numbers));
  writer.copySurroundings(numbers);
  std::string text = llvm::formatv("{0}", placement.toJson());
  writer.addMetadata(kMetadata, llvm::arrayRefFromStringRef(text));
  return writer.finish();
}

Expected<std::optional<Placement>>
carina::readPlacement(ArrayRef<uint8_t> file) {
  auto model = llvm::expectedToOptional(tflite::readModel(file));
  if (!model)
    return std::nullopt;
  for (const auto *entry :
       tflite::toVector<const tflite::Metadata *>((*model)->metadata())) {
    if (tflite::toStringRef(entry->name()) != kMetadata)
      continue;
    auto bytes = tflite::getBufferData(file, **model, entry->buffer());
    auto value =
        llvm::expectedToOptional(bytes ? parseJson(llvm::toStringRef(*bytes))
                                       : bytes.takeError())
            .value_or(nullptr);
    json::Path::Root root;
    json::ObjectMapper object(value, root);
    Placement placement;
    if (int64_t version = 0; object && object.map("version", version) &&
                             version == kVersion &&
                             object.map("parts", placement.parts))
      return placement;
    return makeError("metadata '{0}' is damaged, or not of version {1}",
                     kMetadata, kVersion);
  }
  return std::nullopt;
}
