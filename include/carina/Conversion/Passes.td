//===- Passes.td - Conversions between dialects ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_CONVERSION_PASSES_TD
#define CARINA_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertTosaToNPUPass : Pass<"convert-tosa-to-npu", "::mlir::func::FuncOp"> {
  let summary = "Converts TOSA to the graph level of the npu dialect";
  let description = [{
    Every operation becomes operations on three-dimensional feature maps that
    compute exactly the same. One that the NPU cannot run is an error, which
    names the limit that it breaks. Constants become `arith.constant`.

    32-bit products and left shifts are taken not to overflow.
  }];
  let dependentDialects = ["::carina::npu::NPUDialect"];
}

#endif // CARINA_CONVERSION_PASSES_TD
