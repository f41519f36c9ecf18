//===- FoldMovement.cpp - Constants that are rearranged -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Folding.h"
#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;

using Bytes = Folder::Bytes;
using Offsets = Folder::Offsets;

/// The elements of an input, which has the output's type.
static ArrayRef<uint8_t> getData(Folder &folder, size_t input) {
  const GraphTensor *tensor = folder.findInput(input);
  return tensor && folder.require(tensor->type == folder.output->type &&
                                  tensor->scales.size() <= 1)
             ? tensor->data
             : ArrayRef<uint8_t>();
}

static Bytes pick(Folder &folder, size_t input, ArrayRef<int64_t> offsets) {
  ArrayRef<uint8_t> data = getData(folder, input);
  int64_t size = getElementBytes(folder.output->type);
  Bytes bytes;
  for (int64_t offset : offsets)
    if (folder.require(offset >= 0 && offset < std::ssize(data) / size))
      llvm::append_range(bytes, data.slice(offset * size, size));
  return bytes;
}

/// The offsets of some entries of an axis.
static Offsets locate(Folder &folder, ArrayRef<int64_t> shape, size_t axis,
                      const auto &indices) {
  int64_t stride = llvm::product_of(shape.drop_front(axis + 1));
  Offsets offsets;
  for (auto index : indices)
    if (folder.require(index >= 0 && index < shape[axis]))
      offsets.push_back(static_cast<int64_t>(index) * stride);
  return offsets;
}

/// Takes `chosen` of one axis of an input, and all of the others.
static Bytes take(Folder &folder, size_t input, int64_t givenAxis,
                  const auto &chosen) {
  const Shape &shape = folder.getShape(input);
  size_t axis = folder.resolveAxis(givenAxis, shape.size());
  if (folder.outcome != ShapeQuery::Inferred)
    return {};
  std::vector<Offsets> axes;
  for (auto [other, size] : llvm::enumerate(shape))
    axes.push_back(other == axis
                       ? locate(folder, shape, axis, chosen)
                       : locate(folder, shape, other, llvm::seq(size)));
  return pick(folder, input, Folder::combine(axes));
}

static Bytes gather(Folder &folder) {
  const auto *options = folder.op.builtin_options_as_GatherOptions();
  if (!folder.require(!options || options->batch_dims() == 0))
    return {};
  return take(folder, 0, options ? options->axis() : 0, folder.getNumbers(1));
}

/// The offsets of all elements that the points in `input` name in `shape`.
static Offsets locatePoints(Folder &folder, size_t input,
                            ArrayRef<int64_t> shape) {
  std::vector<double> numbers = folder.getNumbers(input);
  const Shape &points = folder.getShape(input);
  size_t depth = points.empty() ? 0 : points.back();
  if (!folder.require(depth > 0 && depth <= shape.size()))
    return {};
  Offsets starts(numbers.size() / depth);
  for (auto [position, index] : llvm::enumerate(numbers))
    starts[position / depth] +=
        llvm::sum_of(locate(folder, shape, position % depth, ArrayRef(index)));
  int64_t count = llvm::product_of(shape.drop_front(depth));
  if (!folder.require(count * std::ssize(starts) <=
                      llvm::product_of(folder.output->shape)))
    return {};
  return Folder::combine({starts, folder.repeat(count, count)});
}

/// Writes `updates` over `bytes`, each at another place.
static Bytes scatter(Folder &folder, Bytes bytes, ArrayRef<int64_t> offsets,
                     ArrayRef<uint8_t> updates) {
  size_t size = getElementBytes(folder.output->type);
  llvm::DenseSet<int64_t> places(offsets.begin(), offsets.end());
  if (!folder.require(places.size() == offsets.size() &&
                      updates.size() == offsets.size() * size))
    return {};
  for (auto [index, offset] : llvm::enumerate(offsets))
    if (folder.require(offset >= 0 && size_t(offset) < bytes.size() / size))
      llvm::copy(updates.slice(index * size, size), &bytes[offset * size]);
  return bytes;
}

