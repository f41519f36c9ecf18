//===- Arithmetic.cpp - What the NPU's stages compute ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/Endian.h"

#include <cmath>

using namespace carina;
using namespace carina::interpreter;
using ethosu::KernelKind;
using llvm::ArrayRef;
using llvm::Error;

void interpreter::addToAll(Array &array, int64_t term) {
  if (term != 0)
    for (int64_t &element : array.elements)
      element += term;
}

void interpreter::clampAll(Array &array, int64_t min, int64_t max) {
  for (int64_t &element : array.elements)
    element = std::min(std::max(element, min), max);
}

void interpreter::saturate(Array &array) {
  clampAll(array, array.getMin(), array.getMax());
}

namespace {
/// A position of the kernel, and the pixel of the input that lies under it.
struct Tap {
  int64_t index, pixel;
};
} // namespace

/// Calls `visit` with each pixel of `result`, and its taps inside the input.
template <typename Visitor>
static void slide(const Array &input, npu::WindowAttr window, Array &result,
                  Visitor visit) {
  ethosu::Axis down = window.getAxis(0), across = window.getAxis(1);
  int64_t top = window.getPad()[0], left = window.getPad()[2];
  llvm::SmallVector<Tap> taps;
  int64_t *pixel = result.elements.data();
  for (int64_t y = 0; y < result.shape[0]; ++y) {
    for (int64_t x = 0; x < result.shape[1]; ++x, pixel += result.shape[2]) {
      taps.clear();
      for (int64_t ky = 0; ky < down.taps; ++ky) {
        int64_t row = y * down.stride + ky * down.dilation - top;
        if (row < 0 || row >= input.shape[0])
          continue;
        for (int64_t kx = 0; kx < across.taps; ++kx) {
          int64_t column = x * across.stride + kx * across.dilation - left;
          if (column >= 0 && column < input.shape[1])
            taps.push_back(
                {ky * across.taps + kx, row * input.shape[1] + column});
        }
      }
      visit(taps, pixel);
    }
  }
}

template <typename Factor, typename Sum>
static void convolveIn(const Array &input, ArrayRef<int16_t> weights,
                       npu::WindowAttr window, Array &result) {
  int64_t depth = input.shape[2], outputs = result.shape[2];
  int64_t terms = std::ssize(weights) / outputs;
  std::vector<Factor> factors(input.elements.begin(), input.elements.end());
  std::vector<Factor> patch(terms);
  slide(input, window, result, [&](ArrayRef<Tap> taps, int64_t *sums) {
    if (std::ssize(taps) * depth < terms)
      llvm::fill(patch, 0);
    for (Tap tap : taps)
      std::copy_n(&factors[tap.pixel * depth], depth,
                  &patch[tap.index * depth]);
    for (int64_t output = 0; output < outputs; ++output) {
      const int16_t *filter = &weights[output * terms];
      Sum sum = 0;
      for (int64_t term = 0; term < terms; ++term)
        sum += Sum{patch[term]} * filter[term];
      sums[output] = sum;
    }
  });
}

void interpreter::convolve(const Array &input, ArrayRef<int16_t> weights,
                           bool isDepthwise, npu::WindowAttr window,
                           Array &result) {
  int64_t depth = result.shape[2];
  if (isDepthwise)
    return slide(input, window, result, [&](ArrayRef<Tap> taps, int64_t *sums) {
      for (Tap tap : taps) {
        const int64_t *pixel = &input.elements[tap.pixel * depth];
        const int16_t *filter = &weights[tap.index * depth];
        for (int64_t channel = 0; channel < depth; ++channel)
          sums[channel] += pixel[channel] * filter[channel];
      }
    });

  // Narrow arithmetic vectorises well. Weights have at most nine bits.
  auto [min, max] = std::ranges::minmax(input.elements);
  int64_t largest = std::max(-min, max), terms = std::ssize(weights) / depth;
  if (largest <= INT16_MAX && largest * UINT8_MAX * terms <= INT32_MAX)
    convolveIn<int16_t, int32_t>(input, weights, window, result);
  else
    convolveIn<int32_t, int64_t>(input, weights, window, result);
}

void interpreter::pool(const Array &input, npu::PoolKind kind,
                       npu::WindowAttr window, Array &result) {
  int64_t depth = result.shape[2];
  bool isMax = kind == npu::PoolKind::Max, isMin = kind == npu::PoolKind::Min;
  slide(input, window, result, [&](ArrayRef<Tap> taps, int64_t *values) {
    if (kind == npu::PoolKind::ArgMax) {
      for (int64_t channel = 0; channel < depth; ++channel)
        values[channel] = std::ranges::max(taps, {}, [&](Tap tap) {
                            return input.elements[tap.pixel * depth + channel];
                          }).index;
      return;
    }
    if (isMax || isMin)
      std::fill_n(values, depth, isMax ? INT32_MIN : INT32_MAX);
    for (Tap tap : taps) {
      const int64_t *pixel = &input.elements[tap.pixel * depth];
      for (int64_t channel = 0; channel < depth; ++channel)
        values[channel] = isMax   ? std::max(values[channel], pixel[channel])
                          : isMin ? std::min(values[channel], pixel[channel])
                                  : values[channel] + pixel[channel];
    }
    if (kind != npu::PoolKind::Average || taps.empty())
      return;
    for (int64_t &sum : llvm::MutableArrayRef(values, depth)) {
      int64_t mean = llvm::divideNearest(uint64_t(std::abs(sum)), taps.size());
      sum = sum < 0 ? -mean : mean;
    }
  });
}

