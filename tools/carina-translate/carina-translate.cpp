//===- carina-translate.cpp - Files to IR and back ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Filter.h"
#include "../Program.h"
#include "carina/Import/TFLite.h"
#include "carina/Import/Tosa.h"
#include "carina/Interpreter/Executor.h"
#include "carina/Target/EthosU.h"
#include "carina/Target/OpenCL.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Support/ToolUtilities.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
namespace cl = llvm::cl;

static cl::opt<std::string> inputPath(cl::Positional, cl::desc("<input file>"),
                                      cl::init("-"));
static cl::opt<std::string> outputPath("o", cl::value_desc("FILE"),
                                       cl::desc("Where to write the result"),
                                       cl::init("-"));
static cl::alias outputAlias("output", cl::aliasopt(outputPath));
static cl::opt<bool>
    allowsUnregistered("allow-unregistered-dialect",
                       cl::desc("Allow operations of unknown dialects"));
static cl::opt<bool>
    splitsInput("split-input-file",
                cl::desc("Translate each part of the input on its own"));
static cl::opt<bool> verifiesDiagnostics(
    "verify-diagnostics",
    cl::desc("Check that diagnostics match the expected-* comments"));

static LogicalResult translate(const Translation &translation,
                               std::unique_ptr<llvm::MemoryBuffer> input,
                               raw_ostream &os) {
  MLIRContext context;
  context.allowUnregisteredDialects(allowsUnregistered);
  context.printOpOnDiagnostic(!verifiesDiagnostics);
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(input), SMLoc());
  if (!verifiesDiagnostics) {
    SourceMgrDiagnosticHandler handler(*sources, &context);
    return translation(sources, os, &context);
  }
  SourceMgrDiagnosticVerifierHandler handler(*sources, &context);
  std::ignore = translation(sources, os, &context);
  return handler.verify();
}

int main(int argc, char **argv) {
  carina::tool::InitProgram init(argc, argv);
  carina::registerImportTFLiteTranslation();
  carina::registerImportTosaTranslation();
  carina::registerEmitEthosUTranslation();
  carina::registerEmitOpenCLTranslations();
  carina::registerInterpretTranslation();
  cl::opt<const Translation *, false, TranslationParser> translation(
      "", cl::desc("The translation"), cl::Required);
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerTranslationCLOptions();
  cl::ParseCommandLineOptions(argc, argv, "Carina translation tool\n");

  auto translatePart = [&](std::unique_ptr<llvm::MemoryBuffer> part,
                           raw_ostream &os) {
    return translate(*translation, std::move(part), os);
  };
  return carina::tool::runFilter(
      inputPath, outputPath, [&](auto input, raw_ostream &os) {
        return splitAndProcessBuffer(std::move(input), translatePart, os,
                                     splitsInput ? kDefaultSplitMarker : "");
      });
}
