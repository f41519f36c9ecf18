//===- Bufferize.cpp - Spells a schedule out on buffers -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/Fusion.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace carina::npu {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

using Buffer = TypedValue<BufferType>;

namespace {
/// The weights or the scales of one depth slice.
struct SliceStreams {
  Value view;
  /// Where the second core's stream begins in it.
  int64_t secondCore = 0;
};

/// A pass whose stripes are being emitted.
struct PassState {
  PassOp pass;
  Fusion fusion;
  SmallVector<Span> slices;
  /// The rest is filled in at the first stripe.
  SmallVector<Value, 2> inputs;
  Value output;
  SmallVector<SliceStreams> weights, scales;
  /// The SRAM buffer for weights, and which slice it holds through which view.
  Value staging;
  std::optional<std::pair<size_t, Value>> staged;
};

class Bufferizer {
public:
  Bufferizer(func::FuncOp function, TargetAttr target)
      : function(function), builder(function.front().getTerminator()),
        accelerator(target.getHardware()),
        sram(getSpace(target.getSystem().getSramRegion())) {}

  LogicalResult run();

private:
  Value createView(Location loc, Value buffer, ArrayRef<Span> box);
  Value createConstant(Location loc, ElementsAttr data);
  FailureOr<Value> getInput(PassOp pass, unsigned index, Shape shape);
  FailureOr<Value> getOutput(const PassState &state);
  template <typename AttrT>
  FailureOr<SmallVector<SliceStreams>> getStreams(const PassState &state,
                                                  AttrT attr);
  LogicalResult prepare(PassState &state);
  Value stageWeights(PassState &state, size_t slice);
  Value loadTable(TableOp table);
  void emitCompute(PassState &state, Span rows, size_t slice);
  LogicalResult emitPasses(ArrayRef<PassOp> passes);

  func::FuncOp function;
  OpBuilder builder;
  const Accelerator &accelerator;
  MemorySpace sram;
  DenseMap<Value, Buffer> buffers;
  /// The tables that SHRAM holds, and their size together.
  DenseMap<Attribute, Value> tables;
  int64_t tableBytes = 0;
};
} // namespace

static BufferType getBufferType(Value tensor, Shape shape, MemorySpace space,
                                Layout layout = Layout::NHWC,
                                int64_t rollingRows = 0) {
  return BufferType::get(
      tensor.getContext(), {shape.height, shape.width, shape.depth},
      getElementTypeOrSelf(tensor), space, layout, rollingRows);
}

Value Bufferizer::createView(Location loc, Value buffer, ArrayRef<Span> box) {
  auto type = cast<BufferType>(buffer.getType());
  SmallVector<int64_t, 3> origin, shape;
  for (Span span : box) {
    origin.push_back(span.begin);
    shape.push_back(span.size());
  }
  BufferType viewType = type.withShape(shape);
  if (viewType == type && type.isFeatureMap())
    return buffer;
  return ViewOp::create(builder, loc, viewType, buffer, origin);
}

Value Bufferizer::createConstant(Location loc, ElementsAttr data) {
  int64_t bytes =
      data.getNumElements() * data.getElementType().getIntOrFloatBitWidth() / 8;
  return ConstantOp::create(
      builder, loc,
      BufferType::get(builder.getContext(), bytes, MemorySpace::Constants),
      data, nullptr);
}

FailureOr<Value> Bufferizer::getInput(PassOp pass, unsigned index,
                                      Shape shape) {
  Value tensor = pass.getOperand(index);
  if (auto constant = tensor.getDefiningOp<arith::ConstantOp>())
    return Value(
        ConstantOp::create(builder, constant.getLoc(),
                           getBufferType(tensor, shape, MemorySpace::Constants),
                           cast<ElementsAttr>(constant.getValue()), nullptr));

  Buffer buffer = buffers.at(tensor);
  BufferType type = buffer.getType();
  if (type.getMapShape() == shape)
    return Value(buffer);
  if (type.getLayout() != Layout::NHWC)
    return emitError(pass.getLoc())
           << "operand " << index << " is reshaped, so it must be NHWC";
  return Value(ReinterpretOp::create(
      builder, pass.getLoc(),
      type.withShape({shape.height, shape.width, shape.depth}), buffer));
}

