//===- Streams.cpp - Convolves with encoded weights -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Streams.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/xxhash.h"

using namespace carina;
using namespace carina::interpreter;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

static constexpr int64_t kMaxWeights = 1 << 28;

llvm::SmallVector<ArrayRef<uint8_t>, 2>
interpreter::splitStreams(ArrayRef<uint8_t> bytes, ArrayRef<int64_t> bounds) {
  llvm::SmallVector<ArrayRef<uint8_t>, 2> streams;
  for (auto [begin, end] : llvm::zip(bounds, bounds.drop_front()))
    streams.push_back(bytes.slice(begin, end - begin));
  return streams;
}

static ethosu::Kernel getKernel(const ethosu::Accelerator &accelerator,
                                const EncodedConvolution &conv,
                                const Array &input, const Array &result) {
  ethosu::Kernel kernel;
  kernel.kind = conv.isDepthwise ? ethosu::KernelKind::Depthwise
                                 : ethosu::KernelKind::Conv;
  // Stripes of any height then share their weights.
  kernel.ofm.depth = result.shape[2];
  kernel.ifmDepth = input.shape[2];
  kernel.y = conv.window.getAxis(0);
  kernel.x = conv.window.getAxis(1);
  kernel.ifmFormat.bits = input.bits;
  kernel.traversal = conv.blocking.getTraversal();
  kernel.hasNarrowSums = conv.output.getNarrowSums();
  kernel.wideAccumulators = accelerator.needsWideAccumulators(kernel);
  return kernel;
}

Error StreamDecoder::convolve(const ethosu::Accelerator &accelerator,
                              const EncodedConvolution &conv,
                              const Array &input, Array &result) {
  ethosu::Kernel kernel = getKernel(accelerator, conv, input, result);
  ethosu::Shape block = conv.blocking.getShape();
  int64_t depth = kernel.ofm.depth;
  int64_t count = depth * kernel.y.taps * kernel.x.taps *
                  (conv.isDepthwise ? 1 : kernel.ifmDepth);
  if (count > kMaxWeights)
    return makeUnsupported("{0} weights are too many to decode", count);

  std::vector<uint64_t> hashes;
  for (ArrayRef<uint8_t> stream : conv.weights)
    hashes.push_back(llvm::xxh3_64bits(stream));
  std::vector<int16_t> &weights =
      decoded[{accelerator.name, kernel, block, hashes}];
  if (weights.empty())
    if (Error error = accelerator.decodeWeights(kernel, block, conv.weights)
                          .moveInto(weights))
      return error;
  interpreter::convolve(input, weights, conv.isDepthwise, conv.window, result);

  auto scales = accelerator.decodeScales(kernel, conv.scales);
  if (!scales)
    return scales.takeError();
  for (auto [channel, own] : llvm::enumerate(*scales))
    for (size_t at = channel; at < result.elements.size(); at += depth)
      result.elements[at] =
          scale(result.elements[at] + own.bias, own.multiplier, own.shift,
                conv.output.getRounding());
  return Error::success();
}

Expected<const ethosu::Accelerator &>
interpreter::getAccelerator(mlir::Operation *op) {
  if (auto module = op->getParentOfType<mlir::ModuleOp>())
    if (auto target =
            module->getAttrOfType<npu::TargetAttr>(npu::kTargetAttrName))
      return target.getHardware();
  return makeUnsupported("the module has no {0}", npu::kTargetAttrName);
}
