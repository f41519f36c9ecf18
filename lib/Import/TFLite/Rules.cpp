//===- Rules.cpp - The supported operators --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina::tflite;

static const OperatorRule *find(llvm::ArrayRef<OperatorRule> rules,
                                BuiltinOperator code) {
  const auto *rule = llvm::find_if(
      rules, [&](const OperatorRule &rule) { return rule.code == code; });
  return rule == rules.end() ? nullptr : rule;
}

const OperatorRule *carina::tflite::findQuantizedRule(BuiltinOperator code) {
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
      {TRANSPOSE_CONV,
       {Indices, Weights, Activation, Bias},
       importTransposeConv},
  };
  return find(rules, code);
}

static llvm::SmallVector<OperandKind, 4> getLstmInputs() {
  using enum OperandKind;
  llvm::SmallVector<OperandKind, 4> kinds = {Float};
  // The function knows which of the weights may be left out.
  kinds.append(17, OptionalFloatWeights);
  kinds.append(2, State);
  kinds.append(4, OptionalFloat);
  return kinds;
}

const OperatorRule *carina::tflite::findFloatRule(BuiltinOperator code) {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {AVERAGE_POOL_2D, {Float}, importAveragePool},
      {CONV_2D, {Float, FloatWeights, OptionalFloat}, importConv},
      {DEPTHWISE_CONV_2D,
       {Float, FloatWeights, OptionalFloat},
       importDepthwiseConv},
      {FULLY_CONNECTED,
       {Float, FloatWeights, OptionalFloat},
       importFullyConnected},
      {MAX_POOL_2D, {Float}, importMaxPool},
      {MIRROR_PAD, {Float, Indices}, importMirrorPad},
      {PAD, {Float, Indices}, importPad},
      {PADV2, {Float, Indices, Float}, importPad},
      {RESHAPE, {Data, OptionalIndices}, importReshape, Data},
      {RESIZE_BILINEAR, {Float, Indices}, importResizeBilinear},
      {RESIZE_NEAREST_NEIGHBOR, {Float, Indices}, importResizeNearest},
      {SQUEEZE, {Data}, importSqueeze, Data},
      {TRANSPOSE_CONV,
       {Indices, FloatWeights, Float, OptionalFloat},
       importTransposeConv},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, getLstmInputs(), importSequenceLstm},
  };
  for (llvm::ArrayRef<OperatorRule> group :
       {llvm::ArrayRef(rules), getFloatArithmeticRules(),
        getFloatReductionRules(), getRearrangementRules()})
    if (const OperatorRule *rule = find(group, code))
      return rule;
  return nullptr;
}
