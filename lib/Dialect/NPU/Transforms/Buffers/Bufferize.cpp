//===- Bufferize.cpp - Spells a schedule out on buffers -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "TensorBuffers.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/Encoding.h"
#include "carina/Dialect/NPU/IR/Rows.h"
#include "carina/Dialect/NPU/Planning/Stripes.h"
#include "carina/Dialect/Utils/Constants.h"

#include "llvm/ADT/SetVector.h"

namespace carina::npu {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
/// The weights or the scales of one depth slice.
struct SliceStreams {
  Value view;
  /// Where all streams but the first begin in it.
  SmallVector<int64_t, 1> starts;
};

/// A pass whose stripes are being emitted.
struct PassState {
  PassOp pass;
  Fusion fusion;
  SmallVector<Span> slices;
  /// The rest is filled in at the first stripe.
  SmallVector<MapInBuffer, 2> inputs;
  MapInBuffer output;
  SmallVector<SliceStreams> weights, scales;
  /// The SRAM buffer for weights, and which slice it holds through which view.
  Value staging;
  std::optional<std::pair<size_t, Value>> staged;
  bool isStarted = false;
};

class Bufferizer {
public:
  Bufferizer(func::FuncOp function, TargetAttr target)
      : function(function),
        tensorOps(llvm::make_pointer_range(function.getOps())),
        builder(function.front().getTerminator()), buffers(function, builder),
        accelerator(target.getHardware()),
        sram(getSpace(target.getSystem().getSramRegion())),
        isOnlyFunction(llvm::hasSingleElement(
            function->getBlock()->getOps<func::FuncOp>())) {
    function.walk([&](PassOp pass) {
      if (pass.getWeightsAttr())
        for (ElementsAttr data :
             {pass.getWeightsAttr().getData(), pass.getScalesAttr().getData()})
          ++userCounts[data];
    });
  }

  LogicalResult run();

private:
  Value createConstant(Location loc, ElementsAttr data);
  bool isFetchedTogether(PassOp pass) const;
  void createStreams(PassState &state);
  LogicalResult prepare(PassState &state);
  Value stageWeights(PassState &state, size_t slice);
  void forgetTables();
  void loadTables(Location loc, ArrayRef<ElementsAttr> needed);
  Value getInputView(PassState &state, unsigned input, Span rows, size_t slice);
  void emitCompute(PassState &state, Span rows, size_t slice);
  void emitBand(const PassState &state, Span rows);
  LogicalResult emitPasses(ArrayRef<PassOp> passes);
  LogicalResult endStream(llvm::SetVector<Value> &made);

  func::FuncOp function;
  SmallVector<Operation *> tensorOps;
  OpBuilder builder;
  TensorBuffers buffers;
  const Accelerator &accelerator;
  MemorySpace sram;
  bool isOnlyFunction;
  /// How many passes have each blob of streams.
  DenseMap<Attribute, int> userCounts;
  /// The tables that the NPU holds, and their size together.
  DenseMap<Attribute, Value> tables;
  int64_t tableBytes = 0;
};
} // namespace

Value Bufferizer::createConstant(Location loc, ElementsAttr data) {
  int64_t bytes =
      data.getNumElements() * data.getElementType().getIntOrFloatBitWidth() / 8;
  return ConstantOp::create(
      builder, loc,
      BufferType::get(builder.getContext(), bytes, MemorySpace::Constants),
      data, nullptr);
}

/// Whether one transfer may bring a slice's weights and its scales. They must
/// then lie together, so no other pass can share either.
bool Bufferizer::isFetchedTogether(PassOp pass) const {
  auto fetches = pass->getAttrOfType<ArrayAttr>(kFetchesAttrName);
  return fetches && isOnlyFunction &&
         userCounts.at(pass.getWeightsAttr().getData()) == 1 &&
         userCounts.at(pass.getScalesAttr().getData()) == 1 &&
         llvm::any_of(fetches.getAsRange<FetchAttr>(), [](FetchAttr fetch) {
           return fetch.getWhat() == Fetched::Scales;
         });
}

