//===- WeightCache.h - Encodes weights once ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_PLANNING_WEIGHTCACHE_H
#define CARINA_DIALECT_NPU_PLANNING_WEIGHTCACHE_H

#include "carina/EthosU/WeightStreams.h"

#include <map>

namespace carina::npu {

/// Streams back to back: for each depth slice, one for each core.
struct Streams {
  std::vector<uint8_t> bytes;
  /// Where each stream begins, and where the last one ends.
  std::vector<int64_t> bounds = {0};

  void append(llvm::ArrayRef<uint8_t> stream) {
    bytes.insert(bytes.end(), stream.begin(), stream.end());
    bounds.push_back(bytes.size());
  }
};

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
  std::vector<const Streams *> encode(llvm::ArrayRef<EncodingRequest> requests);

private:
  using Key = std::tuple<const int8_t *, bool, std::array<int64_t, 6>,
                         ethosu::WeightOrder>;

  const ethosu::Accelerator &accelerator;
  std::map<Key, Streams> encodings;
};

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_PLANNING_WEIGHTCACHE_H
