//===- Access.h - Strided parts of a tensor ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_ACCESS_H
#define CARINA_DIALECT_NPU_IR_ACCESS_H

#include "carina/Dialect/NPU/Utils/Spans.h"
#include "carina/EthosU/Kernel.h"

#include <array>
#include <optional>

namespace carina::npu {

/// A feature map whose element (y, x, c) is element
/// `offset + y * rowStride + x * columnStride + c` of a row-major tensor. The
/// hardware reads and writes any such map for free.
struct Access {
  ethosu::Shape shape;
  int64_t offset = 0;
  int64_t rowStride = 0;
  int64_t columnStride = 0;

  static Access getDense(ethosu::Shape shape, int64_t offset = 0) {
    return {shape, offset, shape.width * shape.depth, shape.depth};
  }

  /// Whether its elements follow each other without gaps.
  bool isContiguous() const { return hasStridesOf(shape); }
  /// Whether it is all of a tensor of that shape.
  bool isAllOf(ethosu::Shape whole) const {
    return shape == whole && offset == 0 && isContiguous();
  }
  /// The elements from the first that `rows` touch to the last.
  Span getHull(Span rows) const;
  Span getHull() const { return getHull({0, shape.height}); }

  /// Its first row, column and channel, if it is a box within `whole`.
  std::optional<std::array<int64_t, 3>> getOriginIn(ethosu::Shape whole) const;

  /// Takes this as an access to the elements of `outer`, and returns it as one
  /// to the tensor behind that, if strides can express it.
  std::optional<Access> through(const Access &outer) const;

private:
  bool hasStridesOf(ethosu::Shape whole) const {
    return (shape.height == 1 || rowStride == whole.width * whole.depth) &&
           (shape.width == 1 || columnStride == whole.depth);
  }
};

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_IR_ACCESS_H
