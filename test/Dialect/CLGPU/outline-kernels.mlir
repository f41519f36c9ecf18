// RUN: carina-opt %s --clgpu-outline-kernels --split-input-file --verify-diagnostics | FileCheck %s

// Both maps write into the concatenation, and the view is a start.
// CHECK: func.func private @map(%[[OUT:.*]]: !clgpu.ptr<f32, out>, %[[IN:.*]]: !clgpu.ptr<f32, in>) attributes {clgpu.kernel}
// CHECK: clgpu.load %[[IN]]{{.*}} -> vector<4xf32>
// CHECK: arith.negf {{.*}} : vector<4xf32>
// CHECK: clgpu.store {{.*}}, %[[OUT]]
// CHECK-LABEL: @pieces
// CHECK-NEXT: %[[Y:.*]] = clgpu.alloc : memref<2x8xf32>
// CHECK-NEXT: clgpu.launch @map(%[[Y]], %arg0) starts [0, 0] grid [1, 2, 1] group [1, 1, 1]
// CHECK-NEXT: clgpu.launch @map{{.*}}(%[[Y]], %arg0) starts [4, 8]
// CHECK-NEXT: return %[[Y]]
func.func @pieces(%x: tensor<4x4xf32>) -> tensor<2x8xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  %a = clgpu.map tile <lanes = 4, vectors = 1, pixels = 1> : tensor<2x4xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<4x4xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  %v = clgpu.view %x from 8 : tensor<4x4xf32> -> tensor<2x4xf32>
  %b = clgpu.map tile <lanes = 4, vectors = 1, pixels = 1> : tensor<2x4xf32> {
    %0 = clgpu.read %v[d0, d1] : tensor<2x4xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  %y = clgpu.concat %a, %b along 1 : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}

// -----

// One launch and no other buffer. The taps go in steps of the stride.
// CHECK-LABEL: func.func private @transposed
// CHECK: %[[TWO:.*]] = arith.constant 2 : i32
// CHECK: scf.for {{.*}} step %[[TWO]]
// CHECK: scf.for {{.*}} step %[[TWO]]
// CHECK: math.fma
// CHECK-LABEL: @one_kernel
// CHECK: %[[Y:.*]] = clgpu.alloc
// CHECK-NEXT: clgpu.launch @transposed(%[[Y]], %arg0, %arg1,
// CHECK-NEXT: return %[[Y]]
func.func @one_kernel(%x: tensor<1x4x4x8xf32>, %w: tensor<1x3x3x8x16xf32>) -> tensor<1x8x8x4xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  %y = clgpu.conv transposed %x, %w strides [2, 2] dilations [1, 1] padding [0, 0] tile <lanes = 4, vectors = 1, pixels = 1>
      : tensor<1x4x4x8xf32>, tensor<1x3x3x8x16xf32> -> tensor<1x8x8x4xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x8x8x4xf32>
}

// -----

// CHECK-LABEL: func.func private @conv
// CHECK-SAME: (%{{.*}}: !clgpu.ptr<i8, out>, %{{.*}}: !clgpu.ptr<i8, in>, %{{.*}}: !clgpu.ptr<i32, in>)
// CHECK-LABEL: @generic
// CHECK: clgpu.launch @conv{{.*}} group [8, 8, 1] table [4, 8, 3,
func.func @generic(%x: tensor<1x4x4x8xf32>, %w: tensor<1x3x3x8x16xf32>) -> tensor<1x8x8x4xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, generic>} {
  %y = clgpu.conv transposed %x, %w strides [2, 2] dilations [1, 1] padding [0, 0] tile <lanes = 4, vectors = 1, pixels = 1>
      : tensor<1x4x4x8xf32>, tensor<1x3x3x8x16xf32> -> tensor<1x8x8x4xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x8x8x4xf32>
}

// -----

func.func @body(%x: tensor<1x4x4x8xf32>, %w: tensor<1x3x3x8x16xf32>) -> tensor<1x8x8x4xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, generic>} {
  // expected-error @below {{a generic convolution can only store its sums}}
  %y = clgpu.conv transposed %x, %w strides [1, 1] dilations [1, 1] padding [0, 0] tile <lanes = 4, vectors = 1, pixels = 1>
      : tensor<1x4x4x8xf32>, tensor<1x3x3x8x16xf32> -> tensor<1x8x8x4xf32> {
  ^bb0(%sum: f32):
    %0 = math.tanh %sum : f32
    clgpu.yield %0 : f32
  }
  return %y : tensor<1x8x8x4xf32>
}

// -----

func.func @unpacked(%x: tensor<1x4x4x8xf32>, %w: tensor<4x1x1x8xf32>) -> tensor<1x4x4x4xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  // expected-error @below {{the weights are not packed}}
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0] tile <lanes = 4, vectors = 1, pixels = 1>
      : tensor<1x4x4x8xf32>, tensor<4x1x1x8xf32> -> tensor<1x4x4x4xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x4x4x4xf32>
}

// -----

func.func @huge_tile(%x: tensor<1x4x4x8xf32>, %w: tensor<1x3x3x8x16xf32>) -> tensor<1x8x8x4xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  // expected-error @below {{the tile has 72 sums, expected at most 64}}
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0] tile <lanes = 1, vectors = 9, pixels = 8>
      : tensor<1x4x4x8xf32>, tensor<1x3x3x8x16xf32> -> tensor<1x8x8x4xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %y : tensor<1x8x8x4xf32>
}

// -----

func.func @no_tile(%x: tensor<2x3xf32>) -> tensor<2x3xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  // expected-error @below {{the layer has no tile}}
  %y = clgpu.map : tensor<2x3xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<2x3xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<2x3xf32>
}
