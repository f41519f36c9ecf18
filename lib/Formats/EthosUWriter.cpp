//===- EthosUWriter.cpp - Writes a compiled file --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "EthosUContainer.h"
#include "ResourceVariables.h"
#include "TFLiteWriter.h"
#include "carina/Support/Error.h"

#include <deque>

using namespace carina;
using namespace carina::container;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace {
class Writer {
public:
  Writer(const CompiledFile &file, const tflite::Model *source)
      : file(file), source(source), model(file.source, source) {}

  Expected<std::vector<uint8_t>> write(bool withOrigins,
                                       ArrayRef<PlannedState> state,
                                       ArrayRef<TensorInfo> allVariables);

private:
  ArrayRef<uint8_t> keep(std::vector<uint8_t> bytes) {
    return kept.emplace_back(std::move(bytes));
  }
  int32_t addRegion(StringRef name, int64_t bytes, uint32_t buffer = 0);
  /// Adds the tensors that the model does not have yet.
  std::vector<int32_t> getTensors(ArrayRef<size_t> positions);
  Error addNpuOperator(const FileOperator &op, const NpuProgram &program);
  void addCpuOperator(const FileOperator &op);
  void addControlOperator(const FileOperator &op);
  void addSignature();
  Error copySurroundings();
  void addPlan();

  const CompiledFile &file;
  const tflite::Model *source;
  tflite::ModelWriter model;
  std::deque<std::vector<uint8_t>> kept;
  /// The number of each of the file's tensors, by its position.
  std::map<size_t, int32_t> numbers;
  /// Operators share a region if it has the same name, size and buffer.
  std::map<std::tuple<StringRef, int64_t, uint32_t>, int32_t> regions;
  /// Saves hashing shared constants once for each operator.
  std::map<const uint8_t *, int32_t> constantRegions;
  tflite::TensorNumbers copied;
  /// The arena offsets of the tensors that have one, by their number.
  std::map<int32_t, int64_t> offsets;
};
} // namespace

int32_t Writer::addRegion(StringRef name, int64_t bytes, uint32_t buffer) {
  auto [entry, isNew] = regions.try_emplace({name, bytes, buffer});
  if (isNew) {
    tflite::TensorT tensor;
    describe({name.str(), ElementType::UInt8, {bytes}}, tensor);
    tensor.buffer = buffer;
    entry->second = model.addTensor(tensor);
  }
  return entry->second;
}

std::vector<int32_t> Writer::getTensors(ArrayRef<size_t> positions) {
  std::vector<int32_t> list;
  for (size_t position : positions) {
    auto [entry, isNew] = numbers.try_emplace(position);
    if (isNew) {
      const auto &[info, offset, isVariable, sourceIndex, ringBytes] =
          file.tensors[position];
      auto tensor = sourceIndex ? model.unpackTensor(*sourceIndex)
                                : std::make_unique<tflite::TensorT>();
      if (!sourceIndex)
        describe(info, *tensor);
      tensor->is_variable = isVariable;
      if (offset) {
        // The plan holds for this shape only.
        tensor->shape.assign(info.shape.begin(), info.shape.end());
        tensor->shape_signature.clear();
      }
      entry->second = model.addTensor(*tensor);
      // The plan leaves out the state's region, so that the runtime keeps it.
      if (offset && (!isVariable || file.locate(file.tensors[position]).first ==
                                        ethosu::ArenaRegions::kScratch))
        offsets[entry->second] = file.locate(file.tensors[position]).second;
    }
    list.push_back(entry->second);
  }
  return list;
}

