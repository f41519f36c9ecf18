//===- Rearrangement.cpp - Operators that pick and reorder elements -------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static LogicalResult importExpandDims(OperatorImporter &op) {
  FailureOr<int64_t> axis = op.getAxis(1, /*addedAxes=*/1);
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
  FailureOr<int64_t> axis = op.getAxis(1);
  if (failed(axis))
    return failure();
  int64_t count = std::ssize(op.outputs);
  auto parts =
      split(op, *axis,
            SmallVector<int64_t>(count, op.getInput(0).shape[*axis] / count));
  return failed(parts) ? failure() : op.finishAll(*parts);
}

static LogicalResult importSplitV(OperatorImporter &op) {
  FailureOr<int64_t> axis = op.getAxis(2);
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

/// The elements of a `Positions` input, or zeros if they are computed.
static FailureOr<SmallVector<int64_t>> getBounds(OperatorImporter &op,
                                                 size_t index, int64_t count) {
  const GraphTensor &bounds = op.getInput(index);
  if (bounds.isNarrow())
    return op.emitLimit() << "tensor " << bounds.label
                          << " is int16, expected int32";
  if (bounds.isConstant())
    return op.getIndices(index, count);
  if (bounds.shape != std::vector{count})
    return op.emitError() << "tensor " << bounds.label
                          << " must have the shape [" << count << "]";
  return SmallVector<int64_t>(count);
}

static LogicalResult importSlice(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0);
  bool isComputed = !op.getInput(1).isConstant();
  auto start = getBounds(op, 1, input.getRank());
  if (failed(start))
    return failure();
  auto shape = op.getIndices(2, input.getRank());
  if (failed(shape))
    return failure();
  for (auto [axis, first, count, size] :
       llvm::enumerate(*start, *shape, input.shape)) {
    if (count == -1 && isComputed)
      return op.emitLimit() << "its size depends on a start that is computed";
    if (count == -1)
      count = size - first;
    if (first < 0 || count < 1 || first + count > size)
      return op.emitError() << "axis " << axis << " of tensor " << input.label
                            << " has the size " << size << ", so " << count
                            << " elements cannot start at " << first;
  }
  if (!isComputed)
    return op.finish(op.builder.slice(op.getValue(0), *start, *shape));
  if (failed(op.checkOutputShape(*shape)))
    return failure();
  Term part = op.getTerm(0), corner = op.getPositions(1);
  for (auto [axis, count] : llvm::enumerate(*shape))
    if (count < input.shape[axis]) {
      Term first = corner.slice(0, axis, 1);
      part = part.take(axis, first + Term::getIota(op.builder, count));
    }
  return op.finish(part);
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

/// The shape of input 0 with the new axes, which have the size 1, and the axis
/// of it that each entry of the bounds is for. An ellipsis is for none.
static FailureOr<SmallVector<std::optional<int64_t>>>
placeEntries(OperatorImporter &op, const StridedSliceOptions &options,
             std::vector<int64_t> &shape) {
  int64_t count = llvm::product_of(op.getInput(1).shape);
  auto ellipsis = uint32_t(options.ellipsis_mask());
  uint32_t isNew = options.new_axis_mask() & ~ellipsis;
  uint32_t all = count < 32 ? llvm::maskTrailingOnes<uint32_t>(count) : 0;
  int64_t skipped =
      std::ssize(shape) - llvm::popcount(all & ~(isNew | ellipsis));
  if (count >= 32 || skipped < 0 || llvm::popcount(ellipsis & all) > 1)
    return op.emitError() << "its " << count << " bounds do not fit tensor "
                          << op.getInput(0).label << " of shape "
                          << formatShape(shape);
  SmallVector<std::optional<int64_t>> axes(count);
  for (int64_t entry = 0, axis = 0; entry < count; ++entry) {
    if (ellipsis >> entry & 1) {
      axis += skipped;
    } else if (isNew >> entry & 1) {
      shape.insert(shape.begin() + axis++, 1);
    } else {
      axes[entry] = axis++;
    }
  }
  return axes;
}

static LogicalResult importStridedSlice(OperatorImporter &op) {
  const auto *options = op.getOptions<StridedSliceOptions>();
  if (!options)
    return failure();
  const GraphTensor &input = op.getInput(0);
  std::vector<int64_t> whole = input.shape;
  auto axes = placeEntries(op, *options, whole);
  if (failed(axes))
    return failure();
  SmallVector<int64_t> begins, ends, strides;
  for (auto [index, list] :
       {std::pair(1, &begins), {2, &ends}, {3, &strides}}) {
    auto values = getBounds(op, index, std::ssize(*axes));
    if (failed(values))
      return failure();
    *list = *values;
  }

  // Axes with stride 1 share one slice. The others are gathered from it.
  SmallVector<int64_t> start(whole.size(), 0), box(whole.begin(), whole.end());
  SmallVector<int64_t> shape = box, computed;
  SmallVector<std::pair<int64_t, SmallVector<int32_t>>> gathers;
  for (auto [entry, placed] : llvm::enumerate(*axes)) {
    if (!placed)
      continue;
    int64_t axis = *placed;
    auto unlessMasked = [&, entry = entry](int32_t mask, int64_t bound) {
      return mask >> entry & 1 ? std::nullopt : std::optional(bound);
    };
    if (options->offset())
      ends[entry] += begins[entry] + (begins[entry] < 0 ? whole[axis] : 0);
    bool isDropped = options->shrink_axis_mask() >> entry & 1;
    auto begin = unlessMasked(options->begin_mask(), begins[entry]);
    auto end = isDropped ? std::nullopt
                         : unlessMasked(options->end_mask(), ends[entry]);
    bool isComputed = (begin && !op.getInput(1).isConstant()) ||
                      (end && !op.getInput(2).isConstant());
    if (isComputed && !isDropped)
      return op.emitLimit() << "its size depends on bounds that are computed";
    SliceRange range(begin, end, strides[entry], whole[axis]);
    if (range.count == 0)
      return op.emitError() << "it takes nothing from axis " << axis
                            << " of tensor " << input.label;
    shape[axis] = isDropped ? 0 : range.count;
    if (isDropped)
      range.count = 1;
    if (isComputed) {
      computed.push_back(int64_t(entry));
    } else if (range.stride == 1 || range.count == 1) {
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
  llvm::erase(shape, 0);
  Value value = op.builder.slice(op.getValue(0, whole), start, box);
  for (const auto &[axis, indices] : gathers)
    value = op.builder.take(value, axis, indices);
  for (int64_t entry : computed) {
    int64_t axis = *(*axes)[entry];
    Term index = op.getPositions(1).slice(0, entry, 1);
    Term fromEnd = index.atMost(0) + whole[axis];
    value = op.builder.take(value, axis, (index < 0).select(fromEnd, index));
  }
  return op.finish(value, shape);
}

ArrayRef<OperatorRule> tflite::getRearrangementRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  using enum OperatorRule::Arity;
  static const OperatorRule rules[] = {
      {BATCH_TO_SPACE_ND, {Data, Indices, Indices}, importBatchToSpace},
      {CONCATENATION,
       {Data},
       importJoin<ConcatenationOptions>,
       Data,
       ManyInputs},
      {DEPTH_TO_SPACE, {Data}, importBlocks<DepthToSpaceOptions, false>},
      {EXPAND_DIMS, {Data, Indices}, importExpandDims},
      {MIRROR_PAD, {Data, Indices}, importMirrorPad},
      {PACK, {Data}, importJoin<PackOptions>, Data, ManyInputs},
      {PAD, {Data, Indices}, importPad},
      {PADV2, {Data, Indices, Data}, importPad},
      {RESHAPE, {Data, Shape}, importReshape},
      {REVERSE_V2, {Data, Indices}, importReverse},
      {SLICE, {Data, Positions, Indices}, importSlice},
      {SPACE_TO_BATCH_ND, {Data, Indices, Indices}, importSpaceToBatch},
      {SPACE_TO_DEPTH, {Data}, importBlocks<SpaceToDepthOptions, true>},
      {SPLIT, {Indices, Data}, importSplit, Data, ManyOutputs},
      {SPLIT_V, {Data, Indices, Indices}, importSplitV, Data, ManyOutputs},
      {SQUEEZE, {Data}, importSqueeze},
      {STRIDED_SLICE,
       {Data, Positions, Positions, Indices},
       importStridedSlice},
      {TILE, {Data, Indices}, importTile},
      {TRANSPOSE, {Data, Indices}, importTranspose},
      {UNPACK, {Data}, importUnpack, Data, ManyOutputs},
  };
  return rules;
}
