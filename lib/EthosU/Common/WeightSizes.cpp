//===- WeightSizes.cpp - The length of compressed weights -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "WeightSizes.h"

#include "../Mlw/Alphabet.h"
#include "Pieces.h"

using namespace carina;
using namespace carina::ethosu;

int64_t ethosu::estimateMlwBytes(const WeightTensor &weights, int64_t coded) {
  // Stretches rather than single weights, so that runs of zeros show.
  constexpr int64_t kStretch = 61, kMaxStretches = 256;
  int64_t size = weights.values.size();
  int64_t step = std::max(kStretch, size / kMaxStretches);
  llvm::SmallVector<int16_t, 0> sample;
  forEachStep({0, size}, step, [&](Range range) {
    for (int8_t value :
         weights.values.slice(range.begin, std::min(kStretch, range.size())))
      sample.push_back(value - weights.zeroPoint);
  });
  if (sample.empty())
    return 0;
  double scale = double(size) / double(sample.size());
  mlw::Statistics statistics(sample);
  statistics.addZeros(int64_t(double(coded - size) / scale));
  return ceilDiv(int64_t(scale * double(mlw::chooseAlphabet(statistics).bits)),
                 8);
}
