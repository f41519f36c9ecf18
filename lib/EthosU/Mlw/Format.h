//===- Format.h - The elements of an MLW stream -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A stream is a series of slices. A slice turns each weight into a code, the
// code into an index by way of a palette, and writes the index as a Golomb-Rice
// number: a quotient in unary and a remainder. It may also leave zeros out and
// give the length of their runs, as Golomb-Rice numbers too.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_MLW_FORMAT_H
#define CARINA_LIB_ETHOSU_MLW_FORMAT_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstdint>
#include <optional>

namespace carina::ethosu::mlw {

/// The widths of the fields in a slice's header.
constexpr unsigned kRunModeBits = 3, kLengthBits = 15, kIndexModeBits = 3,
                   kDirectOffsetBits = 5, kPaletteSizeBits = 5,
                   kEntryWidthBits = 3;
constexpr unsigned kSliceHeaderBits =
    kRunModeBits + kLengthBits + kIndexModeBits + 2;
constexpr unsigned kPaletteHeaderBits =
    kDirectOffsetBits + kPaletteSizeBits + kEntryWidthBits;
/// The mode fields hold a remainder's width, or one of these.
constexpr uint32_t kNoRuns = 6, kEndOfStream = 7, kUncompressed = 7;

constexpr unsigned kMaxRunRemainderBits = 3, kMaxIndexRemainderBits = 5;
constexpr unsigned kMinEntryWidth = 2;
constexpr int kNumCodes = 512;
constexpr int kMaxIndex = 511;
constexpr int kMaxQuotient = 31, kMaxTruncatedQuotient = 2;
constexpr int kMaxPaletteSize = 32;
constexpr int kMaxDirectOffset = 31;
constexpr int64_t kMaxSliceLength = 32767;

/// Sign and magnitude, with the sign in the lowest bit.
constexpr uint16_t toCode(int weight) {
  return 2 * std::max(weight, -weight) + (weight < 0);
}
constexpr int16_t toWeight(int code) { return code & 1 ? -code / 2 : code / 2; }

/// The first indices stand for the entries. Those after them count through the
/// codes from `directOffset` upwards.
struct Palette {
  llvm::SmallVector<uint16_t, kMaxPaletteSize> entries;
  unsigned entryWidth = kMinEntryWidth;
  int directOffset = 0;

  int size() const { return entries.size(); }
  int getCode(int index) const {
    return index < size() ? entries[index] : index - size() + directOffset;
  }
  int getDirectIndex(int code) const { return code - directOffset + size(); }
  /// The width of an index in an uncompressed slice.
  unsigned getUncompressedBits() const {
    return entries.empty() ? entryWidth : llvm::Log2_32_Ceil(size());
  }
};

/// How a slice writes its numbers.
struct SliceCoding {
  unsigned indexRemainderBits = 0;
  /// Quotients end at `kMaxTruncatedQuotient` without a stop bit.
  bool truncated = false;
  /// Indices are all remainder.
  bool uncompressed = false;
  /// Nothing if zeros are coded like any other weight.
  std::optional<unsigned> runRemainderBits;

  /// A slot holds 0, 1 or 2 of a quotient.
  int getIndexSlots() const {
    return uncompressed && indexRemainderBits > kMaxIndexRemainderBits ? 8 : 12;
  }
  int getRunSlots() const {
    return runRemainderBits == kMaxRunRemainderBits ? 8 : 12;
  }
};

/// A slice's body comes in rounds, which keep indices and runs roughly abreast.
/// This counts the quotients that the rounds so far have completed.
struct Progress {
  int64_t totalIndices = 0;
  int64_t totalRuns = 0;
  int64_t indices = 0;
  int64_t runs = 0;

  bool wantsIndices() const {
    constexpr int64_t kMaxLead = 8;
    return indices < totalIndices && (!totalRuns || indices - runs < kMaxLead);
  }
  bool wantsRuns() const { return runs < totalRuns && indices >= runs; }
};

} // namespace carina::ethosu::mlw

#endif // CARINA_LIB_ETHOSU_MLW_FORMAT_H