/// The offsets of the box of `sizes` that lies at `start` in `shape`.
static Offsets locateBox(Folder &folder, ArrayRef<int64_t> shape,
                         ArrayRef<int64_t> start, ArrayRef<int64_t> sizes) {
  if (!folder.require(sizes.size() == shape.size()) ||
      llvm::is_contained(sizes, 0))
    return {};
  std::vector<Offsets> axes;
  for (auto [axis, first, size] : llvm::enumerate(start, sizes))
    axes.push_back(locate(folder, shape, axis, llvm::seq(first, first + size)));
  return Folder::combine(axes);
}

static Bytes slice(Folder &folder) {
  const Shape &shape = folder.getShape(0);
  return pick(folder, 0,
              locateBox(folder, shape, folder.getValues(1, shape.size()),
                        folder.output->shape));
}

static Bytes sliceWithStrides(Folder &folder) {
  const auto &options = *folder.op.builtin_options_as_StridedSliceOptions();
  const Shape &shape = folder.getShape(0);
  Shape strides = folder.getValues(3),
        begins = folder.getValues(1, strides.size()),
        ends = folder.getValues(2, strides.size());
  std::vector<Offsets> axes;
  auto takeWhole = [&](size_t later) {
    for (size_t axis = axes.size(); axis + later < shape.size(); ++axis)
      axes.push_back(locate(folder, shape, axis, llvm::seq(shape[axis])));
  };
  for (size_t entry = 0; entry < begins.size(); ++entry) {
    auto isSet = [&](int32_t mask) { return mask >> entry & 1; };
    auto unlessSet = [&](int32_t mask, int64_t bound) {
      return isSet(mask) ? std::nullopt : std::optional(bound);
    };
    if (isSet(options.ellipsis_mask())) {
      takeWhole(
          llvm::count_if(llvm::seq(entry + 1, begins.size()), [&](size_t next) {
            return !(options.new_axis_mask() >> next & 1);
          }));
    } else if (!isSet(options.new_axis_mask())) {
      int64_t size = shape[axes.size()], begin = begins[entry],
              end = ends[entry];
      if (options.offset())
        end += begin + (begin < 0 ? size : 0);
      bool isDropped = isSet(options.shrink_axis_mask());
      SliceRange range(unlessSet(options.begin_mask(), begin),
                       isDropped ? std::nullopt
                                 : unlessSet(options.end_mask(), end),
                       strides[entry], size);
      if (isDropped)
        range.count = std::min<int64_t>(range.count, 1);
      axes.push_back(locate(folder, shape, axes.size(), range.getIndices()));
    }
  }
  takeWhole(0);
  return pick(folder, 0, Folder::combine(axes));
}

static Bytes pad(Folder &folder) {
  const Shape &shape = folder.output->shape;
  Shape amounts = folder.getValues(1, 2 * shape.size()), start;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    start.push_back(amounts[2 * axis]);
  if (!folder.require(llvm::none_of(amounts, [](int64_t n) { return n < 0; })))
    return {};
  Bytes bytes = folder.inputs.size() > 2
                    ? pick(folder, 2, folder.repeat({}, shape))
                    : makeInitialState(*folder.output).bytes;
  return scatter(folder, std::move(bytes),
                 locateBox(folder, shape, start, folder.getShape(0)),
                 getData(folder, 0));
}

static Bytes updateSlice(Folder &folder) {
  const Shape &shape = folder.output->shape;
  Shape sizes = folder.getShape(1, shape.size()),
        start = folder.getValues(2, shape.size());
  for (auto [first, size, whole] : llvm::zip_equal(start, sizes, shape))
    if (folder.require(size <= whole))
      first = std::clamp<int64_t>(first, 0, whole - size);
  if (folder.outcome != ShapeQuery::Inferred)
    return {};
  return scatter(folder, getData(folder, 0),
                 locateBox(folder, shape, start, sizes), getData(folder, 1));
}

static Bytes transpose(Folder &folder) {
  const Shape &shape = folder.getShape(0);
  std::vector<Offsets> axes;
  llvm::SmallDenseSet<size_t> seen;
  for (int64_t given : folder.getValues(1, shape.size())) {
    size_t axis = folder.resolveAxis(given, shape.size());
    folder.require(seen.insert(axis).second);
    axes.push_back(locate(folder, shape, axis, llvm::seq(shape[axis])));
  }
  return pick(folder, 0, Folder::combine(axes));
}