/// Makes the constants of a convolution, and views of them for each slice.
void Bufferizer::createStreams(PassState &state) {
  PassOp pass = state.pass;
  Location loc = pass.getLoc();
  struct Kind {
    ElementsAttr data;
    ArrayRef<int64_t> bounds;
    int64_t perSlice;
    SmallVector<SliceStreams> &slices;

    Span getBytes(size_t slice) const {
      return {bounds[slice * perSlice], bounds[(slice + 1) * perSlice]};
    }
    void add(size_t slice, Value view) const {
      slices.push_back({view});
      for (int64_t bound : bounds.slice(slice * perSlice + 1, perSlice - 1))
        slices.back().starts.push_back(bound - getBytes(slice).begin);
    }
  };
  std::array kinds{
      Kind{pass.getWeightsAttr().getData(), pass.getWeightsAttr().getBounds(),
           accelerator.weightFormat.weightStreams, state.weights},
      Kind{pass.getScalesAttr().getData(), pass.getScalesAttr().getBounds(),
           accelerator.weightFormat.scaleStreams, state.scales}};
  auto slices = llvm::seq(state.slices.size());

  if (!isFetchedTogether(pass)) {
    for (const Kind &kind : kinds) {
      Value constant = createConstant(loc, kind.data);
      for (size_t slice : slices)
        kind.add(slice,
                 createView(builder, loc, constant, kind.getBytes(slice)));
    }
    return;
  }

  std::vector<uint8_t> bytes, storage;
  for (size_t slice : slices)
    for (const Kind &kind : kinds)
      llvm::append_range(bytes, getBytes(kind.data, storage)
                                    .slice(kind.getBytes(slice).begin,
                                           kind.getBytes(slice).size()));
  Value constant =
      createConstant(loc, getBlobAttr(pass.getContext(), "streams", bytes));
  Span span;
  for (size_t slice : slices) {
    for (const Kind &kind : kinds) {
      span = {span.end, span.end + kind.getBytes(slice).size()};
      kind.add(slice, createView(builder, loc, constant, span));
    }
  }
}

LogicalResult Bufferizer::prepare(PassState &state) {
  PassOp pass = state.pass;
  if (pass->hasAttr(kStreamedAttrName))
    return buffers.defineRing(pass, state.output.buffer);
  for (auto [index, input] : llvm::enumerate(state.fusion.inputs)) {
    FailureOr<MapInBuffer> buffer = buffers.getInput(pass, index, input.access);
    if (failed(buffer))
      return failure();
    state.inputs.push_back(*buffer);
  }
  FailureOr<MapInBuffer> output = buffers.defineOutput(pass, state.fusion);
  if (failed(output))
    return failure();
  state.output = *output;
  if (!hasWeights(state.fusion.kind))
    return success();

  if (!pass.getWeightsAttr())
    return emitError(pass.getLoc())
           << "these weights are not encoded (see npu-encode-weights)";
  createStreams(state);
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
  Value view =
      createView(builder, loc, state.staging, Span{0, getSize(source)});
  DmaOp::create(builder, loc, source, view);
  state.staged = {slice, view};
  return view;
}

void Bufferizer::forgetTables() {
  tables.clear();
  tableBytes = 0;
}

/// Called for every hardware operation or chain, even one without tables.
void Bufferizer::loadTables(Location loc, ArrayRef<ElementsAttr> needed) {
  int64_t missing = 0;
  for (ElementsAttr entries : needed)
    missing += tables.contains(entries) ? 0 : getTableBytes(entries);
  if (needed.empty() ? accelerator.tables.isShared
                     : tableBytes + missing > accelerator.tables.bytes)
    forgetTables();
  for (ElementsAttr entries : needed) {
    if (tables.contains(entries))
      continue;
    Value source = createConstant(loc, entries);
    Value slot =
        AllocOp::create(builder, loc,
                        BufferType::get(builder.getContext(), getSize(source),
                                        MemorySpace::Tables));
    DmaOp::create(builder, loc, source, slot);
    tableBytes += getSize(source);
    tables[entries] = slot;
  }
}

