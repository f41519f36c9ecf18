// RUN: carina-opt %s --clgpu-narrow-storage | FileCheck %s

// CHECK-LABEL: @between_layers
// CHECK: arith.constant dense<5.000000e-01> : tensor<1x1x1x1xf16>
// CHECK: clgpu.conv {{.*}} : tensor<1x2x2x1xf32>, tensor<1x1x1x1xf16> -> tensor<1x2x2x1xf16>
// CHECK-NEXT: ^bb0(%{{.*}}: f32)
// Neither a weight beyond 65504 nor the function's result changes.
// CHECK: clgpu.conv {{.*}} : tensor<1x2x2x1xf16>, tensor<1x1x1x1xf32> -> tensor<1x2x2x1xf32>
func.func @between_layers(%x: tensor<1x2x2x1xf32>) -> tensor<1x2x2x1xf32> {
  %small = arith.constant dense<0.5> : tensor<1x1x1x1xf32>
  %large = arith.constant dense<7.0e4> : tensor<1x1x1x1xf32>
  %a = clgpu.conv standard %x, %small strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x2x2x1xf32>, tensor<1x1x1x1xf32> -> tensor<1x2x2x1xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  %b = clgpu.conv standard %a, %large strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x2x2x1xf32>, tensor<1x1x1x1xf32> -> tensor<1x2x2x1xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %b : tensor<1x2x2x1xf32>
}

// CHECK-LABEL: @reduction
// CHECK-NEXT: clgpu.reduce addf over [900] : tensor<2x1xf32>
func.func @reduction(%x: tensor<2x900xf32>) -> tensor<2x1xf32> {
  %s = clgpu.reduce addf over [900] : tensor<2x1xf32> {
    %0 = clgpu.read %x[d0, d2] : tensor<2x900xf32>
    clgpu.yield %0 : f32
  } then {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  %y = clgpu.map : tensor<2x1xf32> {
    %0 = clgpu.read %s[d0, d1] : tensor<2x1xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<2x1xf32>
}
