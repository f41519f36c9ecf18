//===- PrefetchWeights.cpp - Carries out a plan's fetches -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "llvm/ADT/MapVector.h"

#include "LoadTables.h"
#include "TensorBuffers.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/Liveness.h"
#include "carina/Dialect/Utils/Constants.h"

#include <deque>

namespace carina::npu {
#define GEN_PASS_DEF_PREFETCHWEIGHTSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

using Buffer = TypedValue<BufferType>;

namespace {
/// What computations read now, and the constant that it is or is filled from.
struct Reading {
  Buffer read, source;
  DmaOp transfer;
};

/// A copy of a constant in SRAM.
struct Copy {
  SmallVector<Reading, 1> readings;
  Fetched what;
  /// The steps from which it is alive, that first reads it, and that last does.
  int64_t first, use, last;

  Buffer getSource() const { return readings.front().source; }
  int64_t getBytes() const { return getSource().getType().getStorageBytes(); }
};

class Prefetching {
public:
  Prefetching(func::FuncOp function, MemorySpace sram);

  LogicalResult collect(bool withScales);
  void apply();

private:
  void add(int64_t step, FetchAttr fetch, const Reading &reading);
  void redirect(const Copy &copy, Value old, Buffer buffer);
  void create(ArrayRef<Copy> copies);

