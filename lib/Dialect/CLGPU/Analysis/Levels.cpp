//===- Levels.cpp - The borders between levels ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/CLGPU/IR/GPUFamily.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

static bool belongsTo(Operation *op, Level level) {
  if (isa<arith::ConstantOp, func::ReturnOp>(op))
    return true;
  return level == Level::Launches ? isa<AllocOp, LaunchOp>(op)
                                  : isa<Layer, ViewOp, ConcatOp>(op);
}

LogicalResult clgpu::verifyLevel(func::FuncOp function, Level level) {
  Location loc = function.getLoc();
  if (!function.getBody().hasOneBlock())
    return emitError(loc, "the function must have exactly one block");
  if (function->hasAttr(kKernelAttrName))
    return level == Level::Launches
               ? success()
               : emitError(loc, "expected layers, but found a kernel");
  for (Operation &op : function.getOps())
    if (!belongsTo(&op, level))
      return emitError(op.getLoc())
             << "'" << op.getName() << "' is not a "
             << (level == Level::Launches
                     ? "launch (see clgpu-outline-kernels)"
                     : "layer (see convert-tosa-to-clgpu)");
  bool isPlan = function->hasAttrOfType<PlanAttr>(kPlanAttrName);
  if (isPlan && level == Level::Layers)
    return emitError(loc, "expected a model, but the function is a plan "
                          "already (see clgpu-create-plans)");
  if (auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
      plan && !plan.getFamily().empty() && !findGPU(plan) &&
      plan.getFamily() != kNarrowCPUs)
    return emitError(loc) << "a plan of this class and tier has no family '"
                          << plan.getFamily() << "'";
  if (!isPlan && level != Level::Layers)
    return emitError(loc) << "the function has no " << kPlanAttrName
                          << " (see clgpu-create-plans)";
  return success();
}

LogicalResult clgpu::verifyLevel(ModuleOp module, Level level) {
  auto functions = module.getOps<func::FuncOp>();
  if (functions.empty())
    return emitError(module.getLoc(), "the module has no function");
  return success(llvm::all_of(functions, [&](func::FuncOp function) {
    return succeeded(verifyLevel(function, level));
  }));
}
