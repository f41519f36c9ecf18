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

bool fuzz::mutate(llvm::MutableArrayRef<uint8_t> input, unsigned seed) {
  if (!accept(tflite::readModel(input)))
    return false;
  mutateFlatbuffer(input.data(), "TFLite", seed);
  return true;
}

void fuzz::test(llvm::ArrayRef<uint8_t> input) {
  // Anything else would go to MLIR's parser, which is not ours.
  if (tflite::hasIdentifier(input))
    testModel(input);
}
