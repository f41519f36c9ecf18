//===- TosaIdioms.cpp - What TOSA spells in two operations ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Tosa/TosaRules.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

bool carina::isFusedWithUsers(Operation *op) {
  if (!op || op->use_empty())
    return false;
  if (isa<tosa::RsqrtOp>(op))
    return llvm::all_of(op->getUsers(), llvm::IsaPred<tosa::ReciprocalOp>);
  return isa<tosa::ReciprocalOp>(op) &&
         !op->getOperand(0).getDefiningOp<tosa::RsqrtOp>() &&
         llvm::all_of(op->getUsers(), llvm::IsaPred<tosa::MulOp>);
}
