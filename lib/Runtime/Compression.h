//===- Compression.h - How the cache's files are packed ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_COMPRESSION_H
#define CARINA_LIB_RUNTIME_COMPRESSION_H

#include "carina/Support/Result.h"

#include <cstdint>

namespace carina::runtime {

/// Tells the files of a build with Zstandard from those of one without.
uint32_t getCompressionVersion();

Result<std::string> compress(std::string_view content);
/// Nothing if it is damaged, or would be larger than `maxBytes`.
std::optional<std::string> decompress(std::string_view frame,
                                      uint64_t maxBytes);

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_COMPRESSION_H
