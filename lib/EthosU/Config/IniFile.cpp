//===- IniFile.cpp - Sections, keys and inheritance -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The syntax is that of Python's configparser, with which Vela reads these
// files, except that a comment may follow a value.
//
//===----------------------------------------------------------------------===//

#include "IniFile.h"

#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"
#include "carina/Support/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::ini;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

/// The section whose keys all others have.
static constexpr llvm::StringLiteral kDefault = "DEFAULT";

const Entry *Section::find(StringRef key) const {
  for (const Entry &entry : entries)
    if (key.equals_insensitive(entry.key))
      return &entry;
  return nullptr;
}

void Section::fillFrom(const Section &other) {
  for (const Entry &entry : other.entries)
    if (!find(entry.key))
      entries.push_back(entry);
}

static Expected<Section *> openSection(Sections &sections, StringRef line,
                                       const std::string &location) {
  StringRef name = line.drop_front();
  if (!name.consume_back("]"))
    return makeError("{0}: the section header '{1}' does not end with ']'",
                     location, line);
  auto [it, isNew] = sections.try_emplace(name.trim().str(), Section{location});
  if (!isNew && it->first != kDefault)
    return makeError("{0}: section [{1}] was already opened at {2}", location,
                     it->first, it->second.location);
  return &it->second;
}

static Error addEntry(Section *section, StringRef line,
                      const std::string &location) {
  size_t separator = line.find_first_of("=:");
  if (separator == StringRef::npos || separator == 0)
    return makeError("{0}: expected 'key=value' or '[section]', but got '{1}'",
                     location, line.take_front(60));
  StringRef key = line.take_front(separator).trim();
  if (!section)
    return makeError("{0}: '{1}' comes before the first section", location,
                     key);
  if (const Entry *earlier = section->find(key))
    return makeError("{0}: '{1}' was already set at {2}", location, key,
                     earlier->location);
  StringRef value = line.drop_front(separator + 1).trim();
  section->entries.push_back({key.str(), value.str(), location});
  return Error::success();
}

static Expected<Sections> parseFile(const ConfigFile &file) {
  std::string decoded = decodeText(file.text);
  StringRef text = decoded;
  if (text.contains('\0'))
    return makeError("{0}: not a text file", file.name);
  if (std::ssize(text) > kMaxConfigBytes)
    return makeError("{0}: a configuration may have at most {1} KiB", file.name,
                     kMaxConfigBytes >> 10);

  Sections sections;
  Section *section = nullptr;
  char newline = text.contains('\n') ? '\n' : '\r';
  int64_t number = 0;
  // That of the last key in the section.
  size_t keyIndent = StringRef::npos;
  for (StringRef line : llvm::split(text, newline)) {
    std::string location = llvm::formatv("{0}:{1}", file.name, ++number);
    size_t indent = line.size() - line.ltrim().size();
    line = line.take_front(line.find_first_of(";#")).trim();
    if (line.empty())
      continue;
    // No value has several lines, but one may start below its key.
    if (indent > keyIndent && section->entries.back().value.empty()) {
      section->entries.back().value = line;
      continue;
    }
    keyIndent = line.starts_with("[") ? StringRef::npos : indent;
    Error error = line.starts_with("[")
                      ? openSection(sections, line, location).moveInto(section)
                      : addEntry(section, line, location);
    if (error)
      return error;
  }
  return sections;
}

/// Replaces `%(key)s` with that key's value, to configparser's depth. What is
/// left is refused with its line if the value is needed.
static void substitute(Section &section) {
  constexpr int kMaxSubstitutions = 10;
  constexpr size_t kMaxValueBytes = 256;
  for (Entry &entry : section.entries) {
    for (int count = 0; count < kMaxSubstitutions; ++count) {
      auto [before, rest] = StringRef(entry.value).split("%(");
      auto [key, after] = rest.split(")s");
      const Entry *other = rest.contains(")s") ? section.find(key) : nullptr;
      if (!other || other->value.size() > kMaxValueBytes)
        break;
      entry.value = (before + other->value + after).str();
    }
  }
}

Expected<Sections> ini::parse(llvm::ArrayRef<ConfigFile> files) {
  Sections merged;
  for (const ConfigFile &file : files) {
    Expected<Sections> sections = parseFile(file);
    if (!sections)
      return sections.takeError();
    for (auto &[name, section] : *sections) {
      section.fillFrom(merged[name]);
      merged[name] = std::move(section);
    }
  }

  Section defaults = std::move(merged[kDefault.str()]);
  merged.erase(kDefault.str());
  for (Entry &entry : defaults.entries)
    entry.isDefault = true;
  for (Section &section : llvm::make_second_range(merged)) {
    section.fillFrom(defaults);
    substitute(section);
  }
  return merged;
}

Expected<Section> ini::flatten(const Sections &sections, StringRef name) {
  const Section *section = &sections.find(name)->second;
  Section result = *section;
  llvm::SmallVector<StringRef> chain = {name};
  while (const Entry *inherit = section->find("inherit")) {
    bool isCycle = llvm::is_contained(chain, inherit->value);
    chain.push_back(inherit->value);
    if (isCycle)
      return makeError("{0}: 'inherit' goes round in a circle: {1}",
                       inherit->location, llvm::join(chain, " -> "));
    auto parent = sections.find(inherit->value);
    if (parent == sections.end())
      return makeError("{0}: 'inherit' names [{1}], but there is no such "
                       "section",
                       inherit->location, inherit->value);
    section = &parent->second;
    result.fillFrom(*section);
  }
  llvm::erase_if(result.entries, [](const Entry &entry) {
    return StringRef(entry.key).equals_insensitive("inherit");
  });
  return result;
}
