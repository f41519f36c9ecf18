//===- ScheduleOps.td - Passes and cascades ----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_SCHEDULEOPS_TD
#define CARINA_DIALECT_NPU_IR_SCHEDULEOPS_TD

include "carina/Dialect/NPU/IR/GraphOps.td"

def NPU_PassOp : NPU_Op<"pass", [
    IsolatedFromAbove, Pure, SingleBlock
  ]> {
  let summary = "Graph operations that are one hardware operation or chain";
  let description = [{
    The body has one convolution, pool, sum or elementwise operation. Before it
    may come a pad or the rescales of elementwise operands, and after it a
    rescale, a clamp and a table, in this order. Reshapes may stand anywhere
    except between a pad and its reader, and so may extracts before the core.
    Sign flips may come first and, without a table, last.

    On a target with chains, an `npu.chain` and a further such group may follow,
    up to three times. The arguments are the operands of each core in turn.

    The body always says what the pass computes. Scheduling adds attributes
    that say how.

    ```mlir
    %1 = npu.pass(%0 : tensor<8x8x16xi8>) -> tensor<4x4x16xi8> {
    ^bb0(%in: tensor<8x8x16xi8>):
      %2 = npu.pool<max> %in <kernel = [2, 2], stride = [2, 2]>
          : tensor<8x8x16xi8> -> tensor<4x4x16xi8>
      %3 = npu.clamp %2 from 0 to 127 : tensor<4x4x16xi8>
      npu.yield %3 : tensor<4x4x16xi8>
    }
    ```
  }];
  let arguments = (ins Variadic<NPU_Tensor>:$inputs,
                       OptionalAttr<NPU_ScheduleAttr>:$schedule,
                       OptionalAttr<NPU_StorageAttr>:$storage,
                       OptionalAttr<NPU_EncodedWeightsAttr>:$weights,
                       OptionalAttr<NPU_EncodedScalesAttr>:$scales);
  let results = (outs NPU_Tensor:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` $inputs `:` type($inputs) `)` `->` type($result)
    (`schedule` `` $schedule^)? (`storage` `` $storage^)?
    (`weights` qualified($weights)^)? (`scales` qualified($scales)^)?
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getRollingRows() {
      return getStorageAttr() ? getStorageAttr().getRolling() : 0;
    }
  }];
}

def NPU_ChainOp : NPU_Op<"chain", [
    Pure, HasParent<"PassOp">, AllTypesMatch<["input", "result"]>
  ]> {
  let summary = "Hands a result on within the NPU, block by block";
  let description = [{
    Its readers are elementwise operations or copies with the shape of the pass's
    first core, and read all of it in order.
  }];
  let arguments = (ins NPU_Tensor:$input);
  let results = (outs NPU_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def NPU_CascadeOp : NPU_Op<"cascade", [
    Pure, SingleBlock
  ]> {
  let summary = "Passes that run together, stripe by stripe";
  let description = [{
    The last pass gives the result. It runs from one end to the other, and the others
    compute rows only as they are demanded, into rolling buffers. A pass demands
    of the later of two producers first. Each buffer must hold all rows that are
    needed at once: a stripe and its halo, and what a skip connection has yet to
    read.

    A pass before the last that does not roll keeps its whole result, which is
    one of the `others`. The passes behind it must demand all its rows.
  }];
  let results = (outs NPU_Tensor:$result, Variadic<NPU_Tensor>:$others);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `->` type($result) (`,` type($others)^)? attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def NPU_YieldOp : NPU_Op<"yield", [
    Pure, Terminator, ParentOneOf<["PassOp", "CascadeOp"]>
  ]> {
  let summary = "Gives the results of a pass or cascade";
  let arguments = (ins NPU_Tensor:$value, Variadic<NPU_Tensor>:$others);
  let builders = [OpBuilder<(ins "::mlir::Value":$value), [{
    $_state.addOperands(value);
  }]>];
  let assemblyFormat = [{
    $value (`,` $others^)? attr-dict `:` type($value) (`,` type($others)^)?
  }];
  let hasVerifier = 1;
}

#endif // CARINA_DIALECT_NPU_IR_SCHEDULEOPS_TD
