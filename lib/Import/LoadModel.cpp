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
                                        const ImportOptions &options) {
  if (tflite::hasIdentifier(file))
    return importTFLite(file, fileName, context, options);
  if (isPackage(file)) {
    emitError(FileLineColLoc::get(context, fileName, 0, 0))
        << "the model is already compiled for OpenCL; use the model that it "
           "was made from";
    return nullptr;
  }
  if (!options.ignored.empty())
    emitWarning(FileLineColLoc::get(context, fileName, 0, 0))
        << "--ignore-ops has no effect, since it acts where a TFLite file is "
           "imported";
  return importTosa(file, fileName, context, options);
}
