//===- TensorBuffers.h - The buffers of tensors -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_BUFFERS_TENSORBUFFERS_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_BUFFERS_TENSORBUFFERS_H

#include "carina/Dialect/NPU/IR/Fusion.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::npu {

/// A feature map within a buffer. A rolling buffer has no view of all its rows,
/// so the origin is applied to each stripe.
struct MapInBuffer {
  mlir::Value buffer;
  std::array<int64_t, 3> origin = {};
  /// Whether the buffer holds only one slice of the channels at a time.
  bool isSlice = false;

  Span locate(Span channels) const {
    return isSlice ? Span{0, channels.size()} : channels;
  }

  /// A view of a box of the map.
  mlir::Value getView(mlir::OpBuilder &builder, mlir::Location loc,
                      std::array<Span, 3> box) const;
};

/// A view of a box of `buffer`.
mlir::Value createView(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value buffer, llvm::ArrayRef<Span> box);

/// Gives the tensors of a scheduled function buffers, as they are first needed.
class TensorBuffers {
public:
  TensorBuffers(mlir::func::FuncOp function, mlir::OpBuilder &builder);

  /// Moves a CPU operator among the new operations.
  void run(HostOp host);
  /// Hands `tensor` to the CPU operators and the return that read it.
  mlir::LogicalResult hand(mlir::Value tensor);

  mlir::FailureOr<MapInBuffer> getInput(PassOp pass, unsigned index,
                                        const Access &access);
  /// Call this once for each pass.
  mlir::FailureOr<MapInBuffer> defineOutput(PassOp pass, const Fusion &fusion);

  /// In its place for a streamed pass: finds the buffer that the bands pass.
  mlir::LogicalResult defineRing(PassOp pass, mlir::Value &ring);
  /// Gives the results of a cascade the buffers of what it yields.
  void leave(CascadeOp cascade);

  /// Lets the result of the last of `passes` overlap what one of them says.
  mlir::LogicalResult allowOverlap(llvm::ArrayRef<PassOp> passes);

private:
  using Buffer = mlir::TypedValue<BufferType>;

  /// Gives a buffer to a tensor that the CPU has written.
  void receive(mlir::Value tensor);
  mlir::FailureOr<MapInBuffer> locate(mlir::Location loc, Buffer buffer,
                                      const Access &access);
  mlir::FailureOr<Buffer> takeOver(PassOp pass, const Fusion &fusion,
                                   BufferType type);

  mlir::Block &body;
  mlir::OpBuilder &builder;
  llvm::DenseMap<mlir::Value, Buffer> buffers;
  llvm::DenseMap<mlir::Value, mlir::Value> stateUpdates;
  llvm::DenseSet<mlir::Operation *> finished;
};

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_BUFFERS_TENSORBUFFERS_H
