// RUN: carina-opt %s --clgpu-pack-weights --split-input-file --verify-diagnostics | FileCheck %s

// Output channels lie side by side, each with a word of input channels: 0x201,
// 0x403 and 0x605. Both layers share the copy.
// CHECK-LABEL: @shared
// CHECK-NEXT: %[[W:.*]] = arith.constant dense<{{\[+}}513, 1027, 1541{{(, 0)+}}]]]]]> : tensor<1x1x1x1x16xi32>
// CHECK-NEXT: clgpu.conv standard %arg0, %[[W]] {{.*}} {weight_bits = 8
// CHECK: clgpu.conv standard %arg0, %[[W]]
func.func @shared(%x: tensor<1x1x1x2xi8>) -> (tensor<1x1x1x3xi32>, tensor<1x1x1x3xi32>) {
  %w = arith.constant dense<[[[[1, 2]]], [[[3, 4]]], [[[5, 6]]]]> : tensor<3x1x1x2xi8>
  %a = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x1x1x2xi8>, tensor<3x1x1x2xi8> -> tensor<1x1x1x3xi32> {
  ^bb0(%sum: i32):
    clgpu.yield %sum : i32
  }
  %b = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x1x1x2xi8>, tensor<3x1x1x2xi8> -> tensor<1x1x1x3xi32> {
  ^bb0(%sum: i32):
    clgpu.yield %sum : i32
  }
  return %a, %b : tensor<1x1x1x3xi32>, tensor<1x1x1x3xi32>
}

// -----

// The taps keep their order: nothing is flipped.
// CHECK-LABEL: @transposed
// CHECK-NEXT: dense<{{\[+}}1{{(, 0)+}}]], {{\[+}}2{{(, 0)+}}]]]]]> : tensor<1x1x2x1x16xi32>
func.func @transposed(%x: tensor<1x1x2x1xi8>) -> tensor<1x1x4x1xi32> {
  %w = arith.constant dense<[[[[1], [2]]]]> : tensor<1x1x2x1xi8>
  %y = clgpu.conv transposed %x, %w strides [1, 2] dilations [1, 1] padding [0, 0]
      : tensor<1x1x2x1xi8>, tensor<1x1x2x1xi8> -> tensor<1x1x4x1xi32> {
  ^bb0(%sum: i32):
    clgpu.yield %sum : i32
  }
  return %y : tensor<1x1x4x1xi32>
}

// -----

// CHECK-LABEL: @computed
// CHECK-NEXT: clgpu.map : tensor<2x3x3x1x16xf32>
// CHECK-NEXT: clgpu.read %arg1[d1, d2, d0 * 16 + d4, 0]
func.func @computed(%x: tensor<1x4x4x20xf32>, %w: tensor<3x3x20x1xf32>) -> tensor<1x2x2x20xf32> {
  %y = clgpu.conv depthwise %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x20xf32>, tensor<3x3x20x1xf32> -> tensor<1x2x2x20xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x2x2x20xf32>
}

// -----

func.func @multiplier(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x3xf32>) -> tensor<1x2x2x6xf32> {
  // expected-error @below {{cannot pack weights with a depth multiplier}}
  %y = clgpu.conv depthwise %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x2xf32>, tensor<3x3x2x3xf32> -> tensor<1x2x2x6xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x2x2x6xf32>
}
