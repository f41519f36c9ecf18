//===- Locations.cpp - The user's operator at a location ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Locations.h"

#include "carina/Support/Names.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Path.h"

using namespace mlir;

/// A label is the metadata of a fused location, which diagnostics see through.
static StringAttr getLabel(Location loc) {
  auto fused = dyn_cast<FusedLoc>(loc);
  return fused ? dyn_cast_if_present<StringAttr>(fused.getMetadata()) : nullptr;
}

static StringAttr findLabel(Location loc) {
  StringAttr label;
  loc->walk([&](Location inner) {
    label = getLabel(inner);
    return label ? WalkResult::interrupt() : WalkResult::advance();
  });
  return label;
}

Location carina::labelOrigin(Location loc, StringRef kind) {
  if (loc->findInstanceOf<NameLoc>() || getLabel(loc))
    return loc;
  MLIRContext *context = loc.getContext();
  return FusedLoc::get(context, loc, StringAttr::get(context, kind));
}

/// Of a Python stack, the innermost call outside PyTorch itself: the model's.
static std::string describePlace(Location loc) {
  FileLineColLoc place;
  loc->walk([&](Location inner) {
    auto frame = dyn_cast<FileLineColLoc>(inner);
    if (!frame)
      return WalkResult::advance();
    bool isOwn = !frame.getFilename().strref().contains("-packages/torch/");
    if (!place || isOwn)
      place = frame;
    return isOwn ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (!place || place.getLine() == 0)
    return "";
  StringRef file = llvm::sys::path::filename(place.getFilename().strref());
  return (file.ends_with(".py") ? carina::shortenName(file) + ":" : "line ") +
         std::to_string(place.getLine());
}

static std::string describe(StringRef kinds, const std::string &place) {
  if (kinds.empty())
    return place.empty() ? "an operator without a location" : place;
  return kinds.str() + (place.empty() ? "" : " at " + place);
}

std::string carina::describeOrigins(Location loc) {
  auto fused = dyn_cast<FusedLoc>(loc);
  if (!fused || getLabel(loc))
    return describeOrigin(loc);
  // The operators that one line of the source became are listed together.
  llvm::MapVector<std::string, llvm::SmallSetVector<StringRef, 4>,
                  llvm::StringMap<unsigned>>
      kinds;
  for (Location part : fused.getLocations())
    if (StringAttr label = getLabel(part))
      kinds[describePlace(part)].insert(label);
    else
      kinds[describeOrigin(part)];
  auto describeGroup = [](const auto &group) {
    return describe(llvm::join(group.second, ", "), group.first);
  };
  return llvm::join(llvm::map_range(kinds, describeGroup), " + ");
}

std::string carina::describeOrigin(Location loc) {
  auto named = loc->findInstanceOf<NameLoc>();
  if (!named) {
    StringAttr label = findLabel(loc);
    return describe(label ? shortenName(label) : "", describePlace(loc));
  }
  std::string name = shortenName(named.getName());
  auto number = dyn_cast<NameLoc>(named.getChildLoc());
  StringRef start = number ? number.getName().strref() : "";
  return start.consume_back(")") ? (start + " '" + name + "')").str() : name;
}
