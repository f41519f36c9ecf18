//===- DataMovement.cpp - Layout, gathers and resizing --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Converter.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina::clgpu;

static Value convertGather(Converter &converter, tosa::GatherOp gather) {
  return converter.map(converter.getResultType(), [&](const Coordinates &at) {
    Number row = converter.element(gather.getIndices(), {at[0], at[1]});
    return converter.read(converter.lookUp(gather.getValues()),
                          {at[0], converter.getAffineConstantExpr(0), at[2]},
                          row * converter.getResultType().getDimSize(2));
  });
}

/// Each row looks for the update that is meant for it, so none is written
/// twice.
static Value convertScatter(Converter &converter, tosa::ScatterOp scatter) {
  ArrayRef<int64_t> shape = converter.getResultType().getShape();
  Value updates = converter.reduce(
      RankedTensorType::get(shape.drop_back(), converter.getI32Type()),
      arith::AtomicRMWKind::maxs,
      getTensorType(scatter.getIndices()).getDimSize(1),
      [&](const Coordinates &at) {
        Number row = converter.element(scatter.getIndices(), {at[0], at[2]});
        Number isMine = isEqual(row, converter.index(at[1]));
        return select(isMine, converter.index(at[2]), -1);
      });
  return converter.map(converter.getResultType(), [&](const Coordinates &at) {
    Number update = converter.read(updates, {at[0], at[1]});
    Number old = converter.read(converter.lookUp(scatter.getValuesIn()), at);
    Number fresh = converter.read(
        converter.lookUp(scatter.getInput()),
        {at[0], converter.getAffineConstantExpr(0), at[2]}, update * shape[2]);
    return select(update < 0, old, fresh);
  });
}

namespace {
/// For each position along one axis of a resize: the offsets of the elements on
/// either side, and the weight of the second.
struct ResizeAxis {
  Value offsets[2], weight;
  /// What the two weights add up to.
  int64_t unit = 1;
};
} // namespace

static ResizeAxis getResizeAxis(Converter &converter, tosa::ResizeOp resize,
                                int64_t axis) {
  ArrayRef<int64_t> shape = getTensorType(resize.getInput()).getShape();
  SmallVector<int64_t> scale = getShapeValues(resize.getScale());
  int64_t numerator = scale[2 * axis], denominator = scale[2 * axis + 1];
  int64_t origin = getShapeValues(resize.getOffset())[axis];
  int64_t stride = llvm::product_of(shape.drop_front(axis + 2));

  SmallVector<int32_t> offsets[2], remainders;
  SmallVector<float> fractions;
  for (int64_t i : llvm::seq(converter.getResultType().getDimSize(axis + 1))) {
    int64_t position = i * denominator + origin;
    int64_t first = llvm::divideFloorSigned(position, numerator);
    int64_t remainder = position - first * numerator;
    if (resize.getMode() != tosa::ResizeMode::BILINEAR)
      first += 2 * remainder >= numerator;
    for (int side : {0, 1})
      offsets[side].push_back(static_cast<int32_t>(
          std::clamp<int64_t>(first + side, 0, shape[axis + 1] - 1) * stride));
    remainders.push_back(static_cast<int32_t>(remainder));
    fractions.push_back(static_cast<float>(remainder) /
                        static_cast<float>(numerator));
  }

  Type i32 = converter.getI32Type();
  ResizeAxis result{{converter.table<int32_t>(i32, offsets[0]),
                     converter.table<int32_t>(i32, offsets[1])}};
  if (converter.getResultType().getElementType().isInteger()) {
    result.weight = converter.table<int32_t>(i32, remainders);
    result.unit = numerator;
  } else {
    result.weight = converter.table<float>(converter.getF32Type(), fractions);
  }
  return result;
}

