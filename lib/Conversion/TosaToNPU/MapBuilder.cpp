//===- MapBuilder.cpp - Arithmetic on feature maps ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "MapBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

Value MapBuilder::constant(Shape shape, ArrayRef<int32_t> values) {
  return arith::ConstantOp::create(
      builder, loc,
      DenseElementsAttr::get(getMapType(shape, builder.getI32Type()), values));
}

Value MapBuilder::constantLike(Value map, int64_t value) {
  Type element = getElementTypeOrSelf(map);
  return arith::ConstantOp::create(
      builder, loc,
      DenseElementsAttr::get(getMapType({}, element),
                             builder.getIntegerAttr(element, value)));
}

Value MapBuilder::unary(KernelKind kind, Value input) {
  return ElementwiseOp::create(builder, loc, input.getType(), kind, input, 0,
                               Rounding::Double);
}

Value MapBuilder::binary(KernelKind kind, Value lhs, Value rhs, int64_t shift) {
  Shape left = getMapShape(lhs), right = getMapShape(rhs);
  Shape shape{std::max(left.height, right.height),
              std::max(left.width, right.width),
              std::max(left.depth, right.depth)};
  if (left != shape && right != shape) {
    // The hardware broadcasts one operand. Strides of 0 repeat the other.
    Value &repeated = left.depth == shape.depth ? lhs : rhs;
    Access access = Access::getDense(getMapShape(repeated));
    access.rowStride *= access.shape.height > 1;
    access.columnStride *= access.shape.width > 1;
    access.shape = shape;
    repeated = ExtractOp::createOrReshape(builder, loc, repeated, access);
  }

  bool rounds = shift != 0 || kind == KernelKind::Shr;
  Type element =
      keepsType(kind) ? getElementTypeOrSelf(lhs) : builder.getI32Type();
  return ElementwiseOp::create(builder, loc, getMapType(shape, element), kind,
                               ValueRange{lhs, rhs}, shift,
                               rounds ? Rounding::Natural : Rounding::Double);
}

Value MapBuilder::shiftUp(Value input, unsigned bits) {
  return bits ? binary(KernelKind::Shl, input, constant(int32_t(bits))) : input;
}

Value MapBuilder::shiftDown(Value input, unsigned bits) {
  // The hardware rounds, so half a step is taken off. A difference has 33 bits.
  return bits ? binary(KernelKind::Sub, input, constant(1 << (bits - 1)), bits)
              : input;
}

Value MapBuilder::widen(Value input, int64_t zeroPoint, int32_t factor) {
  if (getElementBits(input) == 32 && factor == 1)
    return input;
  return RescaleOp::create(
      builder, loc, getMapType(getMapShape(input), builder.getI32Type()), input,
      factor, ArrayRef<int8_t>(int8_t(0)), Rounding::Double, zeroPoint, 0);
}

Value MapBuilder::narrow(Value input, unsigned bits, int64_t zeroPoint) {
  if (getElementBits(input) == bits && zeroPoint == 0)
    return input;
  return createUnitRescale(builder, loc, input, bits, 0, zeroPoint);
}

Value MapBuilder::truncate(Value input, unsigned bits) {
  if (getElementBits(input) <= bits)
    return narrow(input, bits);
  return narrow(keepLowBits(widen(input), bits), bits);
}

Value MapBuilder::keepLowBits(Value input, Value bits, Value bitsLessOne) {
  // All of the excess at once could need 33 bits.
  Value halfOfExcess = binary(
      KernelKind::Shl, binary(KernelKind::Shr, input, bits), bitsLessOne);
  return subtract(subtract(input, halfOfExcess), halfOfExcess);
}

Value MapBuilder::keepLowBits(Value input, unsigned bits) {
  Value count = constant(int32_t(bits));
  return keepLowBits(input, count, constant(int32_t(bits) - 1));
}

Value MapBuilder::select(Value mask, Value ifSet, Value ifClear) {
  Value kept = binary(KernelKind::And, ifSet, mask);
  return binary(KernelKind::Or, kept,
                binary(KernelKind::AndNot, ifClear, mask));
}

Value MapBuilder::lookUp(Value input, function_ref<int8_t(int8_t)> function) {
  SmallVector<int8_t, 256> entries;
  for (int value = INT8_MIN; value <= INT8_MAX; ++value)
    entries.push_back(function(int8_t(value)));
  return TableOp::create(
      builder, loc, input.getType(), input,
      DenseElementsAttr::get(RankedTensorType::get(256, builder.getI8Type()),
                             ArrayRef(entries)));
}

