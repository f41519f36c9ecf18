//===- EthosUReader.cpp - Reads a compiled file ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "EthosUContainer.h"
#include "carina/Formats/DelegatedFile.h"
#include "carina/Formats/Firmware.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"
#include "carina/Support/Npz.h"

#include "llvm/ADT/STLExtras.h"

#include <map>
#include <set>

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

  Expected<CompiledFile> read(bool mayBeShifted);

private:
  Error readMetadata();
  void findOrigin();
  Error readPlan(ArrayRef<uint8_t> bytes);
  Expected<ArrayRef<uint8_t>> readConstant(int32_t index, StringRef role);
  /// The position of a tensor in the result.
  Expected<size_t> readTensor(int32_t index);
  Error readTensors(ArrayRef<int32_t> indices, std::vector<size_t> &list);
  Error readRegions(ArrayRef<int32_t> operands, NpuProgram &program);
  Error readNpuOperator(const tflite::Operator &op, FileOperator &read);
  Error placeState(std::vector<size_t> &state);
  void readCpuTensors(ArrayRef<int32_t> indices, std::vector<size_t> &list);

  ArrayRef<uint8_t> file;
  const tflite::Model &model;
  const tflite::SubGraph &graph;
  /// The arena offset of each tensor.
  std::vector<int32_t> offsets;
  std::map<int32_t, size_t> positions;
  /// The constants of the operators, by where they are in the file.
  std::map<std::pair<const uint8_t *, size_t>, SharedBytes> regions;
  CompiledFile result;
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
    if (name != kPlanMetadata && name != kSystemMetadata &&
        name != kOriginsMetadata)
      continue;
    auto bytes = tflite::getBufferData(file, model, entry->buffer());
    if (!bytes)
      return bytes.takeError();
    if (Error error = name == kPlanMetadata ? readPlan(*bytes)
                      : name == kSystemMetadata
                          ? readSystem(*bytes).moveInto(result.system)
                          : Origins::read(*bytes).moveInto(result.origins))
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

Expected<size_t> Reader::readTensor(int32_t index) {
  if (auto known = positions.find(index); known != positions.end())
    return known->second;
  FileTensor tensor;
  if (Error error = tflite::getTensorInfo(model, index).moveInto(tensor.info))
    return error;
  if (offsets[index] >= 0)
    tensor.offset = offsets[index];
  tensor.isVariable = graph.tensors()->Get(index)->is_variable();
  tensor.sourceIndex = index;
  result.tensors.push_back(std::move(tensor));
  return positions[index] = result.tensors.size() - 1;
}

Error Reader::readTensors(ArrayRef<int32_t> indices,
                          std::vector<size_t> &list) {
  for (int32_t index : indices)
    if (Error error = readTensor(index).moveInto(list.emplace_back()))
      return error;
  return Error::success();
}

Error Reader::readRegions(ArrayRef<int32_t> operands, NpuProgram &program) {
  auto constants = readConstant(operands[kConstants], "constants");
  if (!constants)
    return constants.takeError();
  auto [shared, isNew] =
      regions.try_emplace({constants->data(), constants->size()});
  if (isNew)
    shared->second = constants->vec();
  program.constants = shared->second;

  auto arena = tflite::getTensorInfo(model, operands[kArena]);
  if (!arena)
    return arena.takeError();
  program.arenaBytes = getByteSize(*arena);
  if (int32_t offset = offsets[operands[kArena]]; offset && program.arenaBytes)
    return makeError("the scratch tensor is at arena offset {0}, expected 0",
                     offset);

  program.listsScratchTwice = operands[kFastScratch] == operands[kArena];
  if (program.listsScratchTwice)
    return Error::success();
  auto fastScratch = tflite::getTensorInfo(model, operands[kFastScratch]);
  if (!fastScratch)
    return fastScratch.takeError();
  program.fastScratchBytes = getByteSize(*fastScratch);
  return Error::success();
}

Error Reader::readNpuOperator(const tflite::Operator &op, FileOperator &read) {
  auto operands = tflite::toVector<int32_t>(op.inputs());
  if (operands.size() < kFirstInput)
    return makeError("the '{0}' operator has {1} inputs, expected at least {2}",
                     kOperatorName, operands.size(), int(kFirstInput));
  if (ArrayRef(kOperatorOptions) !=
      ArrayRef(tflite::toVector<uint8_t>(op.custom_options())))
    return makeError("the options of the '{0}' operator are not the integer 1",
                     kOperatorName);

  NpuProgram &program = read.program.emplace();
  auto payload = readConstant(operands[kPayload], "driver payload");
  if (!payload)
    return payload.takeError();
  if (Error error = readPayload(*payload, program))
    return error;
  if (Error error = readRegions(operands, program))
    return error;
  if (Error error =
          readTensors(ArrayRef(operands).slice(kFirstInput), read.inputs))
    return error;
  return readTensors(tflite::toVector<int32_t>(op.outputs()), read.outputs);
}

