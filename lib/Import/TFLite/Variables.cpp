//===- Variables.cpp - Resource variables as state ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Variables.h"
#include "../Int32Tensor.h"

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

Variables::Variables(ArrayRef<uint8_t> file, const Model &model, Graph &graph,
                     TosaBuilder &builder, function_ref<bool(int64_t)> excluded,
                     const Sharing &sharing)
    : model(model), graph(graph), builder(builder), sharing(sharing),
      areSupported(!sharing.isOnCpu && analyse(file)) {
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
  GraphTensor &known = handles[op.inputs()->Get(0)]->tensor;
  const GraphTensor *tensor = graph.findTensor(getAccessed(op, isRead));
  if (!tensor || tensor->hasUnknownShape || !tensor->isNarrow() ||
      tensor->scales.size() != 1)
    return false;
  if (known.scales.empty())
    static_cast<TensorInfo &>(known) = {known.name, tensor->type, tensor->shape,
                                        tensor->scales, tensor->zeroPoints};
  return known.type == tensor->type && known.shape == tensor->shape;
}

bool Variables::analyseInitializer(ArrayRef<uint8_t> file,
                                   const SubGraph &subgraph) {
  Handles known;
  for (const Operator *op : getOperators(subgraph)) {
    std::optional<BuiltinOperator> code = findBuiltinOperator(model, *op);
    if (code == BuiltinOperator::VAR_HANDLE && addHandle(*op, known))
      continue;
    std::vector<int64_t> inputs = toVector<int64_t>(op->inputs());
    if (code != BuiltinOperator::ASSIGN_VARIABLE || inputs.size() != 2 ||
        !known.contains(inputs[0]) || inputs[1] < 0 ||
        inputs[1] >= getSize(subgraph.tensors()))
      return false;
    const tflite::Tensor &constant = *subgraph.tensors()->Get(inputs[1]);
    Variable &variable = *known[inputs[0]];
    std::optional<ArrayRef<uint8_t>> data =
        llvm::expectedToOptional(getBufferData(file, model, constant.buffer()));
    // One that the model never uses has no type.
    if (variable.tensor.scales.empty())
      continue;
    if (!data || constant.type() != getTensorType(variable.tensor.type) ||
        std::ssize(*data) != getByteSize(variable.tensor))
      return false;
    variable.initialData = *data;
  }
  return true;
}

bool Variables::analyse(ArrayRef<uint8_t> file) {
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
            ? !analyseInitializer(file, other)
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
  auto start = static_cast<int32_t>(
      llvm::SignExtend64(tensor.zeroPoints[0], tensor.getBits()));
  SmallVector<int32_t> offsets;
  for (size_t at = 0; at < data.size(); at += getElementBytes(tensor.type))
    offsets.push_back(
        llvm::SignExtend32(tensor.getBits() == 8
                               ? data[at]
                               : llvm::support::endian::read16le(&data[at]),
                           tensor.getBits()) -
        start);
  return offsets;
}

State &Variables::getState(Variable &variable, bool isRead) {
  if (variable.state)
    return *variable.state;
  State &state = *(variable.state = &graph.getState(variable.tensor));
  state.variable = variable.sharedName;
  bool isShared = !variable.sharedName.empty();
  SmallVector<int32_t> offsets =
      getOffsets(variable.tensor, variable.initialData);
  if ((!isRead && !isShared) || llvm::all_of(offsets, std::logical_not<>()))
    return state;

  // The first inference moves it from its zero point to its initial value.
  static_cast<TensorInfo &>(variable.started) = started;
  State &flag = graph.getState(isShared ? variable.started : started);
  if (isShared)
    flag.variable = variable.sharedName + " started";
  flag.value = builder.clamp(flag.argument, 1, INT8_MAX);
  if (!isRead)
    return state;
  int64_t count = std::ssize(offsets);
  Int32Tensor moves =
      Int32Tensor(builder, builder.widen(flag.argument, 0)).subtractFrom(1);
  moves = moves * builder.constant<int32_t>(count, offsets);
  Value sum = moves + builder.widen(builder.reshape(state.value, count), 0);
  state.value = builder.reshape(
      builder.narrow(sum, graph.getType(variable.tensor).getElementType()),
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
  if (isRead)
    tensor.value = state.value;
  else
    state.value = graph.getValue(tensor, tensor.shape);
  return true;
}
