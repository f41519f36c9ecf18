//===- Decoder.cpp - From registers to operations -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "RegisterFile.h"

#include "llvm/Support/MathExtras.h"

using namespace carina;
using namespace carina::sim;
using namespace carina::sim::u55;
using namespace carina::ethosu::u55::fields;
using llvm::Error;
using enum hardware::Opcode;

int64_t u55::getWide(const Variant &variant, const Command &command,
                     bool isSigned) {
  unsigned bits = variant.product == hardware::Product::U55 ? 32 : 40;
  uint64_t value =
      (uint64_t{command.parameter} << 32 | command.data.value_or(0)) &
      llvm::maskTrailingOnes<uint64_t>(bits);
  return isSigned ? llvm::SignExtend64(value, bits) : value;
}

std::vector<Command> u55::splitCommands(llvm::ArrayRef<uint32_t> words) {
  std::vector<Command> commands;
  for (size_t position = 0; position < words.size();) {
    Command command;
    command.index = commands.size();
    command.code = words[position];
    command.parameter = words[position++] >> 16;
    if (hardware::isLong(Opcode{command.code}) && position < words.size())
      command.data = words[position++];
    if (std::optional<Opcode> opcode = hardware::lookUpOpcode(command.code))
      command.name = getOpcodeName(*opcode);
    command.endWord = position;
    commands.push_back(command);
  }
  return commands;
}

int64_t Operation::getIfmBlockDepth() const {
  if (!ethosu::readsAllChannels(kind))
    return block.depth;
  if (ifm.type.bits == 16)
    return llvm::alignTo(std::min<int64_t>(ifm.shape.depth, 16), 4);
  int64_t limit = traversal == ethosu::Traversal::PartKernel ? 16 : 32;
  return llvm::alignTo(std::min(ifm.shape.depth, limit), 8);
}

namespace {
/// The registers that say where one feature map is.
struct MapRegisters {
  Opcode region, zeroPoint, width0, height0, height1;
  std::array<Opcode, 4> bases;
  Opcode strideY, strideX, strideC;
};

constexpr MapRegisters kIfm = {
    IfmRegion,    IfmZeroPoint, IfmWidth0M1,
    IfmHeight0M1, IfmHeight1M1, {IfmBase0, IfmBase1, IfmBase2, IfmBase3},
    IfmStrideY,   IfmStrideX,   IfmStrideC};
constexpr MapRegisters kIfm2 = {
    Ifm2Region,    Ifm2ZeroPoint, Ifm2Width0M1,
    Ifm2Height0M1, Ifm2Height1M1, {Ifm2Base0, Ifm2Base1, Ifm2Base2, Ifm2Base3},
    Ifm2StrideY,   Ifm2StrideX,   Ifm2StrideC};
constexpr MapRegisters kOfm = {
    OfmRegion,    OfmZeroPoint, OfmWidth0M1,
    OfmHeight0M1, OfmHeight1M1, {OfmBase0, OfmBase1, OfmBase2, OfmBase3},
    OfmStrideY,   OfmStrideX,   OfmStrideC};

class Decoder {
public:
  explicit Decoder(const NpuProgram &program)
      : variant(*findVariant(program)), regions(program.regions),
        arenaBytes(program.arenaBytes), registers(variant) {}

  Error decode(const Command &command, std::vector<Instruction> &steps);

private:
  bool isU65() const { return variant.product == hardware::Product::U65; }
  int64_t getParameter(const Command &command, int64_t max) {
    return registers.limit(Opcode{command.code}, "parameter", command.parameter,
                           max);
  }
  Space getSpace(Opcode opcode, int64_t region);
  /// Where the state's, the inputs' or the outputs' region starts in the arena.
  std::optional<int64_t> getStart(int64_t region) const {
    if (!regions.inputs)
      return region == 3 ? regions.state : std::nullopt;
    return region == 3   ? regions.inputs
           : region == 4 ? regions.outputs
           : region == 5 ? regions.state
                         : std::nullopt;
  }
  void checkStaysIn(Opcode opcode, int64_t region, Range bytes);
  IntegerType getType(Opcode precision);
  Rounding getRounding(Opcode precision);
  Scale getScale(Opcode opcode);
  FeatureMap getMap(const MapRegisters &names, Opcode precision, Shape shape);
  Streams getStreams(Opcode region, std::array<Opcode, 2> bases,
                     std::array<Opcode, 2> lengths);
  sim::Activation getActivation(IntegerType ofmType);

