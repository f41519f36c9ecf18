//===- OperationRules.cpp - Checks of single operations -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operation.h"
#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::sim;
using namespace carina::sim::u55;
using llvm::Error;
using llvm::StringRef;
using enum ethosu::KernelKind;

/// Strides of 0 let a map be far larger than its region.
static constexpr int64_t kMaxSimulatedElements = 1 << 28;

int64_t u55::getSize(const NpuProgram &program, Space space) {
  std::array<int64_t, kNumSpaces> sizes = {
      std::ssize(program.constants), program.arenaBytes,
      program.fastScratchBytes,
      findVariant(program)->banks * hardware::kBankBytes};
  return sizes[static_cast<int>(space)];
}

//===----------------------------------------------------------------------===//
// Addresses
//===----------------------------------------------------------------------===//

static Error checkInside(const NpuProgram &program, StringRef what, Space space,
                         Range range) {
  if (range.begin >= 0 && range.end <= getSize(program, space))
    return Error::success();
  return makeError("the {0} is out of region: it spans {1}, whose size is {2}",
                   what, describe(space, range), getSize(program, space));
}

static Error
checkAligned(StringRef what, int64_t alignment,
             std::initializer_list<std::pair<StringRef, int64_t>> values) {
  for (auto [name, value] : values)
    if (value % alignment != 0)
      return makeError("the {0} is misaligned: its {1} is {2}, which is not a "
                       "multiple of {3}",
                       what, name, value, alignment);
  return Error::success();
}

static Error checkMap(const NpuProgram &program, StringRef what,
                      const FeatureMap &map) {
  if (map.type.bits == 32 && map.zeroPoint != 0 && what != "OFM")
    return makeError("the 32-bit {0} has zero point {1}, expected 0", what,
                     map.zeroPoint);
  int64_t alignment =
      map.isBricked() ? ethosu::kAlignment : map.type.getBytes();
  for (auto [tile, base] : llvm::enumerate(map.bases)) {
    std::optional<Box> box = map.getTile(tile);
    if (!box)
      continue;
    if (Error error = checkAligned(what, alignment,
                                   {{"base", base},
                                    {"row stride", map.strideY},
                                    {"column stride", map.strideX},
                                    {"brick stride", map.strideC}}))
      return error;
    if (Error error = checkInside(program, what, map.space,
                                  map.getBounds(map.withWholeBricks(*box))))
      return error;
  }
  if (map.shape.getNumElements() > kMaxSimulatedElements)
    return makeError("the {0} has {1} elements, too many to simulate", what,
                     map.shape.getNumElements());
  return Error::success();
}

static Error checkStreams(const NpuProgram &program, StringRef what,
                          const Streams &streams) {
  for (Range range : streams.ranges) {
    if (Error error =
            checkAligned(what, ethosu::kAlignment,
                         {{"base", range.begin}, {"length", range.size()}}))
      return error;
    if (Error error = checkInside(program, what, streams.space, range))
      return error;
  }
  return Error::success();
}

static Error checkAddresses(const NpuProgram &program, const Operation &op) {
  if (op.ofm.space == Space::Constants)
    return makeError("the OFM is in the constants, which are read-only");
  if (Error error = checkMap(program, "OFM", op.ofm))
    return error;
  if (op.ofm.shape.getNumElements() > getSize(program, op.ofm.space))
    return makeError("the OFM has more elements than {0} has bytes",
                     getName(op.ofm.space));
  for (auto [name, map] : op.getInputs())
    if (Error error = checkMap(program, name, *map))
      return error;
  if (Error error = checkStreams(program, "weight stream", op.weights))
    return error;
  if (Error error = checkStreams(program, "scale stream", op.scales))
    return error;
  return checkInside(program, "table", Space::Internal, op.activation.table);
}

