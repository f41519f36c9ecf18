// RUN: carina-opt %s --split-input-file --verify-diagnostics | carina-opt --split-input-file | FileCheck %s

// CHECK-LABEL: @roundtrip
func.func @roundtrip(%x: tensor<2x4x8xi8>, %indices: tensor<2x1x1xi32>) {
  // CHECK: npu.matmul %arg0, %arg0 lhs_zp -3 : {{.*}} -> tensor<2x4x4xi32>
  npu.matmul %x, %x lhs_zp -3 : tensor<2x4x8xi8>, tensor<2x4x8xi8> -> tensor<2x4x4xi32>
  // CHECK: npu.transpose %arg0 : {{.*}} -> tensor<2x8x4xi8>
  npu.transpose %x : tensor<2x4x8xi8> -> tensor<2x8x4xi8>
  // CHECK: npu.reverse %arg0 : tensor<2x4x8xi8>
  npu.reverse %x : tensor<2x4x8xi8>
  // CHECK: npu.gather %arg0 by %arg1 : {{.*}} -> tensor<2x1x8xi8>
  npu.gather %x by %indices : tensor<2x4x8xi8>, tensor<2x1x1xi32> -> tensor<2x1x8xi8>
  // CHECK: npu.scatter %arg0 by %arg1 : {{.*}} -> tensor<2x3x8xi8>
  npu.scatter %x by %indices : tensor<2x4x8xi8>, tensor<2x1x1xi32> -> tensor<2x3x8xi8>
  return
}

// -----

func.func @rows_that_do_not_divide(%a: tensor<3x4x8xi8>, %b: tensor<2x4x8xi8>) {
  // expected-error @below {{has operands whose shapes do not go together}}
  npu.matmul %a, %b : tensor<3x4x8xi8>, tensor<2x4x8xi8> -> tensor<3x4x4xi32>
  return
}

// -----

func.func @mixed_types(%a: tensor<2x4x8xi8>, %b: tensor<2x4x8xi16>) {
  // expected-error @below {{expects operands of one element type}}
  npu.matmul %a, %b : tensor<2x4x8xi8>, tensor<2x4x8xi16> -> tensor<2x4x4xi32>
  return
}

// -----

func.func @indices_of_other_rows(%x: tensor<2x4x8xi8>, %indices: tensor<1x1x2xi32>) {
  // expected-error @below {{has operands whose shapes do not go together}}
  npu.gather %x by %indices : tensor<2x4x8xi8>, tensor<1x1x2xi32> -> tensor<2x2x8xi8>
  return
}
