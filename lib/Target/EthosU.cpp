//===- EthosU.cpp - From the command level to a compiled file -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Target/EthosU.h"
#include "carina/Dialect/Model/ControlOperator.h"
#include "carina/Dialect/Model/Entries.h"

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
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

namespace {
/// What the functions of a module have in common.
struct Surroundings {
  /// In the order of their subgraphs.
  llvm::SetVector<func::FuncOp> functions;
  /// The resource variables, and which of them each function's state is.
  std::vector<TensorInfo> variables;
  DenseMap<func::FuncOp, SmallVector<size_t>> state;
};

class Translator {
public:
  Translator(func::FuncOp function, TargetAttr target,
             const Surroundings &surroundings)
      : function(function), target(target), surroundings(surroundings) {}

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
  LogicalResult describeAnew(HostOp host, const ControlOperator &control,
                             FileOperator &op);
  void nameEntry();

  func::FuncOp function;
  TargetAttr target;
  const Surroundings &surroundings;
  CompiledFile file;
  const tflite::Model *source = nullptr;
  DenseMap<Attribute, SharedBytes> constants;
  DenseMap<Value, int64_t> offsets;
  /// By the locations of the operators that run as one.
  DenseMap<Attribute, int64_t> origins;
  DenseMap<Value, SmallVector<size_t, 1>> tensors;
  /// The tensor that is the state's region, if there is one.
  std::optional<size_t> stateRegion;
  /// How far the programs so far have taken the streamed tensors.
  int64_t received = 0, sent = 0;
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
  if (!function.getBody().hasOneBlock() ||
      (function.getOps<ProgramOp>().empty() &&
       surroundings.functions.size() == 1))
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
  if (function.getOps<ProgramOp>().empty())
    return emitError(function.getLoc())
           << "only the NPU may use the state, but it has no work";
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
  for (auto [info, values, variable] :
       llvm::zip_equal(state, getStateValues(state.size()),
                       surroundings.state.at(function))) {
    auto [before, after] = values;
    if (tensors[before].empty())
      getTensor(before, {info});
    TensorInfo next = info;
    next.name += "_next";
    size_t last = getTensor(after, {next});
    planned.push_back({variable, ArrayRef(tensors[before]).vec(), last});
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

/// A chain counts once, under the names of all its operators. Where a transfer
/// can be an operator's work, transfers count too.
void Translator::recordOrigins(ProgramOp program) {
  const ethosu::Accelerator &hardware = target.getHardware();
  std::optional<uint16_t> transfer;
  if (hardware.findOperation(ethosu::KernelKind::Gather))
    transfer = hardware.getCommandCode("DMA_START");
  auto record = [&](ArrayRef<Attribute> places) {
    auto [entry, isNew] = origins.try_emplace(
        ArrayAttr::get(program.getContext(), places), origins.size());
    auto names = llvm::map_range(places, [](Attribute place) {
      return describeOrigin(cast<LocationAttr>(place));
    });
    if (isNew)
      file.origins->operators.push_back(llvm::join(names, " + "));
    file.origins->kernels.push_back(entry->second);
  };
  llvm::SmallSetVector<Attribute, 4> chain;
  for (IssueOp issue : program.getOps<IssueOp>()) {
    SmallVector<Command> commands = issue.getCommands();
    Attribute place = LocationAttr(issue.getLoc());
    if (commands.back().code == transfer)
      record(place);
    if (!hardware.startsKernel(commands.back()))
      continue;
    chain.insert(place);
    if (hardware.getSpoiledRegisters(commands).empty())
      record(chain.takeVector());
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
  for (auto [band, positions, done] :
       {std::tuple(program.getBand(ProgramOp::kReceivesAttrName), &file.inputs,
                   &received),
        {program.getBand(ProgramOp::kSendsAttrName), &file.outputs, &sent}}) {
    if (!band)
      continue;
    if (band.getIndex() >= std::ssize(*positions))
      return program.emitOpError("has a band of no input or output");
    file.tensors[(*positions)[band.getIndex()]].ringBytes = band.getRing();
    *done = band.getEnd();
  }
  op.received = received;
  op.sent = sent;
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

static FailureOr<Tensor> readConstant(Location loc, ElementsAttr elements,
                                      const TensorInfo &info) {
  Tensor constant{info.type, info.shape};
  std::vector<uint8_t> storage;
  if (auto dense = dyn_cast<DenseElementsAttr>(elements);
      dense && dense.getElementType().isInteger(1))
    constant.bytes.assign(dense.value_begin<bool>(), dense.value_end<bool>());
  else if (hasData(elements))
    constant.bytes = getBytes(elements, storage);
  if (std::ssize(constant.bytes) != getByteSize(info))
    return emitError(loc, "a constant does not fit the function that gets it");
  return constant;
}

/// Its tensors are described by the functions that take and give them.
LogicalResult Translator::describeAnew(HostOp host,
                                       const ControlOperator &control,
                                       FileOperator &op) {
  FailureOr<ModelInterface> callee =
      getModelInterface(surroundings.functions[op.callees.back()]);
  if (failed(callee))
    return failure();
  if (!control.isLoop)
    callee->inputs.insert(callee->inputs.begin(), {"", ElementType::Bool, {1}});
  auto list = [&](Value value, TensorInfo info,
                  std::vector<size_t> &positions) -> FailureOr<size_t> {
    if (getByteSize(info) != getTensorBytes(value.getType()))
      return emitError(host.getLoc())
             << value.getType() << " does not fit the function that has it";
    info.name = "tensor_" + std::to_string(file.tensors.size());
    size_t position = tensors[value].empty() ? getTensor(value, {info})
                                             : tensors[value].front();
    if (!llvm::is_contained(positions, position))
      positions.push_back(position);
    return position;
  };
  op.name = control.getName();
  op.arguments.emplace();
  for (auto [argument, info] : llvm::zip(control.arguments, callee->inputs)) {
    if (auto elements = dyn_cast<ElementsAttr>(argument)) {
      FailureOr<Tensor> constant = readConstant(host.getLoc(), elements, info);
      if (failed(constant))
        return failure();
      op.arguments->emplace_back(std::move(*constant));
      continue;
    }
    FailureOr<size_t> position =
        list(host.getInputs()[cast<IntegerAttr>(argument).getInt()], info,
             op.inputs);
    if (failed(position))
      return failure();
    op.arguments->emplace_back(*position);
  }
  for (auto [result, info] : llvm::zip(host.getOutputs(), callee->outputs))
    if (failed(list(result, info, op.outputs)))
      return failure();
  file.origins->cpuReasons.push_back(
      op.name + ": the CPU decides which of its compiled subgraphs runs");
  return success();
}

LogicalResult Translator::describe(HostOp host, FileOperator &op) {
  if (std::optional<ControlOperator> control =
          ControlOperator::read(host.getPayload())) {
    auto callees = control->resolve(host);
    for (func::FuncOp callee : *callees)
      op.callees.push_back(llvm::find(surroundings.functions, callee) -
                           surroundings.functions.begin());
    if (!host.getPayload().contains(kOperatorAttrName))
      return describeAnew(host, *control, op);
  }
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

/// A signature that stands for a public function calls the tensors by their own
/// names, unless they have others.
void Translator::nameEntry() {
  if (surroundings.functions.size() > 1)
    file.name = function.getName();
  if (function.isPrivate() && surroundings.functions.front() != function)
    return;
  bool hasOthers = getEntries(function->getParentOfType<ModuleOp>()).size() > 1;
  if (function->hasAttr(kSignatureAttrName) || hasOthers)
    file.signatureKey = getEntryName(function);
  auto positions =
      llvm::to_vector(llvm::concat<size_t>(file.inputs, file.outputs));
  if ((hasOthers || file.signatureKey == function.getName()) &&
      llvm::all_of(positions, [&](size_t position) {
        return file.tensors[position].info.signatureName.empty();
      }))
    for (size_t position : positions)
      file.tensors[position].info.signatureName =
          file.tensors[position].info.name;
}

FailureOr<CompiledFile> Translator::translate() {
  file.system = target.getSystem();
  file.origins.emplace();

  if (failed(readSource()) || failed(collectOffsets()))
    return failure();
  FailureOr<ModelInterface> interface = getModelInterface(function);
  if (failed(interface) || failed(checkState(interface->state)))
    return failure();
  addInterface(*interface);
  nameEntry();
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
    if (llvm::Error error =
            addResourceVariables(file, planned, surroundings.variables)
                .moveInto(file))
      return emitError(function.getLoc(), toString(std::move(error)));
  return std::move(file);
}

/// Appends the functions that `function` runs, and then theirs.
static LogicalResult findCallees(func::FuncOp function,
                                 Surroundings &surroundings, int depth = 0) {
  for (HostOp host : function.getOps<HostOp>()) {
    std::optional<ControlOperator> control =
        ControlOperator::read(host.getPayload());
    if (!control)
      continue;
    if (failed(ControlOperator::verify(host, host.getPayload())))
      return failure();
    auto callees = control->resolve(host);
    if (failed(callees))
      return failure();
    if (function->hasAttr(kSeparateIoAttrName))
      return emitError(host.getLoc())
             << "a model with a loop or a branch cannot have separate regions "
                "for inputs and outputs";
    if (depth == kMaxControlDepth)
      return emitError(host.getLoc())
             << "loops and branches are nested more than " << kMaxControlDepth
             << " deep";
    for (func::FuncOp callee : *callees) {
      if (!surroundings.functions.insert(callee))
        return emitError(host.getLoc())
               << "@" << callee.getName() << " is run from more than one place";
      if (failed(findCallees(callee, surroundings, depth + 1)))
        return failure();
    }
  }
  return success();
}

static LogicalResult findVariables(Surroundings &surroundings) {
  llvm::StringMap<size_t> shared;
  for (func::FuncOp function : surroundings.functions) {
    SmallVector<size_t> &state = surroundings.state[function];
    SmallVector<StringRef> names = getVariableNames(function);
    if (names.empty() || getArenaRegions(function).state) {
      if (sharesState(function))
        return emitError(function.getLoc())
               << "state that entries share needs '"
               << kResourceVariablesAttrName << "' (see npu-set-target)";
      continue;
    }
    FailureOr<ModelInterface> interface = getModelInterface(function);
    if (failed(interface))
      return failure();
    for (auto [name, info] : llvm::zip_equal(names, interface->state)) {
      size_t next = surroundings.variables.size();
      state.push_back(
          name.empty() ? next : shared.try_emplace(name, next).first->second);
      if (state.back() == next)
        surroundings.variables.push_back(info);
    }
  }
  return success();
}

FailureOr<std::vector<CompiledFile>>
carina::translateToEthosUGraphs(ModuleOp module) {
  FailureOr<func::FuncOp> first = getEntryFunction(module);
  if (failed(first))
    return failure();
  if (llvm::Error error = checkEntries(module))
    return emitError(module.getLoc(), toString(std::move(error)));
  Surroundings surroundings;
  surroundings.functions.insert(*first);
  surroundings.functions.insert_range(getEntries(module));
  size_t numEntries = surroundings.functions.size();
  for (size_t entry : llvm::seq(numEntries))
    if (failed(findCallees(surroundings.functions[entry], surroundings)))
      return failure();
  FailureOr<TargetAttr> target = lookUpTarget(*first);
  if (failed(target) || failed(findVariables(surroundings)))
    return failure();

  std::vector<CompiledFile> graphs;
  for (func::FuncOp function : surroundings.functions) {
    FailureOr<CompiledFile> graph =
        Translator(function, *target, surroundings).translate();
    if (failed(graph))
      return failure();
    graph->isEntry = graphs.size() < numEntries;
    graphs.push_back(std::move(*graph));
  }
  if (llvm::all_of(graphs, [](const CompiledFile &graph) {
        return graph.getPrograms().empty();
      }))
    return emitError(module.getLoc(),
                     "expected a function with an 'npu.program'");
  // A caller's tensors stay alive while its callees run, which come after it.
  for (auto [graph, function] : llvm::zip_equal(graphs, surroundings.functions))
    for (const FileOperator &op : graph.operators)
      for (int32_t callee : op.callees)
        graphs[callee].origin =
            int64_t(llvm::alignTo(graph.origin + graph.getPlannedBytes(),
                                  getTensorAlignment(function)));
  return graphs;
}

FailureOr<CompiledFile> carina::translateToEthosU(ModuleOp module) {
  FailureOr<std::vector<CompiledFile>> graphs = translateToEthosUGraphs(module);
  if (failed(graphs))
    return failure();
  if (graphs->size() > 1)
    return emitError(
        module.getLoc(),
        "the module has several functions, which take several subgraphs");
  return std::move(graphs->front());
}

static LogicalResult emitEthosU(ModuleOp module, raw_ostream &os) {
  FailureOr<std::vector<CompiledFile>> graphs = translateToEthosUGraphs(module);
  if (failed(graphs))
    return failure();
  llvm::Expected<std::vector<uint8_t>> bytes = writeCompiledGraphs(*graphs);
  if (!bytes)
    return emitError(module.getLoc(), toString(bytes.takeError()));
  // Saved IR may have been edited since its waits, BLOCKDEP and SHRAM partition
  // were derived.
  for (CompiledFile &graph : *graphs)
    if (llvm::Error error = Simulator::create(std::move(graph)).takeError())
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
