//===- Names.cpp - Showing names from a model -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Names.h"

#include "llvm/Support/JSON.h"

using namespace llvm;

std::string carina::shortenName(StringRef name) {
  constexpr size_t kLength = 40;
  StringRef first = name.split(';').first, last = first.take_back(kLength);
  if (last.size() == first.size())
    return first.str();
  if (size_t slash = last.find('/'); slash < kLength / 2)
    return last.drop_front(slash + 1).str();
  return "..." +
         last.drop_while([](char c) { return (c & 0xC0) == 0x80; }).str();
}

std::string carina::toUtf8(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}
