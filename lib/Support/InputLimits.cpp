//===- InputLimits.cpp - The largest input that is read -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/InputLimits.h"

#include "carina/Support/Error.h"

using namespace llvm;

Error carina::checkFileSize(uint64_t bytes) {
  if (bytes > kMaxFileBytes)
    return makeError("the file takes 2 GiB or more");
  return Error::success();
}

Error carina::checkExpansion(int64_t expanded, int64_t fileBytes) {
  if (expanded > getMaxExpansion(fileBytes))
    return makeError("the file's {0} bytes would expand to more than {1} MiB",
                     fileBytes, getMaxExpansion(fileBytes) >> 20);
  return Error::success();
}

Error carina::checkNesting(StringRef text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
    case '"':
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\';
      break;
    case '/':
      if (text.substr(at).starts_with("//"))
        at = std::min(text.find('\n', at), text.size());
      break;
    case '-':
      at += text.substr(at).starts_with("->");
      break;
    case '(':
    case '[':
    case '{':
    case '<':
      if (++depth > kMaxNesting)
        return makeError("brackets nest more than {0} deep", kMaxNesting);
      break;
    case ')':
    case ']':
    case '}':
    case '>':
      depth -= depth > 0;
      break;
    default:
      break;
    }
  }
  return Error::success();
}
