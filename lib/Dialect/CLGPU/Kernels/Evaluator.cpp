//===- Evaluator.cpp - The kernel that runs tables ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Instructions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::to_underlying;

SmallVector<Type> clgpu::getMemoryTypes(Builder &builder) {
  return {builder.getI32Type(), builder.getI8Type(), builder.getI16Type(),
          builder.getF16Type()};
}

ArrayRef<Primitive> clgpu::getPrimitives() {
  using Floats = arith::CmpFPredicate;
  using Integers = arith::CmpIPredicate;
  constexpr auto ofFloats = [](Floats predicate) -> Primitive {
    return {"arith.cmpf", "ffb", false, static_cast<int64_t>(predicate)};
  };
  constexpr auto ofIntegers = [](Integers predicate) -> Primitive {
    return {"arith.cmpi", "iib", false, static_cast<int64_t>(predicate)};
  };
  static constexpr Primitive kPrimitives[] = {{"arith.addf", "fff"},
                                              {"arith.addi", "iii"},
                                              {"arith.andi", "iii"},
                                              {"arith.divf", "fff"},
                                              {"arith.divsi", "iii", true},
                                              {"arith.fptosi", "fi", true},
                                              {"arith.maximumf", "fff"},
                                              {"arith.maxnumf", "fff", true},
                                              {"arith.maxsi", "iii"},
                                              {"arith.minimumf", "fff"},
                                              {"arith.minnumf", "fff", true},
                                              {"arith.minsi", "iii"},
                                              {"arith.mulf", "fff"},
                                              {"arith.muli", "iii"},
                                              {"arith.negf", "ff"},
                                              {"arith.ori", "iii"},
                                              {"arith.remsi", "iii", true},
                                              {"arith.select", "biii"},
                                              {"arith.shli", "iii"},
                                              {"arith.shrsi", "iii"},
                                              {"arith.shrui", "iii"},
                                              {"arith.sitofp", "if", true},
                                              {"arith.subf", "fff"},
                                              {"arith.subi", "iii"},
                                              {"arith.xori", "iii"},
                                              {"clgpu.scale", "iiii", false, 0},
                                              {"clgpu.scale", "iiii", false, 1},
                                              {"math.absf", "ff", true},
                                              {"math.ceil", "ff", true},
                                              {"math.cos", "ff", true},
                                              {"math.ctlz", "ii", true},
                                              {"math.erf", "ff", true},
                                              {"math.exp", "ff", true},
                                              {"math.floor", "ff", true},
                                              {"math.log", "ff", true},
                                              {"math.powf", "fff", true},
                                              {"math.roundeven", "ff", true},
                                              {"math.rsqrt", "ff", true},
                                              {"math.sin", "ff", true},
                                              {"math.sqrt", "ff", true},
                                              {"math.tanh", "ff", true},
                                              ofFloats(Floats::OEQ),
                                              ofFloats(Floats::OLE),
                                              ofFloats(Floats::OLT),
                                              ofIntegers(Integers::eq),
                                              ofIntegers(Integers::sge),
                                              ofIntegers(Integers::sgt),
                                              ofIntegers(Integers::sle),
                                              ofIntegers(Integers::slt)};
  return kPrimitives;
}

namespace {
class EvaluatorBuilder {
public:
  EvaluatorBuilder(Location loc, DeviceClass deviceClass)
      : builder(loc, "evaluate", Tier::Generic),
        isGPU(deviceClass == DeviceClass::GPU),
        lanes(getWidestLanes(deviceClass)),
        pitch(lanes * (isGPU ? llvm::product_of(kEvaluatorGroup) : 1)) {}

  OwningOpRef<func::FuncOp> build();

private:
  using Case = std::pair<int64_t, std::function<Numbers()>>;
  Numbers emitSwitch(Number selector, ArrayRef<Case> cases,
                     function_ref<Numbers()> otherwise);
  /// Visits each type of memory, with a pointer to the instruction's operand.
  Numbers switchOverMemory(Memory memory, function_ref<Numbers(Value)> body);

  Number getField(int64_t field) {
    return builder.load(builder.getTable(), place + field);
  }
  /// A register that the instruction names, or `count` lanes from `lane` on.
  Number read(int64_t field, Number lane, int64_t count) {
    return builder.load(registers, getField(field) * pitch + lane, count);
  }
  Number asWord(Number value) {
    return value.convert<arith::BitcastOp>(builder.getI32Type());
  }