static Value convertResize(Converter &converter, tosa::ResizeOp resize) {
  ResizeAxis rows = getResizeAxis(converter, resize, 0);
  ResizeAxis columns = getResizeAxis(converter, resize, 1);
  return converter.map(converter.getResultType(), [&](const Coordinates &at) {
    AffineExpr zero = converter.getAffineConstantExpr(0);
    auto getCorner = [&](int y, int x) {
      Number row = converter.read(rows.offsets[y], at[1]);
      return converter.widen(converter.read(
          converter.lookUp(resize.getInput()), {at[0], zero, zero, at[3]},
          row + converter.read(columns.offsets[x], at[2])));
    };
    if (resize.getMode() != tosa::ResizeMode::BILINEAR)
      return getCorner(0, 0);

    auto blend = [&](const ResizeAxis &axis, AffineExpr position,
                     function_ref<Number(int)> getSide) {
      Number weight = converter.widen(converter.read(axis.weight, position));
      Number first = getSide(0);
      first = first * (axis.unit - weight);
      return first + getSide(1) * weight;
    };
    return blend(rows, at[1], [&](int y) {
      return blend(columns, at[2], [&](int x) { return getCorner(y, x); });
    });
  });
}

static Value convertPad(Converter &converter, tosa::PadOp pad) {
  SmallVector<int64_t> padding = getShapeValues(pad.getPadding());
  return converter.map(converter.getResultType(), [&](Coordinates at) {
    for (auto [axis, coordinate] : llvm::enumerate(at))
      coordinate = coordinate - padding[2 * axis];
    return converter.readOr(converter.lookUp(pad.getInput1()), at,
                            converter.scalar(pad.getPadConst()));
  });
}

FailureOr<Value> Converter::convertDataMovement() {
  if (op->getNumOperands() == 0)
    return Value();
  Value input = lookUp(op->getOperand(0));
  RankedTensorType type = getResultType();
  // Takes each coordinate of the source from the same one of the result.
  auto move = [&](function_ref<AffineExpr(int64_t, AffineExpr)> getSource) {
    return map(type, [&](Coordinates at) {
      for (auto [axis, coordinate] : llvm::enumerate(at))
        coordinate = getSource(static_cast<int64_t>(axis), coordinate);
      return read(input, at);
    });
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](tosa::ConcatOp concat) {
        SmallVector<Value> pieces;
        for (Value piece : concat.getInput1()) {
          auto inner = lookUp(piece).getDefiningOp<ConcatOp>();
          if (inner && piece.hasOneUse() && inner.getAxis() == concat.getAxis())
            llvm::append_range(pieces, inner.getPieces());
          else
            pieces.push_back(lookUp(piece));
        }
        return ConcatOp::create(*this, type, pieces, concat.getAxis());
      })
      .Case([&](tosa::GatherOp gather) { return convertGather(*this, gather); })
      .Case<tosa::IdentityOp, tosa::ReshapeOp>(
          [&](auto) { return view(input, type.getShape()); })
      .Case([&](tosa::PadOp pad) { return convertPad(*this, pad); })
      .Case([&](tosa::ResizeOp resize) { return convertResize(*this, resize); })
      .Case([&](tosa::ReverseOp reverse) {
        return move([&](int64_t axis, AffineExpr at) {
          return axis == reverse.getAxis() ? type.getDimSize(axis) - 1 - at
                                           : at;
        });
      })
      .Case([&](tosa::ScatterOp scatter) {
        return convertScatter(*this, scatter);
      })
      .Case([&](tosa::SliceOp slice) {
        SmallVector<int64_t> start = getShapeValues(slice.getStart());
        return move(
            [&](int64_t axis, AffineExpr at) { return at + start[axis]; });
      })
      .Case([&](tosa::TileOp) {
        return move([&](int64_t axis, AffineExpr at) {
          return at % getTensorType(input).getDimSize(axis);
        });
      })
      .Case([&](tosa::TransposeOp transpose) {
        return map(type, [&](const Coordinates &at) {
          Coordinates source(at.size());
          for (auto [coordinate, axis] : llvm::zip(at, transpose.getPerms()))
            source[axis] = coordinate;
          return read(input, source);
        });
      })
      .Default(Value());
}
