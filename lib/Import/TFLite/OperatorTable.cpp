//===- OperatorTable.cpp - What the importer takes ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Import/OperatorTable.h"

#include "Spectra.h"

#include "llvm/ADT/MapVector.h"

using namespace carina;
using namespace carina::tflite;
using llvm::StringRef;

/// Empty unless the operand must be a constant.
static StringRef describeConstant(OperandKind kind) {
  switch (kind) {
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
  case BIDIRECTIONAL_SEQUENCE_LSTM:
  case BIDIRECTIONAL_SEQUENCE_RNN:
    return llvm::formatv("Up to {0} steps; no auxiliary input",
                         kMaxFloatLstmSteps);
  case BITCAST:
    return "Between integers of up to 32 bits, since TOSA cannot read the bits "
           "of a float";
  case CUMSUM:
    return "Not 8 or 16 bits, for which TFLite has no kernel";
  case DYNAMIC_UPDATE_SLICE:
  case SLICE:
    return "On the NPU, a constant start";
  case EMBEDDING_LOOKUP:
  case GATHER:
  case GATHER_ND:
    return "On the NPU, constant indices or up to 256 constant values";
  case FLOOR_DIV:
  case FLOOR_MOD:
    return "Floats are exact while the quotient is below 2^24. Not on the NPU";
  case L2_NORMALIZATION:
    return llvm::formatv("If quantised: 8 bits, and up to {0} values",
                         kMaxNormalizedValues);
  case LOG_SOFTMAX:
    return llvm::formatv("If quantised: 8 bits, and up to {0} classes",
                         kMaxSoftmaxClasses);
  case LSTM:
    return "The full kernel, with its state in variables. Its quantised "
           "kernels are not imported";
  case REDUCE_PROD:
    return "Not quantised, where the reference rescales a 64-bit product after "
           "each factor";
  case NON_MAX_SUPPRESSION_V4:
  case NON_MAX_SUPPRESSION_V5:
    return llvm::formatv("Up to {0} results", kMaxSelections);
  case REVERSE_SEQUENCE:
  case STABLEHLO_GATHER:
    return "Not on the NPU";
  case STABLEHLO_REDUCE_WINDOW:
    return "Its subgraph is one sum, product, minimum or maximum";
  case STABLEHLO_SCATTER:
    return "Its subgraph replaces, or is one sum, product, minimum or maximum. "
           "An update has the size 1 on the indexed axes, and covers the "
           "others";
  case TOPK_V2:
    return llvm::formatv("Up to {0} results, or any number of up to 4096 "
                         "values in all. Not on the NPU",
                         kMaxSelections);
  case UNIDIRECTIONAL_SEQUENCE_RNN:
    return llvm::formatv("Up to {0} steps", kMaxFloatLstmSteps);
  case RESIZE_BILINEAR:
    return "For uint8 and int16, samples on a grid of 1/128 pixel";
  case SOFTMAX:
    return llvm::formatv("Up to {0} classes for 8 bits, and {1} for 16",
                         kMaxSoftmaxClasses, kMaxSoftmax16Classes);
  case STRIDED_SLICE:
    return "A bound that is computed must pick one entry";
  case UNIDIRECTIONAL_SEQUENCE_LSTM:
    return llvm::formatv(
        "Up to {0} steps. If "
        "quantised: up to {1} steps, int8 or int16, all four gates, tanh, and "
        "no peepholes, projection or layer normalisation",
        kMaxFloatLstmSteps, kMaxLstmSteps);
  default:
    return "";
  }
}

