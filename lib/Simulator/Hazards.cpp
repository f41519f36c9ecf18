//===- Hazards.cpp - Unfinished operations and undefined data -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Hazards.h"

#include "carina/Support/Error.h"

#include "llvm/Support/MathExtras.h"

using namespace carina;
using namespace carina::sim;
using llvm::ArrayRef;
using llvm::divideCeilSigned;
using llvm::Error;
using llvm::StringRef;

//===----------------------------------------------------------------------===//
// What an operation touches
//===----------------------------------------------------------------------===//

void Effects::write(const FeatureMap &ofm) {
  written = {"OFM", ofm.getFootprint(ofm.getBox())};
  Box lanes = ofm.withWholeBricks(ofm.getBox());
  lanes.channels.begin = ofm.shape.depth;
  spoiled.push_back({"OFM", ofm.getFootprint(lanes)});
}

Error sim::checkApart(ArrayRef<Access> mine, const Access &theirs,
                      const Command &unfinished, StringRef wait) {
  for (const Access &access : mine)
    if (std::optional<Range> overlap = access.bytes.findOverlap(theirs.bytes))
      return makeError("missing {0}: the {1} shares {2} with the {3} of {4}, "
                       "which may be unfinished",
                       wait, access.name,
                       describe(access.bytes.getSpace(), *overlap), theirs.name,
                       unfinished.describe());
  return Error::success();
}

Error Unfinished::checkIndependent(const Effects &effects,
                                   StringRef wait) const {
  for (const Effects &other : llvm::reverse(*this)) {
    for (const Access &write : other.getWrites())
      if (Error error = checkApart(effects.reads, write, *other.command, wait))
        return error;
    for (const Access &access : llvm::concat<const Access>(
             other.reads, ArrayRef(other.written), other.spoiled))
      for (const Access &write : effects.getWrites())
        if (Error error = checkApart(write, access, *other.command, wait))
          return error;
  }
  return Error::success();
}

Error sim::checkTransfer(const Effects &effects, const Unfinished &kernels,
                         const Unfinished &transfers) {
  for (const Access &read : effects.reads)
    if (auto overlap = effects.written.bytes.findOverlap(read.bytes))
      return makeError("the transfer overwrites its own {0} in {1}", read.name,
                       describe(read.bytes.getSpace(), *overlap));
  if (Error error = kernels.checkIndependent(effects, "KERNEL_WAIT"))
    return error;
  return transfers.checkIndependent(effects, "DMA_WAIT");
}

/// Whether each element of `input` that is overwritten is overwritten by its
/// own result.
static bool isElementForElement(const FeatureMap &input, const FeatureMap &ofm,
                                const Footprint &written) {
  if (input.shape != ofm.shape || input.type.bits != ofm.type.bits)
    return false;
  bool result = true;
  input.forEachRun(input.getBox(), [&](Run run) {
    for (int64_t i = 0; i < run.count; ++i) {
      int64_t address = run.address + i * input.type.getBytes();
      if (address != ofm.getAddress(run.y, run.x, run.channel + i) &&
          written.findOverlap({address, address + input.type.getBytes()}))
        result = false;
    }
  });
  return result;
}

