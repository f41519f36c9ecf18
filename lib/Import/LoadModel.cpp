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

FailureOr<std::vector<uint8_t>> carina::cutModel(ArrayRef<uint8_t> file,
                                                 StringRef fileName,
                                                 MLIRContext *context,
                                                 const ImportOptions &options) {
  if (tflite::hasIdentifier(file))
    if (auto flat = flattenTFLite(file, fileName, context, options);
        failed(flat) || !flat->empty())
      return flat;
  OwningOpRef<ModuleOp> module = loadModel(file, fileName, context, options);
  if (!module)
    return failure();
  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream, OpPrintingFlags().enableDebugInfo());
  return std::vector<uint8_t>(text.begin(), text.end());
}
