//===- Bodies.h - Checks of the bodies of operations ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_IR_BODIES_H
#define CARINA_LIB_DIALECT_NPU_IR_BODIES_H

#include "carina/Dialect/NPU/IR/Fusion.h"

namespace carina::npu {

inline bool yields(mlir::Block *body, mlir::Value value) {
  auto yield = mlir::dyn_cast<YieldOp>(body->back());
  return yield && yield.getValue() == value;
}

inline mlir::LogicalResult refuseStripes(PassOp pass, const Fusion &fusion) {
  return pass.emitOpError()
         << "is a "
         << (fusion.isPaddedAverage() ? "padded average" : "transfer")
         << ", which cannot be striped";
}

/// Dominance is checked only after the verifiers, which follow operands.
inline mlir::LogicalResult verifyOrder(mlir::Block *body) {
  for (mlir::Operation &op : *body)
    for (mlir::Value operand : op.getOperands())
      if (mlir::Operation *source = operand.getDefiningOp();
          source && source->getBlock() == body && !source->isBeforeInBlock(&op))
        return op.emitOpError("uses a value before it is defined");
  return mlir::success();
}

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_IR_BODIES_H
