//===- Passes.td - Passes of the clgpu dialect -------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_TRANSFORMS_PASSES_TD
#define CARINA_DIALECT_CLGPU_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class CLGPU_FunctionPass<string name> : Pass<name, "::mlir::func::FuncOp">;
class CLGPU_ModulePass<string name> : Pass<name, "::mlir::ModuleOp">;

class CLGPU_EnumOption<string name, string flag, string type, string default,
                       string description>
    : Option<name, flag, "::carina::clgpu::" # type,
             "::carina::clgpu::" # type # "::" # default, description,
             "::carina::clgpu::get" # type # "Values()">;

def FusePass : CLGPU_FunctionPass<"clgpu-fuse"> {
  let summary = "Merges maps into the layers before and after them";
  let description = [{
    A convolution or reduction takes in the map that alone reads its result,
    element for element. Other maps are copied to where they are read, unless
    that would repeat much work. A map that only moves elements becomes a view
    if they stay in order, and a constant if they are constant.
  }];
}

def SelectMethodsPass : CLGPU_FunctionPass<"clgpu-select-methods"> {
  let summary = "Decides how each layer is computed";
  let description = [{
    - A transposed convolution stays one layer (`direct`), becomes a product of
      matrices and a shuffle (`gemm`, if its window equals its stride), or
      becomes an ordinary convolution of an input with zeros put in
      (`upsample`).
    - A depthwise convolution loses its depth multiplier.
    - A product with one constant matrix becomes a convolution.
    - A 1x1 convolution sees all its pixels as one row.
    - A piece of a concatenation, or a result of the function, is copied if no
      layer can write it in place.
  }];
  let options = [CLGPU_EnumOption<"transposed", "transposed",
    "TransposedMethod", "Auto", "The method for transposed convolutions">];
}

def WinogradPass : CLGPU_FunctionPass<"clgpu-winograd"> {
  let summary = "Computes large 3x3 convolutions with fewer products";
  let description = [{
    A convolution of floats with constant 3x3 weights, a stride of 1, and enough
    channels and pixels becomes Winograd's F(4x4, 3x3) or F(2x2, 3x3): a map that
    transforms each patch, a product of matrices for each place in a patch, and
    a map that transforms them back and takes over the body.
  }];
  let options = [Option<"isHalf", "half", "bool", "false",
                        "Keep to F(2x2, 3x3), which f16 is precise enough for">];
}

def CompressWeightsPass : CLGPU_FunctionPass<"clgpu-compress-weights"> {
  let summary = "Stores floats that are small multiples of a step as bytes";
  let description = [{
    Front ends widen weights of 8 or 4 bits before floats meet them. Where each
    output channel of a convolution, or each row of a table that is gathered
    from, still has only such multiples, they become integers again. The body
    multiplies by the step. No weight changes by more than its last bits.
  }];
}

def NarrowStoragePass : CLGPU_FunctionPass<"clgpu-narrow-storage"> {
  let summary = "Stores weights and activations as f16";
  let description = [{
    The function's arguments and results stay `f32`, and so do the results of
    reductions and weights beyond the range of `f16`. Bodies do not change, so
    sums stay wide.
  }];
  let options = [ListOption<"kept", "keep", "int64_t",
    "The numbers, or else the lines, of operators whose results stay f32">];
}

def PackWeightsPass : CLGPU_FunctionPass<"clgpu-pack-weights"> {
  let summary = "Puts weights in the order in which kernels read them";
  let description = [{
    Constant weights become new constants, and others get a map. The order suits
    every tile, so all plans share one copy. Constant bytes become words of four
    input channels, or of eight where floats meet weights of four bits.
  }];
}

def CreatePlansPass : CLGPU_ModulePass<"clgpu-create-plans"> {
  let summary = "Copies the model for each class of device and each tier";
  let description = [{
    The copies have a `clgpu.plan` and are in order of preference. In a generic
    one, a map does the work of each convolution's body.

    Each family gets a specialised plan with all that suits it and the model:
    halves, dot products and images. The last plan of a class needs nothing.
  }];
  let options = [
    CLGPU_EnumOption<"deviceClasses", "device-class", "DeviceClasses", "Auto",
                     "The devices to plan for">,
    CLGPU_EnumOption<"tiers", "tiers", "Tiers", "Both", "The tiers to plan">,
    Option<"half", "half", "bool", "false", "Allow products in f16">,
    Option<"halfSums", "half-sums", "bool", "false", "Allow sums in f16 too">,
    CLGPU_EnumOption<"family", "gpu", "GPUFamily", "Auto",
                     "The GPUs to plan for">
  ];
}

