// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

!in = tensor<1x6x6x4xi8>
!zp = tensor<1xi8>

// CHECK-LABEL: @max_pool2d(
// CHECK: npu.pool<max> %{{.*}} <kernel = [3, 2], stride = [2, 1], pad = [0, 1, 1, 0]> : tensor<6x6x4xi8> -> tensor<3x6x4xi8>
func.func @max_pool2d(%x: !in) -> tensor<1x3x6x4xi8> {
  %0 = tosa.max_pool2d %x {kernel = array<i64: 3, 2>, stride = array<i64: 2, 1>, pad = array<i64: 0, 1, 1, 0>} : (!in) -> tensor<1x3x6x4xi8>
  return %0 : tensor<1x3x6x4xi8>
}

// Without padding the hardware only sums. TOSA's reciprocal of 36 is
// (2^30 + 1) * 2^6 / 36, with a shift of 30 + 6. One window needs no stride.
// CHECK-LABEL: @avg_pool2d(
// CHECK: npu.pool<sum> %{{.*}} <kernel = [6, 6]> input_zp 3
// CHECK-NEXT: npu.rescale %{{.*}} by [1908874355] shift [36] rounding<natural> output_zp -4
func.func @avg_pool2d(%x: !in) -> tensor<1x1x1x4xi8> {
  %in_zp = arith.constant dense<3> : !zp
  %out_zp = arith.constant dense<-4> : !zp
  %0 = tosa.avg_pool2d %x, %in_zp, %out_zp {acc_type = i32, kernel = array<i64: 6, 6>, stride = array<i64: 6, 6>, pad = array<i64: 0, 0, 0, 0>} : (!in, !zp, !zp) -> tensor<1x1x1x4xi8>
  return %0 : tensor<1x1x1x4xi8>
}

// CHECK-LABEL: @avg_pool2d_padded(
// CHECK: npu.pool<average> %{{.*}} <kernel = [3, 3], pad = [1, 1, 1, 1]> input_zp 3
// CHECK-NEXT: npu.rescale %{{.*}} by [1] shift [0] {{.*}}output_zp 3
func.func @avg_pool2d_padded(%x: !in) -> !in {
  %zp = arith.constant dense<3> : !zp
  %0 = tosa.avg_pool2d %x, %zp, %zp {acc_type = i32, kernel = array<i64: 3, 3>, stride = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>} : (!in, !zp, !zp) -> !in
  return %0 : !in
}
