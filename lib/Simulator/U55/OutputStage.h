//===- OutputStage.h - Scaling and activation -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_U55_OUTPUTSTAGE_H
#define CARINA_LIB_SIMULATOR_U55_OUTPUTSTAGE_H

#include "Weights.h"

namespace carina::sim::u55 {

/// `value * multiplier >> shift` at full precision, saturated to 63 bits so
/// that a zero point can still be added.
inline int64_t applyScale(int64_t value, Scale scale, Rounding rounding) {
  using Wide = __int128;
  Wide unit = Wide{1} << scale.shift, offset = unit >> 1;
  if (rounding == Rounding::Truncate)
    offset = value < 0 ? unit - 1 : 0;
  else if (rounding == Rounding::Double && scale.shift > 31)
    offset += value < 0 ? -(1 << 30) : 1 << 30;
  Wide result = (Wide{value} * scale.multiplier + offset) >> scale.shift;
  return std::clamp<Wide>(result, INT64_MIN / 2, INT64_MAX / 2);
}

/// Takes scaled values through the activation, and stores them in the OFM.
class OutputStage {
public:
  OutputStage(const Operation &op, Memory &memory)
      : op(op), ofm(memory[op.ofm.space].data()),
        table(memory.read(Space::Internal, op.activation.table).data()) {}

  /// Overwrites `values`, which hold every channel of one pixel.
  void store(int64_t y, int64_t x, llvm::MutableArrayRef<int64_t> values);

private:
  int64_t lookUp(int64_t value) const;

  const Operation &op;
  uint8_t *ofm;
  const uint8_t *table;
};

} // namespace carina::sim::u55

#endif // CARINA_LIB_SIMULATOR_U55_OUTPUTSTAGE_H
