// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-lower-to-commands --split-input-file --verify-diagnostics | FileCheck %s

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!rows = !npu.buffer<2x8x16xi8, arena>
!stored = !npu.buffer<160xi8, constants>
!staged = !npu.buffer<160xi8, arena>

// The second stripe changes only its addresses, and its overlap with the first.
// CHECK-LABEL: @main
// CHECK: DMA_START = 0
// CHECK-NEXT: npu.issue DMA_WAIT = 0
// CHECK-NEXT: BLOCKDEP = 0, CONV = 0
// CHECK-NEXT: npu.issue IFM_BASE0 = 256, OFM_BASE0 = 1280, BLOCKDEP = 3, CONV = 0
// CHECK-NEXT: npu.issue STOP
func.func @main() -> !tensor {
  %in = npu.alloc at 0 : !map
  %out = npu.alloc at 1024 : !map
  %stored = npu.constant(dense<1> : tensor<160xi8>) at 0 : !stored
  %staged = npu.alloc at 2048 : !staged
  npu.dma %stored to %staged : !stored to !staged
  %in0 = npu.view %in[0, 0, 0] : !map -> !rows
  %out0 = npu.view %out[0, 0, 0] : !map -> !rows
  npu.compute<conv> %in0 weights %staged scales %stored to %out0 window<> input<> output<> blocking<[2, 8, 16]> : (!rows, !staged, !stored, !rows) -> ()
  %in1 = npu.view %in[2, 0, 0] : !map -> !rows
  %out1 = npu.view %out[2, 0, 0] : !map -> !rows
  npu.compute<conv> %in1 weights %staged scales %stored to %out1 window<> input<> output<> blocking<[2, 8, 16]> : (!rows, !staged, !stored, !rows) -> ()
  %result = npu.output %out : !map -> !tensor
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
