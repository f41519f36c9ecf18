//===- Rules.cpp - The supported operators --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina::tflite;
using llvm::ArrayRef;

static const OperatorRule *findRule(ArrayRef<ArrayRef<OperatorRule>> groups,
                                    BuiltinOperator code) {
  for (ArrayRef<OperatorRule> group : groups)
    for (const OperatorRule &rule : group)
      if (rule.code == code)
        return &rule;
  return nullptr;
}

/// The operator's function knows which of the weights may be left out.
static llvm::SmallVector<OperandKind, 4> getLstmInputs(OperandKind input,
                                                       OperandKind weights) {
  llvm::SmallVector<OperandKind, 4> kinds = {input};
  kinds.append(17, weights);
  kinds.append(2, OperandKind::Variable);
  kinds.append(4, weights);
  return kinds;
}

const OperatorRule *carina::tflite::findQuantizedRule(BuiltinOperator code) {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {AVERAGE_POOL_2D, {Activation}, importAveragePool},
      {CONV_2D, {Activation, Matrix, Bias}, importConv},
      {DEPTHWISE_CONV_2D, {Activation, Matrix, Bias}, importDepthwiseConv},
      {DEQUANTIZE, {Activation}, importDequantize, Float},
      {FULLY_CONNECTED, {Activation, Matrix, Bias}, importFullyConnected},
      {GATHER, {Activation, Positions}, importGather},
      {MAX_POOL_2D, {Activation}, importMaxPool},
      {QUANTIZE, {Any}, importQuantize, Any},
      {RESIZE_BILINEAR, {Activation, Indices}, importResizeBilinear},
      {RESIZE_NEAREST_NEIGHBOR, {Activation, Indices}, importResizeNearest},
      {SOFTMAX, {Activation}, importSoftmax},
      {TRANSPOSE_CONV, {Shape, Matrix, Activation, Bias}, importTransposeConv},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, getLstmInputs(Activation, OptionalAny),
       importQuantizedLstm},
  };
  return findRule({rules, getActivationRules(), getArithmeticRules(),
                   getFunctionRules(), getQuantizedReductionRules(),
                   getRearrangementRules()},
                  code);
}

const OperatorRule *carina::tflite::findIntegerRule(BuiltinOperator code) {
  return findRule({getIntegerRules()}, code);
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

      {RESIZE_BILINEAR, {Float, Indices}, importResizeBilinear},
      {RESIZE_NEAREST_NEIGHBOR, {Float, Indices}, importResizeNearest},

      {TRANSPOSE_CONV,
       {Shape, FloatWeights, Float, OptionalFloat},
       importTransposeConv},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, getLstmInputs(Float, OptionalFloatWeights),
       importSequenceLstm},
  };
  return findRule({rules, getFloatArithmeticRules(), getFloatReductionRules(),
                   getRearrangementRules()},
                  code);
}
