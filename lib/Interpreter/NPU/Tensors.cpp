//===- Tensors.cpp - Runs the graph and schedule levels -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A pass computes what its body says, except that encoded streams take the
// place of the weights, biases and factors that they were made from. Stripes
// come into being only with buffers, so a cascade runs pass by pass.
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "Rows.h"

#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace carina;
using namespace carina::interpreter;
using namespace carina::npu;
using namespace mlir;
using llvm::Error;
using llvm::Expected;

static Array subtract(Array array, int64_t zeroPoint) {
  addToAll(array, -zeroPoint);
  return array;
}

/// Calls `visit` with the position in its tensor of each element of a map.
template <typename Visitor>
static void forEachPosition(ArrayRef<int64_t> shape, AccessAttr access,
                            Visitor visit) {
  forEachOffset(shape, {access.getStrides()[0], access.getStrides()[1], 1},
                access.getOffset(), visit);
}

static void convolvePlain(ConvOp conv, const Array &input, Array &result) {
  std::vector<uint8_t> storage;
  ArrayRef<uint8_t> bytes = getBytes(conv.getWeights(), storage);
  std::vector<int16_t> weights(bytes.size());
  llvm::transform(bytes, weights.begin(),
                  [zeroPoint = conv.getWeightZp()](uint8_t weight) {
                    return int8_t(weight) - zeroPoint;
                  });
  convolve(input, weights, conv.isDepthwise(), conv.getWindow(), result);

  Array bias = makeArray(conv.getBias().getType());
  (void)bias.read(conv.getBias());
  for (size_t at = 0; at < result.elements.size();)
    for (int64_t term : bias.elements)
      result.elements[at++] += std::clamp(term, INT64_MIN / 2, INT64_MAX / 2);
  saturate(result);
}

/// Gives sums that are scaled already, and not yet saturated.
static Error convolveEncoded(PassOp pass, ConvOp conv, const Array &input,
                             Array &result, StreamDecoder &decoder) {
  auto accelerator = getAccelerator(pass);
  if (!accelerator)
    return accelerator.takeError();
  Fusion fusion = getFusion(pass);
  ScheduleAttr schedule = pass.getScheduleAttr();
  int64_t depth = result.shape[2];
  const ethosu::WeightFormat &format = accelerator->weightFormat;
  int64_t slice = schedule.getSlice() ? schedule.getSlice() : depth;
  int64_t slices = llvm::divideCeilSigned(depth, slice);

  std::vector<uint8_t> storage[2];
  auto split = [&](auto attr, std::vector<uint8_t> &expanded) {
    return splitStreams(getBytes(attr.getData(), expanded), attr.getBounds());
  };
  auto weights = split(pass.getWeightsAttr(), storage[0]);
  auto scales = split(pass.getScalesAttr(), storage[1]);
  if (std::ssize(weights) != slices * format.weightStreams ||
      std::ssize(scales) != slices * format.scaleStreams)
    return makeError("it needs {0} stream(s) of weights and {1} of scales",
                     slices * format.weightStreams,
                     slices * format.scaleStreams);

  for (int64_t first = 0; first < depth; first += slice) {
    Array part(
        {result.shape[0], result.shape[1], std::min(slice, depth - first)},
        result.bits);
    Array channels;
    if (conv.isDepthwise()) {
      channels =
          Array({input.shape[0], input.shape[1], part.shape[2]}, input.bits);
      channels.elements =
          readView(input, channels.shape, computeStrides(input.shape), first);
    }
    auto take = [&](ArrayRef<ArrayRef<uint8_t>> streams, int64_t count) {
      return llvm::to_vector<2>(streams.slice(first / slice * count, count));
    };
    if (Error error = decoder.convolve(
            *accelerator,
            {take(weights, format.weightStreams),
             take(scales, format.scaleStreams), conv.isDepthwise(),
             conv.getWindow(), schedule.getBlocking(), fusion.outputStage},
            conv.isDepthwise() ? channels : input, part))
      return error;
    const int64_t *next = part.elements.data();
    forEachOffset(part.shape, computeStrides(result.shape), first,
                  [&](int64_t at) { result.elements[at] = *next++; });
  }
  if (!fusion.rescale)
    saturate(result);
  return Error::success();
}

/// The pass around `op`, if it has streams.
static PassOp getEncodedPass(Operation *op) {
  auto pass = dyn_cast<PassOp>(op->getParentOp());
  return pass && pass.getWeightsAttr() ? pass : nullptr;
}

static void rescale(RescaleOp op, Array &array) {
  if (PassOp pass = getEncodedPass(op);
      !pass || getFusion(pass).rescale != op) {
    ArrayRef<int32_t> multipliers = op.getMultipliers();
    ArrayRef<int8_t> shifts = op.getShifts();
    int64_t zeroPoint = op.getInputZp();
    ethosu::Rounding rounding = op.getRounding();
    size_t channel = 0;
    for (int64_t &element : array.elements) {
      element = scale(element - zeroPoint, multipliers[channel],
                      shifts[channel], rounding);
      if (++channel == multipliers.size())
        channel = 0;
    }
  }
  addToAll(array, op.getOutputZp());
}

/// On an NPU that wraps, an overflow of 32 bits gives what depends on fusion.
static Error fitResult(Operation *op, Array &result) {
  const ethosu::Accelerator *accelerator = findAccelerator(op);
  if (result.bits == 32 && accelerator && accelerator->wrapsWideResults)
    for (int64_t element : result.elements)
      if (!llvm::isInt<32>(element))
        return makeError("its result {0} overflows 32 bits, where {1} does not "
                         "saturate",
                         element, accelerator->name);
  saturate(result);
  return Error::success();
}

