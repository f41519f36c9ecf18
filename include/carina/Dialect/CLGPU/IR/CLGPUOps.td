//===- CLGPUOps.td - Launches and kernels ------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_IR_CLGPUOPS_TD
#define CARINA_DIALECT_CLGPU_IR_CLGPUOPS_TD

include "carina/Dialect/CLGPU/IR/LayerOps.td"
include "mlir/IR/SymbolInterfaces.td"

def CLGPU_AllocOp : CLGPU_Op<"alloc"> {
  let summary = "A buffer in the arena, at a byte offset once it is allocated";
  let arguments = (ins OptionalAttr<CLGPU_OffsetAttr>:$offset);
  let results = (outs Res<CLGPU_Buffer, "", [MemAlloc]>:$buffer);
  let assemblyFormat = "(`at` $offset^)? attr-dict `:` type($buffer)";
}

def CLGPU_SizesAttr : ConfinedAttr<DenseI64ArrayAttr,
  [DenseArrayCount<3>, DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>;

def CLGPU_LaunchOp : CLGPU_Op<"launch",
    [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel, which writes its first operand";
  let useCustomPropertiesEncoding = 1;
  let description = [{
    The operands are buffers, inputs of the model and constants. The kernel gets
    a pointer to each, moved on by its number of elements in `starts`.

    A launch with a `table` runs a generic kernel, which gets the arena, the
    constants and the table. There the table is preceded by its length, and
    followed by the operands' byte offsets, complemented for constants.

    With `local_bytes`, it also gets so much local memory.

    `products` counts a convolution's multiplications, for profiles.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel,
    Variadic<CLGPU_Storable>:$buffers, DenseI64ArrayAttr:$starts,
    CLGPU_SizesAttr:$grid, CLGPU_SizesAttr:$group,
    OptionalAttr<DenseI32ArrayAttr>:$table,
    DefaultValuedAttr<ConfinedAttr<CLGPU_IntAttr, [IntNonNegative]>, "0">:$products,
    DefaultValuedAttr<CLGPU_OffsetAttr, "0">:$local_bytes);
  let assemblyFormat = [{
    $kernel `(` $buffers `)` `starts` $starts `grid` $grid `group` $group
    (`table` $table^)? attr-dict `:` type($buffers)
  }];
  let hasVerifier = 1;
}

class CLGPU_IdOp<string mnemonic, string text>
    : CLGPU_Op<mnemonic, [Pure]> {
  let summary = text;
  let arguments = (ins
    ConfinedAttr<CLGPU_IntAttr, [IntNonNegative, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def CLGPU_GlobalIdOp
    : CLGPU_IdOp<"global_id", "The work-item's position in the grid">;
def CLGPU_LocalIdOp
    : CLGPU_IdOp<"local_id", "The work-item's position in its group">;

def CLGPU_HiddenZeroOp : CLGPU_Op<"hidden_zero", [Pure]> {
  let summary = "A zero that the driver's compiler cannot see";
  let description = [{
    A loop that starts at it keeps its size, and so its registers. Mesa drops
    `#pragma unroll`, unrolls what has up to 32 turns, and then spills.
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

class CLGPU_ArrayOp<string mnemonic, string text> : CLGPU_Op<mnemonic> {
  let summary = text;
  let arguments = (ins ConfinedAttr<CLGPU_IntAttr, [IntPositive]>:$size);
  let results = (outs Res<CLGPU_Pointer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$size attr-dict `:` type($result)";
}

def CLGPU_PrivateOp
    : CLGPU_ArrayOp<"private", "An array that belongs to the work-item">;
def CLGPU_LocalOp
    : CLGPU_ArrayOp<"local", "An array that the work-group shares"> {
  let hasVerifier = 1;
}

def CLGPU_BarrierOp : CLGPU_Op<"barrier"> {
  let summary = "Waits for the work-group, and for its stores to local memory";
  let assemblyFormat = "attr-dict";
}

class CLGPU_SubGroupOp<string mnemonic, string text>
    : CLGPU_Op<"sub_group." # mnemonic, [Pure]> {
  let summary = text;
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def CLGPU_SubGroupIdOp
    : CLGPU_SubGroupOp<"id", "The sub-group's position in its group">;
def CLGPU_SubGroupCountOp
    : CLGPU_SubGroupOp<"count", "The number of sub-groups in the group">;
def CLGPU_SubGroupLaneOp
    : CLGPU_SubGroupOp<"lane", "The work-item's position in its sub-group">;

def CLGPU_SubGroupSumOp : CLGPU_Op<"sub_group.sum",
    [AllTypesMatch<["term", "result"]>]> {
  let summary = "The sum over the sub-group, all of which must reach it";
  let arguments = (ins AnyTypeOf<[I32, F32]>:$term);
  let results = (outs AnyTypeOf<[I32, F32]>:$result);
  let assemblyFormat = "$term attr-dict `:` type($result)";
}

def CLGPU_AdvanceOp : CLGPU_Op<"advance", [Pure]> {
  let summary = "Moves a pointer on by elements, and may then change its type";
  let arguments = (ins CLGPU_Pointer:$pointer, I32:$index);
  let results = (outs CLGPU_Pointer:$result);
  let assemblyFormat = [{
    $pointer `[` $index `]` attr-dict `:` type($pointer) `->` type($result)
  }];
}

def CLGPU_LoadOp : CLGPU_Op<"load",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Loads and widens one element or a run, or gathers by a vector";
  let description = [{
    An `aligned` run has a pointer and an index that are multiples of its size.
    No launch changes what it reads, so a load from an input has no effect.
  }];
  let arguments = (ins CLGPU_Pointer:$pointer,
    AnyTypeOf<[I32, FixedVectorOfNonZeroRankOf<[I32]>]>:$index,
    UnitAttr:$aligned);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $pointer `[` $index `:` type($index) `]` (`aligned` $aligned^)? attr-dict
    `:` type($pointer) `->` type($result)
  }];
  let hasVerifier = 1;
}

def CLGPU_StoreOp : CLGPU_Op<"store"> {
  let summary = "Narrows and stores a value, or at most its first `count` lanes";
  let arguments = (ins AnyType:$value,
    Arg<CLGPU_Pointer, "", [MemWrite]>:$pointer, I32:$index,
    Optional<I32>:$count, UnitAttr:$aligned);
  let assemblyFormat = [{
    $value `,` $pointer `[` $index `]` (`first` $count^)?
    (`aligned` $aligned^)? attr-dict `:` type($value) `,` type($pointer)
  }];
  let hasVerifier = 1;
}

def CLGPU_TexelOp : CLGPU_Op<"texel", [NoMemoryEffect]> {
  let summary = "Loads and widens four elements of an image, by their position";
  let arguments = (ins CLGPU_Pointer:$image, I32:$index);
  let results = (outs FixedVectorOfLengthAndType<[4], [F16, F32, I32]>:$result);
  let assemblyFormat = [{
    $image `[` $index `]` attr-dict `:` type($image) `->` type($result)
  }];
  let hasVerifier = 1;
}

def CLGPU_DotOp : CLGPU_Op<"dot", [Pure]> {
  let summary = "The sum of four products of bytes, added to `sum`";
  let description = [{
    The bytes are a vector or a word. They are signed, but for those of `rhs`
    with `is_unsigned`. The result must fit 32 bits, since some GPUs saturate.
  }];
  defvar Bytes = AnyTypeOf<[FixedVectorOfLengthAndType<[4], [I8]>, I32],
                           "vector<4xi8> or i32">;
  let arguments = (ins Bytes:$lhs, Bytes:$rhs, Optional<I32>:$sum,
    UnitAttr:$is_unsigned);
  let results = (outs I32:$result);
  let assemblyFormat = [{
    $lhs `,` (`unsigned` $is_unsigned^)? $rhs (`,` $sum^)? attr-dict `:`
    type($lhs) `,` type($rhs)
  }];
}

def CLGPU_MatrixProductOp : CLGPU_Op<"matrix_product",
    [AllTypesMatch<["sum", "result"]>]> {
  let summary = "An element of the product of two 4x4 matrices, added to `sum`";
  let description = [{
    Sixteen neighbours along the grid's first axis hold an element each of all
    three matrices, row by row, and must all reach the operation. With integer
    sums an element is four signed bytes, and elements multiply as in
    `clgpu.dot`.
  }];
  defvar Element = AnyTypeOf<[F32, I32, FixedVectorOfLengthAndType<[4], [I8]>]>;
  let arguments = (ins Element:$lhs, Element:$rhs, AnyTypeOf<[F32, I32]>:$sum);
  let results = (outs AnyTypeOf<[F32, I32]>:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $sum attr-dict `:` type($lhs) `,` type($rhs) `,` type($sum)
  }];
  let extraClassDeclaration = "static constexpr int64_t kSide = 4;";
  let hasVerifier = 1;
}

def CLGPU_Mul24Op : CLGPU_Op<"mul24", [Pure,
    AllTypesMatch<["lhs", "rhs", "result"]>]> {
  let summary = "The product of integers that fit 24 bits";
  defvar Words = AnyTypeOf<[I32, FixedVectorOfNonZeroRankOf<[I32]>]>;
  let arguments = (ins Words:$lhs, Words:$rhs);
  let results = (outs Words:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$lhs, "::mlir::Value":$rhs),
                            "build($_builder, $_state, lhs.getType(), lhs, rhs);">];
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

#endif // CARINA_DIALECT_CLGPU_IR_CLGPUOPS_TD