//===----------------------------------------------------------------------===//
// Broadcasting
//===----------------------------------------------------------------------===//

/// Shapes of equal rank: the result's, and then each operand's.
using Shapes = SmallVector<SmallVector<int64_t, 4>, 4>;

/// Makes one axis of all but the last two, as the neighbours do, if they
/// broadcast as before that way.
static std::optional<Shapes> getUsualMaps(const Shapes &shapes) {
  int64_t height = getMapShape(shapes.front()).height;
  Shapes maps;
  for (ArrayRef<int64_t> shape : shapes) {
    Shape map = getMapShape(shape);
    maps.push_back({map.height, map.width, map.depth});
    if ((map.height != 1 && map.height != height) ||
        *llvm::max_element(maps.back()) > kMaxMapExtent)
      return std::nullopt;
  }
  return maps;
}

/// Merges the neighbouring axes that broadcast alike, and factors those that
/// are too long. There are at least three.
static Shapes mergeAxes(const Shapes &shapes) {
  Shapes runs(shapes.size());
  for (auto [axis, size] : llvm::enumerate(shapes.front())) {
    if (size == 1)
      continue;
    bool continues = !runs.front().empty();
    for (auto [run, shape] : llvm::zip_equal(runs, shapes))
      continues = continues && (run.back() == 1) == (shape[axis] == 1);
    for (auto [run, shape] : llvm::zip_equal(runs, shapes))
      run.push_back(shape[axis] * (continues ? run.pop_back_val() : 1));
  }

  Shapes merged(shapes.size());
  for (auto [run, shape] : llvm::zip_equal(runs, merged)) {
    for (auto [size, whole] : llvm::zip_equal(run, runs.front())) {
      int64_t inner = getInnerExtent(size);
      if (getInnerExtent(whole) < whole)
        shape.push_back(size / inner);
      shape.push_back(inner);
    }
    shape.insert(shape.begin(), 3 - std::min<size_t>(shape.size(), 3), 1);
  }
  return merged;
}

LogicalResult
npu::replaceElementwise(PatternRewriter &rewriter, Operation *op,
                        ValueRange operands,
                        function_ref<Value(MapBuilder &, ValueRange)> build) {
  Value result = op->getResult(0);
  Shapes shapes{llvm::to_vector<4>(getShape(result))};
  for (Value operand : operands)
    shapes.emplace_back(getShape(operand));
  std::optional<Shapes> usual = getUsualMaps(shapes);
  shapes = usual ? *usual : mergeAxes(shapes);
  auto getMap = [](ArrayRef<int64_t> shape) {
    return getMapShape(shape.take_back(3));
  };
  ArrayRef<int64_t> outer = ArrayRef(shapes.front()).drop_back(3);
  Shape map = getMap(shapes.front());
  SmallVector<Access> tiles = splitIntoMaps(Access::getDense(map));

  MapBuilder builder(rewriter, op->getLoc());
  Assembler assembler(rewriter, op->getLoc(), getStoredType(result.getType()));
  int64_t turns = llvm::product_of(outer);
  for (int64_t turn = 0;
       turn < turns && assembler.reserve((turns - turn) * std::ssize(tiles));
       ++turn) {
    for (const Access &tile : tiles) {
      SmallVector<Value> maps;
      for (auto [operand, shape] :
           llvm::zip_equal(operands, llvm::drop_begin(shapes))) {
        int64_t offset = 0,
                position = turn * map.getNumElements() + tile.offset;
        for (auto [period, size, stride] : llvm::zip_equal(
                 computeStrides(shapes.front()), shape, computeStrides(shape)))
          offset += position / period % size * stride;
        Access access = Access::getDense(getMap(shape), offset);
        access.shape = {std::min(access.shape.height, tile.shape.height),
                        std::min(access.shape.width, tile.shape.width),
                        std::min(access.shape.depth, tile.shape.depth)};
        maps.push_back(ExtractOp::createOrReshape(
            rewriter, op->getLoc(), getStored(rewriter, operand), access));
      }
      assembler.place(build(builder, maps),
                      turn * map.getNumElements() + tile.offset, tile.rowStride,
                      tile.columnStride);
    }
  }
  return replaceWithAssembly(rewriter, op, assembler);
}
