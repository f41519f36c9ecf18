//===- Mutator.h - Changes that keep a file's layout ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_FUZZ_MUTATOR_H
#define CARINA_TEST_FUZZ_MUTATOR_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <random>

namespace carina::fuzz {

struct Random : std::mt19937_64 {
  using std::mt19937_64::mt19937_64;

  size_t below(size_t limit) { return (*this)() % limit; }
  template <typename Range>
  auto &pick(Range &range) {
    return *std::next(std::begin(range), below(std::size(range)));
  }
};

/// Changes a few fields of a flatbuffer that its verifier has accepted, and
/// none of its offsets. `schema` names one of ours, such as "TFLite". Of a
/// hundred changes, about `dataShare` are within vectors of bytes.
void mutateFlatbuffer(uint8_t *buffer, llvm::StringRef schema, unsigned seed,
                      unsigned dataShare = 20);

/// Changes an aligned number, or moves a word. False if there is none.
bool mutateWords(llvm::MutableArrayRef<uint8_t> bytes, unsigned seed);

} // namespace carina::fuzz

#endif // CARINA_TEST_FUZZ_MUTATOR_H
