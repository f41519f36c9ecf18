//===- Accelerator.h - The Ethos-U55 and U65 variants -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_ACCELERATOR_H
#define CARINA_ETHOSU_ACCELERATOR_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <compare>
#include <cstdint>

namespace carina::ethosu {

/// The extent of a feature map, a block or a micro-block.
struct Shape {
  int64_t height = 1;
  int64_t width = 1;
  int64_t depth = 1;

  int64_t getNumElements() const { return height * width * depth; }
  auto operator<=>(const Shape &) const = default;
};

enum class Product { U55, U65 };

/// Channels in one brick of the NHCWB16 layout.
constexpr int64_t kBrickDepth = 16;
/// Alignment of streams, bricked feature maps and DMA transfers.
constexpr int64_t kAlignment = 16;
/// The most that an application may ask for its own tensors.
constexpr int64_t kMaxTensorAlignment = 65536;
constexpr int64_t kBankBytes = 1024;
/// Lookup tables live in the last two banks of SHRAM.
constexpr int64_t kTableBanks = 2;
constexpr int64_t kTableSlotBytes = 256;
constexpr int64_t kMaxUnfinishedKernels = 2;
constexpr int64_t kMaxBlockDependency = 3;

/// The fixed properties of one hardware configuration.
struct Accelerator {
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

  static llvm::ArrayRef<Accelerator> all();
  /// Null if there is no such accelerator.
  static const Accelerator *fromName(llvm::StringRef name);
  static const Accelerator *fromConfigWord(uint32_t word);
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_ACCELERATOR_H
