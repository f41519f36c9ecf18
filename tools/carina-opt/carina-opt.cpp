//===- carina-opt.cpp - Runs passes on IR ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Filter.h"
#include "../Program.h"
#include "carina/Interpreter/PassVerifier.h"
#include "carina/Pipelines/Registration.h"

#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Tosa/Transforms/Passes.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

static llvm::cl::opt<bool> verifiesPasses(
    "verify-passes",
    llvm::cl::desc("Compare results before and after each pass"));

/// The .ini files that passes and pipelines are given, as `config=A,B`.
static SmallVector<StringRef> findConfigs(ArrayRef<char *> arguments) {
  SmallVector<StringRef> paths;
  for (StringRef rest : arguments)
    while (!(rest = rest.split("config=").second).empty()) {
      StringRef closers = rest.consume_front("{") ? "}" : " }";
      if (rest.starts_with('"') || rest.starts_with('\''))
        closers = std::exchange(rest, rest.drop_front()).take_front();
      for (StringRef path :
           llvm::split(rest.substr(0, rest.find_first_of(closers)), ','))
        paths.push_back(path.trim(" \"'"));
    }
  return paths;
}

int main(int argc, char **argv) {
  carina::tool::InitProgram init(argc, argv);
  registerCanonicalizerPass();
  registerCSEPass();
  registerInlinerPass();
  registerStripDebugInfoPass();
  registerSymbolDCEPass();
  tosa::registerTosaPasses();
  carina::registerAllPasses();

  DialectRegistry registry;
  carina::registerAllDialects(registry);
  func::registerInlinerExtension(registry);
  auto [inputPath, outputPath] =
      registerAndParseCLIOptions(argc, argv, "Carina pass driver\n", registry);

  MlirOptMainConfig plain = MlirOptMainConfig::createFromCLOptions();
  if (plain.shouldShowDialects() || plain.shouldListPasses())
    return asMainReturnCode(MlirOptMain(llvm::outs(), {}, registry, plain));
  MlirOptMainConfig config = plain;
  // Each part of a split file has its own context, and so its own verifier.
  std::optional<carina::PassVerifier> verifier;
  config.setPassPipelineSetupFn([&](PassManager &passes) {
    if (verifiesPasses)
      verifier.emplace().attachTo(passes);
    return plain.setupPassPipeline(passes);
  });
  return carina::tool::runFilter(
      inputPath, outputPath,
      [&](auto input, raw_ostream &os) {
        return MlirOptMain(os, std::move(input), registry, config);
      },
      findConfigs({argv, argv + argc}));
}
