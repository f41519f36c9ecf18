// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

!in = tensor<1x6x6x4xi8>
!zp = tensor<1xi8>

// The channels become columns, which a pool can reduce.
// CHECK-LABEL: @reduce_max(
// CHECK: npu.pool<max> %{{.*}} <kernel = [1, 4]> : tensor<36x4x1xi8> -> tensor<36x1x1xi8>
func.func @reduce_max(%x: !in) -> tensor<1x6x6x1xi8> {
  %0 = tosa.reduce_max %x {axis = 3 : i32} : (!in) -> tensor<1x6x6x1xi8>
  return %0 : tensor<1x6x6x1xi8>
}

// Booleans are bytes of 0 or 1.
// CHECK-LABEL: @reduce_any(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.pool<max> %[[X]] <kernel = [1, 3]> :
func.func @reduce_any(%x: tensor<2x3x4xi1>) -> tensor<2x1x4xi1> {
  %0 = tosa.reduce_any %x {axis = 1 : i32} : (tensor<2x3x4xi1>) -> tensor<2x1x4xi1>
  return %0 : tensor<2x1x4xi1>
}

// No pool takes a minimum, so the halves of the axis are combined.
// CHECK-LABEL: @reduce_all(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[FIRST:.*]] = npu.extract %[[X]] <strides = [8, 4]> : {{.*}} -> tensor<3x1x4xi8>
// CHECK: %[[SECOND:.*]] = npu.extract %[[X]] <offset = 4, strides = [8, 4]> : {{.*}} -> tensor<3x1x4xi8>
// CHECK: npu.elementwise<min> %[[FIRST]], %[[SECOND]] :
func.func @reduce_all(%x: tensor<3x2x4xi1>) -> tensor<3x1x4xi1> {
  %0 = tosa.reduce_all %x {axis = 1 : i32} : (tensor<3x2x4xi1>) -> tensor<3x1x4xi1>
  return %0 : tensor<3x1x4xi1>
}

// The odd one out joins at the end.
// CHECK-LABEL: @reduce_min(
// CHECK-SAME: %[[X:.*]]:
// CHECK-DAG: %[[FIRST:.*]] = npu.extract %[[X]] <strides = [12, 4]>
// CHECK-DAG: %[[SECOND:.*]] = npu.extract %[[X]] <offset = 4, strides = [12, 4]>
// CHECK-DAG: %[[THIRD:.*]] = npu.extract %[[X]] <offset = 8, strides = [12, 4]>
// CHECK: %[[PAIR:.*]] = npu.elementwise<min> %[[FIRST]], %[[SECOND]] :
// CHECK: npu.elementwise<min> %[[PAIR]], %[[THIRD]] :
func.func @reduce_min(%x: tensor<2x3x4xi8>) -> tensor<2x1x4xi8> {
  %0 = tosa.reduce_min %x {axis = 1 : i32} : (tensor<2x3x4xi8>) -> tensor<2x1x4xi8>
  return %0 : tensor<2x1x4xi8>
}

// CHECK-LABEL: @reduce_sum(
// CHECK: npu.reduce_sum %{{.*}} : tensor<1x6x4xi32> -> tensor<1x6x1xi32>
func.func @reduce_sum(%x: tensor<6x4xi32>) -> tensor<6x1xi32> {
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<6x4xi32>) -> tensor<6x1xi32>
  return %0 : tensor<6x1xi32>
}

// `npu.reduce_sum` sums only channels, so another axis is halved.
// CHECK-LABEL: @reduce_sum_of_columns(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[FIRST:.*]] = npu.extract %[[X]] <strides = [8, 4]>
// CHECK: %[[SECOND:.*]] = npu.extract %[[X]] <offset = 4, strides = [8, 4]>
// CHECK: npu.elementwise<add> %[[FIRST]], %[[SECOND]] :
func.func @reduce_sum_of_columns(%x: tensor<3x2x4xi32>) -> tensor<3x1x4xi32> {
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<3x2x4xi32>) -> tensor<3x1x4xi32>
  return %0 : tensor<3x1x4xi32>
}

// CHECK-LABEL: @sums_of_a_mean(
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

// The key of position i is 3 * (x - maximum) + 2 - i. The largest belongs to
// the first maximum, as TOSA requires, whose position is 2 minus that key.
// CHECK-LABEL: @argmax(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[MAXIMUM:.*]] = npu.pool<max> %[[X]] <kernel = [1, 3]>
// CHECK: %[[WIDE_MAXIMUM:.*]] = npu.rescale %[[MAXIMUM]] by [1]
// CHECK: %[[WIDE:.*]] = npu.rescale %[[X]] by [1]
// CHECK: %[[DISTANCE:.*]] = npu.elementwise<sub> %[[WIDE]], %[[WIDE_MAXIMUM]] :
// CHECK: %[[NARROW:.*]] = npu.rescale %[[DISTANCE]] by [1]
// CHECK: %[[RANKS:.*]] = arith.constant dense<{{\[\[}}[2], [1], [0]]]>
// CHECK: %[[RANK:.*]] = npu.rescale %[[RANKS]] by [1]
// CHECK: %[[SPREAD:.*]] = npu.rescale %[[NARROW]] by [3] shift [0]
// CHECK: %[[KEY:.*]] = npu.elementwise<add> %[[SPREAD]], %[[RANK]] :
// CHECK: %[[KEYS:.*]] = npu.rescale %[[KEY]] by [1]
// CHECK: %[[LARGEST:.*]] = npu.pool<max> %[[KEYS]] <kernel = [1, 3]>
// CHECK: %[[BEST:.*]] = npu.rescale %[[LARGEST]] by [1]
// CHECK: %[[C2:.*]] = arith.constant dense<2>
// CHECK: npu.elementwise<sub> %[[C2]], %[[BEST]] :
func.func @argmax(%x: tensor<2x3x4xi16>) -> tensor<2x4xi32> {
  %0 = tosa.argmax %x {axis = 1 : i32} : (tensor<2x3x4xi16>) -> tensor<2x4xi32>
  return %0 : tensor<2x4xi32>
}
