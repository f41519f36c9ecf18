//===- TFLite.h - TFLite to the TOSA dialect --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_IMPORT_TFLITE_H
#define CARINA_IMPORT_TFLITE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace carina {

/// Imports a TFLite flatbuffer as TOSA that computes exactly what TFLite's
/// reference kernels do. The module does not refer to `file`. Emits a
/// diagnostic and returns null if the model is damaged or not supported.
mlir::OwningOpRef<mlir::ModuleOp> importTFLite(llvm::ArrayRef<uint8_t> file,
                                               llvm::StringRef fileName,
                                               mlir::MLIRContext *context);

/// Registers `--import-tflite`.
void registerImportTFLiteTranslation();

} // namespace carina

#endif // CARINA_IMPORT_TFLITE_H