static void pad(PadOp op, const Array &input, Array &result) {
  llvm::fill(result.elements, op.getValue());
  Shape strides = computeStrides(result.shape);
  ArrayRef<int64_t> amounts = op.getAmounts();
  const int64_t *next = input.elements.data();
  forEachOffset(input.shape, strides,
                amounts[0] * strides[0] + amounts[2] * strides[1] + amounts[4],
                [&](int64_t at) { result.elements[at] = *next++; });
}

static Expected<Array> evaluateBody(Block &body, Values &values,
                                    StreamDecoder &decoder) {
  for (Operation &op : body.without_terminator()) {
    Expected<Array> result = evaluateNPU(&op, values, decoder);
    if (!result)
      return result;
    values[op.getResult(0)] = std::move(*result);
  }
  Array result = std::move(values[body.back().getOperand(0)]);
  for (Operation &op : body.without_terminator())
    values.erase(op.getResult(0));
  return result;
}

Expected<Array> interpreter::evaluateNPU(Operation *op, Values &values,
                                         StreamDecoder &decoder) {
  if (auto pass = dyn_cast<PassOp>(op)) {
    Values inner;
    for (auto [argument, operand] :
         llvm::zip_equal(pass.getBody()->getArguments(), pass.getInputs()))
      inner[argument] = values.at(operand);
    return evaluateBody(*pass.getBody(), inner, decoder);
  }
  if (op->getNumResults() != 1 || op->getNumOperands() == 0)
    return refuse(op);

  Array result = makeArray(op->getResult(0).getType());
  const Array &input = values.at(op->getOperands().front());
  if (isa<RescaleOp, ClampOp, TableOp, FlipSignOp, ReshapeOp, ChainOp>(op))
    result.elements = input.elements;

  if (auto conv = dyn_cast<ConvOp>(op)) {
    Array factors = subtract(input, conv.getInputZp());
    if (PassOp pass = getEncodedPass(op); !pass)
      convolvePlain(conv, factors, result);
    else if (Error error =
                 convolveEncoded(pass, conv, factors, result, decoder))
      return error;
  } else if (auto pooling = dyn_cast<PoolOp>(op)) {
    pool(subtract(input, pooling.getInputZp()), pooling.getKind(),
         pooling.getWindow(), result);
    saturate(result);
  } else if (auto resizing = dyn_cast<ResizeOp>(op)) {
    resize(input, resizing.getKind(), resizing.getWindow(), result);
  } else if (auto product = dyn_cast<MatMulOp>(op)) {
    cantFail(computeRows(
        ethosu::KernelKind::MatMul, subtract(input, product.getLhsZp()),
        subtract(values.at(product.getRhs()), product.getRhsZp()), result));
    saturate(result);
  } else if (auto kind = getKernelKind(op); kind && readsWholeRows(*kind)) {
    if (Error error = computeRows(*kind, input,
                                  values.at(op->getOperands().back()), result))
      return error;
  } else if (isa<ReduceSumOp>(op)) {
    sumChannels(input, result);
  } else if (auto each = dyn_cast<ElementwiseOp>(op)) {
    Elementwise stage{each.getKind(), 1, each.getShift(), each.getRounding()};
    if (Error error =
            stage.apply(input, values.at(each.getInputs().back()), result))
      return error;
  } else if (auto leaky = dyn_cast<LeakyReluOp>(op)) {
    Elementwise stage{ethosu::KernelKind::LeakyRelu, leaky.getMultiplier(),
                      leaky.getShift(), leaky.getRounding()};
    cantFail(stage.apply(input, input, result));
    saturate(result);
  } else if (auto sigmoid = dyn_cast<SigmoidOp>(op)) {
    llvm::transform(input.elements, result.elements.begin(), [&](int64_t x) {
      return scale(x, sigmoid.getMultiplier(), sigmoid.getShift(),
                   ethosu::Rounding::Natural);
    });
    applySigmoid(sigmoid.getKind(), result);
  } else if (auto scaling = dyn_cast<RescaleOp>(op)) {
    rescale(scaling, result);
  } else if (auto clamp = dyn_cast<ClampOp>(op)) {
    clampAll(result, clamp.getMin(), clamp.getMax());
  } else if (auto table = dyn_cast<TableOp>(op)) {
    std::vector<uint8_t> storage;
    lookUp(getBytes(table.getEntries(), storage), result);
  } else if (isa<FlipSignOp>(op)) {
    for (int64_t &element : result.elements)
      element ^= result.getMin();
  } else if (auto padding = dyn_cast<PadOp>(op)) {
    pad(padding, input, result);
  } else if (auto extract = dyn_cast<ExtractOp>(op)) {
    int64_t *next = result.elements.data();
    forEachPosition(result.shape, extract.getPosition(),
                    [&](int64_t at) { *next++ = input.elements[at]; });
  } else if (auto assemble = dyn_cast<AssembleOp>(op)) {
    for (auto [value, access] :
         llvm::zip_equal(assemble.getPieces(), assemble.getAccesses())) {
      const Array &piece = values.at(value);
      const int64_t *next = piece.elements.data();
      forEachPosition(piece.shape, cast<AccessAttr>(access),
                      [&](int64_t at) { result.elements[at] = *next++; });
    }
  } else if (!isa<ReshapeOp, ChainOp>(op)) {
    return refuse(op);
  }
  if (isa<ElementwiseOp, ReduceSumOp, RescaleOp>(op))
    if (Error error = fitResult(op, result))
      return error;
  return result;
}
