// RUN: carina-opt %s --clgpu-tile | FileCheck %s --check-prefixes=CHECK,AUTO
// RUN: carina-opt %s --clgpu-tile=gpu=mali | FileCheck %s --check-prefixes=CHECK,MALI
// RUN: carina-opt %s --clgpu-tile=gpu=adreno | FileCheck %s --check-prefixes=CHECK,ADRENO
// RUN: carina-opt %s --clgpu-tile=gpu=desktop | FileCheck %s --check-prefixes=CHECK,DESKTOP

// CHECK-LABEL: @pointwise
// AUTO: <lanes = 4, vectors = 1, pixels = 4>
// MALI: <lanes = 4, vectors = 1, pixels = 5>
// ADRENO: <lanes = 4, vectors = 1, pixels = 8>
// DESKTOP: <lanes = 4, vectors = 2, pixels = 4>
func.func @pointwise(%x: tensor<1x1x20000x8xf32>, %w: tensor<4x1x1x8x16xf32>) -> tensor<1x1x20000x64xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x1x20000x8xf32>, tensor<4x1x1x8x16xf32> -> tensor<1x1x20000x64xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x1x20000x64xf32>
}

// Two halves share a register, and sixteen bytes a load.
// CHECK-LABEL: @half_sums
// MALI: <lanes = 8, vectors = 1, pixels = 3>
// ADRENO: <lanes = 8, vectors = 1, pixels = 8>
func.func @half_sums(%x: tensor<1x64x64x8xf16>, %w: tensor<4x3x3x8x16xf16>) -> tensor<1x64x64x64xf16>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised, half = true, halfSums = true>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x64x64x8xf16>, tensor<4x3x3x8x16xf16> -> tensor<1x64x64x64xf16> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x64x64x64xf16>
}

// A tile that ends with the row wastes nothing.
// CHECK-LABEL: @seven
// ADRENO: <lanes = 4, vectors = 1, pixels = 7>
func.func @seven(%x: tensor<1x7x7x8xf32>, %w: tensor<128x3x3x8x16xf32>) -> tensor<1x7x7x2048xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x7x7x8xf32>, tensor<128x3x3x8x16xf32> -> tensor<1x7x7x2048xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x7x7x2048xf32>
}

// Too few results for the GPU, unless it has no local memory to split sums in.
// CHECK-LABEL: @classifier
// AUTO: <lanes = 4, vectors = 1, pixels = 1>
// MALI: <lanes = 4, vectors = 2, pixels = 1, split = 8>
func.func @classifier(%x: tensor<1x1x1x1280xf32>, %w: tensor<63x1x1x1280x16xf32>) -> tensor<1x1x1x1000xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x1x1x1280xf32>, tensor<63x1x1x1280x16xf32> -> tensor<1x1x1x1000xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x1x1x1000xf32>
}
