//===- Scatters.cpp - Operators that write at given indices ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// TOSA's scatter allows no index twice, and none out of range. TFLite's
// operators allow both, so each row of a result looks for the updates that name
// it.
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

Term tflite::findLast(Term list, Term wanted) {
  Term matches = wanted.reshape({wanted.getNumElements(), 1}).equals(list);
  return matches.select(matches.getPositions(1), -1)
      .reduce(Combiner::Max, 1)
      .flatten();
}

/// What the reference starts from, which `combiner` leaves any value as.
static Term getIdentity(Combiner combiner, Term like) {
  if (combiner == Combiner::Sum || combiner == Combiner::Product)
    return like.getConstant(combiner == Combiner::Product);
  bool isMin = combiner == Combiner::Min;
  if (like.isBool())
    return like.getConstant(isMin);
  if (like.isFloat())
    return like.getConstant((isMin ? 1 : -1) *
                            std::numeric_limits<float>::max());
  int64_t bits = like.getElementType().getIntOrFloatBitWidth();
  return like.getInteger(isMin ? llvm::maxIntN(bits) : llvm::minIntN(bits));
}

/// For each of `rows` rows, the rows of the matrix `updates` combined whose
/// entry of `targets` names it.
static FailureOr<Term> combineRows(OperatorImporter &op, Combiner combiner,
                                   Term updates, Term targets, int64_t rows) {
  int64_t count = updates.getSize(0), width = updates.getSize(1);
  // Few updates are cheaper to combine with each other, and then to look up.
  bool isSparse = count < rows;
  int64_t groups = std::min(count, rows);
  if (failed(op.checkIntermediate({groups, count, width})) ||
      failed(op.checkIntermediate({rows, count})))
    return failure();
  Term all = Term::getIota(op.builder, rows);
  Term identity = getIdentity(combiner, updates);
  Term own = (isSparse ? targets : all).reshape({groups, 1, 1});
  Term combined = own.equals(targets.reshape({1, count, 1}))
                      .select(updates, identity)
                      .reduce(combiner, 1)
                      .reshape({groups, width});
  if (!isSparse)
    return combined;
  Term places = findLast(targets, all) + 1;
  return combined.pad(0, 1, 0, identity).take(0, places);
}

/// The rows of `old`, each replaced by the last of `updates` that names it.
static FailureOr<Term> replaceRows(OperatorImporter &op, Term old, Term updates,
                                   Term targets, int64_t rows) {
  if (failed(op.checkIntermediate({rows, updates.getSize(0)})))
    return failure();
  Term places = findLast(targets, Term::getIota(op.builder, rows));
  Term fresh = updates.take(0, places.atLeast(0));
  return (places.reshape({rows, 1}) < 0).select(old, fresh);
}

/// Fails unless input `index` holds the output's shape.
static LogicalResult checkGivenShape(OperatorImporter &op, size_t index) {
  auto shape = op.getIndices(index, op.output.getRank());
  return failed(shape) ? failure() : op.checkOutputShape(*shape);
}

static LogicalResult emitMismatch(OperatorImporter &op, size_t indices,
                                  size_t updates) {
  return op.emitError() << "the indices of shape "
                        << formatShape(op.getInput(indices).shape)
                        << " and the updates of shape "
                        << formatShape(op.getInput(updates).shape)
                        << " do not fit a result of shape "
                        << formatShape(op.output.shape);
}

/// For each of `rows` rows, one more than the place of the constant index that
/// names it, or 0. Nothing unless the indices are distinct and within range.
static std::optional<std::vector<int32_t>>
findPlaces(const GraphTensor &indices, int64_t rows) {
  if (!indices.isConstant() || indices.isNarrow())
    return std::nullopt;
  std::vector<int32_t> places(rows);
  for (auto [place, row] : llvm::enumerate(indices.readIndices()))
    if (row < 0 || row >= rows || std::exchange(places[row], place + 1))
      return std::nullopt;
  return places;
}

