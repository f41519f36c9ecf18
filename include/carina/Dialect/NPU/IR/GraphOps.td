//===- GraphOps.td - Operations on tensors -----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each of these is one stage of the hardware's pipeline. Feature maps are
// height x width x depth.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_GRAPHOPS_TD
#define CARINA_DIALECT_NPU_IR_GRAPHOPS_TD

include "carina/Dialect/NPU/IR/NPUAttrs.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class NPU_TensorOf<list<Type> types, Pred shape, string summary>
    : RankedTensorOf<types, [HasStaticShapePred, shape], summary>;
class NPU_MapOf<list<Type> types>
    : NPU_TensorOf<types, CPred<"::carina::npu::isFeatureMapShape($_self)">,
                   "feature map (three dimensions of 1 to 65536)">;

def NPU_Tensor
    : NPU_TensorOf<[I8, I32], CPred<"::carina::npu::isAddressable($_self)">,
                   "non-empty static tensor below 2 GiB">;
def NPU_Map : NPU_MapOf<[I8, I32]>;
def NPU_NarrowMap : NPU_MapOf<[I8]>;
def NPU_WideMap : NPU_MapOf<[I32]>;

def NPU_ZeroPointAttr : DefaultValuedAttr<
    ConfinedAttr<NPU_IntAttr, [IntMinValue<-128>, IntMaxValue<127>]>, "0">;
def NPU_DoubleRoundingAttr : DefaultValuedAttr<NPU_RoundingAttr,
    "::carina::ethosu::Rounding::Double">;

class NPU_GraphOp<string mnemonic, list<Trait> traits = []>
    : NPU_Op<mnemonic, traits # [Pure]> {
  let hasVerifier = 1;
  string signature = "attr-dict `:` type($input) `->` type($result)";
}

def NPU_ConvOp : NPU_GraphOp<"conv"> {
  let summary = "Convolution, into 32-bit accumulators";
  let description = [{
    The weights are output x height x width x input, or height x width x
    channel for a depthwise convolution. Padding holds the input's zero point.

    ```mlir
    %0 = npu.conv %in <kernel = [3, 3], pad = [1, 1, 1, 1]> input_zp -128
        weights(dense<1> : tensor<16x3x3x8xi8>) bias(dense<0> : tensor<16xi32>)
        : tensor<32x32x8xi8> -> tensor<32x32x16xi32>
    ```
  }];
  let arguments = (ins NPU_NarrowMap:$input, NPU_WindowAttr:$window,
                       ElementsAttr:$weights, ElementsAttr:$bias,
                       NPU_ZeroPointAttr:$input_zp,
                       NPU_ZeroPointAttr:$weight_zp);
  let results = (outs NPU_WideMap:$result);
  let assemblyFormat = [{
    $input $window oilist(`input_zp` $input_zp | `weight_zp` $weight_zp)
    `weights` `(` $weights `)` `bias` `(` $bias `)`
  }] # signature;
  let extraClassDeclaration = [{
    bool isDepthwise() { return getWeights().getShapedType().getRank() == 3; }
  }];
}

def NPU_PoolOp : NPU_GraphOp<"pool"> {
  let summary = "Pooling";
  let description = [{
    - `max` keeps the input's type and has no zero point.
    - `sum` has no padding.
    - `average` has padding, and divides by the number of taps inside the
      input, rounding halves away from zero.
  }];
  let arguments = (ins NPU_PoolKindAttr:$kind, NPU_NarrowMap:$input,
                       NPU_WindowAttr:$window, NPU_ZeroPointAttr:$input_zp);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = "`` $kind $input $window (`input_zp` $input_zp^)?"
                       # signature;
}

def NPU_ReduceSumOp : NPU_GraphOp<"reduce_sum"> {
  let summary = "The sum over the channels";
  let arguments = (ins NPU_Map:$input);
  let results = (outs NPU_WideMap:$result);
  let assemblyFormat = "$input " # signature;
}

def NPU_ElementwiseOp : NPU_GraphOp<"elementwise"> {
  let summary = "An elementwise operation";
  let description = [{
    One operand may be broadcast. Results have 32 bits, except that `min` and
    `max` keep their operands' type. `mul` shifts its 64-bit product right by
    `shift`. It and `shr` round as `rounding` says.
  }];
  let arguments = (ins NPU_KernelKindAttr:$kind, Variadic<NPU_Map>:$inputs,
      DefaultValuedAttr<ConfinedAttr<NPU_CountAttr, [IntMaxValue<63>]>,
                        "0">:$shift,
      NPU_DoubleRoundingAttr:$rounding);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = [{
    `` $kind $inputs oilist(`shift` $shift | `rounding` `` $rounding) attr-dict
    `:` type($inputs) `->` type($result)
  }];
}

def NPU_RescaleOp : NPU_GraphOp<"rescale", [SameOperandsAndResultShape]> {
  let summary = "Multiplication by a fixed-point factor";
  let description = [{
    Computes `(input - input_zp) * multiplier / 2^shift + output_zp`, rounded
    and saturated. There is one factor, or one for each channel.
  }];
  let arguments = (ins NPU_Map:$input, DenseI32ArrayAttr:$multipliers,
                       DenseI8ArrayAttr:$shifts,
                       NPU_DoubleRoundingAttr:$rounding,
                       NPU_ZeroPointAttr:$input_zp,
                       NPU_ZeroPointAttr:$output_zp);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = [{
    $input `by` $multipliers `shift` $shifts
    oilist(`rounding` `` $rounding | `input_zp` $input_zp
           | `output_zp` $output_zp)
  }] # signature;
  let extraClassDeclaration = [{
    bool isPerChannel() { return getMultipliers().size() > 1; }
    /// The factor, if there is only one and it is a whole number.
    std::optional<int64_t> getWholeFactor();
  }];
}

def NPU_ClampOp : NPU_GraphOp<"clamp", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Clamping";
  let arguments = (ins NPU_NarrowMap:$input, NPU_IntAttr:$min,
                       NPU_IntAttr:$max);
  let results = (outs NPU_NarrowMap:$result);
  let assemblyFormat = "$input `from` $min `to` $max attr-dict `:` type($input)";
}

def NPU_TableOp : NPU_GraphOp<"table", [SameOperandsAndResultShape]> {
  let summary = "Entry `input + 128` of a table of 256";
  let arguments = (ins NPU_NarrowMap:$input, ElementsAttr:$entries);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = "$input `entries` `(` $entries `)`" # signature;
}

def NPU_PadOp : NPU_GraphOp<"pad"> {
  let summary = "Padding with a constant";
  let description = [{
    `amounts` holds what is added before and after each dimension.
  }];
  let arguments = (ins NPU_NarrowMap:$input,
      ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<6>,
          DenseArrayNonNegative<DenseI64ArrayAttr>]>:$amounts,
      NPU_ZeroPointAttr:$value);
  let results = (outs NPU_NarrowMap:$result);
  let assemblyFormat = "$input `by` $amounts (`value` $value^)?" # signature;
}

def NPU_ReshapeOp : NPU_GraphOp<"reshape", [
    SameOperandsAndResultElementType, AllElementCountsMatch<["input", "result"]>
  ]> {
  let summary = "The same elements under another shape, of any rank";
  let arguments = (ins NPU_Tensor:$input);
  let results = (outs NPU_Tensor:$result);
  let assemblyFormat = "$input " # signature;
  let hasFolder = 1;
  let hasVerifier = 0;
}

#endif // CARINA_DIALECT_NPU_IR_GRAPHOPS_TD
