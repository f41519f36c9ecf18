// RUN: carina-opt %s --split-input-file | FileCheck %s
// RUN: carina-opt %s --split-input-file --npu-set-target=accelerator=ethos-u55-128 --verify-diagnostics

// What only some hardware cannot do is valid until the module has a target.

// CHECK-LABEL: @stride
func.func @stride(%x: tensor<8x8x2xi8>) {
  // expected-error @below {{its stride is 4, but the NPU allows at most 3}}
  npu.pool<max> %x <stride = [4, 4]> : tensor<8x8x2xi8> -> tensor<2x2x2xi8>
  return
}

// -----

// CHECK-LABEL: @fusion
!map = tensor<1x1x4xi32>
func.func @fusion(%x: !map) {
  // expected-error @below {{is more than one hardware operation}}
  npu.pass(%x, %x : !map, !map) -> !map {
  ^bb0(%a: !map, %b: !map):
    %0 = npu.elementwise<add> %a, %b : !map, !map -> !map
    // expected-note @below {{'npu.rescale' cannot be fused}}
    %1 = npu.rescale %0 by [3] shift [1] : !map -> !map
    npu.yield %1 : !map
  }
  return
}

// -----

// CHECK-LABEL: @queue
func.func @queue() {
  // expected-error @below {{has 'unfinished' of 3, but on ethos-u55-128 its maximum value is 1}}
  npu.dma_wait 3
  return
}

// -----

// CHECK-LABEL: @overlap
!map = !npu.buffer<4x4x16xi8, arena>
func.func @overlap(%a: !map) {
  // expected-error @below {{has 'blockdep' of 7, but on ethos-u55-128 its maximum value is 3}}
  npu.compute<abs> %a to %a window<> input<> output<> blocking<[2, 2, 16]> blockdep 7 : (!map, !map) -> ()
  return
}

// -----

// CHECK-LABEL: @bricks
!bricks = !npu.buffer<4x4x16xi8, arena, nhcwb16>
!sums = !npu.buffer<4x4x1xi32, arena>
func.func @bricks(%a: !bricks, %b: !sums) {
  // expected-error @below {{must read an NHWC map on ethos-u55-128}}
  npu.compute<reduce_sum> %a to %b window<> input<> output<> blocking<[2, 2, 16]> : (!bricks, !sums) -> ()
  return
}

// -----

// CHECK-LABEL: @streams
// CHECK: stream_starts [16, 32, 48] :
!map = !npu.buffer<4x4x16xi8, arena>
!bytes = !npu.buffer<160xi8, constants>
func.func @streams(%a: !map, %b: !map, %s: !bytes) {
  // expected-error @below {{expected streams for 1 core(s)}}
  npu.compute<conv> %a weights %s scales %s to %b window<> input<> output<> blocking<[2, 2, 16]> stream_starts [16, 32, 48] : (!map, !bytes, !bytes, !map) -> ()
  return
}
