// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

!bytes = tensor<2x3x4xi8>
!shorts = tensor<2x3x4xi16>
!words = tensor<2x3x4xi32>
!wide = tensor<4xi32>

// CHECK-LABEL: @add(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<add> %[[X]], %[[Y]] :
func.func @add(%x: !words, %y: !words) -> !words {
  %0 = tosa.add %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @sub(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<sub> %[[X]], %[[Y]] :
func.func @sub(%x: !words, %y: !words) -> !words {
  %0 = tosa.sub %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @minimum(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<min> %[[X]], %[[Y]] :
func.func @minimum(%x: !words, %y: !words) -> !words {
  %0 = tosa.minimum %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @maximum(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<max> %[[X]], %[[Y]] :
func.func @maximum(%x: !words, %y: !words) -> !words {
  %0 = tosa.maximum %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @abs(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.elementwise<abs> %[[X]] :
func.func @abs(%x: !words) -> !words {
  %0 = tosa.abs %x : (!words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @clz(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.elementwise<clz> %[[X]] :
func.func @clz(%x: !words) -> !words {
  %0 = tosa.clz %x : (!words) -> !words
  return %0 : !words
}

// 3 - x - 5 is 126 for the first entry, and a saturated -129 for the last.
// CHECK-LABEL: @negate(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.table %[[X]] entries(dense<"0x7E7D7C{{.*}}82818080">
func.func @negate(%x: !bytes) -> !bytes {
  %in_zp = arith.constant dense<3> : tensor<1xi8>
  %out_zp = arith.constant dense<-5> : tensor<1xi8>
  %0 = tosa.negate %x, %in_zp, %out_zp : (!bytes, tensor<1xi8>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @negate_16_bits(
// CHECK-SAME: %[[X:.*]]:
// CHECK-DAG: %[[WIDE:.*]] = npu.rescale %[[X]] by [1] shift [0] :
// CHECK-DAG: %[[C0:.*]] = arith.constant dense<0>
// CHECK-DAG: %[[NEGATED:.*]] = npu.elementwise<sub> %[[C0]], %[[WIDE]] :
// CHECK: npu.rescale %[[NEGATED]] by [1] shift [0] : {{.*}} -> tensor<2x3x4xi16>
func.func @negate_16_bits(%x: !shorts) -> !shorts {
  %zp = arith.constant dense<0> : tensor<1xi16>
  %0 = tosa.negate %x, %zp, %zp : (!shorts, tensor<1xi16>, tensor<1xi16>) -> !shorts
  return %0 : !shorts
}

// CHECK-LABEL: @mul(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<mul> %[[X]], %[[Y]] : {{.*}} -> tensor<2x3x4xi32>
func.func @mul(%x: !bytes, %y: !bytes) -> !words {
  %shift = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.mul %x, %y, %shift : (!bytes, !bytes, tensor<1xi8>) -> !words
  return %0 : !words
}

// TOSA's shifts round once, which the hardware calls natural.
// CHECK-LABEL: @mul_with_shift(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<mul> %[[X]], %[[Y]] shift 31 rounding<natural> :
func.func @mul_with_shift(%x: !words, %y: !words) -> !words {
  %shift = arith.constant dense<31> : tensor<1xi8>
  %0 = tosa.mul %x, %y, %shift : (!words, !words, tensor<1xi8>) -> !words
  return %0 : !words
}

// CHECK-LABEL: @unbounded_product(
// CHECK-COUNT-3: npu.elementwise<mul>
func.func @unbounded_product(%x: !wide) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.mul %x, %x, %none : (!wide, !wide, tensor<1xi8>) -> !wide
  return %0 : !wide
}

// CHECK-LABEL: @bounded_product(
// CHECK-NOT: npu.elementwise
// CHECK: npu.elementwise<mul>
// CHECK-NOT: npu.elementwise
func.func @bounded_product(%x: tensor<4xi16>) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.cast %x : (tensor<4xi16>) -> !wide
  %1 = tosa.mul %0, %0, %none : (!wide, !wide, tensor<1xi8>) -> !wide
  return %1 : !wide
}

// CHECK-LABEL: @promised_product(
// CHECK-NOT: npu.elementwise
// CHECK: npu.elementwise<mul>
// CHECK-NOT: npu.elementwise
func.func @promised_product(%x: !wide) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.mul %x, %x, %none {carina.no_overflow} : (!wide, !wide, tensor<1xi8>) -> !wide
  return %0 : !wide
}

// CHECK-LABEL: @arithmetic_right_shift(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<shr> %[[X]], %[[Y]] rounding<natural> :
func.func @arithmetic_right_shift(%x: !words, %y: !words) -> !words {
  %0 = tosa.arithmetic_right_shift %x, %y {round = true} : (!words, !words) -> !words
  return %0 : !words
}

// With half a step taken off first, rounding to nearest rounds down.
// CHECK-LABEL: @arithmetic_right_shift_rounds_down(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[C4:.*]] = arith.constant dense<4>
// CHECK: npu.elementwise<sub> %[[X]], %[[C4]] shift 3 rounding<natural> :
func.func @arithmetic_right_shift_rounds_down(%x: !words) -> !words {
  %by = arith.constant dense<3> : tensor<1x1x1xi32>
  %0 = tosa.arithmetic_right_shift %x, %by {round = false} : (!words, tensor<1x1x1xi32>) -> !words
  return %0 : !words
}

// The byte is read as unsigned, from 0 to 255, and rounded down.
// CHECK-LABEL: @logical_right_shift(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[FLIPPED:.*]] = npu.flip_sign %[[X]]
// CHECK: %[[UNSIGNED:.*]] = npu.rescale %[[FLIPPED]] by [1] shift [0] input_zp -128 :
// CHECK: %[[C4:.*]] = arith.constant dense<4>
// CHECK: %[[SHIFTED:.*]] = npu.elementwise<sub> %[[UNSIGNED]], %[[C4]] shift 3 rounding<natural> :
// CHECK: %[[NARROW:.*]] = npu.rescale %[[SHIFTED]] by [1] shift [0] output_zp -128 :
// CHECK: npu.flip_sign %[[NARROW]]
func.func @logical_right_shift(%x: !bytes) -> !bytes {
  %by = arith.constant dense<3> : tensor<1x1x1xi8>
  %0 = tosa.logical_right_shift %x, %by : (!bytes, tensor<1x1x1xi8>) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @logical_left_shift(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<shl> %[[X]], %[[Y]] :
func.func @logical_left_shift(%x: !words, %y: !words) -> !words {
  %0 = tosa.logical_left_shift %x, %y {carina.no_overflow} : (!words, !words) -> !words
  return %0 : !words
}

// The bits that would be shifted out are taken off first.
// CHECK-LABEL: @unbounded_shift(
// CHECK: npu.elementwise<shr>
// CHECK: npu.elementwise<shl>
// CHECK-COUNT-2: npu.elementwise<sub>
// CHECK: npu.elementwise<shl>
func.func @unbounded_shift(%x: !wide) -> !wide {
  %by = arith.constant dense<16> : tensor<1xi32>
  %0 = tosa.logical_left_shift %x, %by : (!wide, tensor<1xi32>) -> !wide
  return %0 : !wide
}
