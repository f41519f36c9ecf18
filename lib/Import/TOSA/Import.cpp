//===- Import.cpp - TOSA from other tools ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Budget.h"
#include "../EntryFlag.h"
#include "Steps.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Formats/TosaFile.h"
#include "carina/Support/EntryNames.h"
#include "carina/Support/InputLimits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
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
  if (function.getNumResults() == 0)
    return emitError(function.getLoc()) << "the model has no outputs";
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

static LogicalResult checkSignature(func::FuncOp function) {
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(),
                                            function.getResultTypes()))
    if (!isa<TensorType>(type))
      return emitError(function.getLoc())
             << "the model's inputs and outputs must be tensors, not " << type;
  auto isTyped = [](DictionaryAttr attrs) {
    return attrs && attrs.contains(kSeenTypeAttrName);
  };
  bool hasStoredType = false;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    hasStoredType |= isTyped(function.getArgAttrDict(index));
  // The importer gives one to a CPU operator's result of unknown shape.
  for (auto [index, result] :
       llvm::enumerate(function.front().back().getOperands()))
    hasStoredType |= isTyped(function.getResultAttrDict(index)) &&
                     !result.getDefiningOp<tosa::CustomOp>();
  if (hasStoredType)
    return emitError(function.getLoc())
           << "only the compiler may set '" << kSeenTypeAttrName << "'";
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

/// MLIR does not compare a resource's size with its type.
static LogicalResult checkResources(func::FuncOp function) {
  for (auto op : function.getOps<tosa::ConstOp>()) {
    auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValues());
    if (!resource || !resource.getRawHandle().getBlob() ||
        !resource.getElementType().isIntOrFloat())
      continue;
    int64_t bits = resource.getElementType().getIntOrFloatBitWidth();
    int64_t needed = resource.getNumElements() * bits / 8;
    if (bits % 8 == 0 && std::ssize(resource.getData()) != needed)
      return op.emitOpError()
             << "of type " << op.getType() << " needs " << needed
             << " bytes, but resource '" << resource.getRawHandle().getKey()
             << "' has " << resource.getData().size();
  }
  return success();
}

static LogicalResult normalizeEntry(func::FuncOp function,
                                    ArrayRef<InputShape> shapes) {
  if (failed(checkOperations(function)) || failed(checkSignature(function)))
    return failure();
  convertConstants(function);
  return failure(failed(convertElementTypes(function)) ||
                 failed(checkResources(function)) ||
                 failed(fixShapes(function, shapes)));
}

static bool hasInput(func::FuncOp function, StringRef wanted) {
  return llvm::any_of(
      llvm::seq(function.getNumArguments()), [&](unsigned index) {
        auto name = function.getArgAttrOfType<StringAttr>(index, kNameAttrName);
        return name && name == wanted;
      });
}

/// Leaves only the entries, with their variables as state.
static LogicalResult isolateEntries(ModuleOp module) {
  FailureOr<func::FuncOp> first = getEntryFunction(module);
  if (failed(first))
    return failure();
  first->setPublic();
  // A call from an entry is refused, so nothing needs the others.
  for (auto function :
       llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    if (!function.isPublic() || function.isExternal()) {
      function.erase();
      continue;
    }
    if (!function.getBody().hasOneBlock() ||
        !isa<func::ReturnOp>(function.front().back()))
      return checkOperations(function);
    adoptAttributes(function);
  }
  return convertVariables(module);
}

LogicalResult carina::normalizeTosa(ModuleOp module,
                                    ArrayRef<InputShape> shapes,
                                    StringRef entry) {
  if (failed(isolateEntries(module)))
    return failure();
  SmallVector<func::FuncOp> entries = getEntries(module);
  std::vector<std::string> names = getEntryNames(module);
  llvm::Expected<size_t> picked = findEntry(names, entry);
  if (!picked)
    return emitError(module.getLoc()) << toString(picked.takeError());
  auto sorted = distributeShapes(shapes, names, *picked,
                                 [&](size_t index, StringRef name) {
                                   return hasInput(entries[index], name);
                                 });
  for (auto [index, function] : llvm::enumerate(entries)) {
    if (!entry.empty() && index != *picked) {
      function.erase();
      continue;
    }
    // A compiled file then says which of them it holds.
    if (entries.size() > 1)
      function->setAttr(kSignatureAttrName,
                        StringAttr::get(module.getContext(), names[index]));
    if (failed(normalizeEntry(function, sorted[index])))
      return failure();
  }
  if (entries.size() > 1)
    if (llvm::Error error = checkEntries(module))
      return emitError(module.getLoc()) << toString(std::move(error));
  return success();
}

void carina::registerSourceDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, func::FuncDialect, quant::QuantDialect,
                  tensor::TensorDialect, tosa::TosaDialect>();
  registerModelDialect(registry);
}

static LogicalResult checkLoweredIR(Operation *op, Location fileLoc,
                                    const ImportOptions &options) {
  StringRef dialect = op->getName().getDialectNamespace();
  if (!options.takesLoweredIR)
    return emitError(fileLoc)
           << "expected a model, but found IR of the " << dialect
           << " dialect; 'carina compile' finishes that";
  if (!options.inputShapes.empty() || !options.entry.empty())
    return emitError(fileLoc)
           << (options.entry.empty() ? "--input-shape" : "--entry")
           << " cannot change IR of the " << dialect << " dialect";
  return success();
}

OwningOpRef<ModuleOp> carina::importTosa(ArrayRef<uint8_t> file,
                                         StringRef fileName,
                                         MLIRContext *context,
                                         const ImportOptions &options) {
  DialectRegistry registry;
  registerSourceDialects(registry);
  context->appendDialectRegistry(registry);
  context->loadDialect<arith::ArithDialect, func::FuncDialect,
                       tosa::TosaDialect>();

  // The first error names the cause. Some verifiers add that they have failed.
  bool hasFailed = false;
  ScopedDiagnosticHandler dropLater(context, [&](Diagnostic &found) {
    return success(found.getSeverity() == DiagnosticSeverity::Error &&
                   std::exchange(hasFailed, true));
  });
  auto fileLoc = FileLineColLoc::get(context, fileName, 0, 0);
  if (llvm::Error error = checkFileSize(file.size())) {
    emitError(fileLoc) << toString(std::move(error));
    return nullptr;
  }
  OwningOpRef<ModuleOp> module = tosafile::hasIdentifier(file)
                                     ? tosafile::readFlatbuffer(file, fileLoc)
                                     : parseMLIR(file, fileLoc);
  if (!module)
    return nullptr;
  if (Operation *lowered = findLoweredOperation(*module))
    return succeeded(checkLoweredIR(lowered, fileLoc, options))
               ? std::move(module)
               : nullptr;
  // Shapes that were dynamic are known only afterwards.
  if (failed(normalizeTosa(*module, options.inputShapes, options.entry)) ||
      failed(checkLimits(*module, file.size())) || failed(verify(*module)))
    return nullptr;
  return module;
}

void carina::registerImportTosaTranslation() {
  getEntryFlag();
  TranslateToMLIRRegistration(
      "import-tosa", "Import a TOSA flatbuffer, or other tools' TOSA MLIR",
      [](llvm::SourceMgr &sources,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        const llvm::MemoryBuffer &file =
            *sources.getMemoryBuffer(sources.getMainFileID());
        return importTosa(llvm::arrayRefFromStringRef(file.getBuffer()),
                          file.getBufferIdentifier(), context,
                          {.entry = getEntryFlag()});
      },
      [](DialectRegistry &) {}, llvm::Align(alignof(int64_t)));
}
