//===- Passes.td - Passes on TOSA --------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TRANSFORMS_PASSES_TD
#define CARINA_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def SimplifyTosaPass : Pass<"simplify-tosa", "::mlir::func::FuncOp"> {
  let summary = "Rewrites TOSA into cheaper TOSA that gives the same bits";
  let description = [{
    - Operations on constants are computed.
    - Transposes move down through elementwise operations, where they meet and
      cancel.
    - Channels between two convolutions go, eight at a time, if the first gives
      them or the second reads them with weights of zero.
    - Several elementwise operations that depend on one 8-bit tensor become a
      table. So does a function of the distance from a maximum, as in a softmax.

    The last rewrite goes by what the operations compute, not by how a front end
    spells them: they are run on all 256 values.
  }];
  let dependentDialects = ["::mlir::tosa::TosaDialect"];
}

#endif // CARINA_TRANSFORMS_PASSES_TD