/// Leaves out repeats, constants, variables, and tensors such as resources that
/// are not arrays of numbers.
void Reader::readCpuTensors(ArrayRef<int32_t> indices,
                            std::vector<size_t> &list) {
  for (int32_t index : indices) {
    if (index < 0 || index >= tflite::getSize(graph.tensors()))
      continue;
    auto data = llvm::expectedToOptional(tflite::getBufferData(
        file, model, graph.tensors()->Get(index)->buffer()));
    if (!data || !data->empty())
      continue;
    auto position = llvm::expectedToOptional(readTensor(index));
    if (position && !result.tensors[*position].isVariable &&
        !llvm::is_contained(list, *position))
      list.push_back(*position);
  }
}

/// The runtime gives a variable that the plan leaves out memory of its own. As
/// an operator's first input it is region 3.
Error Reader::placeState(std::vector<size_t> &state) {
  std::set<std::optional<size_t>> found;
  for (const FileOperator &op : result.operators) {
    if (!op.program)
      continue;
    const FileTensor *first =
        op.inputs.empty() ? nullptr : &result.tensors[op.inputs.front()];
    found.insert(first && first->isVariable && !first->offset &&
                         !op.program->regions.inputs
                     ? std::optional(op.inputs.front())
                     : std::nullopt);
  }
  if (found.empty())
    return Error::success();
  if (found.size() > 1)
    return makeError("the '{0}' operators do not all have the same state",
                     kOperatorName);
  if (std::optional<size_t> position = *found.begin()) {
    state.push_back(*position);
    result.tensors[*position].offset = 0;
  }
  return Error::success();
}

void Reader::findOrigin() {
  offsets.resize(tflite::getSize(graph.tensors()));
  auto planned = llvm::make_filter_range(
      offsets, [](int32_t offset) { return offset >= 0; });
  if (planned.empty())
    return;
  int32_t origin = *llvm::min_element(planned);
  result.origin = origin -= origin % ethosu::kAlignment;
  for (int32_t &offset : planned)
    offset -= origin;
}

Expected<CompiledFile> Reader::read(bool mayBeShifted) {
  if (Error error = readMetadata())
    return error;
  if (mayBeShifted)
    findOrigin();
  if (Error error =
          readTensors(tflite::toVector<int32_t>(graph.inputs()), result.inputs))
    return error;
  for (auto [index, op] : llvm::enumerate(
           tflite::toVector<const tflite::Operator *>(graph.operators()))) {
    auto code = tflite::getOperatorCode(model, *op);
    if (!code)
      return code.takeError();
    FileOperator &read = result.operators.emplace_back();
    if (isNpuCode(*code)) {
      if (Error error = readNpuOperator(*op, read))
        return error;
      continue;
    }
    read.name = tflite::getOperatorName(**code);
    read.sourceIndex = index;
    readCpuTensors(tflite::toVector<int32_t>(op->inputs()), read.inputs);
    readCpuTensors(tflite::toVector<int32_t>(op->outputs()), read.outputs);
  }

  if (Error error = readTensors(tflite::toVector<int32_t>(graph.outputs()),
                                result.outputs))
    return error;
  std::vector<size_t> state;
  if (Error error = placeState(state))
    return error;
  if (Error error = joinRegions(result, state))
    return error;
  if (Error error = checkPlacement(result))
    return error;
  result.source = file;
  result.signatureKey = tflite::getSignatureKey(model);
  result.name = tflite::toStringRef(graph.name());
  return std::move(result);
}

Expected<CompiledFile> container::readFirstGraph(ArrayRef<uint8_t> file,
                                                 bool mayBeShifted) {
  auto model = tflite::readModel(file);
  return model ? Reader(file, **model).read(mayBeShifted) : model.takeError();
}

static bool hasNpuCode(const tflite::Model &model) {
  return model.operator_codes() &&
         llvm::any_of(*model.operator_codes(), isNpuCode);
}

bool carina::isCompiledFile(ArrayRef<uint8_t> file) {
  auto model = llvm::expectedToOptional(tflite::readModel(file));
  return model ? hasNpuCode(**model) : isNpz(file) || isCSource(file);
}

Expected<CompiledFile> carina::readCompiledFile(ArrayRef<uint8_t> file) {
  if (isNpz(file))
    return readRawFile(file);
  if (!tflite::hasIdentifier(file) && isCSource(file))
    return readCSource(file);
  if (!tflite::hasIdentifier(file))
    return makeError("not a compiled model: the file is {0}",
                     file.empty() ? "empty" : "no .tflite, .npz or .clpkg");
  auto model = tflite::readModel(file);
  if (!model)
    return model.takeError();
  if (auto placement = llvm::expectedToOptional(readPlacement(file));
      placement && *placement)
    return makeError(
        "the model is compiled for the delegate, and runs only in LiteRT");
  if (!hasNpuCode(**model))
    return makeError("the model is not compiled: it has no '{0}' operator",
                     kOperatorName);
  Expected<CompiledFile> result = readFirstGraph(file);
  if (result && result->getPrograms().empty() &&
      !llvm::is_contained(result->getOperatorsElsewhere(), kOperatorName))
    return makeError("the model has no '{0}' operator", kOperatorName);
  return result;
}