Value Bufferizer::getInputView(PassState &state, unsigned input, Span rows,
                               size_t slice) {
  const Fusion &fusion = state.fusion;
  Span channels{0, fusion.inputs[input].access.shape.depth};
  if (channels.size() > 1 && (fusion.kind == KernelKind::Depthwise ||
                              input >= fusion.core->getNumOperands()))
    channels = state.inputs[input].locate(state.slices[slice]);
  return state.inputs[input].getView(
      builder, state.pass.getLoc(),
      {fusion.getReach(input, 0).getInputs(rows),
       fusion.getReach(input, 1).getInputs({0, fusion.getOutputShape().width}),
       channels});
}

/// The hardware must be told the padding that a stripe really overlaps, or
/// where the first output of a resize lies in the stripe's input.
static WindowAttr getStripeWindow(const Fusion &fusion, Span rows) {
  if (!hasWindow(fusion.kind))
    return fusion.window;
  std::array<int64_t, 4> pad = {};
  std::array<int64_t, 2> offset = {};
  for (auto [axis, outputs] : llvm::enumerate(
           std::array{rows, Span{0, fusion.getOutputShape().width}})) {
    Reach reach = fusion.getReach(0, int(axis));
    Span padded = reach.getPaddedInputs(outputs);
    Span real = reach.getInputs(outputs);
    if (isResize(fusion.kind)) {
      offset[axis] = outputs.begin * reach.stride - reach.padBefore -
                     real.begin * reach.unit;
    } else {
      pad[2 * axis] = real.begin - padded.begin;
      pad[2 * axis + 1] = padded.end - real.end;
    }
  }
  return WindowAttr::get(fusion.core->getContext(), fusion.window.getAxis(0),
                         fusion.window.getAxis(1), pad, offset);
}

/// Hands each of a slice's fetches to the member that reads its constant. The
/// plan counts the maps of a whole chain.
static void distributeFetches(ArrayAttr fetches, size_t slice,
                              ArrayRef<ComputeOp> members,
                              ArrayRef<Value> maps) {
  for (ComputeOp member : members) {
    SmallVector<Attribute> own;
    for (FetchAttr fetch : fetches.getAsRange<FetchAttr>()) {
      Fetched what = fetch.getWhat();
      bool isOwn = member == members.front();
      if (size_t map = what == Fetched::Ifm2;
          what >= Fetched::Ifm && map < maps.size()) {
        isOwn = llvm::is_contained(member->getOperands(), maps[map]);
        what = member.getIfm() == maps[map] ? Fetched::Ifm : Fetched::Ifm2;
      }
      if (isOwn && fetch.getSlice() == int64_t(slice))
        own.push_back(FetchAttr::get(fetch.getContext(), what, fetch.getSlice(),
                                     fetch.getLead(), fetch.getKept()));
    }
    if (member == members.front() || !own.empty())
      member->setDiscardableAttr(kFetchesAttrName,
                                 ArrayAttr::get(fetches.getContext(), own));
  }
}

