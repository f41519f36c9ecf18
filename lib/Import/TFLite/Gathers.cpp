//===- Gathers.cpp - Operators that read at given indices -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// An NPU has no gather, but copies slices. More are not worth it.
constexpr int64_t kMaxSlices = 256;

/// The entries of an axis of input 0 that constant `indices` name.
static FailureOr<Term> takeConstant(OperatorImporter &op, Term values,
                                    int64_t axis, ArrayRef<int64_t> indices) {
  for (int64_t index : indices)
    if (index < 0 || index >= values.getSize(axis))
      return op.emitError()
             << "axis " << axis << " of tensor " << op.getInput(0).label
             << " has no index " << index;
  auto known = llvm::to_vector_of<int32_t>(indices);
  int64_t runs = 1;
  for (size_t next = 2; next < known.size(); ++next)
    runs += known[next] - known[next - 1] != known[next - 1] - known[next - 2];
  TosaBuilder &builder = op.builder;
  if (runs <= kMaxSlices)
    return Term(builder, builder.take(values, axis, known));
  return values.take(
      axis, {builder, builder.constant<int32_t>(std::ssize(known), known)});
}

static bool isConstantList(const GraphTensor &indices) {
  return indices.isConstant() && !indices.isNarrow();
}

/// Takes from `axis` of input 0 what input 1 names.
static LogicalResult gather(OperatorImporter &op, int64_t axis,
                            int64_t batchAxes = 0) {
  const GraphTensor &input = op.getInput(0), &indices = op.getInput(1);
  std::vector<int64_t> shape = input.shape;
  shape.insert(shape.erase(shape.begin() + axis),
               indices.shape.begin() + batchAxes, indices.shape.end());
  if (failed(op.checkOutputShape(shape)))
    return failure();
  Term values = op.getTerm(0);
  FailureOr<Term> result =
      isConstantList(indices) && batchAxes == 0
          ? takeConstant(op, values, axis, indices.readIndices())
          : values.take(axis, op.getPositions(1), batchAxes);
  return failed(result) ? failure() : op.finish(*result, shape);
}

static LogicalResult importGather(OperatorImporter &op) {
  const auto *options = op.getOptions<GatherOptions>();
  if (!options)
    return failure();
  FailureOr<int64_t> axis = op.resolveAxis(options->axis());
  if (failed(axis))
    return failure();
  ArrayRef<int64_t> input = op.getInput(0).shape,
                    indices = op.getInput(1).shape;
  int64_t batchAxes = options->batch_dims();
  if (batchAxes < 0)
    batchAxes += std::ssize(indices);
  if (batchAxes < 0 || batchAxes > std::min(*axis, std::ssize(indices)) ||
      input.take_front(batchAxes) != indices.take_front(batchAxes))
    return op.emitError() << "tensors of shapes " << formatShape(input)
                          << " and " << formatShape(indices) << " do not share "
                          << options->batch_dims() << " axes before axis "
                          << *axis;
  return gather(op, *axis, batchAxes);
}

/// Quantised rows become floats only once they are picked, so that the table
/// stays as small as it is stored.
static LogicalResult importEmbeddingLookup(OperatorImporter &op) {
  op.reorderInputs({1, 0});
  const GraphTensor &table = op.getInput(0);
  if (failed(op.resolveAxis(0)) || failed(op.checkRank(1, 1)))
    return failure();
  if (table.type == op.output.type)
    return gather(op, 0);
  if (op.output.type != ElementType::Float32 || table.getBits() != 8 ||
      table.scales.empty() || table.quantizedDimension != 0 ||
      llvm::any_of(table.zeroPoints, llvm::identity()))
    return op.emitLimit() << "tensor " << table.label
                          << " must have the output's type, or 8 bits with the "
                             "zero point 0 and a scale for all or for each row";
  // The reference reads these bytes as signed, whatever their type.
  Term indices = op.getPositions(1);
  Term rows(op.builder, op.graph.getValue(table, table.shape));
  rows = rows.take(0, indices).toFloat();
  SmallVector<int64_t> shape(table.getRank(), 1);
  shape[0] = std::ssize(table.scales);
  Term scales(op.builder, op.builder.floats(shape, table.scales));
  return op.finish(rows * (shape[0] == 1 ? scales : scales.take(0, indices)));
}

