//===- CLGPUBase.td - The dialect and its attributes -------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_IR_CLGPUBASE_TD
#define CARINA_DIALECT_CLGPU_IR_CLGPUBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def CLGPU_Dialect : Dialect {
  let name = "clgpu";
  let cppNamespace = "::carina::clgpu";
  let summary = "Neural networks on their way to OpenCL kernels";
  let description = [{
    The dialect has two levels.

    - **Layers** compute tensors. Each has a body that says how one element is
      computed from its coordinates `d0`, `d1` and so on. Bodies work in `f32`
      and `i32`, whatever type a tensor is stored in, and in `i64` for wider
      integers.
    - **Launches** run kernels on buffers. A kernel is a function with the
      attribute `clgpu.kernel`, written in `scf`, `arith`, `math`, `vector` and
      this dialect's pointers.

    A function with a `clgpu.plan` attribute is one way to run the model.

    A module without `clgpu.ir_version` is in version 1 of the dialect.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect"
  ];
  let hasOperationAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

class CLGPU_Op<string mnemonic, list<Trait> traits = []>
    : Op<CLGPU_Dialect, mnemonic, traits>;

def CLGPU_IntAttr
    : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}
def CLGPU_OffsetAttr
    : ConfinedAttr<CLGPU_IntAttr, [IntNonNegative, IntMaxValue<2147483647>]>;

class CLGPU_StorableOf<string name, string cppType> : Type<
  And<[CPred<"::llvm::isa<" # cppType # ">($_self)">,
       CPred<"::carina::clgpu::isStorable($_self)">]>,
  name # " of 1 to 2^29 - 1 elements of i1, i8, i16, i32, i48, i64, f16 or f32",
  cppType>;
def CLGPU_Tensor : CLGPU_StorableOf<"tensor", "::mlir::RankedTensorType">;
def CLGPU_Buffer : CLGPU_StorableOf<"memref", "::mlir::MemRefType">;
def CLGPU_Storable : CLGPU_StorableOf<"tensor or memref", "::mlir::ShapedType">;

class CLGPU_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::carina::clgpu";
}

def CLGPU_ConvKind : CLGPU_Enum<"ConvKind", "kind of convolution", [
  I32EnumAttrCase<"Standard", 0, "standard">,
  I32EnumAttrCase<"Depthwise", 1, "depthwise">,
  I32EnumAttrCase<"Transposed", 2, "transposed">,
  I32EnumAttrCase<"Matmul", 3, "matmul">]>;

def CLGPU_DeviceClass : CLGPU_Enum<"DeviceClass", "class of device", [
  I32EnumAttrCase<"CPU", 0, "cpu">, I32EnumAttrCase<"GPU", 1, "gpu">]>;

def CLGPU_Tier : CLGPU_Enum<"Tier", "tier of a plan", [
  I32EnumAttrCase<"Generic", 0, "generic">,
  I32EnumAttrCase<"Specialised", 1, "specialised">]>;

def CLGPU_Memory : CLGPU_Enum<"Memory", "what a pointer points into", [
  I32EnumAttrCase<"Input", 0, "in">, I32EnumAttrCase<"Output", 1, "out">,
  I32EnumAttrCase<"Private", 2, "private">,
  I32EnumAttrCase<"Local", 3, "local">, I32EnumAttrCase<"Image", 4, "image">]>;

def CLGPU_PlanAttr : AttrDef<CLGPU_Dialect, "Plan"> {
  let mnemonic = "plan";
  let summary = "What a function is compiled for";
  let description = [{
    A generic plan runs on kernels that all models share, and a specialised one
    on kernels made for its layers. It is right on every device that has what
    it needs, and a device of its `family` prefers it.

    `half` allows `cl_khr_fp16` arithmetic, and `halfSums` sums in it too. `dot`
    allows dot products of bytes, `images` reading through images, `matrices`
    `clgpu.matrix_product`, and `subGroups` the operations on sub-groups.
  }];
  let parameters = (ins EnumParameter<CLGPU_DeviceClass>:$deviceClass,
    EnumParameter<CLGPU_Tier>:$tier,
    DefaultValuedParameter<"bool", "false">:$half,
    DefaultValuedParameter<"bool", "false">:$dot,
    DefaultValuedParameter<"bool", "false">:$halfSums,
    DefaultValuedParameter<"bool", "false">:$images,
    DefaultValuedParameter<"bool", "false">:$matrices,
    DefaultValuedParameter<"bool", "false">:$subGroups,
    StringRefParameter<"", [{""}]>:$family);
  let assemblyFormat = [{
    `<` $deviceClass `,` $tier
    (`,` struct($half, $dot, $halfSums, $images, $matrices, $subGroups,
                $family)^)? `>`
  }];
}

def CLGPU_TileAttr : AttrDef<CLGPU_Dialect, "Tile"> {
  let mnemonic = "tile";
  let summary = "The share of a layer that one work-item computes";
  let description = [{
    A tile is `vectors` vectors of `lanes` elements along the result's last
    axis, by `pixels` positions along the axis before. A work-item of a
    convolution computes `repeat` tiles, one after another. With `acrossTerms`,
    the lanes of a reduction hold terms of one sum instead. A work-group is
    `groupWidth` by `groupHeight` work-items, or as suits the plan without them.
    `split` work-items share each sum, and join their parts in local memory.
  }];
  let parameters = (ins "int64_t":$lanes, "int64_t":$vectors, "int64_t":$pixels,
    DefaultValuedParameter<"int64_t", "1">:$repeat,
    DefaultValuedParameter<"bool", "false">:$acrossTerms,
    DefaultValuedParameter<"int64_t", "0">:$groupWidth,
    DefaultValuedParameter<"int64_t", "0">:$groupHeight,
    DefaultValuedParameter<"int64_t", "1">:$split);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def CLGPU_Pointer : TypeDef<CLGPU_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer";
  let parameters = (ins "::mlir::Type":$elementType,
    EnumParameter<CLGPU_Memory>:$memory);
  let assemblyFormat = "`<` $elementType `,` $memory `>`";
  let genVerifyDecl = 1;
}

#endif // CARINA_DIALECT_CLGPU_IR_CLGPUBASE_TD
