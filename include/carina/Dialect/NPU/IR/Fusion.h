//===- Fusion.h - What one hardware operation can do ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Packing applies this rule to a flat graph. The verifier of `npu.pass` and the
// later passes apply it to a pass's body, all of which it must cover.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_FUSION_H
#define CARINA_DIALECT_NPU_IR_FUSION_H

#include "carina/Dialect/NPU/IR/NPU.h"

namespace carina::npu {

/// A core operation, and its neighbours that the hardware performs with it.
struct Fusion {
  struct Input {
    /// Where the fused operations start.
    mlir::Value source;
    /// What the hardware reads of it.
    Access access;
    /// The operations from the source to the core, in this order.
    llvm::SmallVector<mlir::Operation *, 2> ops;
    /// Whether it is a constant that a register holds.
    bool isScalar = false;
  };

  /// Null if there is no target.
  const ethosu::Accelerator *accelerator = nullptr;
  mlir::Operation *core = nullptr;
  /// In the order of the core's operands. Those that `links` read from outside
  /// the chain follow.
  llvm::SmallVector<Input, 2> inputs;
  /// The operations after the core, in order.
  llvm::SmallVector<mlir::Operation *, 4> outputOps;

  ethosu::KernelKind kind = ethosu::KernelKind::Conv;
  WindowAttr window;
  InputStageAttr inputStage;
  OutputStageAttr outputStage;
  /// Null if there is none.
  RescaleOp rescale;
  TableOp table;
  /// In a pass: the later members of its chain.
  std::vector<Fusion> links;

  /// This and its links.
  llvm::SmallVector<const Fusion *, 4> getMembers() const;
  /// Of the whole chain.
  mlir::Value getResult() const {
    return links.empty() ? getOwnResult() : links.back().getOwnResult();
  }
  mlir::Value getOwnResult() const {
    return (outputOps.empty() ? core : outputOps.back())->getResult(0);
  }
  /// The shape under which the hardware writes the result.
  ethosu::Shape getOutputShape() const {
    return getMapShape(core->getResult(0));
  }
  /// The indices in `inputs` of the IFM, of the IFM2 if there is one, and of
  /// the rest.
  llvm::SmallVector<unsigned, 2> getHardwareOrder() const;
  /// The same without the scalars.
  llvm::SmallVector<unsigned, 2> getMapOrder() const;
  /// Whether it passes each element through its output stage, and no more.
  bool isCopy() const;
  /// Whether each result needs only the element of an input at its own place.
  bool isPointwise(unsigned input) const;
  /// What the table memory must hold for this member, or null.
  mlir::ElementsAttr getTable() const;
  /// The distinct tables of all members.
  llvm::SmallVector<mlir::ElementsAttr, 1> getTables() const;
  /// No hardware operation reaches across a multiple of so many rows, unless
  /// that is 0.
  int64_t getRowGroup() const;
  /// The rows or columns (`axis` 0 or 1) of an input that an output reads.
  Reach getReach(unsigned input, int axis) const;
  /// The whole operation, with NHWC layouts and depth-first traversal.
  ethosu::Kernel getKernel() const;
  bool isPaddedAverage() const {
    return kind == ethosu::KernelKind::AveragePool && window.hasPadding();
  }
  /// A stripe of a padded average could miss the padding, and would then sum.
  /// The DMA knows no rolling buffers.
  bool canBeStriped() const { return !isPaddedAverage() && !isTransfer(kind); }
};

/// The hardware operation that `op` is the core of, if it is one.
std::optional<ethosu::KernelKind> getKernelKind(mlir::Operation *op);
inline bool isCore(mlir::Operation *op) {
  return getKernelKind(op).has_value();
}

/// Whether `rescale` has a multiplier that is too long for 48-bit sums. TOSA
/// has those only for sums that fit 32 bits, and the bias must then fit too.
bool needsNarrowSums(RescaleOp rescale, const ethosu::FusionRules &rules);
bool hasNarrowBias(mlir::Operation *core);

/// Fuses as much as the hardware can with `core`.
Fusion fuse(mlir::Operation *core, const ethosu::Accelerator *accelerator);

/// The fusion that is the body of a valid pass. Its input `i` is the pass's
/// operand `i`.
Fusion getFusion(PassOp pass);

/// Why `members` cannot be one chain that reads so many maps from memory, if
/// they cannot.
std::optional<llvm::StringRef>
findChainFault(llvm::ArrayRef<const Fusion *> members, int64_t maps);

inline int64_t getTableBytes(mlir::ElementsAttr entries) {
  return entries.getNumElements() *
         entries.getElementType().getIntOrFloatBitWidth() / 8;
}

/// The assembly that the result of a pass is a piece of, and nothing else.
mlir::OpOperand *getPieceUse(PassOp pass);

/// Where in its assembly a pass that `getPieceUse` writes, if it can.
std::optional<Access> getPieceAccess(PassOp pass);

/// For `MapFormat`: how far apart the pixels of an access are.
inline int64_t getStoredDepth(const Access &access) {
  return access.shape.width == 1 || access.columnStride == 0
             ? access.shape.depth
             : std::abs(access.columnStride);
}

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_IR_FUSION_H
