//===- WeightCache.h - Encodes weights once ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_PLANNING_WEIGHTCACHE_H
#define CARINA_DIALECT_NPU_PLANNING_WEIGHTCACHE_H

#include "carina/EthosU/Accelerator.h"

#include <map>

namespace carina::npu {

/// Weights and all that their encoding depends on, besides the accelerator.
struct EncodingRequest {
  ethosu::WeightTensor weights;
  ethosu::WeightOrder order;
  /// Output channels in a depth slice; 0 for a single slice.
  int64_t slice = 0;
};

/// Remembers encodings by the address of the weights, which must outlive it.
class WeightCache {
public:
  explicit WeightCache(const ethosu::Accelerator &accelerator)
      : accelerator(accelerator) {}

  /// The streams for each request. Those that are new are encoded in parallel;
  /// equal requests get the same object.
  std::vector<const ethosu::Streams *>
  encode(llvm::ArrayRef<EncodingRequest> requests);

private:
  using Key = std::tuple<const int8_t *, bool, std::array<int64_t, 6>,
                         ethosu::WeightOrder>;

  const ethosu::Accelerator &accelerator;
  std::map<Key, ethosu::Streams> encodings;
};

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_PLANNING_WEIGHTCACHE_H
