//===- Stripes.h - The order of stripes in a cascade ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The planner, the verifier of `npu.cascade` and bufferization all follow this
// one order, so a rolling buffer is as high as its stripes need.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_PLANNING_STRIPES_H
#define CARINA_DIALECT_NPU_PLANNING_STRIPES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <vector>

namespace carina::npu {

/// The half-open range [begin, end) of rows, columns or channels.
struct Span {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool overlaps(Span other) const {
    return begin < other.end && other.begin < end;
  }
};

/// Cuts [0, size) into spans of `step`, or leaves it whole if that is 0.
llvm::SmallVector<Span> splitEvenly(int64_t size, int64_t step);

/// How output positions along one axis map to input positions.
struct Reach {
  /// 0 for an input that is broadcast along the axis.
  int64_t stride = 1;
  int64_t extent = 1;
  int64_t padBefore = 0;
  int64_t inputSize = 1;

  /// What the windows of `outputs` cover, padding included.
  Span getPaddedInputs(Span outputs) const {
    return {outputs.begin * stride - padBefore,
            (outputs.end - 1) * stride - padBefore + extent};
  }
  Span getInputs(Span outputs) const {
    Span padded = getPaddedInputs(outputs);
    return {std::max<int64_t>(padded.begin, 0),
            std::min(padded.end, inputSize)};
  }
};

/// One operation of a cascade.
struct Stage {
  struct Input {
    /// An earlier stage.
    int producer = 0;
    Reach rows;
    /// The producer's row that is row 0 to this stage.
    int64_t firstRow = 0;

    Span getRows(Span outputs) const {
      Span span = rows.getInputs(outputs);
      return {firstRow + span.begin, firstRow + span.end};
    }
  };

  int64_t height = 1;
  /// The most rows that it computes at once.
  int64_t stripe = 1;
  /// The inputs that are made inside the cascade.
  llvm::SmallVector<Input, 2> inputs;
  /// In the last stage: whether the cascade runs from the bottom to the top.
  bool upward = false;
};

struct Stripe {
  int stage = 0;
  Span rows;
};

struct StripeOrder {
  std::vector<Stripe> stripes;
  /// For each stage, the most rows of its result that are needed at once.
  llvm::SmallVector<int64_t> liveRows;
};

/// Runs the last stage from one end to the other, and the others only as far as
/// its next stripe demands.
StripeOrder orderStripes(llvm::ArrayRef<Stage> stages);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_PLANNING_STRIPES_H
