// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

// Neighbouring axes merge if both are broadcast, or both are not.
// CHECK-LABEL: @broadcast(
// CHECK: npu.elementwise<sub> {{.*}} : tensor<1x2x1xi32>, tensor<1x2x60xi32> -> tensor<1x2x60xi32>
func.func @broadcast(%x: tensor<2x1x1x1xi32>, %y: tensor<2x3x4x5xi32>) -> tensor<2x3x4x5xi32> {
  %0 = tosa.sub %x, %y : (tensor<2x1x1x1xi32>, tensor<2x3x4x5xi32>) -> tensor<2x3x4x5xi32>
  return %0 : tensor<2x3x4x5xi32>
}

// The hardware broadcasts one operand. A stride of 0 repeats the other.
// CHECK-LABEL: @both_broadcast(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: %[[REPEATED:.*]] = npu.extract %[[X]] <strides = [4, 0]> : tensor<2x1x4xi32> -> tensor<2x3x4xi32>
// CHECK-NEXT: npu.elementwise<sub> %[[REPEATED]], %[[Y]] :
func.func @both_broadcast(%x: tensor<2x1x4xi32>, %y: tensor<1x3x4xi32>) -> tensor<2x3x4xi32> {
  %0 = tosa.sub %x, %y : (tensor<2x1x4xi32>, tensor<1x3x4xi32>) -> tensor<2x3x4xi32>
  return %0 : tensor<2x3x4xi32>
}

// 2^17 elements do not fit one axis of a map.
// CHECK-LABEL: @long_axis(
// CHECK: npu.elementwise<abs> %{{.*}} : tensor<1x2x65536xi32>
func.func @long_axis(%x: tensor<131072xi32>) -> tensor<131072xi32> {
  %0 = tosa.abs %x : (tensor<131072xi32>) -> tensor<131072xi32>
  return %0 : tensor<131072xi32>
}
