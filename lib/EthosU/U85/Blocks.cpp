//===- Blocks.cpp - Block sizes and the internal buffers ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Geometry.h"
#include "Npu.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u85;

static constexpr Shape kMaxBlock = {128, 128, 1024};

//===----------------------------------------------------------------------===//
// Legality
//===----------------------------------------------------------------------===//

static bool canTurn(const Kernel &kernel) {
  return readsAllChannels(kernel.kind) && kernel.ofm.width == 1 &&
         kernel.x.taps == 1 && kernel.y.taps == 1 && kernel.y.stride == 1;
}

static bool serves(const Variant &variant, const Kernel &kernel, Shape micro,
                   int64_t blockDepth) {
  if (isResize(kernel.kind))
    return micro.depth == kBrickDepth;
  if (!usesAccumulators(kernel))
    return blockDepth % std::min(micro.depth, kBrickDepth) == 0;
  if (kernel.kind == KernelKind::MatMul &&
      micro.depth < variant.microBlocks.front().shape.depth)
    return false;
  bool multiplies = variant.macs <= 256
                        ? readsAllChannels(kernel.kind)
                        : readsAllChannels(kernel.kind) &&
                              kernel.kind != KernelKind::ReduceSum;
  return blockDepth % micro.depth == 0 &&
         micro.depth == getMicroDepth(variant, multiplies,
                                      kernel.ifmFormat.bits, blockDepth);
}

std::optional<Form> u85::getForm(const Variant &variant, const Kernel &kernel,
                                 Shape block) {
  Form form{kernel.ofm, block};
  form.isTurned = block.width == 1 && canTurn(kernel);
  for (Shape *shape : {&form.ofm, &form.block}) {
    if (form.isTurned)
      std::swap(shape->height, shape->width);
    if (kernel.kind == KernelKind::Transpose)
      std::swap(shape->width, shape->depth);
  }
  for (const MicroBlock &micro : variant.microBlocks) {
    bool divides = form.block.height % micro.shape.height == 0 &&
                   form.block.width % micro.shape.width == 0;
    if ((divides || isResize(kernel.kind)) &&
        serves(variant, kernel, micro.shape, form.block.depth)) {
      form.micro = &micro;
      return form;
    }
  }
  return std::nullopt;
}

int64_t u85::countInputBytes(const Kernel &kernel, const Form &form) {
  int64_t size = kernel.ifmFormat.bits / 8, depth = form.block.depth;
  if (readsAllChannels(kernel.kind))
    depth = getSliceDepth(kernel.traversal, kernel.ifmFormat.bits);
  Shape unit =
      form.micro->inputUnits[(depth * size > 16) + (depth * size > 32)];
  if (readsAllChannels(kernel.kind))
    depth = std::min(depth, kernel.ifmDepth);
  auto getSide = [](int64_t side, const Axis &axis) {
    return (side - 1) * axis.stride +
           std::min(axis.getExtent(), kMaxSubKernelExtent);
  };
  return roundUp(getSide(form.block.height, kernel.y), unit.height) *
         roundUp(getSide(form.block.width, kernel.x), unit.width) *
         roundUp(depth * size, unit.depth);
}

/// The widest block of a resize, whose input lies in the chaining memory.
static int64_t getResizeWidth(const Variant &variant, const Kernel &kernel) {
  int64_t columns = variant.chainingBytes / (96 * kernel.ifmFormat.bits / 8);
  return std::min((columns - 2) * kernel.x.unit / kernel.x.stride + 1,
                  kMaxBlock.width);
}

/// Whether so many blocks fit the accumulators, and so many jobs the input
/// buffer.
static bool fits(const Variant &variant, const Kernel &kernel, const Form &form,
                 int64_t blocks, int64_t jobs) {
  return !usesAccumulators(kernel) ||
         (blocks * countAccumulatorBytes(kernel, form.block) <=
              variant.accumulatorBytes &&
          jobs * countInputBytes(kernel, form) <= variant.inputBufferBytes);
}

bool Npu::isLegalBlock(const Kernel &kernel, Shape block) const {
  if (isTransfer(kernel.kind))
    return true;
  std::optional<Form> form = getForm(variant, kernel, block);
  if (!form || block.height > kMaxBlock.height ||
      block.width > kMaxBlock.width || block.depth > kMaxBlock.depth ||
      (form->block.depth < form->ofm.depth && form->block.depth % kBrickDepth))
    return false;
  if (isResize(kernel.kind))
    return block.height == 1 && block.depth <= kBrickDepth &&
           block.width <= getResizeWidth(variant, kernel);
  if (kernel.kind == KernelKind::Transpose &&
      (block.depth > kMaxBlock.width || block.depth % kBrickDepth))
    return false;
  return (kernel.kind != KernelKind::Reverse || block.depth <= kBrickDepth) &&
         fits(variant, kernel, *form, 1, 1);
}

bool Npu::needsWideAccumulators(const Kernel &kernel) const {
  return kernel.ifmFormat.bits == 16 && !kernel.hasNarrowSums &&
         (hasWeights(kernel.kind) || kernel.kind == KernelKind::MatMul);
}

