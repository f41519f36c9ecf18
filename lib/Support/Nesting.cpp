//===- Nesting.cpp - Text that a parser would not survive -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace carina;
using namespace llvm;

static bool isAlias(StringRef token) {
  return token.starts_with('#') || token.starts_with('!');
}

/// Takes a string, a word, an arrow or one character. Empty at the end.
static StringRef takeToken(StringRef &text) {
  while ((text = text.ltrim()).starts_with("//"))
    text = text.substr(text.find_first_of("\n\r"));
  size_t size = text.starts_with("->") ? 2 : 1;
  if (text.starts_with('"')) {
    while (size < text.size() && text[size] != '"')
      size += text[size] == '\\' ? 2 : 1;
    ++size;
  } else if (isAlias(text) || (!text.empty() && isAlnum(text.front()))) {
    StringRef others = isAlias(text) ? "_.$-" : "_.$";
    size = text.find_if_not(
        [&](char next) { return isAlnum(next) || others.contains(next); }, 1);
  }
  StringRef token = text.take_front(size);
  text = text.substr(size);
  return token;
}

/// Whether a token outside of all brackets is the name of an operation.
static bool startsOperation(StringRef token, StringRef next) {
  return token == "module" || (isAlpha(token.front()) && token.contains('.')) ||
         (token.starts_with('"') && next == "(");
}

namespace {
class NestingChecker {
public:
  explicit NestingChecker(size_t fileBytes) : fileBytes(fileBytes) {}

  Error add(StringRef token, StringRef next) {
    if (closers.empty())
      isInResources = token == "{" && next == "-";
    if (Error error = followAliases(token, next))
      return error;
    if (Error error = countAffineTokens(token))
      return error;
    return matchBrackets(token);
  }

  /// MLIR's lexer would read on, past the end of the text.
  Error finish() const {
    if (isInResources && !closers.empty())
      return makeError("the file is truncated: it ends within its resources");
    return Error::success();
  }

private:
  /// Of an alias, once those in it are spelt out.
  struct Extent {
    int64_t depth = 0, bytes = 0;
  };

  Error followAliases(StringRef token, StringRef next) {
    if (closers.empty() && isAlias(token) && next == "=") {
      current = &(aliases[token] = {});
      return Error::success();
    }
    if (closers.empty() && startsOperation(token, next))
      current = nullptr;
    if (!current)
      return Error::success();
    Extent used = isAlias(token) ? aliases.lookup(token) : Extent();
    current->depth = std::max(current->depth, std::ssize(closers) + used.depth);
    current->bytes += std::ssize(token) + used.bytes;
    if (current->depth > kMaxHiddenNesting)
      return makeError("the brackets of aliases nest more than {0} deep",
                       kMaxHiddenNesting);
    return checkExpansion(current->bytes, fileBytes);
  }

  /// MLIR's parser recurses for each sign and each operator.
  Error countAffineTokens(StringRef token) {
    if (!affineDepth && (token == "affine_map" || token == "affine_set")) {
      affineDepth = closers.size();
      affineTokens = 0;
    } else if (affineDepth && ++affineTokens > 1 &&
               closers.size() <= *affineDepth) {
      affineDepth.reset();
    }
    if (affineTokens > kMaxHiddenNesting)
      return makeError("an affine map or set has more than {0} tokens",
                       kMaxHiddenNesting);
    return Error::success();
  }

  Error matchBrackets(StringRef token) {
    constexpr StringLiteral opening = "([{<", closing = ")]}>";
    char symbol = token.front();
    if (size_t kind = opening.find(symbol); kind != StringRef::npos) {
      closers.push_back(closing[kind]);
    } else if (closing.contains(symbol)) {
      // Angles may also be comparisons, which match nothing.
      while (symbol != '>' && closers.ends_with('>'))
        closers.pop_back();
      if (closers.ends_with(symbol))
        closers.pop_back();
    }
    if (std::ssize(closers) > kMaxNesting)
      return makeError("brackets nest more than {0} deep", kMaxNesting);
    return Error::success();
  }

  int64_t fileBytes;
  /// Of the brackets that are open.
  std::string closers;
  bool isInResources = false;
  StringMap<Extent> aliases;
  /// The alias that is being defined.
  Extent *current = nullptr;
  /// The brackets around the affine map or set that is being read.
  std::optional<size_t> affineDepth;
  int64_t affineTokens = 0;
};
} // namespace

Error carina::checkNesting(StringRef text) {
  NestingChecker checker(text.size());
  for (StringRef token = takeToken(text); !token.empty();) {
    StringRef next = takeToken(text);
    if (Error error = checker.add(token, next))
      return error;
    token = next;
  }
  return checker.finish();
}