  Number emitPrimitive(const Primitive &primitive, Numbers operands);
  Number emitLoad(Number index, int64_t count);
  void emitStore(Number index, Number value);
  Number emitLanewise(Number opcode);
  Number emitInstruction();

  KernelBuilder builder;
  bool isGPU;
  /// The elements in a register, and from one to the next.
  int64_t lanes, pitch;
  Value registers;
  /// Where the current instruction is in the table.
  Number place;
};
} // namespace

Numbers EvaluatorBuilder::emitSwitch(Number selector, ArrayRef<Case> cases,
                                     function_ref<Numbers()> otherwise) {
  Value index = selector.convert<arith::IndexCastOp>(builder.getIndexType());
  Region first;
  SmallVector<Value> defaults;
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.createBlock(&first);
    defaults = builder.unwrap(otherwise());
    scf::YieldOp::create(builder, defaults);
  }
  auto op = scf::IndexSwitchOp::create(
      builder, ValueRange(defaults).getTypes(), index,
      llvm::to_vector(llvm::make_first_range(cases)), cases.size());
  op.getDefaultRegion().takeBody(first);
  OpBuilder::InsertionGuard guard(builder);
  for (auto [region, branch] : llvm::zip(op.getCaseRegions(), cases)) {
    builder.createBlock(&region);
    scf::YieldOp::create(builder, builder.unwrap(branch.second()));
  }
  return builder.wrap(op.getResults());
}

Numbers EvaluatorBuilder::switchOverMemory(Memory memory,
                                           function_ref<Numbers(Value)> body) {
  SmallVector<Type> types = getMemoryTypes(builder);
  Number immediate = getField(ImmediateField);
  Value bytes =
      builder.getOperand(immediate / types.size(), builder.getI8Type(), memory);
  auto visit = [&](Type type) { return body(builder.cast(bytes, type)); };
  SmallVector<Case> cases;
  for (int64_t index : llvm::seq<int64_t>(1, std::ssize(types)))
    cases.emplace_back(index, [&, index] { return visit(types[index]); });
  return emitSwitch(immediate % types.size(), cases,
                    [&] { return visit(types.front()); });
}

Number EvaluatorBuilder::emitLoad(Number index, int64_t count) {
  return switchOverMemory(Memory::Input, [&](Value pointer) -> Numbers {
    return {asWord(builder.load(pointer, index, count))};
  })[0];
}

void EvaluatorBuilder::emitStore(Number index, Number value) {
  switchOverMemory(Memory::Output, [&](Value pointer) {
    Type type = cast<PointerType>(pointer.getType()).getElementType();
    builder.store(value.convert<arith::BitcastOp>(getComputeType(type)),
                  pointer, index);
    return Numbers();
  });
}

Number EvaluatorBuilder::emitPrimitive(const Primitive &primitive,
                                       Numbers operands) {
  auto getType = [&](char letter) -> Type {
    if (letter == 'f')
      return builder.getF32Type();
    return builder.getIntegerType(letter == 'b' ? 1 : 32);
  };
  OperationState state(builder.getLoc(), primitive.name);
  for (auto [letter, word] :
       llvm::zip(primitive.signature.drop_back(), operands))
    state.operands.push_back(
        letter == 'b' ? word < 0
                      : word.convert<arith::BitcastOp>(getType(letter)));
  state.addTypes(getLanesType(getType(primitive.signature.back()),
                              operands.front().getLanes()));
  if (primitive.signature.back() == 'b')
    state.addAttribute("predicate",
                       builder.getI64IntegerAttr(primitive.variant));
  else if (primitive.variant)
    state.addAttribute("round_twice", builder.getUnitAttr());
  Number result(builder, builder.create(state)->getResult(0));
  return primitive.signature.back() == 'b' ? select(result, -1, 0)
                                           : asWord(result);
}

Number EvaluatorBuilder::emitLanewise(Number opcode) {
  builder.loop(0, lanes, 1, [&](Number lane) {
    Numbers operands{read(FirstField, lane, 1), read(SecondField, lane, 1)};
    SmallVector<Case> cases;
    int64_t next = to_underlying(Opcode::FirstPrimitive);
    for (const Primitive &primitive : getPrimitives())
      if (int64_t own = next++; primitive.isLanewise)
        cases.emplace_back(
            own, [&] { return Numbers{emitPrimitive(primitive, operands)}; });
    Numbers result = emitSwitch(
        opcode, cases, [&] { return Numbers{emitLoad(operands.front(), 1)}; });
    builder.store(result.front(), registers,
                  getField(ResultField) * pitch + lane);
  });
  return read(ResultField, 0, lanes);
}

