// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-set-block-dependencies --split-input-file --verify-diagnostics | FileCheck %s --check-prefixes=CHECK,BANKS24
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-64 --npu-set-block-dependencies --split-input-file --verify-diagnostics | FileCheck %s --check-prefixes=CHECK,BANKS16

// BLOCKDEP is the least i + j, and at most 3, for which job i reads what the
// j-th block from the end of the operation before writes.

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!rows = !npu.buffer<2x8x16xi8, arena>
!stored = !npu.buffer<640xi8, constants>
!table = !npu.buffer<256xi8, tables>
!pixel = !npu.buffer<1x1x64xi8, arena>
!tall = !npu.buffer<16x4x16xi8, arena>

// CHECK-LABEL: @rows
func.func @rows() -> !tensor {
  %a = npu.alloc at 0 : !map
  %b = npu.alloc at 1024 : !map
  // CHECK: blockdep 0
  npu.compute<max_pool> %a to %b window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  // Job i reads block i of four, which is j = 3 - i.
  // CHECK-NEXT: blockdep 3
  npu.compute<max_pool> %b to %a window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  // The halo reaches one block further.
  // CHECK-NEXT: blockdep 2
  npu.compute<max_pool> %a to %b window<kernel = [3, 1], pad = [1, 1, 0, 0]> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  // Job 0 reads the first two blocks, and job 1 the last.
  // CHECK-NEXT: blockdep 1
  npu.compute<max_pool> %b to %a window<> input<> output<> blocking<[4, 8, 16]> : (!map, !map) -> ()
  // CHECK-NEXT: blockdep 0
  npu.compute<max_pool> %a to %b window<> input<> output<> blocking<[8, 8, 16]> : (!map, !map) -> ()
  // It reads nothing that the one before writes.
  // CHECK-NEXT: blockdep 3
  npu.compute<max_pool> %a to %b window<> input<> output<> blocking<[8, 8, 16]> : (!map, !map) -> ()
  // The IFM2 counts as well.
  // CHECK-NEXT: blockdep 0
  npu.compute<add> %a, %b to %a window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map, !map) -> ()
  %result = npu.output %a : !map -> !tensor
  return %result : !tensor
}

// CHECK-LABEL: @addresses
func.func @addresses() -> !tensor {
  %a = npu.alloc at 0 : !map
  %b = npu.alloc at 1024 : !map
  %tall = npu.reinterpret %b : !map -> !tall
  // CHECK: blockdep 0
  npu.compute<abs> %tall to %tall window<> input<> output<> blocking<[8, 4, 16]> : (!tall, !tall) -> ()
  // Rows 4 and 5 of this shape are in the last block of the other.
  %from = npu.view %b[4, 0, 0] : !map -> !rows
  %to = npu.view %a[0, 0, 0] : !map -> !rows
  // CHECK: blockdep 0
  npu.compute<abs> %from to %to window<> input<> output<> blocking<[2, 8, 16]> : (!rows, !rows) -> ()
  %result = npu.output %a : !map -> !tensor
  return %result : !tensor
}

// The convolution's second job reads channels 32 to 63, the last block.
// CHECK-LABEL: @channels
func.func @channels() -> tensor<64xi8> {
  %a = npu.alloc at 0 : !pixel
  %b = npu.alloc at 64 : !pixel
  %stored = npu.constant(dense<1> : tensor<640xi8>) at 0 : !stored
  // CHECK: blockdep 0
  npu.compute<max_pool> %a to %b window<> input<> output<> blocking<[2, 2, 32]> : (!pixel, !pixel) -> ()
  // CHECK-NEXT: blockdep 1
  npu.compute<conv> %b weights %stored scales %stored to %a window<> input<> output<> blocking<[2, 2, 64]> : (!pixel, !stored, !stored, !pixel) -> ()
  %result = npu.output %a : !pixel -> tensor<64xi8>
  return %result : tensor<64xi8>
}

// With 16 banks, the second would overwrite the table that the first is using.
// CHECK-LABEL: @after_a_table
func.func @after_a_table() -> !tensor {
  %a = npu.alloc at 0 : !map
  %b = npu.alloc at 1024 : !map
  %table = npu.alloc at 0 : !table
  // CHECK: blockdep 0
  npu.compute<abs> %a table %table to %a window<> input<> output<> blocking<[2, 8, 16]> : (!map, !table, !map) -> ()
  // BANKS24-NEXT: blockdep 3
  // BANKS16-NEXT: blockdep 0
  npu.compute<abs> %b to %b window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  %result = npu.output %b : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>

func.func @unallocated() -> !tensor {
  // expected-error @below {{this buffer has no offset (see npu-allocate)}}
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}
