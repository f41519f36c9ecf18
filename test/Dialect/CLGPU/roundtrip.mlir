// RUN: carina-opt %s | carina-opt | FileCheck %s
// RUN: carina-opt %s --mlir-print-op-generic | carina-opt | FileCheck %s

// CHECK-LABEL: @layers
// CHECK-SAME: #clgpu.plan<gpu, specialised, half = true>
// CHECK: clgpu.conv transposed %arg0, %arg1 strides [2, 2] dilations [1, 1] padding [-1, 0] tile <lanes = 4, vectors = 1, pixels = 2, repeat = 3> {input_zp = 5 : i64}
// CHECK: clgpu.scale {{.*}} round_twice : i32
// CHECK: clgpu.reduce maxs over [4] : tensor<7xi8> {
// CHECK-NEXT: clgpu.index [d0 mod 2]
// CHECK-NEXT: clgpu.read %{{.*}}[0, d0, d1 * 2, 1] + %{{.*}} : tensor<1x7x8x3xi8>
// CHECK: } then {
// CHECK: clgpu.view %{{.*}} from 2 : tensor<7xi8> -> tensor<5xi8>
// CHECK: clgpu.concat %{{.*}}, %{{.*}} along 0 : tensor<7xi8>, tensor<5xi8> -> tensor<12xi8>
func.func @layers(%x: tensor<1x4x4x2xi8>, %w: tensor<3x2x2x2xi8>) -> tensor<12xi8>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised, half = true>} {
  %y = clgpu.conv transposed %x, %w strides [2, 2] dilations [1, 1] padding [-1, 0]
      tile <lanes = 4, vectors = 1, pixels = 2, repeat = 3> {input_zp = 5}
      : tensor<1x4x4x2xi8>, tensor<3x2x2x2xi8> -> tensor<1x7x8x3xi8> {
  ^bb0(%sum: i32):
    %c = arith.constant 40 : i32
    %0 = clgpu.scale %sum, %c, %c round_twice : i32
    clgpu.yield %0 : i32
  }
  %z = clgpu.reduce maxs over [4] : tensor<7xi8> {
    %i = clgpu.index [d0 mod 2]
    %0 = clgpu.read %y[0, d0, d1 * 2, 1] + %i : tensor<1x7x8x3xi8>
    clgpu.yield %0 : i32
  } then {
  ^bb0(%max: i32):
    clgpu.yield %max : i32
  }
  %v = clgpu.view %z from 2 : tensor<7xi8> -> tensor<5xi8>
  %r = clgpu.concat %z, %v along 0 : tensor<7xi8>, tensor<5xi8> -> tensor<12xi8>
  return %r : tensor<12xi8>
}

// CHECK-LABEL: @kernel
// CHECK-NEXT: %[[ID:.*]] = clgpu.global_id 1
// CHECK-NEXT: clgpu.private 8 : <i32, private>
// CHECK-NEXT: clgpu.advance %arg1[%[[ID]]] : <f32, in> -> <f32, in>
// CHECK-NEXT: clgpu.load %{{.*}}[%[[ID]] : i32] : <f32, in> -> vector<4xf32>
// CHECK-NEXT: clgpu.store %{{.*}}, %arg0[%[[ID]]] first %[[ID]] : vector<4xf32>, <f16, out>
func.func private @kernel(%out: !clgpu.ptr<f16, out>, %in: !clgpu.ptr<f32, in>) attributes {clgpu.kernel} {
  %id = clgpu.global_id 1
  %array = clgpu.private 8 : <i32, private>
  %row = clgpu.advance %in[%id] : <f32, in> -> <f32, in>
  %value = clgpu.load %row[%id : i32] : <f32, in> -> vector<4xf32>
  clgpu.store %value, %out[%id] first %id : vector<4xf32>, <f16, out>
  return
}

// CHECK-LABEL: @launches
// CHECK-NEXT: %[[Y:.*]] = clgpu.alloc at 64 : memref<8xf16>
// CHECK-NEXT: clgpu.launch @kernel(%[[Y]], %arg0) starts [0, 2] grid [1, 4, 1] group [1, 2, 1] : memref<8xf16>, tensor<16xf32>
func.func @launches(%x: tensor<16xf32>) {
  %y = clgpu.alloc at 64 : memref<8xf16>
  clgpu.launch @kernel(%y, %x) starts [0, 2] grid [1, 4, 1] group [1, 2, 1] : memref<8xf16>, tensor<16xf32>
  return
}
