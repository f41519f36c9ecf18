// RUN: carina-opt %s --convert-tosa-to-clgpu | FileCheck %s --implicit-check-not=tosa.

// The coordinates after the result's are those that are reduced.

// Booleans are 0 or 1.
// CHECK-LABEL: @reduce_all(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce mins over [3] : tensor<2x1xi1>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_all(%x: tensor<2x3xi1>) -> tensor<2x1xi1> {
  %0 = tosa.reduce_all %x {axis = 1 : i32} : (tensor<2x3xi1>) -> tensor<2x1xi1>
  return %0 : tensor<2x1xi1>
}

// CHECK-LABEL: @reduce_any(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce maxs over [3] : tensor<2x1xi1>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_any(%x: tensor<2x3xi1>) -> tensor<2x1xi1> {
  %0 = tosa.reduce_any %x {axis = 1 : i32} : (tensor<2x3xi1>) -> tensor<2x1xi1>
  return %0 : tensor<2x1xi1>
}

// CHECK-LABEL: @reduce_max(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce maxs over [3] : tensor<2x1xi8>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_max(%x: tensor<2x3xi8>) -> tensor<2x1xi8> {
  %0 = tosa.reduce_max %x {axis = 1 : i32} : (tensor<2x3xi8>) -> tensor<2x1xi8>
  return %0 : tensor<2x1xi8>
}

// CHECK-LABEL: @reduce_max_propagates_nan(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce maximumf over [3] : tensor<2x1xf32>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_max_propagates_nan(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = tosa.reduce_max %x {axis = 1 : i32} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// CHECK-LABEL: @reduce_min(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce mins over [3] : tensor<2x1xi8>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_min(%x: tensor<2x3xi8>) -> tensor<2x1xi8> {
  %0 = tosa.reduce_min %x {axis = 1 : i32} : (tensor<2x3xi8>) -> tensor<2x1xi8>
  return %0 : tensor<2x1xi8>
}

// CHECK-LABEL: @reduce_min_ignores_nan(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce minnumf over [3] : tensor<2x1xf32>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_min_ignores_nan(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = tosa.reduce_min %x {axis = 1 : i32, nan_mode = IGNORE} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// CHECK-LABEL: @reduce_product(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce mulf over [3] : tensor<2x1xf32>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_product(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = tosa.reduce_product %x {axis = 1 : i32} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// CHECK-LABEL: @reduce_sum(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce addi over [3] : tensor<2x1xi32>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_sum(%x: tensor<2x3xi32>) -> tensor<2x1xi32> {
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x1xi32>
  return %0 : tensor<2x1xi32>
}

