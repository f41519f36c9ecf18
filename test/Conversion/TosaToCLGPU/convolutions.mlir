// RUN: carina-opt %s --convert-tosa-to-clgpu | FileCheck %s --implicit-check-not=tosa.

!byte = tensor<1xi8>

// The padding is that of the top and the left.
// CHECK-LABEL: @conv2d(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[W:[^:]+]]: {{.*}}, %[[B:[^:]+]]:
// CHECK-NEXT: clgpu.conv standard %[[X]], %[[W]] strides [2, 1] dilations [1, 2] padding [0, 2] {input_zp = -5 : i64, weight_zp = 2 : i64}
// CHECK-NEXT: ^bb0(%[[SUM:.*]]: i32):
// CHECK-NEXT: %[[BIAS:.*]] = clgpu.read %[[B]][d3]
// CHECK-NEXT: arith.addi %[[SUM]], %[[BIAS]]
func.func @conv2d(%x: tensor<1x8x8x3xi8>, %w: tensor<4x3x2x3xi8>, %b: tensor<4xi32>) -> tensor<1x4x8x4xi32> {
  %in_zp = arith.constant dense<-5> : !byte
  %weight_zp = arith.constant dense<2> : !byte
  %0 = tosa.conv2d %x, %w, %b, %in_zp, %weight_zp {acc_type = i32, stride = array<i64: 2, 1>, dilation = array<i64: 1, 2>, pad = array<i64: 0, 1, 2, 0>}
      : (tensor<1x8x8x3xi8>, tensor<4x3x2x3xi8>, tensor<4xi32>, !byte, !byte) -> tensor<1x4x8x4xi32>
  return %0 : tensor<1x4x8x4xi32>
}

