//===- ShapeRules.cpp - The shapes of operators' results ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ShapeRules.h"

#include "Operators.h"

#include "mlir/Dialect/Traits.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;

bool ShapeQuery::require(bool holds) {
  if (!holds && outcome == Inferred)
    outcome = Misfit;
  return holds;
}

const Shape &ShapeQuery::getShape(size_t input) {
  static const Shape missing;
  return require(input < inputs.size()) ? inputs[input] : missing;
}

Shape ShapeQuery::getShape(size_t input, size_t rank) {
  const Shape &shape = getShape(input);
  return require(shape.size() == rank) ? shape : Shape(rank, 1);
}

Shape ShapeQuery::getValues(size_t input) {
  const GraphTensor *tensor = input < inputs.size()
                                  ? graph.findTensor(op.inputs()->Get(input))
                                  : nullptr;
  // The graph has no tensors without elements.
  if (llvm::is_contained(getShape(input), 0))
    return {};
  if (!require(tensor && (tensor->type == ElementType::Int32 ||
                          tensor->type == ElementType::Int64)))
    return {};
  if (!tensor->isConstant() || llvm::product_of(tensor->shape) > kMaxListSize) {
    outcome = Dynamic;
    return {};
  }
  llvm::SmallVector<int64_t> values = tensor->readIndices();
  return require(llvm::all_of(values, llvm::isInt<32>))
             ? Shape(values.begin(), values.end())
             : Shape();
}

Shape ShapeQuery::getValues(size_t input, size_t count) {
  Shape values = getValues(input);
  return require(values.size() == count) ? values : Shape(count, 1);
}

size_t ShapeQuery::resolveAxis(int64_t axis, size_t rank) {
  int64_t resolved = axis < 0 ? axis + int64_t(rank) : axis;
  return require(resolved >= 0 && resolved < int64_t(rank)) ? resolved : 0;
}

/// Null makes the operator a misfit.
template <typename Options>
static const Options *getOptions(ShapeQuery &query) {
  const Options *options = query.op.builtin_options_as<Options>();
  query.require(options);
  return options;
}

/// The shape of an input that is no scalar.
static Shape getAxes(ShapeQuery &query, size_t input) {
  const Shape &shape = query.getShape(input);
  return query.require(!shape.empty()) ? shape : Shape{1};
}

static int64_t divideExactly(ShapeQuery &query, int64_t size, int64_t parts) {
  return query.require(parts > 0 && size % parts == 0) ? size / parts : 1;
}

static Shape join(ArrayRef<int64_t> front, ArrayRef<int64_t> back) {
  Shape shape = front;
  llvm::append_range(shape, back);
  return shape;
}

static Shape broadcast(ShapeQuery &query, ArrayRef<int64_t> lhs,
                       ArrayRef<int64_t> rhs) {
  llvm::SmallVector<int64_t> shape;
  query.require(mlir::OpTrait::util::getBroadcastedShape(lhs, rhs, shape));
  return {shape.begin(), shape.end()};
}

//===----------------------------------------------------------------------===//
// Elementwise operators and reductions
//===----------------------------------------------------------------------===//

template <size_t input>
static Shape copyShape(ShapeQuery &query) {
  return query.getShape(input);
}

template <size_t input>
static Shape readShape(ShapeQuery &query) {
  return query.getValues(input);
}

static Shape countAxes(ShapeQuery &query) {
  return {std::ssize(query.getShape(0))};
}

static Shape makeScalar(ShapeQuery &) { return {}; }

static Shape takeLongerList(ShapeQuery &query) {
  return std::max(query.getShape(0, 1), query.getShape(1, 1));
}

static Shape broadcastAll(ShapeQuery &query) {
  Shape shape;
  for (const Shape &input : query.inputs)
    shape = broadcast(query, shape, input);
  return shape;
}

static Shape broadcastTo(ShapeQuery &query) {
  Shape shape = query.getValues(1);
  if (query.outcome == ShapeQuery::Inferred &&
      query.require(
          llvm::none_of(shape, [](int64_t size) { return size < 0; })))
    query.require(broadcast(query, query.getShape(0), shape) == shape);
  return shape;
}

