// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

!zp = tensor<1xi8>

// No window spans two images, so they are stacked.
// CHECK-LABEL: @batch(
// CHECK: npu.conv {{.*}} : tensor<10x2x3xi8> -> tensor<10x2x4xi32>
func.func @batch(%x: tensor<5x2x2x3xi8>) -> tensor<5x2x2x4xi32> {
  %weights = arith.constant dense<1> : tensor<4x1x1x3xi8>
  %bias = arith.constant dense<0> : tensor<4xi32>
  %zp = arith.constant dense<0> : !zp
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<5x2x2x3xi8>, tensor<4x1x1x3xi8>, tensor<4xi32>, !zp, !zp) -> tensor<5x2x2x4xi32>
  return %0 : tensor<5x2x2x4xi32>
}

// The slice only drops what no window reaches.
// CHECK-LABEL: @trimmed_depthwise(
// CHECK-NEXT: npu.reshape %arg0
// CHECK-NEXT: npu.conv {{.*}} weights(dense<1> : tensor<3x3x2xi8>) {{.*}} : tensor<8x8x2xi8> -> tensor<3x3x2xi32>
func.func @trimmed_depthwise(%x: tensor<1x8x8x2xi8>) -> tensor<1x3x3x2xi32> {
  %start = tosa.const_shape {values = dense<0> : tensor<4xindex>} : () -> !tosa.shape<4>
  %size = tosa.const_shape {values = dense<[1, 7, 7, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.slice %x, %start, %size : (tensor<1x8x8x2xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x7x7x2xi8>
  %weights = arith.constant dense<1> : tensor<3x3x2x1xi8>
  %bias = arith.constant dense<0> : tensor<2xi32>
  %zp = arith.constant dense<0> : !zp
  %1 = tosa.depthwise_conv2d %0, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x7x7x2xi8>, tensor<3x3x2x1xi8>, tensor<2xi32>, !zp, !zp) -> tensor<1x3x3x2xi32>
  return %1 : tensor<1x3x3x2xi32>
}

// A row of four taps is read as one pixel of 12 channels.
// CHECK-LABEL: @wide_stride(
// CHECK: npu.extract %{{.*}} <strides = [42, 15]> {{.*}} -> tensor<2x3x12xi8>
// CHECK: npu.conv {{.*}} : tensor<1x1x1x12xi8>)
func.func @wide_stride(%x: tensor<1x2x14x3xi8>) -> tensor<1x2x3x1xi32> {
  %weights = arith.constant dense<1> : tensor<1x1x4x3xi8>
  %bias = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 5>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x2x14x3xi8>, tensor<1x1x4x3xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x3x1xi32>
  return %0 : tensor<1x2x3x1xi32>
}

// With a dilation of 3, every third output reads every third input.
// CHECK-LABEL: @wide_dilation(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[INPUT0:.*]] = npu.extract %[[X]] <strides = [0, 3]>
// CHECK-NEXT: %[[PHASE0:.*]] = npu.conv %[[INPUT0]] <kernel = [1, 2]>
// CHECK-NEXT: %[[INPUT1:.*]] = npu.extract %[[X]] <offset = 1, strides = [0, 3]>
// CHECK-NEXT: %[[PHASE1:.*]] = npu.conv %[[INPUT1]] <kernel = [1, 2]>
// CHECK-NEXT: %[[INPUT2:.*]] = npu.extract %[[X]] <offset = 2, strides = [0, 3]>
// CHECK-NEXT: %[[PHASE2:.*]] = npu.conv %[[INPUT2]] <kernel = [1, 2]>
// CHECK-NEXT: npu.assemble %[[PHASE0]], %[[PHASE1]], %[[PHASE2]] at [#npu.access<strides = [0, 3]>, #npu.access<offset = 1, strides = [0, 3]>, #npu.access<offset = 2, strides = [0, 3]>]
func.func @wide_dilation(%x: tensor<1x1x9x1xi8>) -> tensor<1x1x6x1xi32> {
  %weights = arith.constant dense<1> : tensor<1x1x2x1xi8>
  %bias = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<0> : !zp
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 3>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x1x9x1xi8>, tensor<1x1x2x1xi8>, tensor<1xi32>, !zp, !zp) -> tensor<1x1x6x1xi32>
  return %0 : tensor<1x1x6x1xi32>
}

// No window may lie wholly in the padding, so the zero point is written out.
// CHECK-LABEL: @wide_padding(
// CHECK: %[[PADDED:.*]] = npu.pad %{{.*}} by [1, 0, 0, 0, 0, 0] value -5
// CHECK-NEXT: npu.conv %[[PADDED]]
func.func @wide_padding(%x: tensor<1x2x2x1xi8>) -> tensor<1x3x2x1xi32> {
  %weights = arith.constant dense<1> : tensor<1x1x1x1xi8>
  %bias = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<-5> : !zp
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 0>}
      : (tensor<1x2x2x1xi8>, tensor<1x1x1x1xi8>, tensor<1xi32>, !zp, !zp) -> tensor<1x3x2x1xi32>
  return %0 : tensor<1x3x2x1xi32>
}
