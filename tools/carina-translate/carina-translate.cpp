//===- carina-translate.cpp - Files to IR and back ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Execution/Executor.h"
#include "carina/Import/TFLite.h"
#include "carina/Import/Tosa.h"
#include "carina/Target/EthosU.h"
#include "carina/Target/OpenCL.h"

#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"

int main(int argc, char **argv) {
  carina::registerImportTFLiteTranslation();
  carina::registerImportTosaTranslation();
  carina::registerEmitEthosUTranslation();
  carina::registerEmitOpenCLTranslations();
  carina::registerInterpretTranslation();
  return llvm::failed(
      mlir::mlirTranslateMain(argc, argv, "Carina translation tool"));
}
