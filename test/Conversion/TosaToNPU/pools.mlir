// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s

!in = tensor<1x6x6x4xi8>
!zp = tensor<1xi8>

// CHECK-LABEL: @maximum
// CHECK: npu.pool<max> %{{.*}} <kernel = [3, 2], stride = [2, 1], pad = [0, 1, 1, 0]> : tensor<6x6x4xi8> -> tensor<3x6x4xi8>
func.func @maximum(%x: !in) -> tensor<1x3x6x4xi8> {
  %0 = tosa.max_pool2d %x {kernel = array<i64: 3, 2>, stride = array<i64: 2, 1>, pad = array<i64: 0, 1, 1, 0>} : (!in) -> tensor<1x3x6x4xi8>
  return %0 : tensor<1x3x6x4xi8>
}

// Without padding the hardware only sums. TOSA's reciprocal of 36 is
// (2^30 + 1) * 2^6 / 36, with a shift of 30 + 6. One window needs no stride.
// CHECK-LABEL: @average
// CHECK: npu.pool<sum> %{{.*}} <kernel = [6, 6]> input_zp 3
// CHECK-NEXT: npu.rescale %{{.*}} by [1908874355] shift [36] rounding<natural> output_zp -4
func.func @average(%x: !in) -> tensor<1x1x1x4xi8> {
  %in_zp = arith.constant dense<3> : !zp
  %out_zp = arith.constant dense<-4> : !zp
  %0 = tosa.avg_pool2d %x, %in_zp, %out_zp {acc_type = i32, kernel = array<i64: 6, 6>, stride = array<i64: 6, 6>, pad = array<i64: 0, 0, 0, 0>} : (!in, !zp, !zp) -> tensor<1x1x1x4xi8>
  return %0 : tensor<1x1x1x4xi8>
}

// CHECK-LABEL: @padded_average
// CHECK: npu.pool<average> %{{.*}} <kernel = [3, 3], pad = [1, 1, 1, 1]> input_zp 3
// CHECK-NEXT: npu.rescale %{{.*}} by [1] shift [0] {{.*}}output_zp 3
func.func @padded_average(%x: !in) -> !in {
  %zp = arith.constant dense<3> : !zp
  %0 = tosa.avg_pool2d %x, %zp, %zp {acc_type = i32, kernel = array<i64: 3, 3>, stride = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>} : (!in, !zp, !zp) -> !in
  return %0 : !in
}

// The channels become columns, which a pool can reduce.
// CHECK-LABEL: @maximum_of_channels
// CHECK: npu.pool<max> %{{.*}} <kernel = [1, 4]> : tensor<36x4x1xi8> -> tensor<36x1x1xi8>
func.func @maximum_of_channels(%x: !in) -> tensor<1x6x6x1xi8> {
  %0 = tosa.reduce_max %x {axis = 3 : i32} : (!in) -> tensor<1x6x6x1xi8>
  return %0 : tensor<1x6x6x1xi8>
}

// CHECK-LABEL: @sums_of_a_mean
// CHECK-NEXT: npu.reshape
// CHECK-NEXT: npu.pool<sum> %{{.*}} <kernel = [6, 6]> input_zp 3 : tensor<6x6x4xi8> -> tensor<1x1x4xi32>
// CHECK-NEXT: npu.reshape
// CHECK-NEXT: return
func.func @sums_of_a_mean(%x: !in) -> tensor<1x1x1x4xi32> {
  %one = arith.constant dense<1073741824> : tensor<1xi32>
  %shift = arith.constant dense<30> : tensor<1xi8>
  %zp = arith.constant dense<3> : !zp
  %zero = arith.constant dense<0> : tensor<1xi32>
  %0 = tosa.rescale %x, %one, %shift, %zp, %zero {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (!in, tensor<1xi32>, tensor<1xi8>, !zp, tensor<1xi32>) -> tensor<1x6x6x4xi32>
  %1 = tosa.reduce_sum %0 {axis = 1 : i32} : (tensor<1x6x6x4xi32>) -> tensor<1x1x6x4xi32>
  %2 = tosa.reduce_sum %1 {axis = 2 : i32} : (tensor<1x1x6x4xi32>) -> tensor<1x1x1x4xi32>
  return %2 : tensor<1x1x1x4xi32>
}

// CHECK-LABEL: @wide_sum
// CHECK: npu.reduce_sum %{{.*}} : tensor<1x6x4xi32> -> tensor<1x6x1xi32>
func.func @wide_sum(%x: tensor<6x4xi32>) -> tensor<6x1xi32> {
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<6x4xi32>) -> tensor<6x1xi32>
  return %0 : tensor<6x1xi32>
}