static Shape reduce(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_ReducerOptions();
  Shape shape = query.getShape(0);
  for (int64_t axis : query.getValues(1))
    if (!shape.empty())
      shape[query.resolveAxis(axis, shape.size())] =
          options && options->keep_dims() ? 1 : -1;
  llvm::erase(shape, -1);
  return shape;
}

static Shape keepBest(ShapeQuery &query) {
  Shape shape = getAxes(query, 0);
  shape.back() = query.getValues(1, 1)[0];
  return shape;
}

/// The last result counts the others' entries.
static Shape suppress(ShapeQuery &query) {
  return int64_t(query.position) + 1 == getSize(query.op.outputs())
             ? Shape()
             : query.getValues(2, 1);
}

static Shape combineSegments(ShapeQuery &query) {
  ArrayRef<int64_t> data = query.getShape(0);
  size_t axes = query.getShape(1).size();
  if (!query.require(axes <= data.size()))
    return {};
  return join(query.getValues(2, 1), data.drop_front(axes));
}

static Shape placeDiagonals(ShapeQuery &query) {
  Shape shape = getAxes(query, 0);
  return join(shape, shape.back());
}

static Shape encodeOneHot(ShapeQuery &query) {
  const auto *options = getOptions<OneHotOptions>(query);
  Shape shape = query.getShape(0);
  size_t axis =
      query.resolveAxis(options ? options->axis() : 0, shape.size() + 1);
  shape.insert(shape.begin() + axis, query.getValues(1, 1)[0]);
  return shape;
}

static Shape countFloatRange(ShapeQuery &query) {
  std::vector<float> bounds;
  for (int32_t input : *query.op.inputs()) {
    const GraphTensor *tensor = query.graph.findTensor(input);
    if (!query.require(tensor && tensor->type == ElementType::Float32 &&
                       llvm::product_of(tensor->shape) == 1))
      return {};
    if (!tensor->isConstant()) {
      query.outcome = ShapeQuery::Dynamic;
      return {};
    }
    bounds.push_back(tensor->readFloats().front());
  }
  float steps = bounds.size() == 3 ? (bounds[1] - bounds[0]) / bounds[2] : -1;
  return {query.require(steps >= 0 && steps < 0x1p31f)
              ? static_cast<int64_t>(std::ceil(steps))
              : 1};
}

static Shape countRange(ShapeQuery &query) {
  const GraphTensor *first =
      query.inputs.empty() ? nullptr
                           : query.graph.findTensor(query.op.inputs()->Get(0));
  if (first && first->type == ElementType::Float32)
    return countFloatRange(query);
  int64_t start = query.getValues(0, 1)[0], limit = query.getValues(1, 1)[0],
          step = query.getValues(2, 1)[0];
  return {query.require(step != 0) ? llvm::divideCeilSigned(limit - start, step)
                                   : 1};
}

static Shape transformFourier(ShapeQuery &query) {
  Shape shape = query.getShape(0), lengths = query.getValues(1, 2);
  if (!query.require(shape.size() >= 2))
    return {};
  return join(ArrayRef(shape).drop_back(2), {lengths[0], lengths[1] / 2 + 1});
}

//===----------------------------------------------------------------------===//
// Kernels and products
//===----------------------------------------------------------------------===//

/// The size of an axis after a kernel has slid along it.
static int64_t slide(ShapeQuery &query, int64_t size, Padding padding,
                     int64_t kernel, int64_t stride, int64_t dilation = 1) {
  int64_t span = padding == Padding::SAME ? 1 : (kernel - 1) * dilation + 1;
  if (!query.require(std::min({kernel, stride, dilation}) > 0 && span <= size))
    return 1;
  return (size - span) / stride + 1;
}

