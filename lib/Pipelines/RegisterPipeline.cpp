//===- RegisterPipeline.cpp - A pipeline with a list of options -----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "RegisterPipeline.h"

using namespace carina;
using llvm::Error;
using Kind = carina::Option::Kind;

PipelineSyntax::PipelineSyntax(const OptionList &list) : list(list) {
  for (const carina::Option &option : list) {
    llvm::cl::desc help(option.help);
    llvm::cl::value_desc value(option.valueName);
    if (option.name.empty())
      continue;
    if (option.kind == Kind::Switch)
      switches.emplace_back(*this, option.name, help);
    else if (option.kind == Kind::Value)
      values.emplace_back(*this, option.name, help, value);
    else
      lists.emplace_back(*this, option.name, help, value);
    if (!option.alias.empty())
      values.emplace_back(*this, option.alias, help, value, llvm::cl::Hidden);
  }
}

Error PipelineSyntax::parse(llvm::StringRef text) {
  std::string message;
  llvm::raw_string_ostream stream(message);
  if (failed(parseFromString(text, stream)))
    return llvm::createStringError(message.empty() ? "malformed options"
                                                   : message);

  llvm::SmallVector<std::pair<llvm::StringRef, llvm::StringRef>> given;
  for (const Option<bool> &option : switches)
    if (option.hasValue())
      given.emplace_back(option.ArgStr, option ? "true" : "false");
  for (const Option<std::string> &option : values)
    if (option.hasValue())
      given.emplace_back(option.ArgStr, option.getValue());
  for (const ListOption<std::string> &option : lists)
    for (const std::string &value : option)
      given.emplace_back(option.ArgStr, value);
  for (auto [name, value] : given)
    for (const carina::Option &option : list)
      if (name == option.name || name == option.alias)
        if (Error error = option.set(value))
          return error;
  return Error::success();
}
