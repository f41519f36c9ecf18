//===- Fallback.cpp - The operators behind imported TOSA ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/Fallback.h"

#include "carina/Dialect/Utils/Constants.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/xxhash.h"

using namespace carina;
using namespace mlir;

std::optional<Fallback> Fallback::read(Attribute attr) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(attr);
  if (!fields)
    return std::nullopt;
  auto getIntegers = [&](StringRef name, unsigned bits) {
    auto elements = fields.getAs<ElementsAttr>(name);
    return elements && elements.getElementType().isSignlessInteger(bits)
               ? elements
               : nullptr;
  };
  Fallback fallback{getIntegers("model", 8), getIntegers("counts", 32),
                    getIntegers("values", 32)};
  auto digest = fields.getAs<IntegerAttr>("digest");
  if (!fallback.model || !fallback.counts || !fallback.values || !digest ||
      !digest.getType().isSignlessInteger(64))
    return std::nullopt;
  fallback.digest = digest.getInt();
  return fallback;
}

Attribute Fallback::getAttr() const {
  Builder builder(model.getContext());
  return builder.getDictionaryAttr(
      {{"model", model},
       {"counts", counts},
       {"values", values},
       {"digest", builder.getI64IntegerAttr(int64_t(digest))}});
}

namespace {

/// MLIR's own hashes go by addresses, and so last only for one context.
class Hasher {
public:
  void add(uint64_t word) { words.emplace_back(word); }
  void add(StringRef text) { add(llvm::xxh3_64bits(text)); }
  void add(Type type) { add(TypeAttr::get(type)); }

  void add(Attribute attr) {
    auto [known, isNew] = hashes.try_emplace(attr);
    if (isNew)
      known->second = hash(attr);
    add(known->second);
  }

  uint64_t finish() const {
    return llvm::xxh3_64bits(ArrayRef(
        reinterpret_cast<const uint8_t *>(words.data()), words.size() * 8));
  }

private:
  static uint64_t hash(Attribute attr) {
    if (auto elements = dyn_cast<ElementsAttr>(attr);
        elements && !elements.isSplat() && hasData(elements)) {
      std::vector<uint8_t> unused;
      return llvm::xxh3_64bits(getBytes(elements, unused));
    }
    std::string text;
    llvm::raw_string_ostream(text) << attr;
    return llvm::xxh3_64bits(text);
  }

  SmallVector<llvm::support::ulittle64_t> words;
  DenseMap<Attribute, uint64_t> hashes;
};

} // namespace

uint64_t Fallback::computeDigest(Block &body) const {
  Hasher hasher;
  for (Attribute field : {model, counts, values})
    hasher.add(field);

  DenseMap<Value, uint64_t> numbers;
  auto define = [&](ValueRange defined) {
    for (Value value : defined) {
      numbers.try_emplace(value, numbers.size());
      hasher.add(value.getType());
    }
  };
  define(body.getArguments());
  for (Operation &op : body) {
    hasher.add(op.getName().getStringRef());
    for (Value operand : op.getOperands())
      hasher.add(numbers.lookup(operand));
    for (NamedAttribute attr : op.getAttrDictionary()) {
      // Printers leave out an option that is off.
      if (attr.getValue() == BoolAttr::get(op.getContext(), false))
        continue;
      hasher.add(attr.getName().strref());
      hasher.add(attr.getValue());
    }
    define(op.getResults());
  }
  return hasher.finish();
}
