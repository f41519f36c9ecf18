// RUN: carina-opt %s --clgpu-select-methods | FileCheck %s --check-prefix=AUTO
// RUN: carina-opt %s --clgpu-select-methods=transposed=direct | FileCheck %s --check-prefix=DIRECT --implicit-check-not=clgpu.map
// RUN: carina-opt %s --clgpu-select-methods=transposed=upsample | FileCheck %s --check-prefix=UPSAMPLE
// RUN: carina-opt %s --clgpu-select-methods=transposed=gemm --verify-diagnostics

// AUTO-LABEL: @overlapping
// AUTO: clgpu.conv transposed

// DIRECT-LABEL: @overlapping
// DIRECT-NEXT: %[[W:.*]] = arith.constant dense<{{\[+}}1], [2], [3]]]]>
// DIRECT-NEXT: clgpu.conv transposed %arg0, %[[W]] strides [1, 2]

// The gaps hold the zero point, and the weights are flipped.
// UPSAMPLE-LABEL: @overlapping
// UPSAMPLE: %[[WIDE:.*]] = clgpu.map : tensor<1x1x7x1xi8>
// UPSAMPLE: clgpu.read %arg0[0, 0, d2 floordiv 2, 0]
// UPSAMPLE: %[[ZERO:.*]] = arith.constant 7 : i32
// UPSAMPLE: arith.select %{{.*}}, %[[ZERO]], %{{.*}}
// UPSAMPLE: %[[W:.*]] = arith.constant dense<{{\[+}}3], [2], [1]]]]>
// UPSAMPLE: clgpu.conv standard %[[WIDE]], %[[W]] strides [1, 1] dilations [1, 1] padding [0, 2]
func.func @overlapping(%x: tensor<1x1x4x1xi8>) -> tensor<1x1x9x1xi32> {
  %w = arith.constant dense<[[[[1], [2], [3]]]]> : tensor<1x1x3x1xi8>
  // expected-error @below {{the gemm method needs a window equal to the stride, but these are 1x3 and 1x2}}
  %y = clgpu.conv transposed %x, %w strides [1, 2] dilations [1, 1] padding [0, 0] {input_zp = 7}
      : tensor<1x1x4x1xi8>, tensor<1x1x3x1xi8> -> tensor<1x1x9x1xi32> {
  ^bb0(%sum: i32):
    clgpu.yield %sum : i32
  }
  return %y : tensor<1x1x9x1xi32>
}

// Three channels would leave most lanes of the direct kernel empty.
// AUTO-LABEL: @blocks
// AUTO: clgpu.conv standard {{.*}} : tensor<1x1x20x8xf32>, tensor<12x1x1x8xf32> -> tensor<1x1x20x12xf32>
// AUTO: clgpu.map : tensor<1x8x10x3xf32>
// AUTO-NEXT: [0, d1 floordiv 2, d2 floordiv 2, d1 mod 2, d2 mod 2, d3]
// AUTO-NEXT: math.tanh

// DIRECT-LABEL: @blocks
// DIRECT: clgpu.conv transposed
func.func @blocks(%x: tensor<1x4x5x8xf32>) -> tensor<1x8x10x3xf32> {
  %w = arith.constant dense<1.0> : tensor<3x2x2x8xf32>
  %y = clgpu.conv transposed %x, %w strides [2, 2] dilations [1, 1] padding [0, 0]
      : tensor<1x4x5x8xf32>, tensor<3x2x2x8xf32> -> tensor<1x8x10x3xf32> {
  ^bb0(%sum: f32):
    %0 = math.tanh %sum : f32
    clgpu.yield %0 : f32
  }
  return %y : tensor<1x8x10x3xf32>
}
