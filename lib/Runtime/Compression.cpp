//===- Compression.cpp - How the cache's files are packed -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Compression.h"

using namespace carina;

#ifdef CARINA_COMPRESS_CACHE
#include <zstd.h>

uint32_t runtime::getCompressionVersion() { return 1; }

Result<std::string> runtime::compress(std::string_view content) {
  std::string frame(ZSTD_compressBound(content.size()), 0);
  size_t bytes = ZSTD_compress(frame.data(), frame.size(), content.data(),
                               content.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(bytes))
    return Failure::because("cannot compress: ", ZSTD_getErrorName(bytes));
  frame.resize(bytes);
  return frame;
}

std::optional<std::string> runtime::decompress(std::string_view frame,
                                               uint64_t maxBytes) {
  // A block of 4 bytes is the shortest that can fill the largest.
  constexpr uint64_t maxRatio = ZSTD_BLOCKSIZE_MAX / 4;
  uint64_t bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (bytes > std::min(maxBytes, maxRatio * frame.size()))
    return std::nullopt;
  std::string content(bytes, 0);
  if (ZSTD_decompress(content.data(), bytes, frame.data(), frame.size()) !=
      bytes)
    return std::nullopt;
  return content;
}
#else
uint32_t runtime::getCompressionVersion() { return 0; }

Result<std::string> runtime::compress(std::string_view content) {
  return std::string(content);
}

std::optional<std::string> runtime::decompress(std::string_view frame,
                                               uint64_t maxBytes) {
  return frame.size() <= maxBytes ? std::optional<std::string>(frame)
                                  : std::nullopt;
}
#endif
