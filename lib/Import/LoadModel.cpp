//===- LoadModel.cpp - Any source model to TOSA ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Import/LoadModel.h"

#include "carina/Formats/Package.h"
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
  if (isPackage(file)) {
    emitError(FileLineColLoc::get(context, fileName, 0, 0))
        << "the model is already compiled for OpenCL; use the model that it "
           "was made from";
    return nullptr;
  }
  return importTosa(file, fileName, context, shapes);
}
