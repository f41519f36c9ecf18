//===- LayerOps.cpp - Verifiers of the layer level ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/IR/CLGPU.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// Keeps every byte offset within a kernel's `int`.
static constexpr int64_t kMaxElements = (1 << 29) - 1;
/// Keeps the positions that a window reaches within an `int`.
static constexpr int64_t kMaxStep = 1 << 16;
/// No device allows a work-group more.
static constexpr int64_t kMaxGroup = 1024;

bool clgpu::isStorable(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped || !shaped.hasStaticShape())
    return false;
  int64_t count = 1;
  for (int64_t size : shaped.getShape()) {
    if (size < 1 || size > kMaxElements / count)
      return false;
    count *= size;
  }
  Type element = shaped.getElementType();
  return element.isF32() || element.isF16() || element.isInteger(1) ||
         element.isInteger(8) || element.isInteger(16) ||
         element.isInteger(32) || element.isInteger(48) ||
         element.isInteger(64);
}

Type clgpu::getStorageType(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (!element.isInteger())
    return element;
  return IntegerType::get(
      type.getContext(),
      std::max(8U, llvm::bit_ceil(element.getIntOrFloatBitWidth())));
}

int64_t clgpu::getStorageBytes(Type type) {
  return getStorageType(type).getIntOrFloatBitWidth() / 8;
}

Type clgpu::getComputeType(Type type) {
  if (getElementTypeOrSelf(type).isInteger())
    return IntegerType::get(type.getContext(),
                            getStorageBytes(type) > 4 ? 64 : 32);
  return Float32Type::get(type.getContext());
}

SmallVector<int64_t> clgpu::getExtents(Region &region) {
  Operation *layer = region.getParentOp();
  SmallVector<int64_t> extents(cast<Layer>(layer).getShape());
  if (auto reduce = dyn_cast<ReduceOp>(layer);
      reduce && &region == &reduce.getTerm())
    llvm::append_range(extents, reduce.getExtents());
  return extents;
}

AffineMap clgpu::getCoordinateMap(MLIRContext *context,
                                  ArrayRef<AffineExpr> coordinates) {
  return AffineMap::inferFromExprList({coordinates}, context).front();
}

LogicalResult TileAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t lanes, int64_t vectors, int64_t pixels,
                               int64_t repeat, bool acrossTerms,
                               int64_t groupWidth, int64_t groupHeight,
                               int64_t split) {
  if (lanes < 1 || lanes > kMaxLanes || !llvm::isPowerOf2_64(lanes))
    return emitError() << "a tile has 1, 2, 4, 8 or 16 lanes, not " << lanes;
  for (int64_t count : {vectors, pixels, repeat})
    if (count < 1 || count > kMaxStep)
      return emitError() << "a tile's counts are 1 to " << kMaxStep << ", not "
                         << count;
  if ((groupWidth || groupHeight) && (groupWidth < 1 || groupHeight < 1 ||
                                      groupWidth > kMaxGroup / groupHeight))
    return emitError() << "a work-group has 1 to " << kMaxGroup
                       << " work-items, not " << groupWidth << " by "
                       << groupHeight;
  if (split < 1 || split > kMaxGroup)
    return emitError() << "1 to " << kMaxGroup
                       << " work-items share a sum, not " << split;
  return success();
}

//===----------------------------------------------------------------------===//
// Bodies
//===----------------------------------------------------------------------===//

static LogicalResult verifyRegion(Region &region, TypeRange arguments,
                                  Type result) {
  Operation *layer = region.getParentOp();
  if (region.getArgumentTypes() != arguments)
    return layer->emitOpError()
           << "has a region that must take (" << arguments << ")";
  auto yield = dyn_cast<YieldOp>(region.front().back());
  if (!yield || yield.getValue().getType() != result)
    return layer->emitOpError() << "has a region that must yield " << result;
  if (std::ssize(getExtents(region)) > kMaxCoordinates)
    return layer->emitOpError()
           << "has more than " << kMaxCoordinates << " coordinates";

  auto isWord = [](Type type) {
    return type.isF32() || type.isSignlessInteger(32) ||
           type.isSignlessInteger(64) || type.isSignlessInteger(1);
  };
  for (Operation &op : region.front()) {
    if (!isa<ReadOp, IndexOp, ScaleOp, YieldOp>(op) &&
        (!isa_and_present<arith::ArithDialect, math::MathDialect>(
             op.getDialect()) ||
         op.getNumResults() != 1 || !isWord(op.getResult(0).getType())))
      return op.emitOpError("is not arithmetic on f32, i32, i64 or i1");
    for (Value operand : op.getOperands())
      if (!isa<TensorType>(operand.getType()) &&
          operand.getParentRegion() != &region)
        return op.emitOpError("uses a scalar from outside its layer");
  }
  return success();
}

