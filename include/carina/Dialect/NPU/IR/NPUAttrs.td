//===- NPUAttrs.td - Attributes of the npu dialect ---------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_NPUATTRS_TD
#define CARINA_DIALECT_NPU_IR_NPUATTRS_TD

include "carina/Dialect/NPU/IR/NPUBase.td"

def NPU_KernelKindAttr : NPU_EnumAttr<NPU_KernelKind, "kernel_kind">;
def NPU_PoolKindAttr : NPU_EnumAttr<NPU_PoolKind, "pool_kind">;
def NPU_RoundingAttr : NPU_EnumAttr<NPU_Rounding, "rounding">;
def NPU_SigmoidAttr : NPU_EnumAttr<NPU_Sigmoid, "sigmoid">;

class NPU_Attr<string name, string keyword> : AttrDef<NPU_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

class NPU_IntParam<string default = "0">
    : DefaultValuedParameter<"int64_t", default>;
class NPU_ListParam<string default>
    : DefaultValuedParameter<"::mlir::DenseI64ArrayAttr",
        "::mlir::DenseI64ArrayAttr::get($_ctxt, {" # default # "})">;
class NPU_EnumParam<EnumInfo info, string default> : EnumParameter<info> {
  let defaultValue = info.cppType # "::" # default;
}
def NPU_FlagParam : DefaultValuedParameter<"bool", "false"> {
  let printer = [{ $_printer << ($_self ? "true" : "false") }];
}

def NPU_TargetAttr : NPU_Attr<"Target", "target"> {
  let summary = "An accelerator and its memories";
  let description = [{
    The system configuration and the memory mode are looked up in `config`, the
    text of an .ini file, and then among the built-in ones. Without a name, the
    accelerator's default is taken.

    ```mlir
    #npu.target<accelerator = "ethos-u55-128", memory_mode = "Shared_Sram">
    ```
  }];
  let parameters = (ins StringRefParameter<>:$accelerator,
                        StringRefParameter<"", [{""}]>:$system_config,
                        StringRefParameter<"", [{""}]>:$memory_mode,
                        StringRefParameter<"", [{""}]>:$config);
  let builders = [AttrBuilder<(ins
      "const ::carina::ethosu::Accelerator &":$accelerator,
      "const ::carina::ethosu::System &":$system)>];
  let extraClassDeclaration = [{
    const ethosu::Accelerator &getHardware() const;
    ethosu::System getSystem() const;
  }];
}

def NPU_WindowAttr : NPU_Attr<"Window", "window"> {
  let summary = "The window of a convolution, pool or resize";
  let description = [{
    Pairs are (y, x), and `pad` is (top, bottom, left, right). The result may end
    before the windows have used up the input.

    A resize counts in parts of a pixel: output i lies at
    `(i * stride + offset) / unit`, between the two pixels of its kernel.
  }];
  let parameters = (ins NPU_ListParam<"1, 1">:$kernel,
                        NPU_ListParam<"1, 1">:$stride,
                        NPU_ListParam<"1, 1">:$dilation,
                        NPU_ListParam<"0, 0, 0, 0">:$pad,
                        NPU_ListParam<"1, 1">:$unit,
                        NPU_ListParam<"0, 0">:$offset);
  let builders = [AttrBuilder<(ins CArg<"::carina::ethosu::Axis", "{}">:$y,
      CArg<"::carina::ethosu::Axis", "{}">:$x,
      CArg<"::std::array<int64_t, 4>", "{}">:$pad,
      CArg<"::std::array<int64_t, 2>", "{}">:$offset)>];
  let extraClassDeclaration = [{
    /// `axis` is 0 for y and 1 for x.
    ethosu::Axis getAxis(int axis) const {
      return {getKernel()[axis], getStride()[axis], getDilation()[axis],
              getUnit()[axis]};
    }
    Reach getReach(int axis, int64_t inputSize) const {
      return {getStride()[axis], getAxis(axis).getExtent(),
              getPad()[2 * axis] - getOffset()[axis], inputSize,
              getUnit()[axis]};
    }
    int64_t getOutputSize(int axis, int64_t inputSize) const;
    bool hasPadding() const;
  }];
}

