//===- Fallback.cpp - Finds the operators that stay on the CPU ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Only conversion knows what the NPU can run. So a model is imported and
// converted on trial, and again without the operators that were refused.
//
//===----------------------------------------------------------------------===//

#include "carina/Pipelines/EthosU.h"

#include "carina/Conversion/Passes.h"
#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Utils/Locations.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Import/LoadModel.h"
#include "carina/Import/TFLite.h"
#include "carina/Interpreter/PassVerifier.h"
#include "carina/Transforms/Passes.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace carina;

static bool computesWithFloats(Operation *op) {
  auto isFloat = [](Type type) {
    return isa<FloatType>(getElementTypeOrSelf(type));
  };
  return llvm::any_of(op->getOperandTypes(), isFloat) ||
         llvm::any_of(op->getResultTypes(), isFloat);
}

/// Adds the operators that conversion refuses to `options.untranslated`.
/// Returns whether there are any, and fails if the verifier does.
static FailureOr<bool> convertOnTrial(func::FuncOp function,
                                      TFLiteOptions &options,
                                      PassVerifier *verifier) {
  size_t before = options.untranslated.size();
  SmallVector<npu::Refusal> refusals;
  auto check = [&](StringRef pass) {
    return success(!verifier ||
                   (succeeded(verify(function)) &&
                    succeeded(verifier->runAfter(pass, function))));
  };
  auto simplify = PassManager::on<func::FuncOp>(function.getContext());
  buildSimplifyTosaPipeline(simplify);
  if (verifier)
    verifier->attachTo(simplify);
  if (failed(simplify.run(function)) ||
      (succeeded(npu::convertFromTosa(function, refusals)) &&
       failed(check("convert-tosa-to-npu"))))
    return failure();
  for (const auto &[op, reason] : refusals) {
    std::optional<int64_t> origin = getOperatorIndex(op->getLoc());
    if (!origin ||
        (op->hasTrait<OpTrait::ConstantLike>() && refusals.size() > 1))
      continue;
    options.untranslated.try_emplace(
        *origin, computesWithFloats(op)
                     ? "it computes with floats, which the NPU lacks"
                     : reason);
  }
  return options.untranslated.size() > before;
}

/// Says why each CPU operator is one. Fails if nothing else is left.
static LogicalResult reportCpuOperators(func::FuncOp function) {
  auto hosts = function.getOps<npu::HostOp>();
  bool usesNpu = hosts.empty() || llvm::any_of(function.getOps(), [](auto &op) {
                   return !isa<npu::HostOp, func::ReturnOp>(op);
                 });
  if (!usesNpu && llvm::any_of(hosts, computesWithFloats))
    return refuseFloatModel(function.getLoc());
  std::optional<InFlightDiagnostic> error;
  if (!usesNpu)
    error.emplace(emitError(function.getLoc())
                  << "the NPU can run none of the model's operators");
  for (npu::HostOp host : hosts) {
    std::string reason = CpuOperator::read(host.getPayload())->reason;
    if (error)
      error->attachNote(function.getLoc()) << reason;
    else
      emitWarning(function.getLoc()) << "left to the CPU: " << reason;
  }
  return success(usesNpu);
}

/// A damaged file is for the importer to refuse.
static void ignore(ArrayRef<uint8_t> file, ArrayRef<std::string> kinds,
                   TFLiteOptions &options) {
  auto model = llvm::expectedToOptional(tflite::readModel(file));
  if (!model)
    return;
  for (auto [index, op] :
       llvm::enumerate(tflite::toVector<const tflite::Operator *>(
           (*model)->subgraphs()->Get(0)->operators())))
    if (auto code = llvm::expectedToOptional(getOperatorCode(**model, *op));
        code && llvm::is_contained(kinds, getOperatorName(**code)))
      options.untranslated[int64_t(index)] = "--ignore-ops names it";
}

OwningOpRef<ModuleOp> carina::loadModelForEthosU(ArrayRef<uint8_t> file,
                                                 StringRef fileName,
                                                 MLIRContext *context,
                                                 ArrayRef<InputShape> shapes,
                                                 ArrayRef<std::string> ignored,
                                                 PassVerifier *verifier) {
  if (!tflite::hasIdentifier(file)) {
    if (!ignored.empty())
      emitWarning(FileLineColLoc::get(context, fileName, 0, 0))
          << "--ignore-ops has no effect, since only TFLite has operators for "
             "the CPU";
    return loadModel(file, fileName, context, shapes);
  }
  context->loadDialect<npu::NPUDialect>();
  TFLiteOptions options{shapes, /*keepsUnsupported=*/true};
  ignore(file, ignored, options);

  OwningOpRef<ModuleOp> module;
  std::vector<Diagnostic> diagnostics;
  {
    ScopedDiagnosticHandler collect(context, [&](Diagnostic &diagnostic) {
      diagnostics.push_back(std::move(diagnostic));
    });
    FailureOr<bool> triesAgain;
    do {
      diagnostics.clear();
      module = importTFLite(file, fileName, context, options);
      if (!module)
        break;
      triesAgain =
          convertOnTrial(*getEntryFunction(*module), options, verifier);
    } while (triesAgain.value_or(false));
    if (failed(triesAgain))
      module = nullptr;
  }
  for (Diagnostic &diagnostic : diagnostics)
    context->getDiagEngine().emit(std::move(diagnostic));
  if (!module || failed(reportCpuOperators(*getEntryFunction(*module))))
    return nullptr;
  return module;
}
