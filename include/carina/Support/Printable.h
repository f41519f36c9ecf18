//===- Printable.h - Text that is safe on a terminal ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_PRINTABLE_H
#define CARINA_SUPPORT_PRINTABLE_H

#include <algorithm>
#include <cstdint>
#include <string>

namespace carina {

/// `text` without control characters, which could steer a terminal.
inline std::string makePrintable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](uint8_t c) { return c < ' ' || c == 0x7F; }, '?');
  return result;
}

} // namespace carina

#endif // CARINA_SUPPORT_PRINTABLE_H