  void readWindow(Operation &op);
  void readIfm(Operation &op);
  void readIfm2(Operation &op);
  void readScaling(Operation &op);
  void readBlock(Operation &op);
  Operation readKernel(KernelKind first, int64_t mode);
  DmaOp::Side readDmaSide(DmaOp &op, Opcode region, Opcode address);
  DmaOp readDma();

  const Variant &variant;
  ethosu::ArenaRegions regions;
  int64_t arenaBytes;
  RegisterFile registers;
};
} // namespace

Space Decoder::getSpace(Opcode opcode, int64_t region) {
  if (region <= static_cast<int>(Space::FastScratch))
    return static_cast<Space>(region);
  if (getStart(region) && opcode != WeightRegion && opcode != ScaleRegion)
    return Space::Arena;
  registers.fail("{0} names region {1}, which the file does not define",
                 getOpcodeName(opcode), region);
  return Space::Constants;
}

/// The rules see one arena, but its regions are apart in memory.
void Decoder::checkStaysIn(Opcode opcode, int64_t region, Range bytes) {
  int64_t start = getStart(region).value_or(0), end = arenaBytes;
  if (region != 1 && !getStart(region))
    return;
  for (std::optional<int64_t> other :
       {regions.state, regions.inputs, regions.outputs})
    if (other > start)
      end = std::min(end, *other);
  if ((bytes.begin < start && start > 0) ||
      (bytes.end > end && end < arenaBytes))
    registers.fail("{0} names region {1} of {2} bytes, but bytes {3}..{4} of "
                   "it are used",
                   getOpcodeName(opcode), region, end - start,
                   bytes.begin - start, bytes.end - start - 1);
}

IntegerType Decoder::getType(Opcode precision) {
  uint32_t bits = registers.get(precision);
  hardware::Field size =
      precision == OfmPrecision ? kOfmSizeLog2 : kIfmSizeLog2;
  return {8 << registers.limit(precision, "element size", size.get(bits), 2),
          kSigned.get(bits) != 0};
}

Rounding Decoder::getRounding(Opcode precision) {
  return static_cast<Rounding>(registers.limit(
      precision, "rounding", kRounding.get(registers.get(precision)), 2));
}

Scale Decoder::getScale(Opcode opcode) {
  return {registers.getData(opcode),
          registers.limit(opcode, "shift", registers.get(opcode), 63)};
}

FeatureMap Decoder::getMap(const MapRegisters &names, Opcode precision,
                           Shape shape) {
  FeatureMap map;
  map.shape = shape;
  map.space = getSpace(names.region, registers.get(names.region));
  map.type = getType(precision);
  map.layout = static_cast<ethosu::Layout>(registers.limit(
      precision, "format", kLayout.get(registers.get(precision)), 1));
  map.zeroPoint = registers.getNumber(names.zeroPoint, map.type);
  map.width0 = registers.get(names.width0) + 1;
  map.height0 = registers.get(names.height0) + 1;
  if (shape.width > map.width0)
    map.height1 = registers.get(names.height1) + 1;
  for (auto [tile, base] : llvm::enumerate(names.bases))
    if (map.getTile(tile))
      map.bases[tile] = registers.getAddress(base) +
                        getStart(registers.get(names.region)).value_or(0);
  map.strideY = registers.getStride(names.strideY);
  if (map.isBricked())
    map.strideC = registers.getStride(names.strideC);
  else
    map.strideX = registers.getStride(names.strideX);
  if (regions.state || regions.inputs)
    for (int tile = 0; tile < std::ssize(map.bases); ++tile)
      if (std::optional<Box> box = map.getTile(tile))
        checkStaysIn(names.region, registers.get(names.region),
                     map.getBounds(*box));
  return map;
}

Streams Decoder::getStreams(Opcode region, std::array<Opcode, 2> bases,
                            std::array<Opcode, 2> lengths) {
  Streams streams = {getSpace(region, registers.get(region))};
  for (int64_t core = 0; core < variant.cores; ++core) {
    int64_t length = registers.getData(lengths[core]);
    int64_t base = length ? registers.getAddress(bases[core]) : 0;
    streams.ranges.push_back({base, base + length});
  }
  return streams;
}