def NPU_AccessAttr : NPU_Attr<"Access", "access"> {
  let summary = "Where a feature map lies among the elements of a tensor";
  let description = [{
    Element (y, x, c) of the map is element
    `offset + y * strides[0] + x * strides[1] + c` of the row-major tensor.
  }];
  let parameters = (ins NPU_IntParam<>:$offset,
                        "::mlir::DenseI64ArrayAttr":$strides);
  let builders = [AttrBuilder<(ins "const Access &":$access)>];
  let extraClassDeclaration = [{
    Access getAccess(ethosu::Shape shape) const {
      return {shape, getOffset(), getStrides()[0], getStrides()[1]};
    }
  }];
}

def NPU_BlockingAttr : NPU_Attr<"Blocking", "blocking"> {
  let summary = "The OFM block, and the order and coding of the weights";
  let description = [{
    On an Ethos-U85, the block also picks the micro-block: the first that divides
    it. A block of one column lets a pointwise operation on one column take its
    rows for columns.
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$block,
                        NPU_EnumParam<NPU_Traversal, "DepthFirst">:$traversal);
  let assemblyFormat = "`<` $block (`,` $traversal^)? `>`";
  let extraClassDeclaration = [{
    ethosu::Shape getShape() const {
      return {getBlock()[0], getBlock()[1], getBlock()[2]};
    }
  }];
}

def NPU_ScheduleAttr : NPU_Attr<"Schedule", "schedule"> {
  let summary = "How a pass is cut into hardware operations";
  let description = [{
    - `stripe` and `slice`: the most rows and channels in one operation. By
      default, all.
    - `buffering`: whether the weights are read where they are, or brought into
      one SRAM buffer, or into two in turn.
    - `prefetch`: the first weights arrive while the operation before runs.
    - `in_place`: the operand whose buffer the result takes over.
    - `overwrites`: an operand whose consumed rows the last `overlap` bytes of
      the result may overwrite. In a cascade, that is the cascade's result.
    - `upward`: the stripes, of the whole cascade if this pass ends one, run from
      the bottom to the top. It is then the result's first bytes that overlap.
  }];
  let parameters = (ins "BlockingAttr":$blocking,
                        NPU_IntParam<>:$stripe, NPU_IntParam<>:$slice,
                        NPU_EnumParam<NPU_Buffering, "None">:$buffering,
                        NPU_FlagParam:$prefetch,
                        OptionalParameter<"std::optional<unsigned>">:$in_place,
                        OptionalParameter<"std::optional<unsigned>">:$overwrites,
                        NPU_IntParam<>:$overlap, NPU_FlagParam:$upward);
}

def NPU_FetchAttr : NPU_Attr<"Fetch", "fetch"> {
  let summary = "A copy in SRAM from which a pass reads a constant";
  let description = [{
    A pass lists these in `npu.fetches`, and bufferization hands each to the
    first operation of its depth `slice`. The transfer runs beside the operation
    that stands `lead` places before that one, or with 0 is waited for. With
    `kept`, the copy that an earlier pass has made of the same bytes serves
    again.

    ```mlir
    npu.fetches = [#npu.fetch<weights, slice = 1, lead = 3>,
                   #npu.fetch<scales, kept = true>]
    ```
  }];
  let parameters = (ins EnumParameter<NPU_Fetched>:$what,
                        NPU_IntParam<>:$slice, NPU_IntParam<>:$lead,
                        NPU_FlagParam:$kept);
  let assemblyFormat = "`<` $what (`,` struct($slice, $lead, $kept)^)? `>`";
}

def NPU_BandAttr : NPU_Attr<"Band", "band"> {
  let summary = "How far a streamed input or output has come";
  let description = [{
    The first `end` bytes of the function's argument or result number `index`
    have passed through a `ring` of so many bytes, at `offset` in the arena.
  }];
  let parameters = (ins "int64_t":$index, "int64_t":$offset, "int64_t":$ring,
                        "int64_t":$end);
  let assemblyFormat = "`<` struct(params) `>`";
}

def NPU_StorageAttr : NPU_Attr<"Storage", "storage"> {
  let summary = "Where the result of a pass is kept";
  let description = [{
    With `rolling`, only that many rows are held at a time, and the pass is in
    one cascade with its readers.
  }];
  let parameters = (ins NPU_EnumParam<NPU_MemorySpace, "Arena">:$space,
                        NPU_EnumParam<NPU_Layout, "NHWC">:$layout,
                        NPU_IntParam<>:$rolling);
}

def NPU_EncodingAttr : NPU_Attr<"Encoding", "encoding"> {
  let summary = "The configuration that a weight stream is made for";
  let description = [{
    This is all that the order of the weights depends on. `outputs` counts the
    channels of one depth slice. A depthwise convolution has no `inputs`. The
    `stride` is there only for an accelerator whose order follows it.
  }];
  let parameters = (ins StringRefParameter<>:$accelerator,
                        "int64_t":$block_depth,
                        NPU_EnumParam<NPU_Traversal, "DepthFirst">:$traversal,
                        "int64_t":$outputs, NPU_IntParam<>:$inputs,
                        NPU_IntParam<"8">:$ifm_bits,
                        NPU_ListParam<"1, 1">:$kernel,
                        NPU_ListParam<"1, 1">:$dilation,
                        NPU_ListParam<"1, 1">:$stride);
}

class NPU_StreamsAttr<string name, string keyword> : NPU_Attr<name, keyword> {
  string layout = [{
    `data` holds the streams of each depth slice, as many as the target has.
    `bounds` says where each begins and where the last one ends.
  }];
  dag streams = (ins "::mlir::ElementsAttr":$data,
                     "::mlir::DenseI64ArrayAttr":$bounds);
}

def NPU_EncodedWeightsAttr
    : NPU_StreamsAttr<"EncodedWeights", "encoded_weights"> {
  let summary = "Weights in the target's order and compression";
  let description = layout # [{
    `digest` is a hash of the weights, biases and scales, and of the streams of
    both kinds. The pass's verifier compares it and `encoding` with the pass.
    Without them, it decodes the streams and compares their values.
  }];
  let parameters = !con(streams,
      (ins OptionalParameter<"EncodingAttr">:$encoding,
           DefaultValuedParameter<"uint64_t", "0">:$digest));
  let assemblyFormat = [{
    `<` $data `,` `bounds` `=` $bounds
    (`,` `for` qualified($encoding)^ `,` `digest` `=` $digest)? `>`
  }];
}