void Bufferizer::emitCompute(PassState &state, Span rows, size_t slice) {
  const Fusion &fusion = state.fusion;
  Location loc = state.pass.getLoc();
  Value weights, scales;
  SmallVector<int64_t> starts;
  if (hasWeights(fusion.kind)) {
    weights = stageWeights(state, slice);
    scales = state.scales[slice].view;
    starts = llvm::to_vector(llvm::concat<int64_t>(state.weights[slice].starts,
                                                   state.scales[slice].starts));
  }
  loadTables(fusion.table ? TableOp(fusion.table).getLoc() : loc,
             fusion.getTables());

  // By the values of the body that the members read.
  llvm::SmallDenseMap<Value, Value> views;
  for (unsigned input : fusion.getHardwareOrder())
    views[fusion.inputs[input].source] =
        getInputView(state, input, rows, slice);
  auto last = cast<TypedValue<BufferType>>(
      state.output.getView(builder, loc,
                           {rows,
                            {0, fusion.getOutputShape().width},
                            state.output.locate(state.slices[slice])}));
  SmallVector<Value, 4> results;
  for (ChainOp chain : state.pass.getOps<ChainOp>()) {
    results.push_back(ChainBufferOp::create(
        builder, chain.getLoc(),
        BufferType::get(builder.getContext(), last.getType().getShape(),
                        chain.getType().getElementType(), MemorySpace::Chain,
                        Layout::NHWC, 0)));
    views[chain] = results.back();
  }
  results.push_back(last);

  SmallVector<ComputeOp, 4> members;
  for (auto [member, result] : llvm::zip_equal(fusion.getMembers(), results)) {
    auto getInput = [&](bool isIfm2) {
      unsigned index = isIfm2 != member->inputStage.getSwap();
      return index < member->core->getNumOperands()
                 ? views.at(member->inputs[index].source)
                 : Value();
    };
    bool isHead = members.empty();
    members.push_back(ComputeOp::create(
        builder, isHead ? loc : member->core->getLoc(), member->kind,
        getInput(false), getInput(true), isHead ? weights : Value(),
        isHead ? scales : Value(), tables.lookup(member->getTable()), result,
        getStripeWindow(*member, rows), member->inputStage, member->outputStage,
        state.pass.getScheduleAttr().getBlocking(),
        starts.empty() || !isHead ? nullptr
                                  : builder.getDenseI64ArrayAttr(starts),
        /*blockdep=*/nullptr));
  }
  if (weights)
    members.front()->setDiscardableAttr(kEncodingAttrName,
                                        getNeededEncoding(members.front()));
  if (auto fetches = state.pass->getAttrOfType<ArrayAttr>(kFetchesAttrName);
      fetches && !state.isStarted)
    distributeFetches(
        fetches, slice, members,
        llvm::map_to_vector(fusion.getMapOrder(), [&](unsigned input) {
          return views.at(fusion.inputs[input].source);
        }));
}

static SmallVector<Stage> getStages(ArrayRef<PassState> states) {
  SmallVector<Stage> stages;
  // The first stage that writes each tensor, and the tensor's shape.
  llvm::SmallDenseMap<Value, std::pair<int, Shape>> tensors;
  for (const PassState &state : states) {
    PassOp pass = state.pass;
    const Fusion &fusion = state.fusion;
    int64_t height = fusion.getOutputShape().height;
    int64_t stripe = pass.getScheduleAttr().getStripe();
    Stage stage{height,
                stripe ? stripe : height,
                {},
                pass.getScheduleAttr().getUpward()};
    for (unsigned index : fusion.getHardwareOrder()) {
      auto tensor = tensors.find(pass.getOperand(index));
      if (tensor == tensors.end())
        continue;
      auto [writer, shape] = tensor->second;
      RowAccess rows = *RowAccess::get(fusion.inputs[index].access, shape);
      stage.inputs.push_back({writer, rows.follow(fusion.getReach(index, 0)),
                              rows.first, rows.pitch});
    }

    auto [tensor, shape, access] = getDestination(pass, fusion);
    // Only a tensor that no stage reads may be written in another order.
    RowAccess rows = RowAccess::get(*access, shape).value_or(RowAccess());
    int writer =
        tensors.try_emplace(tensor, stages.size(), shape).first->second.first;
    stage.output = {writer,
                    rows.first,
                    rows.pitch,
                    shape.getNumElements(),
                    pass.getRollingRows() == 0,
                    pass->hasAttr(kRecomputedAttrName)};
    stages.push_back(std::move(stage));
  }
  return stages;
}

/// The NPU's own memory does not outlast the pause.
void Bufferizer::emitBand(const PassState &state, Span rows) {
  PassOp pass = state.pass;
  int64_t end = *getTensorBytes(pass.getType()) /
                state.fusion.getOutputShape().height * rows.end;
  if (isa<BlockArgument>(pass.getOperand(0)))
    ReceiveOp::create(builder, pass.getLoc(), state.output.buffer, end);
  else
    SendOp::create(builder, pass.getLoc(), state.output.buffer, end);
  forgetTables();
}

/// The verifier of a cascade does not know that some rows are read again.
static LogicalResult verifyRecomputing(ArrayRef<PassOp> passes,
                                       ArrayRef<Stage> stages,
                                       const StripeOrder &order) {
  if (llvm::none_of(
          stages, [](const Stage &stage) { return stage.output.isRecomputed; }))
    return success();
  for (auto [op, live] : llvm::zip_equal(passes, order.liveElements)) {
    PassOp pass = op;
    Shape shape = getDestination(pass, getFusion(pass)).shape;
    if (pass.getRollingRows() &&
        pass.getRollingRows() * shape.width * shape.depth < live)
      return pass.emitOpError(
          "rolls through too few rows for what is computed anew");
  }
  return success();
}