Term tflite::flattenCoordinates(Term points, ArrayRef<int64_t> shape) {
  Term flat = points.slice(1, 0, 1);
  for (int64_t axis = 1; axis < std::ssize(shape); ++axis) {
    flat = flat * shape[axis];
    flat = flat + points.slice(1, axis, 1);
  }
  return flat.flatten();
}

static LogicalResult importGatherNd(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0), &indices = op.getInput(1);
  if (indices.shape.empty() || indices.shape.back() > input.getRank())
    return op.emitError() << "tensor " << indices.label << " of shape "
                          << formatShape(indices.shape)
                          << " holds no coordinates for tensor " << input.label
                          << " of shape " << formatShape(input.shape);
  int64_t axes = indices.shape.back();
  ArrayRef<int64_t> outer = ArrayRef(input.shape).take_front(axes),
                    inner = ArrayRef(input.shape).drop_front(axes);
  SmallVector<int64_t> shape(ArrayRef(indices.shape).drop_back());
  int64_t count = llvm::product_of(shape);
  llvm::append_range(shape, inner);
  if (failed(op.checkOutputShape(shape)))
    return failure();
  Term rows(op.builder,
            op.getValue(0, {llvm::product_of(outer), llvm::product_of(inner)}));
  if (!isConstantList(indices)) {
    Term points = op.getPositions(1).reshape({count, axes});
    return op.finish(rows.take(0, flattenCoordinates(points, outer)), shape);
  }
  SmallVector<int64_t> flat(count), coordinates = indices.readIndices();
  for (auto [position, coordinate] : llvm::enumerate(coordinates)) {
    int64_t size = outer[position % axes];
    if (coordinate < 0 || coordinate >= size)
      return op.emitError() << "axis " << position % axes << " of tensor "
                            << input.label << " has no index " << coordinate;
    flat[position / axes] = flat[position / axes] * size + coordinate;
  }
  FailureOr<Term> result = takeConstant(op, rows, 0, flat);
  return failed(result) ? failure() : op.finish(*result, shape);
}

/// The rows of the keys that are asked for, or zeros, and whether each exists.
static LogicalResult importHashtableLookup(OperatorImporter &op) {
  const GraphTensor &table = op.getInput(2);
  if (failed(op.checkOutputTypes({table.type, ElementType::UInt8})) ||
      failed(op.checkRank(0, 1)) || failed(op.checkRank(1, 1)))
    return failure();
  int64_t count = op.getInput(0).shape[0], keys = op.getInput(1).shape[0];
  if (table.shape.empty() || table.shape[0] != keys)
    return op.emitError() << "tensor " << table.label << " must have " << keys
                          << " rows, one for each key";
  if (failed(op.checkIntermediate({count, keys})))
    return failure();
  Term wanted = op.getPositions(0);
  Term places = findLast(op.getPositions(1), wanted);
  Term rows = op.getTerm(2).pad(0, 1, 0, table.isUnsigned() ? INT8_MIN : 0);
  Value hits = (places >= 0).convert(op.builder.getI8Type());
  return op.finishAll({rows.take(0, places + 1), op.builder.toSigned(hits)});
}

static LogicalResult importReverseSequence(OperatorImporter &op) {
  const auto *options = op.getOptions<ReverseSequenceOptions>();
  if (!options)
    return failure();
  FailureOr<int64_t> batch = op.resolveAxis(options->batch_dim());
  FailureOr<int64_t> time =
      failed(batch) ? batch : op.resolveAxis(options->seq_dim());
  if (failed(time))
    return failure();
  const GraphTensor &input = op.getInput(0), &lengths = op.getInput(1);
  if (*batch == *time || lengths.shape != std::vector{input.shape[*batch]})
    return op.emitError() << "tensor " << lengths.label
                          << " must hold a length for each sequence";
  // Exchanges the batch with the first axis, and back.
  auto order = llvm::to_vector(llvm::seq(int32_t(input.getRank())));
  std::swap(order[0], order[*batch]);
  Term steps = Term::getIota(op.builder, input.shape[*time]);
  Term mirrored = op.getPositions(1).reshape({lengths.shape[0], 1}) - 1 - steps;
  Term sources = (mirrored < 0).select(steps, mirrored);
  return op.finish(op.getTerm(0)
                       .transpose(order)
                       .take(order[*time], sources, /*batchAxes=*/1)
                       .transpose(order));
}

bool tflite::areAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::all_of(axes, [&](int64_t axis) {
    return axis >= 0 && axis < rank && llvm::count(axes, axis) == 1;
  });
}