template <typename Options, size_t channelAxis>
static Shape convolve(ShapeQuery &query) {
  const auto *options = getOptions<Options>(query);
  if (!options)
    return {};
  Shape input = query.getShape(0, 4), weights = query.getShape(1, 4);
  // There are whole groups, or a whole number of filters for each channel.
  channelAxis == 0 ? divideExactly(query, input[3], weights[3])
                   : divideExactly(query, weights[3], input[3]);
  return {input[0],
          slide(query, input[1], options->padding(), weights[1],
                options->stride_h(), options->dilation_h_factor()),
          slide(query, input[2], options->padding(), weights[2],
                options->stride_w(), options->dilation_w_factor()),
          weights[channelAxis]};
}

static Shape convolveVolume(ShapeQuery &query) {
  const auto *options = getOptions<Conv3DOptions>(query);
  if (!options)
    return {};
  Shape input = query.getShape(0, 5), weights = query.getShape(1, 5);
  query.require(input[4] == weights[3]);
  return {input[0],
          slide(query, input[1], options->padding(), weights[0],
                options->stride_d(), options->dilation_d_factor()),
          slide(query, input[2], options->padding(), weights[1],
                options->stride_h(), options->dilation_h_factor()),
          slide(query, input[3], options->padding(), weights[2],
                options->stride_w(), options->dilation_w_factor()),
          weights[4]};
}

static Shape pool(ShapeQuery &query) {
  const auto *options = getOptions<Pool2DOptions>(query);
  if (!options)
    return {};
  Shape input = query.getShape(0, 4);
  return {input[0],
          slide(query, input[1], options->padding(), options->filter_height(),
                options->stride_h()),
          slide(query, input[2], options->padding(), options->filter_width(),
                options->stride_w()),
          input[3]};
}

static Shape resize(ShapeQuery &query) {
  Shape input = query.getShape(0, 4), size = query.getValues(1, 2);
  return {input[0], size[0], size[1], input[3]};
}

static Shape connectFully(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_FullyConnectedOptions();
  Shape shape = getAxes(query, 0), weights = query.getShape(1, 2);
  if (!options || !options->keep_num_dims())
    return {divideExactly(query, llvm::product_of(shape), weights[1]),
            weights[0]};
  query.require(shape.back() == weights[1]);
  shape.back() = weights[0];
  return shape;
}

static Shape multiplyMatrices(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_BatchMatMulOptions();
  ArrayRef<int64_t> lhs = query.getShape(0), rhs = query.getShape(1);
  if (!query.require(lhs.size() >= 2 && rhs.size() >= 2))
    return {};
  query.require(lhs.take_back(2)[!(options && options->adj_x())] ==
                rhs.take_back(2)[options && options->adj_y()]);
  return join(broadcast(query, lhs.drop_back(2), rhs.drop_back(2)),
              {lhs.take_back(2)[options && options->adj_x()],
               rhs.take_back(2)[!(options && options->adj_y())]});
}

/// The number of units comes from the weights, so it is never open.
static Shape runRecurrently(ShapeQuery &query) {
  if (!query.require(!query.declared.empty()))
    return {};
  Shape leading = getAxes(query, 0);
  leading.pop_back();
  for (int32_t input : toVector<int32_t>(query.op.inputs()))
    if (const GraphTensor *state = query.graph.findTensor(input);
        state && state->isVariable && state->getRank() == 2)
      query.require(llvm::is_contained(leading, state->shape.front()));
  return join(leading, query.declared.back());
}

//===----------------------------------------------------------------------===//
// Data movement
//===----------------------------------------------------------------------===//

static Shape reshape(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_ReshapeOptions();
  Shape shape = query.declared;
  if (query.inputs.size() > 1 && query.inputs[1].size() == 1)
    shape = query.getValues(1);
  else if (options)
    shape = toVector<int64_t>(options->new_shape());
  // Old converters wrote the shape of a scalar as [0].
  if (shape == Shape{0})
    shape.clear();
  // The number of elements settles one open size, whatever is computed.
  if (query.outcome == ShapeQuery::Dynamic &&
      llvm::count(query.declared, -1) == 1) {
    shape = query.declared;
    query.outcome = ShapeQuery::Inferred;
  }
  int64_t left = llvm::product_of(query.getShape(0));
  if (left == 0)
    return shape;
  auto open = llvm::find(shape, -1);
  for (const int64_t &size : shape)
    if (&size != std::to_address(open))
      left = divideExactly(query, left, size);
  if (open != shape.end())
    *open = std::exchange(left, 1);
  query.require(left == 1);
  return shape;
}

