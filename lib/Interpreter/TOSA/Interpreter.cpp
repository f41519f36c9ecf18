//===- Interpreter.cpp - Reference execution of TOSA ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Interpreter/Interpreter.h"
#include "carina/Dialect/Model/ControlOperator.h"

#include "Evaluation.h"
#include "carina/Dialect/Model/ModelInterface.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace carina;
using namespace carina::interpreter;
using namespace mlir;

/// 2 GiB of the interpreter's 64-bit elements.
static constexpr uint64_t kMaxElements = 1 << 28;

LogicalResult Evaluation::checkShape(StringRef what, ArrayRef<int64_t> actual,
                                     ArrayRef<int64_t> expected) const {
  if (actual == expected)
    return success();
  return op->emitOpError() << "has a " << what << " of shape [" << actual
                           << "], expected [" << expected << "]";
}

FailureOr<SmallVector<std::vector<int64_t>, 3>>
Evaluation::broadcast(size_t count) const {
  SmallVector<std::vector<int64_t>, 3> views;
  for (const Array *input : operands.take_front(count)) {
    Shape shape = input->shape, strides = computeStrides(shape);
    for (auto [size, stride, target] :
         llvm::zip(shape, strides, result.shape)) {
      if (size == 1) {
        size = target;
        stride = 0;
      }
    }
    if (failed(checkResultShape(shape)))
      return failure();
    views.push_back(readView(*input, shape, strides, 0));
  }
  return views;
}

/// Whether the kernels can take `type` as an operand or result of `op`.
static bool isSupported(Type type, Operation *op) {
  if (isa<tosa::shapeType>(type))
    return true;
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !tensor.hasStaticShape())
    return false;
  auto element = dyn_cast<IntegerType>(tensor.getElementType());
  if (!element || !element.getWidth())
    return isa<Float16Type, Float32Type>(tensor.getElementType());
  if (element.isSignless() && element.getWidth() <= 32)
    return true;
  // Those without a meaning on 64 bits have been refused by the rules.
  if (element.isSignlessInteger(64))
    return true;
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      isa<tosa::CastOp, tosa::RescaleOp, tosa::ReshapeOp, tosa::IdentityOp>(op))
    return element.getWidth() <= 48;
  return element.isSignlessInteger(48) &&
         isa<tosa::Conv2DOp, tosa::Conv3DOp, tosa::DepthwiseConv2DOp,
             tosa::MatMulOp, tosa::ResizeOp, tosa::TransposeConv2DOp>(op);
}

static FailureOr<Array> allocateResult(Operation *op) {
  Type type = op->getResult(0).getType();
  if (auto shape = dyn_cast<tosa::shapeType>(type))
    return Array(shape.getRank(), 64);
  auto tensor = cast<RankedTensorType>(type);
  uint64_t count = 1;
  for (uint64_t size : tensor.getShape())
    count = llvm::SaturatingMultiply(count, size);
  if (count > kMaxElements)
    return op->emitOpError() << "has a result of type " << type
                             << ", which is too large for the interpreter";
  return Array(tensor.getShape(), tensor.getElementTypeBitWidth(),
               isa<FloatType>(tensor.getElementType()));
}

FailureOr<Array> interpreter::evaluate(Operation *op,
                                       ArrayRef<const Array *> operands) {
  auto read = [&](unsigned index) {
    return ArrayRef(operands[index]->elements);
  };
  if (failed(verifyTosaValues(op, read)) || failed(verifyTosaTypes(op)))
    return failure();
  auto emitUnsupported = [&] {
    return op->emitOpError() << "is not supported by the interpreter";
  };
  if (op->getNumResults() != 1)
    return emitUnsupported();
  for (TypeRange types :
       {TypeRange(op->getOperandTypes()), TypeRange(op->getResultTypes())})
    for (Type type : types)
      if (!isSupported(type, op))
        return emitUnsupported() << " on " << type;

  FailureOr<Array> result = allocateResult(op);
  if (failed(result))
    return failure();
  Evaluation eval{op, operands, *result};
  auto *elementwise = eval.involvesFloats() ? evaluateFloatElementwise
                                            : evaluateIntegerElementwise;
  for (auto *group : {evaluateDataMovement, elementwise, evaluatePooling,
                      evaluateProduct, evaluateReduction, evaluateResize}) {
    Outcome outcome = group(eval);
    if (!outcome)
      continue;
    if (failed(*outcome) ||
        (!result->isFloat &&
         failed(eval.checkRange("results", result->elements, result->getMin(),
                                result->getMax()))))
      return failure();
    return result;
  }
  return emitUnsupported();
}

static LogicalResult checkInputs(func::FuncOp function,
                                 ArrayRef<Tensor> inputs) {
  Location loc = function.getLoc();
  if (inputs.size() != function.getNumArguments())
    return emitError(loc) << "the model takes " << function.getNumArguments()
                          << " inputs, but got " << inputs.size();
  for (auto [index, input] : llvm::enumerate(inputs)) {
    FailureOr<TensorInfo> info = getTensorInfo(
        loc, dyn_cast<ShapedType>(function.getArgumentTypes()[index]),
        function.getArgAttrDict(index), "input_" + Twine(index));
    if (failed(info))
      return failure();
    if (llvm::Error error = checkMatches(input, *info))
      return emitError(loc) << toString(std::move(error));
  }
  return success();
}

namespace {
struct FunctionRunner {
  using Arrays = std::vector<Array>;

