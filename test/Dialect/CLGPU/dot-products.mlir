// RUN: carina-opt %s --clgpu-create-plans='tiers=specialised' \
// RUN:   | FileCheck %s --check-prefix=PLANS --implicit-check-not=func.func
// RUN: carina-opt %s --clgpu-create-plans='tiers=specialised' --clgpu-tile --clgpu-outline-kernels \
// RUN:   --clgpu-expand-kernels | carina-translate --emit-opencl | FileCheck %s

// PLANS: func.func @f_gpu_specialised_dot{{.*}} #clgpu.plan<gpu, specialised, dot = true>
// PLANS: func.func @f_gpu_specialised(
// PLANS: func.func @f_cpu_specialised(

// Four channels, for one pixel and for the zero point. The other plans have none.
// CHECK-COUNT-8: dot_4x8packed_ss_int(
// CHECK-NOT: dot_4x8packed
func.func @f(%x: tensor<1x1x1x8xi8>, %w: tensor<1x1x1x8x16xi8>) -> tensor<1x1x1x4xi32> {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0] {input_zp = -3}
      : tensor<1x1x1x8xi8>, tensor<1x1x1x8x16xi8> -> tensor<1x1x1x4xi32> {
  ^bb0(%sum: i32):
    clgpu.yield %sum : i32
  }
  return %y : tensor<1x1x1x4xi32>
}