static LogicalResult verifyCoordinates(Operation *op, AffineMap map,
                                       int64_t expected) {
  if (map.getNumResults() != expected)
    return op->emitOpError() << "has " << map.getNumResults()
                             << " coordinates, expected " << expected;
  size_t available = getExtents(*op->getParentRegion()).size();
  if (map.getNumDims() > available)
    return op->emitOpError()
           << "uses d" << map.getNumDims() - 1 << " in a region with "
           << available << " coordinates";
  bool isValid = map.getNumSymbols() == 0;
  map.walkExprs([&](AffineExpr expr) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
    if (!binary || expr.getKind() == AffineExprKind::Add)
      return;
    auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
    isValid &= factor && expr.getKind() != AffineExprKind::CeilDiv &&
               (expr.getKind() == AffineExprKind::Mul || factor.getValue() > 0);
  });
  if (!isValid)
    return op->emitOpError("may only add, multiply by constants, and take "
                           "floordiv and mod by positive constants");
  return success();
}

LogicalResult ReadOp::verify() {
  return verifyCoordinates(*this, getCoordinates(),
                           getTensor().getType().getRank());
}

LogicalResult IndexOp::verify() {
  return verifyCoordinates(*this, getCoordinates(), 1);
}

//===----------------------------------------------------------------------===//
// Layers
//===----------------------------------------------------------------------===//

static bool hasWideSums(Region &body) {
  return body.getNumArguments() == 1 &&
         body.getArgument(0).getType().isSignlessInteger(64);
}

LogicalResult MapOp::verify() {
  constexpr int64_t kMaxBlock = 64;
  std::optional<ArrayRef<int64_t>> block = getBlock();
  if (block && (block->empty() || std::ssize(*block) != getType().getRank() ||
                block->back() != 1))
    return emitOpError(
        "needs a block with a size for each axis, and 1 for the last");
  int64_t count = 1;
  for (int64_t size : block.value_or(ArrayRef<int64_t>())) {
    if (size > kMaxBlock / count)
      return emitOpError() << "has a block of more than " << kMaxBlock
                           << " elements";
    count *= size;
  }
  return success();
}

LogicalResult MapOp::verifyRegions() {
  return verifyRegion(getBody(), {}, getComputeType(getType()));
}

LogicalResult ReduceOp::verifyRegions() {
  using Kind = arith::AtomicRMWKind;
  Builder builder(getContext());
  Type type;
  if (llvm::is_contained({Kind::addi, Kind::muli, Kind::maxs, Kind::mins},
                         getKind()))
    type = builder.getIntegerType(hasWideSums(getBody()) ? 64 : 32);
  else if (stringifyEnum(getKind()).ends_with("f"))
    type = builder.getF32Type();
  else
    return emitOpError("must take a sum, product, maximum or minimum");
  if (getExtents().empty())
    return emitOpError("needs at least one extent");
  return success(
      succeeded(verifyRegion(getTerm(), {}, type)) &&
      succeeded(verifyRegion(getBody(), type, getComputeType(getType()))));
}

LogicalResult ConvOp::verifyRegions() {
  Type sum = getComputeType(getInput().getType());
  if (sum.isInteger() && hasWideSums(getBody()))
    sum = getSumType();
  return verifyRegion(getBody(), sum, getComputeType(getType()));
}

std::array<int64_t, 2> ConvOp::getWindow() {
  if (getKind() == ConvKind::Matmul)
    return {1, 1};
  ArrayRef<int64_t> shape = getWeights().getType().getShape();
  if (getKind() != ConvKind::Depthwise || isPacked())
    shape = shape.drop_front();
  return {shape[0], shape[1]};
}

