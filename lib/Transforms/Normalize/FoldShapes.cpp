//===- FoldShapes.cpp - Static shapes for all tensors ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"
#include "carina/Dialect/Tosa/TosaRules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

namespace carina {
#define GEN_PASS_DEF_FOLDTOSASHAPESPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

using Sizes = SmallVector<int64_t>;

static bool isDynamic(Type type) {
  return isa<TensorType>(type) && !cast<TensorType>(type).hasStaticShape();
}

static LogicalResult refuseUnknown(Operation *op) {
  return op->emitOpError() << "has a result whose shape does not follow from "
                              "the shapes of the model's inputs";
}

static LogicalResult replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
  return success();
}

//===----------------------------------------------------------------------===//
// TOSA's operators on tensors
//===----------------------------------------------------------------------===//

static LogicalResult inferResults(Operation *op) {
  // The runtime places a CPU operator's result of unknown shape.
  if (llvm::none_of(op->getResultTypes(), isDynamic) ||
      op->hasAttr(kOperatorAttrName))
    return success();
  // Inference relies on what verifiers can check only for static operands.
  if (failed(verifyTosaValues(op)) || failed(verify(op)))
    return failure();
  SmallVector<ShapedTypeComponents> inferred;
  if (auto inference = dyn_cast<InferShapedTypeOpInterface>(op);
      inference && failed(inference.inferReturnTypeComponents(
                       op->getContext(), op->getLoc(), op->getOperands(),
                       op->getDiscardableAttrDictionary(),
                       op->getPropertiesStorage(), op->getRegions(), inferred)))
    inferred.clear();

  for (auto [result, shape] : llvm::zip(op->getResults(), inferred)) {
    auto type = cast<TensorType>(result.getType());
    if (!shape.hasRank() ||
        (type.hasRank() && type.getRank() != std::ssize(shape.getDims())))
      continue;
    SmallVector<int64_t> sizes(shape.getDims());
    for (auto [axis, size] : llvm::enumerate(sizes))
      if (type.hasRank() && !type.isDynamicDim(axis))
        size = type.getDimSize(axis);
    if (llvm::all_of(sizes, [](int64_t size) { return size > 0; }))
      result.setType(type.clone(sizes));
  }
  if (llvm::any_of(op->getResultTypes(), isDynamic))
    return refuseUnknown(op);
  return success();
}

/// A reshape or a slice may give a size as -1.
static void spellOutSizes(Operation *op) {
  if (!isa<tosa::ReshapeOp, tosa::SliceOp>(op))
    return;
  OpOperand &operand = op->getOpOperands().back();
  SmallVector<int64_t> sizes;
  if (tosa::getConstShapeValues(operand.get().getDefiningOp(), sizes) &&
      llvm::is_contained(sizes, -1))
    operand.set(TosaBuilder(op->getLoc(), op)
                    .shapeConstant(getShape(op->getResult(0))));
}

/// Each block takes the operands, and the results are what `giving` yield.
static LogicalResult inferControlFlow(Operation *op, ValueRange operands,
                                      ArrayRef<Region *> giving,
                                      VisitBlock visit) {
  for (Region &region : op->getRegions()) {
    for (auto [argument, operand] : llvm::zip(region.getArguments(), operands))
      argument.setType(operand.getType());
    if (failed(visit(region.front())))
      return failure();
  }
  auto getYielded = [](Region *region) {
    return TypeRange(region->front().back().getOperands());
  };
  TypeRange types =
      isa<tosa::WhileOp>(op) ? TypeRange(operands) : getYielded(giving.front());
  if (TypeRange other = getYielded(giving.back()); !llvm::equal(types, other))
    return op->emitOpError()
           << "gives " << types << " or " << other
           << ", depending on data, but shapes must be static";
  for (auto [result, type] : llvm::zip(op->getResults(), types))
    result.setType(type);
  return success();
}

//===----------------------------------------------------------------------===//
// TOSA's operators on shapes
//===----------------------------------------------------------------------===//

