//===- Passes.td - Passes on TOSA --------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TRANSFORMS_PASSES_TD
#define CARINA_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

// Each gives cheaper TOSA that computes the same bits. `simplify-tosa` runs them
// in this order.
class TosaPass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::mlir::tosa::TosaDialect"];
}

def SinkTosaTransposesPass : TosaPass<"sink-tosa-transposes"> {
  let summary = "Moves transposes down, where they meet and cancel";
  let description = [{
    A transpose moves through elementwise operations, and those that take an
    axis or a list for each axis, if their other operands are constants or are
    transposed alike.
  }];
}

def FoldTosaConstantsPass : TosaPass<"fold-tosa-constants"> {
  let summary = "Computes operations on constants";
  let description = [{
    The interpreter computes them. A result of more than four times its
    operands' elements is cheaper to compute than to store, and so stays.
  }];
}

def TabulateTosaFunctionsPass : TosaPass<"tabulate-tosa-functions"> {
  let summary = "Turns functions of one 8-bit tensor into tables";
  let description = [{
    Several elementwise operations that depend on one 8-bit tensor become a
    table. So does a function of the distance from a maximum, as in a softmax.

    This goes by what the operations compute, not by how a front end spells
    them: they are run on all 256 values.
  }];
}

def PruneTosaChannelsPass : TosaPass<"prune-tosa-channels"> {
  let summary = "Drops channels that carry nothing";
  let description = [{
    Channels between two convolutions go, eight at a time, if the first gives
    them or the second reads them with weights of zero.
  }];
}

#endif // CARINA_TRANSFORMS_PASSES_TD
