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

/// Two sets of weights, two pairs of states, and an auxiliary input.
static llvm::SmallVector<OperandKind, 4> getBidirectionalLstmInputs() {
  llvm::SmallVector<OperandKind, 4> kinds = {OperandKind::Float};
  kinds.append(2 * 17, OperandKind::OptionalFloatWeights);
  kinds.append(2 * 2, OperandKind::Variable);
  kinds.append(9, OperandKind::OptionalAny);
  return kinds;
}

const OperatorRule *carina::tflite::findQuantizedRule(BuiltinOperator code) {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {AVERAGE_POOL_2D, {Activation}, importAveragePool},
      {CONV_2D, {Activation, Weights, Bias}, importConv},
      {DEPTHWISE_CONV_2D, {Activation, Weights, Bias}, importDepthwiseConv},
      {DEQUANTIZE, {Activation}, importDequantize, Float},
      {DIV, {Activation, Activation}, importQuantizedDiv},
      {FULLY_CONNECTED, {Activation, Weights, Bias}, importFullyConnected},
      {L2_NORMALIZATION, {Activation}, importQuantizedL2Normalization},
      {LOG_SOFTMAX, {Activation}, importQuantizedLogSoftmax},
      {MAX_POOL_2D, {Activation}, importMaxPool},
      {QUANTIZE, {Any}, importQuantize, Any},
      {RESIZE_BILINEAR, {Activation, Indices}, importResizeBilinear},
      {RESIZE_NEAREST_NEIGHBOR, {Activation, Indices}, importResizeNearest},
      {SOFTMAX, {Activation}, importSoftmax},
      {TRANSPOSE_CONV, {Shape, Weights, Activation, Bias}, importTransposeConv},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, getLstmInputs(Activation, OptionalAny),
       importQuantizedLstm},
  };
  return findRule({rules, getActivationRules(), getArithmeticRules(),
                   getFunctionRules(), getQuantizedRecurrentRules(),
                   getQuantizedReductionRules()},
                  code);
}

const OperatorRule *carina::tflite::findIntegerRule(BuiltinOperator code) {
  return findRule({getIntegerArithmeticRules(), getIntegerReductionRules()},
                  code);
}

const OperatorRule *carina::tflite::findFloatRule(BuiltinOperator code) {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {AVERAGE_POOL_2D, {Float}, importAveragePool},
      {BIDIRECTIONAL_SEQUENCE_LSTM, getBidirectionalLstmInputs(),
       importBidirectionalLstm, Float, OperatorRule::ManyOutputs},
      {CONV_2D, {Float, FloatWeights, OptionalFloat}, importConv},
      {CONV_3D, {Float, FloatWeights, OptionalFloat}, importConv3D},
      {CONV_3D_TRANSPOSE,
       {Indices, FloatWeights, Float, OptionalFloat},
       importTransposeConv3D},
      {DEPTHWISE_CONV_2D,
       {Float, FloatWeights, OptionalFloat},
       importDepthwiseConv},
      {FULLY_CONNECTED,
       {Float, FloatWeights, OptionalFloat},
       importFullyConnected},
      {L2_POOL_2D, {Float}, importL2Pool},
      {LOCAL_RESPONSE_NORMALIZATION, {Float}, importLocalResponseNormalization},
      {LSTM, getLstmInputs(Float, OptionalFloatWeights), importLstm},
      {MAX_POOL_2D, {Float}, importMaxPool},

      {RESIZE_BILINEAR, {Float, Indices}, importResizeBilinear},
      {RESIZE_NEAREST_NEIGHBOR, {Float, Indices}, importResizeNearest},

      {TRANSPOSE_CONV,
       {Shape, FloatWeights, Float, OptionalFloat},
       importTransposeConv},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, getLstmInputs(Float, OptionalFloatWeights),
       importSequenceLstm},
  };
  return findRule({rules, getFloatArithmeticRules(), getFloatFunctionRules(),
                   getFloatRecurrentRules(), getFloatReductionRules(),
                   getSuppressionRules()},
                  code);
}

const OperatorRule *carina::tflite::findAnyTypeRule(BuiltinOperator code) {
  using enum OperandKind;
  static const OperatorRule topK = {BuiltinOperator::TOPK_V2,
                                    {Number, Indices},
                                    importTopK,
                                    Any,
                                    OperatorRule::ManyOutputs};
  return findRule({topK, getAnyTypeReductionRules(), getCastRules(),
                   getFillRules(), getGatherRules(), getLogicRules(),
                   getRearrangementRules(), getScatterRules(),
                   getStablehloArithmeticRules(), getWindowRules()},
                  code);
}

ArrayRef<CustomRule> carina::tflite::getCustomRules() {
  using enum OperandKind;
  static const std::vector<CustomRule> rules = [] {
    std::vector<CustomRule> all = getMediaPipeRules();
    all.push_back(
        {"TFLite_Detection_PostProcess",
         {BuiltinOperator::CUSTOM,
          {Any, Any, Any},
          importDetectionPostProcess,
          Any,
          OperatorRule::ManyOutputs},
         inferDetections,
         llvm::formatv("Custom. Its inputs may be quantised. Up to {0} results",
                       kMaxSelections)});
    return all;
  }();
  return rules;
}

const CustomRule *carina::tflite::findCustomRule(const Model &model,
                                                 const Operator &op) {
  auto code = llvm::expectedToOptional(getOperatorCode(model, op));
  if (code && getBuiltinOperator(**code) == BuiltinOperator::CUSTOM)
    for (const CustomRule &custom : getCustomRules())
      if (custom.name == toStringRef((*code)->custom_code()))
        return &custom;
  return nullptr;
}
