// RUN: carina-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @reshapes
// CHECK-NEXT: %[[FLAT:.*]] = npu.reshape %arg0 : tensor<2x6xi8> -> tensor<12xi8>
// CHECK-NEXT: return %[[FLAT]], %arg0
func.func @reshapes(%x: tensor<2x6xi8>) -> (tensor<12xi8>, tensor<2x6xi8>) {
  %0 = npu.reshape %x : tensor<2x6xi8> -> tensor<3x4xi8>
  %1 = npu.reshape %0 : tensor<3x4xi8> -> tensor<12xi8>
  %2 = npu.reshape %0 : tensor<3x4xi8> -> tensor<2x6xi8>
  return %1, %2 : tensor<12xi8>, tensor<2x6xi8>
}
