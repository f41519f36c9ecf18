//===- Accelerator.cpp - The Ethos-U55 and U65 variants -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/Accelerator.h"

#include "llvm/Support/MathExtras.h"

using namespace carina::ethosu;

uint32_t Accelerator::getConfigWord() const {
  return llvm::Log2_64(macs) | (banks * cores) << 8 |
         static_cast<uint32_t>(product) << 28;
}

llvm::ArrayRef<Accelerator> Accelerator::all() {
  static constexpr Accelerator accelerators[] = {
      {"ethos-u55-32", Product::U55, 32, 1, {1, 1, 4}, 16},
      {"ethos-u55-64", Product::U55, 64, 1, {1, 1, 8}, 16},
      {"ethos-u55-128", Product::U55, 128, 1, {1, 2, 8}, 24},
      {"ethos-u55-256", Product::U55, 256, 1, {2, 2, 8}, 48},
      {"ethos-u65-256", Product::U65, 256, 1, {2, 2, 8}, 48},
      {"ethos-u65-512", Product::U65, 512, 2, {2, 2, 8}, 48}};
  return accelerators;
}

const Accelerator *Accelerator::fromName(llvm::StringRef name) {
  for (const Accelerator &accelerator : all())
    if (accelerator.name == name)
      return &accelerator;
  return nullptr;
}

const Accelerator *Accelerator::fromConfigWord(uint32_t word) {
  for (const Accelerator &accelerator : all())
    if (accelerator.getConfigWord() == word)
      return &accelerator;
  return nullptr;
}
