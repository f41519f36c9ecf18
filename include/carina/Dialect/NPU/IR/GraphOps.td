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

class NPU_AnyRankOf<list<Type> types>
    : NPU_TensorOf<types, CPred<"::carina::npu::isAddressable($_self)">,
                   "non-empty static tensor below 2 GiB">;

def NPU_Tensor : NPU_AnyRankOf<[I8, I16, I32]>;
def NPU_Map : NPU_MapOf<[I8, I16, I32]>;
def NPU_NarrowMap : NPU_MapOf<[I8, I16]>;
def NPU_WideMap : NPU_MapOf<[I32]>;
// 48-bit accumulators are never stored: a rescale must fuse with their source.
def NPU_AccumulatorMap : NPU_MapOf<[I32, I<48>]>;
def NPU_AnyMap : NPU_MapOf<[I8, I16, I32, I<48>]>;
def NPU_AnyTensor : NPU_AnyRankOf<[I8, I16, I32, I<48>]>;
// What an application or a CPU operator may hand over.
def NPU_HostTensor : RankedTensorOf<[AnyInteger, AnyFloat],
    [CPred<"::carina::npu::getTensorBytes($_self).has_value()">],
    "static tensor below 2 GiB">;

def NPU_ZeroPointAttr : DefaultValuedAttr<
    ConfinedAttr<NPU_IntAttr, [IntMinValue<-32768>, IntMaxValue<32767>]>, "0">;
def NPU_DoubleRoundingAttr : DefaultValuedAttr<NPU_RoundingAttr,
    "::carina::ethosu::Rounding::Double">;

class NPU_GraphOp<string mnemonic, list<Trait> traits = []>
    : NPU_Op<mnemonic, traits # [Pure]> {
  let hasVerifier = 1;
  string signature = "attr-dict `:` type($input) `->` type($result)";
}

