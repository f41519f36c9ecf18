//===- EthosU.cpp - From the command level to a compiled file -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Target/EthosU.h"

#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Locations.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Simulator/Simulator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Tools/mlir-translate/Translation.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

namespace {
class Translator {
public:
  Translator(func::FuncOp function, TargetAttr target)
      : function(function), target(target) {}

  FailureOr<CompiledFile> translate();

private:
  LogicalResult collectOffsets();
  /// A value has one tensor for each name that it goes by.
  size_t getTensor(Value value, FileTensor wanted);
  void addInterface(const ModelInterface &interface);
  /// Each piece of state: its argument and its result.
  SmallVector<std::pair<Value, Value>> getStateValues(size_t count);
  LogicalResult checkState(ArrayRef<TensorInfo> state);
  LogicalResult addStateRegion(ArrayRef<TensorInfo> state);
  std::vector<PlannedState> addPlannedState(ArrayRef<TensorInfo> state);
  LogicalResult nameIfUnnamed(Value value);
  LogicalResult readSource();
  void recordOrigins(ProgramOp program);
  LogicalResult describe(ProgramOp program, FileOperator &op);
  LogicalResult describe(HostOp host, FileOperator &op);

  func::FuncOp function;
  TargetAttr target;
  CompiledFile file;
  const tflite::Model *source = nullptr;
  DenseMap<Attribute, SharedBytes> constants;
  DenseMap<Value, int64_t> offsets;
  DenseMap<Location, int64_t> origins;
  DenseMap<Value, SmallVector<size_t, 1>> tensors;
  /// The tensor that is the state's region, if there is one.
  std::optional<size_t> stateRegion;
};
} // namespace

LogicalResult Translator::collectOffsets() {
  auto record = [&](ValueRange values, ArrayRef<int64_t> places) {
    // The runtime places a tensor whose size is unknown.
    for (auto [value, offset] : llvm::zip(values, places))
      if (isAddressable(value.getType()))
        offsets[value] = offset;
  };
  auto refuse = [](Location loc) {
    return emitError(loc) << "expected a function of 'npu.program' and "
                             "'npu.host' (see npu-lower-to-commands)";
  };
  if (!function.getBody().hasOneBlock() || function.getOps<ProgramOp>().empty())
    return refuse(function.getLoc());
  for (BlockArgument argument : function.getArguments())
    if (auto offset = function.getArgAttrOfType<IntegerAttr>(
            argument.getArgNumber(), kOffsetAttrName))
      record(argument, offset.getValue().getSExtValue());
  for (Operation &op : function.front().without_terminator()) {
    if (auto program = dyn_cast<ProgramOp>(op)) {
      record(program.getInputs(), program.getInputOffsets());
      record(program.getOutputs(), program.getOutputOffsets());
    } else if (auto host = dyn_cast<HostOp>(op); host && host.getOffsets()) {
      record(host.getOutputs(), *host.getOffsets());
    } else {
      return refuse(op.getLoc());
    }
  }
  return success();
}

size_t Translator::getTensor(Value value, FileTensor wanted) {
  auto getKey = [](const TensorInfo &info) {
    return std::tie(info.name, info.type, info.scales, info.zeroPoints);
  };
  for (size_t position : tensors[value]) {
    FileTensor &known = file.tensors[position];
    if (getKey(known.info) == getKey(wanted.info) &&
        (!known.sourceIndex || known.sourceIndex == wanted.sourceIndex)) {
      known.sourceIndex = wanted.sourceIndex;
      return position;
    }
  }
  if (auto offset = offsets.find(value); offset != offsets.end())
    wanted.offset = offset->second;
  file.tensors.push_back(std::move(wanted));
  return tensors[value].emplace_back(file.tensors.size() - 1);
}

void Translator::addInterface(const ModelInterface &interface) {
  ValueRange results = function.front().getTerminator()->getOperands();
  for (auto [info, argument] :
       llvm::zip(interface.inputs, function.getArguments()))
    file.inputs.push_back(getTensor(argument, {info}));
  for (auto [info, result] : llvm::zip(interface.outputs, results))
    file.outputs.push_back(getTensor(result, {info}));
}

SmallVector<std::pair<Value, Value>> Translator::getStateValues(size_t count) {
  SmallVector<std::pair<Value, Value>> values;
  for (auto [before, after] : llvm::zip_equal(
           function.getArguments().take_back(count),
           function.front().getTerminator()->getOperands().take_back(count)))
    values.emplace_back(before, after);
  return values;
}

