//===- carina-opt.cpp - Runs passes on IR ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Execution/PassVerifier.h"
#include "carina/Pipelines/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;

static llvm::cl::opt<bool> verifiesPasses(
    "verify-passes",
    llvm::cl::desc("Compare results before and after each pass"));

/// Only the form of `MlirOptMain` that takes streams can be configured.
static LogicalResult runVerified(StringRef inputPath, StringRef outputPath,
                                 DialectRegistry &registry) {
  std::string message;
  auto input = openInputFile(inputPath, &message);
  auto output = input ? openOutputFile(outputPath, &message) : nullptr;
  if (!output) {
    llvm::errs() << message << "\n";
    return failure();
  }
  MlirOptMainConfig plain = MlirOptMainConfig::createFromCLOptions();
  MlirOptMainConfig config = plain;
  // Each part of a split file has its own context, and so its own verifier.
  std::optional<carina::PassVerifier> verifier;
  config.setPassPipelineSetupFn([&](PassManager &passes) {
    verifier.emplace().attachTo(passes);
    return plain.setupPassPipeline(passes);
  });
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return failure();
  output->keep();
  return success();
}

int main(int argc, char **argv) {
  registerCanonicalizerPass();
  registerCSEPass();
  registerInlinerPass();
  registerStripDebugInfoPass();
  registerSymbolDCEPass();
  carina::registerAllPasses();

  DialectRegistry registry;
  carina::registerAllDialects(registry);
  auto [input, output] =
      registerAndParseCLIOptions(argc, argv, "Carina pass driver\n", registry);
  if (!verifiesPasses)
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));
  llvm::InitLLVM initLLVM(argc, argv);
  return asMainReturnCode(runVerified(input, output, registry));
}
