// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-promote-scales --split-input-file --verify-diagnostics | FileCheck %s
// RUN: carina-opt %s --npu-set-target="accelerator=ethos-u55-128 memory-mode=Sram_Only" --npu-promote-scales --split-input-file --verify-diagnostics | FileCheck %s --check-prefix=SRAM-ONLY
// SRAM-ONLY-NOT: npu.dma

// The maps take 2048 bytes and the scales 160. Each block reads the scales.

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!stored = !npu.buffer<160xi8, constants>
!flash32 = !npu.buffer<32xi8, constants>

// CHECK-LABEL: @just_fits
// CHECK: %[[SCALES:.*]] = npu.constant(dense<9>
// CHECK-NEXT: %[[COPY:.*]] = npu.alloc : !npu.buffer<160xi8, arena>
// CHECK-NEXT: npu.dma %[[SCALES]] to %[[COPY]]
// CHECK-NEXT: npu.compute<conv> {{.*}} scales %[[COPY]]
func.func @just_fits(%x: !tensor) -> !tensor attributes {npu.sram_budget = 2208} {
  %in = npu.input %x : !tensor -> !map
  %out = npu.alloc : !map
  %weights = npu.constant(dense<1> : tensor<32xi8>) : !flash32
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !stored
  npu.compute<conv> %in weights %weights scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !flash32, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// CHECK-LABEL: @one_byte_short
// CHECK-NOT: npu.dma
func.func @one_byte_short(%x: !tensor) -> !tensor attributes {npu.sram_budget = 2207} {
  %in = npu.input %x : !tensor -> !map
  %out = npu.alloc : !map
  %weights = npu.constant(dense<1> : tensor<32xi8>) : !flash32
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !stored
  npu.compute<conv> %in weights %weights scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !flash32, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// CHECK-LABEL: @no_budget_means_no_growth
// CHECK-NOT: npu.dma
func.func @no_budget_means_no_growth(%x: !tensor) -> !tensor {
  %in = npu.input %x : !tensor -> !map
  %out = npu.alloc : !map
  %weights = npu.constant(dense<1> : tensor<32xi8>) : !flash32
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !stored
  npu.compute<conv> %in weights %weights scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> : (!map, !flash32, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// CHECK-LABEL: @read_once
// CHECK-NOT: npu.dma
func.func @read_once(%x: !tensor) -> !tensor attributes {npu.sram_budget = 4096} {
  %in = npu.input %x : !tensor -> !map
  %out = npu.alloc : !map
  %weights = npu.constant(dense<1> : tensor<32xi8>) : !flash32
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !stored
  npu.compute<conv> %in weights %weights scales %scales to %out window<> input<> output<> blocking<[8, 8, 16]> : (!map, !flash32, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// There is room for one copy at a time, and the scales that are read 2 + 2
// times lose to those that are read 16 times in between.
// CHECK-LABEL: @most_read_first
// CHECK-DAG: %[[RARE:.*]] = npu.constant(dense<8>
// CHECK-DAG: %[[OFTEN:.*]] = npu.constant(dense<9>
// CHECK: npu.compute<conv> {{.*}} scales %[[RARE]]
// CHECK-NEXT: npu.dma %[[OFTEN]] to %[[COPY:.*]] :
// CHECK-NEXT: npu.compute<conv> {{.*}} scales %[[COPY]]
// CHECK-NEXT: npu.compute<conv> {{.*}} scales %[[RARE]]
func.func @most_read_first(%x: !tensor) -> !tensor attributes {npu.sram_budget = 2208} {
  %in = npu.input %x : !tensor -> !map
  %out = npu.alloc : !map
  %weights = npu.constant(dense<1> : tensor<32xi8>) : !flash32
  %rare = npu.constant(dense<8> : tensor<160xi8>) : !stored
  %often = npu.constant(dense<9> : tensor<160xi8>) : !stored
  npu.compute<conv> %in weights %weights scales %rare to %out window<> input<> output<> blocking<[4, 8, 16]> : (!map, !flash32, !stored, !map) -> ()
  npu.compute<conv> %out weights %weights scales %often to %in window<> input<> output<> blocking<[2, 2, 16]> : (!map, !flash32, !stored, !map) -> ()
  npu.compute<conv> %in weights %weights scales %rare to %out window<> input<> output<> blocking<[4, 8, 16]> : (!map, !flash32, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>

func.func @on_tensors(%x: !tensor) -> !tensor {
  // expected-error @below {{expected only operations on buffers (see npu-bufferize), but found 'npu.pool'}}
  %0 = npu.pool<max> %x <> : !tensor -> !tensor
  return %0 : !tensor
}