sim::Activation Decoder::getActivation(IntegerType ofmType) {
  using Function = sim::Activation::Function;
  uint32_t bits = registers.getFields(
      Opcode::Activation, {kActivationFunction, kActivationClampType});
  uint32_t function = kActivationFunction.get(bits);
  uint32_t slot = function - hardware::kActivationTable;
  constexpr uint32_t slots =
      hardware::kTableBanks * hardware::kBankBytes / hardware::kTableSlotBytes;

  sim::Activation result = {Function::None, ofmType};
  if (function == hardware::kActivationTanh)
    result.function = Function::Tanh;
  else if (function == hardware::kActivationSigmoid)
    result.function = Function::Sigmoid;
  else if (slot < slots)
    result.function = Function::Table;
  else if (function != 0)
    registers.fail("ACTIVATION has the unknown function {0}", function);

  uint32_t clampType = kActivationClampType.get(bits);
  if (clampType && result.function != Function::Table)
    registers.fail("ACTIVATION forces a type, which only a table may");
  else if (clampType == hardware::kClampToUInt8)
    result.type = {8, false};
  else if (clampType == hardware::kClampToInt8)
    result.type = {8, true};
  else if (clampType == hardware::kClampToInt16)
    result.type = {16, true};
  else if (clampType)
    registers.fail("ACTIVATION has the unknown type {0}", clampType);

  if (result.function == Function::Table) {
    int64_t begin =
        variant.getTableAddress() + slot * hardware::kTableSlotBytes;
    int64_t bytes = result.type.bits == 8 ? 256 * ofmType.getBytes() : 512 * 4;
    result.table = {begin, begin + bytes};
  }
  result.min = result.type.getMin();
  result.max = result.type.getMax();
  if (result.type.bits < 32) {
    result.min =
        std::max(result.min, registers.getNumber(ActivationMin, result.type));
    result.max =
        std::min(result.max, registers.getNumber(ActivationMax, result.type));
  }
  return result;
}

void Decoder::readWindow(Operation &op) {
  uint32_t bits = registers.getFields(
      KernelStride, {kStrideXLow, kStrideXHigh, kStrideYLow, kStrideYHigh,
                     kTraversal, kDilationX, kDilationY});
  auto read = [&](Opcode size, Opcode before, Opcode after, hardware::Field low,
                  hardware::Field high, hardware::Field dilation) {
    Window window;
    window.stride = registers.limit(KernelStride, "stride",
                                    2 * high.get(bits) + low.get(bits) + 1, 3);
    window.dilation = dilation.get(bits) + 1;
    window.taps = registers.get(size) / window.dilation + 1;
    if (registers.get(size) % window.dilation != 0)
      registers.fail("{0} is odd, but the kernel is dilated by 2",
                     getOpcodeName(size));
    window.padBefore = registers.get(before, 127);
    window.padAfter = registers.get(after, 128);
    return window;
  };
  op.y = read(KernelHeightM1, IfmPadTop, IfmPadBottom, kStrideYLow,
              kStrideYHigh, kDilationY);
  op.x = read(KernelWidthM1, IfmPadLeft, IfmPadRight, kStrideXLow, kStrideXHigh,
              kDilationX);
  op.traversal = static_cast<ethosu::Traversal>(kTraversal.get(bits));
}

void Decoder::readIfm(Operation &op) {
  registers.getFields(IfmPrecision, {kSigned, kIfmSizeLog2, kLayout,
                                     kOperandScaleMode, kRounding});
  op.upscale = static_cast<ethosu::Upscale>(registers.get(IfmUpscale, 2));
  auto getSize = [&](const Window &window, int64_t outputs) -> int64_t {
    int64_t size = window.getInnerSize(outputs);
    if (size > 0)
      return llvm::divideCeilSigned(size, op.getUpscaleFactor());
    registers.fail("padding of {0} and {1} leaves nothing of the IFM to read",
                   window.padBefore, window.padAfter);
    return 1;
  };
  op.ifm = getMap(kIfm, IfmPrecision,
                  {getSize(op.y, op.ofm.shape.height),
                   getSize(op.x, op.ofm.shape.width),
                   registers.get(IfmDepthM1) + 1});
}