static bool isRecomputedWell(PassOp pass) {
  if (!canBeRecomputed(pass) || !pass.getRollingRows())
    return false;
  ScheduleAttr next = cast<PassOp>(pass->getNextNode()).getScheduleAttr();
  return next.getSlice() &&
         next.getSlice() == pass.getScheduleAttr().getSlice();
}

/// Emits a cascade, or a single pass.
LogicalResult Bufferizer::emitPasses(ArrayRef<PassOp> passes) {
  PassOp last = passes.back();
  if (last.getRollingRows())
    return emitError(last.getLoc())
           << "this rolling result is in no cascade (see npu-form-cascades)";
  SmallVector<PassState, 1> states;
  for (PassOp pass : passes) {
    if (pass->hasAttr(kRecomputedAttrName) && !isRecomputedWell(pass))
      return pass.emitOpError(
          "can be recomputed only as a rolling 1x1 convolution, in the slices "
          "of the depthwise one behind it");
    if (pass->hasAttr(kStreamedAttrName) && last.getScheduleAttr().getUpward())
      return pass.emitOpError("cannot be streamed from the bottom up");
    Fusion fusion = getFusion(pass);
    states.push_back({pass, fusion,
                      splitEvenly(fusion.getOutputShape().depth,
                                  pass.getScheduleAttr().getSlice())});
  }
  SmallVector<Stage> stages = getStages(states);
  StripeOrder order = orderStripes(stages);
  LogicalResult result = verifyRecomputing(passes, stages, order);
  auto emit = [&](const Stripe &stripe, std::optional<size_t> only) {
    PassState &state = states[stripe.stage];
    if (succeeded(result) && !state.output.buffer)
      result = prepare(state);
    if (failed(result))
      return;
    if (state.pass->hasAttr(kStreamedAttrName))
      return emitBand(state, stripe.rows);
    for (Span rows :
         splitAtMultiples(stripe.rows, state.fusion.getRowGroup())) {
      for (size_t slice : llvm::seq(only.value_or(0),
                                    only ? *only + 1 : state.slices.size())) {
        emitCompute(state, rows, slice);
        state.isStarted |= slice + 1 == state.slices.size();
      }
    }
  };
  forEachTurn(
      stages, order.stripes,
      [&](int stage) { return states[stage].slices.size(); }, emit);
  if (failed(result))
    return failure();
  return buffers.allowOverlap(passes);
}

/// Hands the tensors that a stream has made to the CPU, the results first.
LogicalResult Bufferizer::endStream(llvm::SetVector<Value> &made) {
  forgetTables();
  SmallVector<Value> candidates(
      function.front().getTerminator()->getOperands());
  llvm::append_range(candidates, made);
  for (Value tensor : candidates)
    if (made.contains(tensor) &&
        llvm::any_of(tensor.getUsers(),
                     llvm::IsaPred<HostOp, func::ReturnOp>) &&
        failed(buffers.hand(tensor)))
      return failure();
  made.clear();
  return success();
}

LogicalResult Bufferizer::run() {
  llvm::SetVector<Value> made;
  for (Operation *op : tensorOps) {
    if (auto pass = dyn_cast<PassOp>(op); pass && failed(emitPasses(pass)))
      return failure();
    if (auto cascade = dyn_cast<CascadeOp>(op)) {
      if (failed(emitPasses(SmallVector<PassOp>(cascade.getOps<PassOp>()))))
        return failure();
      buffers.leave(cascade);
    }
    if (isa<PassOp, CascadeOp, AssembleOp>(op))
      made.insert_range(op->getResults());
    if (isa<HostOp, func::ReturnOp>(op) && failed(endStream(made)))
      return failure();
    if (auto host = dyn_cast<HostOp>(op))
      buffers.run(host);
  }
  for (Operation *op : llvm::reverse(tensorOps))
    if (!isa<HostOp, func::ReturnOp>(op))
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
