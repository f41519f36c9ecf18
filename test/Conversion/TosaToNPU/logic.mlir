// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

// A boolean is a byte of 0 or 1. A table has the entries for -128 to 127, in
// that order: 128 for negative values, one for 0, and 127 for positive values.

!bools = tensor<2x3x4xi1>
!bytes = tensor<2x3x4xi8>
!words = tensor<2x3x4xi32>

// A difference keeps its sign when it saturates.
// CHECK-LABEL: @equal(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: %[[DIFFERENCE:.*]] = npu.elementwise<sub> %[[X]], %[[Y]] :
// CHECK-NEXT: %[[BYTE:.*]] = npu.rescale %[[DIFFERENCE]] by [1] shift [0] :
// CHECK-NEXT: npu.table %[[BYTE]] entries(dense<"0x{{(00){128}01(00){127}"}}>
func.func @equal(%x: !words, %y: !words) -> !bools {
  %0 = tosa.equal %x, %y : (!words, !words) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @greater(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: %[[DIFFERENCE:.*]] = npu.elementwise<sub> %[[X]], %[[Y]] :
// CHECK-NEXT: %[[BYTE:.*]] = npu.rescale %[[DIFFERENCE]] by [1] shift [0] :
// CHECK-NEXT: npu.table %[[BYTE]] entries(dense<"0x{{(00){128}00(01){127}"}}>
func.func @greater(%x: !words, %y: !words) -> !bools {
  %0 = tosa.greater %x, %y : (!words, !words) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @greater_equal(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: %[[DIFFERENCE:.*]] = npu.elementwise<sub> %[[X]], %[[Y]] :
// CHECK-NEXT: %[[BYTE:.*]] = npu.rescale %[[DIFFERENCE]] by [1] shift [0] :
// CHECK-NEXT: npu.table %[[BYTE]] entries(dense<"0x{{(00){128}01(01){127}"}}>
func.func @greater_equal(%x: !words, %y: !words) -> !bools {
  %0 = tosa.greater_equal %x, %y : (!words, !words) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @logical_and(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<min> %[[X]], %[[Y]] :
func.func @logical_and(%x: !bools, %y: !bools) -> !bools {
  %0 = tosa.logical_and %x, %y : (!bools, !bools) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @logical_or(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK-NEXT: npu.elementwise<max> %[[X]], %[[Y]] :
func.func @logical_or(%x: !bools, %y: !bools) -> !bools {
  %0 = tosa.logical_or %x, %y : (!bools, !bools) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @logical_xor(
// CHECK-SAME: %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK: %[[A:.*]] = npu.rescale %[[X]] by [1] shift [0] :
// CHECK: %[[B:.*]] = npu.rescale %[[Y]] by [1] shift [0] :
// CHECK: %[[DIFFERENCE:.*]] = npu.elementwise<sub> %[[A]], %[[B]] :
// CHECK: %[[BYTE:.*]] = npu.rescale %[[DIFFERENCE]] by [1] shift [0] :
// CHECK: npu.table %[[BYTE]] entries(dense<"0x{{(01){128}00(01){127}"}}>
func.func @logical_xor(%x: !bools, %y: !bools) -> !bools {
  %0 = tosa.logical_xor %x, %y : (!bools, !bools) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @logical_not(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.table %[[X]] entries(dense<"0x{{(00){128}01(00){127}"}}>
func.func @logical_not(%x: !bools) -> !bools {
  %0 = tosa.logical_not %x : (!bools) -> !bools
  return %0 : !bools
}

// c * x + !c * y
// CHECK-LABEL: @select(
// CHECK-SAME: %[[C:.*]]: {{.*}}, %[[X:.*]]: {{.*}}, %[[Y:.*]]:
// CHECK: %[[IF:.*]] = npu.rescale %[[C]] by [1] shift [0] :
// CHECK: %[[THEN:.*]] = npu.elementwise<mul> %[[X]], %[[IF]] :
// CHECK: %[[NOT:.*]] = npu.table %[[C]] entries(dense<"0x{{(00){128}01(00){127}"}}>
// CHECK: %[[UNLESS:.*]] = npu.rescale %[[NOT]] by [1] shift [0] :
// CHECK: %[[ELSE:.*]] = npu.elementwise<mul> %[[Y]], %[[UNLESS]] :
// CHECK: npu.elementwise<add> %[[THEN]], %[[ELSE]] :
func.func @select(%c: !bools, %x: !words, %y: !words) -> !words {
  %0 = tosa.select %c, %x, %y : (!bools, !words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @bitwise_not(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.table %[[X]] entries(dense<"0x7F7E7D{{.*}}828180">
func.func @bitwise_not(%x: !bytes) -> !bytes {
  %0 = tosa.bitwise_not %x : (!bytes) -> !bytes
  return %0 : !bytes
}

// ~x is -1 - x.
// CHECK-LABEL: @bitwise_not_32_bits(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[CM1:.*]] = arith.constant dense<-1>
// CHECK: npu.elementwise<sub> %[[CM1]], %[[X]] :
func.func @bitwise_not_32_bits(%x: !words) -> !words {
  %0 = tosa.bitwise_not %x : (!words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @bitwise_and(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.table %[[X]] entries(dense<"0x{{(00010203){64}"}}>
func.func @bitwise_and(%x: !bytes) -> !bytes {
  %mask = arith.constant dense<3> : tensor<1x1x1xi8>
  %0 = tosa.bitwise_and %x, %mask : (!bytes, tensor<1x1x1xi8>) -> !bytes
  return %0 : !bytes
}

// The constant may come first.
// CHECK-LABEL: @bitwise_or(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.table %[[X]] entries(dense<"0x{{(FCFDFEFF){64}"}}>
func.func @bitwise_or(%x: !bytes) -> !bytes {
  %mask = arith.constant dense<-4> : tensor<1x1x1xi8>
  %0 = tosa.bitwise_or %mask, %x : (tensor<1x1x1xi8>, !bytes) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @bitwise_xor(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.table %[[X]] entries(dense<"0x81808382{{.*}}7D7C7F7E">
func.func @bitwise_xor(%x: !bytes) -> !bytes {
  %mask = arith.constant dense<1> : tensor<1x1x1xi8>
  %0 = tosa.bitwise_xor %x, %mask : (!bytes, tensor<1x1x1xi8>) -> !bytes
  return %0 : !bytes
}