static Error checkDma(const NpuProgram &program, const DmaOp &op) {
  if (op.rows == 0 || op.rowBytes == 0)
    return makeError("the transfer is empty");
  if (op.destination.space == Space::Constants)
    return makeError(
        "the destination is in the constants, which are read-only");
  for (auto [what, side] :
       {std::pair{"source", op.source}, {"destination", op.destination}}) {
    bool mustAlign = findVariant(program)->product == hardware::Product::U55 ||
                     side.space == Space::Internal;
    if (Error error =
            checkAligned(what, mustAlign ? ethosu::kAlignment : 1,
                         {{"address", side.address}, {"length", op.rowBytes}}))
      return error;
    if (Error error =
            checkInside(program, what, side.space, op.getBounds(side)))
      return error;
  }
  int64_t tables = findVariant(program)->getTableAddress();
  if (op.destination.space == Space::Internal &&
      op.destination.address < tables)
    return makeError("the destination is byte {0} of SHRAM, but the tables "
                     "start at {1}",
                     op.destination.address, tables);
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Shapes, types and scales
//===----------------------------------------------------------------------===//

static Error checkWindow(const Operation &op) {
  constexpr int64_t maxHeight = 256, maxArea = 65536, maxPaddedAverage = 8;
  int64_t height = op.y.getExtent(), width = op.x.getExtent();
  if (height > maxHeight || height * width > maxArea)
    return makeError("the kernel is {0}x{1}, but may be at most {2} high and "
                     "{3} in area",
                     height, width, maxHeight, maxArea);
  if (op.kind != Conv && op.traversal == ethosu::Traversal::PartKernel)
    return makeError("only a convolution may order its weights part-kernel "
                     "first");
  if (ethosu::hasWeights(op.kind))
    return Error::success();
  if (op.y.dilation * op.x.dilation != 1)
    return makeError("a pool cannot be dilated");
  for (const Window &window : {op.y, op.x})
    if (std::max(window.padBefore, window.padAfter) >= window.taps)
      return makeError("a window of the pool holds nothing but padding");
  if (op.kind == AveragePool && op.isPadded() &&
      std::max(height, width) > maxPaddedAverage)
    return makeError("the kernel is {0}x{1}, but that of a padded average pool "
                     "may be at most {2}x{2}",
                     height, width, maxPaddedAverage);
  return Error::success();
}

static Error checkShapes(const Operation &op) {
  if (ethosu::isElementwise(op.kind) && op.upscale != ethosu::Upscale::None)
    return makeError("an elementwise operation cannot upscale its IFM");
  if (!ethosu::readsAllChannels(op.kind) &&
      op.ifm.shape.depth != op.ofm.shape.depth)
    return makeError("the IFM has {0} channels, but the OFM {1}",
                     op.ifm.shape.depth, op.ofm.shape.depth);
  if (op.kind == ReduceSum && op.ofm.shape.depth * op.y.taps * op.x.taps != 1)
    return makeError("REDUCE_SUM needs a 1x1 kernel and one output channel");
  if (op.y.getPaddedSize(op.ofm.shape.height) *
          op.x.getPaddedSize(op.ofm.shape.width) * op.ifm.shape.depth >
      kMaxSimulatedElements)
    return makeError("the padded IFM has too many elements to simulate");
  return checkWindow(op);
}

static Error checkTypes(const Operation &op) {
  IntegerType input = op.ifm.type, output = op.ofm.type;
  bool isWide = input.bits == 32;
  bool takesInput = op.kind >= Clz ? isWide : !isWide || op.kind >= ReduceSum;
  bool givesOutput = (op.kind != Clz && op.kind != Shl) || output.bits == 32;
  if (!takesInput || !givesOutput)
    return makeError("{0} cannot compute {1} from {2}", getName(op.kind),
                     output.getName(), input.getName());
  if (ethosu::isBinary(op.kind) && op.ifm2Type != input)
    return makeError("the IFM is {0}, but IFM2 is {1}", input.getName(),
                     op.ifm2Type.getName());
  if (op.kind == ReduceSum && isWide &&
      (op.ifm.isBricked() || op.accumulatorBits != 32))
    return makeError("a 32-bit REDUCE_SUM needs an NHWC input and 32-bit "
                     "accumulators");
  return Error::success();
}

static Error checkScales(const Operation &op) {
  if ((op.kind == MaxPool || (op.kind == AveragePool && op.isPadded())) &&
      !op.ofmScale.isUnit())
    return makeError("a max pool or a padded average pool needs a unit scale");
  bool scalesOperands = op.operandScaleMode != 0 ||
                        !op.operandScaleA.isUnit() ||
                        !op.operandScaleB.isUnit();
  if (op.ifm.type.bits == 32 && scalesOperands)
    return makeError("32-bit operands cannot be scaled");
  bool widens = ethosu::isElementwise(op.kind) && op.ifm.type.bits < 32 &&
                op.activation.type.bits == 32;
  if (widens && (scalesOperands || op.ofmScale.multiplier != 1))
    return makeError("an elementwise operation that widens to 32 bits can "
                     "scale only by a shift");
  return Error::success();
}

static Error checkActivation(const Operation &op) {
  const Activation &activation = op.activation;
  if (activation.min > activation.max)
    return makeError("the clamp's minimum {0} is above its maximum {1}",
                     activation.min, activation.max);
  constexpr IntegerType int8 = {8, true}, int16 = {16, true};
  IntegerType index = activation.type, output = op.ofm.type;
  if (op.usesTable() && !(index.bits == 8 && output.bits == 8) &&
      !(index == int8 && output.bits == 32) &&
      !(index == int16 && output == int16))
    return makeError("no table leads from {0} to {1}", index.getName(),
                     output.getName());
  if (op.usesBuiltinActivation() && (output != int16 || op.ofm.zeroPoint != 0))
    return makeError("the built-in tanh and sigmoid need an int16 OFM with "
                     "zero point 0");
  return Error::success();
}

static Error checkKernel(const NpuProgram &program, const Operation &op) {
  if (Error error = checkAddresses(program, op))
    return error;
  for (auto check : {checkShapes, checkTypes, checkScales, checkActivation})
    if (Error error = check(op))
      return error;
  return checkBlock(*findVariant(program), op);
}

Error u55::checkOperations(const NpuProgram &program,
                           llvm::ArrayRef<Instruction> steps) {
  for (const auto &[command, action] : steps) {
    if (const auto *kernel = std::get_if<Operation>(&action))
      if (Error error = checkKernel(program, *kernel))
        return command.blame(std::move(error));
    if (const auto *dma = std::get_if<DmaOp>(&action))
      if (Error error = checkDma(program, *dma))
        return command.blame(std::move(error));
  }
  return Error::success();
}
