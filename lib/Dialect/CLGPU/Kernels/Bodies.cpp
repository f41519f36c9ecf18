//===- Bodies.cpp - A layer's regions as vector code ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <map>

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

namespace {
class RegionEmitter {
public:
  RegionEmitter(KernelBuilder &builder, Region &region, const Point &point);

  Number emit(Number sum);
  /// An expression in the region's coordinates, in those of the point.
  LinearForm getForm(AffineExpr expr) const {
    return space.getForm(expr.replaceDims(moved));
  }
  /// The pointer and the index of a run or an element.
  std::pair<Value, Number> emitAddress(const Buffer &buffer,
                                       LinearForm position);

private:
  /// The value of `form` in the first lane, or in all.
  Number emitIndex(const LinearForm &form, bool allLanes);
  Number foldProduct(Operation &op, const Numbers &operands) const;
  Number emitTerm(AffineExpr term, bool allLanes);
  Number emitRead(ReadOp read);
  Number emitArithmetic(Operation &op);

  KernelBuilder &builder;
  Region &region;
  const Point &point;
  IndexSpace space;
  /// The same, with the spare lanes.
  IndexSpace paddedSpace;
  Coordinates moved;
  /// Whether floats are f16, as the sum then is.
  bool isHalf = false;
  DenseMap<Value, Number> values;
};
} // namespace

static bool isBlock(const Point &point) {
  return llvm::product_of(point.factors) > 1;
}

/// The number of values that each coordinate of `point` may take. The last
/// block may reach beyond the layer.
static SmallVector<int64_t> getExtents(Region &region, const Point &point) {
  SmallVector<int64_t> extents = getExtents(region);
  for (auto [extent, offset, factor] :
       llvm::zip(extents, point.offsets, point.factors))
    extent =
        factor > 1 ? llvm::divideCeilSigned(extent, factor) : extent - offset;
  return extents;
}

static SmallVector<int64_t> getPaddedExtents(Region &region,
                                             const Point &point) {
  SmallVector<int64_t> extents = getExtents(region, point);
  int64_t &extent = extents[point.laneAxis];
  extent = llvm::divideCeilSigned(extent, point.lanes) * point.lanes;
  return extents;
}

RegionEmitter::RegionEmitter(KernelBuilder &builder, Region &region,
                             const Point &point)
    : builder(builder), region(region), point(point),
      space(region.getContext(), getExtents(region, point)),
      paddedSpace(region.getContext(), getPaddedExtents(region, point)),
      moved(space.getCoordinates()) {
  for (auto [coordinate, offset, factor] :
       llvm::zip(moved, point.offsets, point.factors))
    coordinate = coordinate * factor + offset;
}

Number RegionEmitter::emitTerm(AffineExpr term, bool allLanes) {
  if (auto dim = dyn_cast<AffineDimExpr>(term)) {
    Number first = point.coordinates[dim.getPosition()];
    if (!allLanes || dim.getPosition() != point.laneAxis || point.lanes == 1)
      return first;
    return first + builder.getLaneNumbers(point.lanes);
  }

  // C's division truncates, so move the dividend up until it is not negative.
  auto binary = cast<AffineBinaryOpExpr>(term);
  int64_t divisor = cast<AffineConstantExpr>(binary.getRHS()).getValue();
  int64_t lowest = paddedSpace.getBounds(binary.getLHS()).min;
  int64_t borrowed =
      llvm::divideCeilSigned(std::max<int64_t>(-lowest, 0), divisor);
  Number dividend =
      emitIndex(space.getForm(binary.getLHS()), allLanes) + borrowed * divisor;
  if (term.getKind() == AffineExprKind::Mod)
    return dividend % divisor;
  return dividend / divisor - borrowed;
}

Number RegionEmitter::emitIndex(const LinearForm &form, bool allLanes) {
  // Outer axes first, so that their part of the sum can leave the inner loops.
  std::multimap<size_t, AffineExpr> terms;
  for (AffineExpr term : llvm::make_first_range(form.terms)) {
    size_t innermost = point.coordinates.size() - 1;
    while (innermost > 0 && !term.isFunctionOfDim(innermost))
      --innermost;
    terms.emplace(innermost, term);
  }
  Number sum = builder.integer(form.constant);
  for (AffineExpr term : llvm::make_second_range(terms))
    sum = sum + emitTerm(term, allLanes) * form.terms.lookup(term);
  return sum;
}

std::pair<Value, Number> RegionEmitter::emitAddress(const Buffer &buffer,
                                                    LinearForm position) {
  int64_t offset =
      point.offsets.empty() ? 0 : std::exchange(position.constant, 0);
  Number index = emitIndex(position, /*allLanes=*/false) - buffer.origin;
  if (point.offsets.empty())
    return {buffer.pointer, index};
  return {builder.advance(buffer.pointer, index), offset};
}

