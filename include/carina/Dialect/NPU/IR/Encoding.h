//===- Encoding.h - What streams were encoded for ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Under another configuration a weight stream is as legal as before, and wrong.
// So the configuration goes with it to the last level, where verifiers compare.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_ENCODING_H
#define CARINA_DIALECT_NPU_IR_ENCODING_H

#include "carina/Dialect/NPU/IR/Fusion.h"

namespace carina::npu {

/// On `npu.compute` and `npu.issue`: the `#npu.encoding` of their weights.
constexpr llvm::StringLiteral kEncodingAttrName = "npu.encoding";

/// The encoding that a scheduled convolution needs as it is now. Null if it is
/// no convolution, or if there is no target yet.
EncodingAttr getNeededEncoding(PassOp pass, const Fusion &fusion);
EncodingAttr getNeededEncoding(ComputeOp op);

/// The weights of `conv`. A splat is spelt out in `storage`, unless it is there
/// already.
ethosu::WeightTensor viewWeights(ConvOp conv, std::vector<uint8_t> &storage);

std::vector<ethosu::ChannelScale> getChannelScales(const Fusion &fusion);

/// The biases and scales of a convolution, in the slices of `schedule`.
ethosu::Streams encodeScales(const ethosu::Accelerator &accelerator,
                             const Fusion &fusion, ScheduleAttr schedule);

/// A hash of a convolution's weights, biases and scales, and of their streams.
uint64_t getDigest(const Fusion &fusion, EncodedWeightsAttr weights,
                   EncodedScalesAttr scales);

/// Each checks that the operation is still what its streams were encoded for.
mlir::LogicalResult verifyEncoding(PassOp pass, const Fusion &fusion);
mlir::LogicalResult verifyEncoding(ComputeOp op);
mlir::LogicalResult verifyEncoding(ProgramOp program);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_IR_ENCODING_H
