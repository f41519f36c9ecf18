//===- RegisterWriter.cpp - Operations as registers -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Npu.h"

#include "../Common/RegisterWriter.h"
#include "Blocks.h"
#include "carina/EthosU/U55/Registers.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina::ethosu;
using namespace carina::ethosu::u55;
using namespace carina::ethosu::u55::fields;
using llvm::SmallVector;
using enum Opcode;
using llvm::to_underlying;

namespace {

class RegisterWriter : public CommonWriter {
public:
  explicit RegisterWriter(const Variant &variant);

  SmallVector<Command> start(const PlacedKernel &op) override;
  SmallVector<Command> start(const PlacedTransfer &op) override;

private:
  void setSecondInput(const PlacedKernel &op, const PlacedMap &map);
  void setInputs(const PlacedKernel &op);
  void setOutput(const PlacedKernel &op);

  void setBlock(const PlacedKernel &op);

  const Variant &variant;
};
} // namespace

RegisterWriter::RegisterWriter(const Variant &variant)
    : CommonWriter(variant.product == Product::U65), variant(variant) {
  if (variant.product == Product::U65)
    set(ParallelMode, variant.cores - 1);
}

/// A constant of up to 16 bits needs no read from memory.
static bool usesScalar(const PlacedKernel &op) {
  return op.scalar && op.ifm.bits <= 16;
}

void RegisterWriter::setSecondInput(const PlacedKernel &op,
                                    const PlacedMap &map) {
  uint32_t order = kSwapOperands.put(op.input.swap);
  if (usesScalar(op)) {
    setType(MapRegisters::ifm2, map, 0);
    set(Ifm2Scalar, op.scalar.value_or(0));
    set(Ifm2Broadcast, order | kUseScalar.put(1));
    return;
  }
  setMap(MapRegisters::ifm2, map, 0);
  Shape ifm2 = map.shape, ofm = op.ofm.shape;
  set(Ifm2Broadcast, order | kBroadcastHeight.put(ifm2.height != ofm.height) |
                         kBroadcastWidth.put(ifm2.width != ofm.width) |
                         kBroadcastDepth.put(ifm2.depth != ofm.depth));
}

void RegisterWriter::setInputs(const PlacedKernel &op) {
  const PlacedKernel::InputStage &stage = op.input;
  setMap(MapRegisters::ifm, op.ifm,
         kOperandScaleMode.put(stage.mode) | kRounding.put(stage.rounding));
  set(IfmDepthM1, op.ifm.shape.depth - 1);
  set(IfmUpscale, to_underlying(op.kernel.upscale));
  if (!op.ifm2)
    return;

  setSecondInput(op, *op.ifm2);
  if (op.kernel.kind == KernelKind::Add || op.kernel.kind == KernelKind::Sub) {
    setLong(OpaScale, stage.scale, stage.shift);
    setLong(OpbScale, stage.scaleB);
  }
}

void RegisterWriter::setOutput(const PlacedKernel &op) {
  const PlacedKernel::OutputStage &stage = op.output;
  bool hasGlobalScale = !hasWeights(op.kernel.kind);
  setMap(MapRegisters::ofm, op.ofm,
         kGlobalScale.put(hasGlobalScale) | kRounding.put(stage.rounding));
  setOutputSize(op.ofm.shape);
  if (hasGlobalScale)
    setLong(OfmScale, stage.scale, stage.shift);

  bool isWide = op.ofm.bits == 32;
  uint32_t activation = kActivationFunction.put(
      stage.sigmoid == Sigmoid::None   ? 0
      : stage.sigmoid == Sigmoid::Tanh ? kActivationTanh
                                       : kActivationSigmoid);
  if (op.table)
    activation = kActivationFunction.put(kActivationTable +
                                         *op.table / kTableSlotBytes) |
                 kActivationClampType.put(isWide ? kClampToInt8 : 0);
  set(Activation, activation);
  bool isClamped = !isWide || op.table;
  set(ActivationMin, isClamped ? stage.min : INT16_MIN);
  set(ActivationMax, isClamped ? stage.max : INT16_MAX);
}

void RegisterWriter::setBlock(const PlacedKernel &op) {
  setBlockSize(op.block);
  ShramPartition shram = *partitionShram(variant, op.kernel, op.block);
  set(IfmIbEnd, shram.ifmEnd);
  if (op.ifm2 && !usesScalar(op))
    set(Ifm2IbStart, shram.ifm2Start);
  set(AbStart, shram.accumulatorStart);
  set(AccFormat, op.kernel.wideAccumulators);
  set(Blockdep, op.blockDependency);
}

SmallVector<Command> RegisterWriter::start(const PlacedKernel &op) {
  KernelKind kind = op.kernel.kind;
  setInputs(op);
  setOutput(op);
  if (!isElementwise(kind))
    setWindow(op.kernel, op.pad);
  if (hasWeights(kind)) {
    setStreams(op.weights, WeightRegion,
               {{WeightBase, WeightLength}, {Weight1Base, Weight1Length}});
    setStreams(op.scales, ScaleRegion,
               {{ScaleBase, ScaleLength}, {Scale1Base, Scale1Length}});
  }
  setBlock(op);

  // The kinds of pool and of elementwise operation are in the order of modes.
  if (isElementwise(kind))
    set(Elementwise, to_underlying(kind) - to_underlying(KernelKind::Mul));
  else if (!hasWeights(kind))
    set(Pool, to_underlying(kind) - to_underlying(KernelKind::MaxPool));
  else
    set(kind == KernelKind::Conv ? Conv : Depthwise, 0);
  return take();
}

SmallVector<Command> RegisterWriter::start(const PlacedTransfer &op) {
  set(Dma0SrcRegion, to_underlying(op.source));
  setLong(Dma0Src, op.from);
  if (op.destination) {
    set(Dma0DstRegion, to_underlying(*op.destination));
    setLong(Dma0Dst, op.to);
  } else {
    constexpr uint32_t kBothCores = 3;
    set(Dma0DstRegion, kDmaShram.put(1) | kDmaRegion.put(kBothCores));
    setLong(Dma0Dst, variant.getTableAddress() + op.to);
  }
  setLong(Dma0Len, op.bytes);
  set(DmaStart, 0);
  return take();
}

std::unique_ptr<CommandWriter> Npu::createCommandWriter() const {
  return std::make_unique<RegisterWriter>(variant);
}
