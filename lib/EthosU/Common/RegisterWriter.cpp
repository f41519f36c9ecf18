//===- RegisterWriter.cpp - Registers of every family ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "RegisterWriter.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::common;
using llvm::to_underlying;

namespace {
enum class Opcode : uint16_t {
#define CARINA_COMMAND(id, name, code) id = (code),
#include "carina/EthosU/CommonRegisters.def"
#undef CARINA_COMMAND
};
} // namespace
using enum Opcode;

#define MAP_REGISTERS(Map, size)                                               \
  MapRegisters {                                                               \
    Map##Region, Map##Precision, Map##ZeroPoint, Map##Width0M1,                \
        Map##Height0M1, Map##Height1M1,                                        \
        {Map##Base0, Map##Base1, Map##Base2, Map##Base3}, Map##StrideX,        \
        Map##StrideY, Map##StrideC, size                                       \
  }

const MapRegisters MapRegisters::ifm = MAP_REGISTERS(Ifm, kIfmSizeLog2);
const MapRegisters MapRegisters::ifm2 = MAP_REGISTERS(Ifm2, kIfmSizeLog2);
const MapRegisters MapRegisters::ofm = MAP_REGISTERS(Ofm, kOfmSizeLog2);

Command CommonWriter::waitForKernels(int64_t unfinished) {
  return {to_underlying(KernelWait), uint16_t(unfinished)};
}

Command CommonWriter::waitForTransfers(int64_t unfinished) {
  return {to_underlying(DmaWait), uint16_t(unfinished)};
}

Command CommonWriter::stop() { return {to_underlying(Stop), kStopMask}; }

void CommonWriter::setLong(Register name, int64_t data, int64_t parameter) {
  commands.push_back({name.code, uint16_t(parameter), uint32_t(data)});
  values[name.code] = commands.back();
  defined.insert(name.code);
}

void CommonWriter::setTileSize(Register name, int64_t atLeast) {
  auto old = values.find(name.code);
  if (old == values.end() || old->second.parameter < atLeast - 1)
    set(name, atLeast - 1);
}

/// No address depends on the stride of an axis with one entry.
void CommonWriter::setStride(Register name, int64_t bytes, bool isUsed,
                             int64_t alignment) {
  auto old = values.find(name.code);
  if (!isUsed && old != values.end() && int32_t(old->second.data) >= 0 &&
      old->second.data % alignment == 0)
    return;
  setLong(name, bytes, hasLongStrides ? uint8_t(bytes >> 32) : 0);
}

void CommonWriter::setType(const MapRegisters &registers, const PlacedMap &map,
                           uint32_t precision) {
  set(registers.precision, precision | kSigned.put(!map.isUnsigned) |
                               registers.size.put(llvm::Log2_64(map.bits / 8)) |
                               kLayout.put(map.layout));
  set(registers.zeroPoint, map.zeroPoint);
}

void CommonWriter::setMap(const MapRegisters &registers, const PlacedMap &map,
                          uint32_t precision) {
  set(registers.region, map.region);
  setType(registers, map, precision);

  // Tile 2 takes the rows after a wrap. Tiles 1 and 3 lie beyond the width.
  bool wraps = map.rowsUntilWrap < map.shape.height;
  setTileSize(registers.width0, map.shape.width);
  if (wraps)
    set(registers.height0, map.rowsUntilWrap - 1);
  else
    setTileSize(registers.height0, map.shape.height);
  setLong(registers.bases[0], map.address);
  if (wraps)
    setLong(registers.bases[2], map.wrappedAddress);

  bool isBricked = map.layout != Layout::NHWC;
  int64_t alignment = isBricked ? kAlignment : map.bits / 8;
  setStride(registers.strideY, map.rowStride, map.shape.height > 1, alignment);
  if (isBricked)
    setStride(registers.strideC, map.brickStride, map.shape.depth > kBrickDepth,
              alignment);
  else
    setStride(registers.strideX, map.columnStride, map.shape.width > 1,
              alignment);

  // The values of the others do not matter, but each gets one.
  for (Register name :
       {registers.height1, registers.bases[1], registers.bases[2],
        registers.bases[3], registers.strideX, registers.strideC})
    if (!defined.contains(name.code))
      set(name, 0);
}

void CommonWriter::setOutputSize(Shape shape) {
  set(OfmHeightM1, shape.height - 1);
  set(OfmWidthM1, shape.width - 1);
  set(OfmDepthM1, shape.depth - 1);
}

void CommonWriter::setBlockSize(Shape block) {
  set(OfmBlkHeightM1, block.height - 1);
  set(OfmBlkWidthM1, block.width - 1);
  set(OfmBlkDepthM1, block.depth - 1);
}

void CommonWriter::setWindow(const Kernel &kernel, std::array<int64_t, 4> pad) {
  for (auto [opcode, amount] : llvm::zip_equal(
           std::array{IfmPadTop, IfmPadBottom, IfmPadLeft, IfmPadRight}, pad))
    set(opcode, amount);
  Axis y = kernel.y, x = kernel.x;
  set(KernelHeightM1, y.getExtent() - 1);
  set(KernelWidthM1, x.getExtent() - 1);
  set(KernelStride,
      kStrideXLow.put(x.stride - 1) | kStrideXHigh.put((x.stride - 1) >> 1) |
          kStrideYLow.put(y.stride - 1) |
          kStrideYHigh.put((y.stride - 1) >> 1) |
          kDilationX.put(x.dilation - 1) | kDilationY.put(y.dilation - 1) |
          kTraversal.put(isPartKernel(kernel.traversal)));
}

void CommonWriter::setStreams(
    const PlacedStreams &streams, Register region,
    llvm::ArrayRef<std::pair<Register, Register>> registers) {
  set(region, to_underlying(streams.region));
  for (auto [names, begin, end] :
       llvm::zip(registers, streams.bounds, llvm::drop_begin(streams.bounds))) {
    // An empty stream must still point into the region.
    setLong(names.first, end > begin ? begin : streams.bounds.front());
    setLong(names.second, end - begin);
  }
}

std::optional<std::pair<Kernel, Shape>>
ethosu::readPlainConvolution(Command start,
                             const std::map<uint16_t, uint16_t> &parameters) {
  Opcode action{start.code};
  if (action != Conv && action != Depthwise)
    return std::nullopt;
  auto get = [&](Opcode opcode) {
    auto found = parameters.find(llvm::to_underlying(opcode));
    return found == parameters.end() ? 0 : found->second;
  };
  auto getAxis = [&](Opcode extent, Field low, Field high, Field dilated) {
    uint32_t bits = get(KernelStride);
    int64_t dilation = dilated.get(bits) + 1;
    return Axis{get(extent) / dilation + 1,
                low.get(bits) + 2 * high.get(bits) + 1, dilation};
  };
  Kernel kernel;
  kernel.kind = action == Conv ? KernelKind::Conv : KernelKind::Depthwise;
  kernel.ofm.depth = get(OfmDepthM1) + 1;
  kernel.ifmDepth = get(IfmDepthM1) + 1;
  kernel.ifmFormat.bits = 8 << kIfmSizeLog2.get(get(IfmPrecision));
  kernel.y = getAxis(KernelHeightM1, kStrideYLow, kStrideYHigh, kDilationY);
  kernel.x = getAxis(KernelWidthM1, kStrideXLow, kStrideXHigh, kDilationX);
  kernel.traversal = Traversal(kTraversal.get(get(KernelStride)));
  return std::pair(kernel, Shape{.depth = get(OfmBlkDepthM1) + 1});
}
