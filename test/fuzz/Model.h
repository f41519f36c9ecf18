//===- Model.h - What is asked of any source model --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_FUZZ_MODEL_H
#define CARINA_TEST_FUZZ_MODEL_H

#include "llvm/ADT/ArrayRef.h"

namespace carina::fuzz {

/// Imports the file. A small model then goes on to a back end or the
/// interpreter, which may refuse it but must not crash.
void testModel(llvm::ArrayRef<uint8_t> file);

} // namespace carina::fuzz

#endif // CARINA_TEST_FUZZ_MODEL_H
