//===- Passes.td - Conversions between dialects ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_CONVERSION_PASSES_TD
#define CARINA_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

class PartitionPass<string name, string device, string conversion>
    : Pass<name, "::mlir::ModuleOp"> {
  let summary = "Leaves to the CPU the operators that " # device # " cannot run";
  let description = [{
    Asks the target, by simplifying a copy of each function and giving it to
    `}] # conversion # [{`. Where that refuses an operation, the whole TFLite
    operator that it is part of becomes a CPU operator, with the reason.

    The operators come from `carina.fallback`, which the pass removes. That
    holds only for the function as it was imported, so no pass that changes the
    function may come first. Without it, the function stays as it is.
  }];
}

def PartitionForCLGPUPass
    : PartitionPass<"partition-for-clgpu", "OpenCL", "convert-tosa-to-clgpu"> {
  let dependentDialects = ["::mlir::tosa::TosaDialect",
                           "::carina::clgpu::CLGPUDialect"];
}

def OutlineHostFunctionsPass
    : Pass<"outline-host-functions", "::mlir::ModuleOp"> {
  let summary = "Separates control that depends on data from OpenCL's work";
  let description = [{
    If the module has such a WHILE or IF, its entries and all other functions
    that have one move into a nested module, for the host. What they compute
    between those operators stays behind as private functions, which they call.
  }];
}

def PartitionForNPUPass
    : PartitionPass<"partition-for-npu", "the NPU", "convert-tosa-to-npu"> {
  let dependentDialects = ["::mlir::tosa::TosaDialect",
                           "::carina::npu::NPUDialect"];
}

def ConvertTosaToCLGPUPass
    : Pass<"convert-tosa-to-clgpu", "::mlir::func::FuncOp"> {
  let summary = "Converts TOSA to the layers of the clgpu dialect";
  let description = [{
    Takes the operators of TOSA's integer and floating-point profiles on static
    shapes. Any other is an error, and so is a CPU operator. Each becomes a
    layer or two, a reshape becomes a view, and constants become
    `arith.constant`. A convolution takes in the pads and crops before it that
    its own padding can stand for.
  }];
  let dependentDialects = ["::carina::clgpu::CLGPUDialect"];
}

def ConvertTosaToNPUPass : Pass<"convert-tosa-to-npu", "::mlir::func::FuncOp"> {
  let summary = "Converts TOSA to the graph level of the npu dialect";
  let description = [{
    Every operation becomes operations on three-dimensional feature maps that
    compute exactly the same. One that the NPU cannot run is an error, which
    names the limit that it breaks. Constants become `arith.constant`.

    TOSA lets a 32-bit product or left shift wrap around, and the NPU may not.
    So one takes several operations, unless bounds on its operands show that it
    fits, or it has the attribute `carina.no_overflow`.

    An argument or result whose elements the NPU lacks takes the type in which
    they are stored, and keeps its own in the attribute `carina.type`.

    All state is made to start as one repeated byte, `npu.state_fill`. State with
    another zero point is put right by the first inference.
  }];
  let dependentDialects = ["::mlir::tosa::TosaDialect",
                           "::carina::npu::NPUDialect"];
}

#endif // CARINA_CONVERSION_PASSES_TD