  FailureOr<Arrays> run(func::FuncOp function, Arrays arguments);
  FailureOr<Arrays> run(Operation *op, const ControlOperator &control,
                        ArrayRef<const Array *> operands);

  ResultObserver observe;
  int64_t maxLoopTurns;
  DenseSet<Operation *> *visited;
  int depth = 0;
};
} // namespace

static LogicalResult checkValues(Location loc, ArrayRef<Array> arrays,
                                 TypeRange types) {
  for (auto [array, type] : llvm::zip_equal(arrays, types))
    if (auto tensor = dyn_cast<RankedTensorType>(type);
        !tensor || tensor.getShape() != ArrayRef(array.shape) ||
        !tensor.getElementType().isIntOrFloat() ||
        tensor.getElementTypeBitWidth() != array.bits ||
        isa<FloatType>(tensor.getElementType()) != array.isFloat)
      return emitError(loc)
             << "a loop or a branch passes on a value that is no " << type;
  return success();
}

auto FunctionRunner::run(Operation *op, const ControlOperator &control,
                         ArrayRef<const Array *> operands)
    -> FailureOr<Arrays> {
  auto callees = control.resolve(op);
  if (failed(callees))
    return failure();
  if (depth == kMaxControlDepth)
    return emitError(op->getLoc())
           << "loops and branches are nested more than " << depth << " deep";
  Arrays arguments;
  for (Attribute argument : control.arguments) {
    if (auto position = dyn_cast<IntegerAttr>(argument)) {
      arguments.push_back(*operands[position.getInt()]);
      continue;
    }
    auto elements = cast<ElementsAttr>(argument);
    ShapedType type = elements.getShapedType();
    if (!type.getElementType().isIntOrFloat() ||
        type.getNumElements() > int64_t(kMaxElements) ||
        failed(arguments
                   .emplace_back(type.getShape(), type.getElementTypeBitWidth(),
                                 isa<FloatType>(type.getElementType()))
                   .read(elements)))
      return emitError(op->getLoc(), "the constant's data is missing");
  }
  FunctionRunner inner{nullptr, maxLoopTurns, visited, depth + 1};
  FailureOr<Arrays> results = runControl(
      control.isLoop, std::move(arguments), maxLoopTurns,
      [&](size_t index, const Arrays &values) -> FailureOr<Arrays> {
        func::FuncOp callee = (*callees)[index];
        if (failed(
                checkValues(op->getLoc(), values, callee.getArgumentTypes())))
          return failure();
        return inner.run(callee, values);
      },
      [](const Array &condition) {
        return !condition.elements.empty() && condition.elements.front();
      },
      [&] {
        emitError(op->getLoc())
            << "the loop has not ended after " << maxLoopTurns << " turns";
      });
  if (failed(results) ||
      failed(checkValues(op->getLoc(), *results, op->getResultTypes())))
    return failure();
  return results;
}

auto FunctionRunner::run(func::FuncOp function, Arrays arguments)
    -> FailureOr<Arrays> {
  if (visited)
    visited->insert(function);
  if (!function.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(function.front().back()))
    return emitError(function.getLoc())
           << "the interpreter needs a function of one block that returns";
  Block &body = function.front();
  DenseMap<Value, Array> values;
  for (auto [argument, array] : llvm::zip_equal(body.getArguments(), arguments))
    values[argument] = std::move(array);
  DenseMap<Value, Operation *> lastUsers;
  for (Operation &op : body)
    for (Value operand : op.getOperands())
      lastUsers[operand] = &op;

  for (Operation &op : body.without_terminator()) {
    SmallVector<const Array *> operands;
    for (Value operand : op.getOperands())
      operands.push_back(&values.at(operand));
    FailureOr<Arrays> results;
    if (std::optional<ControlOperator> control = ControlOperator::read(&op))
      results = run(&op, *control, operands);
    else if (FailureOr<Array> result = evaluate(&op, operands);
             succeeded(result))
      results.emplace().push_back(std::move(*result));
    if (failed(results))
      return failure();
    if (observe && !results->empty())
      observe(&op, results->front().elements);
    for (Value operand : op.getOperands())
      if (lastUsers[operand] == &op)
        values.erase(operand);
    for (auto [value, array] : llvm::zip_equal(op.getResults(), *results))
      values[value] = std::move(array);
  }
  Arrays outputs;
  for (Value value : body.back().getOperands())
    outputs.push_back(values.at(value));
  return outputs;
}

FailureOr<std::vector<Tensor>>
carina::interpret(func::FuncOp function, ArrayRef<Tensor> inputs,
                  ResultObserver observe, int64_t maxLoopTurns,
                  DenseSet<Operation *> *visited) {
  if (failed(checkInputs(function, inputs)))
    return failure();
  std::vector<Array> arguments;
  for (const Tensor &input : inputs)
    arguments.push_back(Array::fromTensor(input));
  auto results = FunctionRunner{observe, maxLoopTurns, visited}.run(
      function, std::move(arguments));
  if (failed(results))
    return failure();

  std::vector<Tensor> outputs;
  for (auto [index, value] :
       llvm::enumerate(function.front().back().getOperands())) {
    FailureOr<TensorInfo> info = getTensorInfo(
        function.getLoc(), dyn_cast<ShapedType>(value.getType()),
        function.getResultAttrDict(index), "output_" + Twine(index));
    if (failed(info))
      return failure();
    outputs.push_back((*results)[index].toTensor(info->type));
  }
  return outputs;
}
