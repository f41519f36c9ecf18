//===- ProgramRegisters.cpp - Builds the npu.program ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/Placement.h"
#include "carina/Dialect/NPU/IR/Encoding.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Signature.h"

#include "llvm/ADT/SetVector.h"

namespace carina::npu {
#define GEN_PASS_DEF_PROGRAMREGISTERSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// The sizes of the three regions.
static FailureOr<std::array<int64_t, 3>> measureRegions(func::FuncOp function) {
  std::array<int64_t, 3> sizes = {};
  for (auto op : function.getOps<PlacedOpInterface>()) {
    BufferType type = op.getBuffer().getType();
    if (type.getSpace() == MemorySpace::Tables)
      continue;
    int64_t &size = sizes[llvm::to_underlying(type.getSpace())];
    size = std::max(size, *op.getOffset() + type.getStorageBytes());
    if (size > kMaxRegionBytes)
      return emitError(op.getLoc()) << "this buffer ends beyond 2 GiB";
  }
  return sizes;
}

static FailureOr<ElementsAttr> joinConstants(func::FuncOp function,
                                             int64_t size) {
  std::vector<uint8_t> joined(size), storage;
  auto constants = function.getOps<ConstantOp>();
  for (ConstantOp op : constants)
    llvm::copy(getBytes(op.getData(), storage), &joined[*op.getOffset()]);
  for (ConstantOp op : constants) {
    ArrayRef<uint8_t> bytes = getBytes(op.getData(), storage);
    if (bytes != ArrayRef(joined).slice(*op.getOffset(), bytes.size()))
      return emitError(op.getLoc()) << "another constant overwrites this one";
  }
  return getBlobAttr(function.getContext(), "constants", joined);
}

namespace {
/// What all programs of a function share.
struct Memories {
  int64_t arenaBytes;
  int64_t fastScratchBytes;
  ElementsAttr constants;
};
} // namespace

static int64_t getOffset(Value tensor) {
  return *cast<InputOp>(
              *llvm::find_if(tensor.getUsers(), llvm::IsaPred<InputOp>))
              .getOffset();
}

/// The tensor of the CPU's in whose buffer `view` lies, if there is one and it
/// is not streamed.
static Value getInputTensor(Value view) {
  auto input = getWholeBuffer(view).getDefiningOp<InputOp>();
  return input && !input.getType().getRollingRows() ? input.getTensor()
                                                    : Value();
}

/// The inputs whose buffers `ops` use. A buffer that an earlier program has
/// worked on in place holds its input no more, and `replaced` collects those.
static llvm::SetVector<Value> findInputs(ArrayRef<Operation *> ops,
                                         DenseSet<Value> &replaced) {
  llvm::SetVector<Value> tensors;
  for (Operation *op : ops) {
    // An argument that nothing reads is listed where it is defined.
    if (auto input = dyn_cast<InputOp>(op);
        input && getInputTensor(input) &&
        isa<BlockArgument>(input.getTensor()) && input.getTensor().hasOneUse())
      tensors.insert(input.getTensor());
    if (!isa<ComputeOp>(op))
      continue;
    for (Value view : op->getOperands())
      if (Value tensor = getInputTensor(view);
          tensor && !replaced.contains(tensor))
        tensors.insert(tensor);
    replaced.insert(getInputTensor(cast<ComputeOp>(op).getOfm()));
  }
  return tensors;
}

/// A chaining buffer has the number of the member that writes it.
static int64_t getChainBuffer(Value buffer) {
  Operation *member = *llvm::find_if(buffer.getUsers(), [&](Operation *user) {
    return cast<ComputeOp>(user).getOfm() == buffer;
  });
  int64_t number = 0;
  for (; cast<ComputeOp>(member).continuesChain();
       member = member->getPrevNode())
    ++number;
  return number;
}

static PlacedMap placeMap(TypedValue<BufferType> map,
                          const ArenaRegions &regions, int64_t zeroPoint,
                          bool isUnsigned) {
  BufferType type = map.getType();
  if (type.getSpace() == MemorySpace::Chain)
    return {.shape = type.getMapShape(),
            .bits = type.getBits(),
            .zeroPoint = zeroPoint,
            .isUnsigned = isUnsigned,
            .chainBuffer = getChainBuffer(map)};
  Placement placement(map);
  int64_t region = llvm::to_underlying(getRegion(type.getSpace()));
  int64_t address = placement.getAddress();
  if (type.getSpace() == MemorySpace::Arena)
    std::tie(region, address) = regions.locate(address);
  int64_t regionStart = placement.getAddress() - address;
  int64_t rows = placement.getRowsUntilWrap();
  return {.region = region,
          .shape = placement.getShape(),
          .bits = type.getBits(),
          .layout = type.getLayout(),
          .address = address,
          .rowsUntilWrap = rows,
          .wrappedAddress = placement.getAddress(rows) - regionStart,
          .rowStride = placement.getRowStride(),
          .columnStride = placement.getColumnStride(),
          .brickStride = placement.getBrickStride(),
          .zeroPoint = zeroPoint,
          .isUnsigned = isUnsigned};
}

static PlacedStreams placeStreams(Value streams,
                                  SmallVector<int64_t, 3> bounds) {
  Placement placement(streams);
  for (int64_t &bound : bounds)
    bound += placement.getAddress();
  return {getRegion(placement.getSpace()), std::move(bounds)};
}

static std::optional<int64_t> findScalar(Value buffer, const PlacedMap &map) {
  auto constant = getWholeBuffer(buffer).getDefiningOp<ConstantOp>();
  if (!constant || map.shape.getNumElements() != 1)
    return std::nullopt;
  std::vector<uint8_t> storage;
  uint64_t value = 0;
  for (uint8_t byte : llvm::reverse(
           getBytes(constant.getData(), storage)
               .slice(map.address - *constant.getOffset(), map.bits / 8)))
    value = value << 8 | byte;
  return map.isUnsigned ? int64_t(value) : llvm::SignExtend64(value, map.bits);
}

static PlacedKernel place(ComputeOp op, const ArenaRegions &regions) {
  InputStageAttr in = op.getInput();
  OutputStageAttr out = op.getOutput();
  PlacedKernel placed{
      .kernel = op.getKernel(),
      .block = op.getBlocking().getShape(),
      .ifm = placeMap(op.getIfm(), regions, in.getIfmZp(), in.getIsUnsigned()),
      .ofm = placeMap(op.getOfm(), regions, out.getZp(), out.getIsUnsigned()),
      .input = {in.getSwap(), in.getMode(), in.getScale(), in.getShift(),
                in.getScaleB(), in.getRounding(), in.getShiftB()},
      .output = {out.getScale(), out.getShift(), out.getRounding(),
                 out.getMin(), out.getMax(), out.getSigmoid()},
      .blockDependency = op.getBlockdep().value_or(0)};
  llvm::copy(op.getWindow().getPad().asArrayRef(), placed.pad.begin());
  llvm::copy(op.getWindow().getOffset().asArrayRef(), placed.offset.begin());
  if (op.getIfm2()) {
    placed.ifm2 =
        placeMap(op.getIfm2(), regions, in.getIfm2Zp(), in.getIsUnsigned());
    placed.scalar = findScalar(op.getIfm2(), *placed.ifm2);
  }
  if (op.getWeights()) {
    placed.weights = placeStreams(op.getWeights(), op.getWeightBounds());
    placed.scales = placeStreams(op.getScales(), op.getScaleBounds());
  }
  if (op.getTable()) {
    placed.table = Placement(op.getTable()).getAddress();
    placed.tableBytes = op.getTable().getType().getStorageBytes();
  }
  return placed;
}

static PlacedTransfer place(DmaOp op) {
  Placement source(op.getSource()), destination(op.getDestination());
  PlacedTransfer placed{.source = getRegion(source.getSpace()),
                        .from = source.getAddress(),
                        .to = destination.getAddress(),
                        .bytes = op.getSource().getType().getStorageBytes()};
  if (destination.getSpace() != MemorySpace::Tables)
    placed.destination = getRegion(destination.getSpace());
  return placed;
}

/// The commands that perform `op`; none if it only names a buffer.
static SmallVector<Command> getCommands(CommandWriter &writer, Operation *op,
                                        const ArenaRegions &regions) {
  if (auto compute = dyn_cast<ComputeOp>(op))
    return writer.start(place(compute, regions));
  if (auto dma = dyn_cast<DmaOp>(op))
    return writer.start(place(dma));
  if (auto wait = dyn_cast<DmaWaitOp>(op))
    return {writer.waitForTransfers(wait.getUnfinished())};
  if (auto wait = dyn_cast<KernelWaitOp>(op))
    return {writer.waitForKernels(wait.getUnfinished())};
  return {};
}

/// For the last of `ops` that is a `BandOp`, if any is.
template <typename BandOp>
static BandAttr findBand(ArrayRef<Operation *> ops) {
  auto found = llvm::find_if(llvm::reverse(ops), llvm::IsaPred<BandOp>);
  if (found == ops.rend())
    return nullptr;
  auto op = cast<BandOp>(*found);
  TypedValue<BufferType> ring = op.getRing();
  int64_t index = 0;
  if constexpr (std::is_same_v<BandOp, ReceiveOp>)
    index = cast<BlockArgument>(ring.getDefiningOp<InputOp>().getTensor())
                .getArgNumber();
  else
    index = llvm::find_if(ring.getUsers(), llvm::IsaPred<OutputOp>)
                ->use_begin()
                ->getOperandNumber();
  BufferType type = ring.getType();
  Shape shape = type.getMapShape();
  return BandAttr::get(op.getContext(), index, Placement(ring).getAddress(),
                       type.getRollingRows() * shape.width * shape.depth *
                           type.getBits() / 8,
                       int64_t(op.getEnd()));
}

/// How many of `ops` run before the NPU pauses for a band. The transfers behind
/// their last computation can wait for the next stream.
static size_t findPause(ArrayRef<Operation *> ops) {
  size_t end = 0;
  bool pauses = false;
  for (auto [index, op] : llvm::enumerate(ops)) {
    if (isa<ComputeOp>(op) && pauses)
      return end;
    if (isa<ComputeOp>(op))
      end = index + 1;
    pauses |= end && isa<ReceiveOp, SendOp>(op);
  }
  return ops.size();
}

/// Puts the program for the first `count` of `rest` before `end`, if they do
/// anything.
static void buildProgram(ArrayRef<Operation *> rest, size_t count,
                         Operation *end, const Memories &memories,
                         DenseSet<Value> &replaced) {
  ArrayRef<Operation *> ops = rest.take_front(count);
  size_t idle =
      rest.drop_front(count).take_until(llvm::IsaPred<ComputeOp>).size();
  size_t lead = ops.take_until(llvm::IsaPred<ComputeOp>).size();
  if (llvm::none_of(ops, llvm::IsaPred<ComputeOp, DmaOp, OutputOp>))
    return;
  llvm::SetVector<Value> inputs = findInputs(ops, replaced);
  SmallVector<Value> outputs;
  SmallVector<int64_t> outputOffsets;
  for (Operation *op : ops) {
    if (auto output = dyn_cast<OutputOp>(op)) {
      outputs.push_back(output);
      outputOffsets.push_back(Placement(output.getBuffer()).getAddress());
    }
  }

  OpBuilder builder(end);
  Location loc = end->getParentOp()->getLoc();
  auto program = ProgramOp::create(
      builder, loc, ValueRange(outputs).getTypes(), inputs.getArrayRef(),
      llvm::map_to_vector(inputs, getOffset), outputOffsets,
      memories.arenaBytes, memories.fastScratchBytes, memories.constants);
  if (BandAttr band = findBand<ReceiveOp>(ops.take_front(lead)))
    program->setAttr(ProgramOp::kReceivesAttrName, band);
  // The last program has the whole output as a result, however early that left.
  SmallVector<Operation *> sends(
      rest.take_front(count + idle).drop_front(lead));
  if (count == rest.size())
    sends =
        llvm::map_to_vector(end->getBlock()->getOps<SendOp>(),
                            [](SendOp send) { return send.getOperation(); });
  if (BandAttr band = findBand<SendOp>(sends))
    program->setAttr(ProgramOp::kSendsAttrName, band);
  builder.createBlock(&program.getRegion());
  std::unique_ptr<CommandWriter> writer =
      findAccelerator(end)->createCommandWriter();
  ArenaRegions regions = getArenaRegions(end->getParentOp());
  for (Operation *op : ops) {
    SmallVector<Command> commands = getCommands(*writer, op, regions);
    IssueOp issue;
    // A scatter is more than one operation.
    for (ArrayRef<Command> left = commands; !left.empty();) {
      size_t length =
          left.take_while(std::mem_fn(&Command::isRegister)).size() + 1;
      issue = IssueOp::create(builder, op->getLoc(), left.take_front(length));
      left = left.drop_front(length);
    }
    if (auto compute = dyn_cast<ComputeOp>(op); compute && compute.getWeights())
      issue->setDiscardableAttr(kEncodingAttrName, getNeededEncoding(compute));
  }
  if (count < rest.size() && llvm::any_of(ops, llvm::IsaPred<DmaOp>))
    IssueOp::create(builder, loc, writer->waitForTransfers(0));
  IssueOp::create(builder, loc, writer->stop());
  for (auto [output, result] : llvm::zip_equal(outputs, program.getOutputs()))
    output.replaceAllUsesWith(result);
}

static LogicalResult buildPrograms(func::FuncOp function) {
  if (failed(verifyLevel(function, Level::Allocated)))
    return failure();
  FailureOr<std::array<int64_t, 3>> sizes = measureRegions(function);
  if (failed(sizes))
    return failure();
  auto [constantBytes, arenaBytes, fastScratchBytes] = *sizes;
  FailureOr<ElementsAttr> constants = joinConstants(function, constantBytes);
  if (failed(constants))
    return failure();

  editArgAttrs(function, [&](unsigned index, NamedAttrList &attrs) {
    attrs.set(kOffsetAttrName, Builder(function).getI64IntegerAttr(
                                   getOffset(function.getArgument(index))));
  });
  SmallVector<Operation *> lowered;
  DenseSet<Value> replaced;
  size_t first = 0;
  for (Operation &op : function.getOps()) {
    if (!isa<HostOp, func::ReturnOp>(op)) {
      lowered.push_back(&op);
      continue;
    }
    while (first < lowered.size()) {
      ArrayRef<Operation *> rest = ArrayRef(lowered).drop_front(first);
      size_t count = findPause(rest);
      buildProgram(rest, count, &op, {arenaBytes, fastScratchBytes, *constants},
                   replaced);
      first += count;
    }
    if (auto host = dyn_cast<HostOp>(op))
      host.setOffsets(
          ArrayRef<int64_t>(llvm::map_to_vector(host.getOutputs(), getOffset)));
  }
  for (Operation *op : llvm::reverse(lowered))
    op->erase();
  return success();
}

namespace {
struct ProgramRegistersPass
    : npu::impl::ProgramRegistersPassBase<ProgramRegistersPass> {
  void runOnOperation() override {
    if (failed(buildPrograms(getOperation())))
      signalPassFailure();
  }
};
} // namespace