static Bytes reverse(Folder &folder) {
  const Shape &shape = folder.getShape(0);
  std::vector<Offsets> axes;
  for (auto [axis, size] : llvm::enumerate(shape))
    axes.push_back(locate(folder, shape, axis, llvm::seq(size)));
  for (int64_t given : folder.getValues(1))
    if (folder.require(!shape.empty()))
      std::ranges::reverse(axes[folder.resolveAxis(given, shape.size())]);
  return pick(folder, 0, Folder::combine(axes));
}

template <typename Options>
static Bytes join(Folder &folder) {
  const auto *options = folder.op.builtin_options_as<Options>();
  const GraphTensor &output = *folder.output;
  if (!folder.require(options))
    return {};
  if constexpr (std::is_same_v<Options, ConcatenationOptions>)
    folder.require(options->fused_activation_function() ==
                   ActivationFunctionType::NONE);
  llvm::SmallVector<ArrayRef<uint8_t>> parts;
  for (size_t input = 0; input < folder.inputs.size(); ++input)
    if (const GraphTensor *part = folder.findInput(input);
        part &&
        folder.require(!part->isNarrow() || part->isQuantizedLike(output)))
      parts.push_back(getData(folder, input));
  size_t rows = llvm::product_of(
      ArrayRef(output.shape)
          .take_front(folder.resolveAxis(options->axis(), output.getRank())));
  Bytes bytes;
  for (size_t row = 0; row < rows; ++row)
    for (ArrayRef<uint8_t> part : parts)
      llvm::append_range(
          bytes, part.slice(row * (part.size() / rows), part.size() / rows));
  return bytes;
}

/// The part of an input that lies behind the earlier outputs.
static Bytes split(Folder &folder, size_t input, int64_t givenAxis) {
  size_t axis = folder.resolveAxis(givenAxis, folder.output->getRank());
  if (folder.outcome != ShapeQuery::Inferred)
    return {};
  int64_t first = 0;
  for (size_t earlier = 0; earlier < folder.position; ++earlier)
    first +=
        folder.graph.findTensor(folder.op.outputs()->Get(earlier))->shape[axis];
  return take(folder, input, givenAxis,
              llvm::seq(first, first + folder.output->shape[axis]));
}

static Bytes unpack(Folder &folder) {
  const auto *options = folder.op.builtin_options_as_UnpackOptions();
  return take(folder, 0, options ? options->axis() : 0,
              std::array{static_cast<int64_t>(folder.position)});
}

std::optional<Bytes> tflite::foldMovement(Folder &folder,
                                          BuiltinOperator code) {
  using enum BuiltinOperator;
  const Shape &shape = folder.output->shape;
  switch (code) {
  case BROADCAST_TO:
  case TILE:
    return pick(folder, 0, folder.repeat(folder.getShape(0), shape));
  case CONCATENATION:
    return join<ConcatenationOptions>(folder);
  case DYNAMIC_UPDATE_SLICE:
    return updateSlice(folder);
  case FILL:
    folder.require(llvm::product_of(folder.getShape(1)) == 1);
    return pick(folder, 1, folder.repeat({}, shape));
  case GATHER:
    return gather(folder);
  case GATHER_ND:
    return pick(folder, 0, locatePoints(folder, 1, folder.getShape(0)));
  case PACK:
    return join<PackOptions>(folder);
  case PAD:
  case PADV2:
    return pad(folder);
  case REVERSE_V2:
    return reverse(folder);
  case SCATTER_ND:
    return scatter(folder, Bytes(getByteSize(*folder.output)),
                   locatePoints(folder, 0, shape), getData(folder, 1));
  case SLICE:
    return slice(folder);
  case SPLIT:
    return split(folder, 1, folder.getValues(0, 1)[0]);
  case SPLIT_V:
    return split(folder, 0, folder.getValues(2, 1)[0]);
  case STRIDED_SLICE:
    return sliceWithStrides(folder);
  case TRANSPOSE:
    return transpose(folder);
  case UNPACK:
    return unpack(folder);
  default:
    return std::nullopt;
  }
}
