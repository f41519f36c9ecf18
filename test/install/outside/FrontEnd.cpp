//===- FrontEnd.cpp - Builds TOSA, and runs both pipelines ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Pipelines/EthosU.h"
#include "carina/Pipelines/OpenCL.h"
#include "carina/Support/Files.h"
#include "carina/Target/EthosU.h"
#include "carina/Target/OpenCL.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

/// The maximum of each 2x2 square.
static OwningOpRef<ModuleOp> buildModel(MLIRContext &context) {
  ImplicitLocOpBuilder builder(UnknownLoc::get(&context), &context);
  auto input = RankedTensorType::get({1, 8, 8, 4}, builder.getI8Type());
  Type output = input.clone({1, 4, 4, 4});
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder);
  builder.setInsertionPointToStart(module->getBody());
  auto function = func::FuncOp::create(builder, "main",
                                       builder.getFunctionType(input, output));
  builder.setInsertionPointToStart(function.addEntryBlock());
  std::array<int64_t, 2> two = {2, 2};
  Value pooled =
      tosa::MaxPool2dOp::create(builder, output, function.getArgument(0), two,
                                two, std::array<int64_t, 4>{});
  func::ReturnOp::create(builder, pooled);
  return module;
}

int main() {
  llvm::ExitOnError check;
  MLIRContext context;
  context.loadDialect<func::FuncDialect, tosa::TosaDialect>();

  OwningOpRef<ModuleOp> forNpu = buildModel(context),
                        forGpu = buildModel(context);
  PassManager npu(&context), gpu(&context);
  npu.addPass(carina::npu::createSetTargetPass({"ethos-u55-128"}));
  carina::buildTosaToEthosUPipeline(npu, {});
  carina::buildTosaToOpenCLPipeline(gpu, {});
  if (failed(npu.run(*forNpu)) || failed(gpu.run(*forGpu)))
    return 1;

  auto file = carina::translateToEthosU(*forNpu);
  auto package = carina::translateToPackage(*forGpu);
  if (failed(file) || failed(package))
    return 1;
  check(carina::writeFile("pool.tflite",
                          check(carina::writeCompiledFile(*file))));
  check(carina::writeFile("pool.clpkg", check(carina::writePackage(*package))));
}