LogicalResult Translator::checkState(ArrayRef<TensorInfo> state) {
  for (auto [info, values] :
       llvm::zip_equal(state, getStateValues(state.size())))
    if (!offsets.contains(values.first) ||
        offsets.lookup_or(values.second, -1) != offsets.at(values.first))
      return emitError(function.getLoc())
             << "the state '" << info.name << "' must have one arena offset";
  return success();
}

/// All state becomes one variable tensor of bytes.
LogicalResult Translator::addStateRegion(ArrayRef<TensorInfo> state) {
  ethosu::ArenaRegions regions = getArenaRegions(function);
  auto arenaBytes =
      int64_t((*function.getOps<ProgramOp>().begin()).getArenaBytes());
  stateRegion = file.tensors.size();
  for (auto [info, values] :
       llvm::zip_equal(state, getStateValues(state.size()))) {
    auto [before, after] = values;
    if (regions.locate(offsets.at(before)).first != regions.getStateRegion() ||
        !tensors[before].empty() || !tensors[after].empty())
      return emitError(function.getLoc())
             << "the state '" << info.name << "' must lie in the region at '"
             << kStateOffsetAttrName << "', and only the NPU may use it";
    tensors[before] = {*stateRegion};
    tensors[after] = {*stateRegion};
  }
  file.tensors.push_back({{"state",
                           ElementType::Int8,
                           {regions.getStateBytes(arenaBytes)},
                           {1},
                           {*getStateFill(function)}},
                          regions.state,
                          /*isVariable=*/true});
  return success();
}

std::vector<PlannedState>
Translator::addPlannedState(ArrayRef<TensorInfo> state) {
  std::vector<PlannedState> planned;
  for (auto [info, values] :
       llvm::zip_equal(state, getStateValues(state.size()))) {
    auto [before, after] = values;
    if (tensors[before].empty())
      getTensor(before, {info});
    TensorInfo next = info;
    next.name += "_next";
    size_t last = getTensor(after, {next});
    planned.push_back({info, ArrayRef(tensors[before]).vec(), last});
  }
  return planned;
}

LogicalResult Translator::nameIfUnnamed(Value value) {
  if (!tensors[value].empty())
    return success();
  FailureOr<TensorInfo> info =
      getTensorInfo(value.getLoc(), cast<ShapedType>(value.getType()), nullptr,
                    "tensor_" + Twine(file.tensors.size()));
  if (failed(info))
    return failure();
  getTensor(value, {std::move(*info)});
  return success();
}

static std::vector<uint32_t> encodeCommands(ProgramOp program) {
  std::vector<uint32_t> words;
  for (IssueOp issue : program.getOps<IssueOp>()) {
    for (const Command &command : issue.getCommands()) {
      words.push_back(command.code | uint32_t(command.parameter) << 16);
      if (command.isLong())
        words.push_back(command.data);
    }
  }
  return words;
}

void Translator::recordOrigins(ProgramOp program) {
  for (IssueOp issue : program.getOps<IssueOp>()) {
    for (const Command &command : issue.getCommands()) {
      if (!target.getHardware().startsKernel(command))
        continue;
      auto [entry, isNew] = origins.try_emplace(issue.getLoc(), origins.size());
      if (isNew)
        file.origins->operators.push_back(describeOrigin(issue.getLoc()));
      file.origins->kernels.push_back(entry->second);
    }
  }
}

LogicalResult Translator::describe(ProgramOp program, FileOperator &op) {
  recordOrigins(program);
  auto [shared, isNew] = constants.try_emplace(program.getConstants());
  if (isNew)
    shared->second = getElements<uint8_t>(program.getConstants());
  op.program = {&target.getHardware(),
                encodeCommands(program),
                shared->second,
                int64_t(program.getArenaBytes()),
                int64_t(program.getFastScratchBytes()),
                getArenaRegions(function)};
  auto list = [&](size_t position, std::vector<size_t> &positions) {
    if (!llvm::is_contained(positions, position))
      positions.push_back(position);
  };
  if (stateRegion)
    op.inputs.push_back(*stateRegion);
  for (Value input : program.getInputs()) {
    if (failed(nameIfUnnamed(input)))
      return failure();
    list(tensors[input].front(), op.inputs);
  }
  for (Value output : program.getOutputs()) {
    if (failed(nameIfUnnamed(output)))
      return failure();
    for (size_t position : tensors[output])
      list(position,
           file.tensors[position].isVariable ? op.inputs : op.outputs);
  }
  return success();
}

LogicalResult Translator::readSource() {
  Attribute attr = function->getAttr(kSourceAttrName);
  if (!attr)
    return success();
  if (auto data = dyn_cast<ElementsAttr>(attr); data && hasData(data))
    file.source = getElements<uint8_t>(data);
  if (llvm::Error error = tflite::readModel(file.source).moveInto(source))
    return emitError(function.getLoc())
           << "'" << kSourceAttrName << "': " << toString(std::move(error));
  return success();
}

