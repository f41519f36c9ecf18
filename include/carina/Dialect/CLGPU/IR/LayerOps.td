//===- LayerOps.td - Layers and their bodies ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_IR_LAYEROPS_TD
#define CARINA_DIALECT_CLGPU_IR_LAYEROPS_TD

include "carina/Dialect/CLGPU/IR/CLGPUBase.td"
include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def CLGPU_Layer : OpInterface<"Layer"> {
  let cppNamespace = "::carina::clgpu";
  let description = "An operation on tensors that becomes one launch.";
  let methods = [
    InterfaceMethod<"The region that yields an element of the result.",
      "::mlir::Region &", "getBody">,
    InterfaceMethod<"", "::mlir::TypedValue<::mlir::RankedTensorType>",
      "getOutput">,
    InterfaceMethod<"", "::carina::clgpu::TileAttr", "getTileAttr">,
    InterfaceMethod<"", "void", "setTileAttr",
      (ins "::carina::clgpu::TileAttr":$tile)>
  ];
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<int64_t> getShape() {
      return getOutput().getType().getShape();
    }
  }];
}

class CLGPU_LayerOp<string mnemonic>
    : CLGPU_Op<mnemonic, [CLGPU_Layer, Pure]> {
  let results = (outs CLGPU_Tensor:$output);
  let hasRegionVerifier = 1;
}

def CLGPU_CountsAttr : ConfinedAttr<DenseI64ArrayAttr,
  [DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>;

def CLGPU_MapOp : CLGPU_LayerOp<"map"> {
  let useCustomPropertiesEncoding = 1;
  let summary = "Computes each element of a tensor from its coordinates";
  let description = [{
    ```mlir
    %transposed = clgpu.map : tensor<4x2xf32> {
      %0 = clgpu.read %x[d1, d0] : tensor<2x4xf32>
      clgpu.yield %0 : f32
    }
    ```

    The elements of a `block`, which has a size for each axis, share much of
    their work. One work-item may compute them all, and then leaves out products
    with a constant zero.
  }];
  let arguments = (ins OptionalAttr<CLGPU_TileAttr>:$tile,
    OptionalAttr<CLGPU_CountsAttr>:$block);
  let hasVerifier = 1;
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "(`tile` $tile^)? attr-dict `:` type($output) $body";
}

def CLGPU_ReduceOp : CLGPU_LayerOp<"reduce"> {
  let summary = "Combines many terms for each element";
  let description = [{
    The first region yields a term. Its coordinates are those of the result,
    followed by one for each of the `extents`. The body gets the combined terms
    and finishes the element. Pooling is a reduction too.
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind,
    CLGPU_CountsAttr:$extents, OptionalAttr<CLGPU_TileAttr>:$tile);
  let regions = (region SizedRegion<1>:$term, SizedRegion<1>:$body);
  let assemblyFormat = [{
    $kind `over` $extents (`tile` $tile^)? attr-dict `:` type($output) $term
    `then` $body
  }];
}

def CLGPU_PairAttr : ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>;

def CLGPU_ConvOp : CLGPU_LayerOp<"conv"> {
  let useCustomPropertiesEncoding = 1;
  let summary = "Sums products of an NHWC image and weights";
  let description = [{
    The body gets the sum and finishes the element. `padding` is that of the top
    and the left, of the result if the kind is `transposed`. Whatever lies
    outside the input counts as its zero point. Sums of integers are `i64` if
    the body takes that type.

    | Kind | Weights | Packed |
    |---|---|---|
    | `standard`, `transposed` | O x KH x KW x I | O/16 x KH x KW x I x 16 |
    | `depthwise` | KH x KW x I x M | O/16 x KH x KW x 1 x 16 |
    | `matmul` | N x I x O, a matrix for each image | never |

    With `weight_bits` of 4 or 8, packed weights are `i32` words. Each has as
    many input channels as fit, the first in its lowest bits, and the last word
    is filled up with the zero point. Floats may be multiplied by integers.
  }];
  let arguments = (ins CLGPU_ConvKind:$kind, CLGPU_Tensor:$input,
    CLGPU_Tensor:$weights, CLGPU_PairAttr:$strides, CLGPU_PairAttr:$dilations,
    CLGPU_PairAttr:$padding,
    DefaultValuedAttr<CLGPU_IntAttr, "0">:$input_zp,
    DefaultValuedAttr<CLGPU_IntAttr, "0">:$weight_zp,
    OptionalAttr<CLGPU_TileAttr>:$tile,
    DefaultValuedAttr<CLGPU_IntAttr, "0">:$weight_bits);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $kind $input `,` $weights `strides` $strides `dilations` $dilations
    `padding` $padding (`tile` $tile^)? attr-dict `:` type($input) `,`
    type($weights) `->` type($output) $body
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The output channels that packed weights keep side by side.
    static constexpr int64_t kBlockChannels = 16;

    bool isPacked() { return getWeights().getType().getRank() == 5; }
    /// The input channels in one element of the weights.
    int64_t getWordChannels() {
      return getWeightBits() ? 32 / getWeightBits() : 1;
    }
    ::mlir::Type getSumType() { return getBody().getArgument(0).getType(); }
    /// The height and width of the window.
    std::array<int64_t, 2> getWindow();
  }];
}

