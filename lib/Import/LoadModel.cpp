//===- LoadModel.cpp - Any source model to TOSA ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Import/LoadModel.h"

#include "carina/Formats/TFLiteFile.h"
#include "carina/Import/TFLite.h"
#include "carina/Import/Tosa.h"

using namespace mlir;

OwningOpRef<ModuleOp> carina::loadModel(ArrayRef<uint8_t> file,
                                        StringRef fileName,
                                        MLIRContext *context,
                                        ArrayRef<InputShape> shapes) {
  if (tflite::hasIdentifier(file))
    return importTFLite(file, fileName, context, {shapes});
  return importTosa(file, fileName, context, shapes);
}
