//===- Variant.h - The Ethos-U55 and U65 variants ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_U55_VARIANT_H
#define CARINA_ETHOSU_U55_VARIANT_H

#include "carina/EthosU/Kernel.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace carina::ethosu::u55 {

enum class Product { U55, U65 };

constexpr int64_t kBankBytes = 1024;
/// Lookup tables live in the last two banks of SHRAM.
constexpr int64_t kTableBanks = 2;
constexpr int64_t kTableSlotBytes = 256;
constexpr int64_t kMaxUnfinishedKernels = 2;
constexpr int64_t kMaxBlockDependency = 3;

/// The fixed properties of one hardware configuration.
struct Variant {
  /// As on the command line: "ethos-u55-128".
  llvm::StringRef name;
  Product product;
  /// Per cycle, over all cores.
  int64_t macs;
  int64_t cores;
  Shape microBlock;
  /// SHRAM banks of each core.
  int64_t banks;

  int64_t getMaxUnfinishedDmas() const {
    return product == Product::U55 ? 1 : 2;
  }
  int64_t getTableAddress() const { return (banks - kTableBanks) * kBankBytes; }
  /// Whether an operation without a table overwrites the tables.
  bool sharesTableBanks() const { return banks == 16; }
  /// The word by which the driver recognises the hardware.
  uint32_t getConfigWord() const;

  static llvm::ArrayRef<Variant> all();
  /// Null if there is no such variant.
  static const Variant *fromConfigWord(uint32_t word);
};

} // namespace carina::ethosu::u55

#endif // CARINA_ETHOSU_U55_VARIANT_H
