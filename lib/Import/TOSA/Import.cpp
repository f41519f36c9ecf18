//===- Import.cpp - TOSA from other tools ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Budget.h"
#include "../CutFlags.h"
#include "../EntryFlag.h"
#include "Cut.h"
#include "Steps.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Formats/TosaFile.h"
#include "carina/Support/EntryNames.h"
#include "carina/Support/InputLimits.h"
#include "carina/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

using namespace carina;
using namespace mlir;

static LogicalResult checkOperations(ModuleOp module) {
  auto check = [](Operation *op) -> WalkResult {
    if (auto function = dyn_cast<func::FuncOp>(op);
        function && function.isPrivate() && !function.isExternal() &&
        llvm::any_of(function.getOps(),
                     std::not_fn(&Operation::isRegistered)) &&
        SymbolTable::symbolKnownUseEmpty(op, op->getParentOp()))
      return WalkResult::skip();
    if (op->isRegistered() || isa<ModuleOp>(op->getParentOp()))
      return success();
    return emitError(op->getLoc())
           << "'" << op->getName() << "' is no TOSA operator: the tool that "
           << "wrote the model has not converted it";
  };
  return failure(module.walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

static LogicalResult checkSignature(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(function.front().back()))
    return emitError(function.getLoc())
           << "the model must be a function of one block that returns";
  if (function.getNumResults() == 0)
    return emitError(function.getLoc()) << "the model has no outputs";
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

static LogicalResult runPasses(ModuleOp module,
                               function_ref<void(OpPassManager &)> build) {
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  passes.enableVerifier(false);
  build(passes);
  return passes.run(module);
}

/// Erases all other entries, and returns the shapes that are for this one.
static FailureOr<std::vector<InputShape>>
pickEntry(ModuleOp module, ArrayRef<InputShape> shapes, StringRef entry) {
  // It may call the others, and have its name from TensorFlow.
  if (failed(runPasses(module, [](OpPassManager &passes) {
        passes.addPass(createInlineTosaCallsPass());
        passes.addPass(createAdoptTosaAttributesPass());
      })))
    return failure();
  llvm::Expected<size_t> picked = findEntry(getEntryNames(module), entry);
  if (!picked)
    return emitError(module.getLoc()) << toString(picked.takeError());
  std::vector<InputShape> own =
      distributeShapes(shapes, module, *picked)[*picked];
  keepOnlyEntry(getEntries(module)[*picked]);
  return own;
}

LogicalResult carina::normalizeTosa(ModuleOp module,
                                    ArrayRef<InputShape> shapes,
                                    StringRef entry) {
  FailureOr<func::FuncOp> first = getEntryFunction(module);
  if (failed(first))
    return failure();
  first->setPublic();
  for (func::FuncOp function : getEntries(module))
    if (failed(checkSignature(function)))
      return failure();
  if (failed(checkOperations(module)))
    return failure();
  FailureOr<std::vector<InputShape>> own =
      entry.empty() ? shapes.vec() : pickEntry(module, shapes, entry);
  if (failed(own))
    return failure();

  SmallVector<std::string> spelt;
  for (const InputShape &given : *own)
    spelt.push_back(llvm::formatv("{0}={1:$[x]}", given.name,
                                  llvm::iterator_range(given.shape)));
  if (failed(runPasses(module, [&](OpPassManager &passes) {
        buildNormalizeTosaPipeline(passes, spelt);
      })))
    return failure();
  if (getEntries(module).size() > 1)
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
  StringRef dialect =
      isa<ModuleOp>(op) ? "clgpu" : op->getName().getDialectNamespace();
  if (!options.takesLoweredIR)
    return emitError(fileLoc)
           << "expected a model, but found IR of the " << dialect
           << " dialect; 'carina compile' finishes that";
  if (!options.inputShapes.empty() || !options.entry.empty())
    return emitError(fileLoc)
           << (options.entry.empty() ? "--input-shape" : "--entry")
           << " cannot change IR of the " << dialect << " dialect";
  if (!options.cut.empty())
    return emitError(fileLoc)
           << "IR of the " << dialect << " dialect cannot be cut";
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
      failed(cutTosa(*module, options.cut)) ||
      failed(checkLimits(*module, file.size())) || failed(verify(*module)))
    return nullptr;
  return module;
}

void carina::registerImportTosaTranslation() {
  getEntryFlag();
  getCutFlags();
  TranslateToMLIRRegistration(
      "import-tosa", "Import a TOSA flatbuffer, or other tools' TOSA MLIR",
      [](llvm::SourceMgr &sources,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        const llvm::MemoryBuffer &file =
            *sources.getMemoryBuffer(sources.getMainFileID());
        return importTosa(llvm::arrayRefFromStringRef(file.getBuffer()),
                          file.getBufferIdentifier(), context,
                          {.cut = getCutFlags(), .entry = getEntryFlag()});
      },
      [](DialectRegistry &) {}, llvm::Align(alignof(int64_t)));
}
