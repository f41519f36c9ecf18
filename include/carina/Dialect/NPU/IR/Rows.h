//===- Rows.h - Accesses that go row by row ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_ROWS_H
#define CARINA_DIALECT_NPU_IR_ROWS_H

#include "carina/Dialect/NPU/IR/Fusion.h"

namespace carina::npu {

/// An access whose row y lies within the elements
/// [(first + y) * pitch, (first + y + 1) * pitch) of its tensor.
struct RowAccess {
  int64_t first = 0;
  int64_t pitch = 1;
  /// Whether all its rows are row 0 instead. Such a tensor cannot roll.
  bool repeats = false;

  /// The rows of the tensor that `reach` covers within the access.
  Reach follow(Reach reach) const {
    return repeats ? Reach{.stride = 0} : reach;
  }

  /// Nothing unless the tensor is a whole number of such rows.
  static std::optional<RowAccess> get(const Access &access,
                                      ethosu::Shape whole);
};

/// Whether `access` is all of a tensor in order, and has the shape of `result`.
inline bool isInStep(const Access &access, ethosu::Shape whole,
                     ethosu::Shape result) {
  return access.isAllOf(result) &&
         whole.getNumElements() == result.getNumElements();
}

/// Whether `pass` is a pointwise convolution that only the depthwise one behind
/// it reads, as it is written. It can then be `npu.recomputed`.
bool canBeRecomputed(PassOp pass);

/// The tensor that a pass writes all or a piece of.
struct Destination {
  mlir::Value tensor;
  ethosu::Shape shape;
  /// Nothing for a piece that cannot be written in its place.
  std::optional<Access> access;
};

Destination getDestination(PassOp pass, const Fusion &fusion);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_IR_ROWS_H
