//===- ControlOperator.h - Loops and branches that the host runs -*- C++
//-*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A WHILE or an IF whose control depends on data is a `tosa.custom` that names
// two private functions. Those are compiled like any other, and the host
// decides which of them runs next.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_MODEL_CONTROLOPERATOR_H
#define CARINA_DIALECT_MODEL_CONTROLOPERATOR_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina {

constexpr llvm::StringLiteral kCalleesAttrName = "carina.callees";
constexpr llvm::StringLiteral kArgumentsAttrName = "carina.arguments";

/// How deep loops and branches may be nested.
constexpr int kMaxControlDepth = 16;

/// The attributes of such an operation.
struct ControlOperator {
  /// A WHILE passes its arguments through the second callee for as long as the
  /// first says so. An IF passes all but its first argument to one of them.
  bool isLoop = false;
  std::array<mlir::FlatSymbolRefAttr, 2> callees;
  /// Each is the position of an operand, or the elements of a constant.
  llvm::SmallVector<mlir::Attribute> arguments;

  llvm::StringRef getName() const { return isLoop ? "WHILE" : "IF"; }

  void attachTo(mlir::Operation *op) const;
  /// Nothing if the attributes are absent or malformed.
  static std::optional<ControlOperator> read(mlir::DictionaryAttr attrs);
  static std::optional<ControlOperator> read(mlir::Operation *op) {
    return read(op->getDiscardableAttrDictionary());
  }
  /// Emits an error unless `attrs` describe an operator such as `op`.
  static mlir::LogicalResult verify(mlir::Operation *op,
                                    mlir::DictionaryAttr attrs);

  /// The callees. Emits an error unless they exist, and take and give as many
  /// values as `op` has for them.
  mlir::FailureOr<std::array<mlir::func::FuncOp, 2>>
  resolve(mlir::Operation *op) const;
};

} // namespace carina

#endif // CARINA_DIALECT_MODEL_CONTROLOPERATOR_H
