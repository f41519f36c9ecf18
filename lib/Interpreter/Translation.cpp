//===- Translation.cpp - carina-translate --interpret ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Interpreter/Executor.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Support/TensorIO.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Tools/mlir-translate/Translation.h"

using namespace carina;
using namespace mlir;

static LogicalResult printResults(ModuleOp module, raw_ostream &os) {
  for (auto function : module.getOps<func::FuncOp>()) {
    auto seen = Executor().run(function, /*seed=*/0);
    if (!seen)
      return emitError(function.getLoc()) << toString(seen.takeError());
    os << "@" << function.getName() << "\n";
    for (const auto &[name, value] : *seen) {
      os << "  " << name << ": " << formatType(value.type, value.shape) << " =";
      for (int64_t index : llvm::seq(llvm::product_of(value.shape)))
        os << " " << formatElement(value, index);
      os << "\n";
    }
  }
  return success();
}

void carina::registerInterpretTranslation() {
  static TranslateFromMLIRRegistration registration(
      "interpret", "Print what each function gives for seeded inputs",
      printResults, [](DialectRegistry &registry) {
        registry
            .insert<arith::ArithDialect, math::MathDialect, func::FuncDialect,
                    tosa::TosaDialect, clgpu::CLGPUDialect, npu::NPUDialect>();
        registerModelDialect(registry);
      });
}
