//===- Arithmetic.h - What the NPU's stages compute -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Both tensors and buffers are computed by these functions. They share nothing
// with the simulator, so that one mistake is not made twice.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_NPU_ARITHMETIC_H
#define CARINA_LIB_INTERPRETER_NPU_ARITHMETIC_H

#include "../Values.h"
#include "carina/Dialect/NPU/IR/NPU.h"

namespace carina::interpreter {

/// `value * multiplier / 2^shift`, rounded, and saturated far beyond 48 bits.
inline int64_t scale(int64_t value, int64_t multiplier, int64_t shift,
                     ethosu::Rounding rounding) {
  using Wide = __int128;
  Wide product = Wide{value} * multiplier;
  if (rounding == ethosu::Rounding::Truncate) {
    product = product < 0 ? -(-product >> shift) : product >> shift;
  } else if (shift > 0) {
    if (rounding == ethosu::Rounding::Symmetric && value < 0)
      --product;
    if (rounding == ethosu::Rounding::Double && shift > 31)
      product += value < 0 ? -(1 << 30) : 1 << 30;
    product = ((product >> (shift - 1)) + 1) >> 1;
  }
  return std::clamp<Wide>(product, -(Wide{1} << 62), Wide{1} << 62);
}

void addToAll(Array &array, int64_t term);
void clampAll(Array &array, int64_t min, int64_t max);
/// Clamps to the range of the array's own type.
void saturate(Array &array);

/// The next four read a map from which the zero point has been subtracted, and
/// fill a `result` of zeros with exact values.

/// `weights` are ordered as those of `npu.conv`.
void convolve(const Array &input, llvm::ArrayRef<int16_t> weights,
              bool isDepthwise, npu::WindowAttr window, Array &result);
void pool(const Array &input, npu::PoolKind kind, npu::WindowAttr window,
          Array &result);
void sumChannels(const Array &input, Array &result);

/// An elementwise operation, with its output scale. A unary one ignores `rhs`.
/// Fails on a shift for which the result is not defined.
struct Elementwise {
  ethosu::KernelKind kind;
  int64_t multiplier, shift;
  ethosu::Rounding rounding;

  llvm::Error apply(const Array &lhs, const Array &rhs, Array &result) const;
};

/// Replaces each element, in steps of 1/12288, as `npu.sigmoid` does.
void applySigmoid(ethosu::Sigmoid kind, Array &array);

/// Replaces each element as `npu.table` does. `table` holds the entries' bytes,
/// whose width is that of `array`. Those of 2 KiB are interpolated.
void lookUp(llvm::ArrayRef<uint8_t> table, Array &array);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_NPU_ARITHMETIC_H
