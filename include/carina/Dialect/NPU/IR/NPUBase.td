//===- NPUBase.td - The dialect and its enums --------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_NPUBASE_TD
#define CARINA_DIALECT_NPU_IR_NPUBASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def NPU_Dialect : Dialect {
  let name = "npu";
  let cppNamespace = "::carina::npu";
  let summary = "Neural networks on their way to Ethos-U command streams";
  let description = [{
    The dialect has four levels, and a function is at one of them at a time.

    - **Graph**: operations on tensors, shaped like the hardware's. `npu.pass`
      groups those that are one hardware operation, or one chain of them.
    - **Schedule**: each pass has a `#npu.schedule` and a `#npu.storage`, and
      `npu.cascade` groups the passes that run stripe by stripe.
    - **Buffers**: hardware operations and transfers on views of buffers.
    - **Commands**: register writes, in an `npu.program`.

    The module's `npu.target` attribute describes the hardware, and its
    `npu.ir_version` says in which version of the dialect it was written.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    void registerAttributes();
    void registerTypes();
  }];
}

class NPU_Op<string mnemonic, list<Trait> traits = []>
    : Op<NPU_Dialect, mnemonic, traits>;

def NPU_IntAttr
    : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}
def NPU_CountAttr : ConfinedAttr<NPU_IntAttr, [IntNonNegative]>;
// Leaves room to add sizes and offsets without overflow.
def NPU_BytesAttr
    : ConfinedAttr<NPU_IntAttr, [IntNonNegative, IntMaxValue<1099511627775>]>;

//===----------------------------------------------------------------------===//
// Enums. They are declared in plain C++, for code that does not use MLIR.
//===----------------------------------------------------------------------===//

class NPU_Case<string symbol, int value, string keyword>
    : I32EnumAttrCase<symbol, value, keyword>;

class NPU_Enum<string ns, string name, string summary,
               list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::carina::" # ns;
  let genSpecializedAttr = 0;
}

class NPU_EnumAttr<EnumInfo info, string mnemonic>
    : EnumAttr<NPU_Dialect, info, mnemonic> {
  let cppNamespace = NPU_Dialect.cppNamespace;
  let assemblyFormat = "`<` $value `>`";
}

def NPU_KernelKind : NPU_Enum<"ethosu", "KernelKind", "hardware operation", [
  NPU_Case<"Conv", 0, "conv">, NPU_Case<"Depthwise", 1, "depthwise">,
  NPU_Case<"MaxPool", 2, "max_pool">, NPU_Case<"AveragePool", 3, "avg_pool">,
  NPU_Case<"ReduceSum", 4, "reduce_sum">, NPU_Case<"Mul", 5, "mul">,
  NPU_Case<"Add", 6, "add">, NPU_Case<"Sub", 7, "sub">,
  NPU_Case<"Min", 8, "min">, NPU_Case<"Max", 9, "max">,
  NPU_Case<"LeakyRelu", 10, "leaky_relu">, NPU_Case<"Abs", 11, "abs">,
  NPU_Case<"Clz", 12, "clz">, NPU_Case<"Shr", 13, "shr">,
  NPU_Case<"Shl", 14, "shl">,
  NPU_Case<"Asr", 15, "asr">,
  NPU_Case<"Lsr", 16, "lsr">,
  NPU_Case<"Div", 17, "div">,
  NPU_Case<"NotEqual", 18, "not_equal">,
  NPU_Case<"GreaterEqual", 19, "greater_equal">,
  NPU_Case<"Greater", 20, "greater">,
  NPU_Case<"And", 21, "and">,
  NPU_Case<"Or", 22, "or">,
  NPU_Case<"Xor", 23, "xor">,
  NPU_Case<"AndNot", 24, "and_not">,
  NPU_Case<"MinPool", 25, "min_pool">,
  NPU_Case<"ArgMax", 26, "argmax">,
  NPU_Case<"Bilinear", 27, "bilinear">,
  NPU_Case<"Nearest", 28, "nearest">,
  NPU_Case<"MatMul", 29, "matmul">,
  NPU_Case<"Transpose", 30, "transpose">,
  NPU_Case<"Reverse", 31, "reverse">,
  NPU_Case<"Gather", 32, "gather">,
  NPU_Case<"Scatter", 33, "scatter">]>;

def NPU_Layout : NPU_Enum<"ethosu", "Layout", "feature map layout", [
  NPU_Case<"NHWC", 0, "nhwc">, NPU_Case<"NHCWB16", 1, "nhcwb16">]>;

def NPU_Traversal : NPU_Enum<"ethosu", "Traversal", "weight traversal", [
  NPU_Case<"DepthFirst", 0, "depth_first">,
  NPU_Case<"PartKernel", 1, "part_kernel">,
  NPU_Case<"DepthFirstFast", 2, "depth_first_fast">,
  NPU_Case<"PartKernelFast", 3, "part_kernel_fast">,
  NPU_Case<"DepthFirstSparse", 4, "depth_first_sparse">,
  NPU_Case<"PartKernelSparse", 5, "part_kernel_sparse">,
  NPU_Case<"DepthFirstFastSparse", 6, "depth_first_fast_sparse">,
  NPU_Case<"PartKernelFastSparse", 7, "part_kernel_fast_sparse">]>;

def NPU_Rounding : NPU_Enum<"ethosu", "Rounding", "rounding mode", [
  NPU_Case<"Double", 0, "double">, NPU_Case<"Truncate", 1, "truncate">,
  NPU_Case<"Natural", 2, "natural">, NPU_Case<"Symmetric", 3, "symmetric">]>;

def NPU_Sigmoid : NPU_Enum<"ethosu", "Sigmoid", "built-in function", [
  NPU_Case<"None", 0, "none">, NPU_Case<"Logistic", 1, "logistic">,
  NPU_Case<"Tanh", 2, "tanh">]>;

def NPU_Buffering : NPU_Enum<"npu", "Buffering", "weight buffering", [
  NPU_Case<"None", 0, "none">, NPU_Case<"Single", 1, "single">,
  NPU_Case<"Double", 2, "double">]>;

def NPU_Fetched : NPU_Enum<"npu", "Fetched", "fetched constant", [
  NPU_Case<"Weights", 0, "weights">, NPU_Case<"Scales", 1, "scales">,
  NPU_Case<"Ifm", 2, "ifm">, NPU_Case<"Ifm2", 3, "ifm2">]>;

def NPU_MemorySpace : NPU_Enum<"npu", "MemorySpace", "memory space", [
  NPU_Case<"Constants", 0, "constants">, NPU_Case<"Arena", 1, "arena">,
  NPU_Case<"FastScratch", 2, "fast_scratch">, NPU_Case<"Tables", 3, "tables">,
  NPU_Case<"Chain", 4, "chain">]>;

def NPU_PoolKind : NPU_Enum<"npu", "PoolKind", "kind of pool", [
  NPU_Case<"Max", 0, "max">, NPU_Case<"Sum", 1, "sum">,
  NPU_Case<"Average", 2, "average">, NPU_Case<"Min", 3, "min">,
  NPU_Case<"ArgMax", 4, "argmax">]>;

#endif // CARINA_DIALECT_NPU_IR_NPUBASE_TD