static LogicalResult importScatterNd(OperatorImporter &op) {
  if (failed(checkGivenShape(op, 2)))
    return failure();
  ArrayRef<int64_t> indices = op.getInput(0).shape, shape = op.output.shape;
  if (indices.empty() || indices.back() > std::ssize(shape))
    return emitMismatch(op, 0, 1);
  int64_t axes = indices.back(), count = llvm::product_of(indices.drop_back());
  int64_t width = llvm::product_of(shape.drop_front(axes));
  if (llvm::product_of(op.getInput(1).shape) != count * width)
    return emitMismatch(op, 0, 1);
  // An NPU can move elements of 64 bits, but not add them.
  if (Term updates = op.getTerm(1);
      axes == 1 && updates.getElementType().isInteger(64))
    if (auto places = findPlaces(op.getInput(0), shape.front()))
      return op.finishNumber(
          updates.reshape({count, width})
              .pad(0, 1, 0, 0)
              .take(0, {op.builder,
                        op.builder.constant<int32_t>(shape.front(), *places)})
              .reshape(shape));
  Term targets = flattenCoordinates(op.getPositions(0).reshape({count, axes}),
                                    shape.take_front(axes));
  FailureOr<Term> sums =
      combineRows(op, Combiner::Sum, op.getNumber(1).reshape({count, width}),
                  targets, llvm::product_of(shape.take_front(axes)));
  return failed(sums) ? failure() : op.finishNumber(sums->reshape(shape));
}

static LogicalResult importSparseToDense(OperatorImporter &op) {
  if (failed(checkGivenShape(op, 1)))
    return failure();
  ArrayRef<int64_t> indices = op.getInput(0).shape, shape = op.output.shape;
  int64_t count = indices.empty() ? 1 : indices.front();
  int64_t axes = llvm::product_of(indices) / count;
  int64_t values = llvm::product_of(op.getInput(2).shape);
  if (axes != std::ssize(shape) || (values != 1 && values != count) ||
      llvm::product_of(op.getInput(3).shape) != 1)
    return emitMismatch(op, 0, 2);
  Term targets =
      flattenCoordinates(op.getPositions(0).reshape({count, axes}), shape);
  Term updates = op.getTerm(2).reshape({values, 1}).broadcast({count, 1});
  FailureOr<Term> dense =
      replaceRows(op, op.getTerm(3).reshape({1, 1}), updates, targets,
                  llvm::product_of(shape));
  return failed(dense) ? failure() : op.finish(*dense, shape);
}

/// A negative segment is dropped. SEGMENT_SUM has as many as its last names.
template <Combiner combiner>
static LogicalResult importSegments(OperatorImporter &op) {
  const GraphTensor &segments = op.getInput(1);
  ArrayRef<int64_t> data = op.getInput(0).shape;
  if (data.take_front(segments.getRank()) != ArrayRef(segments.shape))
    return emitMismatch(op, 1, 0);
  FailureOr<SmallVector<int64_t>> shape = failure();
  if (op.hasInput(2))
    shape = op.getIndices(2, 1);
  else
    shape = SmallVector<int64_t>{
        std::min<int64_t>(segments.readIndices().back(), INT32_MAX) + 1};
  if (failed(shape))
    return failure();
  llvm::append_range(*shape, data.drop_front(segments.getRank()));
  if (failed(op.checkOutputShape(*shape)))
    return failure();
  int64_t count = llvm::product_of(segments.shape);
  Term rows = op.getNumber(0).reshape({count, llvm::product_of(data) / count});
  FailureOr<Term> result = combineRows(
      op, combiner, rows, op.getPositions(1).flatten(), shape->front());
  return failed(result) ? failure() : op.finishNumber(result->reshape(*shape));
}