static Shape squeeze(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_SqueezeOptions();
  Shape shape = query.getShape(0);
  if (!options || getSize(options->squeeze_dims()) == 0 || shape.empty()) {
    llvm::erase(shape, 1);
    return shape;
  }
  for (int64_t axis : *options->squeeze_dims())
    query.require(
        std::exchange(shape[query.resolveAxis(axis, shape.size())], -1) <= 1);
  llvm::erase(shape, -1);
  return shape;
}

static Shape insertAxis(ShapeQuery &query, int64_t axis, int64_t size) {
  Shape shape = query.getShape(0);
  shape.insert(shape.begin() + query.resolveAxis(axis, shape.size() + 1), size);
  return shape;
}

static Shape removeAxis(ShapeQuery &query, int64_t axis) {
  Shape shape = getAxes(query, 0);
  shape.erase(shape.begin() + query.resolveAxis(axis, shape.size()));
  return shape;
}

static Shape expand(ShapeQuery &query) {
  return insertAxis(query, query.getValues(1, 1)[0], 1);
}

static Shape findExtreme(ShapeQuery &query) {
  return removeAxis(query, query.getValues(1, 1)[0]);
}

static Shape pack(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_PackOptions();
  query.require(llvm::all_equal(query.inputs));
  return insertAxis(query, options ? options->axis() : 0,
                    std::ssize(query.inputs));
}

static Shape unpack(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_UnpackOptions();
  int64_t axis = options ? options->axis() : 0;
  Shape input = getAxes(query, 0);
  query.require(input[query.resolveAxis(axis, input.size())] ==
                getSize(query.op.outputs()));
  return removeAxis(query, axis);
}

static Shape joinInputs(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_ConcatenationOptions();
  Shape shape = getAxes(query, 0);
  size_t axis = query.resolveAxis(options ? options->axis() : 0, shape.size());
  for (size_t input = 1; input < query.inputs.size(); ++input) {
    Shape part = query.getShape(input, shape.size());
    shape[axis] += part[axis];
    part[axis] = shape[axis];
    query.require(part == shape);
  }
  return shape;
}

static Shape splitEvenly(ShapeQuery &query) {
  Shape shape = getAxes(query, 1);
  int64_t &size =
      shape[query.resolveAxis(query.getValues(0, 1)[0], shape.size())];
  size = divideExactly(query, size, getSize(query.op.outputs()));
  return shape;
}

static Shape splitBySizes(ShapeQuery &query) {
  Shape shape = getAxes(query, 0), sizes = query.getValues(1);
  int64_t &size =
      shape[query.resolveAxis(query.getValues(2, 1)[0], shape.size())];
  if (!query.require(query.position < sizes.size()))
    return {};
  query.require(llvm::is_contained(sizes, -1) || llvm::sum_of(sizes) == size);
  int64_t given = sizes[query.position];
  size = given == -1 ? size - (llvm::sum_of(sizes) + 1) : given;
  return shape;
}

static Shape transpose(ShapeQuery &query) {
  Shape input = query.getShape(0), shape;
  for (int64_t axis : query.getValues(1, input.size()))
    shape.push_back(input[query.resolveAxis(axis, input.size())]);
  return shape;
}

static Shape tile(ShapeQuery &query) {
  Shape shape = query.getShape(0), counts = query.getValues(1, shape.size());
  for (auto [size, count] : llvm::zip_equal(shape, counts))
    size *= count;
  return shape;
}

static Shape pad(ShapeQuery &query) {
  Shape shape = query.getShape(0),
        amounts = query.getValues(1, 2 * shape.size());
  for (auto [position, amount] : llvm::enumerate(amounts))
    shape[position / 2] += amount;
  return shape;
}