Error Writer::addNpuOperator(const FileOperator &op,
                             const NpuProgram &program) {
  auto payload = writePayload(program);
  if (!payload)
    return payload.takeError();
  auto addConstant = [&](StringRef name, ArrayRef<uint8_t> bytes) {
    return addRegion(name, bytes.size(), model.addBuffer(bytes));
  };
  auto addScratch = [&](StringRef name, int64_t bytes) {
    int32_t number = addRegion(name, bytes);
    offsets[number] = 0;
    return number;
  };
  std::vector<int32_t> operands(kFirstInput);
  operands[kPayload] = addConstant("commands", keep(std::move(*payload)));
  auto [constants, isNew] =
      constantRegions.try_emplace(program.constants.data());
  if (isNew)
    constants->second = addConstant("constants", program.constants.get());
  operands[kConstants] = constants->second;
  operands[kArena] = addScratch("scratch", program.getScratchBytes());
  // A driver that owns a fast memory refuses a larger region 2, even unused.
  bool mayHaveFastMemory = program.accelerator->driver.mayOwnFastMemory ||
                           (file.system && file.system->hasDedicatedSram());
  operands[kFastScratch] =
      program.fastScratchBytes == 0 && !mayHaveFastMemory
          ? operands[kArena]
          : addScratch("scratch_fast",
                       std::max(program.fastScratchBytes, ethosu::kAlignment));
  llvm::append_range(operands, getTensors(op.inputs));
  model.addCustomOperator(kOperatorName, kOperatorOptions, operands,
                          getTensors(op.outputs));
  return Error::success();
}

void Writer::addControlOperator(const FileOperator &op) {
  std::vector<int32_t> inputs;
  for (const auto &argument : *op.arguments) {
    if (const auto *position = std::get_if<size_t>(&argument)) {
      inputs.push_back(getTensors(*position).front());
      continue;
    }
    const auto &constant = std::get<Tensor>(argument);
    tflite::TensorT tensor;
    describe({"constant", constant.type, constant.shape}, tensor);
    tensor.buffer = model.addBuffer(constant.bytes);
    inputs.push_back(model.addTensor(tensor));
  }
  bool isLoop = op.name == "WHILE";
  tflite::BuiltinOptionsUnion options;
  if (isLoop)
    options.Set(tflite::WhileOptionsT{{}, op.callees[0], op.callees[1]});
  else
    options.Set(tflite::IfOptionsT{{}, op.callees[0], op.callees[1]});
  model.addOperator(isLoop ? tflite::BuiltinOperator::WHILE
                           : tflite::BuiltinOperator::IF,
                    inputs, getTensors(op.outputs), options);
}

void Writer::addCpuOperator(const FileOperator &op) {
  if (op.arguments)
    return addControlOperator(op);
  for (size_t position : llvm::concat<const size_t>(op.inputs, op.outputs))
    if (std::optional<int32_t> index = file.tensors[position].sourceIndex)
      copied[*index] = getTensors(position).front();
  model.copyOperator(op.sourceIndex, copied);
}

void Writer::addSignature() {
  tflite::SignatureDefT signature;
  signature.signature_key = file.signatureKey;
  for (auto [positions, entries] : {std::pair(&file.inputs, &signature.inputs),
                                    {&file.outputs, &signature.outputs}}) {
    for (size_t position : *positions) {
      auto entry = std::make_unique<tflite::TensorMapT>();
      entry->name = file.tensors[position].info.signatureName;
      entry->tensor_index = numbers.at(position);
      if (!entry->name.empty())
        entries->push_back(std::move(entry));
    }
  }
  model.addSignature(signature);
}

Error Writer::copySurroundings() {
  const tflite::SubGraph &graph = *source->subgraphs()->Get(0);
  auto inputs = tflite::toVector<int32_t>(graph.inputs());
  auto outputs = tflite::toVector<int32_t>(graph.outputs());
  if (inputs.size() != file.inputs.size() ||
      outputs.size() != file.outputs.size())
    return makeError("the model has {0} inputs and {1} outputs, but the TFLite "
                     "model that it came from has {2} and {3}",
                     file.inputs.size(), file.outputs.size(), inputs.size(),
                     outputs.size());
  tflite::TensorNumbers interface;
  for (auto [index, position] :
       llvm::zip(llvm::concat<int32_t>(inputs, outputs),
                 llvm::concat<const size_t>(file.inputs, file.outputs)))
    interface.insert({index, numbers.at(position)});
  model.copySurroundings(interface);
  return Error::success();
}

