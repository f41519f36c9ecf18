//===- Import.cpp - TOSA from other tools ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "carina/Formats/TosaFile.h"
#include "carina/Import/ModelInterface.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace carina;
using namespace mlir;

static LogicalResult checkOperations(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(function.front().back()))
    return emitError(function.getLoc())
           << "the model must be a function of one block that returns";
  for (Operation &op : function.getOps()) {
    if (op.getNumRegions() || isa<CallOpInterface>(op))
      return emitError(op.getLoc())
             << "'" << op.getName() << "': control flow is not supported";
    if (!op.isRegistered())
      return emitError(op.getLoc())
             << "'" << op.getName() << "' is no TOSA operator: the tool that "
             << "wrote the model has not converted it";
  }
  return success();
}

static void convertConstants(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  for (auto op :
       llvm::make_early_inc_range(function.getOps<arith::ConstantOp>()))
    if (auto values = dyn_cast<ElementsAttr>(op.getValue());
        values && isa<TensorType>(op.getType())) {
      rewriter.setInsertionPoint(op);
      rewriter.replaceOpWithNewOp<tosa::ConstOp>(op, op.getType(), values);
    }
}

LogicalResult carina::normalizeTosa(ModuleOp module,
                                    ArrayRef<InputShape> shapes) {
  FailureOr<func::FuncOp> function = getEntryFunction(module);
  if (failed(function) || failed(checkOperations(*function)))
    return failure();
  adoptAttributes(*function);
  convertConstants(*function);
  return failure(failed(convertVariables(*function)) ||
                 failed(convertElementTypes(*function)) ||
                 failed(fixShapes(*function, shapes)));
}

void carina::registerSourceDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, func::FuncDialect, quant::QuantDialect,
                  tensor::TensorDialect, tosa::TosaDialect>();
}

OwningOpRef<ModuleOp> carina::importTosa(ArrayRef<uint8_t> file,
                                         StringRef fileName,
                                         MLIRContext *context,
                                         ArrayRef<InputShape> shapes) {
  DialectRegistry registry;
  registerSourceDialects(registry);
  context->appendDialectRegistry(registry);
  context->loadDialect<arith::ArithDialect, func::FuncDialect,
                       tosa::TosaDialect>();

  auto fileLoc = FileLineColLoc::get(context, fileName, 0, 0);
  OwningOpRef<ModuleOp> module = tosafile::hasIdentifier(file)
                                     ? tosafile::readFlatbuffer(file, fileLoc)
                                     : parseMLIR(file, fileLoc);
  if (!module || failed(normalizeTosa(*module, shapes)) ||
      failed(verify(*module)))
    return nullptr;
  return module;
}

void carina::registerImportTosaTranslation() {
  TranslateToMLIRRegistration(
      "import-tosa", "Import a TOSA flatbuffer, or other tools' TOSA MLIR",
      [](llvm::SourceMgr &sources,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        const llvm::MemoryBuffer &file =
            *sources.getMemoryBuffer(sources.getMainFileID());
        return importTosa(llvm::arrayRefFromStringRef(file.getBuffer()),
                          file.getBufferIdentifier(), context);
      },
      [](DialectRegistry &) {}, llvm::Align(alignof(int64_t)));
}
