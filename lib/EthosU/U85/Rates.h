//===- Rates.h - How fast the U85 computes ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_U85_RATES_H
#define CARINA_LIB_ETHOSU_U85_RATES_H

#include "Flow.h"

namespace carina::ethosu::u85 {

/// The figure for one size of NPU, of those from the smallest to the largest.
inline double pick(const Variant &variant, std::array<double, 5> figures) {
  return figures[llvm::Log2_64(variant.macs / 128)];
}

/// The weights of an operation at one position.
struct Decoding {
  double bytes = 0, cycles = 0;
};

/// The time of the units, if they never wait for memory.
class Rates {
public:
  Rates(const Variant &variant, Assumptions assumptions)
      : isPessimistic(assumptions == Assumptions::Pessimistic),
        variant(variant), jobCycles(isPessimistic ? 32 : 16) {}

  /// `bytes` may be the length for the thinnest micro-block.
  Decoding getDecoding(const Tiling &tiling, int64_t bytes) const;
  double getMacCycles(const Tiling &tiling, Decoding decoding) const;
  double getOutputCycles(const Tiling &tiling) const;

  const bool isPessimistic;

private:
  double getMicroBlockCycles(const Kernel &kernel) const;
  double getOutputRate(const Kernel &kernel, size_t member) const;

  const Variant &variant;
  double jobCycles;
};

} // namespace carina::ethosu::u85

#endif // CARINA_LIB_ETHOSU_U85_RATES_H
