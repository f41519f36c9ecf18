//===- Fuzzer.h - What the fuzz targets share -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_FUZZ_FUZZER_H
#define CARINA_TEST_FUZZ_FUZZER_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <vector>

namespace carina::fuzz {

/// Each target defines these two. `input` is aligned as `malloc` aligns.
void test(llvm::ArrayRef<uint8_t> input);
/// Returns false to leave the input to libFuzzer.
bool mutate(std::vector<uint8_t> &input, unsigned seed);

inline void require(bool holds, const llvm::Twine &claim) {
  if (!holds)
    llvm::reportFatalInternalError("it is not true that " + claim);
}

/// Any input may be refused, but not without a reason.
inline bool accept(llvm::Error error) {
  if (!error)
    return true;
  require(!toString(std::move(error)).empty(), "a refusal has a message");
  return false;
}

template <typename T>
std::optional<T> accept(llvm::Expected<T> result) {
  if (accept(result.takeError()))
    return std::move(*result);
  return std::nullopt;
}

} // namespace carina::fuzz

#endif // CARINA_TEST_FUZZ_FUZZER_H
