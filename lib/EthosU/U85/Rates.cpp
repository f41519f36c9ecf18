//===- Rates.cpp - How fast the U85 computes ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Rates.h"

using namespace carina::ethosu;
using namespace carina::ethosu::u85;

static constexpr double kBlockCycles = 16;

Decoding Rates::getDecoding(const Tiling &tiling, int64_t bytes) const {
  const Kernel &kernel = tiling.kernel;
  bool isDepthwise = kernel.kind == KernelKind::Depthwise;
  int64_t inputs = isDepthwise ? 1 : kernel.ifmDepth;
  auto count = [&](int64_t blockDepth) {
    return double(
        WeightLoops(variant, isDepthwise,
                    getWeightOrder(kernel, blockDepth, kernel.traversal))
            .countWeights(kernel.ofm.depth, inputs, kernel.y, kernel.x));
  };
  double coded = count(tiling.form.block.depth),
         length = double(std::max(bytes, kAlignment));
  if (isFast(kernel.traversal)) {
    // The codes have 8, 4 or 2 bits, and padding takes as many.
    double share = (length - kFastHeaderBytes) / count(kBrickDepth);
    double size = share > 0.75 ? 1 : share > 0.375 ? 0.5 : 0.25;
    return {std::max(length, coded * size), coded / (size == 1 ? 32 : 64)};
  }
  auto real = double(kernel.ofm.depth * inputs * kernel.y.taps * kernel.x.taps);
  double zeros = 1 - (isPessimistic ? real : std::min(real, length)) / coded;
  return {length, coded / double(variant.weightDecoders) /
                      (8 + 24 * std::clamp((zeros - 0.5) / 0.4, 0.0, 1.0))};
}

double Rates::getMicroBlockCycles(const Kernel &kernel) const {
  int64_t size = kernel.ifmFormat.bits / 8, steps = 0;
  bool isDepthwise = kernel.kind == KernelKind::Depthwise;
  WeightLoops loops(variant, isDepthwise,
                    getWeightOrder(kernel, kBrickDepth, kernel.traversal));
  forEachSubKernel(kernel.y, kernel.x, [&](int64_t taps, int64_t count) {
    int64_t own = std::max<int64_t>(taps, 4);
    if (readsAllChannels(kernel.kind)) {
      int64_t rest = taps % loops.taps;
      own = (taps +
             (rest ? std::max<int64_t>(2 * loops.taps / 5 - rest, 0) : 0)) *
            ceilDiv(kernel.ifmDepth, loops.run);
    } else if (isDepthwise) {
      if (variant.macs > 256 || size > 1)
        own = roundUp(taps, 4);
      if (isPessimistic)
        own = std::max(own, loops.countSlots(taps));
    }
    steps += own * count;
  });
  return double(steps * size);
}

/// The MACs wait for the decoder at a position with few micro-blocks.
double Rates::getMacCycles(const Tiling &tiling, Decoding decoding) const {
  const Form &form = tiling.form;
  Shape micro = form.micro->shape;
  double each = getMicroBlockCycles(tiling.kernel) *
                double(ceilDiv(form.ofm.depth, micro.depth));
  auto getCycles = [&](int64_t microBlocks) {
    return int64_t(std::max(decoding.cycles, each * double(microBlocks)));
  };
  return double(sumOverPositions(form.ofm, form.block, micro, getCycles)) +
         tiling.blocks * (kBlockCycles + tiling.jobsPerBlock * jobCycles);
}

/// The elements that one member of a chain makes in a cycle.
double Rates::getOutputRate(const Kernel &kernel, size_t member) const {
  KernelKind kind = member ? kernel.links[member - 1].kind : kernel.kind;
  int64_t from = member ? kernel.links[member - 1].bits : kernel.ifmFormat.bits;
  bool isLast = member == kernel.linkCount;
  int64_t to =
      isLast ? kernel.ofmFormat.bits : kernel.links[member].previousBits;
  double full = pick(variant, {2, 4, 8, 16, 32}), half = full / 2;
  if (kind == KernelKind::Div)
    return 1.0 / 33;
  if (isResize(kind)) {
    auto enlargesLittle = [&](const Axis &axis) {
      return axis.unit * 512 < axis.stride * variant.macs;
    };
    return from > 8 || (variant.macs > 512 &&
                        (enlargesLittle(kernel.y) || enlargesLittle(kernel.x)))
               ? half
               : full;
  }
  bool isWide = from == 32 && (member || !usesAccumulators(kernel));
  if (!isLast && (to == 32 || isWide))
    return half;
  double rate = to == 8    ? full
                : to == 16 ? pick(variant, {2, 4, 8, 8, 16})
                           : pick(variant, {2, 4, 4, 4, 8});
  return isWide && (isBinary(kind) || !isElementwise(kind))
             ? std::min(rate, half)
             : rate;
}

double Rates::getOutputCycles(const Tiling &tiling) const {
  const Kernel &kernel = tiling.kernel;
  const Shape &ofm = tiling.form.ofm;
  double cycles = usesAccumulators(kernel) ? 0 : tiling.blocks * jobCycles;
  for (size_t member = 0; member <= kernel.linkCount; ++member) {
    bool takesBricks = member || isElementwise(kernel.kind) || isPessimistic;
    cycles += double(ofm.height * ofm.width *
                     roundUp(ofm.depth, takesBricks ? kBrickDepth : 1)) /
              getOutputRate(kernel, member);
  }
  return cycles;
}
