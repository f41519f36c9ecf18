// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-insert-waits --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=_wait --check-prefixes=CHECK
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-64 --npu-insert-waits --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=_wait --check-prefixes=CHECK,BANKS16
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u65-256 --npu-insert-waits --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=_wait --check-prefixes=CHECK,U65

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!stored = !npu.buffer<160xi8, constants>
!staged = !npu.buffer<160xi8, arena>
!entries = !npu.buffer<256xi8, constants>
!table = !npu.buffer<256xi8, tables>

func.func @transfer_then_computation() -> !tensor {
  %in = npu.alloc at 0 : !map
  %out = npu.alloc at 1024 : !map
  %stored = npu.constant(dense<1> : tensor<160xi8>) at 0 : !stored
  %staged = npu.alloc at 2048 : !staged
  // CHECK: npu.dma %
  npu.dma %stored to %staged : !stored to !staged
  // CHECK-NEXT: npu.compute<max_pool>
  npu.compute<max_pool> %in to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  // CHECK-NEXT: npu.dma_wait 0
  // CHECK-NEXT: npu.compute<conv>
  npu.compute<conv> %in weights %staged scales %stored to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !staged, !stored, !map) -> ()
  // CHECK-NEXT: npu.compute<conv>
  npu.compute<conv> %in weights %staged scales %stored to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !staged, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// The U55 has one transfer unfinished at most, and the U65 two.
// CHECK-LABEL: @two_transfers
func.func @two_transfers() -> !tensor {
  %in = npu.alloc at 0 : !map
  %out = npu.alloc at 1024 : !map
  %stored = npu.constant(dense<1> : tensor<160xi8>) at 0 : !stored
  %first = npu.alloc at 2048 : !staged
  %second = npu.alloc at 2208 : !staged
  // CHECK-COUNT-2: npu.dma %
  npu.dma %stored to %first : !stored to !staged
  npu.dma %stored to %second : !stored to !staged
  // U65-NEXT: npu.dma_wait 1
  // CHECK-NEXT: npu.compute
  npu.compute<conv> %in weights %first scales %stored to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !staged, !stored, !map) -> ()
  %third = npu.alloc at 2368 : !staged
  // CHECK: npu.dma_wait 0
  // CHECK-NEXT: npu.dma %
  npu.dma %second to %third : !staged to !staged
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// Addresses decide, not values. Two computations are unfinished at most.
// CHECK-LABEL: @reused_memory
func.func @reused_memory() -> !tensor {
  %stored = npu.constant(dense<1> : tensor<160xi8>) at 0 : !stored
  %a = npu.alloc at 0 : !map
  %b = npu.alloc at 1024 : !map
  %c = npu.alloc at 2048 : !map
  // CHECK-COUNT-3: npu.compute
  npu.compute<abs> %a to %a window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  npu.compute<abs> %b to %b window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  npu.compute<abs> %c to %c window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  %over_a = npu.alloc at 864 : !staged
  %over_b = npu.alloc at 1888 : !staged
  // CHECK: npu.dma %
  npu.dma %stored to %over_a : !stored to !staged
  // CHECK-NEXT: npu.kernel_wait 1
  // CHECK-NEXT: npu.dma %
  npu.dma %stored to %over_b : !stored to !staged
  %result = npu.output %c : !map -> !tensor
  return %result : !tensor
}

// With 16 banks, an operation without a table writes where the tables are.
// CHECK-LABEL: @table
func.func @table() -> !tensor {
  %in = npu.alloc at 0 : !map
  %out = npu.alloc at 1024 : !map
  %entries = npu.constant(dense<1> : tensor<256xi8>) at 0 : !entries
  %table = npu.alloc at 0 : !table
  // CHECK: npu.compute
  npu.compute<max_pool> %in to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  // BANKS16-NEXT: npu.kernel_wait 0
  // CHECK-NEXT: npu.dma %
  npu.dma %entries to %table : !entries to !table
  // CHECK-NEXT: npu.dma_wait 0
  // CHECK-NEXT: npu.compute
  npu.compute<max_pool> %out table %table to %in window<> input<> output<> blocking<[2, 8, 16]> : (!map, !table, !map) -> ()
  %result = npu.output %in : !map -> !tensor
  return %result : !tensor
}

// CHECK-LABEL: @waits_already
// CHECK: npu.dma_wait 0
func.func @waits_already() -> !tensor {
  %in = npu.alloc at 0 : !map
  %out = npu.alloc at 1024 : !map
  %stored = npu.constant(dense<1> : tensor<160xi8>) at 0 : !stored
  %staged = npu.alloc at 2048 : !staged
  npu.dma %stored to %staged : !stored to !staged
  npu.dma_wait 0
  npu.compute<conv> %in weights %staged scales %stored to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !staged, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!wideTable = !npu.buffer<1024xi8, tables>

func.func @unallocated() -> !tensor {
  // expected-error @below {{this buffer has no offset (see npu-allocate)}}
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

func.func @overlap() -> !tensor {
  // expected-note @below {{the other buffer}}
  %in = npu.alloc at 0 : !map
  // expected-error @below {{this buffer overlaps another that is alive at the same time}}
  %out = npu.alloc at 1008 : !map
  npu.compute<max_pool> %in to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

func.func @misplaced_table() -> !tensor {
  // expected-error @below {{a table must be aligned to its size and within the 2048 bytes that SHRAM has for them}}
  %table = npu.alloc at 256 : !wideTable
  %map = npu.alloc at 0 : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

func.func @on_tensors(%x: !tensor) -> !tensor {
  // expected-error @below {{expected only operations on allocated buffers (see npu-allocate), but found 'npu.pool'}}
  %0 = npu.pool<max> %x <> : !tensor -> !tensor
  return %0 : !tensor
}
