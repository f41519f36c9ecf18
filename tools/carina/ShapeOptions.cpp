//===- ShapeOptions.cpp - --input-shape -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ShapeOptions.h"

#include "carina/Driver/Compile.h"

using namespace carina;
using namespace carina::tool;
using llvm::StringRef;

bool ShapeParser::parse(cl::Option &option, StringRef, StringRef text,
                        InputShape &result) {
  llvm::Error error = parseInputShape(text).moveInto(result);
  return error && option.error(toString(std::move(error)));
}

ShapeOptions::ShapeOptions(cl::SubCommand &command)
    : list("input-shape", cl::value_desc("[NAME=]1x8x8x3"),
           cl::desc("The shape of a source model's input, by name or in order"),
           cl::sub(command), cl::cat(getCategory())) {}
