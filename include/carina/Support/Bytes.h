//===- Bytes.h - Bytes, for code that links no LLVM -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_BYTES_H
#define CARINA_SUPPORT_BYTES_H

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace carina {

using ByteSpan = std::span<const uint8_t>;

inline std::string_view asText(ByteSpan bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

inline ByteSpan asBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t *>(text.data()), text.size()};
}

inline uint64_t readLittleEndian(ByteSpan bytes) {
  uint64_t value = 0;
  for (size_t index = bytes.size(); index-- > 0;)
    value = value << 8 | bytes[index];
  return value;
}

template <typename... Integers>
void appendLittleEndian(std::vector<uint8_t> &bytes, Integers... values) {
  auto add = [&](auto value) {
    for (size_t index = 0; index < sizeof(value); ++index)
      bytes.push_back(static_cast<uint8_t>(value >> 8 * index));
  };
  (add(values), ...);
}

inline void appendBytes(std::vector<uint8_t> &bytes, ByteSpan more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

} // namespace carina

#endif // CARINA_SUPPORT_BYTES_H
