//===- TosaValues.cpp - The ranges of TOSA's operands and attributes ------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Tosa/TosaRules.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Support/FixedPoint.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <list>

using namespace carina;
using namespace mlir;
using namespace mlir::tosa;

/// In a reshape or a slice, this size stands for the rest.
static constexpr int64_t kRest = -1;

LogicalResult carina::verifyRange(Operation *op, StringRef what,
                                  ArrayRef<int64_t> values, int64_t min,
                                  int64_t max) {
  for (int64_t value : values)
    if (value < min || value > max)
      return op->emitOpError() << "requires " << what << " from " << min
                               << " to " << max << ", but got " << value;
  return success();
}

namespace {
class ValueRules {
public:
  ValueRules(Operation *op, OperandReader read)
      : op(op), read(read),
        input(dyn_cast<RankedTensorType>(op->getOperand(0).getType())) {}

  LogicalResult verify() const;

private:
  LogicalResult verifyOperand(unsigned index, StringRef what, int64_t min,
                              int64_t max) const {
    return verifyRange(op, what, read(index), min, max);
  }
  LogicalResult verifyValuesPerAxis(unsigned index, int64_t each) const;
  LogicalResult verifyWindow() const;
  LogicalResult verifyReshape() const;
  LogicalResult verifySlice() const;
  LogicalResult verifyResize() const;

  int64_t getSize(int64_t axis) const {
    return input && !input.isDynamicDim(axis) ? input.getDimSize(axis)
                                              : INT64_MAX;
  }
  int64_t getBits() const {
    Type type = getElementTypeOrSelf(op->getOperand(0));
    return type.isInteger() ? type.getIntOrFloatBitWidth() : 32;
  }

  Operation *op;
  OperandReader read;
  /// Null if it has no rank.
  RankedTensorType input;
};
} // namespace

LogicalResult ValueRules::verifyValuesPerAxis(unsigned index,
                                              int64_t each) const {
  int64_t count = cast<shapeType>(op->getOperand(index).getType()).getRank();
  if (!input || count == each * input.getRank())
    return success();
  return op->emitOpError() << "has " << count << " values in operand " << index
                           << ", but its input calls for "
                           << each * input.getRank();
}

LogicalResult ValueRules::verifyWindow() const {
  static constexpr std::pair<StringLiteral, int64_t> minima[] = {
      {"kernel", 1},
      {"stride", 1},
      {"dilation", 1},
      {"pad", 0},
      {"out_pad", INT32_MIN}};
  for (auto [name, min] : minima)
    if (auto values = op->getAttrOfType<DenseI64ArrayAttr>(name);
        values && failed(verifyRange(op, name, values, min, INT32_MAX)))
      return failure();
  return success();
}

LogicalResult ValueRules::verifyReshape() const {
  SmallVector<int64_t> sizes(read(1));
  if (auto *rest = llvm::find(sizes, kRest); rest != sizes.end())
    sizes.erase(rest);
  if (failed(verifyRange(op, "sizes", sizes, 1, INT32_MAX)))
    return failure();
  int64_t count = 1;
  for (int64_t size : sizes)
    if (llvm::MulOverflow(count, size, count))
      return op->emitOpError() << "has sizes whose product overflows";
  return success();
}

LogicalResult ValueRules::verifySlice() const {
  if (failed(verifyValuesPerAxis(1, 1)) || failed(verifyValuesPerAxis(2, 1)))
    return failure();
  for (auto [axis, pair] : llvm::enumerate(llvm::zip(read(1), read(2)))) {
    auto [start, given] = pair;
    int64_t size = given == kRest ? 1 : given, total = getSize(axis);
    if (failed(verifyRange(op, "a size", size, 1, total)) ||
        failed(verifyRange(op, "a start", start, 0, total - size)))
      return failure();
  }
  return success();
}

LogicalResult ValueRules::verifyResize() const {
  ArrayRef<int64_t> scales = read(1);
  for (auto [offset, border] : llvm::zip(read(2), read(3))) {
    if (scales.empty())
      break;
    int64_t unit = scales.consume_front(), step = scales.consume_front();
    if (failed(verifyRange(op, "a scale numerator", unit, 1, 2048)) ||
        failed(
            verifyRange(op, "a scale denominator", step, 1, 16 * unit - 1)) ||
        failed(verifyRange(op, "an offset", offset, -unit, 16 * unit - 1)) ||
        failed(verifyRange(op, "a border", border, -16 * unit, unit - 1)))
      return failure();
  }
  return success();
}

