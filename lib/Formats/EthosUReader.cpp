//===- EthosUReader.cpp - Reads a compiled file ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "EthosUContainer.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <map>

using namespace carina;
using namespace carina::container;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

static bool isNpuCode(const tflite::OperatorCode *code) {
  return tflite::getOperatorName(*code) == kOperatorName;
}

namespace {
class Reader {
public:
  Reader(ArrayRef<uint8_t> file, const tflite::Model &model)
      : file(file), model(model), graph(*model.subgraphs()->Get(0)) {}

  Expected<CompiledFile> read();

private:
  Error readMetadata();
  Error readPlan(ArrayRef<uint8_t> bytes);
  Expected<ArrayRef<uint8_t>> readConstant(int32_t index, StringRef role);
  Expected<ArenaTensor> readPlanned(int32_t index);
  Error readPlanned(ArrayRef<int32_t> indices, std::vector<ArenaTensor> &list);
  Error readRegions(ArrayRef<int32_t> operands, EthosUModel &result);
  Expected<EthosUModel> readOperator(const tflite::Operator &op);
  int64_t measureArena();
  void placeUntouched(ArrayRef<int32_t> indices, ArrayRef<int32_t> operands,
                      EthosUModel &result);

  ArrayRef<uint8_t> file;
  const tflite::Model &model;
  const tflite::SubGraph &graph;
  /// The arena offset of each tensor.
  std::vector<int32_t> offsets;
  std::vector<int32_t> fastScratchTensors;
  std::optional<ethosu::System> system;
};
} // namespace

Error Reader::readPlan(ArrayRef<uint8_t> bytes) {
  std::vector<uint32_t> words = toWords(bytes);
  size_t tensors = 0;
  for (const tflite::SubGraph *subgraph : *model.subgraphs())
    tensors += tflite::getSize(subgraph->tensors());
  if (words.size() < kPlanHeaderWords + tensors || words[2] != tensors)
    return makeError("metadata '{0}' does not have one offset for each of the "
                     "{1} tensors",
                     kPlanMetadata, tensors);
  if (words[0] != kPlanVersion)
    return makeError("metadata '{0}' has version {1}, expected {2}",
                     kPlanMetadata, words[0], kPlanVersion);
  offsets.assign(words.begin() + kPlanHeaderWords, words.end());
  return Error::success();
}

Error Reader::readMetadata() {
  for (const auto *entry :
       tflite::toVector<const tflite::Metadata *>(model.metadata())) {
    StringRef name = tflite::toStringRef(entry->name());
    if (name != kPlanMetadata && name != kSystemMetadata)
      continue;
    auto bytes = tflite::getBufferData(file, model, entry->buffer());
    if (!bytes)
      return bytes.takeError();
    if (Error error = name == kPlanMetadata
                          ? readPlan(*bytes)
                          : readSystem(*bytes).moveInto(system))
      return error;
  }
  if (offsets.empty())
    return makeError("the file has no metadata '{0}'", kPlanMetadata);
  return Error::success();
}

Expected<ArrayRef<uint8_t>> Reader::readConstant(int32_t index,
                                                 StringRef role) {
  auto info = tflite::getTensorInfo(model, index);
  if (!info)
    return info.takeError();
  auto bytes =
      tflite::getBufferData(file, model, graph.tensors()->Get(index)->buffer());
  if (!bytes)
    return bytes.takeError();
  if (std::ssize(*bytes) != getByteSize(*info))
    return makeError("the tensor of the {0} has {1} bytes, but its buffer {2}",
                     role, getByteSize(*info), bytes->size());
  if (!bytes->empty() && (bytes->data() - file.data()) % ethosu::kAlignment)
    return makeError("the buffer of the {0} is not 16-byte aligned", role);
  return bytes;
}

Expected<ArenaTensor> Reader::readPlanned(int32_t index) {
  auto info = tflite::getTensorInfo(model, index);
  if (!info)
    return info.takeError();
  if (offsets[index] < 0 && getByteSize(*info) != 0)
    return makeError("tensor '{0}' has no place in the arena", info->name);
  return ArenaTensor{std::move(*info), std::max(offsets[index], 0)};
}

Error Reader::readPlanned(ArrayRef<int32_t> indices,
                          std::vector<ArenaTensor> &list) {
  for (int32_t index : indices)
    if (Error error = readPlanned(index).moveInto(list.emplace_back()))
      return error;
  return Error::success();
}

Error Reader::readRegions(ArrayRef<int32_t> operands, EthosUModel &result) {
  auto constants = readConstant(operands[kConstants], "constants");
  if (!constants)
    return constants.takeError();
  result.constants = *constants;

  auto arena = readPlanned(operands[kArena]);
  if (!arena)
    return arena.takeError();
  if (arena->offset != 0)
    return makeError("the scratch tensor is at arena offset {0}, expected 0",
                     arena->offset);
  result.arenaBytes = getByteSize(arena->info);

  if (operands[kFastScratch] == operands[kArena])
    return Error::success();
  auto fastScratch = tflite::getTensorInfo(model, operands[kFastScratch]);
  if (!fastScratch)
    return fastScratch.takeError();
  result.fastScratchBytes = getByteSize(*fastScratch);
  fastScratchTensors.push_back(operands[kFastScratch]);
  return Error::success();
}

