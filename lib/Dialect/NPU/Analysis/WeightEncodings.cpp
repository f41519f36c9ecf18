//===- WeightEncodings.cpp - Cached encodings -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Analysis/WeightEncodings.h"

#include "carina/Dialect/Utils/Constants.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

ethosu::WeightTensor WeightEncodings::getWeights(ConvOp conv) {
  std::vector<uint8_t> &expanded = expandedSplats[conv.getWeights()];
  ArrayRef<uint8_t> bytes = expanded.empty()
                                ? getBytes(conv.getWeights(), expanded)
                                : ArrayRef(expanded);
  return {
      .values = {reinterpret_cast<const int8_t *>(bytes.data()), bytes.size()},
      .depthwise = conv.isDepthwise(),
      .outputs = getMapShape(conv.getResult()).depth,
      .height = conv.getWindow().getKernel()[0],
      .width = conv.getWindow().getKernel()[1],
      .inputs = conv.isDepthwise() ? 1 : getMapShape(conv.getInput()).depth,
      .zeroPoint = conv.getWeightZp()};
}
