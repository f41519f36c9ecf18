// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

// CHECK-LABEL: @booleans(
// CHECK-SAME: tensor<4xi8> {carina.type = tensor<4xi1>}) -> (tensor<4xi8> {carina.type = tensor<4xi1>})
// CHECK: npu.table
func.func @booleans(%x: tensor<4xi1>) -> tensor<4xi1> {
  %0 = tosa.logical_not %x : (tensor<4xi1>) -> tensor<4xi1>
  return %0 : tensor<4xi1>
}

// A 64-bit value is a last axis of two halves.
// CHECK-LABEL: @long_integers(
// CHECK-SAME: -> (tensor<4x2xi32> {carina.type = tensor<4xi64>})
func.func @long_integers(%x: tensor<4xi32>) -> tensor<4xi64> {
  %0 = tosa.cast %x : (tensor<4xi32>) -> tensor<4xi64>
  return %0 : tensor<4xi64>
}

// CHECK-LABEL: @boolean_constant(
// CHECK-NEXT: arith.constant dense<[1, 0]> : tensor<2xi8>
func.func @boolean_constant() -> tensor<2xi1> {
  %0 = "tosa.const"() {values = dense<[true, false]> : tensor<2xi1>} : () -> tensor<2xi1>
  return %0 : tensor<2xi1>
}
