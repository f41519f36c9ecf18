//===- ModelDialect.h - The carina dialect ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_MODEL_MODELDIALECT_H
#define CARINA_DIALECT_MODEL_MODELDIALECT_H

#include "mlir/IR/Dialect.h"

#include "carina/Dialect/Model/ModelDialect.h.inc"

namespace carina {

// ModelDialect.td says what each attribute holds.

// On arguments and results.
constexpr llvm::StringLiteral kNameAttrName = "carina.name";
constexpr llvm::StringLiteral kSignatureNameAttrName = "carina.signature_name";
constexpr llvm::StringLiteral kScalesAttrName = "carina.scales";
constexpr llvm::StringLiteral kZeroPointsAttrName = "carina.zero_points";
constexpr llvm::StringLiteral kDimensionAttrName = "carina.quantized_dimension";
constexpr llvm::StringLiteral kUnsignedAttrName = "carina.unsigned";
constexpr llvm::StringLiteral kStateAttrName = "carina.state";
constexpr llvm::StringLiteral kSeenTypeAttrName = "carina.type";

// On functions.
constexpr llvm::StringLiteral kSignatureAttrName = "carina.signature";
constexpr llvm::StringLiteral kSourceAttrName = "carina.source";
constexpr llvm::StringLiteral kFallbackAttrName = "carina.fallback";

// On products and shifts.
constexpr llvm::StringLiteral kNoOverflowAttrName = "carina.no_overflow";

// On CPU operators.
constexpr llvm::StringLiteral kOperatorAttrName = "carina.operator";
constexpr llvm::StringLiteral kInputsAttrName = "carina.inputs";
constexpr llvm::StringLiteral kOutputsAttrName = "carina.outputs";
constexpr llvm::StringLiteral kOrderedAttrName = "carina.ordered";
constexpr llvm::StringLiteral kReasonAttrName = "carina.reason";

/// Adds the dialect, and has it loaded along with `func`. Reading bytecode
/// would not load it for its attributes alone.
void registerModelDialect(mlir::DialectRegistry &registry);

} // namespace carina

#endif // CARINA_DIALECT_MODEL_MODELDIALECT_H
