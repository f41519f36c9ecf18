//===- Levels.cpp - The borders between levels ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Analysis/Levels.h"

#include "carina/Dialect/NPU/Analysis/Aliasing.h"
#include "carina/Dialect/NPU/Analysis/Liveness.h"
#include "carina/Dialect/NPU/Analysis/Placement.h"
#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static bool belongsTo(Operation *op, Level level) {
  if (isa<HostOp>(op))
    return true;
  if (level == Level::Commands)
    return isa<ProgramOp>(op);
  if (level >= Level::Buffers)
    return isa<PlacedOpInterface, ChainBufferOp, OutputOp, ViewOp,
               ReinterpretOp, DmaOp, ComputeOp, DmaWaitOp, KernelWaitOp,
               ReceiveOp, SendOp>(op);
  if (isa<PassOp, AssembleOp, arith::ConstantOp>(op))
    return true;
  if (level == Level::Scheduled)
    return isa<CascadeOp>(op);
  return level == Level::Graph &&
         (isCore(op) || isa<RescaleOp, ClampOp, TableOp, FlipSignOp, PadOp,
                            ReshapeOp, ExtractOp>(op));
}

static StringRef describe(Level level) {
  switch (level) {
  case Level::Graph:
    return "graph operations (see convert-tosa-to-npu)";
  case Level::Packed:
    return "passes (see npu-pack-passes)";
  case Level::Scheduled:
    return "scheduled passes (see npu-plan)";
  case Level::Buffers:
    return "operations on buffers (see npu-bufferize)";
  case Level::Allocated:
    return "operations on allocated buffers (see npu-allocate)";
  case Level::Commands:
    return "programs (see npu-program-registers)";
  }
  llvm_unreachable("unknown level");
}

static LogicalResult refuse(Operation *op, Level level) {
  return emitError(op->getLoc()) << "expected only " << describe(level)
                                 << ", but found '" << op->getName() << "'";
}

static LogicalResult verifySignature(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() || !function.getNumResults())
    return emitError(function.getLoc())
           << "a model must be one block with at least one result";
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(),
                                            function.getResultTypes()))
    if (!getTensorBytes(type))
      return emitError(function.getLoc())
             << "inputs and outputs must be static tensors below 2 GiB, not "
             << type;
  if (auto hosts = function.getOps<HostOp>();
      !hosts.empty() && function->hasAttr(kSeparateIoAttrName))
    return emitError((*hosts.begin()).getLoc())
           << "this runs on the CPU, so inputs and outputs cannot have regions "
              "of their own";
  return verifyState(function);
}

static LogicalResult verifyTensors(Block &body, Level level) {
  for (auto constant : body.getOps<arith::ConstantOp>())
    if (auto data = dyn_cast<ElementsAttr>(constant.getValue());
        !data || !hasData(data))
      return emitError(constant.getLoc()) << "this constant has no tensor data";
  if (level == Level::Graph) {
    for (auto pass : body.getOps<PassOp>())
      if (pass.getScheduleAttr())
        return emitError(pass.getLoc())
               << "expected only " << describe(level)
               << ", but this pass has a schedule already";
    return success();
  }
  SmallVector<OpOperand *> uses =
      findUsesThatNeedCopies(cast<func::FuncOp>(body.getParentOp()));
  if (uses.empty())
    return success();
  Operation *user = uses.front()->getOwner();
  return emitError(user->getLoc())
         << (isa<func::ReturnOp>(user) ? "result " : "operand ")
         << uses.front()->getOperandNumber()
         << " needs a pass of its own (see npu-pack-passes)";
}

static LogicalResult verifySpace(Operation *op, MemorySpace space,
                                 const System &system) {
  if (space == MemorySpace::FastScratch && !system.hasDedicatedSram())
    return emitError(op->getLoc())
           << "memory mode '" << system.memoryMode << "' has no fast scratch";
  return success();
}

static LogicalResult verifyBlock(Operation *op, const Accelerator &accelerator,
                                 const Kernel &kernel, Shape block) {
  if (accelerator.isLegalBlock(kernel, block))
    return success();
  return emitError(op->getLoc())
         << "a block of " << block.height << "x" << block.width << "x"
         << block.depth << " is illegal or too large for this operation on "
         << accelerator.name;
}

