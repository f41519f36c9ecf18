// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-allocate --split-input-file --verify-diagnostics | FileCheck %s

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!table = !npu.buffer<256xi8, tables>
!wideTable = !npu.buffer<1024xi8, tables>
!flash32 = !npu.buffer<32xi8, constants>

// The budget holds two maps, so the third takes the place of the first.
// CHECK-LABEL: @chain
// CHECK-NEXT: npu.input %arg0 at [[FIRST:0|1024]] :
// CHECK-NOT: at [[FIRST]] :
// CHECK: npu.compute
// CHECK-NEXT: npu.alloc at [[FIRST]] :
func.func @chain(%x: !tensor) -> !tensor attributes {npu.sram_budget = 2048} {
  %a = npu.input %x : !tensor -> !map
  %b = npu.alloc : !map
  npu.compute<max_pool> %a to %b window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  %c = npu.alloc : !map
  npu.compute<max_pool> %b to %c window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  %result = npu.output %c : !map -> !tensor
  return %result : !tensor
}

// Equal bytes are stored once, whatever their type, and lengths are padded.
// CHECK-LABEL: @constants
// CHECK-NEXT: tensor<24xi8>) at 0 :
// CHECK-NEXT: tensor<32xi8>) at 32 :
// CHECK-NEXT: tensor<8xi32>) at 32 :
func.func @constants() -> !tensor {
  %0 = npu.constant(dense<1> : tensor<24xi8>) : !npu.buffer<24xi8, constants>
  %1 = npu.constant(dense<1> : tensor<32xi8>) : !flash32
  %2 = npu.constant(dense<0x01010101> : tensor<8xi32>) : !flash32
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// A table is aligned to its size.
// CHECK-LABEL: @tables
// CHECK: npu.alloc at {{0|1024}} : !npu.buffer<1024xi8, tables>
func.func @tables() -> !tensor {
  %0 = npu.alloc : !table
  %1 = npu.alloc : !wideTable
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!rolling = !npu.buffer<8x8x17xi8, arena, nhcwb16, rolling 3>

// A result stays alive to the end, and a rolling buffer takes 3 x 8 x 32 bytes.
// expected-error @below {{the buffers need 1792 bytes of SRAM, but there are only 1791}}
func.func @over_budget() -> !tensor attributes {npu.sram_budget = 1791} {
  // expected-note @below {{1024 bytes are alive at the peak for this buffer}}
  %map = npu.alloc : !map
  npu.compute<abs> %map to %map window<> input<> output<> blocking<[2, 8, 16]> : (!map, !map) -> ()
  // expected-note @below {{768 bytes are alive at the peak for this buffer}}
  %rolling = npu.alloc : !rolling
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!wideTable = !npu.buffer<1024xi8, tables>

// expected-error @below {{the buffers need 3072 bytes of SHRAM, but there are only 2048}}
func.func @too_many_tables() -> !tensor {
  // expected-note @below {{1024 bytes are alive at the peak}}
  %0 = npu.alloc : !wideTable
  // expected-note @below {{1024 bytes are alive at the peak}}
  %1 = npu.alloc : !wideTable
  // expected-note @below {{1024 bytes are alive at the peak}}
  %2 = npu.alloc : !wideTable
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!scratch = !npu.buffer<8x8x16xi8, fast_scratch>

// expected-error @below {{each argument and each result of a CPU operator must be read by one 'npu.input'}}
func.func @no_input(%x: !tensor) -> !tensor {
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

func.func @input_of_an_output() -> !tensor {
  %map = npu.alloc : !map
  %0 = npu.output %map : !map -> !tensor
  // expected-error @below {{'npu.input' cannot read an output}}
  %again = npu.input %0 : !tensor -> !map
  return %0 : !tensor
}

func.func @no_fast_scratch() -> !tensor {
  // expected-error @below {{memory mode 'Shared_Sram' has no fast scratch}}
  %scratch = npu.alloc : !scratch
  %map = npu.alloc : !map
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// The micro-block is two wide.
func.func @illegal_block() -> !tensor {
  %map = npu.alloc : !map
  // expected-error @below {{a block of 1x1x16 is illegal or too large for this operation on ethos-u55-128}}
  npu.compute<abs> %map to %map window<> input<> output<> blocking<[1, 1, 16]> : (!map, !map) -> ()
  %result = npu.output %map : !map -> !tensor
  return %result : !tensor
}

// -----

!tensor = tensor<8x8x16xi8>
!map = !npu.buffer<8x8x16xi8, arena>
!stored = !npu.buffer<160xi8, constants>

func.func @two_cores(%x: !tensor) -> !tensor {
  %in = npu.input %x : !tensor -> !map
  %out = npu.alloc : !map
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !stored
  // expected-error @below {{expected streams for 1 core(s)}}
  npu.compute<conv> %in weights %scales scales %scales to %out window<> input<> output<> blocking<[2, 8, 16]> {stream_starts = array<i64: 80, 80>} : (!map, !stored, !stored, !map) -> ()
  %result = npu.output %out : !map -> !tensor
  return %result : !tensor
}