Error sim::checkOwnInputs(const Effects &effects, const FeatureMap &ofm,
                          ArrayRef<const FeatureMap *> inPlace) {
  if (effects.written.bytes.countBytes() !=
      ofm.shape.getNumElements() * ofm.type.getBytes())
    return makeError("several elements of the OFM have the same address");
  for (auto [index, read] : llvm::enumerate(effects.reads))
    for (const Access &write : effects.getWrites()) {
      std::optional<Range> overlap = read.bytes.findOverlap(write.bytes);
      const FeatureMap *input =
          index < inPlace.size() ? inPlace[index] : nullptr;
      if (overlap && !(input && isElementForElement(*input, ofm, write.bytes)))
        return makeError("the OFM overwrites the operation's own {0} in {1}",
                         read.name, describe(ofm.space, *overlap));
    }
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Undefined data
//===----------------------------------------------------------------------===//

DefinedBytes::DefinedBytes(const SpaceSizes &sizes,
                           const llvm::BitVector &arena) {
  for (Space space : {Space::FastScratch, Space::Internal, Space::Tables})
    (*this)[space].resize(sizes[space], sizes.isDefinedAtStart(space));
  (*this)[Space::Arena] = arena;
}

Error DefinedBytes::check(const Access &read) {
  Space space = read.bytes.getSpace();
  if (space == Space::Constants)
    return Error::success();
  for (Range range : read.bytes.getRanges())
    if (int hole = (*this)[space].find_first_unset_in(range.begin, range.end);
        hole >= 0)
      return makeError(
          "the {0} includes byte {1} of {2}, which was never written",
          read.name, hole, getName(space));
  return Error::success();
}

void DefinedBytes::update(const Effects &effects) {
  for (const Access &access : effects.spoiled)
    for (Range range : access.bytes.getRanges())
      (*this)[access.bytes.getSpace()].reset(range.begin, range.end);
  for (Range range : effects.written.bytes.getRanges())
    (*this)[effects.written.bytes.getSpace()].set(range.begin, range.end);
}

void DefinedBytes::copy(Space from, Range source, Space to, int64_t target) {
  (*this)[to].set(target, target + source.size());
  if (from == Space::Constants)
    return;
  const llvm::BitVector &defined = (*this)[from];
  for (int hole = defined.find_first_unset_in(source.begin, source.end);
       hole >= 0; hole = defined.find_first_unset_in(hole + 1, source.end))
    (*this)[to].reset(target + hole - source.begin);
}

//===----------------------------------------------------------------------===//
// Blocks in the pipeline
//===----------------------------------------------------------------------===//

Shape Blocks::count() const {
  return {divideCeilSigned(ofm.height, block.height),
          divideCeilSigned(ofm.width, block.width),
          divideCeilSigned(ofm.depth, block.depth)};
}

std::optional<Box> Blocks::get(int64_t index) const {
  Shape blocks = count();
  if (index < 0 || index >= blocks.getNumElements())
    return std::nullopt;
  int64_t position = index / blocks.depth;
  return Box{getPiece(position / blocks.width, block.height, ofm.height),
             getPiece(position % blocks.width, block.width, ofm.width),
             getPiece(index % blocks.depth, block.depth, ofm.depth)};
}

Box sim::projectBlock(const Sliding &op, const Box &block, Shape input) {
  auto project = [&](Range outputs, const Window &window, int64_t size) {
    if (size == 1)
      return Range{0, 1};
    int64_t begin = outputs.begin * window.stride - window.padBefore;
    int64_t end = begin + window.getPaddedSize(outputs.size());
    int64_t factor = op.getUpscaleFactor();
    return Range{std::max<int64_t>(begin, 0) / factor,
                 std::min(divideCeilSigned(end, factor), size)};
  };
  return {project(block.rows, op.y, input.height),
          project(block.columns, op.x, input.width),
          input.depth == 1 ? Range{0, 1} : block.channels};
}

Error sim::checkBlockDependency(
    int64_t depth, StringRef input, const Command &previous,
    llvm::function_ref<Footprint(int64_t)> getRead,
    llvm::function_ref<Footprint(int64_t)> getWritten) {
  llvm::SmallVector<Footprint> reads, writes;
  for (int64_t distance = 0; distance < depth; ++distance) {
    reads.push_back(getRead(distance));
    writes.push_back(getWritten(distance));
    for (auto [job, read] : llvm::enumerate(reads))
      if (std::optional<Range> race = writes[distance - job].findOverlap(read))
        return makeError("BLOCKDEP {0} is unsafe: job {1} reads {2} as its "
                         "{3} while {4} may still write them; {5} is safe",
                         depth, job, describe(read.getSpace(), *race), input,
                         previous.describe(), distance);
  }
  return Error::success();
}
