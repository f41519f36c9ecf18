//===- KernelBuilder.cpp - Building a kernel's IR -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "KernelBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

Type clgpu::getLanesType(Type element, int64_t lanes) {
  return lanes == 1 ? element : VectorType::get(lanes, element);
}

Numbers CodeBuilder::wrap(ValueRange values) {
  Numbers numbers;
  for (Value value : values)
    numbers.emplace_back(*this, value);
  return numbers;
}

Number CodeBuilder::integer(int64_t value) {
  return getConstant(*this, getI32Type(), static_cast<double>(value));
}

Number CodeBuilder::getLaneNumbers(int64_t lanes) {
  auto numbers = llvm::to_vector(llvm::seq(static_cast<int32_t>(lanes)));
  return {*this, arith::ConstantOp::create(*this, getI32VectorAttr(numbers))};
}

Number CodeBuilder::asInteger(Number number) {
  return Value(number) ? number : integer(*number.getConstant());
}

Number CodeBuilder::globalId(int64_t axis) {
  return {*this, GlobalIdOp::create(*this, getI32Type(), axis)};
}

Number CodeBuilder::localId(int64_t axis) {
  return {*this, LocalIdOp::create(*this, getI32Type(), axis)};
}

Value CodeBuilder::allocate(Type type, int64_t size) {
  return PrivateOp::create(*this, getType<PointerType>(type, Memory::Private),
                           size);
}

Value CodeBuilder::advance(Value pointer, Number index) {
  if (index.getConstant() == 0)
    return pointer;
  return AdvanceOp::create(*this, pointer.getType(), pointer, asInteger(index));
}

Value CodeBuilder::cast(Value pointer, Type element) {
  Memory memory = mlir::cast<PointerType>(pointer.getType()).getMemory();
  return AdvanceOp::create(*this, getType<PointerType>(element, memory),
                           pointer, integer(0));
}

Value CodeBuilder::choose(Number condition, Value ifTrue, Value ifFalse) {
  return createOrFold<arith::SelectOp>(condition, ifTrue, ifFalse);
}

Number CodeBuilder::load(Value pointer, Number index, int64_t lanes,
                         Type type) {
  if (!type)
    type = getComputeType(
        mlir::cast<PointerType>(pointer.getType()).getElementType());
  return {*this, LoadOp::create(*this, getLanesType(type, lanes), pointer,
                                asInteger(index))};
}

void CodeBuilder::store(Number value, Value pointer, Number index,
                        Value count) {
  StoreOp::create(*this, value, pointer, asInteger(index), count);
}

Number CodeBuilder::extract(Number vector, int64_t first, int64_t lanes) {
  if (vector.getLanes() == lanes)
    return vector;
  if (lanes == 1)
    return {*this, vector::ExtractOp::create(*this, vector, first)};
  return {*this, vector::ExtractStridedSliceOp::create(
                     *this, vector, ArrayRef(first), ArrayRef(lanes),
                     ArrayRef<int64_t>{1})};
}

Number CodeBuilder::combineLanes(arith::AtomicRMWKind kind, Number vector) {
  while (vector.getLanes() > 1) {
    int64_t half = vector.getLanes() / 2;
    Number low = extract(vector, 0, half);
    vector = combine(kind, low, extract(vector, half, half));
  }
  return vector;
}

Number CodeBuilder::join(ArrayRef<Number> lanes) {
  if (lanes.size() == 1)
    return lanes.front();
  return {*this,
          vector::FromElementsOp::create(
              *this, getLanesType(lanes.front().getType(), std::ssize(lanes)),
              unwrap(lanes))};
}

