//===- CommandOps.td - The command stream ------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_COMMANDOPS_TD
#define CARINA_DIALECT_NPU_IR_COMMANDOPS_TD

include "carina/Dialect/NPU/IR/GraphOps.td"

def NPU_ProgramOp : NPU_Op<"program", [
    IsolatedFromAbove, NoRegionArguments, NoTerminator, SingleBlock
  ]> {
  let summary = "A command stream and its memory plan";
  let description = [{
    The inputs and the results lie in the arena at the given offsets. The
    programs of a function share their memories and their constants, and the
    arena keeps its contents from one to the next. A streamed input must have come
    as far as `npu.receives` says, and a streamed output then comes to
    `npu.sends`.
  }];
  let arguments = (ins Variadic<NPU_HostTensor>:$inputs,
                       DenseI64ArrayAttr:$input_offsets,
                       DenseI64ArrayAttr:$output_offsets,
                       NPU_BytesAttr:$arena_bytes,
                       DefaultValuedAttr<NPU_BytesAttr, "0">:$fast_scratch_bytes,
                       ElementsAttr:$constants);
  let results = (outs Variadic<NPU_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` $inputs `)` `at` $input_offsets `to` $output_offsets
    `arena` $arena_bytes (`fast_scratch` $fast_scratch_bytes^)?
    `constants` `(` $constants `)` attr-dict
    `:` functional-type($inputs, $outputs) $region
  }];
  let extraClassDeclaration = [{
    // These are no properties, which saved bytecode lists by position.
    static constexpr ::llvm::StringLiteral kReceivesAttrName = "npu.receives";
    static constexpr ::llvm::StringLiteral kSendsAttrName = "npu.sends";
    BandAttr getBand(::llvm::StringRef name) {
      return (*this)->getAttrOfType<BandAttr>(name);
    }
  }];
  let hasRegionVerifier = 1;
}

def NPU_IssueOp : NPU_Op<"issue", [HasParent<"ProgramOp">]> {
  let summary = "Register writes, and the operation or wait that follows them";
  let description = [{
    A command has a parameter, or a data word and, in brackets, a parameter. At a
    convolution, the registers must agree with the attribute `npu.encoding`.

    ```mlir
    npu.issue OFM_BASE0 = 1024, OFM_SCALE = 1073741824 [31], POOL = 1
    ```
  }];
  let arguments = (ins DenseI64ArrayAttr:$packed);
  let builders = [OpBuilder<(ins "::llvm::ArrayRef<Command>":$commands)>];
  let assemblyFormat = "custom<Commands>($packed) attr-dict";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    llvm::SmallVector<Command> getCommands();
    void setCommands(llvm::ArrayRef<Command> commands);
  }];
}

#endif // CARINA_DIALECT_NPU_IR_COMMANDOPS_TD
