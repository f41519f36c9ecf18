//===- Text.cpp - Text as people type and save it -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <cmath>

using namespace carina;
using namespace llvm;

std::string carina::decodeText(StringRef file) {
  ArrayRef bytes(file.data(), file.size());
  if (std::string text;
      hasUTF16ByteOrderMark(bytes) && convertUTF16ToUTF8String(bytes, text))
    return text;
  file.consume_front("\xEF\xBB\xBF");
  return file.str();
}

std::string carina::dropDigitSeparators(StringRef number) {
  std::string result;
  for (auto [at, c] : enumerate(number))
    if (c != '_' || at == 0 || at + 1 == number.size() ||
        !isHexDigit(number[at - 1]) || !isHexDigit(number[at + 1]))
      result += c;
  return result;
}

std::optional<double> carina::parseBytes(StringRef text) {
  std::string spelling = dropDigitSeparators(text.trim().lower());
  StringRef rest = spelling;
  if (uint64_t number = 0; rest.consume_front("0x"))
    return rest.getAsInteger(16, number) ? std::nullopt
                                         : std::optional(double(number));

  bool isBinary = rest.consume_back("ib");
  if (!isBinary)
    rest.consume_back("b");
  size_t unit =
      rest.empty() ? StringRef::npos : StringRef("kmg").find(rest.back());
  if (unit != StringRef::npos)
    rest = rest.drop_back();
  else if (isBinary)
    return std::nullopt;

  double bytes = 0;
  if (rest.empty() || !isDigit(rest.front()) ||
      rest.rtrim().getAsDouble(bytes) || !std::isfinite(bytes))
    return std::nullopt;
  if (unit != StringRef::npos)
    return std::floor(std::ldexp(bytes, 10 * int(unit + 1)));
  // In some countries, 64.000 is sixty-four thousand.
  if (bytes != std::floor(bytes) || (rest.contains('.') && !rest.contains('e')))
    return std::nullopt;
  return bytes;
}
