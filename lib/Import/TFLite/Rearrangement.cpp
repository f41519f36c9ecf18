//===- Rearrangement.cpp - Operators that pick and reorder elements -------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// The axis of input 0 that input `index` holds.
static FailureOr<int64_t> getAxis(OperatorImporter &op, size_t index,
                                  int64_t addedAxes = 0) {
  FailureOr<SmallVector<int64_t>> given = op.getIndices(index, 1);
  if (failed(given))
    return failure();
  return op.resolveAxis(given->front(), addedAxes);
}

static LogicalResult importExpandDims(OperatorImporter &op) {
  FailureOr<int64_t> axis = getAxis(op, 1, /*addedAxes=*/1);
  if (failed(axis))
    return failure();
  std::vector<int64_t> shape = op.getInput(0).shape;
  shape.insert(shape.begin() + *axis, 1);
  return op.finishAsReshape(shape);
}

static LogicalResult importTranspose(OperatorImporter &op) {
  int64_t rank = op.getInput(0).getRank();
  FailureOr<SmallVector<int64_t>> order = op.getIndices(1, rank);
  if (failed(order))
    return failure();
  for (int64_t &axis : *order)
    axis += axis < 0 ? rank : 0;
  if (!std::ranges::is_permutation(*order, llvm::to_vector(llvm::seq(rank))))
    return op.emitError() << formatShape(op.getInput(1).readIndices())
                          << " is no permutation of " << rank << " axes";
  return op.finish(op.builder.transpose(op.getValue(0),
                                        llvm::to_vector_of<int32_t>(*order)));
}

static LogicalResult importReverse(OperatorImporter &op) {
  Value value = op.getValue(0);
  for (int64_t given : op.getInput(1).readIndices()) {
    FailureOr<int64_t> axis = op.resolveAxis(given);
    if (failed(axis))
      return failure();
    value = tosa::ReverseOp::create(op.builder, value.getType(), value, *axis);
  }
  return op.finish(value);
}

static LogicalResult importTile(OperatorImporter &op) {
  FailureOr<SmallVector<int64_t>> shape =
      op.getIndices(1, op.getInput(0).getRank());
  if (failed(shape))
    return failure();
  for (auto [total, size] : llvm::zip_equal(*shape, op.getInput(0).shape))
    total *= size;
  if (failed(op.checkOutputShape(*shape)))
    return failure();
  return op.finish(op.builder.broadcast(op.getValue(0), *shape));
}

template <typename Options, bool toDepth>
static LogicalResult importBlocks(OperatorImporter &op) {
  const auto *options = op.getOptions<Options>();
  if (!options || failed(op.checkRank(0, 4)))
    return failure();
  const GraphTensor &input = op.getInput(0);
  int64_t block = options->block_size(), batch = input.shape[0];
  int64_t height = input.shape[1], width = input.shape[2],
          depth = input.shape[3];
  if (block < 1 ||
      (toDepth ? height % block || width % block : depth % (block * block)))
    return op.emitError() << "tensor " << input.label << " of shape "
                          << formatShape(input.shape)
                          << " cannot be divided into blocks of size " << block;
  // Either way, two axes in the middle change places.
  if (toDepth) {
    Value rows = op.getValue(
        0, {batch * height / block, block, width / block, block * depth});
    return op.finish(
        op.builder.transpose(rows, {0, 2, 1, 3}),
        {batch, height / block, width / block, depth * block * block});
  }
  Value rows = op.getValue(0, {batch * height, width, block, depth / block});
  return op.finish(
      op.builder.transpose(rows, {0, 2, 1, 3}),
      {batch, height * block, width * block, depth / (block * block)});
}

//===----------------------------------------------------------------------===//
// Joining and splitting
//===----------------------------------------------------------------------===//

template <typename Options>
static LogicalResult importJoin(OperatorImporter &op) {
  constexpr bool addsAxis = std::is_same_v<Options, PackOptions>;
  const auto *options = op.getOptions<Options>();
  if (!options)
    return failure();
  FailureOr<int64_t> axis = op.resolveAxis(options->axis(), addsAxis);
  if (failed(axis))
    return failure();
  const GraphTensor &first = op.getInput(0);
  SmallVector<Value> parts;
  for (size_t index = 0; index < op.getNumInputs(); ++index) {
    const GraphTensor &input = op.getInput(index);
    std::vector<int64_t> shape = first.shape;
    if (!addsAxis && input.getRank() == first.getRank())
      shape[*axis] = input.shape[*axis];
    if (shape != input.shape)
      return op.emitError()
             << "tensor " << first.label << " of shape "
             << formatShape(first.shape) << " and tensor " << input.label
             << " of shape " << formatShape(input.shape)
             << " cannot be joined along axis " << *axis;
    if (addsAxis)
      shape.insert(shape.begin() + *axis, 1);
    FailureOr<Value> part = getJoinedValue(op, index, shape);
    if (failed(part))
      return failure();
    parts.push_back(*part);
  }
  if constexpr (!addsAxis)
    if (options->fused_activation_function() != ActivationFunctionType::NONE)
      return op.emitLimit() << "a fused activation is not supported";
  return op.finish(op.builder.concatenate(parts, *axis));
}

