//===- Streams.cpp - Convolves with encoded weights -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Streams.h"

#include "carina/EthosU/WeightCodec.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/xxhash.h"

using namespace carina;
using namespace carina::interpreter;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

static constexpr int64_t kMaxWeights = 1 << 28;

namespace {
/// The loops in which one core reads its weights.
struct ReadingOrder {
  /// The core's own output channels, and the input channels that each reads.
  int64_t outputs, inputs;
  ethosu::Axis y, x;
  /// The channels of a block.
  int64_t outputBlock, inputBlock;
  /// The channels that are read at each tap, the inputs in groups.
  int64_t outputsPerTap, inputsPerTap, inputGroup;
  /// A sub-kernel is padded to a multiple of this many taps.
  int64_t tapMultiple;

  /// The taps of each sub-kernel, which spans at most 8 x 8 pixels. Those that
  /// only pad it are -1.
  std::vector<std::vector<int64_t>> getSubKernels() const {
    std::vector<std::vector<int64_t>> subKernels;
    int64_t height = 8 / y.dilation, width = 8 / x.dilation;
    for (int64_t top = 0; top < y.taps; top += height) {
      for (int64_t left = 0; left < x.taps; left += width) {
        std::vector<int64_t> &taps = subKernels.emplace_back();
        for (int64_t row : llvm::seq(top, std::min(top + height, y.taps)))
          for (int64_t column : llvm::seq(left, std::min(left + width, x.taps)))
            taps.push_back(row * x.taps + column);
        taps.resize(llvm::alignTo(taps.size(), tapMultiple), -1);
      }
    }
    return subKernels;
  }

  /// Calls `visit(output, tap, input)` for each group of `inputGroup` weights.
  template <typename Visitor>
  void forEachGroup(Visitor visit) const {
    auto visitTap = [&](int64_t output, int64_t tap, int64_t input) {
      for (int64_t group = 0; group < inputsPerTap; group += inputGroup)
        for (int64_t lane = 0; lane < outputsPerTap; ++lane)
          visit(output + lane, tap, input + group);
    };
    std::vector<std::vector<int64_t>> subKernels = getSubKernels();
    for (int64_t o = 0; o < outputs; o += outputBlock)
      for (int64_t i = 0; i < inputs; i += inputBlock)
        for (ArrayRef<int64_t> taps : subKernels)
          for (int64_t input = i; input < std::min(i + inputBlock, inputs);
               input += inputsPerTap)
            for (int64_t output = o;
                 output < std::min(o + outputBlock, outputs);
                 output += outputsPerTap)
              for (int64_t tap : taps)
                visitTap(output, tap, input);
  }
};
} // namespace

static ReadingOrder getOrder(const ethosu::Accelerator &accelerator,
                             const EncodedConvolution &conv, const Array &input,
                             int64_t outputs) {
  bool isPartKernel =
      conv.blocking.getTraversal() == ethosu::Traversal::PartKernel;
  int64_t inputBlock = isPartKernel || input.bits == 16 ? 16 : 32;
  ReadingOrder order{.outputs = outputs,
                     .inputs = input.shape[2],
                     .y = conv.window.getAxis(0),
                     .x = conv.window.getAxis(1),
                     .outputBlock = std::max<int64_t>(
                         conv.blocking.getShape().depth / accelerator.cores, 1),
                     .inputBlock = inputBlock,
                     .outputsPerTap = accelerator.microBlock.depth,
                     .inputsPerTap = inputBlock,
                     .inputGroup = 8,
                     .tapMultiple = 1};
  if (conv.isDepthwise) {
    order.inputs = order.inputsPerTap = order.inputGroup = 1;
    order.tapMultiple = 4;
  } else if (isPartKernel) {
    order.inputsPerTap = order.inputGroup;
    order.tapMultiple = input.bits == 16 ? 2 : 4;
  }
  return order;
}

