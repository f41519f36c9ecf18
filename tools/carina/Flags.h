//===- Flags.h - Options of the compiler as flags ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_FLAGS_H
#define CARINA_TOOLS_CARINA_FLAGS_H

#include "Command.h"
#include "carina/Driver/Compile.h"

#include <deque>

namespace carina::tool {

/// Gives a command flags that set `CompileOptions`.
class Flags {
public:
  /// Those with these names, or without any, all.
  explicit Flags(Command &command, llvm::ArrayRef<llvm::StringRef> names = {});
  /// These, and all that `declare` lists.
  Flags(Command &command, llvm::ArrayRef<llvm::StringRef> names,
        void (CompileOptions::*declare)(OptionList &));

  /// The error is one of usage.
  llvm::Error applyTo(CompileOptions &options) const;

private:
  void add(Command &command, const Option &option);

  CompileOptions declaring;
  /// The flags point into this.
  OptionList declared = declaring.declareAll();
  std::deque<cl::list<std::string>> values;
  std::deque<cl::opt<bool>> switches;
  std::deque<cl::alias> aliases;
};

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_FLAGS_H
