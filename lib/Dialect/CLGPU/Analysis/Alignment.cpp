//===- Alignment.cpp - Powers of two in addresses -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Alignment.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace carina::clgpu;

Alignment::Alignment(func::FuncOp kernel) {
  for (BlockArgument argument : kernel.getArguments())
    if (auto bytes = kernel.getArgAttrOfType<IntegerAttr>(
            argument.getArgNumber(), kAlignmentAttrName))
      factors[argument] = std::gcd(bytes.getInt(), kAccessBytes);
  visit(kernel.front());
}

int64_t Alignment::get(Value pointer, Value index) const {
  Type element = cast<PointerType>(pointer.getType()).getElementType();
  return std::min(get(pointer), get(index) * getStorageBytes(element));
}

int64_t Alignment::infer(Operation &op) const {
  if (APInt constant; matchPattern(&op, m_ConstantInt(&constant)))
    return std::gcd(constant.getSExtValue() % kAccessBytes, kAccessBytes);
  return TypeSwitch<Operation *, int64_t>(&op)
      .Case<HiddenZeroOp, LocalOp>([](auto) { return kAccessBytes; })
      .Case([&](AdvanceOp advance) {
        return get(advance.getPointer(), advance.getIndex());
      })
      .Case([&](arith::MulIOp product) {
        return std::min(get(product.getLhs()) * get(product.getRhs()),
                        kAccessBytes);
      })
      .Case([&](arith::AndIOp both) {
        return std::max(get(both.getLhs()), get(both.getRhs()));
      })
      .Case<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp,
            arith::RemSIOp>([&](auto binary) {
        return std::min(get(binary.getLhs()), get(binary.getRhs()));
      })
      .Case([&](arith::SelectOp select) {
        return std::min(get(select.getTrueValue()),
                        get(select.getFalseValue()));
      })
      .Default(int64_t{1});
}

void Alignment::visit(Block &block) {
  for (Operation &op : block) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop) {
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          visit(inner);
      if (op.getNumResults() == 1)
        factors[op.getResult(0)] = infer(op);
      continue;
    }
    factors[loop.getInductionVar()] =
        std::min(get(loop.getLowerBound()), get(loop.getStep()));
    for (auto [carried, initial] :
         llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs()))
      factors[carried] = isa<PointerType>(carried.getType()) ? get(initial) : 1;
    // What a turn passes on may be less than was assumed of it.
    for (bool isSettled = false; !isSettled;) {
      visit(*loop.getBody());
      isSettled = true;
      for (auto [carried, next] :
           llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues())) {
        if (get(next) >= get(carried))
          continue;
        factors[carried] = get(next);
        isSettled = false;
      }
    }
  }
}
