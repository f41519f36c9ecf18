//===- IniFile.h - Sections, keys and inheritance ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_CONFIG_INIFILE_H
#define CARINA_LIB_ETHOSU_CONFIG_INIFILE_H

#include "carina/EthosU/System.h"

#include "llvm/ADT/StringRef.h"

#include <map>
#include <string>
#include <vector>

namespace carina::ethosu::ini {

struct Entry {
  std::string key;
  std::string value;
  /// "file:line".
  std::string location;
  /// Whether it is from [DEFAULT], and so may be meant for other sections.
  bool isDefault = false;
};

struct Section {
  std::string location;
  std::vector<Entry> entries;

  /// Keys are not case-sensitive. Null if there is none.
  const Entry *find(llvm::StringRef key) const;
  /// Adds the entries of `other` whose keys are not set here.
  void fillFrom(const Section &other);
};

using Sections = std::map<std::string, Section, std::less<>>;

/// Reads `files` as one, in which a later file's keys override earlier ones.
llvm::Expected<Sections> parse(llvm::ArrayRef<ConfigFile> files);

/// The section `name`, which must exist, with all that it inherits.
llvm::Expected<Section> flatten(const Sections &sections, llvm::StringRef name);

} // namespace carina::ethosu::ini

#endif // CARINA_LIB_ETHOSU_CONFIG_INIFILE_H
