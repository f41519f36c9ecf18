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
  let description = [{
    The operands are buffers, inputs of the model and constants. The kernel gets
    a pointer to each, moved on by its number of elements in `starts`.

    A launch with a `table` runs a generic kernel, which gets the arena, the
    constants and the table. There the table is preceded by its length, and
    followed by the operands' byte offsets, complemented for constants.

    `products` counts a convolution's multiplications, for profiles.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel,
    Variadic<CLGPU_Storable>:$buffers, DenseI64ArrayAttr:$starts,
    CLGPU_SizesAttr:$grid, CLGPU_SizesAttr:$group,
    OptionalAttr<DenseI32ArrayAttr>:$table,
    DefaultValuedAttr<ConfinedAttr<CLGPU_IntAttr, [IntNonNegative]>, "0">:$products);
  let assemblyFormat = [{
    $kernel `(` $buffers `)` `starts` $starts `grid` $grid `group` $group
    (`table` $table^)? attr-dict `:` type($buffers)
  }];
  let hasVerifier = 1;
}

def CLGPU_GlobalIdOp : CLGPU_Op<"global_id", [Pure]> {
  let summary = "The work-item's position in the grid";
  let arguments = (ins
    ConfinedAttr<CLGPU_IntAttr, [IntNonNegative, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def CLGPU_PrivateOp : CLGPU_Op<"private"> {
  let summary = "An array that belongs to the work-item";
  let arguments = (ins ConfinedAttr<CLGPU_IntAttr, [IntPositive]>:$size);
  let results = (outs Res<CLGPU_Pointer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$size attr-dict `:` type($result)";
}

def CLGPU_AdvanceOp : CLGPU_Op<"advance", [Pure]> {
  let summary = "Moves a pointer on by elements, and may then change its type";
  let arguments = (ins CLGPU_Pointer:$pointer, I32:$index);
  let results = (outs CLGPU_Pointer:$result);
  let assemblyFormat = [{
    $pointer `[` $index `]` attr-dict `:` type($pointer) `->` type($result)
  }];
}

def CLGPU_LoadOp : CLGPU_Op<"load"> {
  let summary = "Loads and widens one element or a run, or gathers by a vector";
  let arguments = (ins Arg<CLGPU_Pointer, "", [MemRead]>:$pointer,
    AnyTypeOf<[I32, FixedVectorOfNonZeroRankOf<[I32]>]>:$index);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $pointer `[` $index `:` type($index) `]` attr-dict `:` type($pointer) `->`
    type($result)
  }];
  let hasVerifier = 1;
}

def CLGPU_StoreOp : CLGPU_Op<"store"> {
  let summary = "Narrows and stores a value, or at most its first `count` lanes";
  let arguments = (ins AnyType:$value,
    Arg<CLGPU_Pointer, "", [MemWrite]>:$pointer, I32:$index,
    Optional<I32>:$count);
  let assemblyFormat = [{
    $value `,` $pointer `[` $index `]` (`first` $count^)? attr-dict `:`
    type($value) `,` type($pointer)
  }];
  let hasVerifier = 1;
}

def CLGPU_DotOp : CLGPU_Op<"dot", [Pure]> {
  let summary = "The sum of four products of signed bytes";
  defvar Bytes = ConfinedType<FixedVectorOfLengthAndType<[4], [I8]>, [],
                              "vector<4xi8>", "::mlir::VectorType">;
  let arguments = (ins Bytes:$lhs, Bytes:$rhs);
  let results = (outs I32:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs)";
}

#endif // CARINA_DIALECT_CLGPU_IR_CLGPUOPS_TD
