//===- Limits.h - How large an input may be ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_LIMITS_H
#define CARINA_SUPPORT_LIMITS_H

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace carina {

// docs/import.md states these. All are far above real models, and keep a small
// file from taking all of the memory.

constexpr int64_t kMaxFileBytes = INT32_MAX;
constexpr const char *kFileTooLarge = "the file takes 2 GiB or more";
constexpr int64_t kMaxConfigBytes = 256 << 10;
constexpr int64_t kMaxTensorBytes = INT32_MAX;
constexpr int64_t kMaxTensorRank = 64;
constexpr int64_t kMaxTFLiteOperators = 100'000;
/// Of TOSA, constants included, whether it is read or made from TFLite.
constexpr int64_t kMaxTosaOperations = 1'000'000;
/// Of brackets in text, whose parsers recurse.
constexpr int64_t kMaxNesting = 128;
/// Of what nests without showing it: aliases, and affine expressions.
constexpr int64_t kMaxHiddenNesting = 1024;

/// The bytes that a file may stand for, once splats are filled in, weights are
/// widened, and parts that it shares are repeated.
constexpr int64_t getMaxExpansion(int64_t fileBytes) {
  return (256 << 20) + 8 * fileBytes;
}

/// Tables that a flatbuffer's verifier may visit. Each takes at least 4 bytes.
constexpr uint32_t getMaxTables(size_t fileBytes) {
  return std::min<size_t>(fileBytes, kMaxFileBytes) / 4 + 1'000'000;
}

} // namespace carina

#endif // CARINA_SUPPORT_LIMITS_H
