//===- Normalize.cpp - From any front end to plain TOSA -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Normalize.h"

#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Transforms/Passes.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/PassManager.h"

using namespace carina;
using namespace mlir;

void carina::buildNormalizeTosaPipeline(OpPassManager &module,
                                        ArrayRef<std::string> inputShapes) {
  module.addPass(createInlineTosaCallsPass());
  module.addPass(createAdoptTosaAttributesPass());
  module.addPass(createFixTosaInputsPass({llvm::to_vector(inputShapes)}));
  module.addNestedPass<func::FuncOp>(createUnrollTosaControlPass());
  module.addPass(createConvertTosaVariablesPass());
  OpPassManager &function = module.nest<func::FuncOp>();
  function.addPass(createStripTosaTypesPass());
  function.addPass(createFoldTosaShapesPass());
  function.addPass(createNarrowTosaFloatsPass());
  function.addPass(createNarrowTosaIntegersPass());
  module.addPass(createOutlineTosaControlPass());
  module.addNestedPass<func::FuncOp>(createLabelTosaOperationsPass());
}

void carina::registerNormalizeTosaPipeline() {
  PassPipelineRegistration<>(
      "normalize-tosa", "Turns what front ends write into plain TOSA",
      [](OpPassManager &module) { buildNormalizeTosaPipeline(module); });
}

bool carina::needsNormalizing(func::FuncOp function) {
  return function.getBody().hasOneBlock() &&
         isa<func::ReturnOp>(function.front().back()) &&
         !function->hasAttr(kFallbackAttrName);
}

void carina::updateSignature(func::FuncOp function) {
  Block &body = function.front();
  function.setType(FunctionType::get(function.getContext(),
                                     body.getArgumentTypes(),
                                     body.back().getOperandTypes()));
}

void carina::eraseUnused(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op)) {
      op.erase();
      continue;
    }
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        eraseUnused(inner);
  }
}
