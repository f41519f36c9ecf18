//===- Locations.cpp - The user's operator at a location ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Locations.h"

#include "carina/Support/Names.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

std::optional<int64_t> carina::getOperatorIndex(Location loc) {
  auto named = dyn_cast<NameLoc>(loc);
  while (named && isa<NameLoc>(named.getChildLoc()))
    named = cast<NameLoc>(named.getChildLoc());
  StringRef text = named ? named.getName().strref() : "";
  int64_t index = 0;
  if (!text.consume_front(kOperatorPrefix) || text.consumeInteger(10, index))
    return std::nullopt;
  return index;
}

std::string carina::describeOrigin(Location loc) {
  auto named = loc->findInstanceOf<NameLoc>();
  if (!named) {
    auto place = loc->findInstanceOf<FileLineColLoc>();
    return place ? "line " + std::to_string(place.getLine())
                 : "an operator without a location";
  }
  std::string name = shortenName(named.getName());
  auto number = dyn_cast<NameLoc>(named.getChildLoc());
  StringRef start = number ? number.getName().strref() : "";
  return start.consume_back(")") ? (start + " '" + name + "')").str() : name;
}
