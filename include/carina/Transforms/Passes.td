//===- Passes.td - Passes on TOSA --------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TRANSFORMS_PASSES_TD
#define CARINA_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class TosaPass<string name, string root = "::mlir::func::FuncOp">
    : Pass<name, root> {
  let dependentDialects = ["::mlir::tosa::TosaDialect"];
}

//===----------------------------------------------------------------------===//
// From what front ends write to plain TOSA, in the order of `normalize-tosa`
//===----------------------------------------------------------------------===//

def InlineTosaCallsPass : TosaPass<"inline-tosa-calls", "::mlir::ModuleOp"> {
  let summary = "Inlines all calls, and erases the private functions";
}

def AdoptTosaAttributesPass
    : TosaPass<"adopt-tosa-attributes", "::mlir::ModuleOp"> {
  let summary = "Keeps the names from other tools' attributes, and drops those";
  let description = [{
    An `arith.constant` of a tensor becomes a `tosa.const` as well.
  }];
}

def FixTosaInputsPass : TosaPass<"fix-tosa-inputs", "::mlir::ModuleOp"> {
  let summary = "Gives the inputs static shapes";
  let description = [{
    A dynamic batch becomes 1. Any other dynamic size must be given.
  }];
  let options = [
    ListOption<"shapes", "shapes", "std::string",
               "Such as image=1x96x96x3; without names, for the inputs in order">
  ];
}

def UnrollTosaControlPass : TosaPass<"unroll-tosa-control"> {
  let summary = "Unrolls loops and picks branches whose control is constant";
  let description = [{
    Control that depends on data stays, and so do loops that would take more
    than 200,000 operations. A gather or scatter of rows that have become known
    turns into slices.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tosa::TosaDialect"];
}

def ConvertTosaVariablesPass
    : TosaPass<"convert-tosa-variables", "::mlir::ModuleOp"> {
  let summary = "Makes each variable an argument and a result, marked as state";
}

def StripTosaTypesPass : TosaPass<"strip-tosa-types"> {
  let summary = "Replaces unsigned, quantised and 4-bit types by signless ones";
  let description = [{
    What they said about the inputs and outputs is kept in attributes.
  }];
}

def FoldTosaShapesPass : TosaPass<"fold-tosa-shapes"> {
  let summary = "Infers all shapes, and computes the arithmetic on them";
  let description = [{
    That is TOSA's operators on shapes, and `tensor.dim` with what the `arith`
    dialect does to it. Casts of shapes go, and the `tensor` dialect's reshapes
    and slices become TOSA's.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tosa::TosaDialect"];
}

def NarrowTosaFloatsPass : TosaPass<"narrow-tosa-floats"> {
  let summary = "Computes f64 as f32";
  let description = [{
    A constant too large for that is an error, unless it is only compared or
    chosen. Wide integers that pass through f64 get a warning.
  }];
}

def NarrowTosaIntegersPass : TosaPass<"narrow-tosa-integers"> {
  let summary = "Computes i64 as i32 where that changes no value";
  let description = [{
    The rest stays in 64 bits, as do the inputs and outputs. Those of 48 bits
    get 64.
  }];
}

def OutlineTosaControlPass
    : TosaPass<"outline-tosa-control", "::mlir::ModuleOp"> {
  let summary = "Makes functions of the regions of loops and branches";
  let description = [{
    A `tosa.custom` that names them takes the operation's place, for the host to
    run. What the regions read from outside is passed, or copied if constant.
  }];
}

def LabelTosaOperationsPass : TosaPass<"label-tosa-operations"> {
  let summary = "Puts an operation's kind into a location that has no name";
}

//===----------------------------------------------------------------------===//
// On request
//===----------------------------------------------------------------------===//

def TieTosaStatePass : TosaPass<"tie-tosa-state", "::mlir::ModuleOp"> {
  let summary = "Makes state of an input and the output that feeds it";
  let description = [{
    PyTorch's exporters write no variables, so a decoder's cache is such pairs.
  }];
  let options = [
    ListOption<"pairs", "pairs", "std::string",
               "INPUT=OUTPUT, each a name or a position">
  ];
}

//===----------------------------------------------------------------------===//
// To cheaper TOSA that computes the same bits, in the order of `simplify-tosa`
//===----------------------------------------------------------------------===//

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
