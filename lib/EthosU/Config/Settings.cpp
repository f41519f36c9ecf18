//===- Settings.cpp - The checked values of a section ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Settings.h"

#include "carina/Support/Error.h"
#include "carina/Support/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu::ini;
using llvm::Expected;
using llvm::StringRef;

/// Far beyond any clock or size, and low enough for estimates to stay finite.
static constexpr double kMaxValue = 0x1p40;
static constexpr unsigned kMaxTypos = 2;

/// Null for a key that is like none of `keys`, and may be for another tool.
static Expected<const Key *> findKey(const Entry &entry,
                                     llvm::ArrayRef<Key> keys) {
  for (const Key &key : keys)
    if (StringRef(key.name).equals_insensitive(entry.key))
      return &key;
  auto getDistance = [&](const Key &key) {
    return StringRef(key.name).edit_distance_insensitive(entry.key);
  };
  const Key *nearest = llvm::min_element(keys, [&](const Key &a, const Key &b) {
    return getDistance(a) < getDistance(b);
  });
  if (getDistance(*nearest) > kMaxTypos)
    return nullptr;
  return makeError("{0}: unknown key '{1}'; did you mean '{2}'?",
                   entry.location, entry.key, nearest->name);
}

static Expected<double> parseValue(const Entry &entry, const Key &key) {
  auto refuse = [&](StringRef expected) {
    return makeError("{0}: '{1}' must be {2}, but is '{3}'", entry.location,
                     entry.key, expected, entry.value);
  };
  StringRef text = entry.value;
  if (key.kind == Key::Choice) {
    for (auto [position, choice] : llvm::enumerate(key.choices))
      if (text.equals_insensitive(choice))
        return position;
    return refuse("one of " + llvm::join(key.choices, ", "));
  }

  double value = 0;
  bool isNumber = !StringRef(dropDigitSeparators(text)).getAsDouble(value) &&
                  std::isfinite(value);
  if (std::optional<double> bytes = parseBytes(text);
      bytes && key.kind == Key::Bytes)
    std::tie(value, isNumber) = std::pair(*bytes, true);
  bool isInteger = isNumber && value == std::floor(value);
  if (key.kind == Key::Positive && !(isNumber && value > 0))
    return refuse("a number above 0");
  if (key.kind == Key::PositiveInteger && !(isInteger && value > 0))
    return refuse("a whole number above 0");
  if ((key.kind == Key::Count || key.kind == Key::Bytes) &&
      !(isInteger && value >= 0))
    return refuse("a whole number, 0 or more");
  if (value > kMaxValue)
    return refuse("at most 2^40");
  if (value > 0 && value < 1 / kMaxValue)
    return refuse("at least 2^-40");
  return value;
}

Expected<Settings> Settings::check(const Section &section,
                                   llvm::ArrayRef<Key> keys,
                                   llvm::function_ref<void(std::string)> warn) {
  Settings settings;
  settings.section = section;
  for (const Entry &entry : section.entries) {
    Expected<const Key *> key = findKey(entry, keys);
    if (!key)
      return key.takeError();
    if (!*key) {
      if (!entry.isDefault)
        warn(
            llvm::formatv("{0}: unknown key '{1}'", entry.location, entry.key));
      continue;
    }
    Expected<double> value = parseValue(entry, **key);
    if (!value)
      return value.takeError();
    settings.values[(*key)->name] = *value;
  }
  return settings;
}

std::optional<double> Settings::lookup(StringRef key) const {
  auto it = values.find(key);
  return it == values.end() ? std::nullopt : std::optional(it->second);
}

StringRef Settings::locate(StringRef key) const {
  const Entry *entry = section.find(key);
  return entry ? entry->location : section.location;
}