/// The cores take turns at the output channels.
static Expected<std::vector<int16_t>>
decodeWeights(const ethosu::Accelerator &accelerator,
              const EncodedConvolution &conv, const Array &input,
              int64_t depth) {
  int64_t cores = accelerator.cores;
  int64_t taps = conv.window.getKernel()[0] * conv.window.getKernel()[1];
  int64_t count = depth * taps * (conv.isDepthwise ? 1 : input.shape[2]);
  if (count > kMaxWeights)
    return makeUnsupported("{0} weights are too many to decode", count);
  std::vector<int16_t> weights(count);
  for (int64_t core = 0; core < std::min(cores, depth); ++core) {
    auto stream = ethosu::decodeMlw(conv.weights[core], kMaxWeights);
    if (!stream)
      return stream.takeError();
    ReadingOrder order = getOrder(accelerator, conv, input,
                                  llvm::divideCeil(depth - core, cores));
    int64_t end = 0;
    order.forEachGroup([&](int64_t output, int64_t tap, int64_t first) {
      int64_t start = std::exchange(end, end + order.inputGroup);
      if (tap < 0 || output >= order.outputs || first >= order.inputs ||
          end > std::ssize(*stream))
        return;
      int64_t channel = output * cores + core;
      std::copy_n(
          &(*stream)[start], std::min(order.inputGroup, order.inputs - first),
          &weights[conv.isDepthwise
                       ? tap * depth + channel
                       : (channel * taps + tap) * order.inputs + first]);
    });
    if (end != std::ssize(*stream))
      return makeError("it reads {0} weights from a stream of {1}", end,
                       stream->size());
  }
  return weights;
}

/// A record is 40 bits of bias, 32 of multiplier and 6 of shift.
static Error applyScales(const EncodedConvolution &conv, Array &sums) {
  using namespace llvm::support::endian;
  constexpr size_t recordBytes = 10;
  size_t depth = sums.shape[2], cores = conv.scales.size();
  for (size_t channel = 0; channel < depth; ++channel) {
    ArrayRef<uint8_t> stream = conv.scales[channel % cores];
    size_t start = channel / cores * recordBytes;
    if (start + recordBytes > stream.size())
      return makeError("it has no scale for channel {0}", channel);
    int64_t bias = llvm::SignExtend64(read64le(&stream[start]), 40);
    int64_t multiplier = read32le(&stream[start + 5]);
    int64_t shift = stream[start + 9] & 63;
    for (size_t at = channel; at < sums.elements.size(); at += depth)
      sums.elements[at] =
          scale(sums.elements[at] + bias, multiplier, shift, conv.rounding);
  }
  return Error::success();
}

Error StreamDecoder::convolve(const ethosu::Accelerator &accelerator,
                              const EncodedConvolution &conv,
                              const Array &input, Array &result) {
  if (std::ssize(conv.weights) != accelerator.cores)
    return makeError("it needs streams for {0} core(s)", accelerator.cores);
  ReadingOrder order = getOrder(accelerator, conv, input, result.shape[2]);
  std::vector<uint64_t> key;
  llvm::append_values(key, order.outputs, order.inputs, order.y.taps,
                      order.y.dilation, order.x.taps, order.x.dilation,
                      order.outputBlock, order.inputBlock, order.outputsPerTap,
                      order.inputsPerTap, order.tapMultiple);
  for (ArrayRef<uint8_t> stream : conv.weights)
    key.push_back(llvm::xxh3_64bits(stream));

  std::vector<int16_t> &weights = decoded[key];
  if (weights.empty())
    if (Error error = decodeWeights(accelerator, conv, input, result.shape[2])
                          .moveInto(weights))
      return error;
  interpreter::convolve(input, weights, conv.isDepthwise, conv.window, result);
  return applyScales(conv, result);
}

Expected<const ethosu::Accelerator &>
interpreter::getAccelerator(mlir::Operation *op) {
  if (auto module = op->getParentOfType<mlir::ModuleOp>())
    if (auto target =
            module->getAttrOfType<npu::TargetAttr>(npu::kTargetAttrName))
      return target.getHardware();
  return makeUnsupported("the module has no {0}", npu::kTargetAttrName);
}