/// What becomes of an operator that has no rule, or why nothing does.
static std::string explainAbsence(BuiltinOperator code) {
  using enum BuiltinOperator;
  switch (code) {
  case ASSIGN_VARIABLE:
  case CALL_ONCE:
  case READ_VARIABLE:
  case VAR_HANDLE:
    return "Imported as [state](import.md#state)";
  case BROADCAST_ARGS:
  case RANGE:
  case RANK:
  case SHAPE:
    return "Become [constants](import.md#shapes)";
  case IF:
  case STABLEHLO_CASE:
  case STABLEHLO_COMPOSITE:
  case WHILE:
    return "Stand for [other subgraphs](import.md#loops-and-branches)";
  case DENSIFY:
    return "Stands for [sparse weights](import.md#tflite)";
  case CUSTOM:
    return "Only those above are known";
  case UNIQUE:
  case WHERE:
    return "The result's shape depends on the input's values";
  case COMPLEX_ABS:
  case IMAG:
  case REAL:
  case RFFT2D:
    return llvm::formatv(
        "Imported together, for lengths up to {0}, if the transform is at most "
        "reshaped before it becomes real. TOSA has no complex tensors, so "
        "`carina run` cannot run them as CPU operators",
        kMaxFourierLength);
  case HASHTABLE:
  case HASHTABLE_FIND:
  case HASHTABLE_IMPORT:
  case HASHTABLE_SIZE:
  case SKIP_GRAM:
    return "They work on strings, which TOSA lacks";
  case MULTINOMIAL:
  case RANDOM_STANDARD_NORMAL:
  case RANDOM_UNIFORM:
    return "They draw from a generator that the runtime seeds and keeps";
  case STABLEHLO_RNG_BIT_GENERATOR:
    return "Its state is uint64, a type that Carina lacks";
  case LSH_PROJECTION:
    return "It hashes the bits of floats, which TOSA cannot read";
  case EMBEDDING_LOOKUP_SPARSE:
    return "The result's shape is an input, and no converter writes it";
  case CALL:
  case CONCAT_EMBEDDINGS:
  case DELEGATE:
  case PLACEHOLDER_FOR_GREATER_OP_CODES:
    return "TFLite has no kernel for them";
  default:
    return StringRef(EnumNameBuiltinOperator(code)).starts_with("STABLEHLO_")
               ? "TFLite has no kernel for them"
               : "";
  }
}

namespace {
struct Row {
  void add(const OperatorRule *rule, bool &column);
  void addAnyType(const OperatorRule *rule);
  void print(llvm::raw_ostream &os, StringRef name, StringRef limits) const;

  bool takesQuantized = false, takesIntegers = false, takesFloats = false,
       takesBools = false;
  llvm::SmallVector<StringRef> constants;
};
} // namespace

void Row::add(const OperatorRule *rule, bool &column) {
  if (!rule)
    return;
  column = true;
  for (OperandKind kind : rule->inputs)
    if (StringRef name = describeConstant(kind);
        !name.empty() && !llvm::is_contained(constants, name))
      constants.push_back(name);
}

void Row::addAnyType(const OperatorRule *rule) {
  if (!rule)
    return;
  auto has = [&](OperandKind kind) {
    return llvm::is_contained(rule->inputs, kind) ||
           rule->output.value_or(OperandKind::Data) == kind;
  };
  takesBools = has(OperandKind::Data) || rule->inputs[0] == OperandKind::Mask;
  takesFloats = has(OperandKind::Data) || has(OperandKind::Number);
  takesQuantized = takesIntegers = takesFloats || has(OperandKind::Integer);
  add(rule, takesIntegers ? takesIntegers : takesBools);
}

void Row::print(llvm::raw_ostream &os, StringRef name, StringRef limits) const {
  os << "| `" << name << "` | ";
  for (bool isTaken : {takesQuantized, takesIntegers, takesBools, takesFloats})
    os << (isTaken ? "yes" : "") << " | ";
  os << llvm::join(constants, ", ") << " | " << limits << " |\n";
}

void carina::printTFLiteOperators(llvm::raw_ostream &os) {
  os << "| Operator | Quantised | Integer | bool | Float | Must be constant | "
        "Limits |\n"
     << "| --- | --- | --- | --- | --- | --- | --- |\n";
  auto codes = llvm::to_vector(EnumValuesBuiltinOperator());
  llvm::sort(codes, [](BuiltinOperator lhs, BuiltinOperator rhs) {
    return StringRef(EnumNameBuiltinOperator(lhs)) <
           EnumNameBuiltinOperator(rhs);
  });
  llvm::MapVector<std::string, llvm::SmallVector<StringRef>,
                  std::map<std::string, unsigned>>
      others;
  for (BuiltinOperator code : codes) {
    Row row;
    row.addAnyType(findAnyTypeRule(code));
    row.add(findQuantizedRule(code), row.takesQuantized);
    row.add(findIntegerRule(code), row.takesIntegers);
    row.add(findFloatRule(code), row.takesFloats);
    StringRef name = EnumNameBuiltinOperator(code);
    if (row.takesQuantized || row.takesIntegers || row.takesBools ||
        row.takesFloats)
      row.print(os, name, describeLimits(code));
    else
      others[explainAbsence(code)].push_back(name);
  }
  for (const CustomRule &custom : getCustomRules())
    Row{.takesFloats = true}.print(os, custom.name, custom.limits);

  os << "\nThe other built-in operators have no translation of their own. One "
        "that is not imported stays on the CPU\n"
        "beside an Ethos-U or the delegate. A package refuses it.\n\n"
     << "| Operators | What they become, or why not |\n| --- | --- |\n";
  for (const auto &[reason, names] : others)
    os << "| `" << llvm::join(names, "`, `") << "` | " << reason << " |\n";
}