Numbers CodeBuilder::loop(Number begin, Number end, Number step,
                          const Numbers &state,
                          function_ref<Numbers(Number, Numbers)> body) {
  begin = asInteger(begin);
  end = asInteger(end);
  step = asInteger(step);
  std::optional<int64_t> span = (end - begin).getConstant();
  std::optional<int64_t> stride = step.getConstant();
  if (span && stride && *span > 0 && *span <= *stride)
    return body(begin, state);

  if (keepsLoops && begin.getConstant() == 0)
    begin = {*this, HiddenZeroOp::create(*this, getI32Type())};
  auto op = scf::ForOp::create(*this, begin, end, step, unwrap(state),
                               [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  scf::YieldOp::create(*this, unwrap(body({*this, op.getInductionVar()},
                                          wrap(op.getRegionIterArgs()))));
  return wrap(op.getResults());
}

void CodeBuilder::loop(Number begin, Number end, Number step,
                       function_ref<void(Number)> body) {
  loop(begin, end, step, {}, [&](Number index, const Numbers &) {
    body(index);
    return Numbers();
  });
}

void CodeBuilder::loopOverShare(Number begin, Number share, Number end,
                                int64_t step, function_ref<void(Number)> body) {
  if (share.getConstant() == step)
    return when(begin < end, [&] { body(begin); });
  loop(begin, min(begin + share, end), step, body);
}

void CodeBuilder::loopInTurns(Number item, int64_t items, int64_t end,
                              int64_t run, function_ref<void(Number)> body) {
  int64_t runs = llvm::divideCeilSigned(end, run);
  // All take equally many turns, so a GPU knows that the loop does not diverge.
  loop(0, runs, items, [&](Number first) {
    Number own = first + item;
    auto visit = [&] { body(own * run); };
    runs % items ? when(own < runs, visit) : visit();
  });
}

Numbers CodeBuilder::when(Number condition, const Numbers &state,
                          function_ref<Numbers()> body) {
  if (std::optional<int64_t> known = condition.getConstant())
    return *known ? body() : state;
  SmallVector<Value> values = unwrap(state);
  auto op = scf::IfOp::create(*this, ValueRange(values).getTypes(), condition,
                              /*withElseRegion=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  scf::YieldOp::create(*this, unwrap(body()));
  setInsertionPointToStart(op.elseBlock());
  scf::YieldOp::create(*this, values);
  return wrap(op.getResults());
}

Number CodeBuilder::either(Number condition, Type type,
                           function_ref<Number()> ifTrue,
                           function_ref<Number()> ifFalse) {
  auto op = scf::IfOp::create(*this, type, condition, /*withElseRegion=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  scf::YieldOp::create(*this, Value(ifTrue()));
  setInsertionPointToStart(op.elseBlock());
  scf::YieldOp::create(*this, Value(ifFalse()));
  return {*this, op.getResult(0)};
}

void CodeBuilder::when(Number condition, function_ref<void()> body,
                       function_ref<void()> otherwise) {
  if (std::optional<int64_t> known = condition.getConstant()) {
    if (*known)
      body();
    else if (otherwise)
      otherwise();
    return;
  }
  auto op = scf::IfOp::create(*this, condition, bool(otherwise));
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  body();
  if (otherwise) {
    setInsertionPointToStart(op.elseBlock());
    otherwise();
  }
}

KernelBuilder::KernelBuilder(Location loc, StringRef name, Tier tier,
                             const GPUDescription *gpu)
    : CodeBuilder(loc, loc.getContext()), gpu(gpu) {
  kernel.function = func::FuncOp::create(loc, name, getFunctionType({}, {}));
  kernel.function->setPrivate();
  (*kernel.function)->setAttr(kKernelAttrName, getUnitAttr());
  setInsertionPointToStart(kernel.function->addEntryBlock());
  if (tier == Tier::Generic) {
    kernel.table.emplace();
    addArgument(getI8Type(), Memory::Output);
    addArgument(getI8Type(), Memory::Input);
    addArgument(getI32Type(), Memory::Input);
  }
}

void KernelBuilder::sinkParameters() {
  auto isInnermostLoop = [](Block *block) {
    return isa<scf::ForOp>(block->getParentOp()) &&
           !block->walk([](scf::ForOp) { return WalkResult::interrupt(); })
                .wasInterrupted();
  };
  for (Operation *own : llvm::to_vector(
           llvm::make_pointer_range(llvm::reverse(kernel.function->front())))) {
    Operation &op = *own;
    if (op.getNumRegions() || op.use_empty() || !isMemoryEffectFree(&op))
      continue;
    Block *block = op.user_begin()->getBlock();
    auto hasAllUsers = [&] {
      return llvm::all_of(op.getUsers(), [&](Operation *user) {
        return block->findAncestorOpInBlock(*user);
      });
    };
    while (!hasAllUsers())
      block = block->getParentOp()->getBlock();
    for (Block *outer = block; outer != op.getBlock();
         outer = outer->getParentOp()->getBlock())
      if (isInnermostLoop(outer))
        block = outer->getParentOp()->getBlock();
    Operation *first = nullptr;
    for (Operation *user : op.getUsers())
      if (Operation *next = block->findAncestorOpInBlock(*user);
          !first || next->isBeforeInBlock(first))
        first = next;
    op.moveBefore(first);
  }
}

Kernel KernelBuilder::finish(std::array<int64_t, 3> items,
                             std::array<int64_t, 3> group) {
  func::ReturnOp::create(*this);
  kernel.function->setType(
      getFunctionType(kernel.function->front().getArgumentTypes(), {}));
  cleanUp(*kernel.function);
  kernel.group = group;
  if (!kernel.function->getOps<LocalOp>().empty() ||
      contains<MatrixProductOp>(*kernel.function))
    (*kernel.function)->setAttr(kGroupAttrName, getDenseI64ArrayAttr(group));
  for (auto [size, count, multiple] : llvm::zip(kernel.grid, items, group))
    size = llvm::divideCeilSigned(count, multiple) * multiple;
  return std::move(kernel);
}

Value KernelBuilder::addArgument(Type type, Memory memory) {
  return kernel.function->front().addArgument(
      getType<PointerType>(getStorageType(type), memory), getLoc());
}

Number KernelBuilder::parameter(int64_t value) {
  if (!kernel.table)
    return integer(value);
  kernel.table->push_back(static_cast<int32_t>(value));
  return load(getTable(), kernel.table->size());
}

Value KernelBuilder::getOperand(Number position, Type type, Memory memory) {
  auto cast = [&](Value pointer, Number offset, Type element) -> Value {
    return AdvanceOp::create(*this, getType<PointerType>(element, memory),
                             pointer, offset);
  };
  Number offset = load(getTable(), load(getTable(), 0) + position + 1);
  Value base = kernel.function->getArgument(0);
  if (memory == Memory::Input) {
    Number isConstant = offset < 0;
    base = choose(isConstant, kernel.function->getArgument(1),
                  cast(base, integer(0), getI8Type()));
    offset = select(isConstant, -1 - offset, offset);
  }
  return cast(base, offset, getStorageType(type));
}

Value KernelBuilder::getOutput(Type type) {
  return isGeneric() ? getOperand(0, type, Memory::Output)
                     : addArgument(type, Memory::Output);
}

Value KernelBuilder::allocateLocal(Type type, int64_t size) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(&kernel.function->front());
  return LocalOp::create(
      *this, getType<PointerType>(getStorageType(type), Memory::Local), size);
}

Number KernelBuilder::multiplyShort(Number lhs, Number rhs) {
  return gpu && gpu->multiplies24Bits ? lhs.apply<Mul24Op>(rhs) : lhs * rhs;
}

Buffer KernelBuilder::getBuffer(Source source) {
  auto found = staged.find(source.tensor);
  return found == staged.end() ? Buffer{getInput(source)} : found->second;
}

Value KernelBuilder::getInput(Source source, Type type) {
  if (isGeneric()) {
    kernel.inputs.push_back(source);
    return getOperand(kernel.inputs.size(),
                      type ? type : source.tensor.getType(), Memory::Input);
  }
  for (auto [index, known] : llvm::enumerate(kernel.inputs))
    if (known.tensor == source.tensor && known.start == source.start)
      return kernel.function->front().getArgument(index + 1);
  kernel.inputs.push_back(source);
  return addArgument(source.tensor.getType(), Memory::Input);
}
