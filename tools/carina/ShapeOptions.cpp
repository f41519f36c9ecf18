//===- ShapeOptions.cpp - --input-shape -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ShapeOptions.h"

using namespace carina;
using namespace carina::tool;
using llvm::StringRef;

bool ShapeParser::parse(cl::Option &option, StringRef, StringRef text,
                        InputShape &result) {
  StringRef sizes = text;
  if (text.contains('=')) {
    result.name = text.rsplit('=').first;
    sizes = text.rsplit('=').second;
  }
  do {
    int32_t size = 0;
    if (sizes.consumeInteger(10, size) || size < 1)
      break;
    result.shape.push_back(size);
    if (sizes.empty())
      return false;
  } while (sizes.consume_front("x") || sizes.consume_front(","));
  return option.error("'" + text + "' is no shape such as image=1x96x96x3");
}

ShapeOptions::ShapeOptions(cl::SubCommand &command)
    : list("input-shape", cl::value_desc("[NAME=]1x8x8x3"),
           cl::desc("The shape of a source model's input, by name or in order"),
           cl::sub(command), cl::cat(getCategory())) {}
