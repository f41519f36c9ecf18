//===- Assembler.cpp - From a kernel to a table ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Instructions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// The opcode of a primitive, or `Stop` if there is none.
static Opcode getOpcode(StringRef name, int64_t variant = 0) {
  for (auto [index, primitive] : llvm::enumerate(getPrimitives()))
    if (primitive.name == name && primitive.variant == variant)
      return static_cast<Opcode>(llvm::to_underlying(Opcode::FirstPrimitive) +
                                 index);
  return Opcode::Stop;
}

namespace {
class Assembler {
public:
  explicit Assembler(int64_t lanes) : lanes(lanes) {}

  std::optional<Table> assemble(func::FuncOp kernel);

private:
  /// Registers that every table has: for results that nothing reads, and for
  /// the count of a store that has none.
  enum : uint8_t { Discard, AllLanes };

  /// Gives `value` a free register.
  int32_t define(Value value);
  /// Returns where the instruction's immediate is, so that it can be set later.
  size_t emit(Opcode opcode, int32_t result, ValueRange operands,
              int64_t immediate = 0);
  int32_t getPlace() const { return static_cast<int32_t>(table.size()) + 1; }

  bool fitsRegister(Type type) const;
  std::optional<int64_t> getAccess(TypedValue<PointerType> pointer) const;

  bool add(Block &block);
  bool add(Operation *op);
  bool addConstant(arith::ConstantOp constant);
  bool addLoop(scf::ForOp loop);
  bool addPrimitive(Operation *op);

  int64_t lanes;
  SmallVector<int32_t> table;
  DenseMap<Value, int32_t> registers;
  llvm::BitVector isTaken;
};
} // namespace

int32_t Assembler::define(Value value) {
  int32_t free = isTaken.find_first_unset();
  if (free < 0) {
    free = static_cast<int32_t>(isTaken.size());
    isTaken.push_back(false);
  }
  isTaken.set(free);
  return registers[value] = free;
}

size_t Assembler::emit(Opcode opcode, int32_t result, ValueRange operands,
                       int64_t immediate) {
  std::array<int32_t, InstructionWords> words{llvm::to_underlying(opcode),
                                              result};
  for (size_t index = 0; index < ImmediateField - FirstField; ++index)
    words[FirstField + index] =
        index < operands.size() ? registers.at(operands[index]) : AllLanes;
  words[ImmediateField] = static_cast<int32_t>(immediate);
  llvm::append_range(table, words);
  return table.size() - 1;
}

bool Assembler::fitsRegister(Type type) const {
  if (auto vector = dyn_cast<VectorType>(type))
    if (vector.getRank() != 1 || vector.getNumElements() != lanes)
      return false;
  Type element = getElementTypeOrSelf(type);
  return element.isF32() || element.isInteger(32) || element.isInteger(1);
}

std::optional<int64_t>
Assembler::getAccess(TypedValue<PointerType> pointer) const {
  auto argument = dyn_cast<BlockArgument>(pointer);
  if (!argument)
    return std::nullopt;
  Builder builder(pointer.getContext());
  SmallVector<Type> types = getMemoryTypes(builder);
  Type type = pointer.getType().getElementType();
  return argument.getArgNumber() * std::ssize(types) +
         (type.isF32() ? 0 : llvm::find(types, type) - types.begin());
}

bool Assembler::addConstant(arith::ConstantOp constant) {
  auto getWord = [](Attribute attr) {
    auto integer = dyn_cast<IntegerAttr>(attr);
    return (integer ? integer.getValue()
                    : cast<FloatAttr>(attr).getValue().bitcastToAPInt())
        .getSExtValue();
  };
  SmallVector<int64_t> words;
  if (auto dense = dyn_cast<DenseElementsAttr>(constant.getValue()))
    words = llvm::map_to_vector(dense.getValues<Attribute>(), getWord);
  else if (isa<IntegerAttr, FloatAttr>(constant.getValue()))
    words.assign(lanes, getWord(constant.getValue()));
  else
    return false;
  int64_t step = words[1] - words[0];
  for (auto [lane, word] : llvm::enumerate(words))
    if (word != words[0] + static_cast<int64_t>(lane) * step)
      return false;
  int32_t result = define(constant);
  emit(Opcode::Constant, result, {}, words[0]);
  if (step) {
    emit(Opcode::Steps, Discard, {}, step);
    size_t end = emit(getOpcode("arith.addi"), result, constant.getResult());
    table[end - ImmediateField + SecondField] = Discard;
  }
  return true;
}