/// The plan may leave to the runtime the inputs and outputs that the NPU never
/// touches. This puts them behind everything else.
void Reader::placeUntouched(ArrayRef<int32_t> indices,
                            ArrayRef<int32_t> operands, EthosUModel &result) {
  for (int32_t index : indices) {
    auto info = llvm::expectedToOptional(tflite::getTensorInfo(model, index));
    if (!info || offsets[index] != kUnplanned ||
        llvm::is_contained(operands, index))
      continue;
    int64_t offset = llvm::alignTo(result.arenaBytes, ethosu::kAlignment);
    if (offset + getByteSize(*info) > INT32_MAX)
      continue;
    offsets[index] = offset;
    result.arenaBytes = offset + getByteSize(*info);
  }
}

Expected<EthosUModel> Reader::readOperator(const tflite::Operator &op) {
  auto operands = tflite::toVector<int32_t>(op.inputs());
  if (operands.size() < kFirstInput)
    return makeError("the '{0}' operator has {1} inputs, expected at least {2}",
                     kOperatorName, operands.size(), int(kFirstInput));
  if (ArrayRef(kOperatorOptions) !=
      ArrayRef(tflite::toVector<uint8_t>(op.custom_options())))
    return makeError("the options of the '{0}' operator are not the integer 1",
                     kOperatorName);

  EthosUModel result;
  result.system = system;
  result.signatureKey = tflite::getSignatureKey(model);
  auto payload = readConstant(operands[kPayload], "driver payload");
  if (!payload)
    return payload.takeError();
  if (Error error = readPayload(*payload, result))
    return error;
  if (Error error = readRegions(operands, result))
    return error;

  // An operator need not list its tensors in the order of the model's.
  bool isAlone = graph.operators()->size() == 1;
  std::vector<int32_t> inputs =
      isAlone ? tflite::toVector<int32_t>(graph.inputs())
              : ArrayRef(operands).slice(kFirstInput).vec();
  auto outputs =
      tflite::toVector<int32_t>(isAlone ? graph.outputs() : op.outputs());
  llvm::append_range(operands, tflite::toVector<int32_t>(op.outputs()));
  placeUntouched(inputs, operands, result);
  if (Error error = readPlanned(inputs, result.inputs))
    return error;
  if (Error error = readPlanned(outputs, result.outputs))
    return error;
  if (Error error = checkPlacement(result))
    return error;
  return result;
}

int64_t Reader::measureArena() {
  int64_t end = 0;
  for (int32_t index = 0; index < tflite::getSize(graph.tensors()); ++index)
    if (offsets[index] >= 0 && !llvm::is_contained(fastScratchTensors, index))
      // Tensors of other types, such as resources, have no size to count.
      if (auto tensor = llvm::expectedToOptional(readPlanned(index)))
        end = std::max(end, tensor->offset + getByteSize(tensor->info));
  return end;
}

Expected<CompiledFile> Reader::read() {
  if (Error error = readMetadata())
    return error;
  CompiledFile result;
  for (const auto *op :
       tflite::toVector<const tflite::Operator *>(graph.operators())) {
    auto code = tflite::getOperatorCode(model, *op);
    if (!code)
      return code.takeError();
    if (!isNpuCode(*code))
      result.cpuOperators.push_back(tflite::getOperatorName(**code));
    else if (Error error =
                 readOperator(*op).moveInto(result.npuOperators.emplace_back()))
      return error;
  }
  if (result.npuOperators.empty())
    return makeError("the model has no '{0}' operator", kOperatorName);
  result.arenaBytes = measureArena();
  result.hasVariables = llvm::any_of(*graph.tensors(), [](const auto *tensor) {
    return tensor->is_variable();
  });
  return result;
}

static bool hasNpuCode(const tflite::Model &model) {
  return model.operator_codes() &&
         llvm::any_of(*model.operator_codes(), isNpuCode);
}

bool carina::isEthosUModel(ArrayRef<uint8_t> file) {
  auto model = llvm::expectedToOptional(tflite::readModel(file));
  return model && hasNpuCode(**model);
}

Expected<CompiledFile> carina::readCompiledFile(ArrayRef<uint8_t> file) {
  auto model = tflite::readModel(file);
  if (!model)
    return model.takeError();
  if (!hasNpuCode(**model))
    return makeError("the model is not compiled: it has no '{0}' operator",
                     kOperatorName);
  return Reader(file, **model).read();
}

std::string carina::countNames(ArrayRef<std::string> names) {
  std::map<StringRef, int64_t> counts;
  for (const std::string &name : names)
    ++counts[name];
  std::string text;
  llvm::ListSeparator separator;
  for (auto [name, count] : counts)
    text += llvm::formatv("{0}{1} {2}", StringRef(separator), count, name);
  return text;
}

Expected<EthosUModel> carina::readEthosUModel(ArrayRef<uint8_t> file) {
  auto compiled = readCompiledFile(file);
  if (!compiled)
    return compiled.takeError();
  if (!compiled->cpuOperators.empty())
    return makeError("the model does not run wholly on the NPU: it leaves {0} "
                     "to the CPU",
                     countNames(compiled->cpuOperators));
  if (compiled->hasVariables)
    return makeError(
        "the model keeps state in variable tensors, which is not supported");
  if (compiled->npuOperators.size() != 1)
    return makeError("the model has {0} '{1}' operators, expected one",
                     compiled->npuOperators.size(), kOperatorName);
  return std::move(compiled->npuOperators.front());
}
