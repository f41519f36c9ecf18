//===- Weights.h - Weight and scale streams, unpacked -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_U55_WEIGHTS_H
#define CARINA_LIB_SIMULATOR_U55_WEIGHTS_H

#include "Operation.h"

#include <map>

namespace carina::sim::u55 {

struct Weights {
  /// For a convolution by output channel, row, column and input channel. For a
  /// depthwise one by row, column and channel.
  std::vector<int16_t> values;
  /// The largest sum of the magnitudes of one output channel's weights.
  int64_t largestSum = 0;
};

/// Stripes share their weights, so each stream is unpacked only once.
class WeightCache {
public:
  llvm::Expected<const Weights &>
  get(const Variant &variant, const Operation &op, const Memory &memory);

private:
  /// By a hash of the streams and by all that decides their order.
  std::map<std::vector<uint64_t>, Weights> entries;
};

struct ChannelScale {
  int64_t bias = 0;
  Scale scale;
};

/// One entry for each output channel, from the scale streams or OFM_SCALE.
llvm::Expected<std::vector<ChannelScale>> readScales(const Operation &op,
                                                     const Memory &memory);

} // namespace carina::sim::u55

#endif // CARINA_LIB_SIMULATOR_U55_WEIGHTS_H