  MemorySpace sram;
  SmallVector<Operation *> steps;
  llvm::MapVector<Operation *, int64_t> stepOf;
  /// For each step, the first of its command stream.
  SmallVector<int64_t> streamStarts;
  SmallVector<Copy> copies;
  /// The current stream's latest copy of each constant: of a map by its data,
  /// and of streams by their bytes.
  DenseMap<std::pair<Attribute, ArrayRef<uint8_t>>, size_t> latest;
  std::deque<std::vector<uint8_t>> splats;
  DenseSet<Value> replaced;
};
} // namespace

static Buffer getOperand(ComputeOp op, Fetched what) {
  switch (what) {
  case Fetched::Weights:
    return op.getWeights();
  case Fetched::Scales:
    return op.getScales();
  case Fetched::Ifm:
    return op.getIfm();
  case Fetched::Ifm2:
    return op.getIfm2();
  }
  llvm_unreachable("unknown constant");
}

/// Nothing unless `operand` is a constant, or is filled from one once.
static std::optional<Reading> findReading(Buffer operand) {
  if (!operand)
    return std::nullopt;
  if (operand.getType().isFeatureMap())
    operand = cast<Buffer>(getWholeBuffer(operand));
  auto isConstant = [](Value buffer) {
    return bool(getWholeBuffer(buffer).getDefiningOp<ConstantOp>());
  };
  if (isConstant(operand))
    return Reading{operand, operand, nullptr};
  auto others = llvm::filter_to_vector(operand.getUsers(), [](Operation *user) {
    return !isa<ComputeOp>(user);
  });
  auto dma = others.size() == 1 ? dyn_cast<DmaOp>(others.front()) : nullptr;
  if (!dma || !isConstant(dma.getSource()))
    return std::nullopt;
  return Reading{operand, dma.getSource(), dma};
}

/// Where some bytes begin in their constant.
static int64_t getStart(Value bytes) {
  auto view = bytes.getDefiningOp<ViewOp>();
  return view ? view.getOrigin().front() + getStart(view.getSource()) : 0;
}

Prefetching::Prefetching(func::FuncOp function, MemorySpace sram) : sram(sram) {
  for (Operation &op : function.getOps()) {
    if (isa<ComputeOp, HostOp>(op))
      stepOf[&op] = std::ssize(steps) - !isStep(&op);
    if (!isStep(&op))
      continue;
    bool continues = !steps.empty() && !isa<HostOp>(steps.back());
    streamStarts.push_back(continues ? streamStarts.back() : std::ssize(steps));
    steps.push_back(&op);
  }
}

void Prefetching::add(int64_t step, FetchAttr fetch, const Reading &reading) {
  BufferType type = reading.source.getType();
  ElementsAttr data =
      getWholeBuffer(reading.source).getDefiningOp<ConstantOp>().getData();
  std::pair<Attribute, ArrayRef<uint8_t>> key;
  if (type.isFeatureMap())
    key.first = data;
  else
    key.second = getBytes(data, splats.emplace_back())
                     .slice(getStart(reading.source), type.getShape().front());

  auto [entry, isNew] = latest.try_emplace(key);
  if (isNew || !fetch.getKept() ||
      copies[entry->second].getSource().getType() != type) {
    entry->second = copies.size();
    copies.push_back({{},
                      fetch.getWhat(),
                      std::max(step - fetch.getLead(), streamStarts[step]),
                      step,
                      step});
  }
  Copy &copy = copies[entry->second];
  copy.readings.push_back(reading);
  if (!type.isFeatureMap())
    for (Operation *user : reading.read.getUsers())
      copy.last = std::max(copy.last, stepOf.lookup(user));
}

LogicalResult Prefetching::collect(bool withScales) {
  for (auto [op, step] : stepOf) {
    auto compute = dyn_cast<ComputeOp>(op);
    if (!compute) {
      latest.clear();
      continue;
    }
    auto fetches = cast_if_present<ArrayAttr>(op->removeAttr(kFetchesAttrName));
    if (!fetches)
      continue;
    for (FetchAttr fetch : fetches.getAsRange<FetchAttr>()) {
      std::optional<Reading> reading =
          findReading(getOperand(compute, fetch.getWhat()));
      if (!reading)
        return op->emitOpError()
               << "has no constant " << stringifyFetched(fetch.getWhat())
               << " to fetch";
      if ((withScales || fetch.getWhat() != Fetched::Scales) &&
          replaced.insert(reading->read).second)
        add(step, fetch, *reading);
    }
  }
  return success();
}

static BufferType moveTo(BufferType type, MemorySpace space) {
  return BufferType::get(type.getContext(), type.getShape(),
                         type.getElementType(), space, type.getLayout(),
                         type.getRollingRows());
}

/// Lets the steps that `copy` serves read `buffer` in place of `old`, through
/// whatever views they have.
void Prefetching::redirect(const Copy &copy, Value old, Buffer buffer) {
  for (OpOperand &use : llvm::make_early_inc_range(old.getUses())) {
    Operation *user = use.getOwner();
    if (isa<ComputeOp>(user)) {
      int64_t step = stepOf.lookup(user);
      if (step >= copy.use && streamStarts[step] == streamStarts[copy.use])
        use.set(buffer);
    } else if (isa<ViewOp, ReinterpretOp>(user) &&
               buffer.getType().isFeatureMap()) {
      OpBuilder builder(user->getContext());
      builder.setInsertionPointAfterValue(buffer);
      Operation *view = builder.clone(*user);
      view->setOperand(0, buffer);
      auto result = cast<Buffer>(view->getResult(0));
      result.setType(moveTo(result.getType(), sram));
      redirect(copy, user->getResult(0), result);
    }
  }
}

/// Gives `copies` one buffer. Those that lie together get one transfer too.
void Prefetching::create(ArrayRef<Copy> copies) {
  const Copy &head = copies.front();
  Location loc = steps[head.use]->getLoc();
  int64_t bytes = 0;
  for (const Copy &copy : copies) {
    moveToFront(copy.getSource());
    bytes += copy.getBytes();
  }
  OpBuilder builder(steps[head.first]);
  BufferType type = moveTo(head.getSource().getType(), sram);
  Value buffer = AllocOp::create(
      builder, loc, copies.size() > 1 ? type.withShape(bytes) : type);
  SmallVector<Value, 2> parts{buffer};
  if (copies.size() > 1)
    parts = {createView(builder, loc, buffer, Span{0, head.getBytes()}),
             createView(builder, loc, buffer, Span{head.getBytes(), bytes})};

  builder.setInsertionPoint(steps[std::min(head.first + 1, head.use)]);
  Value whole = getWholeBuffer(head.getSource());
  Value tail = copies.back().getSource();
  int64_t start = copies.size() > 1 ? getStart(head.getSource()) : 0;
  if (copies.size() > 1 && getWholeBuffer(tail) == whole &&
      getStart(tail) == start + head.getBytes())
    DmaOp::create(builder, loc,
                  createView(builder, loc, whole, Span{start, start + bytes}),
                  buffer);
  else
    for (auto [copy, part] : llvm::zip_equal(copies, parts))
      DmaOp::create(builder, loc, copy.getSource(), part);

  for (auto [copy, part] : llvm::zip_equal(copies, parts)) {
    for (Reading reading : copy.readings) {
      if (reading.transfer)
        reading.transfer.erase();
      redirect(copy, reading.read, cast<Buffer>(part));
    }
  }
}

void Prefetching::apply() {
  for (ArrayRef<Copy> rest = copies; !rest.empty();) {
    auto getLife = [](const Copy &copy) {
      return std::tie(copy.first, copy.use, copy.last);
    };
    bool isPair = rest.size() > 1 && rest[0].what == Fetched::Weights &&
                  rest[1].what == Fetched::Scales &&
                  getLife(rest[0]) == getLife(rest[1]);
    create(rest.take_front(1 + isPair));
    rest = rest.drop_front(1 + isPair);
  }
}

/// Removes the buffers and views that copies have taken the place of.
static void eraseUnusedBuffers(func::FuncOp function) {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isa<AllocOp, ConstantOp, ViewOp, ReinterpretOp>(op) && op.use_empty())
      op.erase();
}

namespace {
struct PrefetchWeightsPass
    : npu::impl::PrefetchWeightsPassBase<PrefetchWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyLevel(function, Level::Buffers)))
      return signalPassFailure();
    TargetAttr target = *lookUpTarget(function);
    function->setAttr(kPrefetchedAttrName, UnitAttr::get(&getContext()));
    if (const TableMemory &tables = target.getHardware().tables;
        !tables.isShared)
      loadTablesEarly(function, tables);

    Prefetching prefetching(function,
                            getSpace(target.getSystem().getSramRegion()));
    if (failed(prefetching.collect(promoteScales)))
      return signalPassFailure();
    prefetching.apply();
    eraseUnusedBuffers(function);
  }
};
} // namespace
