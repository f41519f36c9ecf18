//===- RecurrentLayer.cpp - What recurrent layers of floats share ---------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "RecurrentLayer.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

LogicalResult
tflite::checkRecurrentActivation(OperatorImporter &op,
                                 ActivationFunctionType activation) {
  if (activation == ActivationFunctionType::TANH ||
      getActivationRange(activation))
    return success();
  return op.emitLimit() << "the activation " << int(activation)
                        << " is not supported";
}

Value tflite::activateRecurrent(OperatorImporter &op, Value value,
                                ActivationFunctionType activation) {
  if (activation == ActivationFunctionType::TANH)
    return op.builder.unary<tosa::TanhOp>(value);
  return op.activate(value, activation).value_or(value);
}

SmallVector<int64_t> RecurrentLayer::getInputShape() const {
  auto shape = llvm::to_vector(op.getInput(0).shape);
  if (shape.size() == 2)
    shape.insert(shape.begin(), 1);
  return shape;
}

SmallVector<int64_t> RecurrentLayer::getTimes(int64_t steps) const {
  auto times = llvm::to_vector(llvm::seq(steps));
  if (isBackward)
    std::ranges::reverse(times);
  return times;
}

LogicalResult RecurrentLayer::checkSequence() {
  if (op.getInput(0).getRank() != 2 && failed(op.checkRank(0, 3)))
    return failure();
  if (int64_t steps = getInputShape()[!settings.isTimeMajor];
      steps > kMaxFloatLstmSteps)
    return op.emitLimit() << "it has " << steps << " steps, but at most "
                          << kMaxFloatLstmSteps << " can be unrolled";
  return checkRecurrentActivation(op, settings.activation);
}

Value RecurrentLayer::buildOutput() {
  Value results = build();
  std::vector<int64_t> shape = op.getInput(0).shape;
  shape.back() = getShape(results).back();
  return builder.reshape(results, shape);
}

LogicalResult RecurrentLayer::import() {
  return failed(check()) ? failure() : op.finish(buildOutput());
}

LogicalResult RecurrentLayer::importWith(RecurrentLayer &backward,
                                         bool isMerged) {
  backward.isBackward = true;
  if (failed(op.checkRank(0, 3)) || failed(check()) ||
      failed(backward.check()) ||
      failed(op.checkOutputTypes(
          SmallVector(isMerged ? 1 : 2, ElementType::Float32))))
    return failure();
  SmallVector<Value> results = {buildOutput(), backward.buildOutput()};
  return isMerged ? op.finish(builder.concatenate(results, 2))
                  : op.finishAll(results);
}
