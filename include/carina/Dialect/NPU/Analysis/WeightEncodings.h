//===- WeightEncodings.h - Cached encodings ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_ANALYSIS_WEIGHTENCODINGS_H
#define CARINA_DIALECT_NPU_ANALYSIS_WEIGHTENCODINGS_H

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/NPU/Planning/WeightCache.h"

namespace carina::npu {

/// The encodings made so far for a function with a target. Passes between the
/// planner and the encoder preserve this analysis, so nothing is encoded twice
/// and no trial encoding becomes an attribute.
class WeightEncodings {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(WeightEncodings)

  explicit WeightEncodings(mlir::Operation *function)
      : cache(lookUpTarget(function)->getHardware()) {}

  WeightCache &getCache() { return cache; }
  /// The view is valid as long as the analysis is.
  ethosu::WeightTensor getWeights(ConvOp conv);

private:
  WeightCache cache;
  llvm::DenseMap<mlir::Attribute, std::vector<uint8_t>> expandedSplats;
};

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_ANALYSIS_WEIGHTENCODINGS_H
