//===- Volumes.cpp - Convolutions in three dimensions ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

namespace {
/// Depth, height and width.
using Extent = std::array<int64_t, 3>;

struct Sliding {
  Extent stride, dilation, span;
  bool isPadded;
  ActivationFunctionType activation;

  int64_t countWindows(int axis, int64_t size) const {
    return llvm::divideFloorSigned(size - (isPadded ? 1 : span[axis]),
                                   stride[axis]) +
           1;
  }

  /// How far the windows reach beyond an axis. It may be negative.
  int64_t getExcess(int axis, int64_t size) const {
    return (countWindows(axis, size) - 1) * stride[axis] + span[axis] - size;
  }
};
} // namespace

/// Inputs 0 to 2 are the input, weights and bias. The weights' last two axes
/// are the channels, of which `inputAxis` is that of the input.
static FailureOr<Sliding> readSliding(OperatorImporter &op, int inputAxis) {
  const auto *options = op.getOptions<Conv3DOptions>();
  if (!options || failed(op.checkRank(0, 5)) || failed(op.checkRank(1, 5)))
    return failure();
  ArrayRef<int64_t> weights = op.getInput(1).shape;
  if (weights[inputAxis] != op.getInput(0).shape[4] ||
      (op.hasInput(2) &&
       llvm::product_of(op.getInput(2).shape) != weights[7 - inputAxis]))
    return op.emitError() << "the depths of its operands differ";
  Sliding sliding{
      {options->stride_d(), options->stride_h(), options->stride_w()},
      {options->dilation_d_factor(), options->dilation_h_factor(),
       options->dilation_w_factor()},
      {},
      options->padding() == Padding::SAME,
      options->fused_activation_function()};
  for (int axis : {0, 1, 2}) {
    sliding.span[axis] = (weights[axis] - 1) * sliding.dilation[axis] + 1;
    if (std::min(sliding.stride[axis], sliding.dilation[axis]) < 1 ||
        sliding.span[axis] > INT32_MAX)
      return op.emitError() << "a stride or dilation is out of range";
  }
  return sliding;
}

/// `pad` has two amounts for each axis. Negative ones crop.
static LogicalResult convolve(OperatorImporter &op, Term input, Term weights,
                              SmallVector<int64_t> pad,
                              const Sliding &sliding) {
  for (auto [side, amount] : llvm::enumerate(pad)) {
    int64_t cut = std::min<int64_t>(amount, 0);
    input = input.pad(1 + side / 2, side % 2 ? 0 : cut, side % 2 ? cut : 0, 0);
    amount -= cut;
  }
  TosaBuilder &builder = op.builder;
  Type f32 = op.getElementType();
  int64_t channels = weights.getSize(0);
  Value bias = op.hasInput(2) ? op.getValue(2, channels)
                              : builder.floats(channels, 0.0f);
  Value zero = builder.zeroPoint(f32);
  Value sums = tosa::Conv3DOp::create(
      builder, RankedTensorType::get(op.output.shape, f32), input, weights,
      bias, zero, zero, pad, sliding.stride, sliding.dilation, f32);
  return op.finish(sums, op.output.shape, sliding.activation);
}

LogicalResult tflite::importConv3D(OperatorImporter &op) {
  FailureOr<Sliding> sliding = readSliding(op, /*inputAxis=*/3);
  if (failed(sliding))
    return failure();
  std::vector<int64_t> shape = op.getInput(0).shape;
  shape[4] = op.getInput(1).shape[4];
  SmallVector<int64_t> pad;
  for (int axis : {0, 1, 2}) {
    int64_t &size = shape[axis + 1], excess = sliding->getExcess(axis, size);
    int64_t before = std::max<int64_t>(excess, 0) / 2;
    pad.append({before, excess - before});
    size = sliding->countWindows(axis, size);
  }
  if (failed(op.checkOutputShape(shape)))
    return failure();
  Term input = op.getTerm(0);
  return convolve(op, input, op.getTerm(1).transpose({4, 0, 1, 2, 3}), pad,
                  *sliding);
}

/// TOSA has none. It is a convolution with mirrored weights, of an input with
/// zeros between its elements.
LogicalResult tflite::importTransposeConv3D(OperatorImporter &op) {
  op.reorderInputs({2, 1, 3, 0});
  FailureOr<Sliding> sliding = readSliding(op, /*inputAxis=*/4);
  if (failed(sliding))
    return failure();
  FailureOr<SmallVector<int64_t>> shape = op.getIndices(3, 5);
  if (failed(shape) || failed(op.checkOutputShape(*shape)))
    return failure();
  SmallVector<int64_t> expected = *shape;
  for (int axis : {0, 1, 2})
    expected[axis + 1] = sliding->countWindows(axis, expected[axis + 1]);
  expected[4] = op.getInput(1).shape[4];
  if (ArrayRef(expected) != ArrayRef(op.getInput(0).shape) ||
      shape->back() != op.getInput(1).shape[3])
    return op.emitError() << "an output of shape " << formatShape(*shape)
                          << " does not fit its input and weights";
  Term input = op.getTerm(0),
       weights = op.getTerm(1).transpose({3, 0, 1, 2, 4});
  SmallVector<int64_t> pad;
  for (int axis : {0, 1, 2}) {
    int64_t excess = sliding->getExcess(axis, (*shape)[axis + 1]);
    int64_t before = std::max<int64_t>(excess, 0) / 2,
            full = sliding->span[axis] - 1;
    pad.append({full - before, full - (excess - before)});
    input = input.dilate(axis + 1, std::exchange(sliding->stride[axis], 1), 0);
    weights = weights.reverse(axis + 1);
  }
  return convolve(op, input, weights, pad, *sliding);
}
