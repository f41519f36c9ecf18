//===- Alphabet.h - The choice of palette and zero runs ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_MLW_ALPHABET_H
#define CARINA_LIB_ETHOSU_MLW_ALPHABET_H

#include "Format.h"

#include "llvm/ADT/ArrayRef.h"

#include <array>

namespace carina::ethosu::mlw {

/// What the coded size of a stretch of weights depends on, order aside.
struct Statistics {
  Statistics() = default;
  explicit Statistics(llvm::ArrayRef<int16_t> weights);

  /// Appends another stretch.
  Statistics &operator+=(const Statistics &other);
  /// Appends one run.
  void addZeros(int64_t count);

  std::array<uint32_t, kNumCodes> counts = {};
  /// No code from here on occurs.
  int endCode = 0;
  /// The sum of the quotients of the zero runs, by their remainder's width.
  std::array<int64_t, kMaxRunRemainderBits + 1> runQuotients = {};
};

/// What a slice cannot change without sending a palette: how weights become
/// indices, and whether zeros are among them.
struct Alphabet {
  Palette palette;
  bool hasRuns = false;
  /// The estimated size of the weights as one slice, with its header.
  int64_t bits = 0;
};

/// The alphabet that makes the weights smallest. There must be a weight.
Alphabet chooseAlphabet(const Statistics &statistics);

} // namespace carina::ethosu::mlw

#endif // CARINA_LIB_ETHOSU_MLW_ALPHABET_H
