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

#include "llvm/Support/MathExtras.h"

#include <array>
#include <compare>
#include <cstdint>

namespace carina::ethosu {

/// The extent of a feature map, a block or a micro-block.
struct Shape {
  int64_t height = 1;
  int64_t width = 1;
  int64_t depth = 1;

  int64_t getNumElements() const { return height * width * depth; }
  auto operator<=>(const Shape &) const = default;
};

/// Channels in one brick of the NHCWB16 layout.
constexpr int64_t kBrickDepth = 16;
/// Alignment of streams, bricked feature maps and DMA transfers.
constexpr int64_t kAlignment = 16;
/// The most that an application may ask for its own tensors.
constexpr int64_t kMaxTensorAlignment = 65536;

enum class KernelKind : uint32_t {
  Conv,
  Depthwise,
  MaxPool,
  AveragePool,
  ReduceSum,
  // The elementwise operations.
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
  Asr,
  Lsr,
  Div,
  NotEqual,
  GreaterEqual,
  Greater,
  And,
  Or,
  Xor,
  AndNot,
  // Further windows.
  MinPool,
  ArgMax,
  Bilinear,
  Nearest,
  // These make each row from whole rows of their inputs.
  MatMul,
  Transpose,
  Reverse,
  Gather,
  Scatter,
};

constexpr bool hasWeights(KernelKind kind) {
  return kind <= KernelKind::Depthwise;
}
constexpr bool isElementwise(KernelKind kind) {
  return kind >= KernelKind::Mul && kind <= KernelKind::AndNot;
}
constexpr bool isBinary(KernelKind kind) {
  return isElementwise(kind) && kind != KernelKind::LeakyRelu &&
         kind != KernelKind::Abs && kind != KernelKind::Clz;
}
constexpr bool isComparison(KernelKind kind) {
  return kind >= KernelKind::NotEqual && kind <= KernelKind::Greater;
}
/// Whether an elementwise operation's result always fits its operands' type.
constexpr bool keepsType(KernelKind kind) {
  return kind == KernelKind::Min || kind == KernelKind::Max ||
         kind == KernelKind::Asr ||
         (kind >= KernelKind::And && kind <= KernelKind::AndNot);
}
constexpr bool isExtreme(KernelKind kind) {
  return kind == KernelKind::MaxPool || kind == KernelKind::MinPool;
}
constexpr bool isResize(KernelKind kind) {
  return kind == KernelKind::Bilinear || kind == KernelKind::Nearest;
}
constexpr bool hasWindow(KernelKind kind) {
  return kind <= KernelKind::AveragePool ||
         (kind >= KernelKind::MinPool && kind <= KernelKind::Nearest);
}
constexpr bool readsWholeRows(KernelKind kind) {
  return kind >= KernelKind::MatMul;
}
/// Whether it is the DMA that performs it.
constexpr bool isTransfer(KernelKind kind) {
  return kind >= KernelKind::Gather;
}
constexpr bool hasIfm2(KernelKind kind) {
  return isBinary(kind) || kind == KernelKind::MatMul || isTransfer(kind);
}
/// Whether each output channel reads every input channel.
constexpr bool readsAllChannels(KernelKind kind) {
  return kind == KernelKind::Conv || kind == KernelKind::ReduceSum ||
         kind == KernelKind::MatMul;
}

/// The values are those of the PRECISION registers.
enum class Layout : uint32_t { NHWC, NHCWB16 };

/// The bytes of a feature map, rounded up to the alignment of buffers.
constexpr int64_t getStorageBytes(Shape shape, int64_t bits, Layout layout) {
  if (layout == Layout::NHCWB16)
    shape.depth = int64_t(llvm::alignTo(shape.depth, kBrickDepth));
  return int64_t(llvm::alignTo(shape.getNumElements() * bits / 8, kAlignment));
}

/// `Symmetric` takes halves away from zero.
enum class Rounding : uint32_t { Double, Truncate, Natural, Symmetric };

/// The order in which a convolution consumes its weights, and their coding. The
/// fast decoder takes codes of one length. Sparse weights have two zeros among
/// each four input channels, which halves the work of the MACs.
enum class Traversal : uint32_t {
  DepthFirst,
  PartKernel,
  DepthFirstFast,
  PartKernelFast,
  DepthFirstSparse,
  PartKernelSparse,
  DepthFirstFastSparse,
  PartKernelFastSparse,
};
constexpr unsigned kNumTraversals = 8;
constexpr Traversal makeTraversal(bool partKernel, bool fast, bool sparse) {
  return Traversal(partKernel + 2 * fast + 4 * sparse);
}
constexpr bool isPartKernel(Traversal value) { return uint32_t(value) & 1; }
constexpr bool isFast(Traversal value) { return uint32_t(value) & 2; }
constexpr bool isSparse(Traversal value) { return uint32_t(value) & 4; }

/// The values are those of IFM_UPSCALE.
enum class Upscale : uint32_t { None, Nearest, Zeros };

/// How a window moves along one axis.
struct Axis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// A resize counts its stride in so many parts of a pixel.
  int64_t unit = 1;

  int64_t getExtent() const { return (taps - 1) * dilation + 1; }
  auto operator<=>(const Axis &) const = default;
};

/// How a feature map is stored.
struct MapFormat {
  int64_t bits = 8;
  Layout layout = Layout::NHWC;
  /// The depth of the whole map that the operation uses a part of, which says
  /// whether neighbouring NHWC pixels are contiguous. 0 if it uses all of it.
  /// It is less than the operation's depth where pixels overlap.
  int64_t storedDepth = 0;

  int64_t getPitch(int64_t depth) const {
    return storedDepth ? storedDepth : depth;
  }

  auto operator<=>(const MapFormat &) const = default;
};

/// The most operations in a chain, and the most maps that they read from
/// memory.
constexpr int64_t kMaxChainLength = 4, kMaxChainMaps = 3;

/// An operation that continues a chain: it takes each block from the operation
/// before it within the NPU.
struct Link {
  KernelKind kind = KernelKind::Add;
  /// Of the result of the operation before it, and of its own operands.
  uint8_t previousBits = 0, bits = 0;

  auto operator<=>(const Link &) const = default;
};

/// One kernel operation or chain: a whole layer, or a stripe or depth slice of
/// it.
struct Kernel {
  KernelKind kind = KernelKind::Conv;
  Shape ofm;
  int64_t ifmDepth = 1;
  Axis y, x;
  MapFormat ifmFormat, ifm2Format, ofmFormat;
  /// The second map that it reads from memory: 1 on the axes where that is
  /// broadcast.
  Shape ifm2;
  bool ifm2IsScalar = false;
  Traversal traversal = Traversal::DepthFirst;
  Upscale upscale = Upscale::None;
  bool wideAccumulators = false;
  /// A sum or difference that scales an operand by a fraction.
  bool scalesOperand = false;
  bool usesTable = false;
  /// The built-in tanh or sigmoid.
  bool usesBuiltinActivation = false;
  /// Whether the sums of 16-bit inputs are known to fit 32 bits.
  bool hasNarrowSums = false;
  /// The maps that the later members of a chain read from memory count as the
  /// second and the third. The OFM is that of the last.
  uint8_t linkCount = 0, linkMaps = 0;
  std::array<Link, kMaxChainLength - 1> links;
  MapFormat ifm3Format;
  Shape ifm3;

  int64_t countMaps() const {
    return 1 + (hasIfm2(kind) && !ifm2IsScalar) + linkMaps;
  }

  auto operator<=>(const Kernel &) const = default;
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_KERNEL_H
