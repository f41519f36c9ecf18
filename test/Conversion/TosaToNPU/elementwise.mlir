// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s

!narrow = tensor<4x4x2xi8>
!wide = tensor<4x4x2xi32>
!zp = tensor<1xi8>

// TOSA's shifts round once, which the hardware calls natural.
// CHECK-LABEL: @arithmetic
func.func @arithmetic(%x: !wide, %y: !wide) -> !wide {
  // CHECK-NEXT: %[[SUM:.*]] = npu.elementwise<add> %arg0, %arg1 :
  %0 = tosa.add %x, %y : (!wide, !wide) -> !wide
  // CHECK-NEXT: npu.elementwise<sub> %arg1, %[[SUM]] :
  %1 = tosa.sub %y, %0 : (!wide, !wide) -> !wide
  // CHECK-NEXT: npu.elementwise<min>
  %2 = tosa.minimum %1, %y : (!wide, !wide) -> !wide
  // CHECK-NEXT: npu.elementwise<max>
  %3 = tosa.maximum %2, %x : (!wide, !wide) -> !wide
  // CHECK-NEXT: npu.elementwise<abs>
  %4 = tosa.abs %3 : (!wide) -> !wide
  // CHECK-NEXT: npu.elementwise<clz>
  %5 = tosa.clz %4 : (!wide) -> !wide
  // CHECK-NEXT: npu.elementwise<shl>
  %6 = tosa.logical_left_shift %5, %y {carina.no_overflow} : (!wide, !wide) -> !wide
  // CHECK-NEXT: npu.elementwise<shr> {{.*}} rounding<natural>
  %7 = tosa.arithmetic_right_shift %6, %y {round = true} : (!wide, !wide) -> !wide
  // CHECK-NEXT: npu.elementwise<mul> {{.*}} shift 31 rounding<natural>
  %shift = arith.constant dense<31> : tensor<1xi8>
  %8 = tosa.mul %7, %y, %shift : (!wide, !wide, tensor<1xi8>) -> !wide
  return %8 : !wide
}

// Neighbouring axes merge if both are broadcast, or both are not.
// CHECK-LABEL: @broadcast
// CHECK: npu.elementwise<sub> {{.*}} : tensor<1x2x1xi32>, tensor<1x2x60xi32> -> tensor<1x2x60xi32>
func.func @broadcast(%x: tensor<2x1x1x1xi32>, %y: tensor<2x3x4x5xi32>) -> tensor<2x3x4x5xi32> {
  %0 = tosa.sub %x, %y : (tensor<2x1x1x1xi32>, tensor<2x3x4x5xi32>) -> tensor<2x3x4x5xi32>
  return %0 : tensor<2x3x4x5xi32>
}

// CHECK-LABEL: @output_stage
func.func @output_stage(%x: !wide) -> !narrow {
  %multipliers = arith.constant dense<[3, 5]> : tensor<2xi32>
  %equal = arith.constant dense<7> : tensor<2xi16>
  %shifts = arith.constant dense<33> : tensor<2xi8>
  %zero = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<-4> : !zp
  %entries = arith.constant dense<1> : tensor<256xi8>
  // CHECK-NEXT: npu.rescale %arg0 by [3, 5] shift [33, 33] output_zp -4 :
  %0 = tosa.rescale %x, %multipliers, %shifts, %zero, %zp {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false} : (!wide, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, !zp) -> !narrow
  // CHECK-NEXT: npu.rescale %{{.*}} by [7] shift [33] rounding<natural> input_zp -4 output_zp -4 :
  %1 = tosa.rescale %0, %equal, %shifts, %zp, %zp {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false} : (!narrow, tensor<2xi16>, tensor<2xi8>, !zp, !zp) -> !narrow
  // CHECK-NEXT: npu.clamp %{{.*}} from -4 to 100
  %2 = tosa.clamp %1 {min_val = -4 : i8, max_val = 100 : i8} : (!narrow) -> !narrow
  // CHECK-NEXT: npu.table %{{.*}} entries(dense<1> : tensor<256xi8>)
  %3 = tosa.table %2, %entries : (!narrow, tensor<256xi8>) -> !narrow
  return %3 : !narrow
}

// The hardware looks up entry v + 128.
// CHECK-LABEL: @gather_as_a_table
// CHECK: npu.rescale %{{.*}} by [1] shift [0] output_zp -128 : tensor<1x1x8xi32> -> tensor<1x1x8xi8>
// CHECK-NEXT: npu.table %{{.*}} entries(dense<1000> : tensor<256xi32>)
func.func @gather_as_a_table(%x: tensor<1x8xi32>) -> tensor<1x8x1xi32> {
  %entries = arith.constant dense<1000> : tensor<1x256x1xi32>
  %0 = tosa.gather %entries, %x : (tensor<1x256x1xi32>, tensor<1x8xi32>) -> tensor<1x8x1xi32>
  return %0 : tensor<1x8x1xi32>
}