llvm::SmallVector<int64_t, 2> Npu::getJobDepths(const Kernel &kernel,
                                                Shape block) const {
  return {readsAllChannels(kernel.kind)
              ? getSliceDepth(kernel.traversal, kernel.ifmFormat.bits)
              : block.depth};
}

//===----------------------------------------------------------------------===//
// Candidates
//===----------------------------------------------------------------------===//

namespace {
/// Collects blocks whose sides are multiples of one step.
class BlockFinder {
public:
  BlockFinder(const Npu &npu, const Kernel &kernel, std::vector<Shape> &found)
      : npu(npu), kernel(kernel), found(found) {}

  void addAll(Shape step, Shape most);

private:
  void add(Shape block) {
    if (!llvm::is_contained(found, block) && npu.isLegalBlock(kernel, block))
      found.push_back(block);
  }
  llvm::SmallVector<Shape, 16> getLargest(int64_t depth, int64_t blocks,
                                          int64_t jobs) const;
  bool addDepth(int64_t depth);

  const Npu &npu;
  const Kernel &kernel;
  std::vector<Shape> &found;
  llvm::SmallVector<int64_t, 16> heights, widths;
};
} // namespace

/// The blocks of one depth that `fits` and that cannot usefully grow in height
/// or in width, from the flattest to the tallest.
llvm::SmallVector<Shape, 16>
BlockFinder::getLargest(int64_t depth, int64_t blocks, int64_t jobs) const {
  return getLargestBlocks(heights, widths, depth, [&](Shape block) {
    std::optional<Form> form = getForm(npu.variant, kernel, block);
    // Such a block needs no buffer, but a smaller one overlaps its neighbours.
    if (form && !usesAccumulators(kernel))
      return jobs == 1 || countAccumulatorBytes(kernel, block) * blocks <=
                              npu.variant.accumulatorBytes;
    return form && fits(npu.variant, kernel, *form, blocks, jobs);
  });
}

/// False if no block of that depth fits.
bool BlockFinder::addDepth(int64_t depth) {
  bool hasAny = false;
  // With room for two, loading and storing overlap computing.
  for (auto [blocks, jobs] : {std::pair{2, 2}, {1, 2}, {1, 1}}) {
    llvm::SmallVector<Shape, 16> largest = getLargest(depth, blocks, jobs);
    if (largest.empty())
      continue;
    Shape fewest = *llvm::min_element(largest, [&](Shape a, Shape b) {
      return countStreamReads(kernel.ofm, a) < countStreamReads(kernel.ofm, b);
    });
    add(fewest);
    if (!std::exchange(hasAny, true)) {
      add(largest.front());
      add(getOverlappingBlock(kernel.ofm, fewest, heights, widths));
    }
  }
  return hasAny;
}

void BlockFinder::addAll(Shape step, Shape most) {
  const Shape &ofm = kernel.ofm;
  heights = getEvenCuts(ofm.height, step.height, most.height);
  widths = getEvenCuts(ofm.width, step.width, most.width);
  int64_t multiple = std::max(step.depth, kBrickDepth);
  for (int64_t limit = multiple; limit <= most.depth; limit *= 2) {
    int64_t pieces = ceilDiv(ofm.depth, limit);
    int64_t depth = roundUp(ceilDiv(ofm.depth, pieces),
                            pieces == 1 ? step.depth : multiple);
    if (!addDepth(depth) || pieces == 1)
      return;
  }
}

std::vector<Shape> Npu::getCandidateBlocks(const Kernel &kernel) const {
  const Shape &ofm = kernel.ofm;
  if (isTransfer(kernel.kind))
    return {Shape{}};
  if (isResize(kernel.kind))
    return {{1,
             getEvenCuts(ofm.width, 1, getResizeWidth(variant, kernel)).back(),
             kBrickDepth}};
  // One tap would leave most of a group of taps idle.
  if (isPartKernel(kernel.traversal) && kernel.y.taps * kernel.x.taps == 1)
    return {};

  std::vector<Shape> found;
  BlockFinder finder(*this, kernel, found);
  for (const MicroBlock &micro : variant.microBlocks) {
    Shape step = micro.shape, most = kMaxBlock;
    if (!usesAccumulators(kernel))
      step.depth = kBrickDepth;
    if (!serves(variant, kernel, micro.shape, step.depth) ||
        (kernel.kind == KernelKind::MatMul && step.height > 1))
      continue;
    if (kernel.kind == KernelKind::Transpose) {
      step = {step.height, kBrickDepth, kBrickDepth};
      most.depth = kMaxBlock.width;
    } else if (kernel.kind == KernelKind::Reverse) {
      most.depth = kBrickDepth;
    } else if (canTurn(kernel) && step.height == 1 &&
               (ofm.height > 1 || kernel.kind == KernelKind::MatMul)) {
      std::swap(step.height, step.width);
    } else if (kernel.kind == KernelKind::MatMul) {
      most.height = 1;
    }
    finder.addAll(step, most);
    // Without the MACs, the micro-block makes no difference.
    if (!usesAccumulators(kernel))
      break;
  }
  return found;
}
