//===- NPUTypes.td - Types of the npu dialect --------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_NPUTYPES_TD
#define CARINA_DIALECT_NPU_IR_NPUTYPES_TD

include "carina/Dialect/NPU/IR/NPUAttrs.td"

def NPU_BufferType : TypeDef<NPU_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "A feature map or a run of bytes in one of the NPU's memories";
  let description = [{
    A feature map is height x width x depth; streams and tables have one
    dimension. A rolling buffer holds row y in place y mod n, so only n rows
    exist at a time.

    ```mlir
    !npu.buffer<112x112x32xi8, arena, nhcwb16, rolling 3>
    !npu.buffer<4096xi8, constants>
    !npu.buffer<256xi8, tables>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape,
                        "::mlir::Type":$elementType,
                        EnumParameter<NPU_MemorySpace>:$space,
                        NPU_EnumParam<NPU_Layout, "NHWC">:$layout,
                        NPU_IntParam<>:$rollingRows);
  let builders = [TypeBuilder<(ins "int64_t":$bytes, "MemorySpace":$space), [{
    return $_get($_ctxt, ::llvm::ArrayRef<int64_t>(bytes),
                 ::mlir::IntegerType::get($_ctxt, 8), space,
                 ethosu::Layout::NHWC, 0);
  }]>];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool isFeatureMap() const { return getShape().size() == 3; }
    /// The shape in three dimensions.
    ethosu::Shape getMapShape() const;
    int64_t getBits() const { return getElementType().getIntOrFloatBitWidth(); }
    /// The memory that it takes, as a multiple of 16.
    int64_t getStorageBytes() const;
    /// The type of a view of it.
    BufferType withShape(llvm::ArrayRef<int64_t> shape) const {
      return get(getContext(), shape, getElementType(), getSpace(), getLayout(),
                 0);
    }
  }];
}

class NPU_BufferWhere<string condition, string summary>
    : ConfinedType<NPU_BufferType,
        [CPred<"::llvm::cast<::carina::npu::BufferType>($_self)." # condition>],
        summary, "::carina::npu::BufferType">;

def NPU_MapBuffer : NPU_BufferWhere<"isFeatureMap()", "feature map buffer">;
def NPU_ByteBuffer : NPU_BufferWhere<"getShape().size() == 1", "byte buffer">;

#endif // CARINA_DIALECT_NPU_IR_NPUTYPES_TD