def CLGPU_ViewOp : CLGPU_Op<"view", [Pure]> {
  let summary = "A run of a tensor's elements under another shape";
  let arguments = (ins CLGPU_Tensor:$source,
    DefaultValuedAttr<CLGPU_OffsetAttr, "0">:$start);
  let results = (outs CLGPU_Tensor:$output);
  let assemblyFormat = [{
    $source (`from` $start^)? attr-dict `:` type($source) `->` type($output)
  }];
  let hasVerifier = 1;
}

def CLGPU_ConcatOp : CLGPU_Op<"concat", [Pure]> {
  let summary = "Tensors that their layers write side by side";
  let arguments = (ins Variadic<CLGPU_Tensor>:$pieces, CLGPU_OffsetAttr:$axis);
  let results = (outs CLGPU_Tensor:$output);
  let assemblyFormat = [{
    $pieces `along` $axis attr-dict `:` type($pieces) `->` type($output)
  }];
  let hasVerifier = 1;
}

defvar CLGPU_InLayer = ParentOneOf<["MapOp", "ReduceOp", "ConvOp"]>;

def CLGPU_ReadOp : CLGPU_Op<"read", [Pure, CLGPU_InLayer,
    TypesMatchWith<"the result is the element, widened", "tensor", "result",
                   "::carina::clgpu::getComputeType($_self)">]> {
  let summary = "An element of a tensor, as an `f32` or sign-extended";
  let description = [{
    `offset` moves on from the coordinates by so many elements. A read outside
    the tensor is harmless and gives any value.
  }];
  let arguments = (ins CLGPU_Tensor:$tensor, AffineMapAttr:$coordinates,
    Optional<I32>:$offset);
  let results = (outs AnyTypeOf<[F32, I32, I64]>:$result);
  let assemblyFormat = [{
    $tensor `` custom<Coordinates>($coordinates) (`+` $offset^)? attr-dict `:`
    type($tensor)
  }];
  let hasVerifier = 1;
}

def CLGPU_IndexOp : CLGPU_Op<"index", [Pure, CLGPU_InLayer]> {
  let summary = "A function of the coordinates";
  let arguments = (ins AffineMapAttr:$coordinates);
  let results = (outs I32:$result);
  let assemblyFormat = "custom<Coordinates>($coordinates) attr-dict";
  let hasVerifier = 1;
}

def CLGPU_ScaleOp : CLGPU_Op<"scale", [Pure,
    AllTypesMatch<["value", "multiplier", "shift", "result"]>]> {
  let summary = "A 64-bit product, shifted right with rounding";
  let description = "TOSA's `apply_scale_32`, which also takes a shift of 0.";
  defvar Words = AnyTypeOf<[I32, FixedVectorOfNonZeroRankOf<[I32]>]>;
  let arguments = (ins Words:$value, Words:$multiplier, Words:$shift,
    UnitAttr:$round_twice);
  let results = (outs Words:$result);
  let assemblyFormat = [{
    $value `,` $multiplier `,` $shift (`round_twice` $round_twice^)? attr-dict
    `:` type($result)
  }];
}

def CLGPU_YieldOp : CLGPU_Op<"yield", [Pure, Terminator, CLGPU_InLayer]> {
  let summary = "Ends a body with a value that fits the tensor's type";
  let arguments = (ins AnyTypeOf<[F32, I32, I64]>:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

#endif // CARINA_DIALECT_CLGPU_IR_LAYEROPS_TD
