//===- Transfer.cpp - DMA transfers of the U85 ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Transfer.h"

#include "carina/EthosU/U85/Registers.h"

#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::sim;
using namespace carina::sim::u85;
using namespace carina::ethosu::u85::fields;
using ethosu::u85::Opcode;
using llvm::Error;
using enum ethosu::u85::Opcode;

static constexpr int64_t kIndexBytes = 4;
/// Pitches of 0 let a transfer be far larger than its regions.
static constexpr int64_t kMaxSimulatedRows = 1 << 22;

Shape Transfer::getReach(const Side &side) const {
  if (indices && &side == &*indices)
    return {planes, 1, rows * kIndexBytes};
  if (side.isIndexed)
    return {side.planePitch ? planes : 1, maxIndex + 1, rowBytes};
  return {planes, rows, rowBytes};
}

Range Transfer::getBounds(const Side &side) const {
  auto [height, width, bytes] = getReach(side);
  auto [low, high] = std::minmax(
      {side.getAddress(0, 0), side.getAddress(0, width - 1),
       side.getAddress(height - 1, 0), side.getAddress(height - 1, width - 1)});
  return {low, high + bytes};
}

Footprint Transfer::getFootprint(const Side &side) const {
  auto [height, width, bytes] = getReach(side);
  std::vector<Range> ranges;
  for (int64_t plane = 0; plane < height; ++plane)
    for (int64_t row = 0; row < width; ++row)
      ranges.push_back(
          {side.getAddress(plane, row), side.getAddress(plane, row) + bytes});
  return {side.space, std::move(ranges)};
}

Transfer Transfer::read(RegisterFile &registers) {
  uint32_t from = registers.getFields(
      Dma0SrcRegion, {kDmaRegion, kDmaTables, kDmaMode, kDmaIndexed});
  uint32_t to =
      registers.getFields(Dma0DstRegion, {kDmaRegion, kDmaTables, kDmaIndexed});
  int64_t dimensions =
      registers.limit(Dma0SrcRegion, "mode", kDmaMode.get(from), 2) + 1;
  Transfer op;
  op.rowBytes = registers.getAddress(Dma0Len);
  op.rows = dimensions > 1 ? registers.get(Dma0Size0) : 1;
  op.planes = dimensions > 2 ? registers.get(Dma0Size1) : 1;
  if (op.planes * op.rows == 0 || op.rowBytes == 0)
    registers.fail("the transfer is empty");

  auto locate = [&](Side &side, Opcode name, uint32_t bits, Opcode address) {
    side.address = registers.getAddress(address);
    side.space = Space::Tables;
    if (kDmaTables.get(bits))
      return;
    int64_t region = kDmaRegion.get(bits);
    side.space = registers.getSpace(name, region);
    side.address += registers.getStart(region);
    registers.checkStaysIn(name, region, op.getBounds(side));
  };
  if (kDmaIndexed.get(from | to)) {
    op.maxIndex =
        registers.limit(Dma0IdxMax, "value", registers.getData(Dma0IdxMax),
                        kMaxSimulatedRows - 1);
    int64_t skip = dimensions > 2 ? registers.getStride(Dma0IdxSkip1) : 0;
    op.indices = Side{.rowPitch = kIndexBytes,
                      .planePitch = op.rows * kIndexBytes + skip};
    locate(*op.indices, Dma0IdxRegion, registers.get(Dma0IdxRegion, 7),
           Dma0Idx);
  }
  auto readPitches = [&](Side &side, uint32_t bits, Opcode rows,
                         Opcode planes) {
    side.isIndexed = kDmaIndexed.get(bits);
    if (dimensions > 1 || side.isIndexed)
      side.rowPitch = registers.getStride(rows);
    if (dimensions > 2)
      side.planePitch = registers.getStride(planes);
  };
  readPitches(op.source, from, Dma0SrcStride0, Dma0SrcStride1);
  locate(op.source, Dma0SrcRegion, from, Dma0Src);
  readPitches(op.destination, to, Dma0DstStride0, Dma0DstStride1);
  locate(op.destination, Dma0DstRegion, to, Dma0Dst);
  return op;
}

