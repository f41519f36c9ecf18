//===- WeightEncodings.cpp - Cached encodings -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Analysis/WeightEncodings.h"

#include "carina/Dialect/NPU/IR/Encoding.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

ethosu::WeightTensor WeightEncodings::getWeights(ConvOp conv) {
  return viewWeights(conv, expandedSplats[conv.getWeights()]);
}