/// Cuts input 0 into one part for each output. One size may be -1 for the rest.
static FailureOr<SmallVector<Value>> split(OperatorImporter &op, int64_t axis,
                                           SmallVector<int64_t> sizes) {
  const GraphTensor &input = op.getInput(0);
  if (auto *open = llvm::find(sizes, -1); open != sizes.end())
    *open += input.shape[axis] - llvm::sum_of(sizes);
  if (*llvm::min_element(sizes) < 1 || llvm::sum_of(sizes) != input.shape[axis])
    return op.emitError() << "axis " << axis << " of tensor " << input.label
                          << " has the size " << input.shape[axis]
                          << ", which cannot be split into "
                          << formatShape(sizes);
  SmallVector<Value> parts;
  int64_t start = 0;
  for (int64_t size : sizes) {
    parts.push_back(op.builder.sliceAxis(op.getValue(0), axis, start, size));
    start += size;
  }
  return parts;
}

static LogicalResult importSplit(OperatorImporter &op) {
  op.reorderInputs({1, 0});
  FailureOr<int64_t> axis = getAxis(op, 1);
  if (failed(axis))
    return failure();
  int64_t count = std::ssize(op.outputs);
  auto parts =
      split(op, *axis,
            SmallVector<int64_t>(count, op.getInput(0).shape[*axis] / count));
  return failed(parts) ? failure() : op.finishAll(*parts);
}

static LogicalResult importSplitV(OperatorImporter &op) {
  FailureOr<int64_t> axis = getAxis(op, 2);
  if (failed(axis))
    return failure();
  auto sizes = op.getIndices(1, std::ssize(op.outputs));
  if (failed(sizes))
    return failure();
  auto parts = split(op, *axis, *sizes);
  return failed(parts) ? failure() : op.finishAll(*parts);
}

static LogicalResult importUnpack(OperatorImporter &op) {
  const auto *options = op.getOptions<UnpackOptions>();
  if (!options)
    return failure();
  FailureOr<int64_t> axis = op.resolveAxis(options->axis());
  if (failed(axis))
    return failure();
  auto parts = split(op, *axis, SmallVector<int64_t>(op.outputs.size(), 1));
  if (failed(parts))
    return failure();
  std::vector<int64_t> shape = op.getInput(0).shape;
  shape.erase(shape.begin() + *axis);
  for (Value &part : *parts)
    part = op.builder.reshape(part, shape);
  return op.finishAll(*parts);
}

//===----------------------------------------------------------------------===//
// Slicing
//===----------------------------------------------------------------------===//

static LogicalResult importSlice(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0);
  auto start = op.getIndices(1, input.getRank());
  if (failed(start))
    return failure();
  auto shape = op.getIndices(2, input.getRank());
  if (failed(shape))
    return failure();
  for (auto [axis, first, count, size] :
       llvm::enumerate(*start, *shape, input.shape)) {
    if (count == -1)
      count = size - first;
    if (first < 0 || count < 1 || first + count > size)
      return op.emitError() << "axis " << axis << " of tensor " << input.label
                            << " has the size " << size << ", so " << count
                            << " elements cannot start at " << first;
  }
  return op.finish(op.builder.slice(op.getValue(0), *start, *shape));
}

SliceRange::SliceRange(std::optional<int64_t> begin, std::optional<int64_t> end,
                       int64_t stride, int64_t size)
    : stride(stride) {
  int64_t low = stride > 0 ? 0 : -1, high = low + size;
  auto resolve = [&](std::optional<int64_t> bound, bool isLow) {
    if (!bound)
      return isLow ? low : high;
    return std::clamp(*bound < 0 ? *bound + size : *bound, low, high);
  };
  first = resolve(begin, stride > 0);
  int64_t distance = resolve(end, stride < 0) - first;
  count = stride == 0
              ? 0
              : std::max<int64_t>(llvm::divideCeilSigned(distance, stride), 0);
}

SmallVector<int32_t> SliceRange::getIndices() const {
  SmallVector<int32_t> indices;
  for (int64_t step = 0; step < count; ++step)
    indices.push_back(static_cast<int32_t>(first + step * stride));
  return indices;
}

