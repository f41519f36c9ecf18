//===- StoredTypes.cpp - Elements that the NPU lacks ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Patterns cast between a TOSA type and its stored type. The casts cancel
// between converted operations, and the rest change the boundary's types.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Utils/Signature.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

RankedTensorType npu::getStoredType(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  auto shape = llvm::to_vector(type.getShape());
  unsigned bits = std::max(type.getElementTypeBitWidth(), 8u);
  if (bits == 64) {
    shape.push_back(2);
    bits = 32;
  }
  return RankedTensorType::get(shape,
                               IntegerType::get(type.getContext(), bits));
}

static Value castTo(OpBuilder &builder, Value tensor, Type type) {
  if (tensor.getType() == type)
    return tensor;
  return UnrealizedConversionCastOp::create(builder, tensor.getLoc(), type,
                                            tensor)
      .getResult(0);
}

Value npu::getStored(OpBuilder &builder, Value tensor) {
  return castTo(builder, tensor, getStoredType(tensor.getType()));
}

Value npu::getHalves(OpBuilder &builder, Location loc, Assembler &faults,
                     Value tensor, int64_t half, ArrayRef<int64_t> shape) {
  Assembler words(builder, loc,
                  RankedTensorType::get(shape, builder.getI32Type()));
  words.copy(getStored(builder, tensor), half, 0,
             {{llvm::product_of(shape), 2, 1}});
  Value result = words.finish();
  faults.check(words.getFault());
  return result;
}

void npu::replaceWithStored(PatternRewriter &rewriter, Operation *op,
                            Value stored) {
  Type type = op->getResult(0).getType();
  stored = rewriter.createOrFold<ReshapeOp>(op->getLoc(), getStoredType(type),
                                            stored);
  rewriter.replaceOp(op, castTo(rewriter, stored, type));
}

void npu::storeBoundaryTypes(func::FuncOp function) {
  for (auto cast : llvm::make_early_inc_range(
           function.getOps<UnrealizedConversionCastOp>())) {
    Value source = cast.getOperand(0);
    if (!hasNativeElements(source.getType()))
      source.setType(cast.getType(0));
    cast.replaceAllUsesWith(ValueRange(source));
    cast.erase();
  }

  Block &body = function.front();
  // State has one type, even where it passes through no operation.
  auto store = [](Value value) {
    if (isa<BlockArgument>(value) &&
        isa<IntegerType>(getElementTypeOrSelf(value)))
      value.setType(getStoredType(value.getType()));
  };
  for (BlockArgument argument : body.getArguments())
    if (function.getArgAttr(argument.getArgNumber(), kStateAttrName))
      store(argument);
  for (OpOperand &result : body.getTerminator()->getOpOperands())
    if (function.getResultAttr(result.getOperandNumber(), kStateAttrName))
      store(result.get());
  // An input that is only handed on is copied if there is no other work.
  if (body.without_terminator().empty() &&
      llvm::none_of(body.getTerminator()->getOperandTypes(), hasNativeElements))
    llvm::for_each(body.getTerminator()->getOperands(), store);
  FunctionType seen = function.getFunctionType();
  function.setType(seen.clone(body.getArgumentTypes(),
                              body.getTerminator()->getOperandTypes()));
  editArgAttrs(function, [&](unsigned index, NamedAttrList &attrs) {
    if (seen.getInput(index) != function.getArgumentTypes()[index])
      attrs.set(kSeenTypeAttrName, TypeAttr::get(seen.getInput(index)));
  });
  editResultAttrs(function, [&](unsigned index, NamedAttrList &attrs) {
    if (seen.getResult(index) != function.getResultTypes()[index] &&
        !attrs.get(kSeenTypeAttrName))
      attrs.set(kSeenTypeAttrName, TypeAttr::get(seen.getResult(index)));
  });
}
