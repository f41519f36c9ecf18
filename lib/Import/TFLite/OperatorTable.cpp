//===- OperatorTable.cpp - What the importer takes ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Import/OperatorTable.h"

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using llvm::StringRef;

/// Empty unless the operand must be a constant.
static StringRef describeConstant(OperandKind kind) {
  switch (kind) {
  case OperandKind::Weights:
    return "weights";
  case OperandKind::Bias:
    return "bias";
  case OperandKind::Indices:
    return "indices";
  default:
    return "";
  }
}

static std::string describeLimits(BuiltinOperator code) {
  using enum BuiltinOperator;
  switch (code) {
  case CEIL:
  case COS:
  case ELU:
  case FLOOR:
  case GELU:
  case HARD_SWISH:
  case ROUND:
  case SIGN:
  case SIN:
  case SQRT:
  case SQUARE:
    return "On the NPU, 8 bits only";
  case CONCATENATION:
    return "No fused activation";
  case FULLY_CONNECTED:
    return "No shuffled weights";
  case GATHER:
    return "No batch dimensions. On the NPU, constant indices or up to 256 "
           "constant values";
  case RESIZE_BILINEAR:
    return "For uint8 and int16, samples on a grid of 1/128 pixel";
  case SOFTMAX:
    return llvm::formatv("Up to {0} classes for 8 bits, and {1} for 16",
                         kMaxSoftmaxClasses, kMaxSoftmax16Classes);
  case STRIDED_SLICE:
    return "No ellipsis";
  case UNIDIRECTIONAL_SEQUENCE_LSTM:
    return llvm::formatv(
        "Up to {0} steps; no layer normalisation. If "
        "quantised: up to {1} steps, int8 or int16, all four gates, tanh, and "
        "no peepholes or projection",
        kMaxFloatLstmSteps, kMaxLstmSteps);
  default:
    return "";
  }
}

void carina::printTFLiteOperators(llvm::raw_ostream &os) {
  os << "| Operator | Quantised | int32 | Float | Must be constant | Limits |\n"
     << "| --- | --- | --- | --- | --- | --- |\n";
  auto codes = llvm::to_vector(EnumValuesBuiltinOperator());
  llvm::sort(codes, [](BuiltinOperator lhs, BuiltinOperator rhs) {
    return StringRef(EnumNameBuiltinOperator(lhs)) <
           EnumNameBuiltinOperator(rhs);
  });
  for (BuiltinOperator code : codes) {
    const OperatorRule *quantized = findQuantizedRule(code);
    const OperatorRule *real = findFloatRule(code);
    if (!quantized && !real)
      continue;
    bool takesIntegers =
        findIntegerRule(code) || (real && real->output == OperandKind::Data);
    llvm::SmallVector<StringRef> constants;
    for (OperandKind kind : (quantized ? quantized : real)->inputs)
      if (StringRef name = describeConstant(kind);
          !name.empty() && !llvm::is_contained(constants, name))
        constants.push_back(name);
    auto mark = [](bool isTaken) { return isTaken ? "yes" : ""; };
    os << llvm::formatv("| `{0}` | {1} | {2} | {3} | {4} | {5} |\n",
                        EnumNameBuiltinOperator(code), mark(quantized),
                        mark(takesIntegers), mark(real),
                        llvm::join(constants, ", "), describeLimits(code));
  }
}
