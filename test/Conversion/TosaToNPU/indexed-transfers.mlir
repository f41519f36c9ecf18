// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u85-256 --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

// CHECK-LABEL: @scatter(
// CHECK-DAG: %[[JOINED:.*]] = npu.assemble {{.*}} -> tensor<2x13x4xi8>
// CHECK-DAG: %[[CLAMPED:.*]] = npu.elementwise<min>
// CHECK: npu.scatter %[[JOINED]]{{.*}} %[[CLAMPED]]
// CHECK-NOT: npu.scatter
func.func @scatter(%old: tensor<2x10x4xi8>, %indices: tensor<2x3xi32>, %new: tensor<2x3x4xi8>) -> tensor<2x10x4xi8> {
  %0 = tosa.scatter %old, %indices, %new : (tensor<2x10x4xi8>, tensor<2x3xi32>, tensor<2x3x4xi8>) -> tensor<2x10x4xi8>
  return %0 : tensor<2x10x4xi8>
}

// CHECK-LABEL: @scatter_in_parts(
// CHECK-COUNT-3: npu.scatter
// CHECK: npu.assemble {{.*}} -> tensor<1x65540x1xi8>
func.func @scatter_in_parts(%old: tensor<1x65540x1xi8>, %indices: tensor<1x3xi32>, %new: tensor<1x3x1xi8>) -> tensor<1x65540x1xi8> {
  %0 = tosa.scatter %old, %indices, %new : (tensor<1x65540x1xi8>, tensor<1x3xi32>, tensor<1x3x1xi8>) -> tensor<1x65540x1xi8>
  return %0 : tensor<1x65540x1xi8>
}

// CHECK-LABEL: @gather_in_parts(
// CHECK-COUNT-2: npu.gather
// CHECK: npu.elementwise<or>
func.func @gather_in_parts(%values: tensor<1x65540x2xi8>, %indices: tensor<1x3xi32>) -> tensor<1x3x2xi8> {
  %0 = tosa.gather %values, %indices : (tensor<1x65540x2xi8>, tensor<1x3xi32>) -> tensor<1x3x2xi8>
  return %0 : tensor<1x3x2xi8>
}
