//===- Rules.cpp - The supported operators --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina::tflite;

const OperatorRule *carina::tflite::findRule(BuiltinOperator code) {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {ADD, {Activation, Activation}, importAdd},
      {AVERAGE_POOL_2D, {Activation}, importAveragePool},
      {CONV_2D, {Activation, Weights, Bias}, importConv},
      {DEPTHWISE_CONV_2D, {Activation, Weights, Bias}, importDepthwiseConv},
      {FULLY_CONNECTED, {Activation, Weights, Bias}, importFullyConnected},
      {LOGISTIC, {Activation}, importLogistic},
      {MAX_POOL_2D, {Activation}, importMaxPool},
      {MEAN, {Activation, Indices}, importMean},
      {MUL, {Activation, Activation}, importMul},
      {PAD, {Activation, Indices}, importPad},
      {RELU, {Activation}, importRelu},
      {RELU6, {Activation}, importRelu6},
      {RELU_N1_TO_1, {Activation}, importReluN1To1},
      {RESHAPE, {Activation, OptionalIndices}, importReshape},
      {SOFTMAX, {Activation}, importSoftmax},
      {SQUEEZE, {Activation}, importSqueeze},
      {SUB, {Activation, Activation}, importSub},
      {TANH, {Activation}, importTanh},
  };
  const auto *rule = llvm::find_if(
      rules, [&](const OperatorRule &rule) { return rule.code == code; });
  return rule == std::end(rules) ? nullptr : rule;
}