/// One element of an elementwise operation. Nothing if it is undefined.
static std::optional<int64_t> computeSize(Operation *op, int64_t x, int64_t y) {
  using namespace tosa;
  using Size = std::optional<int64_t>;
  bool divides = x >= 0 && y > 0;
  return TypeSwitch<Operation *, Size>(op)
      .Case([&](AddShapeOp) { return llvm::checkedAdd(x, y); })
      .Case([&](SubShapeOp) { return llvm::checkedSub(x, y); })
      .Case([&](MulShapeOp) { return llvm::checkedMul(x, y); })
      .Case([&](MaxShapeOp) { return std::max(x, y); })
      .Case([&](MinShapeOp) { return std::min(x, y); })
      .Case([&](DivFloorShapeOp) { return divides ? x / y : Size(); })
      .Case([&](DivCeilShapeOp) {
        return divides ? llvm::divideCeilSigned(x, y) : Size();
      })
      .Case([&](ModShapeOp) { return divides ? x % y : Size(); })
      .Case([&](Exp2ShapeOp) {
        return x >= 0 && x < 63 ? int64_t{1} << x : Size();
      })
      .Case([&](Log2FloorShapeOp) { return x > 0 ? llvm::Log2_64(x) : Size(); })
      .Case([&](Log2CeilShapeOp) {
        return x > 0 ? llvm::Log2_64_Ceil(x) : Size();
      })
      .Default(Size());
}

/// The integers of a constant shape, tensor or scalar.
static std::optional<Sizes> readSizes(Value value) {
  if (auto shape = dyn_cast<tosa::shapeType>(value.getType());
      shape && shape.getRank() == 0)
    return Sizes();
  if (IntegerAttr scalar; matchPattern(value, m_Constant(&scalar)))
    return Sizes{scalar.getValue().getSExtValue()};
  DenseIntElementsAttr values;
  if (!matchPattern(value, m_Constant(&values)))
    return std::nullopt;
  Sizes sizes;
  for (const APInt &size : values)
    sizes.push_back(size.getSExtValue());
  return sizes;
}

static std::optional<Sizes> computeShape(Operation *op) {
  if (auto dim = dyn_cast<tosa::DimOp>(op)) {
    Value input = dim.getInput1();
    if (isDynamic(input.getType()) || dim.getAxis() >= getRank(input))
      return std::nullopt;
    return Sizes{getShape(input)[dim.getAxis()]};
  }
  SmallVector<Sizes> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Sizes> sizes = readSizes(operand);
    if (!sizes)
      return std::nullopt;
    operands.push_back(*sizes);
  }
  Sizes result;
  if (isa<tosa::ConcatShapeOp>(op)) {
    for (const Sizes &part : operands)
      result.append(part);
    return result;
  }
  if (isa<tosa::SliceShapeOp>(op)) {
    int64_t start = operands[1].front(), count = operands[2].front();
    if (start < 0 || count < 0 || start + count > std::ssize(operands[0]))
      return std::nullopt;
    return Sizes(ArrayRef(operands[0]).slice(start, count));
  }
  for (auto [x, y] : llvm::zip(operands.front(), operands.back())) {
    std::optional<int64_t> size = computeSize(op, x, y);
    if (!size)
      return std::nullopt;
    result.push_back(*size);
  }
  return result;
}

static LogicalResult foldShapeOperator(Operation *op) {
  std::optional<Sizes> sizes = computeShape(op);
  if (!sizes || std::ssize(*sizes) !=
                    cast<tosa::shapeType>(op->getResultTypes()[0]).getRank())
    return op->emitOpError() << "has no defined, constant result for the "
                                "shapes of the model's inputs";
  return replace(op, TosaBuilder(op->getLoc(), op).shapeConstant(*sizes));
}

//===----------------------------------------------------------------------===//
// What front ends leave of other dialects
//===----------------------------------------------------------------------===//

/// A cast that changes nothing but what is known of a shape goes.
static LogicalResult removeCast(Operation *op) {
  if (op->getNumOperands() != 1 || op->getNumResults() != 1 ||
      getElementTypeOrSelf(op->getOperand(0)) !=
          getElementTypeOrSelf(op->getResult(0)) ||
      failed(verifyCompatibleShape(op->getOperand(0).getType(),
                                   op->getResult(0).getType())))
    return op->emitOpError() << "cannot convert " << op->getOperandTypes()
                             << " to " << op->getResultTypes();
  return replace(op, op->getOperands());
}

/// Nothing unless all are constant and positive.
static std::optional<Sizes> getSizes(ArrayRef<OpFoldResult> mixed) {
  std::optional<Sizes> sizes = getConstantIntValues(mixed);
  auto isPositive = [](int64_t size) { return size > 0 && size <= INT32_MAX; };
  return sizes && llvm::all_of(*sizes, isPositive) ? sizes : std::nullopt;
}

/// The shape of the result of an operation that only reshapes, if it is one.
static std::optional<Sizes> getNewShape(Operation *op) {
  if (auto reshape = dyn_cast<tensor::ReshapeOp>(op))
    return readSizes(reshape.getShape());
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return getSizes(expand.getMixedOutputShape());
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(op);
  if (!collapse)
    return std::nullopt;
  return Sizes(tensor::CollapseShapeOp::inferCollapsedType(
                   collapse.getSrcType(), collapse.getReassociationIndices())
                   .getShape());
}

