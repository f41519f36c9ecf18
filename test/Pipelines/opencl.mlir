// RUN: carina compile %s --target opencl -o %t.clpkg | FileCheck %s

// CHECK: Device Tier Launches Kernels Arena bytes
// CHECK-NEXT: gpu generic 3 2
// CHECK-NEXT: mali specialised 2 2
// CHECK-NEXT: adreno specialised 2 2
// CHECK-NEXT: gpu specialised 2 2
// CHECK-NEXT: cpu generic 3 2
// CHECK-NEXT: narrow specialised 2 2
// CHECK-NEXT: cpu specialised 2 2

// After any pass, the IR prints, parses again and continues to the same bytes.
// DEFINE: %{opt} = carina-opt --mlir-print-debuginfo
// RUN: %{opt} %s --normalize-tosa --convert-tosa-to-clgpu | %{opt} --clgpu-fuse | %{opt} --clgpu-select-methods \
// RUN:   | %{opt} --clgpu-compress-weights | %{opt} --clgpu-pack-weights | %{opt} --clgpu-create-plans \
// RUN:   | %{opt} --clgpu-tile | %{opt} --clgpu-stage-layers | %{opt} --clgpu-outline-kernels \
// RUN:   | %{opt} --clgpu-share-kernels | %{opt} --clgpu-align-accesses | %{opt} --clgpu-read-images \
// RUN:   | %{opt} --clgpu-dedup-kernels \
// RUN:   | %{opt} --clgpu-expand-kernels | %{opt} --clgpu-allocate \
// RUN:   | carina-translate --emit-clpkg -o %t.steps.clpkg
// RUN: cmp %t.clpkg %t.steps.clpkg

// RUN: carina disasm %t.clpkg | FileCheck %s --check-prefix=SOURCE --implicit-check-not=EXTENSION
// SOURCE: kernel void conv_

// Each target refuses the other's options.
// RUN: not carina compile %s --target opencl --optimise Size -o %t.no 2>&1 | FileCheck %s --check-prefix=OPTIMISE
// RUN: not carina compile %s --target ethos-u55-128 --precision fp16 -o %t.no 2>&1 | FileCheck %s --check-prefix=PRECISION
// OPTIMISE: error: {{.*}}--optimise
// PRECISION: error: {{.*}}--precision

!image = tensor<1x4x4x2xf32>
!zero = tensor<1xf32>

func.func @main(%x: !image) -> tensor<1x4x1x2xf32> {
  %w = "tosa.const"() {values = dense<[[[[1.0, 2.0]]], [[[3.0, 4.0]]]]> : tensor<2x1x1x2xf32>} : () -> tensor<2x1x1x2xf32>
  %z = "tosa.const"() {values = dense<0.0> : !zero} : () -> !zero
  %0 = tosa.conv2d %x, %w, %z, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (!image, tensor<2x1x1x2xf32>, !zero, !zero, !zero) -> !image
  %1 = tosa.tanh %0 : (!image) -> !image
  %2 = tosa.reduce_sum %1 {axis = 2 : i32} : (!image) -> tensor<1x4x1x2xf32>
  return %2 : tensor<1x4x1x2xf32>
}
