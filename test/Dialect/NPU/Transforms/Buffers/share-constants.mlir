// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-allocate --npu-share-constants \
// RUN:   --npu-share-constants --split-input-file | FileCheck %s

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!flash = !npu.buffer<32xi8, constants>

// CHECK-LABEL: @prefill
// CHECK-NEXT: npu.constant(dense_resource<pool> : tensor<96xi8>) at 0 {pool}
// CHECK-NEXT: dense<1> : tensor<32xi8>) at 0 :
// CHECK-NEXT: dense<2> : tensor<32xi8>) at 32 :
func.func @prefill() -> !tensor {
  %0 = npu.constant(dense<1> : tensor<32xi8>) : !flash
  %1 = npu.constant(dense<2> : tensor<32xi8>) : !flash
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// CHECK-LABEL: @decode
// CHECK-NEXT: npu.constant(dense_resource<pool> : tensor<96xi8>) at 0 {pool}
// CHECK-NEXT: dense<2> : tensor<32xi8>) at 32 :
// CHECK-NEXT: dense<3> : tensor<32xi8>) at 64 :
func.func @decode() -> !tensor {
  %0 = npu.constant(dense<2> : tensor<32xi8>) : !flash
  %1 = npu.constant(dense<3> : tensor<32xi8>) : !flash
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!flash = !npu.buffer<32xi8, constants>

// With nothing in common, each keeps its own region.
// CHECK-LABEL: @one
// CHECK-NEXT: dense<1> : tensor<32xi8>) at 0 :
func.func @one() -> !tensor {
  %0 = npu.constant(dense<1> : tensor<32xi8>) : !flash
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// CHECK-LABEL: @other
// CHECK-NEXT: dense<2> : tensor<32xi8>) at 0 :
func.func @other() -> !tensor {
  %0 = npu.constant(dense<2> : tensor<32xi8>) : !flash
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}
