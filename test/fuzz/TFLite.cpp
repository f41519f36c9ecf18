//===- TFLite.cpp - Fuzzes the importer of TFLite -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "Model.h"
#include "Mutator.h"
#include "carina/Formats/TFLiteFile.h"

using namespace carina;

bool fuzz::mutate(std::vector<uint8_t> &input, unsigned seed) {
  if (!accept(tflite::readModel(input)))
    return false;
  mutateFlatbuffer(input.data(), "TFLite", seed);
  return true;
}

void fuzz::test(llvm::ArrayRef<uint8_t> input) {
  // Other formats have targets of their own.
  if (tflite::hasIdentifier(input))
    testModel(input);
}