static SmallVector<int64_t> getExpectedWeights(ConvOp conv) {
  int64_t inputs = conv.getInput().getType().getDimSize(3);
  int64_t outputs = conv.getType().getDimSize(3);
  bool isDepthwise = conv.getKind() == ConvKind::Depthwise;
  auto [height, width] = conv.getWindow();
  if (conv.getKind() == ConvKind::Matmul)
    return {conv.getType().getDimSize(0), inputs, outputs};
  if (conv.isPacked())
    return {
        llvm::divideCeilSigned(outputs, ConvOp::kBlockChannels), height, width,
        isDepthwise ? 1
                    : llvm::divideCeilSigned(inputs, conv.getWordChannels()),
        ConvOp::kBlockChannels};
  if (isDepthwise)
    return {height, width, inputs, outputs / inputs};
  return {outputs, height, width, inputs};
}

LogicalResult ConvOp::verify() {
  RankedTensorType input = getInput().getType();
  RankedTensorType weights = getWeights().getType();
  if (input.getRank() != 4 || getType().getRank() != 4 ||
      weights.getRank() < 3 || input.getDimSize(0) != getType().getDimSize(0))
    return emitOpError("needs an NHWC input and result with the same N, and "
                       "weights of rank 3 or more");
  if (getWeightBits() && (!llvm::is_contained({4, 8}, getWeightBits()) ||
                          !isPacked() || getKind() == ConvKind::Depthwise ||
                          !weights.getElementType().isInteger(32)))
    return emitOpError("can only have 4 or 8 bits to a weight in packed words "
                       "of i32, and not if it is depthwise");
  SmallVector<int64_t> expected = getExpectedWeights(*this);
  if (weights.getShape() != ArrayRef(expected))
    return emitOpError() << "has weights " << weights << ", expected "
                         << weights.clone(expected);
  if (getKind() == ConvKind::Depthwise &&
      (isPacked() ? 1 : expected[3]) * input.getDimSize(3) !=
          getType().getDimSize(3))
    return emitOpError("has channels that do not match its depth multiplier");
  if (std::max(getStorageBytes(input), getStorageBytes(weights)) > 4)
    return emitOpError("multiplies elements of more than 32 bits");
  if (input.getElementType().isInteger() &&
      !weights.getElementType().isInteger())
    return emitOpError("multiplies integers by weights that are floats");
  if (!input.getElementType().isInteger() && (getInputZp() || getWeightZp()))
    return emitOpError("has a zero point, but sums floats");
  for (int64_t step : llvm::concat<const int64_t>(getStrides(), getDilations()))
    if (step < 1 || step > kMaxStep)
      return emitOpError() << "has a stride or dilation of " << step
                           << ", expected 1 to " << kMaxStep;
  for (int64_t padding : getPadding())
    if (padding < -kMaxStep || padding > kMaxStep)
      return emitOpError() << "has padding of " << padding
                           << ", expected at most " << kMaxStep;
  return success();
}

LogicalResult ViewOp::verify() {
  RankedTensorType source = getSource().getType();
  if (getStorageType(source) != getStorageType(getType()))
    return emitOpError("cannot change the element type");
  int64_t end = getStart() + getType().getNumElements();
  if (end > source.getNumElements())
    return emitOpError() << "ends at element " << end << " of "
                         << source.getNumElements();
  return success();
}

LogicalResult ConcatOp::verify() {
  int64_t axis = getAxis(), total = 0;
  if (axis >= getType().getRank())
    return emitOpError() << "has no axis " << axis;
  for (Type type : getPieces().getTypes()) {
    auto piece = cast<RankedTensorType>(type);
    SmallVector<int64_t> shape(piece.getShape());
    if (axis < piece.getRank())
      total += std::exchange(shape[axis], getType().getDimSize(axis));
    if (ArrayRef(shape) != getType().getShape() ||
        getStorageType(piece) != getStorageType(getType()))
      return emitOpError() << "has a piece " << piece << " that does not fit";
  }
  if (total != getType().getDimSize(axis))
    return emitOpError() << "has pieces that add up to " << total
                         << ", expected " << getType().getDimSize(axis);
  return success();
}
