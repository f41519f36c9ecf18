// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-double-buffer --split-input-file --verify-diagnostics | FileCheck %s
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-double-buffer --npu-allocate --npu-insert-waits --split-input-file --verify-diagnostics | FileCheck %s --check-prefix=WAITS

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!stored = !npu.buffer<160xi8, constants>
!sram32 = !npu.buffer<32xi8, arena>
!sram48 = !npu.buffer<48xi8, arena>
!sram64 = !npu.buffer<64xi8, arena>
!sram96 = !npu.buffer<96xi8, arena>
!flash32 = !npu.buffer<32xi8, constants>
!flash48 = !npu.buffer<48xi8, constants>
!flash64 = !npu.buffer<64xi8, constants>
!flash96 = !npu.buffer<96xi8, constants>

// Slices of 96, 32, 64 and 48 bytes: the buffers take 96 and 48. The second is
// alive from the first computation on, and the first is dead after the third.
// CHECK-LABEL: @four_slices
// CHECK: %[[EVEN:.*]] = npu.alloc : !npu.buffer<96xi8, arena>
// CHECK: npu.view %[[EVEN]][0]
// CHECK: %[[ODD:.*]] = npu.alloc : !npu.buffer<48xi8, arena>
// CHECK-NEXT: npu.compute
// CHECK: npu.view %[[ODD]][0] {{.*}} -> !npu.buffer<32xi8
// CHECK: npu.view %[[EVEN]][0] {{.*}} -> !npu.buffer<64xi8
// CHECK: npu.view %[[ODD]][0] {{.*}} -> !npu.buffer<48xi8

// No transfer waits for the computation just before it. From the third on, it
// waits for the one before that, which read the same buffer.
// WAITS-LABEL: @four_slices
// WAITS: npu.compute
// WAITS-NOT: _wait
// WAITS: npu.dma %
// WAITS-NEXT: npu.dma_wait 0
// WAITS-NEXT: npu.compute
// WAITS-NOT: _wait
// WAITS: npu.kernel_wait 1
// WAITS-NEXT: npu.dma %
// WAITS-NEXT: npu.dma_wait 0
// WAITS-NEXT: npu.compute
// WAITS-NOT: _wait
// WAITS: npu.kernel_wait 1
// WAITS-NEXT: npu.dma %
func.func @four_slices(%x: !tensor) -> !tensor {
  %in = npu.input %x : !tensor -> !map
  %out = npu.alloc : !map
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !stored
  %buffer = npu.alloc double_buffered : !sram96
  %from0 = npu.constant(dense<0> : tensor<96xi8>) : !flash96
  %fill0 = npu.view %buffer[0] : !sram96 -> !sram96
  npu.dma %from0 to %fill0 : !flash96 to !sram96
  npu.compute<conv> %in weights %fill0 scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !sram96, !stored, !map) -> ()
  %from1 = npu.constant(dense<1> : tensor<32xi8>) : !flash32
  %fill1 = npu.view %buffer[0] : !sram96 -> !sram32
  npu.dma %from1 to %fill1 : !flash32 to !sram32
  npu.compute<conv> %in weights %fill1 scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !sram32, !stored, !map) -> ()
  %from2 = npu.constant(dense<2> : tensor<64xi8>) : !flash64
  %fill2 = npu.view %buffer[0] : !sram96 -> !sram64
  npu.dma %from2 to %fill2 : !flash64 to !sram64
  npu.compute<conv> %in weights %fill2 scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !sram64, !stored, !map) -> ()
  %from3 = npu.constant(dense<3> : tensor<48xi8>) : !flash48
  %fill3 = npu.view %buffer[0] : !sram96 -> !sram48
  npu.dma %from3 to %fill3 : !flash48 to !sram48
  npu.compute<conv> %in weights %fill3 scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !sram48, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// CHECK-LABEL: @not_requested
// CHECK: npu.alloc : !npu.buffer<96xi8, arena>
// CHECK-NOT: npu.alloc
// WAITS-LABEL: @not_requested
// WAITS: npu.kernel_wait 0
func.func @not_requested(%x: !tensor) -> !tensor {
  %in = npu.input %x : !tensor -> !map
  %out = npu.alloc : !map
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !stored
  %buffer = npu.alloc : !sram96
  %from0 = npu.constant(dense<0> : tensor<96xi8>) : !flash96
  %fill0 = npu.view %buffer[0] : !sram96 -> !sram96
  npu.dma %from0 to %fill0 : !flash96 to !sram96
  npu.compute<conv> %in weights %fill0 scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !sram96, !stored, !map) -> ()
  %from1 = npu.constant(dense<1> : tensor<32xi8>) : !flash32
  %fill1 = npu.view %buffer[0] : !sram96 -> !sram32
  npu.dma %from1 to %fill1 : !flash32 to !sram32
  npu.compute<conv> %in weights %fill1 scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !sram32, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// One slice needs no second buffer.
// CHECK-LABEL: @prefetched
// CHECK: npu.alloc : !npu.buffer<96xi8, arena>
// CHECK-NEXT: npu.compute<max_pool>
// CHECK-NOT: npu.alloc : !npu.buffer<96xi8
// CHECK: return
// WAITS-LABEL: @prefetched
// WAITS-NOT: npu.kernel_wait
// WAITS: return
func.func @prefetched(%x: !tensor) -> !tensor {
  %first = npu.input %x : !tensor -> !map
  %in = npu.alloc : !map
  npu.compute<max_pool> %first to %in window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  %out = npu.alloc : !map
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !stored
  %buffer = npu.alloc double_buffered prefetched : !sram96
  %from0 = npu.constant(dense<0> : tensor<96xi8>) : !flash96
  %fill0 = npu.view %buffer[0] : !sram96 -> !sram96
  npu.dma %from0 to %fill0 : !flash96 to !sram96
  npu.compute<conv> %in weights %fill0 scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !sram96, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!sram32 = !npu.buffer<32xi8, arena>
!sram96 = !npu.buffer<96xi8, arena>
!flash32 = !npu.buffer<32xi8, constants>

func.func @filled_in_parts(%x: !tensor) -> !tensor {
  %in = npu.input %x : !tensor -> !map
  %from = npu.constant(dense<0> : tensor<32xi8>) : !flash32
  %buffer = npu.alloc double_buffered : !sram96
  // expected-error @below {{cannot double-buffer: each use must be a view from offset 0 that is filled at once and read before the next}}
  %fill = npu.view %buffer[32] : !sram96 -> !sram32
  npu.dma %from to %fill : !flash32 to !sram32
  %result = npu.output %in : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>

func.func @on_tensors(%x: !tensor) -> !tensor {
  // expected-error @below {{expected only operations on buffers (see npu-bufferize), but found 'npu.pool'}}
  %0 = npu.pool<max> %x <> : !tensor -> !tensor
  return %0 : !tensor
}
