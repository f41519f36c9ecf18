//===- OutputStage.cpp - Scaling and activation ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "OutputStage.h"

#include "llvm/Support/Endian.h"

#include <cmath>

using namespace carina::sim;
using namespace carina::sim::u55;
using namespace llvm::support::endian;

/// The sigmoid at steps of 1/24 in Q0.16, each point moved so as to halve the
/// error of interpolating to the next.
static std::array<int64_t, 256> makeSigmoidPoints() {
  auto sigmoid = [](double step) { return 65536 / (1 + std::exp(-step / 24)); };
  std::array<int64_t, 256> points;
  for (int i = 0; i < 255; ++i) {
    double error = sigmoid(i + 0.5) - (sigmoid(i) + sigmoid(i + 1)) / 2;
    points[i] = std::llround(sigmoid(i) + error / 2);
  }
  points.back() = UINT16_MAX;
  return points;
}

/// The sigmoid of `magnitude`, which has `fractionBits` bits below a step.
static int64_t interpolateSigmoid(int64_t magnitude, int fractionBits,
                                  int64_t beyondTheEnd) {
  static const std::array<int64_t, 256> points = makeSigmoidPoints();
  int64_t step = magnitude >> fractionBits;
  if (step >= 255)
    return beyondTheEnd;
  int64_t fraction = magnitude - (step << fractionBits);
  return (points[step] << fractionBits) +
         fraction * (points[step + 1] - points[step]);
}

static int64_t applySigmoid(int64_t x) {
  int64_t y = interpolateSigmoid(std::abs(x), 9, INT16_MAX << 10);
  return (x >= 0 ? y + 512 : (1 << 25) - y + 511) >> 10;
}

static int64_t applyTanh(int64_t x) {
  int64_t y = interpolateSigmoid(std::abs(x), 8, UINT16_MAX << 8);
  return (x >= 0 ? y - (1 << 23) + 128 : (1 << 23) - y + 127) >> 8;
}

int64_t OutputStage::lookUp(int64_t value) const {
  int64_t index = value - op.activation.type.getMin();
  if (op.ofm.type.bits == 8)
    return table[index];
  if (op.ofm.type.bits == 32)
    return read32le(table + 4 * index);
  const uint8_t *entry = table + 4 * (index >> 7);
  int16_t base = read16le(entry), slope = read16le(entry + 2);
  return std::clamp<int64_t>(base + ((slope * (index & 127) + 64) >> 7),
                             INT16_MIN, INT16_MAX);
}

void OutputStage::store(int64_t y, int64_t x,
                        llvm::MutableArrayRef<int64_t> values) {
  auto map = [&](auto function) {
    llvm::transform(values, values.begin(), function);
  };
  const Activation &activation = op.activation;
  if (activation.function == Activation::Function::Tanh)
    map(applyTanh);
  if (activation.function == Activation::Function::Sigmoid)
    map(applySigmoid);
  map([zeroPoint = activation.type.bits < 32 ? op.ofm.zeroPoint : 0,
       min = activation.min, max = activation.max](int64_t value) {
    return std::min(std::max(value + zeroPoint, min), max);
  });
  if (op.usesTable())
    map([&](int64_t value) { return lookUp(value); });

  Box pixel = {{y, y + 1}, {x, x + 1}, {0, op.ofm.shape.depth}};
  op.ofm.forEachRun(pixel, [&](Run run) {
    const int64_t *from = &values[run.channel];
    uint8_t *to = ofm + run.address;
    if (op.ofm.type.bits == 8)
      std::copy_n(from, run.count, to);
    else if (op.ofm.type.bits == 16)
      for (int64_t i = 0; i < run.count; ++i)
        write16le(to + 2 * i, from[i]);
    else
      for (int64_t i = 0; i < run.count; ++i)
        write32le(to + 4 * i, from[i]);
  });
}
