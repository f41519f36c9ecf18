//===- LabelOperations.cpp - Names for what has none ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Utils/Locations.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace carina {
#define GEN_PASS_DEF_LABELTOSAOPERATIONSPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

static LogicalResult labelOperations(func::FuncOp function) {
  function.walk([](Operation *op) {
    if (op->getNumOperands() && op->getNumResults())
      op->setLoc(labelOrigin(op->getLoc(), op->getName().stripDialect()));
  });
  return success();
}

namespace {
struct LabelTosaOperationsPass
    : FunctionStep<
          carina::impl::LabelTosaOperationsPassBase<LabelTosaOperationsPass>,
          labelOperations> {};
} // namespace