static Shape padWithGaps(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_2_as_StablehloPadOptions();
  Shape shape = query.getShape(0);
  if (!query.require(options))
    return {};
  std::array lists = {toVector<int64_t>(options->edge_padding_low()),
                      toVector<int64_t>(options->edge_padding_high()),
                      toVector<int64_t>(options->interior_padding())};
  for (const Shape &list : lists)
    if (!query.require(list.size() == shape.size() &&
                       llvm::all_of(list, llvm::isInt<32>)))
      return {};
  for (auto [axis, size] : llvm::enumerate(shape))
    size += lists[0][axis] + lists[1][axis] + (size - 1) * lists[2][axis];
  return shape;
}

static Shape slice(ShapeQuery &query) {
  Shape input = query.getShape(0), shape = query.getValues(2, input.size());
  if (query.outcome != ShapeQuery::Inferred)
    return shape;
  Shape start = query.getValues(1, input.size());
  // A start that is computed matters only to a size that is left open.
  if (query.outcome == ShapeQuery::Dynamic && !llvm::is_contained(shape, -1)) {
    query.outcome = ShapeQuery::Inferred;
    llvm::fill(start, 0);
  }
  for (auto [size, first, whole] : llvm::zip_equal(shape, start, input)) {
    size = size == -1 ? whole - first : size;
    query.require(first + size <= whole);
  }
  return shape;
}

static Shape sliceWithStrides(ShapeQuery &query) {
  const auto *options = getOptions<StridedSliceOptions>(query);
  Shape strides = query.getValues(3), shape;
  if (!options || !query.require(strides.size() < 32))
    return {};
  // Bounds that no size depends on may be computed.
  auto getBounds = [&](size_t input, uint32_t ignored) {
    ignored |= options->ellipsis_mask() | options->new_axis_mask() |
               options->shrink_axis_mask();
    return size_t(std::countr_one(ignored)) >= strides.size()
               ? Shape(strides.size())
               : query.getValues(input, strides.size());
  };
  Shape begins = getBounds(1, options->offset() ? 0 : options->begin_mask()),
        ends = getBounds(2, options->end_mask());
  ArrayRef<int64_t> rest = query.getShape(0);
  for (size_t entry = 0; entry < begins.size(); ++entry) {
    auto isSet = [&](int32_t mask) { return mask >> entry & 1; };
    if (isSet(options->ellipsis_mask())) {
      size_t later = 0;
      for (size_t next = entry + 1; next < begins.size(); ++next)
        later += !(options->new_axis_mask() >> next & 1);
      while (rest.size() > later)
        shape.push_back(rest.consume_front());
      continue;
    }
    if (isSet(options->new_axis_mask())) {
      shape.push_back(1);
      continue;
    }
    if (!query.require(!rest.empty() && strides[entry] != 0))
      return {};
    int64_t size = rest.consume_front(), begin = begins[entry];
    int64_t end =
        ends[entry] + (options->offset() ? begin + (begin < 0 ? size : 0) : 0);
    if (!isSet(options->shrink_axis_mask()))
      shape.push_back(
          SliceRange(isSet(options->begin_mask()) ? std::nullopt
                                                  : std::optional(begin),
                     isSet(options->end_mask()) ? std::nullopt
                                                : std::optional(end),
                     strides[entry], size)
              .count);
  }
  return join(shape, rest);
}

static Shape gather(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_as_GatherOptions();
  Shape input = getAxes(query, 0);
  ArrayRef<int64_t> indices = query.getShape(1);
  size_t axis = query.resolveAxis(options ? options->axis() : 0, input.size());
  int64_t batchAxes = options ? options->batch_dims() : 0;
  if (batchAxes < 0)
    batchAxes += std::ssize(indices);
  if (!query.require(batchAxes >= 0 && batchAxes <= std::ssize(indices)))
    return {};
  return join(
      join(ArrayRef(input).take_front(axis), indices.drop_front(batchAxes)),
      ArrayRef(input).drop_front(axis + 1));
}

static Shape gatherPoints(ShapeQuery &query) {
  ArrayRef<int64_t> input = query.getShape(0);
  Shape indices = getAxes(query, 1);
  if (!query.require(indices.back() <= std::ssize(input)))
    return {};
  return join(ArrayRef(indices).drop_back(), input.drop_front(indices.back()));
}