std::optional<Term> tflite::listPoints(Term indices, int64_t vectorAxis,
                                       int64_t axes,
                                       SmallVectorImpl<int64_t> &batch) {
  int64_t rank = indices.getRank();
  if (vectorAxis < 0 || vectorAxis > rank ||
      axes != (vectorAxis == rank ? 1 : indices.getSize(vectorAxis)))
    return std::nullopt;
  SmallVector<int32_t> order;
  for (int32_t axis : llvm::seq(int32_t(rank)))
    if (axis != vectorAxis) {
      order.push_back(axis);
      batch.push_back(indices.getSize(axis));
    }
  if (vectorAxis < rank)
    order.push_back(int32_t(vectorAxis));
  return indices.transpose(order).reshape({llvm::product_of(batch), axes});
}

/// Each point is the corner of a box, which is moved into the input.
static LogicalResult importStablehloGather(OperatorImporter &op) {
  const auto *options = op.getOptions<StablehloGatherOptions>();
  if (!options)
    return failure();
  ArrayRef<int64_t> input = op.getInput(0).shape;
  auto box = toVector<int64_t>(options->slice_sizes()),
       boxAxes = toVector<int64_t>(options->offset_dims()),
       dropped = toVector<int64_t>(options->collapsed_slice_dims()),
       indexed = toVector<int64_t>(options->start_index_map());
  int64_t rank = std::ssize(input);
  SmallVector<int64_t> shape;
  std::optional<Term> points =
      listPoints(op.getPositions(1), options->index_vector_dim(),
                 std::ssize(indexed), shape);
  int64_t batchRank = std::ssize(shape);
  if (!points || !areAxes(indexed, rank) || !areAxes(dropped, rank) ||
      !areAxes(boxAxes, batchRank + std::ssize(boxAxes)) ||
      !llvm::is_sorted(boxAxes) ||
      boxAxes.size() + dropped.size() != input.size() ||
      !llvm::equal(box, input,
                   [](int64_t size, int64_t whole) {
                     return size >= 1 && size <= whole;
                   }) ||
      llvm::any_of(dropped, [&](int64_t axis) { return box[axis] != 1; }))
    return op.emitError() << "its options do not fit its operands' shapes";
  for (int64_t axis : llvm::seq(rank))
    if (!llvm::is_contained(dropped, axis))
      shape.push_back(box[axis]);
  if (failed(op.checkIntermediate(shape)))
    return failure();

  // The last axes, as far as they are taken whole, move together.
  int64_t axes = rank;
  while (axes > 0 && box[axes - 1] == input[axes - 1])
    --axes;
  int64_t count = points->getSize(0);
  Term places = points->getConstant(0).broadcast({count, 1});
  for (int64_t axis : llvm::seq(axes)) {
    Term along = Term::getIota(op.builder, box[axis]);
    if (auto entry = llvm::find(indexed, axis); entry != indexed.end())
      along = points->slice(1, entry - indexed.begin(), 1)
                  .atLeast(0)
                  .atMost(input[axis] - box[axis])
                  .reshape({count, 1, 1}) +
              along;
    places =
        places.reshape({count, places.getSize(1), 1}) * input[axis] + along;
    places = places.reshape({count, places.getNumElements() / count});
  }
  Term rows(op.builder,
            op.getValue(0, {llvm::product_of(input.take_front(axes)),
                            llvm::product_of(input.drop_front(axes))}));
  SmallVector<int32_t> order;
  int32_t nextBatch = 0, nextBox = int32_t(batchRank);
  for (int64_t axis : llvm::seq(std::ssize(shape)))
    order.push_back(llvm::is_contained(boxAxes, axis) ? nextBox++
                                                      : nextBatch++);
  return op.finish(rows.take(0, places).reshape(shape).transpose(order));
}

ArrayRef<OperatorRule> tflite::getGatherRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {EMBEDDING_LOOKUP, {Positions, Any}, importEmbeddingLookup},
      {GATHER, {Data, Positions}, importGather},
      {GATHER_ND, {Data, Positions}, importGatherNd},
      {HASHTABLE_LOOKUP,
       {Positions, Positions, Data},
       importHashtableLookup,
       Any,
       OperatorRule::ManyOutputs},
      {REVERSE_SEQUENCE, {Data, Positions}, importReverseSequence},
      {STABLEHLO_GATHER, {Data, Positions}, importStablehloGather},
  };
  return rules;
}
