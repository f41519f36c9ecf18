//===- ShapeArithmetic.cpp - Folding of computed shapes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A model with a dynamic batch works out the shapes for RESHAPE and the like
// from those of its tensors. With static shapes these are constants.
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

using List = SmallVector<int64_t>;

static bool isList(const GraphTensor &tensor) {
  return !tensor.hasUnknownShape && tensor.getRank() <= 1 &&
         llvm::product_of(tensor.shape) <= kMaxListSize &&
         (tensor.type == ElementType::Int32 ||
          tensor.type == ElementType::Int64);
}

/// Null unless the operands are small enough for `function` not to overflow.
static std::optional<List>
combine(ArrayRef<List> inputs,
        function_ref<int64_t(int64_t, int64_t)> function) {
  if (inputs.size() != 2)
    return std::nullopt;
  const List &lhs = inputs[0], &rhs = inputs[1];
  if (lhs.size() != rhs.size() && lhs.size() != 1 && rhs.size() != 1)
    return std::nullopt;
  List result;
  for (size_t index = 0; index < std::max(lhs.size(), rhs.size()); ++index)
    result.push_back(
        function(lhs[index % lhs.size()], rhs[index % rhs.size()]));
  return result;
}

template <typename Options>
static bool hasNoActivation(const Operator &op) {
  const Options *options = op.builtin_options_as<Options>();
  return !options ||
         options->fused_activation_function() == ActivationFunctionType::NONE;
}

static std::optional<List> gather(const List &values, const auto &indices) {
  List result;
  for (int64_t index : indices) {
    if (index < 0 || index >= std::ssize(values))
      return std::nullopt;
    result.push_back(values[index]);
  }
  return result;
}

static std::optional<List> slice(const Operator &op, ArrayRef<List> inputs) {
  const auto *options = op.builtin_options_as_StridedSliceOptions();
  if (!options || inputs.size() != 4 || inputs[3][0] == 0 ||
      options->ellipsis_mask() || options->new_axis_mask() || options->offset())
    return std::nullopt;
  bool isDropped = options->shrink_axis_mask() & 1;
  SliceRange range(
      options->begin_mask() & 1 ? std::nullopt : std::optional(inputs[1][0]),
      options->end_mask() & 1 || isDropped ? std::nullopt
                                           : std::optional(inputs[2][0]),
      inputs[3][0], std::ssize(inputs[0]));
  if (isDropped)
    range.count = std::min<int64_t>(range.count, 1);
  return gather(inputs[0], range.getIndices());
}

static std::optional<List> evaluate(const Operator &op, BuiltinOperator code,
                                    ArrayRef<List> inputs) {
  using enum BuiltinOperator;
  switch (code) {
  case ADD:
    return hasNoActivation<AddOptions>(op) ? combine(inputs, std::plus<>())
                                           : std::nullopt;
  case SUB:
    return hasNoActivation<SubOptions>(op) ? combine(inputs, std::minus<>())
                                           : std::nullopt;
  case MUL:
    return hasNoActivation<MulOptions>(op)
               ? combine(inputs, std::multiplies<>())
               : std::nullopt;
  case FLOOR_DIV:
    return llvm::is_contained(inputs.back(), 0)
               ? std::nullopt
               : combine(inputs, llvm::divideFloorSigned<int64_t, int64_t>);
  case CAST:
  case EXPAND_DIMS:
  case RESHAPE:
  case SQUEEZE:
    return inputs[0];
  case CONCATENATION:
  case PACK: {
    List result;
    for (const List &input : inputs)
      result.append(input);
    return result;
  }
  case GATHER:
    return gather(inputs[0], inputs.back());
  case REDUCE_PROD: {
    int64_t product = 1;
    for (int64_t factor : inputs[0])
      if (llvm::MulOverflow(product, factor, product))
        return std::nullopt;
    return List{product};
  }
  case STRIDED_SLICE:
    return slice(op, inputs);
  default:
    return std::nullopt;
  }
}

bool tflite::foldShapeArithmetic(const Operator &op, BuiltinOperator code,
                                 Graph &graph) {
  GraphTensor *output = getSize(op.outputs()) == 1
                            ? graph.findTensor(op.outputs()->Get(0))
                            : nullptr;
  if (!output || !isList(*output) || output->isConstant() ||
      getSize(op.inputs()) == 0 || getSize(op.inputs()) > kMaxListSize)
    return false;
  SmallVector<List> inputs;
  for (int64_t index : *op.inputs()) {
    const GraphTensor *input = graph.findTensor(index);
    if (input && !input->hasUnknownShape && code == BuiltinOperator::SHAPE)
      inputs.push_back(llvm::to_vector(input->shape));
    else if (input && isList(*input) && input->isConstant())
      inputs.push_back(input->readIndices());
    else
      return false;
    if (!llvm::all_of(inputs.back(), llvm::isInt<32>))
      return false;
  }
  std::optional<List> result =
      code == BuiltinOperator::SHAPE ? inputs[0] : evaluate(op, code, inputs);
  if (!result || std::ssize(*result) != llvm::product_of(output->shape))
    return false;
  graph.setIndices(*output, *result);
  return true;
}