def NPU_EncodedScalesAttr : NPU_StreamsAttr<"EncodedScales", "encoded_scales"> {
  let summary = "Biases, multipliers and shifts as the hardware reads them";
  let description = layout;
  let parameters = streams;
  let assemblyFormat = "`<` $data `,` `bounds` `=` $bounds `>`";
}

def NPU_InputStageAttr : NPU_Attr<"InputStage", "input_stage"> {
  let summary = "What a hardware operation does to its inputs";
  let description = [{
    The zero points are subtracted from the IFM and IFM2. These are the
    operands A and B, or B and A with `swap`. Addition and subtraction then
    scale them, by `mode`. So do extremes and comparisons in mode 3.

    | Mode | A | B |
    |---|---|---|
    | 0 | times `scale` | times `scale_b` |
    | 1 | times 2^20, then rescaled by `scale` and `shift` + 20 | times 2^19 |
    | 2 | times 2^19 | as A in mode 1 |
    | 3 | rescaled by `scale` and `shift` | by `scale_b` and `shift_b` |

    For 16-bit operands, 15 and 14 take the place of 20 and 19.
  }];
  let parameters = (ins NPU_IntParam<>:$ifm_zp, NPU_IntParam<>:$ifm2_zp,
                        NPU_FlagParam:$swap, NPU_IntParam<>:$mode,
                        NPU_IntParam<"1">:$scale, NPU_IntParam<>:$shift,
                        NPU_IntParam<"1">:$scale_b,
                        NPU_EnumParam<NPU_Rounding, "Double">:$rounding,
                        NPU_FlagParam:$is_unsigned, NPU_IntParam<>:$shift_b);
}

def NPU_OutputStageAttr : NPU_Attr<"OutputStage", "output_stage"> {
  let summary = "What a hardware operation does to its results";
  let description = [{
    They are scaled (by the scale stream, if the operation has weights), a
    `sigmoid` is applied, the zero point is added, and they are clamped. A
    32-bit result is only scaled, unless it comes from a table.

    With `narrow_sums`, the products of 16-bit inputs add up within 32 bits. That
    leaves an Ethos-U85 room for multipliers of more than 15 bits.
  }];
  let parameters = (ins NPU_IntParam<"1">:$scale, NPU_IntParam<>:$shift,
                        NPU_EnumParam<NPU_Rounding, "Double">:$rounding,
                        NPU_IntParam<>:$zp, NPU_IntParam<"-128">:$min,
                        NPU_IntParam<"127">:$max, NPU_FlagParam:$is_unsigned,
                        NPU_EnumParam<NPU_Sigmoid, "None">:$sigmoid,
                        NPU_FlagParam:$narrow_sums);
}

#endif // CARINA_DIALECT_NPU_IR_NPUATTRS_TD