LogicalResult Translator::describe(HostOp host, FileOperator &op) {
  auto refuse = [&] {
    return emitError(host.getLoc()) << "this is no operator of the function's '"
                                    << kSourceAttrName << "'";
  };
  std::optional<CpuOperator> cpu = CpuOperator::read(host.getPayload());
  const auto *operators =
      source ? source->subgraphs()->Get(0)->operators() : nullptr;
  if (!cpu || cpu->index < 0 || cpu->index >= tflite::getSize(operators))
    return refuse();
  const tflite::Operator &original = *operators->Get(cpu->index);
  auto code = llvm::expectedToOptional(getOperatorCode(*source, original));

  auto list = [&](ValueRange values, ArrayRef<int32_t> positions,
                  const flatbuffers::Vector<int32_t> *indices,
                  std::vector<size_t> &listed) {
    for (auto [value, position] : llvm::zip(values, positions)) {
      if (position < 0 || position >= tflite::getSize(indices))
        return false;
      int32_t index = indices->Get(position);
      auto info = llvm::expectedToOptional(getTensorInfo(*source, index));
      if (!info || (isAddressable(value.getType()) &&
                    getByteSize(*info) != getTensorBytes(value.getType())))
        return false;
      listed.push_back(getTensor(value, {*info, {}, false, index}));
    }
    return values.size() == positions.size();
  };
  if (!code ||
      !list(host.getInputs(), cpu->inputs, original.inputs(), op.inputs) ||
      !list(host.getOutputs(), cpu->outputs, original.outputs(), op.outputs))
    return refuse();
  op.name = getOperatorName(**code);
  op.sourceIndex = cpu->index;
  file.origins->cpuReasons.push_back(cpu->reason);
  return success();
}

FailureOr<CompiledFile> Translator::translate() {
  file.system = target.getSystem();
  file.origins.emplace();
  if (auto key = function->getAttrOfType<StringAttr>(kSignatureAttrName))
    file.signatureKey = key.str();
  if (failed(readSource()) || failed(collectOffsets()))
    return failure();
  FailureOr<ModelInterface> interface = getModelInterface(function);
  if (failed(interface) || failed(checkState(interface->state)))
    return failure();
  addInterface(*interface);
  // The CPU's operators come first, since they give tensors their names.
  auto ops = function.front().without_terminator();
  file.operators.resize(llvm::range_size(ops));
  for (auto [op, described] : llvm::zip_equal(ops, file.operators))
    if (isa<HostOp>(op) && failed(describe(cast<HostOp>(op), described)))
      return failure();
  std::vector<PlannedState> planned;
  if (!getArenaRegions(function).state)
    planned = addPlannedState(interface->state);
  else if (failed(addStateRegion(interface->state)))
    return failure();
  for (auto [op, described] : llvm::zip_equal(ops, file.operators))
    if (isa<ProgramOp>(op) && failed(describe(cast<ProgramOp>(op), described)))
      return failure();
  if (!planned.empty())
    if (llvm::Error error = addResourceVariables(file, planned).moveInto(file))
      return emitError(function.getLoc(), toString(std::move(error)));
  return std::move(file);
}

FailureOr<CompiledFile> carina::translateToEthosU(ModuleOp module) {
  FailureOr<func::FuncOp> function = getEntryFunction(module);
  if (failed(function))
    return failure();
  FailureOr<TargetAttr> target = lookUpTarget(*function);
  if (failed(target))
    return failure();
  return Translator(*function, *target).translate();
}

static LogicalResult emitEthosU(ModuleOp module, raw_ostream &os) {
  FailureOr<CompiledFile> file = translateToEthosU(module);
  if (failed(file))
    return failure();
  llvm::Expected<std::vector<uint8_t>> bytes = writeCompiledFile(*file);
  if (!bytes)
    return emitError(module.getLoc(), toString(bytes.takeError()));
  // Saved IR may have been edited since its waits, BLOCKDEP and SHRAM partition
  // were derived.
  if (llvm::Error error = Simulator::create(std::move(*file)).takeError())
    return emitError(module.getLoc(), toString(std::move(error)));
  os << llvm::toStringRef(*bytes);
  return success();
}

void carina::registerEmitEthosUTranslation() {
  static TranslateFromMLIRRegistration registration(
      "emit-ethosu", "Write the command level as a TFLite file", emitEthosU,
      [](DialectRegistry &registry) {
        // The earlier levels too, so that the error can say what is missing.
        registry.insert<arith::ArithDialect, func::FuncDialect, NPUDialect,
                        tosa::TosaDialect>();
        registerModelDialect(registry);
      });
}
