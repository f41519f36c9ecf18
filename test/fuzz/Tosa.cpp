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

bool fuzz::mutate(std::vector<uint8_t> &input, unsigned seed) {
  if (!accept(tosafile::readMainBlock(input)))
    return false;
  mutateFlatbuffer(input.data(), "TOSA", seed);
  return true;
}

void fuzz::test(llvm::ArrayRef<uint8_t> input) {
  // Other formats have targets of their own.
  if (tosafile::hasIdentifier(input))
    testModel(input);
}