static LogicalResult verifySchedule(PassOp pass, const Accelerator &accelerator,
                                    const System &system) {
  ScheduleAttr schedule = pass.getScheduleAttr();
  if (!schedule)
    return emitError(pass.getLoc())
           << "this pass has no schedule (see npu-plan)";
  Kernel kernel = getFusion(pass).getKernel();
  kernel.traversal = schedule.getBlocking().getTraversal();
  kernel.ofm.height =
      splitEvenly(kernel.ofm.height, schedule.getStripe()).front().size();
  kernel.ofm.depth =
      splitEvenly(kernel.ofm.depth, schedule.getSlice()).front().size();
  if (failed(verifySpace(pass, pass.getStorageAttr().getSpace(), system)))
    return failure();
  return verifyBlock(pass, accelerator, kernel,
                     schedule.getBlocking().getShape());
}

/// Whether `map` is some columns of a wider bricked one.
static bool isNarrowedBricks(TypedValue<BufferType> map) {
  return map && map.getType().getLayout() != Layout::NHWC &&
         cast<BufferType>(getWholeBuffer(map).getType()).getMapShape().width >
             1;
}

/// Checks a computation that continues none, with the rest of its chain.
static LogicalResult verifyChain(ComputeOp head,
                                 const Accelerator &accelerator) {
  Shape block = head.getBlocking().getShape();
  SmallVector<ComputeOp, 4> members = head.getChain();
  bool isTurned = accelerator.turnsColumns && block.width == 1 &&
                  readsAllChannels(head.getKind());
  SmallVector<Value, 4> written;
  for (ComputeOp member : members) {
    auto isUnwritten = [&](Value map) {
      return map && map.getDefiningOp<ChainBufferOp>() &&
             !llvm::is_contained(written, map);
    };
    bool isCopy = member.getKind() == KernelKind::AveragePool &&
                  member.getWindow() == WindowAttr::get(member.getContext());
    if (member != head &&
        (!member.continuesChain() ||
         !(isElementwise(member.getKind()) || isCopy) ||
         isUnwritten(member.getIfm()) || isUnwritten(member.getIfm2()) ||
         llvm::is_contained(written, member.getOfm()) ||
         member.getBlocking().getShape() != block ||
         member.getOfm().getType().getShape() !=
             head.getOfm().getType().getShape()))
      return emitError(member.getLoc())
             << "to continue a chain, this must be elementwise, read what the "
                "chain has written, and have its shape and block";
    written.push_back(member.getOfm());
    if (isTurned && (isNarrowedBricks(member.getIfm()) ||
                     isNarrowedBricks(member.getOfm()) ||
                     (member != head && isNarrowedBricks(member.getIfm2()))))
      return emitError(member.getLoc())
             << "with a block of one column, a bricked map must have no other "
                "column";
  }
  if (members.back().feedsChain() || std::ssize(members) > kMaxChainLength)
    return emitError(members.back().getLoc())
           << "a chain must end in memory, with its fourth member at the "
              "latest";
  return verifyBlock(head, accelerator, head.getKernel(), block);
}

static LogicalResult verifyBuffers(Block &body, const Accelerator &accelerator,
                                   const System &system) {
  SmallVector<Value> tensors(body.getArguments());
  for (auto host : body.getOps<HostOp>())
    llvm::append_range(tensors, host.getOutputs());
  for (Value tensor : tensors)
    if (llvm::count_if(tensor.getUsers(), llvm::IsaPred<InputOp>) != 1)
      return emitError(tensor.getLoc())
             << "each argument and each result of a CPU operator must be read "
                "by one 'npu.input'";

  for (Operation &op : body) {
    if (auto input = dyn_cast<InputOp>(op);
        input && input.getTensor().getDefiningOp<OutputOp>())
      return emitError(op.getLoc()) << "'npu.input' cannot read an output";
    if (auto alloc = dyn_cast<AllocOp>(op);
        alloc && failed(verifySpace(alloc, alloc.getType().getSpace(), system)))
      return failure();
    auto compute = dyn_cast<ComputeOp>(op);
    if (!compute)
      continue;
    if (isStep(compute) && failed(verifyChain(compute, accelerator)))
      return failure();
    if (auto before = dyn_cast_if_present<ComputeOp>(op.getPrevNode());
        !isStep(compute) && !(before && before.feedsChain()))
      return emitError(op.getLoc()) << "this reads a chaining buffer, so it "
                                       "must follow its chain directly";
  }
  return success();
}

/// Checks that no step reads a byte of the donor that `alloc` has overwritten.
static LogicalResult verifyOverlap(AllocOp alloc, ArrayRef<Operation *> steps) {
  Span written{INT64_MAX, 0};
  for (Operation *step : steps) {
    auto compute = dyn_cast<ComputeOp>(step);
    if (!compute)
      return emitError(alloc.getLoc())
             << "an overlap cannot last beyond its command stream";
    SmallVector<ComputeOp, 4> members = compute.getChain();
    if (Value ofm = members.back().getOfm(); getWholeBuffer(ofm) == alloc)
      for (const ByteRange &range : Placement(ofm).getRanges())
        written = {std::min(written.begin, range.bytes.begin),
                   std::max(written.end, range.bytes.end)};
    for (ComputeOp member : members)
      for (Value input : {member.getIfm(), member.getIfm2()})
        if (input && getWholeBuffer(input) == alloc.getDonor() &&
            overlap(Placement(input).getRanges(),
                    ByteRange{alloc.getType().getSpace(), written}))
          return emitError(step->getLoc())
                 << "this reads bytes that an overlapping buffer has "
                    "overwritten";
  }
  return success();
}