// CHECK-LABEL: @reduce_sum_floats(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.reduce addf over [3] : tensor<2x1xf32>
// CHECK-NEXT: clgpu.read %[[X]][d0, d2]
func.func @reduce_sum_floats(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// The least of the positions that hold the maximum.
// CHECK-LABEL: @argmax(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[MAXIMA:.*]] = clgpu.reduce maxs over [3]
// CHECK: clgpu.reduce mins over [3]
// CHECK: %[[VALUE:.*]] = clgpu.read %[[X]][d0, d1]
// CHECK: %[[POSITION:.*]] = clgpu.index [d1]
// CHECK: %[[BEST:.*]] = clgpu.read %[[MAXIMA]][d0]
// CHECK: %[[IS_BEST:.*]] = arith.cmpi eq, %[[VALUE]], %[[BEST]]
// CHECK: %[[C3:.*]] = arith.constant 3 :
// CHECK: arith.select %[[IS_BEST]], %[[POSITION]], %[[C3]]
func.func @argmax(%x: tensor<2x3xi8>) -> tensor<2xi32> {
  %0 = tosa.argmax %x {axis = 1 : i32} : (tensor<2x3xi8>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// The first NaN counts as the maximum.
// CHECK-LABEL: @argmax_propagates_nan(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: clgpu.reduce maximumf over [3]
// CHECK: clgpu.reduce mins over [3]
// CHECK: %[[VALUE:.*]] = clgpu.read %[[X]][d0, d1]
// CHECK: %[[POSITION:.*]] = clgpu.index [d1]
// CHECK: %[[IS_NUMBER:.*]] = arith.cmpf oeq, %[[VALUE]], %[[VALUE]]
// CHECK: arith.select %[[IS_NUMBER]], %{{.*}}, %[[POSITION]]
func.func @argmax_propagates_nan(%x: tensor<2x3xf32>) -> tensor<2xi32> {
  %0 = tosa.argmax %x {axis = 1 : i32} : (tensor<2x3xf32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// CHECK-LABEL: @max_pool2d(
// CHECK-NEXT: clgpu.reduce maximumf over [2, 3] : tensor<1x2x2x8xf32>
// CHECK-NEXT: clgpu.read %arg0[0, d1 * 2 + d4, d2 + d5, d3]
func.func @max_pool2d(%x: tensor<1x4x4x8xf32>) -> tensor<1x2x2x8xf32> {
  %0 = tosa.max_pool2d %x {kernel = array<i64: 2, 3>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 1>}
      : (tensor<1x4x4x8xf32>) -> tensor<1x2x2x8xf32>
  return %0 : tensor<1x2x2x8xf32>
}

// Padding never wins.
// CHECK-LABEL: @max_pool2d_padded(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: clgpu.reduce maxs over [2, 1]
// CHECK: %[[CM2147483648:.*]] = arith.constant -2147483648 :
// CHECK: %[[VALUE:.*]] = clgpu.read %[[X]][0, d1 + d4 - 1, d2, d3]
// CHECK: arith.select %{{.*}}, %[[VALUE]], %[[CM2147483648]]
func.func @max_pool2d_padded(%x: tensor<1x2x2x4xi8>) -> tensor<1x2x2x4xi8> {
  %0 = tosa.max_pool2d %x {kernel = array<i64: 2, 1>, stride = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 0>}
      : (tensor<1x2x2x4xi8>) -> tensor<1x2x2x4xi8>
  return %0 : tensor<1x2x2x4xi8>
}

// Padding does not count, so the first row has 2 taps and the second 4. TOSA's
// reciprocal of 2^k is 2^30 + 1, with a shift of 30 + k.
// CHECK-LABEL: @avg_pool2d(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[SHIFTS:.*]] = arith.constant dense<[31, 31, 32, 32]>
// CHECK: clgpu.reduce addi over [2, 2]
// CHECK: %[[C3:.*]] = arith.constant 3 :
// CHECK: %[[VALUE:.*]] = clgpu.read %[[X]][0, d1 + d4 - 1, d2 + d5, d3]
// CHECK: %[[TAP:.*]] = arith.select %{{.*}}, %[[VALUE]], %[[C3]]
// CHECK: arith.subi %[[TAP]], %[[C3]]
// CHECK: ^bb0(%[[SUM:.*]]: i32)
// CHECK: %[[C1073741825:.*]] = arith.constant 1073741825 :
// CHECK: %[[SHIFT:.*]] = clgpu.read %[[SHIFTS]][d1 * 2 + d2]
// CHECK: %[[MEAN:.*]] = clgpu.scale %[[SUM]], %[[C1073741825]], %[[SHIFT]] : i32
// CHECK: %[[CM4:.*]] = arith.constant -4 :
// CHECK: arith.addi %[[MEAN]], %[[CM4]]
func.func @avg_pool2d(%x: tensor<1x2x3x4xi8>) -> tensor<1x2x2x4xi8> {
  %in_zp = arith.constant dense<3> : tensor<1xi8>
  %out_zp = arith.constant dense<-4> : tensor<1xi8>
  %0 = tosa.avg_pool2d %x, %in_zp, %out_zp {acc_type = i32, kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 0>}
      : (tensor<1x2x3x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x4xi8>
  return %0 : tensor<1x2x2x4xi8>
}

// CHECK-LABEL: @avg_pool2d_floats(
// CHECK: clgpu.reduce addf over [2, 2]
// CHECK: ^bb0(%[[SUM:.*]]: f32)
// CHECK: %[[C0_25:.*]] = arith.constant 2.500000e-01 :
// CHECK: arith.mulf %[[SUM]], %[[C0_25]]
func.func @avg_pool2d_floats(%x: tensor<1x2x2x4xf32>) -> tensor<1x1x1x4xf32> {
  %zp = arith.constant dense<0.0> : tensor<1xf32>
  %0 = tosa.avg_pool2d %x, %zp, %zp {acc_type = f32, kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x2x2x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x4xf32>
  return %0 : tensor<1x1x1x4xf32>
}
