//===- Tosa.cpp - Fuzzes the importer of TOSA flatbuffers -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "Model.h"
#include "Mutator.h"
#include "carina/Formats/TosaFile.h"

using namespace carina;

bool fuzz::mutate(llvm::MutableArrayRef<uint8_t> input, unsigned seed) {
  if (!accept(tosafile::readMainBlock(input)))
    return false;
  mutateFlatbuffer(input.data(), "TOSA", seed);
  return true;
}

void fuzz::test(llvm::ArrayRef<uint8_t> input) {
  // Anything else would go to MLIR's parser, which is not ours.
  if (tosafile::hasIdentifier(input))
    testModel(input);
}