FailureOr<Value> Bufferizer::getOutput(const PassState &state) {
  PassOp pass = state.pass;
  StorageAttr storage = pass.getStorageAttr();
  BufferType type =
      getBufferType(pass, state.fusion.getOutputShape(), storage.getSpace(),
                    storage.getLayout(), storage.getRolling());
  std::optional<unsigned> inPlace = pass.getScheduleAttr().getInPlace();
  if (!inPlace)
    return Value(AllocOp::create(builder, pass.getLoc(), type));

  Value tensor = pass.getOperand(*inPlace);
  Buffer buffer = buffers.lookup(tensor);
  if (!buffer || buffer.getType() != type)
    return emitError(pass.getLoc()) << "cannot work in place: operand "
                                    << *inPlace << " is not stored as " << type;
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = function.front().findAncestorOpInBlock(*use.getOwner());
    if (user == pass ? state.inputs[use.getOperandNumber()] != buffer
                     : !isa<InputOp>(user) && pass->isBeforeInBlock(user))
      return emitError(pass.getLoc()) << "cannot work in place: operand "
                                      << *inPlace << " is still needed";
  }
  return Value(buffer);
}

template <typename AttrT>
FailureOr<SmallVector<SliceStreams>>
Bufferizer::getStreams(const PassState &state, AttrT attr) {
  Location loc = state.pass->getLoc();
  if (!attr)
    return emitError(loc)
           << "these weights are not encoded (see npu-encode-weights)";
  ArrayRef<int64_t> bounds = attr.getBounds();
  size_t cores = accelerator.cores;
  if (bounds.size() != state.slices.size() * cores + 1)
    return emitError(loc) << "expected streams for " << state.slices.size()
                          << " slice(s) on " << cores << " core(s), but found "
                          << bounds.size() - 1;
  for (size_t first = 0; first + 1 < bounds.size(); first += cores)
    if (bounds[first] == bounds[first + 1])
      return emitError(loc) << "the first core's stream is empty";

  Value constant = createConstant(loc, attr.getData());
  SmallVector<SliceStreams> slices;
  for (; bounds.size() > 1; bounds = bounds.drop_front(cores))
    slices.push_back({createView(loc, constant, Span{bounds[0], bounds[cores]}),
                      bounds[1] - bounds[0]});
  return slices;
}

LogicalResult Bufferizer::prepare(PassState &state) {
  PassOp pass = state.pass;
  for (auto [index, input] : llvm::enumerate(state.fusion.inputs)) {
    FailureOr<Value> buffer = getInput(pass, index, input.shape);
    if (failed(buffer))
      return failure();
    state.inputs.push_back(*buffer);
  }
  FailureOr<Value> output = getOutput(state);
  if (failed(output))
    return failure();
  state.output = *output;
  buffers[pass] = cast<Buffer>(*output);
  if (!hasWeights(state.fusion.kind))
    return success();

  auto weights = getStreams(state, pass.getWeightsAttr());
  if (failed(weights))
    return failure();
  auto scales = getStreams(state, pass.getScalesAttr());
  if (failed(scales))
    return failure();
  state.weights = std::move(*weights);
  state.scales = std::move(*scales);
  return success();
}

static int64_t getSize(Value bytes) {
  return cast<BufferType>(bytes.getType()).getShape().front();
}

Value Bufferizer::stageWeights(PassState &state, size_t slice) {
  Value source = state.weights[slice].view;
  ScheduleAttr schedule = state.pass.getScheduleAttr();
  if (schedule.getBuffering() == Buffering::None)
    return source;
  if (state.staged && state.staged->first == slice)
    return state.staged->second;

  Location loc = state.pass.getLoc();
  if (!state.staging) {
    int64_t largest = 0;
    for (const SliceStreams &streams : state.weights)
      largest = std::max(largest, getSize(streams.view));
    auto alloc = AllocOp::create(
        builder, loc, BufferType::get(builder.getContext(), largest, sram));
    alloc.setDoubleBuffered(schedule.getBuffering() == Buffering::Double);
    alloc.setPrefetched(schedule.getPrefetch());
    state.staging = alloc;
  }
  Value view = createView(loc, state.staging, Span{0, getSize(source)});
  DmaOp::create(builder, loc, source, view);
  state.staged = {slice, view};
  return view;
}

/// Called for every hardware operation, with null if it has no table.
Value Bufferizer::loadTable(TableOp table) {
  auto forgetTables = [&] {
    tables.clear();
    tableBytes = 0;
  };
  if (!table) {
    if (accelerator.sharesTableBanks())
      forgetTables();
    return nullptr;
  }
  if (Value loaded = tables.lookup(table.getEntries()))
    return loaded;

  Value source = createConstant(table.getLoc(), table.getEntries());
  int64_t bytes = getSize(source);
  if (tableBytes + bytes > kTableBanks * kBankBytes)
    forgetTables();
  Value slot = AllocOp::create(
      builder, table.getLoc(),
      BufferType::get(builder.getContext(), bytes, MemorySpace::Shram));
  DmaOp::create(builder, table.getLoc(), source, slot);
  tableBytes += bytes;
  return tables[table.getEntries()] = slot;
}

