// RUN: carina-translate %s --interpret | FileCheck %s --match-full-lines
// RUN: carina-opt %s --clgpu-fuse --clgpu-select-methods --clgpu-pack-weights | carina-translate --interpret | FileCheck %s --match-full-lines

// Less their zero points, the input is [[0, 1, 2], [3, 4, 5]] and the weights
// are [[1, 2], [3, 4]]. The body adds 100 for each row.
// CHECK-LABEL: @standard
// CHECK-NEXT: output 0: int32[1, 2, 2, 1] = 0 11 112 137
func.func @standard() -> tensor<1x2x2x1xi32> {
  %x = arith.constant dense<[[[[1], [2], [3]], [[4], [5], [6]]]]> : tensor<1x2x3x1xi8>
  %w = arith.constant dense<[[[[2], [3]], [[4], [5]]]]> : tensor<1x2x2x1xi8>
  %0 = clgpu.conv standard %x, %w strides [1, 2] dilations [1, 1] padding [1, 1] {input_zp = 1, weight_zp = 1}
      : tensor<1x2x3x1xi8>, tensor<1x2x2x1xi8> -> tensor<1x2x2x1xi32> {
  ^bb0(%sum: i32):
    %row = clgpu.index [d1 * 100]
    %1 = arith.addi %sum, %row : i32
    clgpu.yield %1 : i32
  }
  return %0 : tensor<1x2x2x1xi32>
}

// The whole result would be [1, 2, 3 + 10, 20, 30].
// CHECK-LABEL: @transposed
// CHECK-NEXT: output 0: float32[1, 1, 4, 1] = 2.000000 13.000000 20.000000 30.000000
func.func @transposed() -> tensor<1x1x4x1xf32> {
  %x = arith.constant dense<[[[[1.0], [10.0]]]]> : tensor<1x1x2x1xf32>
  %w = arith.constant dense<[[[[1.0], [2.0], [3.0]]]]> : tensor<1x1x3x1xf32>
  %0 = clgpu.conv transposed %x, %w strides [1, 2] dilations [1, 1] padding [0, -1]
      : tensor<1x1x2x1xf32>, tensor<1x1x3x1xf32> -> tensor<1x1x4x1xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %0 : tensor<1x1x4x1xf32>
}

// CHECK-LABEL: @depthwise_and_matmul
// CHECK-NEXT: output 0: float32[2, 1, 1, 4] = 1.000000 2.000000 6.000000 8.000000 3.000000 6.000000 12.000000 16.000000
// CHECK-NEXT: output 1: float32[2, 1, 1, 1] = 5.000000 25.000000
func.func @depthwise_and_matmul() -> (tensor<2x1x1x4xf32>, tensor<2x1x1x1xf32>) {
  %all = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %x = clgpu.view %all : tensor<4xf32> -> tensor<2x1x1x2xf32>
  %filters = clgpu.view %all : tensor<4xf32> -> tensor<1x1x2x2xf32>
  %matrices = clgpu.view %all : tensor<4xf32> -> tensor<2x2x1xf32>
  %0 = clgpu.conv depthwise %x, %filters strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<2x1x1x2xf32>, tensor<1x1x2x2xf32> -> tensor<2x1x1x4xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  %1 = clgpu.conv matmul %x, %matrices strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<2x1x1x2xf32>, tensor<2x2x1xf32> -> tensor<2x1x1x1xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %0, %1 : tensor<2x1x1x4xf32>, tensor<2x1x1x1xf32>
}

// The columns' sums are 5, -7 and 9, and three quarters of those 3.75, -5.25
// and 6.75. The map reads elements 2, 5, 1 and 4.
// CHECK-LABEL: @reduce_and_map
// CHECK-NEXT: output 0: int8[7] = 4 -5 7 3 6 -2 -5
func.func @reduce_and_map() -> tensor<7xi8> {
  %x = arith.constant dense<[[1, -2, 3], [4, -5, 6]]> : tensor<2x3xi8>
  %0 = clgpu.reduce addi over [2] : tensor<3xi8> {
    %term = clgpu.read %x[d1, d0] : tensor<2x3xi8>
    clgpu.yield %term : i32
  } then {
  ^bb0(%sum: i32):
    %three = arith.constant 3 : i32
    %two = arith.constant 2 : i32
    %scaled = clgpu.scale %sum, %three, %two : i32
    clgpu.yield %scaled : i32
  }
  %1 = clgpu.map : tensor<4xi8> {
    %one = arith.constant 1 : i32
    %element = clgpu.read %x[d0 mod 2, 1 - d0 floordiv 2] + %one : tensor<2x3xi8>
    clgpu.yield %element : i32
  }
  %2 = clgpu.concat %0, %1 along 0 : tensor<3xi8>, tensor<4xi8> -> tensor<7xi8>
  return %2 : tensor<7xi8>
}

// A half has 11 bits, and rounds ties to even.
// CHECK-LABEL: @storage
// CHECK-NEXT: output 0: float16[2] = 2048.000000 2052.000000
func.func @storage() -> tensor<2xf16> {
  %0 = clgpu.map : tensor<2xf16> {
    %index = clgpu.index [d0 * 2 + 2049]
    %real = arith.sitofp %index : i32 to f32
    clgpu.yield %real : f32
  }
  return %0 : tensor<2xf16>
}