FailureOr<std::optional<Combiner>> tflite::readCombiner(OperatorImporter &op,
                                                        int64_t subgraph) {
  const Model &model = op.graph.getModel();
  if (subgraph < 0 || subgraph >= getSize(model.subgraphs()))
    return op.emitError() << "the model has no subgraph " << subgraph;
  const SubGraph &body = *model.subgraphs()->Get(subgraph);
  auto inputs = toVector<int32_t>(body.inputs()),
       outputs = toVector<int32_t>(body.outputs());
  std::vector<const Operator *> steps = getOperators(body);
  if (inputs.size() == 2 && outputs == std::vector{inputs[1]})
    return std::optional<Combiner>();
  if (steps.size() == 1 && outputs == toVector<int32_t>(steps[0]->outputs()) &&
      std::ranges::is_permutation(inputs,
                                  toVector<int32_t>(steps[0]->inputs()))) {
    using enum BuiltinOperator;
    BuiltinOperator code =
        findBuiltinOperator(model, *steps[0]).value_or(CUSTOM);
    if (code == ADD || code == STABLEHLO_ADD)
      return std::optional(Combiner::Sum);
    if (code == MUL || code == STABLEHLO_MULTIPLY)
      return std::optional(Combiner::Product);
    if (code == MINIMUM || code == STABLEHLO_MINIMUM || code == LOGICAL_AND)
      return std::optional(Combiner::Min);
    if (code == MAXIMUM || code == STABLEHLO_MAXIMUM || code == LOGICAL_OR)
      return std::optional(Combiner::Max);
  }
  return op.emitLimit() << "its subgraph must be one sum, product, minimum or "
                           "maximum of its inputs";
}

/// Orders the axes so that it becomes a scatter of rows.
static LogicalResult importStablehloScatter(OperatorImporter &op) {
  const auto *options = op.getOptions<StablehloScatterOptions>();
  if (!options || failed(op.checkOutputShape(op.getInput(0).shape)))
    return failure();
  FailureOr<std::optional<Combiner>> combiner =
      readCombiner(op, options->update_computation_subgraph_index());
  if (failed(combiner))
    return failure();
  ArrayRef<int64_t> input = op.getInput(0).shape, given = op.getInput(2).shape;
  auto boxAxes = toVector<int64_t>(options->update_window_dims()),
       dropped = toVector<int64_t>(options->inserted_window_dims()),
       indexed = toVector<int64_t>(options->scatter_dims_to_operand_dims());
  int64_t rank = std::ssize(input);
  SmallVector<int64_t> batch, updateBatch, rowShape, shape;
  std::optional<Term> points =
      listPoints(op.getPositions(1), options->index_vector_dim(),
                 std::ssize(indexed), batch);
  SmallVector<int32_t> updateOrder;
  for (auto [axis, size] : llvm::enumerate(given))
    if (!llvm::is_contained(boxAxes, int64_t(axis))) {
      updateOrder.push_back(int32_t(axis));
      updateBatch.push_back(size);
    }
  if (!points || !areAxes(indexed, rank) || !areAxes(dropped, rank) ||
      !areAxes(boxAxes, std::ssize(given)) || batch != updateBatch ||
      boxAxes.size() + dropped.size() != input.size())
    return op.emitError() << "its options do not fit its operands' shapes";
  llvm::append_range(updateOrder, boxAxes);

  auto order = llvm::to_vector_of<int32_t>(indexed);
  ArrayRef<int64_t> rest = boxAxes;
  for (int64_t axis : llvm::seq(rank)) {
    int64_t size =
        llvm::is_contained(dropped, axis) ? 1 : given[rest.consume_front()];
    bool isIndexed = llvm::is_contained(indexed, axis);
    if (size != (isIndexed ? 1 : input[axis]))
      return op.emitLimit() << "an update must have the size 1 on the indexed "
                               "axes, and cover the others";
    if (!isIndexed)
      order.push_back(int32_t(axis));
  }
  SmallVector<int32_t> inverse(rank);
  for (auto [position, axis] : llvm::enumerate(order)) {
    inverse[axis] = int32_t(position);
    shape.push_back(input[axis]);
  }
  rowShape.assign(shape.begin(), shape.begin() + std::ssize(indexed));
  int64_t rows = llvm::product_of(rowShape);
  int64_t width = llvm::product_of(shape) / rows;

  // An update outside the input is dropped.
  Term limits(op.builder,
              op.builder.constant<int32_t>(
                  std::ssize(rowShape), llvm::to_vector_of<int32_t>(rowShape)));
  Term inside = points->atLeast(0).atMost(limits - 1);
  Term flat = flattenCoordinates(inside, rowShape);
  Term targets = inside.equals(*points)
                     .reduce(Combiner::Min, 1)
                     .flatten()
                     .select(flat, -1);
  Term old = op.getNumber(0).transpose(order).reshape({rows, width});
  Term updates = op.getNumber(2)
                     .transpose(updateOrder)
                     .reshape({points->getSize(0), width});
  FailureOr<Term> result =
      *combiner ? combineRows(op, **combiner, updates, targets, rows)
                : replaceRows(op, old, updates, targets, rows);
  if (failed(result))
    return failure();
  if (*combiner)
    result = old.combine(**combiner, *result);
  return op.finishNumber(result->reshape(shape).transpose(inverse));
}

