//===- LoadModel.cpp - Any source model to TOSA ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Import/LoadModel.h"

#include "carina/Formats/TFLiteFile.h"
#include "carina/Import/TFLite.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

OwningOpRef<ModuleOp> carina::loadModel(ArrayRef<uint8_t> file,
                                        StringRef fileName,
                                        MLIRContext *context) {
  if (tflite::hasIdentifier(file))
    return importTFLite(file, fileName, context);

  // The parser needs a terminated and aligned copy.
  std::unique_ptr<llvm::MemoryBuffer> buffer =
      llvm::MemoryBuffer::getMemBufferCopy(llvm::toStringRef(file), fileName);
  if (file.empty() || (!isBytecode(*buffer) && llvm::is_contained(file, 0))) {
    emitError(FileLineColLoc::get(context, fileName, 0, 0))
        << (file.empty() ? "the file is empty"
                         : "the file is neither a TFLite model nor MLIR");
    return nullptr;
  }
  context->loadDialect<arith::ArithDialect, func::FuncDialect,
                       tosa::TosaDialect>();
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(buffer), llvm::SMLoc());
  return parseSourceFile<ModuleOp>(sources, context);
}
