//===- BufferOps.td - Operations on buffers ----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A function at this level is a straight line of hardware operations. A buffer
// is alive from the first computation after its definition to its last use.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_BUFFEROPS_TD
#define CARINA_DIALECT_NPU_IR_BUFFEROPS_TD

include "carina/Dialect/NPU/IR/GraphOps.td"
include "carina/Dialect/NPU/IR/NPUTypes.td"

def NPU_PlacedOpInterface : OpInterface<"PlacedOpInterface"> {
  let cppNamespace = NPU_Dialect.cppNamespace;
  let description = "Defines a buffer, to which allocation gives an offset.";
  let methods = [
    InterfaceMethod<"", "std::optional<int64_t>", "getOffset">,
    InterfaceMethod<"", "void", "setOffset",
                    (ins "std::optional<int64_t>":$offset)>,
    InterfaceMethod<"", "::mlir::TypedValue<::carina::npu::BufferType>",
                    "getBuffer">
  ];
}

class NPU_PlacedOp<string mnemonic, list<Trait> traits = []>
    : NPU_Op<mnemonic, traits # [NPU_PlacedOpInterface]> {
  dag placement = (ins OptionalAttr<NPU_BytesAttr>:$offset);
  let hasVerifier = 1;
}

def NPU_AllocOp : NPU_PlacedOp<"alloc"> {
  let summary = "A buffer in the arena, the fast scratch or the table memory";
  let description = [{
    `double_buffered` and `prefetched` are requests to `npu-double-buffer`,
    which removes them.

    The last `overlap` bytes may lie in the `donor`, or if that is negative the
    first. They must be written only after the donor's are read for the last time.
  }];
  let arguments = !con(placement, (ins UnitAttr:$double_buffered,
                                       UnitAttr:$prefetched,
                                       Optional<NPU_MapBuffer>:$donor,
                                       OptionalAttr<NPU_IntAttr>:$overlap));
  let results = (outs Res<NPU_BufferType, "", [MemAlloc]>:$buffer);
  let builders = [OpBuilder<(ins "BufferType":$type), [{
    $_state.addTypes(type);
  }]>];
  let assemblyFormat = [{
    (`at` $offset^)? (`double_buffered` $double_buffered^)?
    (`prefetched` $prefetched^)?
    (`overlaps` `(` $donor^ `:` qualified(type($donor)) `)` `by` $overlap)?
    attr-dict `:` qualified(type($buffer))
  }];
}

def NPU_ChainBufferOp : NPU_Op<"chain_buffer"> {
  let summary = "A map that passes from one member of a chain to later ones";
  let description = [{
    It takes no memory. The computations of a chain follow each other directly,
    have one block, and count as one step of time.
  }];
  let results = (outs Res<NPU_MapBuffer, "", [MemAlloc]>:$buffer);
  let assemblyFormat = "attr-dict `:` qualified(type($buffer))";
  let hasVerifier = 1;
}

def NPU_ConstantOp : NPU_PlacedOp<"constant", [Pure]> {
  let summary = "Streams, a table or a feature map among the constants";
  let arguments = !con((ins ElementsAttr:$data), placement);
  let results = (outs NPU_BufferType:$buffer);
  let assemblyFormat = [{
    `(` $data `)` (`at` $offset^)? attr-dict `:` qualified(type($buffer))
  }];
}

def NPU_InputOp : NPU_PlacedOp<"input"> {
  let summary = "The buffer of an argument, or of a CPU operator's result";
  let arguments = !con((ins NPU_HostTensor:$tensor), placement);
  let results = (outs NPU_MapBuffer:$buffer);
  let assemblyFormat = [{
    $tensor (`at` $offset^)? attr-dict
    `:` type($tensor) `->` qualified(type($buffer))
  }];
}

def NPU_OutputOp : NPU_Op<"output"> {
  let summary = "Hands a buffer to the application or a CPU operator";
  let arguments = (ins Arg<NPU_MapBuffer, "", [MemRead]>:$buffer);
  let results = (outs NPU_Tensor:$tensor);
  let assemblyFormat = [{
    $buffer attr-dict `:` qualified(type($buffer)) `->` type($tensor)
  }];
  let hasVerifier = 1;
}

class NPU_BandOp<string mnemonic, MemoryEffect effect> : NPU_Op<mnemonic> {
  let description = [{
    The NPU pauses, and the application goes on to byte `end` of the tensor. Each
    byte lies at its position modulo the size of the `ring`.
  }];
  let arguments = (ins Arg<NPU_MapBuffer, "", [effect]>:$ring,
                       NPU_BytesAttr:$end);
  let assemblyFormat = "$ring `until` $end attr-dict `:` qualified(type($ring))";
  let hasVerifier = 1;
}

def NPU_ReceiveOp : NPU_BandOp<"receive", MemWrite> {
  let summary = "Takes the next rows of a streamed input";
}

def NPU_SendOp : NPU_BandOp<"send", MemRead> {
  let summary = "Gives the next rows of a streamed output";
}

