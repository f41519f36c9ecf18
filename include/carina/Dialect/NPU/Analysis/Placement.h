//===- Placement.h - The addresses of a view --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_ANALYSIS_PLACEMENT_H
#define CARINA_DIALECT_NPU_ANALYSIS_PLACEMENT_H

#include "carina/Dialect/NPU/IR/NPU.h"

namespace carina::npu {

/// A part of a feature map: its rows, columns and channels.
using Box = std::array<Span, 3>;

/// Some bytes of a memory space.
struct ByteRange {
  MemorySpace space = MemorySpace::Arena;
  Span bytes;

  bool overlaps(const ByteRange &other) const {
    return space == other.space && bytes.overlaps(other.bytes);
  }
};

bool overlap(llvm::ArrayRef<ByteRange> lhs, llvm::ArrayRef<ByteRange> rhs);

/// Where an allocated buffer, or a view of one, lies in its memory space.
class Placement {
public:
  explicit Placement(mlir::Value buffer);

  MemorySpace getSpace() const { return storage.getSpace(); }
  ethosu::Shape getShape() const { return shape; }

  /// The bytes from one row, column or brick of channels to the next.
  int64_t getRowStride() const;
  int64_t getColumnStride() const;
  int64_t getBrickStride() const;

  /// The address of the first element in a row.
  int64_t getAddress(int64_t row = 0) const;
  /// How many rows there are from `row` on before a rolling buffer wraps.
  int64_t getRowsUntilWrap(int64_t row = 0) const;

  /// Ranges that cover the view: exactly for bytes, else in whole rows.
  llvm::SmallVector<ByteRange, 2> getRanges() const {
    return getRanges({0, shape.height});
  }

  /// Whether `box` of this feature map may share a byte with `otherBox`.
  bool overlaps(const Box &box, const Placement &other,
                const Box &otherBox) const;

private:
  llvm::SmallVector<ByteRange, 2> getRanges(Span rows) const;
  int64_t getRowAddress(int64_t row) const;

  /// The whole buffer, under the shape that the view was taken from.
  BufferType storage;
  /// If that is a strided part of the buffer, where it lies.
  std::optional<Access> strided;
  int64_t offset = 0;
  std::array<int64_t, 3> origin = {};
  ethosu::Shape shape;
};

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_ANALYSIS_PLACEMENT_H