static Shape gatherBoxes(ShapeQuery &query) {
  const auto *options = query.op.builtin_options_2_as_StablehloGatherOptions();
  Shape shape = query.getShape(1);
  if (!query.require(options))
    return {};
  if (auto axis = size_t(options->index_vector_dim()); axis < shape.size())
    shape.erase(shape.begin() + axis);
  Shape dropped = toVector<int64_t>(options->collapsed_slice_dims()),
        boxAxes = toVector<int64_t>(options->offset_dims());
  ArrayRef<int64_t> places = boxAxes;
  for (auto [axis, size] :
       llvm::enumerate(toVector<int64_t>(options->slice_sizes())))
    if (!llvm::is_contained(dropped, int64_t(axis)) &&
        query.require(!places.empty() && size_t(places[0]) <= shape.size()))
      shape.insert(shape.begin() + places.consume_front(), size);
  return shape;
}

static Shape lookUpRows(ShapeQuery &query) {
  Shape table = getAxes(query, 1);
  return join(query.getShape(0), ArrayRef(table).drop_front());
}

static Shape moveSpaceToDepth(ShapeQuery &query) {
  const auto *options = getOptions<SpaceToDepthOptions>(query);
  Shape shape = query.getShape(0, 4);
  int64_t block = options ? options->block_size() : 1;
  for (int axis : {1, 2}) {
    shape[axis] = divideExactly(query, shape[axis], block);
    shape[3] *= query.outcome == ShapeQuery::Inferred ? block : 1;
  }
  return shape;
}

static Shape moveDepthToSpace(ShapeQuery &query) {
  const auto *options = getOptions<DepthToSpaceOptions>(query);
  Shape shape = query.getShape(0, 4);
  int64_t block = options ? options->block_size() : 1;
  return {shape[0], shape[1] * block, shape[2] * block,
          divideExactly(query, shape[3], block * block)};
}

template <bool toBatch>
static Shape moveBlocks(ShapeQuery &query) {
  Shape shape = query.getShape(0), blocks = query.getValues(1),
        margins = query.getValues(2, 2 * blocks.size());
  if (!query.require(blocks.size() < shape.size()))
    return {};
  for (auto [axis, block] : llvm::enumerate(blocks)) {
    int64_t margin = margins[2 * axis] + margins[2 * axis + 1];
    int64_t &size = shape[axis + 1];
    size = toBatch ? divideExactly(query, size + margin, block)
                   : size * block - margin;
    if (!query.require(block > 0 && llvm::isInt<32>(shape[0])))
      return {};
    shape[0] =
        toBatch ? shape[0] * block : divideExactly(query, shape[0], block);
  }
  return shape;
}