Number RegionEmitter::emitRead(ReadOp read) {
  Value tensor = getSource(read.getTensor()).tensor;
  int64_t size = getTensorType(tensor).getNumElements();
  LinearForm form = getForm(getPosition(read));
  AffineExpr position = form.getExpr(region.getContext());
  Number offset = read.getOffset() ? values[read.getOffset()] : Number(0);

  std::optional<int64_t> stride = form.getStride(point.laneAxis);
  bool isSame = point.lanes == 1 || (stride == 0 && offset.getLanes() == 1);
  bool isRun = !isSame && stride == 1 && offset.getLanes() == 1;
  bool isGather = !isSame && !isRun;
  bool isInside =
      !read.getOffset() &&
      (isGather ? paddedSpace : space).getBounds(position).isWithin(size);

  int64_t lanes = isSame ? 1 : point.lanes;
  Type type = isHalf && getStorageType(tensor.getType()).isF16()
                  ? builder.getF16Type()
                  : nullptr;
  if (auto table =
          dyn_cast_if_present<DenseFPElementsAttr>(getConstantSource(tensor));
      table && isInside && form.terms.empty() && isBlock(point))
    return getConstant(
        builder, read.getType(),
        table.getValues<APFloat>()[form.constant].convertToDouble());

  // With the constant in the pointer, slices of one tensor share a kernel.
  int64_t start = space.getForm(getPosition(read)).constant;
  if (!isInside || start < 0 || start >= size || builder.isStaged(tensor))
    start = 0;
  form.constant -= start;
  Buffer buffer = builder.getBuffer({tensor, start});
  if (isInside && !isGather) {
    auto [pointer, index] = emitAddress(buffer, form);
    return builder.load(pointer, index, lanes, type);
  }
  Number index = emitIndex(form, isGather) + offset - buffer.origin;
  if (buffer.isStaged())
    index = clamp(index, 0, buffer.size - (isRun ? lanes : 1));
  else if (!isInside)
    index = clamp(index, isRun ? 1 - point.lanes : 0, size - 1);
  return builder.load(buffer.pointer, index, lanes, type);
}

/// Leaves out a block's factors of 0 and 1, or gives null.
Number RegionEmitter::foldProduct(Operation &op,
                                  const Numbers &operands) const {
  if (!isBlock(point) || !isa<arith::MulFOp, arith::AddFOp>(op))
    return {};
  for (int side : {0, 1}) {
    if (matchPattern(Value(operands[side]), m_AnyZeroFloat()))
      return operands[isa<arith::MulFOp>(op) ? side : 1 - side];
    if (isa<arith::MulFOp>(op) &&
        matchPattern(Value(operands[side]), m_OneFloat()))
      return operands[1 - side];
  }
  return {};
}

Number RegionEmitter::emitArithmetic(Operation &op) {
  Numbers operands;
  int64_t lanes = 1;
  for (Value operand : op.getOperands())
    lanes = std::max(lanes, operands.emplace_back(values[operand]).getLanes());
  if (isa<arith::SelectOp>(op))
    return select(operands[0], operands[1], operands[2]);
  Number shortcut = foldProduct(op, operands);
  if (auto scale = dyn_cast<ScaleOp>(op); scale && builder.getGPU())
    shortcut = emitScaleInHalves(builder, scale, operands);
  if (Value(shortcut))
    return shortcut;

  for (Number &operand : operands)
    operand = operand.broadcast(lanes);
  Operation *copy = op.clone();
  copy->setOperands(KernelBuilder::unwrap(operands));
  Type type = isHalf && isa<arith::AddFOp>(op) ? builder.getF16Type()
                                               : op.getResult(0).getType();
  copy->getResult(0).setType(getLanesType(type, lanes));
  return {builder, builder.insert(copy)->getResult(0)};
}

bool clgpu::onlyAddsAndClamps(Region &body) {
  return llvm::all_of(body.front(), [](Operation &op) {
    auto read = dyn_cast<ReadOp>(op);
    return read ? read.getType().isF32() && !read.getOffset()
                : isa<arith::AddFOp, arith::CmpFOp, arith::SelectOp, YieldOp>(
                      op) ||
                      (isa<arith::ConstantOp>(op) &&
                       op.getResult(0).getType().isF32());
  });
}

Number RegionEmitter::emit(Number sum) {
  isHalf = Value(sum) && getElementTypeOrSelf(sum.getType()).isF16();
  if (region.getNumArguments())
    values[region.getArgument(0)] = sum;
  for (Operation &op : region.front().without_terminator()) {
    Number result;
    if (auto read = dyn_cast<ReadOp>(op))
      result = emitRead(read);
    else if (auto index = dyn_cast<IndexOp>(op))
      result = emitIndex(getForm(index.getCoordinates().getResult(0)),
                         /*allLanes=*/true);
    else
      result = emitArithmetic(op);
    if (isHalf && getElementTypeOrSelf(result.getType()).isF32())
      result = result.convert<arith::TruncFOp>(builder.getF16Type());
    values[op.getResult(0)] = result;
  }
  return values[region.front().back().getOperand(0)];
}

Number clgpu::emitRegion(KernelBuilder &builder, Region &region,
                         const Point &point, Number sum) {
  return RegionEmitter(builder, region, point).emit(sum);
}

void clgpu::emitBodyAndStore(KernelBuilder &builder, Layer layer,
                             const Buffer &output, const Point &point,
                             Number sum, Value isStored) {
  RegionEmitter emitter(builder, layer.getBody(), point);
  Number value = emitter.emit(sum).broadcast(point.lanes);

  IndexSpace space = getIndexSpace(layer.getBody());
  ArrayRef<int64_t> shape = layer.getShape();
  AffineExpr position = space.getPosition();
  if (std::optional<Placement> place = getPlacement(layer)) {
    AffineExpr row = space.linearize(space.getCoordinates(), shape.drop_back());
    position = position + row.floorDiv(place->run / shape.back()) *
                              (place->pitch - place->run);
  }

  if (output.pitch)
    position =
        position + space.linearize(space.getCoordinates(), shape.drop_back()) *
                       (output.pitch - shape.back());

  Value count;
  int64_t offset = point.offsets.empty() ? 0 : point.offsets.back();
  if (int64_t tail = shape.back() % point.lanes)
    count = select(point.coordinates.back() < shape.back() - tail - offset,
                   point.lanes, tail);
  auto [pointer, index] =
      emitter.emitAddress(output, emitter.getForm(position));
  auto store = [&] { builder.store(value, pointer, index, count); };
  isStored ? builder.when({builder, isStored}, store) : store();
}