void Bufferizer::emitCompute(PassState &state, Span rows, size_t slice) {
  const Fusion &fusion = state.fusion;
  Location loc = state.pass.getLoc();
  Span columns{0, fusion.getOutputShape().width};
  Span channels = state.slices[slice];

  Value weights, scales;
  DenseI64ArrayAttr secondCore;
  if (hasWeights(fusion.kind)) {
    weights = stageWeights(state, slice);
    scales = state.scales[slice].view;
    if (accelerator.cores == 2)
      secondCore = builder.getDenseI64ArrayAttr(
          {state.weights[slice].secondCore, state.scales[slice].secondCore});
  }
  Value table = loadTable(fusion.table);

  SmallVector<unsigned, 2> order = fusion.getHardwareOrder();
  std::array<Value, 2> inputs;
  for (auto [view, index] : llvm::zip(inputs, order)) {
    Span allChannels{0, fusion.inputs[index].shape.depth};
    view = createView(
        loc, state.inputs[index],
        {fusion.getReach(index, 0).getInputs(rows),
         fusion.getReach(index, 1).getInputs(columns),
         fusion.kind == KernelKind::Depthwise ? channels : allChannels});
  }

  // The hardware must be told the padding that this stripe really overlaps.
  std::array<int64_t, 4> pad;
  for (auto [axis, outputs] : llvm::enumerate(std::array{rows, columns})) {
    Reach reach = fusion.getReach(order.front(), axis);
    Span padded = reach.getPaddedInputs(outputs);
    Span real = reach.getInputs(outputs);
    pad[2 * axis] = real.begin - padded.begin;
    pad[2 * axis + 1] = padded.end - real.end;
  }
  auto window = WindowAttr::get(builder.getContext(), fusion.window.getAxis(0),
                                fusion.window.getAxis(1), pad);

  ComputeOp::create(builder, loc, fusion.kind, inputs[0], inputs[1], weights,
                    scales, table,
                    createView(loc, state.output, {rows, columns, channels}),
                    window, fusion.inputStage, fusion.outputStage,
                    state.pass.getScheduleAttr().getBlocking(), secondCore,
                    /*blockdep=*/nullptr);
}

/// Emits a cascade, or a single pass.
LogicalResult Bufferizer::emitPasses(ArrayRef<PassOp> passes) {
  PassOp last = passes.back();
  if (last.getRollingRows())
    return emitError(last.getLoc())
           << "this rolling result is in no cascade (see npu-form-cascades)";
  SmallVector<PassState, 1> states;
  for (PassOp pass : passes) {
    Fusion fusion = getFusion(pass);
    states.push_back({pass, fusion,
                      splitEvenly(fusion.getOutputShape().depth,
                                  pass.getScheduleAttr().getSlice())});
  }
  for (const Stripe &stripe : orderStripes(getStages(passes)).stripes) {
    PassState &state = states[stripe.stage];
    if (!state.output && failed(prepare(state)))
      return failure();
    for (size_t slice = 0; slice < state.slices.size(); ++slice)
      emitCompute(state, stripe.rows, slice);
  }
  return success();
}

LogicalResult Bufferizer::run() {
  Block &body = function.front();
  auto tensorOps =
      llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  for (Value argument : body.getArguments())
    buffers[argument] = InputOp::create(
        builder, argument.getLoc(),
        getBufferType(argument, getMapShape(argument), MemorySpace::Arena),
        argument, nullptr);

  for (Operation *op : tensorOps) {
    if (auto pass = dyn_cast<PassOp>(op); pass && failed(emitPasses(pass)))
      return failure();
    if (auto cascade = dyn_cast<CascadeOp>(op)) {
      SmallVector<PassOp> passes(cascade.getOps<PassOp>());
      if (failed(emitPasses(passes)))
        return failure();
      buffers.insert({cascade, buffers.lookup(passes.back())});
    }
  }

  for (OpOperand &result : body.getTerminator()->getOpOperands()) {
    Value tensor = result.get();
    Buffer buffer = buffers.at(tensor);
    if (buffer.getType().getSpace() != MemorySpace::Arena ||
        buffer.getType().getLayout() != Layout::NHWC)
      return emitError(tensor.getLoc())
             << "a result of the model must be NHWC and in the arena";
    result.set(
        OutputOp::create(builder, tensor.getLoc(), tensor.getType(), buffer));
  }
  for (Operation *op : llvm::reverse(tensorOps))
    op->erase();
  return success();
}

namespace {
struct BufferizePass : npu::impl::BufferizePassBase<BufferizePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyLevel(function, Level::Scheduled)) ||
        failed(Bufferizer(function, *lookUpTarget(function)).run()))
      signalPassFailure();
  }
};
} // namespace