LogicalResult ValueRules::verify() const {
  // Upstream's parser leaves it null if it is an attribute of another kind.
  if (op->getPropertiesStorageSize() &&
      op->getInherentAttr("nan_mode") == Attribute())
    return op->emitOpError() << "requires a nan_mode of PROPAGATE or IGNORE";
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<AvgPool2dOp, Conv2DOp, Conv3DOp, DepthwiseConv2DOp, MaxPool2dOp,
            TransposeConv2DOp>([&](auto) { return verifyWindow(); })
      .Case<ArgMaxOp, ConcatOp, ReduceAllOp, ReduceAnyOp, ReduceMaxOp,
            ReduceMinOp, ReduceProductOp, ReduceSumOp, ReverseOp>(
          [&](auto own) {
            return verifyRange(op, "an axis", own.getAxisAttr().getInt(), 0,
                               input ? input.getRank() - 1 : INT32_MAX);
          })
      .Case<ArithmeticRightShiftOp, LogicalLeftShiftOp, LogicalRightShiftOp>(
          [&](auto) { return verifyOperand(1, "shifts", 0, getBits() - 1); })
      .Case<GatherOp, ScatterOp>(
          [&](auto) { return verifyOperand(1, "indices", 0, getSize(1) - 1); })
      .Case([&](IntDivOp) -> LogicalResult {
        if (llvm::is_contained(read(1), 0))
          return op->emitOpError() << "divides by zero";
        return success();
      })
      .Case([&](MulOp) {
        return verifyOperand(2, "a shift", 0, getBits() == 32 ? 63 : 0);
      })
      .Case([&](PadOp) {
        return failure(failed(verifyValuesPerAxis(1, 2)) ||
                       failed(verifyOperand(1, "paddings", 0, INT32_MAX)));
      })
      .Case([&](RescaleOp) {
        return failure(
            failed(verifyOperand(1, "multipliers", 0, INT32_MAX)) ||
            failed(verifyOperand(2, "shifts", FixedPointScale::kMinShift,
                                 FixedPointScale::kMaxShift)));
      })
      .Case([&](ReshapeOp) { return verifyReshape(); })
      .Case([&](ResizeOp) { return verifyResize(); })
      .Case([&](SliceOp) { return verifySlice(); })
      .Case([&](TileOp) {
        return failure(failed(verifyValuesPerAxis(1, 1)) ||
                       failed(verifyOperand(1, "multiples", 1, INT32_MAX)));
      })
      .Default(success());
}

LogicalResult carina::verifyTosaValues(Operation *op, OperandReader read) {
  return op->getNumOperands() ? ValueRules(op, read).verify() : success();
}

/// A splat tensor gives its value only once.
static SmallVector<int64_t> readConstant(Value value) {
  SmallVector<int64_t> values;
  if (auto shape = dyn_cast<shapeType>(value.getType())) {
    // The shape of a scalar is written with one element that does not count.
    if (shape.getRank() != 0)
      getConstShapeValues(value.getDefiningOp(), values);
    return values;
  }
  ElementsAttr attr;
  if (!matchPattern(value, m_Constant(&attr)) || !hasData(attr) ||
      !attr.getElementType().isSignlessInteger())
    return values;
  if (auto splat = dyn_cast<SplatElementsAttr>(attr))
    attr = splat.resizeSplat(splat.getType().clone(ArrayRef<int64_t>(1)));
  switch (attr.getElementType().getIntOrFloatBitWidth()) {
  case 8:
    return llvm::to_vector_of<int64_t>(getElements<int8_t>(attr));
  case 16:
    return llvm::to_vector_of<int64_t>(getElements<int16_t>(attr));
  case 32:
    return llvm::to_vector_of<int64_t>(getElements<int32_t>(attr));
  case 64:
    return llvm::to_vector_of<int64_t>(getElements<int64_t>(attr));
  default:
    return values;
  }
}

LogicalResult carina::verifyTosaValues(Operation *op) {
  std::list<SmallVector<int64_t>> storage;
  return verifyTosaValues(op, [&](unsigned index) -> ArrayRef<int64_t> {
    return storage.emplace_back(readConstant(op->getOperand(index)));
  });
}