// One bias serves all channels.
// CHECK-LABEL: @depthwise_conv2d(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[W:[^:]+]]: {{.*}}, %[[B:[^:]+]]:
// CHECK-NEXT: clgpu.conv depthwise %[[X]], %[[W]] strides [1, 1] dilations [1, 1] padding [0, 0]
// CHECK-NEXT: ^bb0(%[[SUM:.*]]: f32):
// CHECK-NEXT: %[[BIAS:.*]] = clgpu.read %[[B]][0]
// CHECK-NEXT: arith.addf %[[SUM]], %[[BIAS]]
func.func @depthwise_conv2d(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x3xf32>, %b: tensor<1xf32>) -> tensor<1x2x2x6xf32> {
  %zp = arith.constant dense<0.0> : tensor<1xf32>
  %0 = tosa.depthwise_conv2d %x, %w, %b, %zp, %zp {acc_type = f32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x4x4x2xf32>, tensor<3x3x2x3xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x6xf32>
  return %0 : tensor<1x2x2x6xf32>
}

// CHECK-LABEL: @transpose_conv2d(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[W:[^:]+]]: {{.*}}, %[[B:[^:]+]]:
// CHECK-NEXT: clgpu.conv transposed %[[X]], %[[W]] strides [2, 3] dilations [1, 1] padding [-1, 1]
func.func @transpose_conv2d(%x: tensor<1x2x2x3xf32>, %w: tensor<4x3x3x3xf32>, %b: tensor<4xf32>) -> tensor<1x4x7x4xf32> {
  %zp = arith.constant dense<0.0> : tensor<1xf32>
  %0 = tosa.transpose_conv2d %x, %w, %b, %zp, %zp {acc_type = f32, stride = array<i64: 2, 3>, out_pad = array<i64: -1, 0, 1, 0>}
      : (tensor<1x2x2x3xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x7x4xf32>
  return %0 : tensor<1x4x7x4xf32>
}

// CHECK-LABEL: @conv3d(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[W:[^:]+]]: {{.*}}, %[[B:[^:]+]]:
// CHECK-NEXT: clgpu.reduce addi over [2, 2, 2, 2]
// CHECK-DAG: %[[VALUE:.*]] = clgpu.read %[[X]][0, d1 * 2 + d5, d6 * 2 + d2, d3 + d7, d8]
// CHECK-DAG: %[[CM5:.*]] = arith.constant -5 :
// CHECK-DAG: %[[LHS:.*]] = arith.subi %[[VALUE]], %[[CM5]]
// CHECK-DAG: %[[WEIGHT:.*]] = clgpu.read %[[W]][d4, d5, d6, d7, d8]
// CHECK-DAG: %[[C2:.*]] = arith.constant 2 :
// CHECK-DAG: %[[RHS:.*]] = arith.subi %[[WEIGHT]], %[[C2]]
// CHECK: arith.muli %[[LHS]], %[[RHS]]
// CHECK: ^bb0(%[[SUM:.*]]: i32):
// CHECK-NEXT: %[[BIAS:.*]] = clgpu.read %[[B]][d4]
// CHECK-NEXT: arith.addi %[[SUM]], %[[BIAS]]
func.func @conv3d(%x: tensor<1x4x4x4x2xi8>, %w: tensor<3x2x2x2x2xi8>, %b: tensor<3xi32>) -> tensor<1x2x2x3x3xi32> {
  %in_zp = arith.constant dense<-5> : !byte
  %weight_zp = arith.constant dense<2> : !byte
  %0 = tosa.conv3d %x, %w, %b, %in_zp, %weight_zp {acc_type = i32, stride = array<i64: 2, 1, 1>, dilation = array<i64: 1, 2, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>}
      : (tensor<1x4x4x4x2xi8>, tensor<3x2x2x2x2xi8>, tensor<3xi32>, !byte, !byte) -> tensor<1x2x2x3x3xi32>
  return %0 : tensor<1x2x2x3x3xi32>
}

// Each matrix on the left is an image of one row.
// CHECK-LABEL: @matmul(
// CHECK-SAME: %[[A:[^:]+]]: {{.*}}, %[[B:[^:]+]]:
// CHECK-NEXT: %[[IMAGES:.*]] = clgpu.view %[[A]] : tensor<2x3x4xi8> -> tensor<2x1x3x4xi8>
// CHECK-NEXT: %[[PRODUCT:.*]] = clgpu.conv matmul %[[IMAGES]], %[[B]] {{.*}} {input_zp = -5 : i64, weight_zp = 2 : i64}
// CHECK: clgpu.view %[[PRODUCT]] : tensor<2x1x3x5xi32> -> tensor<2x3x5xi32>
func.func @matmul(%a: tensor<2x3x4xi8>, %b: tensor<2x4x5xi8>) -> tensor<2x3x5xi32> {
  %a_zp = arith.constant dense<-5> : !byte
  %b_zp = arith.constant dense<2> : !byte
  %0 = tosa.matmul %a, %b, %a_zp, %b_zp : (tensor<2x3x4xi8>, tensor<2x4x5xi8>, !byte, !byte) -> tensor<2x3x5xi32>
  return %0 : tensor<2x3x5xi32>
}

// A pad with the zero point becomes the window's own padding.
// CHECK-LABEL: @padded_conv(
// CHECK-NEXT: clgpu.conv standard %arg0, %arg1 strides [2, 2] dilations [1, 1] padding [2, 1] {input_zp = -3 : i64}
// CHECK-NEXT: ^bb0(%[[SUM:.*]]: i32):
// CHECK-NEXT: %[[BIAS:.*]] = clgpu.read %arg2[d3]
// CHECK-NEXT: arith.addi %[[SUM]], %[[BIAS]]
func.func @padded_conv(%x: tensor<1x7x7x2xi8>, %w: tensor<4x3x3x2xi8>, %b: tensor<4xi32>) -> tensor<1x4x4x4xi32> {
  %zp = "tosa.const"() {values = dense<-3> : !byte} : () -> !byte
  %zero = "tosa.const"() {values = dense<0> : !byte} : () -> !byte
  %sizes = tosa.const_shape {values = dense<[0, 0, 1, 0, 1, 1, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %0 = tosa.pad %x, %sizes, %zp : (tensor<1x7x7x2xi8>, !tosa.shape<8>, !byte) -> tensor<1x8x9x2xi8>
  %1 = tosa.conv2d %0, %w, %b, %zp, %zero {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x8x9x2xi8>, tensor<4x3x3x2xi8>, tensor<4xi32>, !byte, !byte) -> tensor<1x4x4x4xi32>
  return %1 : tensor<1x4x4x4xi32>
}

// CHECK-LABEL: @pad_with_another_value(
// CHECK: %[[PADDED:.*]] = clgpu.map : tensor<1x3x3x2xi8>
// CHECK: clgpu.read %arg0[0, d1 - 1, d2, d3]
// CHECK: arith.select
// CHECK: clgpu.conv depthwise %[[PADDED]], {{.*}} padding [0, 0]
func.func @pad_with_another_value(%x: tensor<1x2x3x2xi8>, %w: tensor<3x3x2x1xi8>, %b: tensor<2xi32>) -> tensor<1x1x1x2xi32> {
  %one = "tosa.const"() {values = dense<1> : !byte} : () -> !byte
  %zero = "tosa.const"() {values = dense<0> : !byte} : () -> !byte
  %sizes = tosa.const_shape {values = dense<[0, 0, 1, 0, 0, 0, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %0 = tosa.pad %x, %sizes, %one : (tensor<1x2x3x2xi8>, !tosa.shape<8>, !byte) -> tensor<1x3x3x2xi8>
  %1 = tosa.depthwise_conv2d %0, %w, %b, %zero, %zero {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x3x3x2xi8>, tensor<3x3x2x1xi8>, tensor<2xi32>, !byte, !byte) -> tensor<1x1x1x2xi32>
  return %1 : tensor<1x1x1x2xi32>
}

// The slice only drops what no window reaches.
// CHECK-LABEL: @cropped_input(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[W:[^:]+]]: {{.*}}, %[[B:[^:]+]]:
// CHECK-NEXT: clgpu.conv standard %[[X]], %[[W]]
func.func @cropped_input(%x: tensor<1x4x4x2xf32>, %w: tensor<2x2x2x2xf32>, %b: tensor<2xf32>) -> tensor<1x2x3x2xf32> {
  %zp = arith.constant dense<0.0> : tensor<1xf32>
  %start = tosa.const_shape {values = dense<[0, 0, 0, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %size = tosa.const_shape {values = dense<[1, 3, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.slice %x, %start, %size : (tensor<1x4x4x2xf32>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x3x4x2xf32>
  %1 = tosa.conv2d %0, %w, %b, %zp, %zp {acc_type = f32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x3x4x2xf32>, tensor<2x2x2x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x3x2xf32>
  return %1 : tensor<1x2x3x2xf32>
}

// Without the slice, the last row would show where there should be padding.
// CHECK-LABEL: @cropped_and_padded_input(
// CHECK: clgpu.conv standard {{.*}} : tensor<1x3x4x2xf32>,
func.func @cropped_and_padded_input(%x: tensor<1x4x4x2xf32>, %w: tensor<2x2x2x2xf32>, %b: tensor<2xf32>) -> tensor<1x3x3x2xf32> {
  %zp = arith.constant dense<0.0> : tensor<1xf32>
  %start = tosa.const_shape {values = dense<[0, 0, 0, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %size = tosa.const_shape {values = dense<[1, 3, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.slice %x, %start, %size : (tensor<1x4x4x2xf32>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x3x4x2xf32>
  %1 = tosa.conv2d %0, %w, %b, %zp, %zp {acc_type = f32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 1, 0, 0>}
      : (tensor<1x3x4x2xf32>, tensor<2x2x2x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  return %1 : tensor<1x3x3x2xf32>
}

// Sums stay narrow as long as no input can make them pass 32 bits.
// CHECK-LABEL: @terms_511(
// CHECK: arith.constant dense<[1, 1099511627776]> : tensor<2xi64>
// CHECK: ^bb0(%[[SUM:.*]]: i32)
// CHECK: arith.extsi %[[SUM]] : i32 to i64
func.func @terms_511(%x: tensor<1x1x1x511xi16>) -> tensor<1x1x1x2xi48> {
  %w = arith.constant dense<-128> : tensor<2x1x1x511xi8>
  %bias = arith.constant dense<[1, 1099511627776]> : tensor<2xi48>
  %z16 = arith.constant dense<0> : tensor<1xi16>
  %z8 = arith.constant dense<0> : tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %z16, %z8 {acc_type = i48, dilation = array<i64: 1, 1>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
    : (tensor<1x1x1x511xi16>, tensor<2x1x1x511xi8>, tensor<2xi48>, tensor<1xi16>, tensor<1xi8>)
    -> tensor<1x1x1x2xi48>
  return %y : tensor<1x1x1x2xi48>
}

// CHECK-LABEL: @terms_512(
// CHECK: ^bb0(%{{.*}}: i64)
// CHECK-NOT: arith.extsi
func.func @terms_512(%x: tensor<1x1x1x512xi16>) -> tensor<1x1x1x2xi48> {
  %w = arith.constant dense<-128> : tensor<2x1x1x512xi8>
  %bias = arith.constant dense<[1, 1099511627776]> : tensor<2xi48>
  %z16 = arith.constant dense<0> : tensor<1xi16>
  %z8 = arith.constant dense<0> : tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %z16, %z8 {acc_type = i48, dilation = array<i64: 1, 1>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
    : (tensor<1x1x1x512xi16>, tensor<2x1x1x512xi8>, tensor<2xi48>, tensor<1xi16>, tensor<1xi8>)
    -> tensor<1x1x1x2xi48>
  return %y : tensor<1x1x1x2xi48>
}
