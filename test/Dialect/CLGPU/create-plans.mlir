// RUN: carina-opt %s --clgpu-create-plans | FileCheck %s --implicit-check-not=func.func
// RUN: carina-opt %s --clgpu-create-plans='device-class=cpu tiers=specialised half=true' \
// RUN:   | FileCheck %s --check-prefix=HALF --implicit-check-not=func.func
// RUN: carina-opt %s --clgpu-create-plans='device-class=gpu tiers=specialised half half-sums gpu=adreno' \
// RUN:   | FileCheck %s --check-prefix=ONE --implicit-check-not=func.func

// A generic convolution stores wide sums, and a map finishes them.
// CHECK: func.func @f_gpu_generic{{.*}} #clgpu.plan<gpu, generic>
// CHECK-NEXT: clgpu.conv {{.*}} -> tensor<1x2x2x3xf32>
// CHECK: clgpu.map : tensor<1x2x2x3xf16>
// CHECK: math.tanh
// CHECK: func.func @f_gpu_specialised_mali({{.*}} family = "mali">
// CHECK: func.func @f_gpu_specialised_adreno_images({{.*}} images = true, family = "adreno">
// CHECK: func.func @f_gpu_specialised(
// CHECK-NOT: clgpu.map
// CHECK: func.func @f_cpu_generic
// CHECK: func.func @f_cpu_specialised_narrow(
// CHECK: func.func @f_cpu_specialised(
// ONE: func.func @f_gpu_specialised_adreno_half_images({{.*}} halfSums = true
// ONE: func.func @f_gpu_specialised_adreno(
// HALF: func.func @f_cpu_specialised_narrow_half(
// HALF: func.func @f_cpu_specialised_narrow(
// HALF: func.func @f_cpu_specialised_half{{.*}} #clgpu.plan<cpu, specialised, half = true>
// HALF: func.func @f_cpu_specialised(
func.func @f(%x: tensor<1x2x2x4xf16>, %w: tensor<3x1x1x4xf16>) -> tensor<1x2x2x3xf16> {
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x2x2x4xf16>, tensor<3x1x1x4xf16> -> tensor<1x2x2x3xf16> {
  ^bb0(%sum: f32):
    %0 = math.tanh %sum : f32
    clgpu.yield %0 : f32
  }
  return %y : tensor<1x2x2x3xf16>
}
