//===- ApplyTuning.cpp - Tiles from a file --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Transforms/Passes.h"

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Utils/Tuning.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_APPLYTUNINGPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

namespace {
struct ApplyTuningPass : clgpu::impl::ApplyTuningPassBase<ApplyTuningPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Planned)))
      return signalPassFailure();
    FailureOr<Tuning> tuning = Tuning::load(path, &getContext());
    if (failed(tuning))
      return signalPassFailure();
    tuning->applyTo(getOperation());
  }
};
} // namespace
