//===- LibFuzzer.cpp - Hands a target to libFuzzer ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  carina::fuzz::test({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  // Some inputs must be damaged anywhere, and cut off.
  if (seed % 8 != 0 && carina::fuzz::mutate({data, size}, seed / 8))
    return size;
  return LLVMFuzzerMutate(data, size, maxSize);
}
// NOLINTEND(readability-identifier-naming)