bool Assembler::addLoop(scf::ForOp loop) {
  // One carried value is updated without a thought for the order of copies.
  if (loop.getNumResults() > 1 ||
      !loop.getInductionVar().getType().isInteger(32))
    return false;
  for (auto [result, carried, initial] : llvm::zip(
           loop.getResults(), loop.getRegionIterArgs(), loop.getInitArgs())) {
    emit(Opcode::Copy, define(result), initial);
    registers[carried] = registers.at(result);
  }
  // Start a step early and jump to the test, as the loop may not run at all.
  Value counter = loop.getInductionVar();
  int32_t own = define(counter);
  emit(getOpcode("arith.subi"), own, {loop.getLowerBound(), loop.getStep()});
  size_t skip = emit(Opcode::SkipUnless, Discard, {});
  int32_t start = getPlace();
  if (!add(*loop.getBody()))
    return false;
  for (auto [result, next] :
       llvm::zip(loop.getResults(), loop.getYieldedValues()))
    emit(Opcode::Copy, registers.at(result), next);
  table[skip] = getPlace();
  emit(Opcode::Repeat, own, {counter, loop.getUpperBound(), loop.getStep()},
       start);
  isTaken.reset(own);
  return true;
}

bool Assembler::addPrimitive(Operation *op) {
  int64_t variant = 0;
  if (auto predicate = op->getAttrOfType<IntegerAttr>("predicate"))
    variant = predicate.getInt();
  else if (auto scale = dyn_cast<ScaleOp>(op))
    variant = scale.getRoundTwice();
  Opcode opcode = getOpcode(op->getName().getStringRef(), variant);
  if (opcode == Opcode::Stop)
    return false;
  emit(opcode, define(op->getResult(0)), op->getOperands());
  return true;
}

bool Assembler::add(Operation *op) {
  if (!llvm::all_of(op->getResultTypes(),
                    [&](Type type) { return fitsRegister(type); }))
    return false;
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](arith::ConstantOp constant) { return addConstant(constant); })
      .Case([&](GlobalIdOp id) {
        emit(Opcode::GlobalId, define(id), {}, id.getAxis());
        return true;
      })
      .Case([&](vector::BroadcastOp broadcast) {
        emit(Opcode::Copy, define(broadcast), broadcast.getSource());
        return true;
      })
      .Case([&](LoadOp load) {
        std::optional<int64_t> access = getAccess(load.getPointer());
        Opcode opcode = Opcode::LoadOne;
        if (isa<VectorType>(load.getType()))
          opcode = isa<VectorType>(load.getIndex().getType()) ? Opcode::Gather
                                                              : Opcode::LoadRun;
        emit(opcode, define(load), load.getIndex(), access.value_or(0));
        return access.has_value();
      })
      .Case([&](StoreOp store) {
        std::optional<int64_t> access = getAccess(store.getPointer());
        SmallVector<Value> operands{store.getIndex(), store.getValue()};
        if (store.getCount())
          operands.push_back(store.getCount());
        emit(Opcode::Store, Discard, operands, access.value_or(0));
        return access && isa<VectorType>(store.getValue().getType());
      })
      .Case([&](scf::ForOp loop) { return addLoop(loop); })
      .Case([&](scf::IfOp branch) {
        size_t skip = emit(Opcode::SkipUnless, Discard, branch.getCondition());
        bool isAdded = !branch.elseBlock() && add(*branch.thenBlock());
        table[skip] = getPlace();
        return isAdded;
      })
      .Default([&](Operation *other) { return addPrimitive(other); });
}

bool Assembler::add(Block &block) {
  // A value lives until the operation of its own block that last uses it ends.
  DenseMap<Operation *, SmallVector<Value>> dying;
  for (Operation &op : block) {
    for (Value result : op.getResults()) {
      Operation *last = &op;
      for (Operation *user : result.getUsers())
        if (Operation *outer = block.findAncestorOpInBlock(*user);
            last->isBeforeInBlock(outer))
          last = outer;
      dying[last].push_back(result);
    }
  }
  for (Operation &op : block) {
    if (&op != &block.back() && !add(&op))
      return false;
    for (Value value : dying.lookup(&op))
      isTaken.reset(registers.at(value));
  }
  return true;
}

std::optional<Table> Assembler::assemble(func::FuncOp kernel) {
  isTaken.resize(AllLanes + 1, true);
  emit(Opcode::Constant, AllLanes, {}, lanes);
  if (!kernel.getBody().hasOneBlock() || !add(kernel.front()) ||
      isTaken.size() > kRegisters)
    return std::nullopt;
  emit(Opcode::Stop, Discard, {});
  return Table{table, isTaken.size()};
}

std::optional<Table> clgpu::assemble(func::FuncOp kernel, int64_t lanes) {
  return Assembler(lanes).assemble(kernel);
}
