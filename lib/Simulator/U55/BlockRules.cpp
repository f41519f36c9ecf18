//===- BlockRules.cpp - Checks of blocks and SHRAM ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operation.h"
#include "carina/Support/Error.h"

#include "llvm/Support/MathExtras.h"

using namespace carina;
using namespace carina::sim;
using namespace carina::sim::u55;
using llvm::alignTo;
using llvm::divideCeil;
using llvm::Error;

/// The banks at the start of SHRAM, in which the output is collected.
static constexpr int64_t kOutputBanks = 2;
static constexpr int64_t kSubKernelSize = 8;

/// The banks of a double buffer, which come in granules.
static int64_t countBanks(int64_t bytes, int64_t granule) {
  return alignTo(2 * divideCeil(bytes, hardware::kBankBytes), granule);
}

/// The granule of an 8 or 16-bit IFM. That of 32-bit data is twice as large.
static int64_t getNarrowGranule(const Variant &variant) {
  return 2 * variant.microBlock.height * variant.microBlock.width;
}

static int64_t countIfmBanks(const Variant &variant, const Operation &op) {
  auto getSide = [&](const Window &window, int64_t side, int64_t microSide) {
    int64_t upscaled = (side - 1) * window.stride +
                       std::min(window.getExtent(), kSubKernelSize) +
                       (op.upscale == ethosu::Upscale::Nearest);
    return alignTo(divideCeil(upscaled, op.getUpscaleFactor()), microSide);
  };
  Shape micro = variant.microBlock;
  int64_t bytes = getSide(op.y, op.block.height, micro.height) *
                  getSide(op.x, op.block.width, micro.width) *
                  alignTo(op.getIfmBlockDepth() * op.ifm.type.getBytes(), 8);
  return countBanks(bytes, getNarrowGranule(variant) *
                               (op.ifm.type.bits == 32 ? 2 : 1));
}

static int64_t countAccumulatorBanks(const Variant &variant,
                                     const Operation &op) {
  int64_t granule = 2 * getNarrowGranule(variant);
  if (op.accumulatorBits == 40 && variant.macs > 32)
    granule += 4;
  bool isOneRow = variant.microBlock.height == 2 && op.ofm.shape.height == 1 &&
                  op.y.taps == 1;
  int64_t accumulators = (isOneRow ? 1 : op.block.height) * op.block.width *
                         alignTo(op.block.depth, 8);
  return countBanks(accumulators * op.accumulatorBits / 8, granule);
}

static Error checkPartition(const Variant &variant, const Operation &op) {
  auto [ifmEnd, ifm2Start, accumulatorStart] = op.partition;
  int64_t end = variant.banks;
  if (op.usesTable() || !variant.sharesTableBanks())
    end -= hardware::kTableBanks;
  if ((ifmEnd | ifm2Start | accumulatorStart) & 1)
    return makeError("a buffer in SHRAM starts or ends at an odd bank");
  if (ifmEnd > accumulatorStart || accumulatorStart > end)
    return makeError("the buffers in SHRAM overlap: the IFM's ends at bank "
                     "{0}, the accumulators start at {1}, and {2} are usable",
                     ifmEnd, accumulatorStart, end);

  struct Buffer {
    llvm::StringRef name;
    int64_t needed, given;
  };
  int64_t ifmBanks = countIfmBanks(variant, op);
  llvm::SmallVector<Buffer, 2> buffers = {
      {"IFM", ifmBanks, (op.ifm2 ? ifm2Start : ifmEnd) - kOutputBanks}};
  if (op.ifm2)
    buffers.push_back({"IFM2", ifmBanks, ifmEnd - ifm2Start});
  if (!ethosu::isElementwise(op.kind))
    buffers.push_back({"accumulator", countAccumulatorBanks(variant, op),
                       end - accumulatorStart});
  for (auto [name, needed, given] : buffers)
    if (needed > given)
      return makeError("block {0}x{1}x{2} does not fit SHRAM: its {3} buffer "
                       "needs {4} banks and has {5}",
                       op.block.height, op.block.width, op.block.depth, name,
                       needed, given);
  return Error::success();
}

Error u55::checkBlock(const Variant &variant, const Operation &op) {
  auto [height, width, depth] = op.block;
  Shape micro = variant.microBlock;
  if (height % micro.height || width % micro.width || depth % micro.depth)
    return makeError("block {0}x{1}x{2} is not a multiple of the micro-block "
                     "{3}x{4}x{5}",
                     height, width, depth, micro.height, micro.width,
                     micro.depth);
  if (depth < op.ofm.shape.depth && depth % ethosu::kBrickDepth != 0)
    return makeError("the block is shallower than the OFM, so its depth {0} "
                     "must be a multiple of {1}",
                     depth, ethosu::kBrickDepth);
  return checkPartition(variant, op);
}
