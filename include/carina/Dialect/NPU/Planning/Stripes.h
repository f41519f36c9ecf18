//===- Stripes.h - The order of stripes in a cascade ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The planner and bufferization follow this one order, so a rolling buffer is
// as high as its stripes need. The verifier of `npu.cascade` has its own check.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_PLANNING_STRIPES_H
#define CARINA_DIALECT_NPU_PLANNING_STRIPES_H

#include "carina/Dialect/NPU/Utils/Spans.h"

#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace carina::npu {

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
