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
  std::vector<uint8_t> input(data, data + size);
  // Some inputs must be damaged anywhere, and cut off.
  if (seed % 8 == 0 || !carina::fuzz::mutate(input, seed / 8) ||
      input.size() > maxSize)
    return LLVMFuzzerMutate(data, size, maxSize);
  llvm::copy(input, data);
  return input.size();
}
// NOLINTEND(readability-identifier-naming)
