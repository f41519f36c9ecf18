//===- Kernel.h - The geometry of a kernel operation ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A kernel operation is any hardware operation but a DMA. Block rules and
// timing depend only on what is described here, not on addresses or scales.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_KERNEL_H
#define CARINA_ETHOSU_KERNEL_H

#include "carina/EthosU/Accelerator.h"

namespace carina::ethosu {

enum class KernelKind : uint32_t {
  Conv,
  Depthwise,
  MaxPool,
  AveragePool,
  ReduceSum,
  // The elementwise operations, in the order of their hardware modes.
  Mul,
  Add,
  Sub,
  Min,
  Max,
  LeakyRelu,
  Abs,
  Clz,
  Shr,
  Shl,
};

constexpr bool hasWeights(KernelKind kind) {
  return kind <= KernelKind::Depthwise;
}
constexpr bool isElementwise(KernelKind kind) {
  return kind >= KernelKind::Mul;
}
constexpr bool isBinary(KernelKind kind) {
  return isElementwise(kind) && kind != KernelKind::LeakyRelu &&
         kind != KernelKind::Abs && kind != KernelKind::Clz;
}
/// Whether each output channel reads every input channel.
constexpr bool readsAllChannels(KernelKind kind) {
  return kind == KernelKind::Conv || kind == KernelKind::ReduceSum;
}

/// The values are those of the PRECISION registers.
enum class Layout : uint32_t { NHWC, NHCWB16 };

/// The order in which a convolution consumes its weights.
enum class Traversal : uint32_t { DepthFirst, PartKernel };

/// The values are those of IFM_UPSCALE.
enum class Upscale : uint32_t { None, Nearest, Zeros };

/// How a window moves along one axis.
struct Axis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;

  int64_t getExtent() const { return (taps - 1) * dilation + 1; }
  auto operator<=>(const Axis &) const = default;
};

/// How a feature map is stored.
struct MapFormat {
  int64_t bits = 8;
  Layout layout = Layout::NHWC;
  /// The depth of the whole map that the operation uses a part of, which says
  /// whether neighbouring NHWC pixels are contiguous. 0 if it uses all of it.
  int64_t storedDepth = 0;

  auto operator<=>(const MapFormat &) const = default;
};

/// One kernel operation: a whole layer, or a stripe or depth slice of it.
struct Kernel {
  KernelKind kind = KernelKind::Conv;
  Shape ofm;
  int64_t ifmDepth = 1;
  Axis y, x;
  MapFormat ifmFormat, ifm2Format, ofmFormat;
  /// For binary operations: 1 on the axes where IFM2 is broadcast.
  Shape ifm2;
  bool ifm2IsScalar = false;
  Traversal traversal = Traversal::DepthFirst;
  Upscale upscale = Upscale::None;
  bool wideAccumulators = false;
  /// ADD or SUB in operand scale mode 1 or 2.
  bool scalesOperand = false;
  bool usesTable = false;
  /// The built-in tanh or sigmoid.
  bool usesBuiltinActivation = false;

  auto operator<=>(const Kernel &) const = default;
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_KERNEL_H
