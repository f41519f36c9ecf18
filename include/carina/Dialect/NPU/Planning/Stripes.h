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
#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>
#include <vector>

namespace carina::npu {

/// One operation of a cascade. The operations that share a tensor may see it
/// under different shapes, so each says how many elements its rows are apart.
struct Stage {
  struct Input {
    /// The first stage that writes the tensor.
    int producer = 0;
    Reach rows;
    /// How many rows lie before this stage's row 0.
    int64_t firstRow = 0;
    int64_t pitch = 1;
  };

  struct Output {
    /// An earlier stage that writes another part of the same tensor.
    std::optional<int> producer;
    int64_t firstRow = 0;
    int64_t pitch = 1;
    /// Of the whole tensor; 0 if the stage writes all of it.
    int64_t elements = 0;
    /// Whether all its rows are made, whatever later stages demand.
    bool isKept = false;
    /// Whether the next stage gets all rows anew for each of its stripes.
    bool isRecomputed = false;
  };

  int64_t height = 1;
  /// The most rows that it computes at once.
  int64_t stripe = 1;
  /// The inputs that are written inside the cascade.
  llvm::SmallVector<Input, 2> inputs;
  /// In the last stage: whether the cascade runs from the bottom to the top.
  bool upward = false;
  Output output;
};

struct Stripe {
  int stage = 0;
  Span rows;
};

struct StripeOrder {
  std::vector<Stripe> stripes;
  /// For the first stage that writes each tensor, the most elements of it that
  /// are needed at once.
  llvm::SmallVector<int64_t> liveElements;
};

/// Calls `visit` with each stripe and, where it goes slice by slice with its
/// neighbour, with one of their `countSlices(stage)` slices at a time.
void forEachTurn(
    llvm::ArrayRef<Stage> stages, llvm::ArrayRef<Stripe> stripes,
    llvm::function_ref<size_t(int)> countSlices,
    llvm::function_ref<void(const Stripe &, std::optional<size_t>)> visit);

/// Runs the last stage from one end to the other, and the others as far as its
/// next stripe demands. Those that are kept then catch up with it.
StripeOrder orderStripes(llvm::ArrayRef<Stage> stages);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_PLANNING_STRIPES_H
