// RUN: carina-opt %s --clgpu-tile | FileCheck %s --check-prefixes=CHECK,AUTO
// RUN: carina-opt %s --clgpu-tile=gpu=mali | FileCheck %s --check-prefixes=CHECK,MALI
// RUN: carina-opt %s --clgpu-tile=gpu=adreno | FileCheck %s --check-prefixes=CHECK,ADRENO
// RUN: carina-opt %s --clgpu-tile=gpu=desktop | FileCheck %s --check-prefixes=CHECK,DESKTOP

// CHECK-LABEL: @large
// AUTO: <lanes = 4, vectors = 2, pixels = 4>
// MALI: <lanes = 4, vectors = 2, pixels = 5>
// ADRENO: <lanes = 4, vectors = 2, pixels = 4, groupWidth = 8, groupHeight = 16>
// DESKTOP: <lanes = 4, vectors = 1, pixels = 2, groupWidth = 16, groupHeight = 16>
func.func @large(%x: tensor<1x64x64x8xf16>, %w: tensor<4x3x3x8x16xf16>) -> tensor<1x64x64x64xf16>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x64x64x8xf16>, tensor<4x3x3x8x16xf16> -> tensor<1x64x64x64xf16> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x64x64x64xf16>
}

// CHECK-LABEL: @small
// CHECK: <lanes = 4, vectors = 1, pixels = 1
func.func @small(%x: tensor<1x7x7x8xf16>, %w: tensor<4x3x3x8x16xf16>) -> tensor<1x7x7x64xf16>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x7x7x8xf16>, tensor<4x3x3x8x16xf16> -> tensor<1x7x7x64xf16> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x7x7x64xf16>
}

// CHECK-LABEL: @floats
// AUTO: <lanes = 4, vectors = 2, pixels = 4>
// MALI: <lanes = 4, vectors = 1, pixels = 4>
func.func @floats(%x: tensor<1x64x64x8xf32>, %w: tensor<4x3x3x8x16xf32>) -> tensor<1x64x64x64xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x64x64x8xf32>, tensor<4x3x3x8x16xf32> -> tensor<1x64x64x64xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x64x64x64xf32>
}

// There are work-items enough for a tile, but few pixels.
// CHECK-LABEL: @deep
// AUTO: <lanes = 4, vectors = 1, pixels = 4>
// MALI: <lanes = 4, vectors = 1, pixels = 1>
func.func @deep(%x: tensor<1x7x7x8xf32>, %w: tensor<128x3x3x8x16xf32>) -> tensor<1x7x7x2048xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x7x7x8xf32>, tensor<128x3x3x8x16xf32> -> tensor<1x7x7x2048xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x7x7x2048xf32>
}
