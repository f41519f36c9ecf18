// DEFINE: %{plan} = carina-opt %s --clgpu-pack-weights --clgpu-create-plans='device-class=gpu tiers=specialised
// RUN: %{plan}' | FileCheck %s --check-prefix=PLANS --implicit-check-not=func.func
// RUN: %{plan} gpu=mali' --clgpu-tile --clgpu-outline-kernels | FileCheck %s --check-prefix=SIGNED
// RUN: %{plan} gpu=adreno' --clgpu-tile --clgpu-outline-kernels | FileCheck %s --check-prefix=UNSIGNED

// PLANS: func.func @f_gpu_specialised_mali_dot(
// PLANS: func.func @f_gpu_specialised_adreno_dot_images(
// PLANS: func.func @f_gpu_specialised_dot{{.*}} #clgpu.plan<gpu, specialised, dot = true>
// PLANS: func.func @f_gpu_specialised(

// The channels' weights add up to 10 and -4. The sums start at that times minus
// the zero point, which is 128 higher for unsigned inputs.
// SIGNED-COUNT-2: clgpu.dot %{{[0-9]+}}, %
// SIGNED-NOT: clgpu.dot
// SIGNED: dense<[30, -12, 0,
// UNSIGNED: arith.xori
// UNSIGNED-COUNT-2: clgpu.dot %{{[0-9]+}}, unsigned %
// UNSIGNED: dense<[-1250, 500, 0,
func.func @f(%x: tensor<1x1x1x4xi8>) -> tensor<1x1x1x2xi32> {
  %w = arith.constant dense<[[[[1, 2, 3, 4]]], [[[-1, -1, -1, -1]]]]> : tensor<2x1x1x4xi8>
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0] {input_zp = -3}
      : tensor<1x1x1x4xi8>, tensor<2x1x1x4xi8> -> tensor<1x1x1x2xi32> {
  ^bb0(%sum: i32):
    clgpu.yield %sum : i32
  }
  return %y : tensor<1x1x1x2xi32>
}