def NPU_ViewOp : NPU_Op<"view", [Pure]> {
  let summary = "A box within a buffer: a stripe, a slice or a run of bytes";
  let arguments = (ins NPU_BufferType:$source, DenseI64ArrayAttr:$origin);
  let results = (outs NPU_BufferType:$result);
  let assemblyFormat = [{
    $source `` $origin attr-dict
    `:` qualified(type($source)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def NPU_ReinterpretOp : NPU_Op<"reinterpret", [Pure]> {
  let summary = "A whole NHWC buffer under another shape, or a strided part";
  let arguments = (ins NPU_MapBuffer:$source,
                       OptionalAttr<NPU_AccessAttr>:$position);
  let results = (outs NPU_MapBuffer:$result);
  let assemblyFormat = [{
    $source (`at` $position^)? attr-dict
    `:` qualified(type($source)) `->` qualified(type($result))
  }];
  let extraClassDeclaration = [{
    Access getAccess() {
      ethosu::Shape shape = getType().getMapShape();
      return getPosition() ? getPosition()->getAccess(shape)
                           : Access::getDense(shape);
    }
  }];
  let hasVerifier = 1;
}

def NPU_DmaOp : NPU_Op<"dma"> {
  let summary = "Starts a transfer of bytes, or of a whole NHWC map";
  let arguments = (ins Arg<NPU_BufferType, "", [MemRead]>:$source,
                       Arg<NPU_BufferType, "", [MemWrite]>:$destination);
  let assemblyFormat = [{
    $source `to` $destination attr-dict
    `:` qualified(type($source)) `to` qualified(type($destination))
  }];
  let hasVerifier = 1;
}

def NPU_ComputeOp : NPU_Op<"compute", [AttrSizedOperandSegments]> {
  let summary = "Starts one hardware operation";
  let description = [{
    The IFM is exactly what the windows read, and the window's padding exactly
    what they overlap. If the target shares the channels among several streams,
    `stream_starts` says where all but the first begin within `weights`, and then
    within `scales`. Without a `blockdep`, the operation does not overlap the one
    before. The attribute `npu.encoding` says what the weights were encoded for,
    which the operation must still be.

    ```mlir
    npu.compute<depthwise> %in weights %w scales %s to %out
        window<kernel = [3, 3]> output<zp = -128> blocking<[4, 8, 16]>
        : !npu.buffer<6x10x16xi8, arena>, !npu.buffer<160xi8, arena>,
          !npu.buffer<160xi8, constants> -> !npu.buffer<4x8x16xi8, arena>
    ```
  }];
  let arguments = (ins NPU_KernelKindAttr:$kind,
      Arg<NPU_MapBuffer, "", [MemRead]>:$ifm,
      Arg<Optional<NPU_MapBuffer>, "", [MemRead]>:$ifm2,
      Arg<Optional<NPU_ByteBuffer>, "", [MemRead]>:$weights,
      Arg<Optional<NPU_ByteBuffer>, "", [MemRead]>:$scales,
      Arg<Optional<NPU_ByteBuffer>, "", [MemRead]>:$table,
      Arg<NPU_MapBuffer, "", [MemWrite]>:$ofm,
      NPU_WindowAttr:$window, NPU_InputStageAttr:$input,
      NPU_OutputStageAttr:$output, NPU_BlockingAttr:$blocking,
      OptionalAttr<DenseI64ArrayAttr>:$stream_starts,
      OptionalAttr<NPU_CountAttr>:$blockdep);
  let assemblyFormat = [{
    `` $kind $ifm (`,` $ifm2^)? (`weights` $weights^)? (`scales` $scales^)?
    (`table` $table^)? `to` $ofm
    `window` `` $window `input` `` $input `output` `` $output
    `blocking` `` $blocking
    `` custom<StreamStarts>($stream_starts) (`blockdep` $blockdep^)?
    `` custom<WithEncoding>(attr-dict)
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The operation as the block rules and the timing model see it.
    ethosu::Kernel getKernel();
    /// Whether it writes a chaining buffer, and whether it reads one.
    bool feedsChain();
    bool continuesChain();
    /// This operation, and the rest of its chain.
    llvm::SmallVector<ComputeOp, 4> getChain();
    /// Where each stream begins within its operand, and where the last ends.
    /// These need a target.
    llvm::SmallVector<int64_t, 3> getWeightBounds();
    llvm::SmallVector<int64_t, 3> getScaleBounds();
  }];
}

class NPU_WaitOp<string mnemonic> : NPU_Op<mnemonic> {
  let arguments = (ins NPU_CountAttr:$unfinished);
  let assemblyFormat = "$unfinished attr-dict";
  let hasVerifier = 1;
}

def NPU_DmaWaitOp : NPU_WaitOp<"dma_wait"> {
  let summary = "Waits until at most so many transfers are unfinished";
}

def NPU_KernelWaitOp : NPU_WaitOp<"kernel_wait"> {
  let summary = "Waits until at most so many computations are unfinished";
}

#endif // CARINA_DIALECT_NPU_IR_BUFFEROPS_TD
