//===- Streams.h - Convolves with encoded weights ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_NPU_STREAMS_H
#define CARINA_LIB_INTERPRETER_NPU_STREAMS_H

#include "Arithmetic.h"

#include <map>

namespace carina::interpreter {

/// The output channels of one hardware operation, and their streams.
struct EncodedConvolution {
  llvm::SmallVector<llvm::ArrayRef<uint8_t>, 2> weights, scales;
  bool isDepthwise;
  npu::WindowAttr window;
  npu::BlockingAttr blocking;
  npu::OutputStageAttr output;
};

/// The streams between each two neighbours of `bounds`.
llvm::SmallVector<llvm::ArrayRef<uint8_t>, 2>
splitStreams(llvm::ArrayRef<uint8_t> bytes, llvm::ArrayRef<int64_t> bounds);

/// Stripes, and runs after later passes, meet the same streams again. So each
/// is decoded once.
class StreamDecoder {
public:
  /// As `convolve`, and then adds the biases and scales the sums.
  llvm::Error convolve(const ethosu::Accelerator &accelerator,
                       const EncodedConvolution &conv, const Array &input,
                       Array &result);

private:
  /// All that decides the order of the streams, and their hashes.
  using Key = std::tuple<llvm::StringRef, ethosu::Kernel, ethosu::Shape,
                         std::vector<uint64_t>>;
  std::map<Key, std::vector<int16_t>> decoded;
};

/// The accelerator of the module around `op`.
llvm::Expected<const ethosu::Accelerator &> getAccelerator(mlir::Operation *op);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_NPU_STREAMS_H
