// RUN: carina-opt %s --clgpu-winograd | FileCheck %s
// RUN: carina-opt %s --clgpu-winograd=half | FileCheck %s --check-prefix=HALF

// CHECK-LABEL: @large
// CHECK: clgpu.map {block = array<i64: 4, 4, 1, 1, 1, 1>} : tensor<4x4x1x6x6x80xf32>
// CHECK: clgpu.conv matmul {{.*}} tensor<16x80x64xf32> -> tensor<16x1x36x64xf32>
// CHECK: clgpu.map {block = array<i64: 1, 2, 2, 1>} : tensor<1x11x11x64xf32>
// CHECK: math.tanh
func.func @large(%x: tensor<1x11x11x80xf32>) -> tensor<1x11x11x64xf32> {
  %w = arith.constant dense<0.5> : tensor<64x3x3x80xf32>
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x11x11x80xf32>, tensor<64x3x3x80xf32> -> tensor<1x11x11x64xf32> {
  ^bb0(%sum: f32):
    %0 = math.tanh %sum : f32
    clgpu.yield %0 : f32
  }
  return %y : tensor<1x11x11x64xf32>
}

// CHECK-LABEL: @larger
// CHECK: clgpu.conv matmul {{.*}} tensor<36x64x64xf32> -> tensor<36x1x36x64xf32>
// HALF-LABEL: @larger
// HALF: clgpu.conv matmul {{.*}} tensor<16x64x64xf32> -> tensor<16x1x121x64xf32>
func.func @larger(%x: tensor<1x22x22x64xf32>) -> tensor<1x22x22x64xf32> {
  %w = arith.constant dense<0.5> : tensor<64x3x3x64xf32>
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x22x22x64xf32>, tensor<64x3x3x64xf32> -> tensor<1x22x22x64xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x22x22x64xf32>
}

// CHECK-LABEL: @few_pixels
// CHECK: clgpu.conv standard
func.func @few_pixels(%x: tensor<1x10x10x80xf32>) -> tensor<1x10x10x64xf32> {
  %w = arith.constant dense<0.5> : tensor<64x3x3x80xf32>
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x10x10x80xf32>, tensor<64x3x3x80xf32> -> tensor<1x10x10x64xf32> {
  ^bb0(%sum: f32):
    %0 = math.tanh %sum : f32
    clgpu.yield %0 : f32
  }
  return %y : tensor<1x10x10x64xf32>
}

// CHECK-LABEL: @few_channels
// CHECK: clgpu.conv standard
func.func @few_channels(%x: tensor<1x11x11x48xf32>) -> tensor<1x11x11x64xf32> {
  %w = arith.constant dense<0.5> : tensor<64x3x3x48xf32>
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x11x11x48xf32>, tensor<64x3x3x48xf32> -> tensor<1x11x11x64xf32> {
  ^bb0(%sum: f32):
    %0 = math.tanh %sum : f32
    clgpu.yield %0 : f32
  }
  return %y : tensor<1x11x11x64xf32>
}

// CHECK-LABEL: @strided
// CHECK: clgpu.conv standard
func.func @strided(%x: tensor<1x24x24x80xf32>) -> tensor<1x12x12x64xf32> {
  %w = arith.constant dense<0.5> : tensor<64x3x3x80xf32>
  %y = clgpu.conv standard %x, %w strides [2, 2] dilations [1, 1] padding [1, 1]
      : tensor<1x24x24x80xf32>, tensor<64x3x3x80xf32> -> tensor<1x12x12x64xf32> {
  ^bb0(%sum: f32):
    %0 = math.tanh %sum : f32
    clgpu.yield %0 : f32
  }
  return %y : tensor<1x12x12x64xf32>
}
