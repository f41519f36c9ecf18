//===- Variables.cpp - Resource variables as state ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Variables.h"
#include "../Int32Tensor.h"
#include "Shapes.h"

#include "llvm/Support/Endian.h"

#include <set>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

bool tflite::isVariableOperator(const Model &model, const Operator &op) {
  using enum BuiltinOperator;
  return llvm::is_contained(
      {ASSIGN_VARIABLE, CALL_ONCE, READ_VARIABLE, VAR_HANDLE},
      findBuiltinOperator(model, op));
}

bool tflite::isIntegerState(const TensorInfo &info) {
  using enum ElementType;
  return llvm::is_contained({Int8, UInt8, Int16, Int32}, info.type);
}

Variables::Variables(const Model &model, Graph &graph, TosaBuilder &builder,
                     function_ref<bool(int64_t)> excluded,
                     const Sharing &sharing)
    : model(model), graph(graph), builder(builder), sharing(sharing),
      areSupported(!sharing.isOnCpu && analyse()) {
  static_cast<TensorInfo &>(started) = {
      "started", ElementType::Int8, {1}, {1}, {0}};
  for (auto [index, op] :
       llvm::enumerate(getOperators(*model.subgraphs()->Get(0))))
    if (excluded(int64_t(index)) && isVariableOperator(model, *op))
      areSupported = false;
}

bool Variables::addHandle(const Operator &op, Handles &known) {
  const VarHandleOptions *options = op.builtin_options_as_VarHandleOptions();
  if (!options || getSize(op.outputs()) != 1)
    return false;
  StringRef name = toStringRef(options->shared_name());
  Variable &variable = variables[{toStringRef(options->container()), name}];
  variable.tensor.name = name;
  if (std::string shared =
          getVariableName(toStringRef(options->container()), name);
      sharing.variables.contains(shared))
    variable.sharedName = shared;
  return known.emplace(op.outputs()->Get(0), &variable).second;
}

/// The tensor that is read or assigned.
static int64_t getAccessed(const Operator &op, bool isRead) {
  return isRead ? op.outputs()->Get(0) : op.inputs()->Get(1);
}

bool Variables::analyseAccess(const Operator &op, bool isRead) {
  if (getSize(op.inputs()) != (isRead ? 1 : 2) ||
      getSize(op.outputs()) != (isRead ? 1 : 0) ||
      !handles.contains(op.inputs()->Get(0)))
    return false;
  Variable &variable = *handles[op.inputs()->Get(0)];
  GraphTensor &known = variable.tensor;
  const GraphTensor *tensor = graph.findTensor(getAccessed(op, isRead));
  if (!tensor || tensor->hasUnknownShape || tensor->scales.size() > 1)
    return false;
  if (!std::exchange(variable.isAccessed, true))
    static_cast<TensorInfo &>(known) = {known.name, tensor->type, tensor->shape,
                                        tensor->scales, tensor->zeroPoints};
  return known.type == tensor->type && known.shape == tensor->shape;
}

/// Folds the DEQUANTIZE of a value that is stored in fewer bits.
static bool expandConstant(Graph &graph, const Operator &op) {
  if (getSize(op.inputs()) != 1 || getSize(op.outputs()) != 1)
    return false;
  const GraphTensor *input = graph.findTensor(op.inputs()->Get(0));
  GraphTensor *output = graph.findTensor(op.outputs()->Get(0));
  if (!input || !output || !input->isConstant() ||
      output->type != ElementType::Float32 || output->shape != input->shape ||
      (input->type != ElementType::Float16 &&
       (input->getBits() != 8 || input->scales.empty())))
    return false;
  output->data = graph.keep(graph.dequantize(*input).data);
  return true;
}

bool Variables::analyseInitializer(const SubGraph &subgraph) {
  using enum BuiltinOperator;
  Graph inner = graph.enter(subgraph);
  ShapeInference shapes(model, inner, builder.getLoc());
  Handles known;
  for (auto [index, op] : llvm::enumerate(getOperators(subgraph))) {
    std::optional<BuiltinOperator> code = findBuiltinOperator(model, *op);
    shapes.visit(int64_t(index));
    if (shapes.result.isFolded[index] ||
        (code == DEQUANTIZE && expandConstant(inner, *op)) ||
        (code == VAR_HANDLE && addHandle(*op, known)))
      continue;
    std::vector<int64_t> inputs = toVector<int64_t>(op->inputs());
    if (code != ASSIGN_VARIABLE || inputs.size() != 2 ||
        !known.contains(inputs[0]))
      return false;
    Variable &variable = *known[inputs[0]];
    // One that the model never uses has no type.
    if (!variable.isAccessed)
      continue;
    const GraphTensor *constant = inner.findTensor(inputs[1]);
    if (!constant || constant->type != variable.tensor.type ||
        std::ssize(constant->data) != getByteSize(variable.tensor))
      return false;
    variable.initialData = constant->data;
  }
  return true;
}

