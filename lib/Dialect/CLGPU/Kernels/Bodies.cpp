//===- Bodies.cpp - A layer's regions as vector code ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

#include <map>

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

namespace {
class RegionEmitter {
public:
  RegionEmitter(KernelBuilder &builder, Region &region, const Point &point);

  Number emit(Number sum);
  /// The value of `form` in the first lane, or in all.
  Number emitIndex(const LinearForm &form, bool allLanes);

private:
  Number emitTerm(AffineExpr term, bool allLanes);
  Number emitRead(ReadOp read);
  Number emitArithmetic(Operation &op);

  KernelBuilder &builder;
  Region &region;
  const Point &point;
  IndexSpace space;
  /// The same, with the spare lanes.
  IndexSpace paddedSpace;
  DenseMap<Value, Number> values;
};
} // namespace

static SmallVector<int64_t> getPaddedExtents(Region &region,
                                             const Point &point) {
  SmallVector<int64_t> extents = getExtents(region);
  int64_t &extent = extents[point.laneAxis];
  extent = llvm::divideCeilSigned(extent, point.lanes) * point.lanes;
  return extents;
}

RegionEmitter::RegionEmitter(KernelBuilder &builder, Region &region,
                             const Point &point)
    : builder(builder), region(region), point(point),
      space(getIndexSpace(region)),
      paddedSpace(region.getContext(), getPaddedExtents(region, point)) {}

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

Number RegionEmitter::emitRead(ReadOp read) {
  Value tensor = getSource(read.getTensor()).tensor;
  int64_t size = getTensorType(tensor).getNumElements();
  AffineExpr position = getPosition(read);
  LinearForm form = space.getForm(position);
  Number offset = read.getOffset() ? values[read.getOffset()] : Number(0);

  std::optional<int64_t> stride = form.getStride(point.laneAxis);
  bool isSame = point.lanes == 1 || (stride == 0 && offset.getLanes() == 1);
  bool isRun = !isSame && stride == 1 && offset.getLanes() == 1;
  bool isGather = !isSame && !isRun;
  bool isInside =
      !read.getOffset() &&
      (isGather ? paddedSpace : space).getBounds(position).isWithin(size);

  // With the constant in the pointer, slices of one tensor share a kernel.
  int64_t start = 0;
  if (isInside && form.constant > 0 && form.constant < size)
    start = std::exchange(form.constant, 0);
  Number index = emitIndex(form, isGather) + offset;
  if (!isInside)
    index = clamp(index, isRun ? 1 - point.lanes : 0, size - 1);
  return builder.load(builder.getInput({tensor, start}), index,
                      isSame ? 1 : point.lanes);
}

Number RegionEmitter::emitArithmetic(Operation &op) {
  Numbers operands;
  int64_t lanes = 1;
  for (Value operand : op.getOperands())
    lanes = std::max(lanes, operands.emplace_back(values[operand]).getLanes());
  if (isa<arith::SelectOp>(op))
    return select(operands[0], operands[1], operands[2]);

  for (Number &operand : operands)
    operand = operand.broadcast(lanes);
  Operation *copy = op.clone();
  copy->setOperands(KernelBuilder::unwrap(operands));
  copy->getResult(0).setType(getLanesType(op.getResult(0).getType(), lanes));
  return {builder, builder.insert(copy)->getResult(0)};
}

Number RegionEmitter::emit(Number sum) {
  if (region.getNumArguments())
    values[region.getArgument(0)] = sum;
  for (Operation &op : region.front().without_terminator()) {
    Number result;
    if (auto read = dyn_cast<ReadOp>(op))
      result = emitRead(read);
    else if (auto index = dyn_cast<IndexOp>(op))
      result = emitIndex(space.getForm(index.getCoordinates().getResult(0)),
                         /*allLanes=*/true);
    else
      result = emitArithmetic(op);
    values[op.getResult(0)] = result;
  }
  return values[region.front().back().getOperand(0)];
}

Number clgpu::emitRegion(KernelBuilder &builder, Region &region,
                         const Point &point, Number sum) {
  return RegionEmitter(builder, region, point).emit(sum);
}

void clgpu::emitBodyAndStore(KernelBuilder &builder, Layer layer, Value output,
                             const Point &point, Number sum) {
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

  Value count;
  if (int64_t tail = shape.back() % point.lanes)
    count = select(point.coordinates.back() < shape.back() - tail, point.lanes,
                   tail);
  builder.store(value, output,
                emitter.emitIndex(space.getForm(position), /*allLanes=*/false),
                count);
}