def NPU_ConvOp : NPU_GraphOp<"conv"> {
  let summary = "Convolution";
  let description = [{
    The weights are output x height x width x input, or height x width x
    channel for a depthwise convolution. Padding holds the input's zero point.
    The result has 32 bits for an 8-bit input, and else 48. The bias has 32 or 64.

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
  let results = (outs NPU_AccumulatorMap:$result);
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
    - `max` and `min` keep the input's type and have no zero point. Only they
      may have 32-bit inputs.
    - `argmax` gives the column of the first maximum within a window of one row.
    - `sum` has no padding.
    - `average` has padding, and divides by the number of taps inside the
      input, rounding halves away from zero.
  }];
  let arguments = (ins NPU_PoolKindAttr:$kind, NPU_Map:$input,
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
    One operand may be broadcast. Results have 32 bits, except that `min`,
    `max`, `asr` and the bitwise kinds keep their operands' type. `mul`, `add` and
    `sub` shift their exact result right by `shift`. They and `shr` round as
    `rounding` says, `asr` rounds down, and `div` toward zero. A comparison gives
    -1 or 0.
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
  let hasCanonicalizeMethod = 1;
}

def NPU_MatMulOp : NPU_GraphOp<"matmul"> {
  let summary = "The products of the pixels of two maps";
  let description = [{
    Channel n of a result is the dot product of that pixel of `lhs` with pixel n
    of a row of `rhs`. Each row of `rhs` serves equally many rows of `lhs`, in
    turn. The result has 32 bits for 8-bit inputs, and else 48.

    ```mlir
    // Three heads of attention, with 64 features for each of 197 tokens.
    %2 = npu.matmul %0, %1 lhs_zp -3
        : tensor<3x197x64xi8>, tensor<3x197x64xi8> -> tensor<3x197x197xi32>
    ```
  }];
  let arguments = (ins NPU_NarrowMap:$lhs, NPU_NarrowMap:$rhs,
                       NPU_ZeroPointAttr:$lhs_zp, NPU_ZeroPointAttr:$rhs_zp);
  let results = (outs NPU_AccumulatorMap:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs oilist(`lhs_zp` $lhs_zp | `rhs_zp` $rhs_zp) attr-dict
    `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
}

def NPU_ResizeOp : NPU_GraphOp<"resize"> {
  let summary = "Resizing";
  let description = [{
    Pixels beyond the input repeat its edge. `nearest` keeps the input's type.
    `bilinear` gives 32-bit sums, whose weights add up to the window's units.
  }];
  let arguments = (ins NPU_KernelKindAttr:$kind, NPU_NarrowMap:$input,
                       NPU_WindowAttr:$window);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = "`` $kind $input $window " # signature;
}

def NPU_TransposeOp
    : NPU_GraphOp<"transpose", [SameOperandsAndResultElementType]> {
  let summary = "Exchanges columns and channels";
  let description = "Strides make any other permutation of this one.";
  let arguments = (ins NPU_Map:$input);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = "$input " # signature;
}

def NPU_ReverseOp
    : NPU_GraphOp<"reverse", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Reverses the channels";
  let arguments = (ins NPU_NarrowMap:$input);
  let results = (outs NPU_NarrowMap:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

class NPU_IndexedOp<string mnemonic> : NPU_GraphOp<mnemonic, [
    AllElementTypesMatch<["values", "result"]>
  ]> {
  let arguments = (ins NPU_Map:$values, NPU_WideMap:$indices);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = [{
    $values `by` $indices attr-dict
    `:` type($values) `,` type($indices) `->` type($result)
  }];
}

def NPU_GatherOp : NPU_IndexedOp<"gather"> {
  let summary = "Picks pixels from each row";
  let description = [{
    `indices` has one pixel in each row, whose channels name columns of `values`.
  }];
}

def NPU_ScatterOp : NPU_IndexedOp<"scatter"> {
  let summary = "Replaces pixels in each row";
  let description = [{
    `indices` is as for a gather. A row of `values` holds the old pixels, and
    behind them a new one for each index.
  }];
}

def NPU_LeakyReluOp
    : NPU_GraphOp<"leaky_relu", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Multiplies negative values by `multiplier / 2^shift`";
  let arguments = (ins NPU_MapOf<[I16]>:$input,
      ConfinedAttr<NPU_CountAttr, [IntMaxValue<2147483647>]>:$multiplier,
      ConfinedAttr<NPU_CountAttr, [IntMaxValue<63>]>:$shift,
      NPU_DoubleRoundingAttr:$rounding);
  let results = (outs NPU_MapOf<[I16]>:$result);
  let assemblyFormat = [{
    $input `by` $multiplier `shift` $shift (`rounding` `` $rounding^)? attr-dict
    `:` type($input)
  }];
  let hasVerifier = 0;
}

def NPU_SigmoidOp
    : NPU_GraphOp<"sigmoid", [AllTypesMatch<["input", "result"]>]> {
  let summary = "The hardware's own logistic function or tanh";
  let description = [{
    `input * multiplier / 2^shift`, with halves rounded up, is the argument in
    steps of 1/12288. The result has 15 fraction bits. Both functions interpolate
    between 256 points, as TFLite's 16-bit kernels do.
  }];
  let arguments = (ins NPU_SigmoidAttr:$kind, NPU_MapOf<[I16]>:$input,
      ConfinedAttr<NPU_CountAttr, [IntMaxValue<2147483647>]>:$multiplier,
      ConfinedAttr<NPU_CountAttr, [IntMaxValue<63>]>:$shift);
  let results = (outs NPU_MapOf<[I16]>:$result);
  let assemblyFormat = [{
    `` $kind $input `by` $multiplier `shift` $shift attr-dict `:` type($input)
  }];
}

def NPU_RescaleOp : NPU_GraphOp<"rescale", [SameOperandsAndResultShape]> {
  let summary = "Multiplication by a fixed-point factor";
  let description = [{
    Computes `(input - input_zp) * multiplier / 2^shift + output_zp`, rounded
    and saturated. There is one factor, or one for each channel.
  }];
  let arguments = (ins NPU_AnyMap:$input, DenseI32ArrayAttr:$multipliers,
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
  let hasCanonicalizeMethod = 1;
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
  let hasCanonicalizeMethod = 1;
}

def NPU_TableOp : NPU_GraphOp<"table", [SameOperandsAndResultShape]> {
  let summary = "A table lookup";
  let description = [{
    An 8-bit input selects entry `input + 128` of 256, which have 8 or 32 bits.
    A 16-bit input has 512 pairs of a 16-bit base and slope. With
    `u = input + 32768` and pair `u >> 7`, it gives
    `base + ((slope * (u & 127) + 64) >> 7)`, or in 32 bits
    `(base << 7) + slope * (u & 127)`.
  }];
  let arguments = (ins NPU_NarrowMap:$input, ElementsAttr:$entries);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = "$input `entries` `(` $entries `)`" # signature;
  let hasCanonicalizeMethod = 1;
}

def NPU_FlipSignOp
    : NPU_GraphOp<"flip_sign", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Inverts the top bit";
  let description = [{
    Turns an unsigned value into a signed one whose zero point is lower by half
    the range, or back. The hardware does so by reading or writing unsigned.
  }];
  let arguments = (ins NPU_NarrowMap:$input);
  let results = (outs NPU_NarrowMap:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
  let hasCanonicalizeMethod = 1;
  let hasFolder = 1;
  let hasVerifier = 0;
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
  let arguments = (ins NPU_AnyTensor:$input);
  let results = (outs NPU_AnyTensor:$result);
  let assemblyFormat = "$input " # signature;
  let hasCanonicalizeMethod = 1;
  let hasFolder = 1;
  let hasVerifier = 0;
}

def NPU_ExtractOp
    : NPU_GraphOp<"extract", [SameOperandsAndResultElementType]> {
  let summary = "A strided part of a tensor";
  let description = [{
    Slices, steps and swapped axes are all of this form, and with a stride of 0
    so are repetitions. Strides are not negative.

    ```mlir
    // Every second column.
    %1 = npu.extract %0 <strides = [128, 32]>
        : tensor<8x8x16xi8> -> tensor<8x4x16xi8>
    ```
  }];
  let arguments = (ins NPU_Tensor:$input, NPU_AccessAttr:$position);
  let results = (outs NPU_Map:$result);
  let assemblyFormat = "$input $position " # signature;
  let extraClassDeclaration = [{
    Access getAccess() { return getPosition().getAccess(getMapShape(*this)); }
    /// Makes a reshape, or nothing, if `access` is all of `input`.
    static mlir::Value createOrReshape(mlir::OpBuilder &builder,
                                       mlir::Location loc, mlir::Value input,
                                       const Access &access);
  }];
}

def NPU_AssembleOp
    : NPU_GraphOp<"assemble", [SameOperandsAndResultElementType]> {
  let summary = "A tensor made of strided pieces";
  let description = [{
    The pieces cover each element once. This operation stays between the passes
    and costs nothing: the pass that makes a piece writes it in its place.

    ```mlir
    // A concatenation of channels.
    %2 = npu.assemble %0, %1 at [#npu.access<strides = [192, 24]>,
                                 #npu.access<offset = 16, strides = [192, 24]>]
        : tensor<8x8x16xi8>, tensor<8x8x8xi8> -> tensor<8x8x24xi8>
    ```
  }];
  let arguments = (ins Variadic<NPU_AnyMap>:$pieces,
      TypedArrayAttrBase<NPU_AccessAttr, "array of accesses">:$accesses);
  let results = (outs NPU_AnyTensor:$result);
  let assemblyFormat = [{
    $pieces `at` $accesses attr-dict `:` type($pieces) `->` type($result)
  }];
  let hasCanonicalizeMethod = 1;
  let extraClassDeclaration = [{
    Access getAccess(unsigned piece) {
      return llvm::cast<AccessAttr>(getAccesses()[piece])
          .getAccess(getMapShape(getOperand(piece)));
    }
  }];
}

def NPU_HostOp : NPU_Op<"host"> {
  let summary = "An operator that the CPU runs between two command streams";
  let description = [{
    `payload` says what it is, and no pass looks into it. It stays on tensors at
    every level. At the command level, `offsets` places its results in the arena.
  }];
  let arguments = (ins Variadic<NPU_HostTensor>:$inputs, DictionaryAttr:$payload,
                       OptionalAttr<DenseI64ArrayAttr>:$offsets);
  let results = (outs Variadic<NPU_HostTensor>:$outputs);
  let assemblyFormat = [{
    `(` $inputs `)` (`to` $offsets^)? `payload` `(` $payload `)` attr-dict
    `:` functional-type($inputs, $outputs)
  }];
  let hasVerifier = 1;
}

#endif // CARINA_DIALECT_NPU_IR_GRAPHOPS_TD
