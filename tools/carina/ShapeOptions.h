//===- ShapeOptions.h - --input-shape ---------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_SHAPEOPTIONS_H
#define CARINA_TOOLS_CARINA_SHAPEOPTIONS_H

#include "Command.h"
#include "carina/Dialect/Model/ModelInterface.h"

namespace carina::tool {

/// Reads "NAME=1x8x8x3". The name may be left out, and commas do as well as x.
struct ShapeParser : cl::basic_parser<InputShape> {
  using basic_parser::basic_parser;

  bool parse(cl::Option &option, llvm::StringRef name, llvm::StringRef text,
             InputShape &result);
};

struct ShapeOptions : cl::list<InputShape, bool, ShapeParser> {
  explicit ShapeOptions(cl::SubCommand &command);
};

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_SHAPEOPTIONS_H