void interpreter::sumChannels(const Array &input, Array &result) {
  int64_t depth = input.shape[2];
  for (auto [pixel, sum] : llvm::enumerate(result.elements))
    sum = llvm::sum_of(ArrayRef(input.elements).slice(pixel * depth, depth));
}

/// The elements of `array`, repeated along the axes on which it has only one.
static ArrayRef<int64_t> broadcast(const Array &array, ArrayRef<int64_t> shape,
                                   std::vector<int64_t> &storage) {
  if (ArrayRef(array.shape) == shape)
    return array.elements;
  Shape strides = mlir::computeStrides(array.shape);
  for (auto [stride, size] : llvm::zip_equal(strides, array.shape))
    if (size == 1)
      stride = 0;
  return storage = readView(array, shape, strides, 0);
}

Error Elementwise::apply(const Array &lhs, const Array &rhs,
                         Array &result) const {
  std::vector<int64_t> storage[2];
  ArrayRef<int64_t> left = broadcast(lhs, result.shape, storage[0]);
  ArrayRef<int64_t> right = broadcast(rhs, result.shape, storage[1]);
  auto map = [&](auto function) -> Error {
    std::ranges::transform(left, right, result.elements.begin(), function);
    return Error::success();
  };
  auto scaled = [&](int64_t value) {
    return scale(value, multiplier, shift, rounding);
  };
  if (kind == KernelKind::Div && llvm::is_contained(right, 0))
    return makeError("it divides by 0");
  if (kind >= KernelKind::Shr && kind <= KernelKind::Lsr)
    for (int64_t amount : right)
      if (amount < 0 || amount > (kind == KernelKind::Shr ? 63 : 31))
        return makeError("it shifts by {0} bits", amount);

  switch (kind) {
  case KernelKind::Mul:
    return map([&](int64_t a, int64_t b) { return scaled(a * b); });
  case KernelKind::Add:
    return map([&](int64_t a, int64_t b) { return scaled(a + b); });
  case KernelKind::Sub:
    return map([&](int64_t a, int64_t b) { return scaled(a - b); });
  case KernelKind::Min:
    return map(std::ranges::min);
  case KernelKind::Max:
    return map(std::ranges::max);
  case KernelKind::LeakyRelu:
    return map([&](int64_t a, int64_t) { return a < 0 ? scaled(a) : a; });
  case KernelKind::Abs:
    return map([&](int64_t a, int64_t) { return scaled(std::abs(a)); });
  case KernelKind::Clz:
    return map(
        [](int64_t a, int64_t) { return std::countl_zero<uint32_t>(a); });
  case KernelKind::Shr:
    return map([&](int64_t a, int64_t b) { return scale(a, 1, b, rounding); });
  case KernelKind::Shl:
    return map([](int64_t a, int64_t b) { return a << b; });
  case KernelKind::Asr:
    return map([](int64_t a, int64_t b) { return a >> b; });
  case KernelKind::Lsr:
    return map([](int64_t a, int64_t b) { return int32_t(uint32_t(a) >> b); });
  case KernelKind::Div:
    return map(std::divides());
  case KernelKind::NotEqual:
    return map([](int64_t a, int64_t b) { return -(a != b); });
  case KernelKind::GreaterEqual:
    return map([](int64_t a, int64_t b) { return -(a >= b); });
  case KernelKind::Greater:
    return map([](int64_t a, int64_t b) { return -(a > b); });
  case KernelKind::And:
    return map(std::bit_and());
  case KernelKind::Or:
    return map(std::bit_or());
  case KernelKind::Xor:
    return map(std::bit_xor());
  case KernelKind::AndNot:
    return map([](int64_t a, int64_t b) { return a & ~b; });
  default:
    llvm_unreachable("not an elementwise operation");
  }
}

void interpreter::applySigmoid(ethosu::Sigmoid kind, Array &array) {
  // Half of tanh(index / 48), in 16 fraction bits and less the mean error.
  static const std::array<int64_t, 257> points = [] {
    auto curve = [](double index) { return 32768 * std::tanh(index / 48); };
    std::array<int64_t, 257> values;
    values.fill(INT16_MAX);
    for (int i = 0; i < 255; ++i)
      values[i] =
          std::llround((3 * curve(i) + 2 * curve(i + 0.5) - curve(i + 1)) / 4);
    return values;
  }();
  bool isTanh = kind == ethosu::Sigmoid::Tanh;
  int64_t step = isTanh ? 256 : 512;
  for (int64_t &element : array.elements) {
    int64_t magnitude = std::min(std::abs(element), 255 * step);
    int64_t index = magnitude / step;
    int64_t line = points[index] * step +
                   magnitude % step * (points[index + 1] - points[index]);
    int64_t distance =
        isTanh ? (line + 128) >> 8
               : std::min<int64_t>((line + 512) >> 10,
                                   index == 255 ? INT16_MAX / 2 : INT16_MAX);
    element = (isTanh ? 0 : 1 << 14) + (element < 0 ? -distance : distance);
  }
  saturate(array);
}

void interpreter::lookUp(ArrayRef<uint8_t> table, Array &array) {
  using namespace llvm::support::endian;
  for (int64_t &element : array.elements) {
    if (array.bits == 8) {
      element = int8_t(table[element + 128]);
    } else if (table.size() < 2048) {
      element = int32_t(read32le(&table[4 * (element + 128)]));
    } else {
      int64_t position = element + 32768;
      const uint8_t *pair = &table[4 * (position >> 7)];
      int64_t slope = int16_t(read16le(pair + 2));
      int64_t exact = int16_t(read16le(pair)) * 128 + slope * (position & 127);
      element = array.bits == 32 ? exact : (exact + 64) >> 7;
    }
  }
  saturate(array);
}
