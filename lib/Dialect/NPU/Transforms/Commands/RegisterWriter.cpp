//===- RegisterWriter.cpp - Operations as registers -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "RegisterWriter.h"

#include "carina/Dialect/NPU/Analysis/Placement.h"
#include "carina/EthosU/Blocks.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::fields;
using namespace carina::npu;
using enum Opcode;
using llvm::to_underlying;

struct RegisterWriter::MapRegisters {
  Opcode region, precision, zeroPoint, width0, height0, height1;
  std::array<Opcode, 4> bases;
  Opcode strideX, strideY, strideC;
  Field size;
};

#define MAP_REGISTERS(Map, size)                                               \
  MapRegisters {                                                               \
    Map##Region, Map##Precision, Map##ZeroPoint, Map##Width0M1,                \
        Map##Height0M1, Map##Height1M1,                                        \
        {Map##Base0, Map##Base1, Map##Base2, Map##Base3}, Map##StrideX,        \
        Map##StrideY, Map##StrideC, size                                       \
  }

RegisterWriter::RegisterWriter(const Accelerator &accelerator,
                               ArenaRegions regions)
    : accelerator(accelerator), regions(regions) {
  if (accelerator.product == Product::U65)
    set(ParallelMode, accelerator.cores - 1);
}

void RegisterWriter::set(Opcode opcode, int64_t parameter) {
  setLong(opcode, 0, parameter);
}

void RegisterWriter::setLong(Opcode opcode, int64_t data, int64_t parameter) {
  commands.push_back({opcode, uint16_t(parameter), uint32_t(data)});
  defined.insert(opcode);
}

void RegisterWriter::define(Opcode opcode) {
  if (!defined.contains(opcode))
    set(opcode, 0);
}

void RegisterWriter::setMap(const MapRegisters &registers,
                            TypedValue<BufferType> map, int64_t zeroPoint,
                            uint32_t precision) {
  BufferType type = map.getType();
  Placement placement(map);
  int64_t region = to_underlying(getRegion(type.getSpace()));
  int64_t base = placement.getAddress();
  if (type.getSpace() == MemorySpace::Arena)
    std::tie(region, base) = regions.locate(base);
  int64_t start = placement.getAddress() - base;
  set(registers.region, region);
  set(registers.precision,
      precision | registers.size.put(llvm::Log2_64(type.getBits() / 8)) |
          kLayout.put(type.getLayout()));
  set(registers.zeroPoint, zeroPoint);

  // Tile 2 takes the rows after a wrap. Tiles 1 and 3 lie beyond the width.
  int64_t rows = placement.getRowsUntilWrap();
  set(registers.width0, placement.getShape().width - 1);
  set(registers.height0, rows - 1);
  setLong(registers.bases[0], base);
  if (rows < placement.getShape().height)
    setLong(registers.bases[2], placement.getAddress(rows) - start);

  // A U65 has 40-bit strides, whose top byte is in the parameter.
  auto setStride = [&](Opcode opcode, int64_t bytes) {
    setLong(opcode, bytes,
            accelerator.product == Product::U65 ? uint8_t(bytes >> 32) : 0);
  };
  setStride(registers.strideY, placement.getRowStride());
  if (type.getLayout() == Layout::NHWC)
    setStride(registers.strideX, placement.getColumnStride());
  else
    setStride(registers.strideC, placement.getBrickStride());

  for (Opcode opcode :
       {registers.height1, registers.bases[1], registers.bases[2],
        registers.bases[3], registers.strideX, registers.strideC})
    define(opcode);
}

void RegisterWriter::setInputs(ComputeOp op) {
  InputStageAttr stage = op.getInput();
  uint32_t sign = kSigned.put(!stage.getIsUnsigned());
  setMap(MAP_REGISTERS(Ifm, kIfmSizeLog2), op.getIfm(), stage.getIfmZp(),
         sign | kOperandScaleMode.put(stage.getMode()) |
             kRounding.put(stage.getRounding()));
  set(IfmDepthM1, op.getIfm().getType().getMapShape().depth - 1);
  set(IfmUpscale, to_underlying(Upscale::None));
  if (!op.getIfm2())
    return;

  setMap(MAP_REGISTERS(Ifm2, kIfmSizeLog2), op.getIfm2(), stage.getIfm2Zp(),
         sign);
  Shape ifm2 = op.getIfm2().getType().getMapShape();
  Shape ofm = op.getOfm().getType().getMapShape();
  set(Ifm2Broadcast, kBroadcastHeight.put(ifm2.height != ofm.height) |
                         kBroadcastWidth.put(ifm2.width != ofm.width) |
                         kBroadcastDepth.put(ifm2.depth != ofm.depth) |
                         kSwapOperands.put(stage.getSwap()));
  if (op.getKind() == KernelKind::Add || op.getKind() == KernelKind::Sub) {
    setLong(OpaScale, stage.getScale(), stage.getShift());
    setLong(OpbScale, stage.getScaleB());
  }
}

void RegisterWriter::setOutput(ComputeOp op) {
  OutputStageAttr stage = op.getOutput();
  BufferType type = op.getOfm().getType();
  bool hasGlobalScale = !hasWeights(op.getKind());
  setMap(MAP_REGISTERS(Ofm, kOfmSizeLog2), op.getOfm(), stage.getZp(),
         kSigned.put(!stage.getIsUnsigned()) |
             kGlobalScale.put(hasGlobalScale) |
             kRounding.put(stage.getRounding()));
  set(OfmHeightM1, type.getMapShape().height - 1);
  set(OfmWidthM1, type.getMapShape().width - 1);
  set(OfmDepthM1, type.getMapShape().depth - 1);
  if (hasGlobalScale)
    setLong(OfmScale, stage.getScale(), stage.getShift());

  bool isWide = type.getBits() == 32;
  uint32_t activation = 0;
  if (op.getTable())
    activation = kActivationFunction.put(kActivationTable +
                                         Placement(op.getTable()).getAddress() /
                                             kTableSlotBytes) |
                 kActivationClampType.put(isWide ? kClampToInt8 : 0);
  set(Activation, activation);
  bool isClamped = !isWide || op.getTable();
  set(ActivationMin, isClamped ? stage.getMin() : INT16_MIN);
  set(ActivationMax, isClamped ? stage.getMax() : INT16_MAX);
}

void RegisterWriter::setWindow(ComputeOp op) {
  WindowAttr window = op.getWindow();
  for (auto [opcode, pad] : llvm::zip_equal(
           std::array{IfmPadTop, IfmPadBottom, IfmPadLeft, IfmPadRight},
           window.getPad().asArrayRef()))
    set(opcode, pad);
  Axis y = window.getAxis(0), x = window.getAxis(1);
  set(KernelHeightM1, y.getExtent() - 1);
  set(KernelWidthM1, x.getExtent() - 1);
  set(KernelStride,
      kStrideXLow.put(x.stride - 1) | kStrideXHigh.put((x.stride - 1) >> 1) |
          kStrideYLow.put(y.stride - 1) |
          kStrideYHigh.put((y.stride - 1) >> 1) |
          kDilationX.put(x.dilation - 1) | kDilationY.put(y.dilation - 1) |
          kTraversal.put(op.getBlocking().getTraversal()));
}

void RegisterWriter::setStreams(ComputeOp op) {
  auto setStream = [&](Value stream, int index, Opcode region,
                       std::array<Opcode, 2> bases,
                       std::array<Opcode, 2> lengths) {
    Placement placement(stream);
    int64_t size = placement.getShape().depth;
    int64_t split = op.getSecondCore() ? (*op.getSecondCore())[index] : size;
    set(region, to_underlying(getRegion(placement.getSpace())));
    setLong(bases[0], placement.getAddress());
    setLong(lengths[0], split);
    if (!op.getSecondCore())
      return;
    // An empty stream must still point into the region.
    setLong(bases[1], placement.getAddress() + (split < size ? split : 0));
    setLong(lengths[1], size - split);
  };
  setStream(op.getWeights(), 0, WeightRegion, {WeightBase, Weight1Base},
            {WeightLength, Weight1Length});
  setStream(op.getScales(), 1, ScaleRegion, {ScaleBase, Scale1Base},
            {ScaleLength, Scale1Length});
}

void RegisterWriter::setBlock(ComputeOp op) {
  Shape block = op.getBlocking().getShape();
  set(OfmBlkHeightM1, block.height - 1);
  set(OfmBlkWidthM1, block.width - 1);
  set(OfmBlkDepthM1, block.depth - 1);

  Kernel kernel = op.getKernel();
  ShramPartition shram = *partitionShram(accelerator, kernel, block);
  set(IfmIbEnd, shram.ifmEnd);
  if (op.getIfm2())
    set(Ifm2IbStart, shram.ifm2Start);
  set(AbStart, shram.accumulatorStart);
  set(AccFormat, kernel.wideAccumulators);
  set(Blockdep, op.getBlockdep().value_or(0));
}

void RegisterWriter::start(ComputeOp op) {
  KernelKind kind = op.getKind();
  setInputs(op);
  setOutput(op);
  if (!isElementwise(kind))
    setWindow(op);
  if (hasWeights(kind))
    setStreams(op);
  setBlock(op);

  // The kinds of pool and of elementwise operation are in the order of modes.
  if (isElementwise(kind))
    set(Elementwise, to_underlying(kind) - to_underlying(KernelKind::Mul));
  else if (!hasWeights(kind))
    set(Pool, to_underlying(kind) - to_underlying(KernelKind::MaxPool));
  else
    set(kind == KernelKind::Conv ? Conv : Depthwise, 0);
}

void RegisterWriter::start(DmaOp op) {
  Placement source(op.getSource()), destination(op.getDestination());
  set(Dma0SrcRegion, to_underlying(getRegion(source.getSpace())));
  setLong(Dma0Src, source.getAddress());
  if (destination.getSpace() == MemorySpace::Shram) {
    constexpr uint32_t kBothCores = 3;
    set(Dma0DstRegion, kDmaShram.put(1) | kDmaRegion.put(kBothCores));
    setLong(Dma0Dst, accelerator.getTableAddress() + destination.getAddress());
  } else {
    set(Dma0DstRegion, to_underlying(getRegion(destination.getSpace())));
    setLong(Dma0Dst, destination.getAddress());
  }
  setLong(Dma0Len, op.getSource().getType().getStorageBytes());
  set(DmaStart, 0);
}

SmallVector<Command> RegisterWriter::getCommands(Operation *op) {
  return llvm::TypeSwitch<Operation *, SmallVector<Command>>(op)
      .Case<ComputeOp, DmaOp>([&](auto started) {
        start(started);
        return std::exchange(commands, {});
      })
      .Case([](DmaWaitOp wait) -> SmallVector<Command> {
        return {{DmaWait, uint16_t(wait.getUnfinished())}};
      })
      .Case([](KernelWaitOp wait) -> SmallVector<Command> {
        return {{KernelWait, uint16_t(wait.getUnfinished())}};
      })
      .Default(SmallVector<Command>());
}
