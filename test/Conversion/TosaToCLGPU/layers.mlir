// RUN: carina-opt %s --convert-tosa-to-clgpu | FileCheck %s --implicit-check-not=tosa.

!byte = tensor<1xi8>

// A pad with the zero point becomes the window's own padding.
// CHECK-LABEL: @padded_conv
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

// CHECK-LABEL: @pad_with_another_value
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

// CHECK-LABEL: @matmul
// CHECK: clgpu.conv matmul {{.*}} : tensor<2x1x3x4xi8>, tensor<2x4x5xi8> -> tensor<2x1x3x5xi32>
func.func @matmul(%a: tensor<2x3x4xi8>, %b: tensor<2x4x5xi8>) -> tensor<2x3x5xi32> {
  %zero = "tosa.const"() {values = dense<0> : !byte} : () -> !byte
  %0 = tosa.matmul %a, %b, %zero, %zero : (tensor<2x3x4xi8>, tensor<2x4x5xi8>, !byte, !byte) -> tensor<2x3x5xi32>
  return %0 : tensor<2x3x5xi32>
}

// CHECK-LABEL: @broadcast
// CHECK-NEXT: clgpu.map : tensor<3x4xf16>
// CHECK-NEXT: clgpu.read %arg0[d0, 0]
// CHECK-NEXT: clgpu.read %arg1[0, d1]
// CHECK-NEXT: arith.subf {{.*}} : f32
func.func @broadcast(%a: tensor<3x1xf16>, %b: tensor<1x4xf16>) -> tensor<3x4xf16> {
  %0 = tosa.sub %a, %b : (tensor<3x1xf16>, tensor<1x4xf16>) -> tensor<3x4xf16>
  return %0 : tensor<3x4xf16>
}

// CHECK-LABEL: @pool
// CHECK-NEXT: clgpu.reduce maximumf over [2, 3] : tensor<1x2x2x8xf32>
// CHECK-NEXT: clgpu.read %arg0[0, d1 * 2 + d4, d2 + d5, d3]
func.func @pool(%x: tensor<1x4x4x8xf32>) -> tensor<1x2x2x8xf32> {
  %0 = tosa.max_pool2d %x {kernel = array<i64: 2, 3>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 1>}
      : (tensor<1x4x4x8xf32>) -> tensor<1x2x2x8xf32>
  return %0 : tensor<1x2x2x8xf32>
}

// CHECK-LABEL: @no_arithmetic
// CHECK-NEXT: %[[BOTH:.*]] = clgpu.concat %arg0, %arg0 along 1
// CHECK-NEXT: clgpu.view %[[BOTH]] : tensor<2x6xi1> -> tensor<12xi1>
func.func @no_arithmetic(%x: tensor<2x3xi1>) -> tensor<12xi1> {
  %flat = tosa.const_shape {values = dense<12> : tensor<1xindex>} : () -> !tosa.shape<1>
  %0 = tosa.concat %x, %x {axis = 1 : i32} : (tensor<2x3xi1>, tensor<2x3xi1>) -> tensor<2x6xi1>
  %1 = tosa.reshape %0, %flat : (tensor<2x6xi1>, !tosa.shape<1>) -> tensor<12xi1>
  return %1 : tensor<12xi1>
}

// CHECK-LABEL: @nested_concatenations
// CHECK-NEXT: clgpu.concat %arg0, %arg1, %arg0 along 0
func.func @nested_concatenations(%x: tensor<2xi8>, %y: tensor<3xi8>) -> tensor<7xi8> {
  %0 = tosa.concat %x, %y {axis = 0 : i32} : (tensor<2xi8>, tensor<3xi8>) -> tensor<5xi8>
  %1 = tosa.concat %0, %x {axis = 0 : i32} : (tensor<5xi8>, tensor<2xi8>) -> tensor<7xi8>
  return %1 : tensor<7xi8>
}