ShapeRule tflite::findShapeRule(BuiltinOperator code) {
  using enum BuiltinOperator;
  // clang-format off
  static const std::pair<ShapeRule, std::vector<BuiltinOperator>> rules[] = {
      {copyShape<0>,
       {ABS, BUCKETIZE, CAST, CEIL, COMPLEX_ABS, COS, CUMSUM, DENSIFY,
        DEQUANTIZE, DYNAMIC_UPDATE_SLICE, ELU, EXP, FAKE_QUANT, FLOOR, GELU,
        HARD_SWISH, IMAG, L2_NORMALIZATION, LEAKY_RELU,
        LOCAL_RESPONSE_NORMALIZATION, LOG, LOG_SOFTMAX, LOGICAL_NOT, LOGISTIC,
        MATRIX_SET_DIAG, NEG, QUANTIZE, REAL, RELU, RELU6, RELU_0_TO_1,
        RELU_N1_TO_1, REVERSE_SEQUENCE, REVERSE_V2, ROUND, RSQRT, SIGN, SIN,
        SOFTMAX, SQRT, SQUARE, STABLEHLO_SCATTER, TANH, ZEROS_LIKE}},
      {copyShape<1>, {SELECT}},
      {broadcastAll,
       {ADD, ADD_N, ATAN2, BITWISE_XOR, DIV, EQUAL, FLOOR_DIV, FLOOR_MOD,
        GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, LOGICAL_AND, LOGICAL_OR,
        MAXIMUM, MINIMUM, MUL, NOT_EQUAL, POW, PRELU, RIGHT_SHIFT, SELECT_V2,
        SQUARED_DIFFERENCE, STABLEHLO_ADD, STABLEHLO_AND, STABLEHLO_MAXIMUM,
        STABLEHLO_MINIMUM, STABLEHLO_MULTIPLY, STABLEHLO_SHIFT_LEFT, SUB}},
      {readShape<0>,
       {CONV_3D_TRANSPOSE, FILL, RANDOM_STANDARD_NORMAL, RANDOM_UNIFORM,
        TRANSPOSE_CONV}},
      {readShape<1>, {SPARSE_TO_DENSE}},
      {readShape<2>, {SCATTER_ND}},
      {reduce,
       {MEAN, REDUCE_ALL, REDUCE_ANY, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, SUM}},
      {runRecurrently,
       {BIDIRECTIONAL_SEQUENCE_LSTM, BIDIRECTIONAL_SEQUENCE_RNN, LSTM, RNN,
        SVDF, UNIDIRECTIONAL_SEQUENCE_LSTM, UNIDIRECTIONAL_SEQUENCE_RNN}},
      {combineSegments,
       {UNSORTED_SEGMENT_MAX, UNSORTED_SEGMENT_MIN, UNSORTED_SEGMENT_PROD,
        UNSORTED_SEGMENT_SUM}},
      {broadcastTo, {BROADCAST_TO}},
      {joinInputs, {CONCATENATION}},
      {connectFully, {FULLY_CONNECTED}},
      {convolve<Conv2DOptions, 0>, {CONV_2D}},
      {convolve<DepthwiseConv2DOptions, 3>, {DEPTHWISE_CONV_2D}},
      {convolveVolume, {CONV_3D}},
      {countAxes, {SHAPE}},
      {countRange, {RANGE}},
      {encodeOneHot, {ONE_HOT}},
      {expand, {EXPAND_DIMS}},
      {findExtreme, {ARG_MAX, ARG_MIN}},
      {gather, {GATHER}},
      {gatherBoxes, {STABLEHLO_GATHER}},
      {gatherPoints, {GATHER_ND}},
      {keepBest, {TOPK_V2}},
      {lookUpRows, {EMBEDDING_LOOKUP}},
      {moveBlocks<false>, {BATCH_TO_SPACE_ND}},
      {moveBlocks<true>, {SPACE_TO_BATCH_ND}},
      {moveDepthToSpace, {DEPTH_TO_SPACE}},
      {moveSpaceToDepth, {SPACE_TO_DEPTH}},
      {makeScalar, {RANK}},
      {multiplyMatrices, {BATCH_MATMUL}},
      {pack, {PACK}},
      {pad, {MIRROR_PAD, PAD, PADV2}},
      {padWithGaps, {STABLEHLO_PAD}},
      {placeDiagonals, {MATRIX_DIAG}},
      {pool, {AVERAGE_POOL_2D, L2_POOL_2D, MAX_POOL_2D}},
      {reshape, {RESHAPE}},
      {resize, {RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR}},
      {slice, {SLICE}},
      {sliceWithStrides, {STRIDED_SLICE}},
      {splitBySizes, {SPLIT_V}},
      {splitEvenly, {SPLIT}},
      {takeLongerList, {BROADCAST_ARGS}},
      {squeeze, {SQUEEZE}},
      {suppress, {NON_MAX_SUPPRESSION_V4, NON_MAX_SUPPRESSION_V5}},
      {tile, {TILE}},
      {transformFourier, {RFFT2D}},
      {transpose, {TRANSPOSE}},
      {unpack, {UNPACK}},
  };
  // clang-format on
  for (const auto &[rule, codes] : rules)
    if (llvm::is_contained(codes, code))
      return rule;
  return nullptr;
}
