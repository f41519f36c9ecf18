// RUN: carina-opt %s --npu-pack-passes --split-input-file --verify-diagnostics | FileCheck %s

// What no neighbour takes in is carried by an operation that changes nothing.

!narrow = tensor<4x4x2xi8>
!wide = tensor<4x4x2xi32>

// CHECK-LABEL: @output_stage_alone
// CHECK-NEXT: npu.pass(%arg0
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   npu.pool<sum> %{{.*}} <> input_zp 3 :
// CHECK-NEXT:   npu.rescale %{{.*}} by [5] shift [2] output_zp 4 :
// CHECK-NEXT:   npu.clamp
// CHECK-NEXT:   npu.table
func.func @output_stage_alone(%x: !narrow) -> !narrow {
  %0 = npu.rescale %x by [5] shift [2] input_zp 3 output_zp 4 : !narrow -> !narrow
  %1 = npu.clamp %0 from 0 to 6 : !narrow
  %2 = npu.table %1 entries(dense<1> : tensor<256xi8>) : !narrow -> !narrow
  return %2 : !narrow
}

// CHECK-LABEL: @scale_for_each_channel
// CHECK: npu.conv %{{.*}} <> input_zp 3 weights({{.*}} : tensor<1x1x2xi8>) bias(dense<0> :
// CHECK-NEXT: npu.rescale %{{.*}} by [5, 7] shift [2, 3] :
func.func @scale_for_each_channel(%x: !narrow) -> !narrow {
  %0 = npu.rescale %x by [5, 7] shift [2, 3] input_zp 3 : !narrow -> !narrow
  return %0 : !narrow
}

// CHECK-LABEL: @results_that_need_buffers_of_their_own
// CHECK-NEXT: %[[POOL:.*]] = npu.pass(%arg0
// CHECK: npu.pool<max>
// CHECK: %[[ARGUMENT:.*]] = npu.pass(%arg0
// CHECK: %[[AGAIN:.*]] = npu.pass(%[[POOL]]
// CHECK: return %[[ARGUMENT]], %[[POOL]], %[[AGAIN]]
func.func @results_that_need_buffers_of_their_own(%x: !narrow) -> (!narrow, !narrow, !narrow) {
  %0 = npu.pool<max> %x <> : !narrow -> !narrow
  return %x, %0, %0 : !narrow, !narrow, !narrow
}

// -----

// Two rows above and one below: output row y is input row y - 2, which is tap 1
// of a window that starts at y - 3.
// CHECK-LABEL: @pad_rows
// CHECK: npu.conv %{{.*}} <kernel = [4, 1], pad = [3, 3, 0, 0]> input_zp 9 weights(dense_resource<[[TAPS:.*]]> : tensor<4x1x1xi8>)
// CHECK-NEXT: npu.rescale %{{.*}} by [1] shift [0] output_zp 9 : {{.*}} -> tensor<7x4x1xi8>
// CHECK: [[TAPS]]: "0x{{........}}00010000"
func.func @pad_rows(%x: tensor<4x4x1xi8>) -> tensor<7x4x1xi8> {
  %0 = npu.pad %x by [2, 1, 0, 0, 0, 0] value 9 : tensor<4x4x1xi8> -> tensor<7x4x1xi8>
  return %0 : tensor<7x4x1xi8>
}

// -----

// CHECK-LABEL: @pad_channels
// CHECK-DAG: %[[INPUT:.*]] = npu.pass(%arg0
// CHECK-DAG: npu.extract %{{.*}} <strides = [0, 0]> : tensor<1xi8> -> tensor<4x4x1xi8>
// CHECK: npu.assemble %{{.*}}, %[[INPUT]] at [#npu.access<strides = [12, 3]>, #npu.access<offset = 1, strides = [12, 3]>]
func.func @pad_channels(%x: tensor<4x4x2xi8>) -> tensor<4x4x3xi8> {
  %0 = npu.pad %x by [0, 0, 0, 0, 1, 0] : tensor<4x4x2xi8> -> tensor<4x4x3xi8>
  return %0 : tensor<4x4x3xi8>
}

// -----

// CHECK-LABEL: @wide_shifts
// CHECK: npu.elementwise<mul> {{.*}} shift 2
// CHECK: npu.elementwise<mul> {{.*}} shift 3
// CHECK: npu.assemble
func.func @wide_shifts(%x: tensor<4x4x2xi32>) -> tensor<4x4x2xi8> {
  %0 = npu.rescale %x by [5, 7] shift [2, 3] : tensor<4x4x2xi32> -> tensor<4x4x2xi8>
  return %0 : tensor<4x4x2xi8>
}

// -----

// 65537 is prime, so no feature map holds it.
// CHECK-LABEL: @long_copy
// CHECK: npu.pass({{.*}}) -> tensor<1x1x65536xi8>
// CHECK: npu.pass({{.*}}) -> tensor<1x1x1xi8>
// CHECK: npu.assemble
func.func @long_copy(%x: tensor<65537xi8>) -> tensor<65537xi8> {
  return %x : tensor<65537xi8>
}
