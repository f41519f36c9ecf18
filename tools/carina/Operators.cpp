//===- Operators.cpp - carina operators -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"

#include "carina/Driver/Compile.h"

using namespace carina::tool;

static Command command("operators", "List the supported operators and limits",
                       [] {
                         carina::printOperators(llvm::outs());
                         return ExitStatus::Success;
                       });
