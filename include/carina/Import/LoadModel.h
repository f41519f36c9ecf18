//===- LoadModel.h - Any source model to TOSA -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_IMPORT_LOADMODEL_H
#define CARINA_IMPORT_LOADMODEL_H

#include "carina/Dialect/Model/ModelInterface.h"

#include "mlir/IR/OwningOpRef.h"

namespace carina {

/// Reads a TFLite or TOSA file, or MLIR as text or bytecode, going by its
/// content. Emits a diagnostic and returns null if it cannot, or if the model
/// is already compiled.
mlir::OwningOpRef<mlir::ModuleOp>
loadModel(llvm::ArrayRef<uint8_t> file, llvm::StringRef fileName,
          mlir::MLIRContext *context, llvm::ArrayRef<InputShape> shapes = {});

} // namespace carina

#endif // CARINA_IMPORT_LOADMODEL_H
