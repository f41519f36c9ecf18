//===- Origins.cpp - Where a compiled file's parts came from --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/Origins.h"

#include "carina/Support/Error.h"
#include "carina/Support/Json.h"
#include "carina/Support/Names.h"

#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace llvm;

static constexpr int kVersion = 1;

std::vector<uint8_t> Origins::write() const {
  json::Value record =
      json::Object{{"version", kVersion},
                   {"operators", json::Array(map_range(operators, toUtf8))},
                   {"kernels", kernels},
                   {"cpu_reasons", json::Array(map_range(cpuReasons, toUtf8))},
                   {"source_operators", sourceOperators}};
  return arrayRefFromStringRef(formatv("{0}", record).str());
}

Expected<Origins> Origins::read(ArrayRef<uint8_t> record) {
  auto value = expectedToOptional(parseJson(toStringRef(record)));
  json::Value content = value.value_or(nullptr);
  json::Path::Root root;
  json::ObjectMapper fields(content, root);
  Origins origins;
  int version = kVersion;
  if (fields && fields.map("version", version) && version != kVersion)
    return makeError("the debug information has version {0}, expected {1}",
                     version, kVersion);
  if (!fields || !fields.map("operators", origins.operators) ||
      !fields.map("kernels", origins.kernels) ||
      !fields.map("cpu_reasons", origins.cpuReasons) ||
      !fields.map("source_operators", origins.sourceOperators) ||
      any_of(origins.kernels,
             [&](uint64_t index) { return index >= origins.operators.size(); }))
    return makeError("the debug information is damaged");
  return origins;
}
