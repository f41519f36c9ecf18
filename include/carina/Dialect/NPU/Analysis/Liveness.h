//===- Liveness.h - When buffers are alive ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_ANALYSIS_LIVENESS_H
#define CARINA_DIALECT_NPU_ANALYSIS_LIVENESS_H

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Support/Allocator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::npu {

/// The buffers of one memory space, in the order of their definitions.
struct LiveBuffers {
  std::vector<PlacedOpInterface> ops;
  std::vector<Request> requests;
};

/// Whether `op` begins a step of time: a computation with the rest of its
/// chain, a CPU operator, or a band of a stream.
inline bool isStep(mlir::Operation *op) {
  auto compute = mlir::dyn_cast<ComputeOp>(op);
  return compute ? !compute.continuesChain()
                 : mlir::isa<HostOp, ReceiveOp, SendOp>(op);
}

/// Live ranges in a function at the buffer level, which has a target. What
/// stands between two steps counts to the later one. The buffer of a tensor is
/// alive whenever that is: arguments from the start, and results to the end.
class Liveness {
public:
  explicit Liveness(mlir::func::FuncOp function);

  const LiveBuffers &getBuffers(MemorySpace space) const {
    return spaces[llvm::to_underlying(space)];
  }
  /// The inputs and outputs that have regions of their own, and so are not
  /// among the arena's buffers.
  const LiveBuffers &getSeparateBuffers() const { return separate; }
  /// The operation of each step.
  llvm::ArrayRef<mlir::Operation *> getSteps() const { return steps; }

private:
  std::array<LiveBuffers, 4> spaces;
  LiveBuffers separate;
  std::vector<mlir::Operation *> steps;
};

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_ANALYSIS_LIVENESS_H
