// RUN: carina-opt %s --clgpu-select-methods | FileCheck %s --implicit-check-not=clgpu.map

// CHECK-LABEL: @pointwise
// CHECK: clgpu.conv standard {{.*}} -> tensor<1x1x40x3xf32>
// CHECK: clgpu.view {{.*}} -> tensor<2x4x5x3xf32>
func.func @pointwise(%x: tensor<2x4x5x8xf32>, %w: tensor<3x1x1x8xf32>) -> tensor<2x4x5x3xf32> {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<2x4x5x8xf32>, tensor<3x1x1x8xf32> -> tensor<2x4x5x3xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<2x4x5x3xf32>
}

// CHECK-LABEL: @strided_keeps_its_rows
// CHECK: clgpu.conv standard {{.*}} -> tensor<1x2x2x3xf32>
func.func @strided_keeps_its_rows(%x: tensor<1x4x4x8xf32>, %w: tensor<3x1x1x8xf32>) -> tensor<1x2x2x3xf32> {
  %y = clgpu.conv standard %x, %w strides [2, 2] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x8xf32>, tensor<3x1x1x8xf32> -> tensor<1x2x2x3xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x2x2x3xf32>
}

// CHECK-LABEL: @multiplier
// CHECK-NEXT: clgpu.map : tensor<1x4x4x6xf32>
// CHECK-NEXT: clgpu.read %arg0[0, d1, d2, d3 floordiv 3]
// CHECK: clgpu.conv depthwise {{.*}} tensor<3x3x6x1xf32>
func.func @multiplier(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x3xf32>) -> tensor<1x2x2x6xf32> {
  %y = clgpu.conv depthwise %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x2xf32>, tensor<3x3x2x3xf32> -> tensor<1x2x2x6xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x2x2x6xf32>
}

// CHECK-LABEL: @multiplier_of_one_channel
// CHECK: clgpu.conv standard %arg0, {{.*}} tensor<8x3x3x1xf32>
func.func @multiplier_of_one_channel(%x: tensor<1x4x4x1xf32>) -> tensor<1x2x2x8xf32> {
  %w = arith.constant dense<1.0> : tensor<3x3x1x8xf32>
  %y = clgpu.conv depthwise %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x1xf32>, tensor<3x3x1x8xf32> -> tensor<1x2x2x8xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x2x2x8xf32>
}

// CHECK-LABEL: @constant_matrix
// CHECK: %[[W:.*]] = arith.constant dense<{{\[+}}1, 3]]], {{\[+}}2, 4]]]]>
// CHECK: clgpu.conv standard %arg0, %[[W]]
func.func @constant_matrix(%x: tensor<1x1x5x2xi8>) -> tensor<1x1x5x2xi32> {
  %w = arith.constant dense<[[[1, 2], [3, 4]]]> : tensor<1x2x2xi8>
  %y = clgpu.conv matmul %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x1x5x2xi8>, tensor<1x2x2xi8> -> tensor<1x1x5x2xi32> {
  ^bb0(%sum: i32):
    clgpu.yield %sum : i32
  }
  return %y : tensor<1x1x5x2xi32>
}

// The map writes its piece in place. The input has to be copied.
// CHECK-LABEL: @pieces
// CHECK-NEXT: %[[A:.*]] = clgpu.map
// CHECK: %[[B:.*]] = clgpu.map
// CHECK-NEXT: clgpu.read %arg0
// CHECK-NEXT: clgpu.yield
// CHECK: clgpu.concat %[[A]], %[[B]]
func.func @pieces(%x: tensor<2x4xf32>) -> tensor<2x8xf32> {
  %a = clgpu.map : tensor<2x4xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<2x4xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  %y = clgpu.concat %a, %x along 1 : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}

// CHECK-LABEL: @returned_twice
// CHECK-NEXT: %[[A:.*]] = clgpu.map
// CHECK: %[[B:.*]] = clgpu.map
// CHECK: return %[[A]], %[[B]]
func.func @returned_twice(%x: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %a = clgpu.map : tensor<2x4xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<2x4xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %a, %a : tensor<2x4xf32>, tensor<2x4xf32>
}