std::string Transfer::summarise() const {
  std::string text =
      planes * rows > 1 ? llvm::formatv("{0}x{1}x", planes, rows).str() : "";
  text += llvm::formatv("{0} bytes at {1} -> {2}", rowBytes,
                        format(source.space, source.address),
                        format(destination.space, destination.address));
  if (indices)
    text += llvm::formatv(", {0} by indices 0..{1} at {2}",
                          source.isIndexed ? "gathered" : "scattered", maxIndex,
                          format(indices->space, indices->address));
  return text;
}

Error Transfer::check(const SpaceSizes &sizes) const {
  if (source.space == Space::Tables)
    return makeError(
        "the source is the table memory, which can only be loaded");
  if (destination.space == Space::Constants)
    return makeError(
        "the destination is in the constants, which are read-only");
  if (source.isIndexed && destination.isIndexed)
    return makeError("only one side of a transfer may be indexed");
  for (auto [what, side] :
       {std::pair{"source", &source}, {"destination", &destination}}) {
    if (Error error = sizes.checkInside(what, side->space, getBounds(*side)))
      return error;
    Shape reach = getReach(*side);
    if (reach.height * reach.width > kMaxSimulatedRows ||
        reach.getNumElements() > INT32_MAX)
      return makeError("the {0} is too large to simulate", what);
  }
  if (indices)
    if (Error error = sizes.checkInside("list of indices", indices->space,
                                        getBounds(*indices)))
      return error;
  if (!destination.isIndexed &&
      getFootprint(destination).countBytes() != planes * rows * rowBytes)
    return makeError("rows of the destination overlap");
  return checkAligned(
      "table", destination.space == Space::Tables ? ethosu::kAlignment : 1,
      {{"address", destination.address},
       {"length", rowBytes},
       {"row pitch", destination.rowPitch},
       {"plane pitch", destination.planePitch}});
}

Effects Transfer::getEffects(const Command &command) const {
  Effects effects = {&command,
                     {{"source", getFootprint(source)}},
                     {"destination", getFootprint(destination)}};
  if (indices)
    effects.reads.push_back({"list of indices", getFootprint(*indices)});
  return effects;
}

Error Transfer::define(const Effects &effects, DefinedBytes &defined) const {
  if (!indices) {
    for (int64_t plane = 0; plane < planes; ++plane)
      for (int64_t row = 0; row < rows; ++row) {
        int64_t from = source.getAddress(plane, row);
        defined.copy(source.space, {from, from + rowBytes}, destination.space,
                     destination.getAddress(plane, row));
      }
    return Error::success();
  }
  for (const Access &read : effects.reads)
    if (Error error = defined.check(read))
      return error;
  // A scatter may miss any row.
  if (source.isIndexed)
    defined.update(effects);
  return Error::success();
}

Error Transfer::run(Memory &memory) const {
  for (int64_t plane = 0; plane < planes; ++plane)
    for (int64_t row = 0; row < rows; ++row) {
      int64_t index = 0;
      if (indices)
        index = static_cast<int32_t>(llvm::support::endian::read32le(
            &memory[indices->space][indices->getAddress(plane, row)]));
      if (index < 0 || index > maxIndex)
        return makeError("index {0} is {1}, which is outside 0..{2}",
                         plane * rows + row, index, maxIndex);
      auto locate = [&](const Side &side) {
        return &memory[side.space]
                      [side.getAddress(plane, side.isIndexed ? index : row)];
      };
      std::copy_n(locate(source), rowBytes, locate(destination));
    }
  return Error::success();
}

std::vector<int64_t> Transfer::readResult(Memory &memory,
                                          int64_t elementBytes) const {
  Footprint written = getFootprint(destination);
  std::vector<int64_t> values;
  for (Range range : written.getRanges())
    for (int64_t at = range.begin; at + elementBytes <= range.end;
         at += elementBytes) {
      uint64_t value = 0;
      for (int64_t byte = elementBytes; byte-- > 0;)
        value = value << 8 | memory[destination.space][at + byte];
      values.push_back(llvm::SignExtend64(value, 8 * elementBytes));
    }
  return values;
}
