// RUN: carina-opt %s --npu-encode-weights --split-input-file --verify-diagnostics | FileCheck %s

// Of two cores, the first takes the even channels and the second the odd ones.
// So each has the stream that a single core has for those, at half the depth.

!in = tensor<1x1x1xi8>
!even = tensor<1x1x2xi32>
!odd = tensor<1x1x1xi32>

module attributes {npu.target = #npu.target<accelerator = "ethos-u65-256">} {
// CHECK-LABEL: @one_core
// CHECK: encoded_weights<dense_resource<[[FIRST:[^>]*]]>
// CHECK: encoded_weights<dense_resource<[[SECOND:[^>]*]]>
// CHECK-DAG: [[FIRST]]: "0x{{........}}[[EVEN:.*]]"
// CHECK-DAG: [[SECOND]]: "0x{{........}}[[ODD:.*]]"
func.func @one_core(%x: !in) -> (!even, !odd) {
  %0 = npu.pass(%x : !in) -> !even schedule<blocking = <[2, 2, 8]>> storage<> {
  ^bb0(%in: !in):
    %r = npu.conv %in <> weights(dense<[[[[10]]], [[[30]]]]> : tensor<2x1x1x1xi8>) bias(dense<0> : tensor<2xi32>) : !in -> !even
    npu.yield %r : !even
  }
  %1 = npu.pass(%x : !in) -> !odd schedule<blocking = <[2, 2, 8]>> storage<> {
  ^bb0(%in: !in):
    %r = npu.conv %in <> weights(dense<-20> : tensor<1x1x1x1xi8>) bias(dense<0> : tensor<1xi32>) : !in -> !odd
    npu.yield %r : !odd
  }
  return %0, %1 : !even, !odd
}
}

// -----

!in = tensor<1x1x1xi8>
!out = tensor<1x1x3xi8>

module attributes {npu.target = #npu.target<accelerator = "ethos-u65-512">} {
// A scale record is five bytes of bias, four of multiplier and one of shift.
// CHECK-LABEL: @two_cores
// CHECK: encoded_weights<dense_resource<[[WEIGHTS:[^>]*]]>
// CHECK-SAME: encoded_scales<dense_resource<[[SCALES:[^>]*]]> : tensor<48xi8>, bounds = [0, 32, 48]>
// CHECK-DAG: [[WEIGHTS]]: "0x{{........}}[[EVEN]][[ODD]]"
// CHECK-DAG: [[SCALES]]: "0x{{........}}0100000000110000001F03000000003300000021{{0+}}FEFFFFFFFF2200000020{{0+}}"
func.func @two_cores(%x: !in) -> !out {
  %0 = npu.pass(%x : !in) -> !out schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !in):
    %sums = npu.conv %in <> weights(dense<[[[[10]]], [[[-20]]], [[[30]]]]> : tensor<3x1x1x1xi8>) bias(dense<[1, -2, 3]> : tensor<3xi32>) : !in -> tensor<1x1x3xi32>
    %r = npu.rescale %sums by [0x11, 0x22, 0x33] shift [31, 32, 33] : tensor<1x1x3xi32> -> !out
    npu.yield %r : !out
  }
  return %0 : !out
}
}

// -----

!map = tensor<1x1x1xi8>

module attributes {npu.target = #npu.target<accelerator = "ethos-u65-512">} {
func.func @unplanned(%x: !map) -> !map {
  // expected-error @below {{this pass has no schedule (see npu-plan)}}
  %0 = npu.pass(%x : !map) -> !map {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}
}
