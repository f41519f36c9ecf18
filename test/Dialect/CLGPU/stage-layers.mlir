// RUN: carina-opt %s --clgpu-tile --clgpu-stage-layers | FileCheck %s
// RUN: carina-opt %s --clgpu-tile --clgpu-stage-layers --clgpu-outline-kernels | FileCheck %s --check-prefix=KERNELS

#mali = #clgpu.plan<gpu, specialised, family = "mali">
!image = tensor<1x8x8x16xf32>
!depthwise = tensor<1x3x3x1x16xf32>
!pointwise = tensor<1x1x1x16x16xf32>
!rows = tensor<6x256xf32>

// CHECK-LABEL: @pair
// CHECK: clgpu.conv depthwise {{.*}} {clgpu.staged}
// KERNELS: clgpu.local
// KERNELS: clgpu.barrier
// KERNELS-LABEL: func.func @pair
// KERNELS-COUNT-1: clgpu.launch @rows
// KERNELS-NEXT: return
func.func @pair(%x: !image, %d: !depthwise, %p: !pointwise) -> !image attributes {clgpu.plan = #mali} {
  %0 = clgpu.conv depthwise %x, %d strides [1, 1] dilations [1, 1] padding [1, 1] : !image, !depthwise -> !image {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  %1 = clgpu.conv standard %0, %p strides [1, 1] dilations [1, 1] padding [0, 0] : !image, !pointwise -> !image {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %1 : !image
}

// CHECK-LABEL: @other_user
// CHECK-NOT: clgpu.staged
func.func @other_user(%x: !image, %d: !depthwise, %p: !pointwise) -> (!image, !image) attributes {clgpu.plan = #mali} {
  %0 = clgpu.conv depthwise %x, %d strides [1, 1] dilations [1, 1] padding [1, 1] : !image, !depthwise -> !image {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  %1 = clgpu.conv standard %0, %p strides [1, 1] dilations [1, 1] padding [0, 0] : !image, !pointwise -> !image {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return %0, %1 : !image, !image
}

// CHECK-LABEL: @own_row
// CHECK: clgpu.reduce {{.*}} split = 32> {clgpu.staged} : tensor<6x1xf32>
func.func @own_row(%x: !rows) -> !rows attributes {clgpu.plan = #mali} {
  %sums = clgpu.reduce addf over [256] : tensor<6xf32> {
    %0 = clgpu.read %x[d0, d1] : !rows
    clgpu.yield %0 : f32
  } then {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  %y = clgpu.map : !rows {
    %0 = clgpu.read %x[d0, d1] : !rows
    %1 = clgpu.read %sums[d0] : tensor<6xf32>
    %2 = arith.divf %0, %1 : f32
    clgpu.yield %2 : f32
  }
  return %y : !rows
}

// CHECK-LABEL: @other_row
// CHECK-NOT: clgpu.staged
func.func @other_row(%x: !rows) -> !rows attributes {clgpu.plan = #mali} {
  %sums = clgpu.reduce addf over [256] : tensor<6xf32> {
    %0 = clgpu.read %x[d0, d1] : !rows
    clgpu.yield %0 : f32
  } then {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  %y = clgpu.map : !rows {
    %0 = clgpu.read %x[d0, d1] : !rows
    %1 = clgpu.read %sums[5 - d0] : tensor<6xf32>
    %2 = arith.divf %0, %1 : f32
    clgpu.yield %2 : f32
  }
  return %y : !rows
}
