// RUN: carina-opt %s --convert-tosa-to-npu --split-input-file | FileCheck %s

!zp = tensor<1xi8>

// CHECK-LABEL: @conv
// CHECK-NEXT: %[[MAP:.*]] = npu.reshape %arg0 : tensor<1x8x8x3xi8> -> tensor<8x8x3xi8>
// CHECK-NEXT: %[[CONV:.*]] = npu.conv %[[MAP]] <kernel = [3, 2], stride = [2, 1], dilation = [1, 2], pad = [0, 1, 2, 0]> input_zp -5 weight_zp 2
// CHECK-SAME: weights(dense<1> : tensor<4x3x2x3xi8>) bias(dense<7> : tensor<4xi32>)
// CHECK-NEXT: npu.reshape %[[CONV]] : tensor<4x8x4xi32> -> tensor<1x4x8x4xi32>
func.func @conv(%x: tensor<1x8x8x3xi8>) -> tensor<1x4x8x4xi32> {
  %weights = "tosa.const"() {values = dense<1> : tensor<4x3x2x3xi8>} : () -> tensor<4x3x2x3xi8>
  %bias = "tosa.const"() {values = dense<7> : tensor<1xi32>} : () -> tensor<1xi32>
  %zp = "tosa.const"() {values = dense<-5> : !zp} : () -> !zp
  %weight_zp = "tosa.const"() {values = dense<2> : !zp} : () -> !zp
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %weight_zp {acc_type = i32, stride = array<i64: 2, 1>, dilation = array<i64: 1, 2>, pad = array<i64: 0, 1, 2, 0>} : (tensor<1x8x8x3xi8>, tensor<4x3x2x3xi8>, tensor<1xi32>, !zp, !zp) -> tensor<1x4x8x4xi32>
  return %0 : tensor<1x4x8x4xi32>
}

// No window spans two images, so they are stacked.
// CHECK-LABEL: @batch
// CHECK: npu.conv {{.*}} : tensor<10x2x3xi8> -> tensor<10x2x4xi32>
func.func @batch(%x: tensor<5x2x2x3xi8>) -> tensor<5x2x2x4xi32> {
  %weights = arith.constant dense<1> : tensor<4x1x1x3xi8>
  %bias = arith.constant dense<0> : tensor<4xi32>
  %zp = arith.constant dense<0> : !zp
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<5x2x2x3xi8>, tensor<4x1x1x3xi8>, tensor<4xi32>, !zp, !zp) -> tensor<5x2x2x4xi32>
  return %0 : tensor<5x2x2x4xi32>
}

// The slice only drops what no window reaches.
// CHECK-LABEL: @trimmed_depthwise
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

// -----

!zp = tensor<1xi8>

// Each output reads one input. Its weight for the other is the zero point, 9.
// CHECK-LABEL: @depth_multiplier
// CHECK: weight_zp 9 weights(dense_resource<[[WEIGHTS:.*]]> : tensor<4x1x1x2xi8>)
// CHECK: [[WEIGHTS]]: "0x{{........}}0109020909030904"
func.func @depth_multiplier(%x: tensor<1x2x2x2xi8>) -> tensor<1x2x2x4xi32> {
  %weights = arith.constant dense<[[[[1, 2], [3, 4]]]]> : tensor<1x1x2x2xi8>
  %bias = arith.constant dense<0> : tensor<4xi32>
  %zp = arith.constant dense<9> : !zp
  %0 = tosa.depthwise_conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x2x2x2xi8>, tensor<1x1x2x2xi8>, tensor<4xi32>, !zp, !zp) -> tensor<1x2x2x4xi32>
  return %0 : tensor<1x2x2x4xi32>
}
