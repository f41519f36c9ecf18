//===- Flags.cpp - Options of the compiler as flags -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Flags.h"

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::StringRef;

Flags::Flags(Command &command, ArrayRef<StringRef> names) {
  for (const Option &option : declared)
    if (!option.flag.empty() &&
        (names.empty() || llvm::is_contained(names, option.flag)))
      add(command, option);
}

Flags::Flags(Command &command, ArrayRef<StringRef> names,
             void (CompileOptions::*declare)(OptionList &))
    : Flags(command, names) {
  OptionList further;
  (declaring.*declare)(further);
  for (const Option &option : declared)
    if (further.findFlag(option.flag))
      add(command, option);
}

void Flags::add(Command &command, const Option &option) {
  if (option.kind == Option::Kind::Switch)
    switches.emplace_back(option.flag, cl::desc(option.help), cl::sub(command),
                          cl::cat(getCategory()));
  else
    values.emplace_back(option.flag, cl::desc(option.help),
                        cl::value_desc(option.valueName), cl::sub(command),
                        cl::cat(getCategory()));
  if (!option.alias.empty())
    aliases.emplace_back(option.alias, cl::aliasopt(values.back()));
}

llvm::Error Flags::applyTo(CompileOptions &options) const {
  for (const cl::list<std::string> &flag : values)
    for (const std::string &value : flag)
      if (llvm::Error error = options.set(flag.ArgStr, value))
        return error;
  for (const cl::opt<bool> &flag : switches)
    if (flag)
      cantFail(options.set(flag.ArgStr, ""));
  return llvm::Error::success();
}