static Value convertSlice(TosaBuilder &builder, tensor::ExtractSliceOp slice) {
  std::optional<Sizes> starts = getConstantIntValues(slice.getMixedOffsets()),
                       counts = getSizes(slice.getMixedSizes()),
                       strides = getSizes(slice.getMixedStrides());
  if (!starts || !counts || !strides)
    return nullptr;
  Value result = slice.getSource();
  Sizes kept;
  for (auto [axis, start, count, stride] :
       llvm::enumerate(*starts, *counts, *strides)) {
    if (start < 0 || (count - 1) * stride >= getShape(result)[axis] - start)
      return nullptr;
    SmallVector<int32_t> indices;
    for (int64_t index : llvm::seq(count))
      indices.push_back(int32_t(start + index * stride));
    result = builder.take(result, int64_t(axis), indices);
    if (!slice.getDroppedDims()[axis])
      kept.push_back(count);
  }
  return builder.reshape(result, kept);
}

/// TOSA for an operation of the tensor dialect, or null.
static Value convertToTosa(TosaBuilder &builder, Operation *op) {
  if (std::optional<Sizes> shape = getNewShape(op)) {
    if (llvm::any_of(*shape, [](int64_t size) { return size < 1; }))
      return nullptr;
    return builder.reshape(op->getOperand(0), *shape);
  }
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return convertSlice(builder, slice);
  auto empty = dyn_cast<tensor::EmptyOp>(op);
  std::optional<Sizes> shape =
      empty ? getSizes(empty.getMixedSizes()) : std::nullopt;
  if (!shape || !empty.getType().getElementType().isIntOrFloat())
    return nullptr;
  return builder.constant(
      cast<ElementsAttr>(builder.getZeroAttr(empty.getType().clone(*shape))));
}

/// Upstream's folders compute on indices. What is left, the back ends refuse.
static LogicalResult foldForeign(Operation *op) {
  TosaBuilder builder(op->getLoc(), op);
  if (Value converted = convertToTosa(builder, op))
    return replace(op, converted);
  SmallVector<OpFoldResult> folded;
  if (op->getNumResults() != 1 || isDynamic(op->getResultTypes()[0]) ||
      failed(op->fold(folded)) || folded.empty())
    return inferResults(op);
  if (auto value = dyn_cast<Value>(folded.front()))
    return replace(op, value);
  auto attr = cast<Attribute>(folded.front());
  if (auto values = dyn_cast<ElementsAttr>(attr);
      values && !values.getElementType().isIndex())
    return replace(op, builder.constant(values));
  if (!arith::ConstantOp::isBuildableWith(attr, op->getResultTypes()[0]))
    return success();
  return replace(
      op,
      arith::ConstantOp::create(builder, cast<TypedAttr>(attr)).getResult());
}

LogicalResult carina::foldShapes(Operation *op, VisitBlock visit) {
  if (op->hasTrait<OpTrait::ConstantLike>())
    return inferResults(op);
  if (isa<tensor::CastOp, UnrealizedConversionCastOp>(op))
    return removeCast(op);
  if (op->hasTrait<OpTrait::tosa::TosaShapeOperator>())
    return foldShapeOperator(op);
  if (auto branch = dyn_cast<tosa::IfOp>(op))
    return inferControlFlow(op, branch.getInputList(),
                            {&branch.getThenGraph(), &branch.getElseGraph()},
                            visit);
  if (auto loop = dyn_cast<tosa::WhileOp>(op))
    return inferControlFlow(op, loop.getInputList(), &loop.getBodyGraph(),
                            visit);
  if (isa_and_present<arith::ArithDialect, tensor::TensorDialect>(
          op->getDialect()))
    return foldForeign(op);
  if (failed(inferResults(op)))
    return failure();
  spellOutSizes(op);
  return success();
}

static LogicalResult foldBlock(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block))
    if (failed(foldShapes(&op, foldBlock)))
      return failure();
  return success();
}

static LogicalResult foldFunction(func::FuncOp function) {
  if (failed(foldBlock(function.front())))
    return failure();
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (!isa_and_present<tosa::TosaDialect>(op->getDialect()) &&
        !isa<func::FuncOp>(op) && isOpTriviallyDead(op))
      op->erase();
  });
  updateSignature(function);
  return success();
}

namespace {
struct FoldTosaShapesPass
    : FunctionStep<carina::impl::FoldTosaShapesPassBase<FoldTosaShapesPass>,
                   foldFunction> {};
} // namespace