void Decoder::readIfm2(Operation &op) {
  uint32_t bits = registers.getFields(
      Ifm2Broadcast, {kBroadcastHeight, kBroadcastWidth, kBroadcastDepth,
                      kSwapOperands, kUseScalar});
  registers.getFields(Ifm2Precision, {kSigned, kIfmSizeLog2, kLayout});
  op.swapsOperands = kSwapOperands.get(bits);
  op.ifm2Type = getType(Ifm2Precision);
  if (kUseScalar.get(bits)) {
    op.scalar = registers.getNumber(Ifm2Scalar, op.ifm2Type) -
                registers.getNumber(Ifm2ZeroPoint, op.ifm2Type);
    return;
  }
  op.ifm2 = getMap(kIfm2, Ifm2Precision,
                   {kBroadcastHeight.get(bits) ? 1 : op.ofm.shape.height,
                    kBroadcastWidth.get(bits) ? 1 : op.ofm.shape.width,
                    kBroadcastDepth.get(bits) ? 1 : op.ofm.shape.depth});
}

void Decoder::readScaling(Operation &op) {
  using enum KernelKind;
  op.rounding = getRounding(OfmPrecision);
  bool isGlobal = kGlobalScale.get(registers.get(OfmPrecision));
  bool isUnscaled = llvm::is_contained({Min, Max, Clz, Shr, Shl}, op.kind);
  bool needsNoScale = isUnscaled || op.kind == MaxPool ||
                      (op.kind == AveragePool && op.isPadded());
  bool mayUseStream = ethosu::hasWeights(op.kind) ||
                      (op.kind == AveragePool && op.y.taps * op.x.taps == 1);
  if (isGlobal && ethosu::hasWeights(op.kind))
    registers.fail("OFM_PRECISION selects the global scale, but a convolution "
                   "takes its scales from the scale stream");
  else if (isGlobal && !isUnscaled)
    op.ofmScale = getScale(OfmScale);
  else if (!needsNoScale && mayUseStream)
    op.scales = getStreams(ScaleRegion, {ScaleBase, Scale1Base},
                           {ScaleLength, Scale1Length});
  else if (!needsNoScale)
    registers.fail("OFM_PRECISION does not select the global scale, which {0} "
                   "needs",
                   getName(op.kind));

  if (op.kind != Add && op.kind != Sub)
    return;
  op.operandScaleMode =
      registers.limit(IfmPrecision, "operand scale mode",
                      kOperandScaleMode.get(registers.get(IfmPrecision)), 2);
  op.scalesOperand = op.operandScaleMode != 0;
  op.operandRounding = getRounding(IfmPrecision);
  op.operandScaleA = getScale(OpaScale);
  if (op.operandScaleMode != 0)
    return;
  auto getFactor = [&](Opcode opcode) {
    return Scale{static_cast<uint32_t>(registers.limit(
        opcode, "multiplier", registers.getData(opcode), UINT16_MAX))};
  };
  op.operandScaleA = getFactor(OpaScale);
  op.operandScaleB = getFactor(OpbScale);
}

void Decoder::readBlock(Operation &op) {
  op.block = {registers.get(OfmBlkHeightM1, 31) + 1,
              registers.get(OfmBlkWidthM1, 63) + 1,
              registers.get(OfmBlkDepthM1, 127) + 1};
  op.partition = {registers.get(IfmIbEnd),
                  op.ifm2 ? registers.get(Ifm2IbStart) : 0,
                  registers.get(AbStart)};
  op.accumulatorBits = registers.get(AccFormat, 1) ? 40 : 32;
  op.blockDependency = registers.get(Blockdep, hardware::kMaxBlockDependency);
  if (isU65() && registers.get(ParallelMode) != variant.cores - 1)
    registers.fail("PARALLEL_MODE is {0}, but {1} needs {2}",
                   registers.get(ParallelMode), variant.name,
                   variant.cores - 1);
}

Operation Decoder::readKernel(KernelKind first, int64_t mode) {
  Operation op;
  op.kind = static_cast<KernelKind>(llvm::to_underlying(first) + mode);
  registers.getFields(
      OfmPrecision, {kSigned, kOfmSizeLog2, kLayout, kGlobalScale, kRounding});
  op.ofm =
      getMap(kOfm, OfmPrecision,
             {registers.get(OfmHeightM1) + 1, registers.get(OfmWidthM1) + 1,
              registers.get(OfmDepthM1) + 1});
  if (!ethosu::isElementwise(op.kind))
    readWindow(op);
  readIfm(op);
  if (ethosu::isBinary(op.kind))
    readIfm2(op);
  if (ethosu::hasWeights(op.kind))
    op.weights = getStreams(WeightRegion, {WeightBase, Weight1Base},
                            {WeightLength, Weight1Length});
  readScaling(op);
  op.activation = getActivation(op.ofm.type);
  readBlock(op);
  return op;
}

