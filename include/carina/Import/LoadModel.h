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

/// The tensors, by name, between which a part of a model lies. The part also
/// has those of the model's own inputs that it needs, and by default all of its
/// outputs.
struct ModelCut {
  bool empty() const { return inputs.empty() && outputs.empty(); }

  std::vector<std::string> inputs, outputs;
};

struct ImportOptions {
  std::vector<InputShape> inputShapes;
  ModelCut cut;
  /// Whether a TFLite operator that is not supported becomes a `CpuOperator`.
  bool keepsUnsupported = false;
  /// The kinds, such as CONV_2D, that become one regardless.
  std::vector<std::string> ignored;
  /// Whether partitioning may leave further operators to the CPU.
  bool recordsFallback = false;
  /// Whether IR of a back end's dialect is taken as it is, or refused.
  bool takesLoweredIR = false;
  /// The only signature or public function to take. If empty, all are taken.
  std::string entry;
};

/// Reads a TFLite or TOSA file, or MLIR as text or bytecode, going by its
/// content. Emits a diagnostic and returns null if it cannot, or if the model
/// is already compiled.
mlir::OwningOpRef<mlir::ModuleOp> loadModel(llvm::ArrayRef<uint8_t> file,
                                            llvm::StringRef fileName,
                                            mlir::MLIRContext *context,
                                            const ImportOptions &options = {});

/// The part of a model that `options` ask for, with their shapes, as a file
/// that `loadModel` reads.
mlir::FailureOr<std::vector<uint8_t>> cutModel(llvm::ArrayRef<uint8_t> file,
                                               llvm::StringRef fileName,
                                               mlir::MLIRContext *context,
                                               const ImportOptions &options);

} // namespace carina

#endif // CARINA_IMPORT_LOADMODEL_H
