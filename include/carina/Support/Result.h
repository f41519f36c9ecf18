//===- Result.h - Errors for code that links no LLVM ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_RESULT_H
#define CARINA_SUPPORT_RESULT_H

#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <variant>

namespace carina {

/// Joins whatever can be printed.
template <typename... Parts>
std::string concatenate(const Parts &...parts) {
  std::ostringstream stream;
  // The host's locale might group digits.
  stream.imbue(std::locale::classic());
  (stream << ... << parts);
  return stream.str();
}

template <typename Range>
std::string joinAll(const Range &parts, const char *separator = ", ") {
  std::string text;
  for (const char *before = ""; const auto &part : parts)
    text += concatenate(std::exchange(before, separator), part);
  return text;
}

struct Failure {
  template <typename... Parts>
  static Failure because(const Parts &...parts) {
    return {concatenate(parts...)};
  }

  std::string message;
};

/// True if it failed, like `llvm::Error`.
using MaybeFailure = std::optional<Failure>;

/// True if it holds a value, like `llvm::Expected`.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : content(std::move(value)) {}
  Result(Failure failure) : content(std::move(failure)) {}

  explicit operator bool() const { return content.index() == 0; }
  T &operator*() { return std::get<T>(content); }
  T *operator->() { return &**this; }
  const Failure &getFailure() const { return std::get<Failure>(content); }

  MaybeFailure moveInto(T &target) && {
    if (!*this)
      return getFailure();
    target = std::move(**this);
    return std::nullopt;
  }

private:
  std::variant<T, Failure> content;
};

} // namespace carina

#endif // CARINA_SUPPORT_RESULT_H
