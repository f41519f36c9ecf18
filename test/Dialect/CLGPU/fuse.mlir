// RUN: carina-opt %s --convert-tosa-to-clgpu --clgpu-fuse | FileCheck %s --implicit-check-not=clgpu.map

!image = tensor<1x4x4x2xf32>
!zero = tensor<1xf32>

// CHECK-LABEL: @bias_activation_and_residual
// CHECK: %[[Y:.*]] = clgpu.conv
// CHECK: clgpu.read %arg2[d3]
// CHECK: math.tanh
// CHECK: clgpu.read %arg0[0, d1, d2, d3]
// CHECK: return %[[Y]]
func.func @bias_activation_and_residual(%x: !image, %w: tensor<2x1x1x2xf32>, %b: tensor<2xf32>) -> !image {
  %z = "tosa.const"() {values = dense<0.0> : !zero} : () -> !zero
  %0 = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (!image, tensor<2x1x1x2xf32>, tensor<2xf32>, !zero, !zero) -> !image
  %1 = tosa.tanh %0 : (!image) -> !image
  %2 = tosa.add %1, %x : (!image, !image) -> !image
  return %2 : !image
}

// CHECK-LABEL: @chain_through_reshapes
// CHECK-NEXT: %[[CUBE:.*]] = clgpu.view %arg0
// CHECK-NEXT: clgpu.map : tensor<2x16xf32>
// CHECK-NEXT: clgpu.read %[[CUBE]][d1 floordiv 4, d1 mod 4, d0]
// CHECK-NEXT: math.exp
// CHECK-NEXT: math.floor
func.func @chain_through_reshapes(%x: tensor<16x2xf32>) -> tensor<2x16xf32> {
  %cube = tosa.const_shape {values = dense<[4, 4, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %flat = tosa.const_shape {values = dense<[16, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.reshape %x, %cube : (tensor<16x2xf32>, !tosa.shape<3>) -> tensor<4x4x2xf32>
  %1 = tosa.exp %0 : (tensor<4x4x2xf32>) -> tensor<4x4x2xf32>
  %2 = tosa.reshape %1, %flat : (tensor<4x4x2xf32>, !tosa.shape<2>) -> tensor<16x2xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 1, 0>} : (tensor<16x2xf32>) -> tensor<2x16xf32>
  %4 = tosa.floor %3 : (tensor<2x16xf32>) -> tensor<2x16xf32>
  return %4 : tensor<2x16xf32>
}

// CHECK-LABEL: @both_sides_of_a_reduction
// CHECK-NEXT: clgpu.reduce addf over [8]
// CHECK: math.exp
// CHECK: } then {
// CHECK: math.log
func.func @both_sides_of_a_reduction(%x: tensor<3x8xf32>) -> tensor<3x1xf32> {
  %0 = tosa.exp %x : (tensor<3x8xf32>) -> tensor<3x8xf32>
  %1 = tosa.reduce_sum %0 {axis = 1 : i32} : (tensor<3x8xf32>) -> tensor<3x1xf32>
  %2 = tosa.log %1 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  return %2 : tensor<3x1xf32>
}

// CHECK-LABEL: @rows_are_a_view
// CHECK-NEXT: clgpu.view %arg0 from 8 : tensor<4x8xf32> -> tensor<2x8xf32>
func.func @rows_are_a_view(%x: tensor<4x8xf32>) -> tensor<2x8xf32> {
  %start = tosa.const_shape {values = dense<[1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[2, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.slice %x, %start, %size : (tensor<4x8xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xf32>
  return %0 : tensor<2x8xf32>
}

// CHECK-LABEL: @constants_move_at_compile_time
// CHECK-NEXT: arith.constant dense<{{\[}}[1, 3], [2, 4]]>
func.func @constants_move_at_compile_time() -> tensor<2x2xi8> {
  %c = "tosa.const"() {values = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>} : () -> tensor<2x2xi8>
  %0 = tosa.transpose %c {perms = array<i32: 1, 0>} : (tensor<2x2xi8>) -> tensor<2x2xi8>
  return %0 : tensor<2x2xi8>
}

// Each exponential would be computed a hundred times.
// CHECK-LABEL: @not_into_a_broadcast
// CHECK-NEXT: clgpu.map : tensor<1x8xf32>
// CHECK: clgpu.map : tensor<100x8xf32>
func.func @not_into_a_broadcast(%x: tensor<1x8xf32>, %y: tensor<100x8xf32>) -> tensor<100x8xf32> {
  %0 = tosa.exp %x : (tensor<1x8xf32>) -> tensor<1x8xf32>
  %1 = tosa.add %0, %y : (tensor<1x8xf32>, tensor<100x8xf32>) -> tensor<100x8xf32>
  return %1 : tensor<100x8xf32>
}

// CHECK-LABEL: @rounding_to_half_stays
// CHECK-NEXT: clgpu.map : tensor<8xf16>
// CHECK: clgpu.map : tensor<8xf32>
func.func @rounding_to_half_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tosa.cast %x : (tensor<8xf32>) -> tensor<8xf16>
  %1 = tosa.cast %0 : (tensor<8xf16>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// No layer could write the inputs in place.
// CHECK-LABEL: @concatenation_by_index
// CHECK-NEXT: clgpu.map : tensor<2x8xf32>
// CHECK-NEXT: %[[LEFT:.*]] = clgpu.read %arg0[d0, d1]
// CHECK-NEXT: %[[RIGHT:.*]] = clgpu.read %arg1[d0, d1 - 3]
// CHECK: arith.select %{{.*}}, %[[LEFT]], %[[RIGHT]]
// CHECK-NEXT: math.exp
func.func @concatenation_by_index(%x: tensor<2x3xf32>, %y: tensor<2x5xf32>) -> tensor<2x8xf32> {
  %0 = tosa.concat %x, %y {axis = 1 : i32} : (tensor<2x3xf32>, tensor<2x5xf32>) -> tensor<2x8xf32>
  %1 = tosa.exp %0 : (tensor<2x8xf32>) -> tensor<2x8xf32>
  return %1 : tensor<2x8xf32>
}
