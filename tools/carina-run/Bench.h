//===- Bench.h - Measures start-up and latency ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_RUN_BENCH_H
#define CARINA_TOOLS_CARINA_RUN_BENCH_H

#include "Model.h"

namespace carina::tool {

struct BenchOptions {
  /// Zero for as many as take about a second.
  unsigned runs = 0;
  bool profile = false;
  bool json = false;
  /// What the model was started with.
  CarinaSessionOptions session = {};
};

/// Measures a model that has started but not yet run, and prints the figures.
MaybeFailure bench(Model &model, std::span<const Tensor> inputs,
                   const BenchOptions &options);

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_RUN_BENCH_H