/// Runs one instruction, and gives the place of the next.
Number EvaluatorBuilder::emitInstruction() {
  Number opcode = getField(OpcodeField), next = place + int{InstructionWords};
  Numbers operands{read(FirstField, 0, lanes), read(SecondField, 0, lanes),
                   read(ThirdField, 0, lanes)};
  auto getScalar = [&](int index) {
    return builder.extract(operands[index], 0);
  };

  // Each case gives the result and the next place.
  SmallVector<Case> cases;
  auto addJump = [&](Opcode code, std::function<Numbers()> body) {
    cases.emplace_back(to_underlying(code), std::move(body));
  };
  auto add = [&](Opcode code, const std::function<Number()> &body) {
    addJump(code, [&, body] { return Numbers{body().broadcast(lanes), next}; });
  };
  add(Opcode::Constant, [&] { return getField(ImmediateField); });
  add(Opcode::Steps, [&] {
    Number numbers = builder.getLaneNumbers(lanes);
    return numbers * getField(ImmediateField);
  });
  add(Opcode::GlobalId, [&] {
    Number axis = getField(ImmediateField), id = builder.globalId(0);
    for (int64_t other : {1, 2}) {
      Number isOther = isEqual(axis, other);
      id = select(isOther, builder.globalId(other), id);
    }
    return id;
  });
  add(Opcode::Copy, [&] { return operands[0]; });
  addJump(Opcode::SkipUnless, [&]() -> Numbers {
    Number isTrue = getScalar(0) < 0;
    return {operands[0], select(isTrue, next, getField(ImmediateField))};
  });
  addJump(Opcode::Repeat, [&]() -> Numbers {
    Number counter = operands[0] + operands[2], limit = getScalar(1);
    Number goesOn = builder.extract(counter, 0) < limit;
    return {counter, select(goesOn, getField(ImmediateField), next)};
  });
  add(Opcode::LoadOne, [&] { return emitLoad(getScalar(0), 1); });
  add(Opcode::LoadRun, [&] { return emitLoad(getScalar(0), lanes); });
  add(Opcode::Store, [&] {
    Number index = getScalar(0), count = getScalar(2);
    builder.when(
        count >= lanes, [&] { emitStore(index, operands[1]); },
        [&] {
          builder.loop(0, count, 1, [&](Number lane) {
            Number value = read(SecondField, lane, 1);
            emitStore(index + lane, value);
          });
        });
    return operands[0];
  });
  int64_t code = to_underlying(Opcode::FirstPrimitive);
  for (const Primitive &primitive : getPrimitives())
    if (int64_t own = code++; !primitive.isLanewise)
      add(static_cast<Opcode>(own),
          [&] { return emitPrimitive(primitive, operands); });

  Numbers results = emitSwitch(
      opcode, cases, [&] { return Numbers{emitLanewise(opcode), next}; });
  builder.store(results[0], registers, getField(ResultField) * pitch);
  return results[1];
}

OwningOpRef<func::FuncOp> EvaluatorBuilder::build() {
  Type word = builder.getI32Type();
  if (isGPU) {
    Number item = builder.localId(1) * kEvaluatorGroup[0];
    registers = builder.advance(builder.getLocalArgument(),
                                (item + builder.localId(0)) * lanes);
  } else {
    registers = builder.allocate(word, kRegisters * lanes);
  }
  auto loop = scf::WhileOp::create(builder, TypeRange(word),
                                   ValueRange(Value(builder.integer(1))));
  {
    OpBuilder::InsertionGuard guard(builder);
    auto enter = [&](Region &region) {
      place = {builder,
               builder.createBlock(&region, {}, word, builder.getLoc())
                   ->getArgument(0)};
    };
    enter(loop.getBefore());
    scf::ConditionOp::create(
        builder, getField(OpcodeField) > to_underlying(Opcode::Stop),
        Value(place));
    enter(loop.getAfter());
    scf::YieldOp::create(builder, Value(emitInstruction()));
  }
  return builder.finish({1, 1, 1}, {1, 1, 1}).function;
}

OwningOpRef<func::FuncOp> clgpu::generateEvaluator(Location loc,
                                                   DeviceClass deviceClass) {
  return EvaluatorBuilder(loc, deviceClass).build();
}
