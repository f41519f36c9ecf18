// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-allocate --verify-passes --split-input-file --verify-diagnostics -o /dev/null

!two = !npu.buffer<2x1x1xi8, arena>
!constants = !npu.buffer<2x1x1xi8, constants>

// The offsets are wrong, so that the pass changes a result by mending them.
// expected-error @below {{'npu-allocate' changed what @bad_offsets computes for seed 0: output 0 at index 1 was 6, but is 2 (1 of 2 elements differ)}}
func.func @bad_offsets() -> (tensor<2xi8>, tensor<2xi8>) {
  %x = npu.constant(dense<[1, 2]> : tensor<2xi8>) : !constants
  %y = npu.constant(dense<[1, 6]> : tensor<2xi8>) : !constants
  %a = npu.alloc at 0 : !two
  %b = npu.alloc at 0 : !two
  npu.dma %x to %a : !constants to !two
  npu.dma %y to %b : !constants to !two
  %0 = npu.output %a : !two -> tensor<2xi8>
  %1 = npu.output %b : !two -> tensor<2xi8>
  return %0, %1 : tensor<2xi8>, tensor<2xi8>
}

// -----

!two = !npu.buffer<2x1x1xi8, arena>
!constants = !npu.buffer<2x1x1xi8, constants>

// expected-error @below {{operand 0 of the CPU's print at index 1 was 6, but is 2}}
func.func @bad_operand() -> tensor<2xi8> {
  %x = npu.constant(dense<[1, 2]> : tensor<2xi8>) : !constants
  %y = npu.constant(dense<[1, 6]> : tensor<2xi8>) : !constants
  %a = npu.alloc at 0 : !two
  %b = npu.alloc at 0 : !two
  npu.dma %x to %a : !constants to !two
  npu.dma %y to %b : !constants to !two
  %0 = npu.output %a : !two -> tensor<2xi8>
  %1 = npu.output %b : !two -> tensor<2xi8>
  npu.host(%0) payload({}) : (tensor<2xi8>) -> () loc("print")
  return %1 : tensor<2xi8>
}

// -----

!word = !npu.buffer<1x1x1xi32, arena>
!constant = !npu.buffer<1x1x1xi32, constants>

// expected-remark @below {{'npu-allocate' was not checked on @undefined: shift: it shifts by 40 bits}}
func.func @undefined() -> tensor<1xi32> {
  %x = npu.constant(dense<40> : tensor<1xi32>) : !constant
  %a = npu.alloc : !word
  npu.compute<shl> %x, %x to %a window<> input<> output<> blocking<[2, 2, 16]> : (!constant, !constant, !word) -> () loc("shift")
  %0 = npu.output %a : !word -> tensor<1xi32>
  return %0 : tensor<1xi32>
}
