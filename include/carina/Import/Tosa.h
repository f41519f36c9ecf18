//===- Tosa.h - TOSA from other tools ---------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_IMPORT_TOSA_H
#define CARINA_IMPORT_TOSA_H

#include "carina/Import/LoadModel.h"

#include "mlir/IR/OwningOpRef.h"

namespace carina {

/// Reads a TOSA flatbuffer, or MLIR as text or bytecode, and normalises it.
/// Emits a diagnostic and returns null if it cannot.
mlir::OwningOpRef<mlir::ModuleOp> importTosa(llvm::ArrayRef<uint8_t> file,
                                             llvm::StringRef fileName,
                                             mlir::MLIRContext *context,
                                             const ImportOptions &options = {});

/// Checks the entries and runs `normalize-tosa`. If `entry` is given, all other
/// entries are erased.
llvm::LogicalResult normalizeTosa(mlir::ModuleOp module,
                                  llvm::ArrayRef<InputShape> shapes = {},
                                  llvm::StringRef entry = "");

/// MLIR's reader can crash or hang on damaged bytecode. So `importTosa` has it
/// turned into text by another process: `carina` with only this argument.
constexpr llvm::StringLiteral kPrintBytecodeFlag = "--print-bytecode";

/// The work of that process, whose memory and time it limits for good.
void printBytecode(mlir::MLIRContext *context);

/// Adds the dialects that front ends mix with TOSA.
void registerSourceDialects(mlir::DialectRegistry &registry);

/// Adds `--import-tosa` to `carina-translate`.
void registerImportTosaTranslation();

} // namespace carina

#endif // CARINA_IMPORT_TOSA_H
