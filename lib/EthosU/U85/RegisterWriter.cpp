//===- RegisterWriter.cpp - Operations as registers -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Common/RegisterWriter.h"

#include "Geometry.h"
#include "Npu.h"
#include "carina/EthosU/U85/Registers.h"

#include "llvm/Support/ErrorHandling.h"

using namespace carina::ethosu;
using namespace carina::ethosu::u85;
using namespace carina::ethosu::u85::fields;
using llvm::SmallVector;
using llvm::to_underlying;
using enum Opcode;

/// A resize and an argmax hand on their results with so many bits below them.
static constexpr int64_t kFractionBits = 16;

namespace {
struct Scale {
  int64_t multiplier = 1, shift = 0;
  RoundingMode rounding = RoundingMode::Double;
  /// Rounds as if the value had first been shifted up by this much.
  int64_t headroom = 0;
};

/// An input of an elementwise operation.
struct Operand {
  PlacedMap map;
  std::optional<int64_t> scalar;
  Scale scale;
};

class RegisterWriter : public CommonWriter {
public:
  explicit RegisterWriter(const Npu &npu)
      : CommonWriter(/*hasLongStrides=*/true), npu(npu) {}

  SmallVector<Command> start(const PlacedKernel &op) override;
  SmallVector<Command> start(const PlacedTransfer &op) override;

private:
  void setScale(Opcode opcode, Scale scale);
  void setOperand(const MapRegisters &registers, const PlacedMap &map,
                  uint32_t precision = 0);
  void setTurnedMap(const MapRegisters &registers, PlacedMap map,
                    uint32_t precision);
  void setElementwiseInputs(const PlacedKernel &op);
  void setResize(const PlacedKernel &op);
  void setWindowInputs(const PlacedKernel &op);
  void setActivation(const PlacedKernel &op);
  void setOutput(const PlacedKernel &op);
  void setBlock(const PlacedKernel &op);

  void setTransfer(const PlacedMap &from, const PlacedMap &to, Shape shape,
                   uint32_t fromFlags, uint32_t toFlags);
  void setIndexedTransfer(const PlacedKernel &op);

  const Npu &npu;
  /// Of the operation, or of the first of its chain.
  Form form;
  /// What the operation before has spoiled, if it fed a chain.
  llvm::ArrayRef<uint16_t> spoiled;
};
} // namespace

static RoundingMode getMode(Rounding rounding) {
  switch (rounding) {
  case Rounding::Double:
    return RoundingMode::Double;
  case Rounding::Truncate:
    return RoundingMode::TowardZero;
  case Rounding::Natural:
    return RoundingMode::Natural;
  case Rounding::Symmetric:
    return RoundingMode::Symmetric;
  }
  llvm_unreachable("unknown rounding");
}

/// Only an elementwise operation reads a chaining buffer or uint16, or
/// transposes wide elements, so those copies add 0.
static bool runsAsElementwise(const PlacedKernel &op) {
  return isElementwise(op.kernel.kind) || op.ifm.chainBuffer ||
         (op.ifm.bits == 16 && op.ifm.isUnsigned) ||
         (op.kernel.kind == KernelKind::Transpose && op.ifm.bits == 32);
}