void Writer::addPlan() {
  std::vector<uint32_t> plan = {kPlanVersion, uint32_t(model.getNumGraphs()),
                                uint32_t(model.getNumTensors())};
  plan.resize(kPlanHeaderWords + model.getNumTensors(), kUnplanned);
  for (auto [number, offset] : offsets)
    plan[kPlanHeaderWords + number] = offset;
  model.addMetadata(kPlanMetadata, keep(toBytes(plan)));
}

Expected<std::vector<uint8_t>>
Writer::write(bool withOrigins, ArrayRef<PlannedState> state,
              ArrayRef<TensorInfo> allVariables) {
  tflite::ResourceVariableWriter variables(model, allVariables);
  for (const PlannedState &piece : state)
    variables.read(piece.variable, getTensors(piece.before));
  for (const FileOperator &op : file.operators) {
    if (!op.program)
      addCpuOperator(op);
    else if (Error error = addNpuOperator(op, *op.program))
      return error;
  }
  for (const PlannedState &piece : state)
    variables.assign(piece.variable, getTensors(piece.after).front());
  std::vector<int32_t> inputs = getTensors(file.inputs);
  model.finishGraph(inputs, getTensors(file.outputs),
                    file.name.empty() ? nullptr : file.name.c_str());
  if (source) {
    if (Error error = copySurroundings())
      return error;
  } else if (!file.signatureKey.empty()) {
    addSignature();
  }
  variables.addInitializer();
  addPlan();
  if (file.system)
    model.addMetadata(kSystemMetadata, keep(writeSystem(*file.system)));
  if (withOrigins && file.origins)
    model.addMetadata(kOriginsMetadata, keep(file.origins->write()));
  return model.finish();
}

static Expected<std::vector<uint8_t>> write(const CompiledFile &file,
                                            bool withOrigins,
                                            ArrayRef<PlannedState> state,
                                            ArrayRef<TensorInfo> variables) {
  if (file.isStreamed())
    return makeError("a streamed model needs the output format c");
  // Leaves room for the command streams and the rest of the flatbuffer.
  constexpr int64_t maxRegionBytes = INT32_MAX - (32 << 20);
  for (const NpuProgram *program : file.getPrograms()) {
    int64_t largest = std::max<int64_t>(
        {std::ssize(program->constants) + std::ssize(file.source),
         program->arenaBytes, program->fastScratchBytes});
    if (largest > maxRegionBytes)
      return makeError("a region of {0} bytes is too large for a TFLite file",
                       largest);
    if (program->regions.inputs && (program->regions.state || !state.empty()))
      return makeError(
          "a .tflite cannot have both state and separate regions "
          "for inputs and outputs; use the output format raw or c");
  }
  if (Error error = checkPlacement(file))
    return error;
  const tflite::Model *source = nullptr;
  if (!file.source.empty() ||
      llvm::any_of(file.operators, [](const FileOperator &op) {
        return !op.program && !op.arguments;
      }))
    if (Error error = tflite::readModel(file.source).moveInto(source))
      return error;
  return Writer(file, source).write(withOrigins, state, variables);
}

Expected<std::vector<uint8_t>>
carina::writeCompiledFile(const CompiledFile &file, bool withOrigins) {
  return write(file, withOrigins, {}, {});
}

Expected<CompiledFile>
carina::addResourceVariables(const CompiledFile &file,
                             ArrayRef<PlannedState> state,
                             ArrayRef<TensorInfo> variables) {
  // Read back, the new operators are CPU operators like any other.
  auto bytes = write(file, /*withOrigins=*/false, state, variables);
  Expected<CompiledFile> result =
      bytes ? readFirstGraph(*bytes) : bytes.takeError();
  if (!result)
    return result;
  for (auto [own, read] : llvm::zip(
           llvm::reverse(file.operators),
           llvm::drop_begin(llvm::reverse(result->operators), state.size())))
    read.callees = own.callees;
  if (!file.origins)
    return result;
  result->origins = file.origins;
  result->origins->sourceOperators += int64_t(
      result->operators.size() - file.operators.size() + 2 * state.size());
  result->origins->cpuReasons.emplace_back(
      "resource variables keep the state between inferences");
  return result;
}
