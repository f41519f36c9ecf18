// RUN: carina-opt %s --clgpu-outline-kernels --clgpu-share-kernels | FileCheck %s

// CHECK-LABEL: func.func @generic
// CHECK: clgpu.launch @evaluate({{.*}} table [
// CHECK: clgpu.launch @evaluate({{.*}} table [
func.func @generic(%x: tensor<2x4xf32>) -> tensor<4x2xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, generic>} {
  %a = clgpu.map tile <lanes = 4, vectors = 1, pixels = 1> : tensor<2x4xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<2x4xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  %y = clgpu.map tile <lanes = 4, vectors = 1, pixels = 1> : tensor<4x2xf32> {
    %0 = clgpu.read %a[d1, d0] : tensor<2x4xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<4x2xf32>
}

// The evaluator's registers have four lanes here.
// CHECK-LABEL: func.func @other_width
// CHECK: clgpu.launch @map
// CHECK-NOT: table
func.func @other_width(%x: tensor<2x8xf32>) -> tensor<2x8xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, generic>} {
  %y = clgpu.map tile <lanes = 8, vectors = 1, pixels = 1> : tensor<2x8xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<2x8xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<2x8xf32>
}

// CHECK-LABEL: func.func @specialised
// CHECK: clgpu.launch @map
// CHECK-NOT: table
func.func @specialised(%x: tensor<2x4xf32>) -> tensor<2x4xf32>
    attributes {clgpu.plan = #clgpu.plan<gpu, specialised>} {
  %y = clgpu.map tile <lanes = 4, vectors = 1, pixels = 1> : tensor<2x4xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<2x4xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<2x4xf32>
}