void RegisterWriter::setScale(Opcode opcode, Scale scale) {
  setLong(opcode, scale.multiplier,
          kShift.put(scale.shift) | kDoubleRoundingShift.put(scale.headroom) |
              kOfmRounding.put(scale.rounding));
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

/// The bricks of a single column follow each other as NHWC channels do. Where
/// a rolling buffer wraps, the tile to the right takes over.
void RegisterWriter::setTurnedMap(const MapRegisters &registers, PlacedMap map,
                                  uint32_t precision) {
  int64_t rows = map.shape.height, unwrapped = map.rowsUntilWrap;
  map.shape = {1, unwrapped, map.shape.depth};
  map.layout = Layout::NHWC;
  map.rowsUntilWrap = 1;
  map.columnStride = map.rowStride;
  if (unwrapped < rows) {
    set(registers.width0, unwrapped - 1);
    setTileSize(registers.height1, 1);
    setLong(registers.bases[1], map.wrappedAddress);
    setStride(registers.strideX, map.columnStride);
  }
  setMap(registers, map, precision);
}

void RegisterWriter::setOperand(const MapRegisters &registers,
                                const PlacedMap &map, uint32_t precision) {
  if (map.chainBuffer) {
    set(registers.region, *map.chainBuffer);
    setType(registers, map, precision | kStorage.put(Storage::Chain));
  } else if (form.isTurned) {
    setTurnedMap(registers, map, precision);
  } else {
    setMap(registers, map, precision);
  }
}

/// The scales of the operands A and B.
static std::array<Scale, 2> getOperandScales(const PlacedKernel &op) {
  const PlacedKernel::InputStage &stage = op.input;
  RoundingMode rounding = getMode(stage.rounding);
  if (stage.mode == 0 || stage.mode == 3)
    return {Scale{stage.scale, stage.mode ? stage.shift : 0, rounding},
            Scale{stage.scaleB, stage.shiftB, rounding}};
  int64_t headroom = op.ifm.bits == 8 ? 20 : 15;
  Scale fraction{stage.scale, stage.shift, rounding, headroom},
      half{int64_t(1) << (headroom - 1)};
  return stage.mode == 1 ? std::array{fraction, half}
                         : std::array{half, fraction};
}

void RegisterWriter::setElementwiseInputs(const PlacedKernel &op) {
  SmallVector<Operand, 2> operands{{op.ifm}};
  if (op.ifm2)
    operands.push_back({*op.ifm2, op.scalar});
  else if (!isElementwise(op.kernel.kind))
    operands.push_back(
        {{.bits = op.ifm.bits, .isUnsigned = op.ifm.isUnsigned}, 0});
  if (op.input.swap)
    std::ranges::reverse(operands);
  if (llvm::is_contained({KernelKind::Add, KernelKind::Sub}, op.kernel.kind) ||
      op.input.mode == 3)
    for (auto [operand, scale] : llvm::zip(operands, getOperandScales(op)))
      operand.scale = scale;

  Shape whole = op.ifm.shape;
  for (auto [operand, registers, broadcast, scale] :
       llvm::zip(operands, std::array{&MapRegisters::ifm, &MapRegisters::ifm2},
                 std::array{IfmBroadcast, Ifm2Broadcast},
                 std::array{IfmScale, Ifm2Scale})) {
    setScale(scale, operand.scale);
    if (operand.scalar) {
      setType(*registers, operand.map, kStorage.put(Storage::None));
      setLong(OpScalar, *operand.scalar);
      set(broadcast, kScalarInput);
      continue;
    }
    setOperand(*registers, operand.map);
    Shape own = operand.map.shape;
    set(broadcast, (form.isTurned ? kBroadcastWidth : kBroadcastHeight)
                           .put(own.height != whole.height) |
                       kBroadcastWidth.put(own.width != whole.width) |
                       kBroadcastDepth.put(own.depth != whole.depth));
  }
  if (op.kernel.kind == KernelKind::LeakyRelu)
    setScale(Ifm2Scale,
             {op.output.scale, op.output.shift, getMode(op.output.rounding)});
}

void RegisterWriter::setResize(const PlacedKernel &op) {
  auto setAxis = [&](Opcode numerator, Opcode step, Opcode origin,
                     const Axis &axis, int64_t offset, int64_t blockSide) {
    auto [pixels, parts] = std::div(axis.stride, axis.unit);
    auto [blockPixels, blockParts] =
        std::div((blockSide - 1) * axis.stride, axis.unit);
    set(numerator, axis.unit - 1);
    set(origin, Field{0, 12}.put(offset));
    setLong(step,
            kStepRemainder.put(parts) | kBlockStepRemainder.put(blockParts),
            kStepQuotient.put(pixels) | kBlockStepQuotient.put(blockPixels));
  };
  setAxis(ResizeYScaleNM1, ResizeYStep, ResizeYOffset, op.kernel.y,
          op.offset[0], op.block.height);
  setAxis(ResizeXScaleNM1, ResizeXStep, ResizeXOffset, op.kernel.x,
          op.offset[1], op.block.width);
  // The kernel's registers hold the size of the IFM.
  setWindow({.y = {op.ifm.shape.height}, .x = {op.ifm.shape.width}}, {});
  set(Ifm2ZeroPoint, 0);
}

void RegisterWriter::setWindowInputs(const PlacedKernel &op) {
  KernelKind kind = op.kernel.kind;
  setOperand(MapRegisters::ifm, op.ifm);
  if (isResize(kind))
    return setResize(op);
  Kernel window = op.kernel;
  if (form.isTurned)
    window.x = {};
  setWindow(window, op.pad);
  if (readsAllChannels(kind))
    set(IfmDepthM1, op.ifm.shape.depth - 1);
  if (op.ifm2)
    setMap(MapRegisters::ifm2, *op.ifm2, 0);
  if (hasWeights(kind) || kind == KernelKind::MatMul)
    set(Opcode::WeightFormat, kFastDecoder.put(isFast(op.kernel.traversal)) |
                                  kSparse.put(isSparse(op.kernel.traversal)));
  if (!hasWeights(kind))
    return;
  static constexpr std::pair<Register, Register> kDecoders[] = {
      {WeightBase, WeightLength},
      {Weight1Base, Weight1Length},
      {Weight2Base, Weight2Length},
      {Weight3Base, Weight3Length}};
  // The fast decoder has the first stream, and the others need no base.
  llvm::ArrayRef all(kDecoders, npu.variant.weightDecoders);
  size_t used = isFast(op.kernel.traversal) ? 1 : all.size();
  setStreams(op.weights, WeightRegion, all.take_front(used));
  for (auto [base, length] : all.drop_front(used))
    setLong(length, 0);
  setStreams(op.scales, ScaleRegion, {{ScaleBase, ScaleLength}});
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

static TableFunction getTableFunction(const PlacedKernel &op) {
  using enum TableFunction;
  if (!op.table)
    return None;
  if (op.output.sigmoid != carina::ethosu::Sigmoid::None)
    return op.output.sigmoid == carina::ethosu::Sigmoid::Tanh
               ? Tanh
               : TableFunction::Sigmoid;
  if (op.tableBytes == kTableMemoryBytes)
    return op.ofm.bits == 32 ? Int16To32 : Int16;
  return op.ofm.bits == 32 ? Int8To32 : Int8;
}

void RegisterWriter::setActivation(const PlacedKernel &op) {
  bool isClamped = op.ofm.bits < 32 || op.table;
  set(Activation,
      kActivationFunction.put(getTableFunction(op)) |
          kTableNumber.put(op.table ? *op.table / op.tableBytes : 0) |
          kNoClamp.put(!isClamped));
  if (!isClamped)
    return;
  set(ActivationMin, op.output.min);
  set(ActivationMax, op.output.max);
}

static Scale getOutputScale(const PlacedKernel &op) {
  KernelKind kind = op.kernel.kind;
  if (kind == KernelKind::LeakyRelu)
    return {};
  if (kind == KernelKind::ArgMax || kind == KernelKind::Asr)
    return {1, kind == KernelKind::ArgMax ? kFractionBits : 0,
            RoundingMode::Down};
  return {op.output.scale,
          op.output.shift + (isResize(kind) ? kFractionBits : 0),
          getMode(op.output.rounding)};
}

/// Makes a negative stride of a pool's OFM a reversal, and returns its axis.
static uint32_t takeReversal(KernelKind kind, PlacedMap &ofm) {
  constexpr uint32_t kHeight = 1, kWidth = 2, kDepth = 3;
  uint32_t reversal = kind == KernelKind::Reverse ? kDepth : 0;
  for (auto [axis, size, stride] :
       {std::tuple(kHeight, ofm.shape.height, &ofm.rowStride),
        std::tuple(kWidth, ofm.shape.width, &ofm.columnStride)}) {
    if (*stride >= 0 || (size > 1 && (reversal || kind != KernelKind::MaxPool)))
      continue;
    *stride = -*stride;
    ofm.address -= (size - 1) * *stride;
    ofm.wrappedAddress -= (size - 1) * *stride;
    if (size > 1)
      reversal = axis;
  }
  return reversal;
}

void RegisterWriter::setOutput(const PlacedKernel &op) {
  constexpr uint32_t kOrderHcw = 2;
  KernelKind kind = op.kernel.kind;
  PlacedMap ofm = op.ofm;
  uint32_t reversal = takeReversal(kind, ofm);
  setOperand(MapRegisters::ofm, ofm,
             kGlobalScale.put(!hasWeights(kind)) | kReverse.put(reversal) |
                 kTranspose.put(kind == KernelKind::Transpose ? kOrderHcw : 0));
  setOutputSize(form.ofm);
  setScale(OfmScale, getOutputScale(op));
  setActivation(op);
}

void RegisterWriter::setBlock(const PlacedKernel &op) {
  static constexpr std::pair<int64_t, int64_t> kSides[] = {
      {1, 1}, {1, 2}, {1, 4}, {2, 2}, {2, 4}, {4, 4}};
  Shape micro = form.micro->shape;
  setBlockSize(form.block);
  set(AccFormat,
      kWideAccumulators.put(op.kernel.wideAccumulators) |
          kMicroBlock.put(
              llvm::find(kSides, std::pair(micro.height, micro.width)) -
              kSides));
  set(Blockdep, op.blockDependency);
}

/// The command that starts it, and that command's parameter.
static std::pair<Opcode, int64_t> getOperation(const PlacedKernel &op) {
  using Kind = KernelKind;
  constexpr std::pair kAdd{Elementwise, 1}, kSum{Pool, 3};
  Kind kind = op.kernel.kind;
  if (runsAsElementwise(op) && !isElementwise(kind))
    return kAdd;
  // The first elementwise kinds are in the order of their modes.
  if (kind >= Kind::Mul && kind <= Kind::Shl)
    return {Elementwise, to_underlying(kind) - to_underlying(Kind::Mul)};
  if (kind == Kind::AveragePool && *llvm::max_element(op.pad) > 0)
    return {Pool, 1};
  static constexpr std::pair<Kind, std::pair<Opcode, int64_t>> kOthers[] = {
      {Kind::Conv, {Conv, 0}},
      {Kind::MatMul, {Conv, 1}},
      {Kind::Depthwise, {Depthwise, 0}},
      {Kind::MaxPool, {Pool, 0}},
      {Kind::ReduceSum, {Pool, 2}},
      {Kind::AveragePool, kSum},
      {Kind::Transpose, kSum},
      {Kind::Reverse, kSum},
      {Kind::MinPool, {Pool, 5}},
      {Kind::ArgMax, {Pool, 6}},
      {Kind::Bilinear, {Resize, 0}},
      {Kind::Nearest, {Resize, 2}},
      {Kind::Asr, {Elementwise, 8}},
      {Kind::Lsr, {Elementwise, 10}},
      {Kind::Div, {Elementwise, 11}},
      {Kind::NotEqual, {Elementwise, 17}},
      {Kind::GreaterEqual, {Elementwise, 18}},
      {Kind::Greater, {Elementwise, 19}},
      {Kind::And, {Elementwise, 33}},
      {Kind::Or, {Elementwise, 34}},
      {Kind::Xor, {Elementwise, 35}},
      {Kind::AndNot, {Elementwise, 42}}};
  return std::ranges::find(kOthers, kind,
                           [](auto &entry) { return entry.first; })
      ->second;
}

SmallVector<Command> RegisterWriter::start(const PlacedKernel &op) {
  if (isTransfer(op.kernel.kind)) {
    setIndexedTransfer(op);
    return take();
  }
  if (spoiled.empty())
    form = *getForm(npu.variant, op.kernel, op.block);
  auto forgetAll = [&](llvm::ArrayRef<uint16_t> codes) {
    for (uint16_t code : codes)
      forget(code);
  };
  Command storage{to_underlying(OfmPrecision),
                  uint16_t(kStorage.put(op.ofm.chainBuffer ? Storage::Chain
                                                           : Storage::Memory))};
  llvm::ArrayRef<uint16_t> before =
      std::exchange(spoiled, npu.getSpoiledRegisters(storage));
  forgetAll(spoiled);

  set(IfmUpscale, 0);
  if (runsAsElementwise(op))
    setElementwiseInputs(op);
  else
    setWindowInputs(op);
  setOutput(op);
  setBlock(op);
  auto [opcode, mode] = getOperation(op);
  set(opcode, mode);
  forgetAll(before);
  forgetAll(spoiled);
  return take();
}

//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

/// The rows of `shape` are the planes of the transfer, and its pixels the rows.
void RegisterWriter::setTransfer(const PlacedMap &from, const PlacedMap &to,
                                 Shape shape, uint32_t fromFlags,
                                 uint32_t toFlags) {
  bool hasPlanes = shape.height > 1;
  set(Dma0SrcRegion,
      from.region | fromFlags | kDmaMode.put(hasPlanes ? 2 : shape.width > 1));
  set(Dma0DstRegion, to.region | toFlags);
  setLong(Dma0Src, from.address);
  setLong(Dma0Dst, to.address);
  setLong(Dma0Len, shape.depth * to.bits / 8);
  set(Dma0Size0, shape.width);
  setStride(Dma0SrcStride0, from.columnStride);
  setStride(Dma0DstStride0, to.columnStride);
  if (hasPlanes) {
    set(Dma0Size1, shape.height);
    setStride(Dma0SrcStride1, from.rowStride);
    setStride(Dma0DstStride1, to.rowStride);
  }
  set(DmaStart, 0);
}

/// The IFM of a scatter holds the old values, and behind them the new ones.
void RegisterWriter::setIndexedTransfer(const PlacedKernel &op) {
  PlacedMap indices = op.ifm2.value_or(op.ifm);
  bool gathers = op.kernel.kind == KernelKind::Gather;
  PlacedMap source = op.ifm;
  Shape moved = op.ofm.shape;
  if (!gathers) {
    setTransfer(source, op.ofm, moved, 0, 0);
    set(DmaWait, 0);
    source.address += moved.width * source.columnStride;
    moved.width = indices.shape.depth;
  }
  set(Dma0IdxRegion, indices.region);
  setLong(Dma0Idx, indices.address);
  setLong(Dma0IdxMax, (gathers ? op.ifm : op.ofm).shape.width - 1);
  if (moved.height > 1)
    setStride(Dma0IdxSkip1, indices.rowStride - moved.width * indices.bits / 8);
  setTransfer(source, op.ofm, moved, kDmaIndexed.put(gathers),
              kDmaIndexed.put(!gathers));
}

SmallVector<Command> RegisterWriter::start(const PlacedTransfer &op) {
  constexpr uint32_t kTableRegion = 3;
  set(Dma0SrcRegion, to_underlying(op.source));
  setLong(Dma0Src, op.from);
  set(Dma0DstRegion, op.destination ? to_underlying(*op.destination)
                                    : kDmaTables.put(1) | kTableRegion);
  setLong(Dma0Dst, op.to);
  setLong(Dma0Len, op.bytes);
  set(Dma0Size0, 1);
  set(DmaStart, 0);
  return take();
}

std::unique_ptr<CommandWriter> Npu::createCommandWriter() const {
  return std::make_unique<RegisterWriter>(*this);
}
