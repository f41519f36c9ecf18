//===- Locations.cpp - The user's operator at a location ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Locations.h"

#include "carina/Support/Names.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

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
