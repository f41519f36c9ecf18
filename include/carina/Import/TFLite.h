//===- TFLite.h - TFLite to the TOSA dialect --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_IMPORT_TFLITE_H
#define CARINA_IMPORT_TFLITE_H

#include "carina/Import/LoadModel.h"

#include "mlir/IR/OwningOpRef.h"

#include <map>

namespace carina {

/// Appends the operators of a list such as "CONV_2D, add".
llvm::Error parseOperatorNames(llvm::StringRef list,
                               std::vector<std::string> &names);

/// Imports a TFLite flatbuffer as TOSA that computes exactly what TFLite's
/// reference kernels do. The module does not refer to `file`. Emits a
/// diagnostic and returns null if the model is damaged or not supported.
mlir::OwningOpRef<mlir::ModuleOp>
importTFLite(llvm::ArrayRef<uint8_t> file, llvm::StringRef fileName,
             mlir::MLIRContext *context, const ImportOptions &options = {});

/// The model that `importTFLite` works on: the part that `options` ask for,
/// with their shapes, and with loops unrolled and calls inlined as far as
/// constants allow. Empty if that would change nothing but shapes, or if
/// the model is compiled or has too many operators.
mlir::FailureOr<std::vector<uint8_t>>
flattenTFLite(llvm::ArrayRef<uint8_t> file, llvm::StringRef fileName,
              mlir::MLIRContext *context, const ImportOptions &options);

/// By the numbers of the first subgraph's tensors.
struct TFLiteShapes {
  /// The shapes that are not as the file declares them.
  std::map<int32_t, std::vector<int64_t>> changed;
  /// The tensors whose shapes are known only at run time.
  llvm::DenseSet<int64_t> unknown;
};

/// What follows from a model's inputs, once they have the `given` shapes.
mlir::FailureOr<TFLiteShapes>
inferTFLiteShapes(llvm::ArrayRef<uint8_t> file, llvm::StringRef fileName,
                  mlir::MLIRContext *context, llvm::ArrayRef<InputShape> given);

/// Registers `--import-tflite`.
void registerImportTFLiteTranslation();

} // namespace carina

#endif // CARINA_IMPORT_TFLITE_H
