//===- LayerBuilder.cpp - Building layers ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Utils/Layers.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace carina::clgpu;

ConvGeometry ConvGeometry::get(ConvOp conv) {
  auto getPair = [](ArrayRef<int64_t> pair) {
    return std::array{pair[0], pair[1]};
  };
  return {conv.getKind(),
          getPair(conv.getStrides()),
          getPair(conv.getDilations()),
          getPair(conv.getPadding()),
          conv.getInputZp(),
          conv.getWeightZp(),
          conv.getSumType().isInteger(64),
          conv.getWeightBits()};
}

IndexSpace LayerBuilder::getSpace() {
  return getIndexSpace(*getBlock()->getParent());
}

void LayerBuilder::fill(Region &region, Element element) {
  InsertionGuard guard(*this);
  createBlock(&region);
  YieldOp::create(*this, element(getSpace().getCoordinates()));
}

void LayerBuilder::fill(Region &region, Type sumType, Finish finish) {
  fill(region, [&](const Coordinates &coordinates) {
    Number sum(*this, region.addArgument(sumType, getLoc()));
    return finish ? finish(sum, coordinates) : sum;
  });
}

Value LayerBuilder::map(RankedTensorType type, Element element) {
  auto op = MapOp::create(*this, type, TileAttr(), DenseI64ArrayAttr());
  fill(op.getBody(), element);
  return op;
}

Value LayerBuilder::reduce(RankedTensorType type, arith::AtomicRMWKind kind,
                           ArrayRef<int64_t> extents, Element term,
                           Finish finish) {
  auto op = ReduceOp::create(*this, type, kind, extents, TileAttr());
  fill(op.getTerm(), term);
  fill(op.getBody(), op.getTerm().front().back().getOperand(0).getType(),
       finish);
  return op;
}

Value LayerBuilder::conv(RankedTensorType type, const ConvGeometry &geometry,
                         Value input, Value weights, Finish finish) {
  auto op = ConvOp::create(*this, type, geometry.kind, input, weights,
                           geometry.strides, geometry.dilations,
                           geometry.padding, geometry.inputZp,
                           geometry.weightZp, TileAttr(), geometry.weightBits);
  fill(op.getBody(),
       geometry.isWide ? getI64Type() : getComputeType(input.getType()),
       finish);
  return op;
}

Value LayerBuilder::view(Value tensor, ArrayRef<int64_t> shape, int64_t start) {
  Source source = getSource(tensor);
  RankedTensorType type = getTensorType(source.tensor).clone(shape);
  if (type == source.tensor.getType())
    return source.tensor;
  return ViewOp::create(*this, type, source.tensor, source.start + start);
}

Value LayerBuilder::constant(ElementsAttr elements) {
  return arith::ConstantOp::create(*this, cast<TypedAttr>(elements));
}

static Number createRead(LayerBuilder &builder, Value tensor,
                         ArrayRef<AffineExpr> coordinates, Value offset) {
  IndexSpace space = getIndexSpace(*builder.getBlock()->getParent());
  auto simplified = llvm::map_to_vector(
      coordinates, [&](AffineExpr expr) { return space.simplify(expr); });
  return {builder,
          ReadOp::create(builder, getComputeType(tensor.getType()), tensor,
                         getCoordinateMap(builder.getContext(), simplified),
                         offset)};
}

Value LayerBuilder::rearrange(
    Value tensor, RankedTensorType type,
    function_ref<Coordinates(const Coordinates &)> getSource) {
  Value result = map(type, [&](const Coordinates &coordinates) {
    return createRead(*this, tensor, getSource(coordinates), nullptr);
  });
  auto op = result.getDefiningOp<MapOp>();
  if (Value folded = foldToConstant(op)) {
    op.erase();
    return folded;
  }
  return result;
}

Number LayerBuilder::read(Value tensor, ArrayRef<AffineExpr> coordinates,
                          Value offset) {
  Type type = getComputeType(tensor.getType());
  auto splat =
      dyn_cast_if_present<SplatElementsAttr>(getConstantSource(tensor));
  if (splat && type.isF32())
    return getConstant(*this, type,
                       splat.getSplatValue<APFloat>().convertToDouble());
  if (splat && splat.getElementType() == getStorageType(splat.getType()) &&
      splat.getSplatValue<APInt>().isSignedIntN(
          std::numeric_limits<double>::digits))
    return getConstant(
        *this, type,
        static_cast<double>(splat.getSplatValue<APInt>().getSExtValue()));
  return createRead(*this, tensor, coordinates, offset);
}

Number LayerBuilder::readOr(Value tensor, ArrayRef<AffineExpr> coordinates,
                            Number fill) {
  Number value = read(tensor, coordinates);
  Number isInside = getConstant(*this, getI1Type(), -1);
  IndexSpace space = getSpace();
  for (auto [coordinate, size] :
       llvm::zip_equal(coordinates, getTensorType(tensor).getShape())) {
    Bounds bounds = space.getBounds(coordinate);
    if (bounds.min < 0)
      isInside = isInside & (index(coordinate) >= 0);
    if (bounds.max >= size)
      isInside = isInside & (index(coordinate) < size);
  }
  return select(isInside, value, fill);
}

Number LayerBuilder::index(AffineExpr expr) {
  expr = getSpace().simplify(expr);
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return getConstant(*this, getI32Type(),
                       static_cast<double>(constant.getValue()));
  return {*this, IndexOp::create(*this, getI32Type(),
                                 getCoordinateMap(getContext(), expr))};
}

Number LayerBuilder::scale(Number value, Number multiplier, Number shift,
                           bool roundTwice) {
  // A power of two that shifts left, or not at all, has nothing to round.
  std::optional<int64_t> factor = multiplier.getConstant();
  std::optional<int64_t> bits = shift.getConstant();
  if (factor && bits && *bits >= 0 && *bits < 32 &&
      *factor % (1L << *bits) == 0)
    return value * (*factor >> *bits);
  return {*this,
          ScaleOp::create(*this, value.getType(), value, value.meet(multiplier),
                          value.meet(shift), roundTwice)};
}

Number LayerBuilder::inlineRegion(Region &region,
                                  ArrayRef<AffineExpr> coordinates, Value sum,
                                  Value replaced) {
  IRMapping mapping;
  if (region.getNumArguments())
    mapping.map(region.getArgument(0), sum);
  auto substitute = [&](AffineMap map) {
    return llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
      return expr.replaceDims(coordinates);
    });
  };
  for (Operation &op : region.front().without_terminator()) {
    Value result;
    if (auto indexOp = dyn_cast<IndexOp>(op))
      result = index(substitute(indexOp.getCoordinates()).front());
    else if (auto readOp = dyn_cast<ReadOp>(op); !readOp)
      result = clone(op, mapping)->getResult(0);
    else if (getSource(readOp.getTensor()).tensor == replaced)
      result = sum;
    else
      result = read(readOp.getTensor(), substitute(readOp.getCoordinates()),
                    mapping.lookupOrNull(Value(readOp.getOffset())));
    mapping.map(op.getResult(0), result);
  }
  return {*this, mapping.lookup(region.front().back().getOperand(0))};
}