bool Variables::analyse() {
  using enum BuiltinOperator;
  const SubGraph &main = *model.subgraphs()->Get(0);
  auto holdsHandle = [&](const flatbuffers::Vector<int32_t> *indices) {
    return llvm::any_of(toVector<int64_t>(indices),
                        [&](int64_t index) { return handles.contains(index); });
  };
  std::set<int64_t> initializers;
  bool isAccessed = false;
  for (const Operator *op : getOperators(main)) {
    std::optional<BuiltinOperator> code = findBuiltinOperator(model, *op);
    bool isFine = !holdsHandle(op->inputs());
    if (code == VAR_HANDLE) {
      isFine = addHandle(*op, handles);
    } else if (code == READ_VARIABLE || code == ASSIGN_VARIABLE) {
      isFine = analyseAccess(*op, code == READ_VARIABLE);
      isAccessed = true;
    } else if (code == CALL_ONCE) {
      const CallOnceOptions *options = op->builtin_options_as_CallOnceOptions();
      isFine = options && !isAccessed && options->init_subgraph_index() > 0 &&
               options->init_subgraph_index() < getSize(model.subgraphs());
      if (isFine)
        initializers.insert(options->init_subgraph_index());
    }
    if (!isFine)
      return false;
  }
  for (int64_t index = 1; index < getSize(model.subgraphs()); ++index) {
    const SubGraph &other = *model.subgraphs()->Get(index);
    if (initializers.contains(index)
            ? !analyseInitializer(other)
            : llvm::any_of(getOperators(other), [&](const Operator *op) {
                return findBuiltinOperator(model, *op) == VAR_HANDLE;
              }))
      return false;
  }
  return !holdsHandle(main.outputs());
}

/// How far each stored element of `data` is from the zero point's, as if
/// signed.
static SmallVector<int32_t> getOffsets(const GraphTensor &tensor,
                                       ArrayRef<uint8_t> data) {
  auto read = [&](const uint8_t *bytes) -> int32_t {
    using namespace llvm::support::endian;
    if (tensor.getBits() == 8)
      return static_cast<int8_t>(*bytes);
    return tensor.getBits() == 16 ? static_cast<int16_t>(read16le(bytes))
                                  : static_cast<int32_t>(read32le(bytes));
  };
  uint32_t start = read(makeInitialState(tensor).bytes.data());
  SmallVector<int32_t> offsets;
  for (size_t at = 0; at < data.size(); at += getElementBytes(tensor.type))
    offsets.push_back(static_cast<int32_t>(read(&data[at]) - start));
  return offsets;
}

/// The initial value while `flag` is 0, and then `state`.
Value Variables::startAt(const Variable &variable, Value state, Value flag) {
  const GraphTensor &tensor = variable.tensor;
  int64_t count = llvm::product_of(tensor.shape);
  Int32Tensor isFirst =
      Int32Tensor(builder, builder.widen(flag, 0)).subtractFrom(1);
  if (!isIntegerState(tensor)) {
    GraphTensor initial = tensor;
    initial.data = variable.initialData;
    Value condition = builder.convert(isFirst, builder.getI1Type());
    Value values = graph.getValue(initial, count);
    return builder.select(condition, values, builder.reshape(state, count));
  }
  // An NPU cannot select, so it moves the state away from its zero point.
  Int32Tensor moves =
      isFirst * builder.constant<int32_t>(
                    count, getOffsets(tensor, variable.initialData));
  state = builder.reshape(state, count);
  if (!tensor.isNarrow())
    return moves + state;
  Value sum = moves + builder.widen(state, 0);
  return builder.narrow(sum, getElementTypeOrSelf(state));
}

State &Variables::getState(Variable &variable, bool isRead) {
  if (variable.state)
    return *variable.state;
  State &state = *(variable.state = &graph.getState(variable.tensor));
  state.variable = variable.sharedName;
  bool isShared = !variable.sharedName.empty();
  if ((!isRead && !isShared) || variable.initialData.empty() ||
      variable.initialData == ArrayRef(makeInitialState(variable.tensor).bytes))
    return state;

  // A variable that may go back to the CPU takes its flag along.
  static_cast<TensorInfo &>(variable.started) = started;
  State &flag = graph.getState(isShared || !isIntegerState(variable.tensor)
                                   ? variable.started
                                   : started);
  if (isShared)
    flag.variable = variable.sharedName + " started";
  flag.value = builder.clamp(flag.argument, 1, INT8_MAX);
  if (isRead)
    state.value = builder.reshape(startAt(variable, state.value, flag.argument),
                                  variable.tensor.shape);
  return state;
}

bool Variables::import(int64_t index) {
  using enum BuiltinOperator;
  const Operator &op = *model.subgraphs()->Get(0)->operators()->Get(index);
  std::optional<BuiltinOperator> code = findBuiltinOperator(model, op);
  if (!areSupported || (code != READ_VARIABLE && code != ASSIGN_VARIABLE))
    return areSupported && (code == VAR_HANDLE || code == CALL_ONCE);
  bool isRead = code == READ_VARIABLE;
  Variable &variable = *handles[op.inputs()->Get(0)];
  GraphTensor &tensor = *graph.findTensor(getAccessed(op, isRead));
  if (isRead == (tensor.isConstant() || tensor.value) ||
      tensor.shape != variable.tensor.shape)
    return false;
  builder.setLoc(NameLoc::get(builder.getStringAttr(variable.tensor.name)));
  State &state = getState(variable, isRead);
  Value value = isRead ? state.value : graph.getValue(tensor, tensor.shape);
  if (!isIntegerState(tensor))
    value = builder.unary<tosa::IdentityOp>(value);
  (isRead ? tensor.value : state.value) = value;
  return true;
}
