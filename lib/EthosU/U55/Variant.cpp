//===- Variant.cpp - The Ethos-U55 and U65 variants -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/U55/Variant.h"

#include "llvm/Support/MathExtras.h"

using namespace carina::ethosu::u55;

uint32_t Variant::getConfigWord() const {
  return llvm::Log2_64(macs) | (banks * cores) << 8 |
         static_cast<uint32_t>(product) << 28;
}

llvm::ArrayRef<Variant> Variant::all() {
  static constexpr Variant variants[] = {
      {"ethos-u55-32", Product::U55, 32, 1, {1, 1, 4}, 16},
      {"ethos-u55-64", Product::U55, 64, 1, {1, 1, 8}, 16},
      {"ethos-u55-128", Product::U55, 128, 1, {1, 2, 8}, 24},
      {"ethos-u55-256", Product::U55, 256, 1, {2, 2, 8}, 48},
      {"ethos-u65-256", Product::U65, 256, 1, {2, 2, 8}, 48},
      {"ethos-u65-512", Product::U65, 512, 2, {2, 2, 8}, 48}};
  return variants;
}

const Variant *Variant::fromConfigWord(uint32_t word) {
  for (const Variant &variant : all())
    if (variant.getConfigWord() == word)
      return &variant;
  return nullptr;
}
