//===- TFLite.h - TFLite to the TOSA dialect --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_IMPORT_TFLITE_H
#define CARINA_IMPORT_TFLITE_H

#include "carina/Import/ModelInterface.h"

#include "mlir/IR/OwningOpRef.h"

#include <map>

namespace carina {

struct TFLiteOptions {
  llvm::ArrayRef<InputShape> inputShapes;
  /// Whether an operator that is not supported becomes a `CpuOperator`.
  bool keepsUnsupported = false;
  /// Operators that become one regardless, by number, and the reasons.
  std::map<int64_t, std::string> untranslated;
};

/// Imports a TFLite flatbuffer as TOSA that computes exactly what TFLite's
/// reference kernels do. The module does not refer to `file`. Emits a
/// diagnostic and returns null if the model is damaged or not supported.
mlir::OwningOpRef<mlir::ModuleOp>
importTFLite(llvm::ArrayRef<uint8_t> file, llvm::StringRef fileName,
             mlir::MLIRContext *context, const TFLiteOptions &options = {});

/// Registers `--import-tflite`.
void registerImportTFLiteTranslation();

} // namespace carina

#endif // CARINA_IMPORT_TFLITE_H