/// Checks that each buffer of the arena lies wholly in the region that it
/// belongs to, as far as the state goes.
static LogicalResult verifyStateRegion(func::FuncOp function) {
  if (!getStateFill(function))
    return success();
  ArenaRegions regions = getArenaRegions(function);
  for (auto op : function.getOps<PlacedOpInterface>()) {
    BufferType type = op.getBuffer().getType();
    if (type.getSpace() != MemorySpace::Arena || type.getStorageBytes() == 0)
      continue;
    bool isState = holdsState(op.getBuffer());
    for (int64_t byte : {int64_t{0}, type.getStorageBytes() - 1})
      if (isState != (regions.locate(*op.getOffset() + byte).first ==
                      regions.getStateRegion()))
        return emitError(op.getLoc())
               << "the state, and nothing else, must lie in the region at '"
               << kStateOffsetAttrName << "'";
  }
  return success();
}

static LogicalResult verifyOffsets(func::FuncOp function,
                                   const TableMemory &tables) {
  for (auto op : function.getOps<PlacedOpInterface>())
    if (!op.getOffset())
      return emitError(op.getLoc())
             << "this buffer has no offset (see npu-allocate)";
  if (failed(verifyStateRegion(function)))
    return failure();

  Liveness liveness(function);
  for (MemorySpace space :
       {MemorySpace::Arena, MemorySpace::FastScratch, MemorySpace::Tables}) {
    LiveBuffers buffers = liveness.getBuffers(space);
    if (space == MemorySpace::Arena) {
      llvm::append_range(buffers.ops, liveness.getSeparateBuffers().ops);
      llvm::append_range(buffers.requests,
                         liveness.getSeparateBuffers().requests);
    }
    auto offsets = llvm::map_to_vector(
        buffers.ops, [](PlacedOpInterface op) { return *op.getOffset(); });
    if (auto collision = findCollision(buffers.requests, offsets)) {
      InFlightDiagnostic error =
          emitError(buffers.ops[collision->second]->getLoc())
          << "this buffer overlaps another that is alive at the same time";
      error.attachNote(buffers.ops[collision->first]->getLoc())
          << "the other buffer";
      return error;
    }
    for (auto [op, request] : llvm::zip_equal(buffers.ops, buffers.requests))
      if (request.donor >= 0 &&
          request.meets(buffers.requests[request.donor]) &&
          failed(verifyOverlap(
              cast<AllocOp>(op),
              liveness.getSteps()
                  .take_front(buffers.requests[request.donor].last + 1)
                  .drop_front(request.first))))
        return failure();
    for (auto [op, request, offset] :
         llvm::zip_equal(buffers.ops, buffers.requests, offsets))
      if (space == MemorySpace::Tables &&
          (offset % request.alignment || offset + request.size > tables.bytes))
        return emitError(op->getLoc())
               << "a table must be aligned to its size and within the "
               << tables.bytes << " bytes that " << tables.name
               << " has for them";
  }
  return success();
}

LogicalResult npu::verifyLevel(func::FuncOp function, Level level) {
  if (function.getBody().hasOneBlock())
    for (Operation &op : function.getOps())
      if (!isa<func::ReturnOp>(op) && !belongsTo(&op, level))
        return refuse(&op, level);
  if (failed(verifySignature(function)))
    return failure();
  Block &body = function.front();
  if (level < Level::Buffers && failed(verifyTensors(body, level)))
    return failure();
  if (level < Level::Scheduled || level == Level::Commands)
    return success();

  FailureOr<TargetAttr> target = lookUpTarget(function);
  if (failed(target))
    return failure();
  const Accelerator &accelerator = target->getHardware();
  System system = target->getSystem();
  if (level == Level::Scheduled) {
    WalkResult walk = function.walk([&](PassOp pass) -> WalkResult {
      return verifySchedule(pass, accelerator, system);
    });
    return failure(walk.wasInterrupted());
  }
  if (failed(verifyBuffers(body, accelerator, system)))
    return failure();
  return level == Level::Allocated ? verifyOffsets(function, accelerator.tables)
                                   : success();
}