static LogicalResult importStridedSlice(OperatorImporter &op) {
  const auto *options = op.getOptions<StridedSliceOptions>();
  if (!options)
    return failure();
  if (options->ellipsis_mask())
    return op.emitLimit() << "an ellipsis is not supported";
  // New axes have the size 1, and are taken whole.
  GraphTensor input = op.getInput(0);
  int64_t count = std::min(llvm::product_of(op.getInput(1).shape), int64_t{31});
  auto isNew = [&](int64_t axis) {
    return options->new_axis_mask() >> axis & 1;
  };
  for (int64_t axis = 0; axis < std::min(count, input.getRank() + 1); ++axis)
    if (isNew(axis))
      input.shape.insert(input.shape.begin() + axis, 1);
  count = std::min(count, input.getRank());
  SmallVector<int64_t> begins, ends, strides;
  for (auto [index, list] :
       {std::pair(1, &begins), {2, &ends}, {3, &strides}}) {
    auto values = op.getIndices(index, count);
    if (failed(values))
      return failure();
    *list = *values;
  }

  // Axes with stride 1 share one slice. The others are gathered from it.
  SmallVector<int64_t> start(input.getRank(), 0),
      box(input.shape.begin(), input.shape.end()), shape;
  SmallVector<std::pair<int64_t, SmallVector<int32_t>>> gathers;
  for (int64_t axis = 0; axis < count; ++axis) {
    auto unlessMasked = [&](int32_t mask, int64_t bound) {
      return mask >> axis & 1 ? std::nullopt : std::optional(bound);
    };
    if (isNew(axis)) {
      shape.push_back(1);
      continue;
    }
    if (options->offset())
      ends[axis] += begins[axis] + (begins[axis] < 0 ? input.shape[axis] : 0);
    bool isDropped = options->shrink_axis_mask() >> axis & 1;
    SliceRange range(unlessMasked(options->begin_mask(), begins[axis]),
                     isDropped ? std::nullopt
                               : unlessMasked(options->end_mask(), ends[axis]),
                     strides[axis], input.shape[axis]);
    if (range.count == 0)
      return op.emitError() << "it takes nothing from axis " << axis
                            << " of tensor " << input.label;
    if (isDropped)
      range.count = 1;
    else
      shape.push_back(range.count);
    if (range.stride == 1 || range.count == 1) {
      start[axis] = range.first;
      box[axis] = range.count;
    } else if (range.count > kMaxStridedAxis) {
      return op.emitLimit()
             << "it takes " << range.count << " elements from axis " << axis
             << ", but with a stride at most " << kMaxStridedAxis
             << " are allowed";
    } else {
      gathers.emplace_back(axis, range.getIndices());
    }
  }
  llvm::append_range(shape, ArrayRef(input.shape).drop_front(count));
  Value value = op.builder.slice(op.getValue(0, input.shape), start, box);
  for (const auto &[axis, indices] : gathers)
    value = op.builder.take(value, axis, indices);
  return op.finish(value, shape);
}

LogicalResult tflite::importGather(OperatorImporter &op) {
  const auto *options = op.getOptions<GatherOptions>();
  if (!options)
    return failure();
  if (options->batch_dims() != 0)
    return op.emitLimit() << "batch dimensions are not supported";
  FailureOr<int64_t> axis = op.resolveAxis(options->axis());
  if (failed(axis))
    return failure();
  const GraphTensor &input = op.getInput(0), &indices = op.getInput(1);
  std::vector<int64_t> shape = input.shape;
  shape.insert(shape.erase(shape.begin() + *axis), indices.shape.begin(),
               indices.shape.end());
  Value value = op.getValue(0);
  if (!indices.isConstant())
    return op.finish(op.builder.take(value, *axis, op.getValue(1)), shape);
  auto known = llvm::to_vector_of<int32_t>(indices.readIndices());
  for (int64_t index : known)
    if (index < 0 || index >= input.shape[*axis])
      return op.emitError() << "axis " << *axis << " of tensor " << input.label
                            << " has no index " << index;
  return op.finish(op.builder.take(value, *axis, known), shape);
}

ArrayRef<OperatorRule> tflite::getRearrangementRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  using enum OperatorRule::Arity;
  static const OperatorRule rules[] = {
      {BATCH_TO_SPACE_ND, {Data, Indices, Indices}, importBatchToSpace, Data},
      {CONCATENATION,
       {Data},
       importJoin<ConcatenationOptions>,
       Data,
       ManyInputs},
      {DEPTH_TO_SPACE, {Data}, importBlocks<DepthToSpaceOptions, false>, Data},
      {EXPAND_DIMS, {Data, Indices}, importExpandDims, Data},
      {GATHER, {FloatWeights, Positions}, importGather},
      {MIRROR_PAD, {Data, Indices}, importMirrorPad, Data},
      {PACK, {Data}, importJoin<PackOptions>, Data, ManyInputs},
      {PAD, {Data, Indices}, importPad, Data},
      {PADV2, {Data, Indices, Data}, importPad, Data},
      {RESHAPE, {Data, Shape}, importReshape, Data},
      {REVERSE_V2, {Data, Indices}, importReverse, Data},
      {SLICE, {Data, Indices, Indices}, importSlice, Data},
      {SPACE_TO_BATCH_ND, {Data, Indices, Indices}, importSpaceToBatch, Data},
      {SPACE_TO_DEPTH, {Data}, importBlocks<SpaceToDepthOptions, true>, Data},
      {SPLIT, {Indices, Data}, importSplit, Data, ManyOutputs},
      {SPLIT_V, {Data, Indices, Indices}, importSplitV, Data, ManyOutputs},
      {SQUEEZE, {Data}, importSqueeze, Data},
      {STRIDED_SLICE,
       {Data, Indices, Indices, Indices},
       importStridedSlice,
       Data},
      {TILE, {Data, Indices}, importTile, Data},
      {TRANSPOSE, {Data, Indices}, importTranspose, Data},
      {UNPACK, {Data}, importUnpack, Data, ManyOutputs},
  };
  return rules;
}
