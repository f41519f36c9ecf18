//===- Locale.h - Ignoring the host's locale --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_LOCALE_H
#define CARINA_SUPPORT_LOCALE_H

#include <clocale>

namespace carina {

/// Puts this thread in the "C" locale for a scope. LLVM prints floats with
/// `snprintf` and reads JSON with `strtod`, which would follow a host program
/// that has chosen a decimal comma.
class ScopedCLocale {
public:
  ScopedCLocale() {
    static locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    earlier = uselocale(plain);
  }
  ~ScopedCLocale() { uselocale(earlier); }
  ScopedCLocale(const ScopedCLocale &) = delete;
  ScopedCLocale &operator=(const ScopedCLocale &) = delete;

private:
  locale_t earlier;
};

} // namespace carina

#endif // CARINA_SUPPORT_LOCALE_H
