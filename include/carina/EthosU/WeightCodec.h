//===- WeightCodec.h - The MLW weight bitstream -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_WEIGHTCODEC_H
#define CARINA_ETHOSU_WEIGHTCODEC_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <vector>

namespace carina::ethosu {

constexpr int kMaxWeight = 255;

/// Compresses weights in [-kMaxWeight, kMaxWeight], given in stream order. The
/// result is padded to 16 bytes.
std::vector<uint8_t> encodeMlw(llvm::ArrayRef<int16_t> weights);

/// Decompresses a stream, and fails if it is outside any limit of the
/// hardware's decoder or holds more than `maxWeights` weights.
llvm::Expected<std::vector<int16_t>> decodeMlw(llvm::ArrayRef<uint8_t> stream,
                                               int64_t maxWeights);

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_WEIGHTCODEC_H