def TilePass : CLGPU_FunctionPass<"clgpu-tile"> {
  let summary = "Divides each layer among work-items";
  let description = [{
    Merges the axes of maps and reductions where no index needs them apart, and
    gives every layer that has no tile one that suits the function's plan.
  }];
  let options = [CLGPU_EnumOption<"family", "gpu", "GPUFamily", "Auto",
    "The family of a specialised GPU plan that has none">];
}

def ApplyTuningPass : CLGPU_ModulePass<"clgpu-apply-tuning"> {
  let summary = "Replaces tiles with those that were measured on a device";
  let description = [{
    Each convolution of a specialised plan takes the tile that the file has for
    its kind, if there is one.
  }];
  let options = [Option<"path", "tuning", "std::string", "",
                        "The file that 'carina tune' has written">];
}

def StageLayersPass : CLGPU_FunctionPass<"clgpu-stage-layers"> {
  let summary = "Marks the layers that share a kernel with their users";
  let description = [{
    Where each row of a result needs only the same row of an earlier one, a
    work-group can keep that in local memory. A depthwise convolution so joins
    the 1x1 convolution after it. The reductions and maps of a softmax or
    normalisation join each other, and the products of an attention around them.
  }];
}

def OutlineKernelsPass : CLGPU_ModulePass<"clgpu-outline-kernels"> {
  let summary = "Turns layers into kernels and launches";
  let description = [{
    Expects plans with methods, packed weights and tiles. Each layer becomes a
    kernel and a launch that writes a `clgpu.alloc`; views and concatenations
    become offsets. The convolutions of a generic plan read their shapes from a
    table.
  }];
  let dependentDialects = [
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}

def ShareKernelsPass : CLGPU_ModulePass<"clgpu-share-kernels"> {
  let summary = "Runs a generic plan's maps and reductions on one kernel";
  let description = [{
    Assembles each of their kernels into a table of instructions, and launches a
    kernel that evaluates such tables. A kernel that has no such form, or needs
    too many registers, stays as it is.
  }];
  let dependentDialects = [
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}

def AlignAccessesPass : CLGPU_ModulePass<"clgpu-align-accesses"> {
  let summary = "Marks the vectors that a GPU can move in one access";
  let description = [{
    Follows the powers of two in addresses, from all launches of a kernel to its
    loads and stores. Only kernels of specialised GPU plans change.
  }];
}

def ReadImagesPass : CLGPU_ModulePass<"clgpu-read-images"> {
  let summary = "Reads operands through images, in plans that allow it";
  let description = [{
    An operand that is only ever loaded in aligned runs of four elements becomes
    an image on the same memory. Pointers into it become positions.
  }];
  let dependentDialects = ["::mlir::vector::VectorDialect"];
}

def DedupKernelsPass : CLGPU_ModulePass<"clgpu-dedup-kernels"> {
  let summary = "Merges equal kernels, and names each after its content";
  let description = [{
    A kernel has the same name in every model, so the cache of built programs
    can share it. Kernels that nothing launches are erased.
  }];
}

def ExpandKernelsPass : CLGPU_FunctionPass<"clgpu-expand-kernels"> {
  let summary = "Spells out what OpenCL C has no single expression for";
  let description = [{
    Gathers become scalar loads, stores of some lanes become narrower stores,
    and `clgpu.scale` becomes 64-bit arithmetic.
  }];
  let dependentDialects = [
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}

def AllocatePass : CLGPU_FunctionPass<"clgpu-allocate"> {
  let summary = "Places a plan's inputs and buffers in one arena";
  let description = [{
    Buffers that are never alive together may share bytes. Each has a margin for
    vector loads that begin or end outside it. Separate code checks the result.
  }];
}

#endif // CARINA_DIALECT_CLGPU_TRANSFORMS_PASSES_TD
