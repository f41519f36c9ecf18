//===- Settings.h - The checked values of a section -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_CONFIG_SETTINGS_H
#define CARINA_LIB_ETHOSU_CONFIG_SETTINGS_H

#include "IniFile.h"

#include "llvm/ADT/StringMap.h"

namespace carina::ethosu::ini {

/// A key that a section may have, and the values that it takes.
struct Key {
  enum Kind { Positive, PositiveInteger, Count, Bytes, Choice };

  std::string name;
  Kind kind;
  llvm::ArrayRef<llvm::StringLiteral> choices = {};
};

/// The values of a section. A choice's value is its position in `choices`.
class Settings {
public:
  /// Warns of a key that is not in `keys`. Fails on one that is
  /// misspelt, and on a value that one doesn't take.
  static llvm::Expected<Settings>
  check(const Section &section, llvm::ArrayRef<Key> keys,
        llvm::function_ref<void(std::string)> warn);

  std::optional<double> lookup(llvm::StringRef key) const;
  /// Where `key` is set, or else where the section starts.
  llvm::StringRef locate(llvm::StringRef key) const;

private:
  Section section;
  llvm::StringMap<double> values;
};

} // namespace carina::ethosu::ini

#endif // CARINA_LIB_ETHOSU_CONFIG_SETTINGS_H
