// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

// CHECK-LABEL: @const(
// CHECK-NEXT: arith.constant dense<[1, 2]> : tensor<2xi8>
func.func @const() -> tensor<2xi8> {
  %0 = "tosa.const"() {values = dense<[1, 2]> : tensor<2xi8>} : () -> tensor<2xi8>
  return %0 : tensor<2xi8>
}

// CHECK-LABEL: @identity(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: return %[[X]]
func.func @identity(%x: tensor<2x6xi8>) -> tensor<2x6xi8> {
  %0 = tosa.identity %x : (tensor<2x6xi8>) -> tensor<2x6xi8>
  return %0 : tensor<2x6xi8>
}

// CHECK-LABEL: @reshape(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.reshape %[[X]] : tensor<2x6xi8> -> tensor<12xi8>
func.func @reshape(%x: tensor<2x6xi8>) -> tensor<12xi8> {
  %flat = tosa.const_shape {values = dense<[12]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %0 = tosa.reshape %x, %flat : (tensor<2x6xi8>, !tosa.shape<1>) -> tensor<12xi8>
  return %0 : tensor<12xi8>
}

// Element [1, 2, 0] is number 1 * 20 + 2 * 4.
// CHECK-LABEL: @slice(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.extract %[[X]] <offset = 28, strides = [20, 4]> : tensor<4x5x4xi8> -> tensor<2x3x2xi8>
func.func @slice(%x: tensor<4x5x4xi8>) -> tensor<2x3x2xi8> {
  %start = tosa.const_shape {values = dense<[1, 2, 0]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %size = tosa.const_shape {values = dense<[2, 3, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.slice %x, %start, %size : (tensor<4x5x4xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<2x3x2xi8>
  return %0 : tensor<2x3x2xi8>
}

// CHECK-LABEL: @transpose(
// CHECK-NEXT: npu.extract %arg0 <strides = [2, 8]> : tensor<3x4x2xi16> -> tensor<4x3x2xi16>
func.func @transpose(%x: tensor<3x4x2xi16>) -> tensor<4x3x2xi16> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0, 2>} : (tensor<3x4x2xi16>) -> tensor<4x3x2xi16>
  return %0 : tensor<4x3x2xi16>
}

// CHECK-LABEL: @reverse(
// CHECK-NEXT: npu.assemble %arg0 at [#npu.access<offset = 16, strides = [-8, 2]>]
func.func @reverse(%x: tensor<3x4x2xi8>) -> tensor<3x4x2xi8> {
  %0 = tosa.reverse %x {axis = 0 : i32} : (tensor<3x4x2xi8>) -> tensor<3x4x2xi8>
  return %0 : tensor<3x4x2xi8>
}

// A stride of 0 repeats each row.
// CHECK-LABEL: @tile(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.extract %[[X]] <strides = [4, 0]> : tensor<3x4xi8> -> tensor<3x2x4xi8>
func.func @tile(%x: tensor<3x4xi8>) -> tensor<3x8xi8> {
  %multiples = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.tile %x, %multiples : (tensor<3x4xi8>, !tosa.shape<2>) -> tensor<3x8xi8>
  return %0 : tensor<3x8xi8>
}

// The clamp moves to the pieces, where it can fuse with what makes them.
// CHECK-LABEL: @concat(
// CHECK-DAG: %[[A:.*]] = npu.clamp %arg0
// CHECK-DAG: %[[B:.*]] = npu.clamp %arg1
// CHECK: npu.assemble %[[A]], %[[B]] at [#npu.access<strides = [20, 5]>, #npu.access<offset = 2, strides = [20, 5]>]
func.func @concat(%a: tensor<3x4x2xi8>, %b: tensor<3x4x3xi8>) -> tensor<3x4x5xi8> {
  %0 = tosa.concat %a, %b {axis = 2 : i32} : (tensor<3x4x2xi8>, tensor<3x4x3xi8>) -> tensor<3x4x5xi8>
  %1 = tosa.clamp %0 {min_val = 0 : i8, max_val = 9 : i8} : (tensor<3x4x5xi8>) -> tensor<3x4x5xi8>
  return %1 : tensor<3x4x5xi8>
}

// CHECK-LABEL: @pad(
// CHECK: npu.pad %{{.*}} by [0, 0, 1, 2, 3, 4] value -5 : tensor<1x2x6xi8> -> tensor<1x5x13xi8>
func.func @pad(%x: tensor<2x6xi8>) -> tensor<5x13xi8> {
  %amounts = tosa.const_shape {values = dense<[1, 2, 3, 4]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %value = arith.constant dense<-5> : tensor<1xi8>
  %0 = tosa.pad %x, %amounts, %value : (tensor<2x6xi8>, !tosa.shape<4>, tensor<1xi8>) -> tensor<5x13xi8>
  return %0 : tensor<5x13xi8>
}

// `npu.pad` has no 32-bit form, so the borders are pieces of their own.
// CHECK-LABEL: @pad_32_bits(
// CHECK: arith.constant dense<-5>
// CHECK: npu.assemble {{.*}} -> tensor<7xi32>
func.func @pad_32_bits(%x: tensor<4xi32>) -> tensor<7xi32> {
  %amounts = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %value = arith.constant dense<-5> : tensor<1xi32>
  %0 = tosa.pad %x, %amounts, %value : (tensor<4xi32>, !tosa.shape<2>, tensor<1xi32>) -> tensor<7xi32>
  return %0 : tensor<7xi32>
}

// An operator of TFLite's stays on the CPU, whatever its types.
// CHECK-LABEL: @custom(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.host(%[[X]]) payload(
func.func @custom(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tosa.custom %x {operator_name = "ELU", domain_name = "tflite", implementation_attrs = ""} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
