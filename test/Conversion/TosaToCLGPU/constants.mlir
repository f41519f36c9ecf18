// RUN: carina-opt %s --convert-tosa-to-clgpu | FileCheck %s --implicit-check-not=tosa.

// CHECK-LABEL: @const(
// CHECK-NEXT: %[[VALUES:.*]] = arith.constant dense<[1, 2]> : tensor<2xi8>
// CHECK-NEXT: return %[[VALUES]]
func.func @const() -> tensor<2xi8> {
  %0 = "tosa.const"() {values = dense<[1, 2]> : tensor<2xi8>} : () -> tensor<2xi8>
  return %0 : tensor<2xi8>
}

// A boolean is stored as a byte of 0 or 1.
// CHECK-LABEL: @const_booleans(
// CHECK-NEXT: %[[BYTES:.*]] = arith.constant dense<[1, 0]> : tensor<2xi8>
// CHECK-NEXT: clgpu.view %[[BYTES]] : tensor<2xi8> -> tensor<2xi1>
func.func @const_booleans() -> tensor<2xi1> {
  %0 = "tosa.const"() {values = dense<[true, false]> : tensor<2xi1>} : () -> tensor<2xi1>
  return %0 : tensor<2xi1>
}

// CHECK-LABEL: @const_48_bits(
// CHECK-NEXT: arith.constant dense<[-1, 2]> : tensor<2xi64>
func.func @const_48_bits() -> tensor<2xi48> {
  %0 = "tosa.const"() {values = dense<[-1, 2]> : tensor<2xi48>} : () -> tensor<2xi48>
  return %0 : tensor<2xi48>
}

// A shape leaves nothing behind.
// CHECK-LABEL: @const_shape(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: return %[[X]]
func.func @const_shape(%x: tensor<2x3xi8>) -> tensor<2x3xi8> {
  %same = tosa.const_shape {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.reshape %x, %same : (tensor<2x3xi8>, !tosa.shape<2>) -> tensor<2x3xi8>
  return %0 : tensor<2x3xi8>
}