DmaOp::Side Decoder::readDmaSide(DmaOp &op, Opcode region, Opcode address) {
  uint32_t bits =
      registers.getFields(region, {kDmaRegion, kDmaShram, kDmaMode});
  DmaOp::Side side = {Space::Internal, registers.getAddress(address),
                      op.rowBytes};
  uint32_t allCores = (1 << variant.cores) - 1;
  if (!kDmaShram.get(bits)) {
    side.space = getSpace(region, kDmaRegion.get(bits));
    side.address += getStart(kDmaRegion.get(bits)).value_or(0);
  } else if ((kDmaRegion.get(bits) & allCores) != allCores) {
    registers.fail("{0} does not select the SHRAM of every core",
                   getOpcodeName(region));
  }
  // Mode 2 is left out: what separates the planes of a 3D transfer is unknown.
  if (registers.limit(region, "mode", kDmaMode.get(bits), isU65() ? 1 : 0)) {
    op.rows = registers.get(Dma0Size0);
    side.rowPitch += registers.getAddress(Dma0Skip0);
  }
  if (side.space == Space::Arena)
    checkStaysIn(region, kDmaRegion.get(bits),
                 {side.address,
                  side.address + (op.rows - 1) * side.rowPitch + op.rowBytes});
  return side;
}

DmaOp Decoder::readDma() {
  DmaOp op;
  op.rowBytes = registers.getAddress(Dma0Len);
  op.source = readDmaSide(op, Dma0SrcRegion, Dma0Src);
  // Not left to the rules, since such a transfer cannot be timed either.
  if (op.source.space == Space::Internal)
    registers.fail("the source is SHRAM, which only tables are loaded into");
  op.destination = readDmaSide(op, Dma0DstRegion, Dma0Dst);
  return op;
}

Error Decoder::decode(const Command &command, std::vector<Instruction> &steps) {
  std::optional<Opcode> opcode = hardware::lookUpOpcode(command.code);
  if (!opcode)
    return makeError("unknown opcode");
  if (hardware::isLong(*opcode) && !command.data)
    return makeError("the stream ends before the command's data word");
  if (!isU65() &&
      llvm::is_contained({ParallelMode, Dma0Skip0, Dma0Skip1, Weight1Base,
                          Weight1Length, Scale1Base, Scale1Length},
                         *opcode))
    return makeError("only Ethos-U65 has this register");

  if (hardware::isRegister(*opcode) || *opcode == Irq || *opcode == PmuMask) {
    registers.write(command);
    return Error::success();
  }

  Instruction step = {command};
  switch (*opcode) {
  case Conv:
    step.action = readKernel(KernelKind::Conv, getParameter(command, 0));
    break;
  case Depthwise:
    step.action = readKernel(KernelKind::Depthwise, getParameter(command, 0));
    break;
  case Pool:
    step.action = readKernel(KernelKind::MaxPool, getParameter(command, 2));
    break;
  case Elementwise:
    step.action = readKernel(KernelKind::Mul, getParameter(command, 9));
    break;
  case DmaStart:
    getParameter(command, 0);
    step.action = readDma();
    break;
  case DmaWait:
    step.action = Wait{/*isForDma=*/true, getParameter(command, 1)};
    break;
  case KernelWait:
    step.action = Wait{/*isForDma=*/false, getParameter(command, 3)};
    break;
  case Opcode::Stop:
    if (command.parameter != hardware::kStopMask)
      return makeError("the parameter is {0:x4}, expected {1:x4}",
                       command.parameter, hardware::kStopMask);
    step.action = sim::Stop{};
    break;
  default:
    llvm_unreachable("not an operation");
  }
  if (Error error = registers.getFault())
    return error;
  steps.push_back(std::move(step));
  return Error::success();
}

Error u55::decode(const NpuProgram &program, std::vector<Instruction> &steps) {
  Decoder decoder(program);
  for (const Command &command : splitCommands(program.commands)) {
    if (Error error = decoder.decode(command, steps))
      return command.blame(std::move(error));
    if (Opcode{command.code} != Opcode::Stop)
      continue;
    if (command.endWord == std::ssize(program.commands))
      return Error::success();
    return command.blame(
        makeError("the driver fails a run that stops before the stream's end"));
  }
  return makeError("the command stream does not end with STOP");
}