/// `whole` with `part` at `start`, which they cover alike before `axis`.
static Term insert(Term whole, Term part, ArrayRef<int64_t> start,
                   int64_t axis = 0) {
  if (whole.getShape() == part.getShape())
    return part;
  int64_t size = part.getSize(axis), room = whole.getSize(axis) - size;
  int64_t first = std::clamp<int64_t>(start[axis], 0, room);
  SmallVector<Term> pieces;
  if (first > 0)
    pieces.push_back(whole.slice(axis, 0, first));
  pieces.push_back(
      whole.getShape().drop_front(axis + 1) ==
              part.getShape().drop_front(axis + 1)
          ? part
          : insert(whole.slice(axis, first, size), part, start, axis + 1));
  if (first < room)
    pieces.push_back(whole.slice(axis, first + size, room - first));
  return Term::concatenate(pieces, axis);
}

/// The update is moved so that it lies within the input.
static LogicalResult importDynamicUpdateSlice(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0), &start = op.getInput(2);
  if (!llvm::equal(op.getInput(1).shape, input.shape, std::less_equal()) ||
      start.shape != std::vector{input.getRank()})
    return emitMismatch(op, 2, 1);
  Term whole = op.getTerm(0), part = op.getTerm(1);
  if (whole.getShape() == part.getShape())
    return op.finish(part);
  if (start.isConstant() && !start.isNarrow())
    return op.finish(insert(whole, part, start.readIndices()));
  Term corner = op.getPositions(2);
  std::optional<Term> isInside;
  for (auto [axis, size] : llvm::enumerate(op.getInput(1).shape)) {
    int64_t room = input.shape[axis] - size;
    if (room == 0)
      continue;
    Term first = corner.slice(0, axis, 1).atLeast(0).atMost(room);
    Term offsets = whole.getPositions(axis) - first;
    Term sources = offsets.atLeast(0).atMost(size - 1);
    Term isWithin = sources.equals(offsets);
    isInside = isInside ? *isInside & isWithin : isWithin;
    // One row could be broadcast. For integers an NPU would then take this, and
    // widen the whole input, where a CPU copies only the update.
    if (size > 1 || !part.isFloat())
      part = part.take(axis, sources.flatten());
  }
  return op.finish(isInside->select(part, whole));
}

ArrayRef<OperatorRule> tflite::getScatterRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  using enum Combiner;
  static const OperatorRule rules[] = {
      {DYNAMIC_UPDATE_SLICE, {Data, Data, Positions}, importDynamicUpdateSlice},
      {SCATTER_ND, {Positions, Data, Indices}, importScatterNd},
      {SEGMENT_SUM, {Number, Indices}, importSegments<Sum>, Number},
      {SPARSE_TO_DENSE, {Positions, Indices, Data, Data}, importSparseToDense},
      {STABLEHLO_SCATTER, {Data, Positions, Data}, importStablehloScatter},
      {UNSORTED_SEGMENT_MAX,
       {Number, Positions, Indices},
       importSegments<Max>,
       Number},
      {UNSORTED_SEGMENT_MIN,
       {Number, Positions, Indices},
       importSegments<Min>,
       Number},
      {UNSORTED_SEGMENT_PROD,
       {Number, Positions, Indices},
       importSegments<Product>,
       Number},
      {UNSORTED_SEGMENT_SUM,
       {Number, Positions, Indices},
       importSegments<Sum>,
       Number},
  };
  return rules;
}
