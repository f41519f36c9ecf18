// RUN: carina-opt %s --convert-tosa-to-npu --split-input-file --verify-diagnostics | FileCheck %s

// The clamp moves to the pieces, where it can fuse with what makes them.
// CHECK-LABEL: @concat
// CHECK-DAG: %[[A:.*]] = npu.clamp %arg0
// CHECK-DAG: %[[B:.*]] = npu.clamp %arg1
// CHECK: npu.assemble %[[A]], %[[B]] at [#npu.access<strides = [20, 5]>, #npu.access<offset = 2, strides = [20, 5]>]
func.func @concat(%a: tensor<3x4x2xi8>, %b: tensor<3x4x3xi8>) -> tensor<3x4x5xi8> {
  %0 = tosa.concat %a, %b {axis = 2 : i32} : (tensor<3x4x2xi8>, tensor<3x4x3xi8>) -> tensor<3x4x5xi8>
  %1 = tosa.clamp %0 {min_val = 0 : i8, max_val = 9 : i8} : (tensor<3x4x5xi8>) -> tensor<3x4x5xi8>
  return %1 : tensor<3x4x5xi8>
}

// CHECK-LABEL: @transpose
// CHECK-NEXT: npu.extract %arg0 <strides = [2, 8]> : tensor<3x4x2xi16> -> tensor<4x3x2xi16>
func.func @transpose(%x: tensor<3x4x2xi16>) -> tensor<4x3x2xi16> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0, 2>} : (tensor<3x4x2xi16>) -> tensor<4x3x2xi16>
  return %0 : tensor<4x3x2xi16>
}

// CHECK-LABEL: @reverse
// CHECK-NEXT: npu.assemble %arg0 at [#npu.access<offset = 16, strides = [-8, 2]>]
func.func @reverse(%x: tensor<3x4x2xi8>) -> tensor<3x4x2xi8> {
  %0 = tosa.reverse %x {axis = 0 : i32} : (tensor<3x4x2xi8>) -> tensor<3x4x2xi8>
  return %0 : tensor<3x4x2xi8>
}

// A row of four taps is read as one pixel of 12 channels.
// CHECK-LABEL: @wide_stride
// CHECK: npu.extract %{{.*}} <strides = [42, 15]> {{.*}} -> tensor<2x3x12xi8>
// CHECK: npu.conv {{.*}} : tensor<1x1x1x12xi8>)
func.func @wide_stride(%x: tensor<1x2x14x3xi8>) -> tensor<1x2x3x1xi32> {
  %weights = arith.constant dense<1> : tensor<1x1x4x3xi8>
  %bias = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 5>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x2x14x3xi8>, tensor<1x1x4x3xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x3x1xi32>
  return %0 : tensor<1x2x3x1xi32>
}

// CHECK-LABEL: @booleans
// CHECK-SAME: tensor<4xi8> {carina.type = tensor<4xi1>}) -> (tensor<4xi8> {carina.type = tensor<4xi1>})
// CHECK: npu.table
func.func @booleans(%x: tensor<4xi1>) -> tensor<4xi1> {
  %0 = tosa.logical_not %x : (tensor<4xi1>) -> tensor<4xi1>
  return %0 : tensor<4xi1>
}

// -----

func.func @too_many_pieces(%x: tensor<65x65x66x66xi8>) -> tensor<66x66x65x65xi8> {
  // expected-error @below {{its number of hardware operations is 4225, but the NPU allows at most 4096}}
  %0 = tosa.transpose %x {perms = array<i32: 3, 2, 1, 0>} : (tensor<65x65x66x66xi8>) -> tensor<66x66x65x65xi8>
  return %0 : tensor<66x66x65x65xi8>
}
