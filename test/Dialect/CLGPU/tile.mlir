// RUN: carina-opt %s --clgpu-tile --split-input-file --verify-diagnostics | FileCheck %s

// Sixteen sums fill half of a CPU's registers.
// CHECK-LABEL: @cpu
// CHECK: tile <lanes = 16, vectors = 4, pixels = 4,
func.func @cpu(%x: tensor<1x56x56x64xf32>, %w: tensor<64x3x3x64xf32>) -> tensor<1x56x56x64xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x56x56x64xf32>, tensor<64x3x3x64xf32> -> tensor<1x56x56x64xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x56x56x64xf32>
}

// -----

// Twelve sums and four factors fill the registers of AVX2.
// CHECK-LABEL: @narrow
// CHECK: tile <lanes = 8, vectors = 2, pixels = 6,
func.func @narrow(%x: tensor<1x60x60x64xf32>, %w: tensor<64x3x3x64xf32>) -> tensor<1x60x60x64xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised, family = "narrow">} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x60x60x64xf32>, tensor<64x3x3x64xf32> -> tensor<1x60x60x64xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x60x60x64xf32>
}

// -----

// expected-error @below {{a plan of this class and tier has no family 'abacus'}}
func.func @unknown() attributes {clgpu.plan = #clgpu.plan<gpu, specialised, family = "abacus">} {
  return
}

// -----

// CHECK-LABEL: @gpu
// CHECK: tile <lanes = 4, vectors = 1, pixels = 3>
func.func @gpu(%x: tensor<1x56x56x64xf32>, %w: tensor<64x3x3x64xf32>) -> tensor<1x56x56x64xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<1x56x56x64xf32>, tensor<64x3x3x64xf32> -> tensor<1x56x56x64xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x56x56x64xf32>
}

// -----

// CHECK-LABEL: @small_on_gpu
// CHECK: tile <lanes = 4, vectors = 1, pixels = 1>
func.func @small_on_gpu(%x: tensor<1x4x4x8xf32>, %w: tensor<8x1x1x8xf32>) -> tensor<1x4x4x8xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x8xf32>, tensor<8x1x1x8xf32> -> tensor<1x4x4x8xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x4x4x8xf32>
}

// -----

// A generic kernel has one shape, whatever the layer.
// CHECK-LABEL: @generic
// CHECK: tile <lanes = 16, vectors = 2, pixels = 4>
func.func @generic(%x: tensor<1x1x1x8xf32>, %w: tensor<2x1x1x8xf32>) -> tensor<1x1x1x2xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, generic>} {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x1x1x8xf32>, tensor<2x1x1x8xf32> -> tensor<1x1x1x2xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x1x1x2xf32>
}

// -----

// CHECK-LABEL: @axes_merge
// CHECK-NEXT: clgpu.map tile <lanes = 16, {{.*}} : tensor<300xf32>
func.func @axes_merge(%x: tensor<100x3xf32>) -> tensor<100x3xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  %y = clgpu.map : tensor<100x3xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<100x3xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<100x3xf32>
}

// -----

// CHECK-LABEL: @given
// CHECK-NEXT: clgpu.map tile <lanes = 2, vectors = 1, pixels = 5> : tensor<100x3xf32>
func.func @given(%x: tensor<100x3xf32>) -> tensor<100x3xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  %y = clgpu.map tile <lanes = 2, vectors = 1, pixels = 5> : tensor<100x3xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<100x3xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<100x3xf32>
}

// -----

// CHECK-LABEL: @sum_of_rows
// CHECK-NEXT: clgpu.reduce {{.*}} acrossTerms = true>
func.func @sum_of_rows(%x: tensor<20x900xf32>) -> tensor<20xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  %y = clgpu.reduce addf over [900] : tensor<20xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<20x900xf32>
    clgpu.yield %0 : f32
  } then {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<20xf32>
}

// -----

// expected-error @below {{the function has no clgpu.plan}}
func.func @no_plan(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = clgpu.map : tensor<2x3xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<2x3xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<2x3xf32>
}
