//===- Options.cpp - Options that are set by name -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Options.h"

#include "carina/Support/Error.h"
#include "carina/Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace carina;
using llvm::Error;
using llvm::StringRef;

Error Option::setFlag(StringRef value) const {
  if (kind != Kind::Switch)
    return set(value);
  if (!value.empty())
    return OptionList::refuse(flag, "given without a value", value);
  return set(flag.starts_with("no-") ? "false" : "true");
}

Error OptionList::refuse(StringRef flag, StringRef expected, StringRef value) {
  return makeError("--{0} must be {1}, but is '{2}'", flag, expected, value);
}

const Option *OptionList::findFlag(StringRef flag) const {
  auto found = llvm::find_if(options, [&](const Option &option) {
    return option.flag == flag || option.alias == flag;
  });
  return flag.empty() || found == options.end() ? nullptr : &*found;
}

void OptionList::add(Names names, StringRef valueName, StringRef help,
                     Setter set, Option::Kind kind) {
  options.push_back(
      {names.name, names.flag, kind, valueName.str(), help, std::move(set)});
  options.back().lastStage = lastStage;
}

void OptionList::addAlias(StringRef alias) { options.back().alias = alias; }

void OptionList::addSwitch(Names names, StringRef help, bool &field) {
  auto set = [&field](StringRef value) {
    field = value == "true";
    return Error::success();
  };
  add(names, "", help, set, Option::Kind::Switch);
}

void OptionList::addText(Names names, StringRef valueName, StringRef help,
                         std::string &field) {
  add(names, valueName, help, [&field](StringRef value) {
    field = value;
    return Error::success();
  });
}

void OptionList::addBytes(Names names, StringRef help, int64_t &field) {
  add(names, "BYTES", help, [names, &field](StringRef value) -> Error {
    // The most that an .ini file may name. More means as much: no bound.
    constexpr double kMaxBytes = 0x1p40;
    std::optional<double> bytes = parseBytes(value);
    if (!bytes)
      return refuse(names.flag, "a number of bytes, such as 65536 or 64K",
                    value);
    field = int64_t(std::min(*bytes, kMaxBytes));
    return Error::success();
  });
}

namespace {

/// `ValuesClass` hands its values to whatever looks like an option.
struct Choices {
  Choices &getParser() { return *this; }
  void addLiteralOption(StringRef spelling, int number, StringRef) {
    spellings.push_back(spelling);
    numbers.push_back(number);
  }

  llvm::SmallVector<StringRef> spellings;
  llvm::SmallVector<int> numbers;
};

} // namespace

void OptionList::addChoice(Names names, StringRef help,
                           const llvm::cl::ValuesClass &values,
                           const std::function<void(int)> &set) {
  Choices choices;
  values.apply(choices);
  add(names, llvm::join(choices.spellings, "|"), help,
      [=](StringRef value) -> Error {
        const auto *found =
            llvm::find_if(choices.spellings, [&](StringRef known) {
              return known.equals_insensitive(value);
            });
        if (found == choices.spellings.end())
          return refuse(names.flag.empty() ? names.name : names.flag,
                        "one of " + llvm::join(choices.spellings, ", "), value);
        set(choices.numbers[found - choices.spellings.begin()]);
        return Error::success();
      });
}
