// RUN: carina-opt %s --convert-tosa-to-clgpu | FileCheck %s --implicit-check-not=tosa.

// A body computes in i32 or f32, whatever the tensors hold.

!bools = tensor<4xi1>
!bytes = tensor<4xi8>
!shorts = tensor<4xi16>
!words = tensor<4xi32>
!floats = tensor<4xf32>

// CHECK-LABEL: @broadcast(
// CHECK-NEXT: clgpu.map : tensor<3x4xf16>
// CHECK-NEXT: clgpu.read %arg0[d0, 0]
// CHECK-NEXT: clgpu.read %arg1[0, d1]
// CHECK-NEXT: arith.subf {{.*}} : f32
func.func @broadcast(%a: tensor<3x1xf16>, %b: tensor<1x4xf16>) -> tensor<3x4xf16> {
  %0 = tosa.sub %a, %b : (tensor<3x1xf16>, tensor<1x4xf16>) -> tensor<3x4xf16>
  return %0 : tensor<3x4xf16>
}

//===----------------------------------------------------------------------===//
// Operators that are one operation
//===----------------------------------------------------------------------===//

// CHECK-LABEL: @ceil(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.ceil %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @ceil(%x: !floats) -> !floats {
  %0 = tosa.ceil %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @cos(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.cos %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @cos(%x: !floats) -> !floats {
  %0 = tosa.cos %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @erf(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.erf %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @erf(%x: !floats) -> !floats {
  %0 = tosa.erf %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @exp(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.exp %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @exp(%x: !floats) -> !floats {
  %0 = tosa.exp %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @floor(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.floor %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @floor(%x: !floats) -> !floats {
  %0 = tosa.floor %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @log(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.log %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @log(%x: !floats) -> !floats {
  %0 = tosa.log %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @rsqrt(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.rsqrt %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @rsqrt(%x: !floats) -> !floats {
  %0 = tosa.rsqrt %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @sin(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.sin %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @sin(%x: !floats) -> !floats {
  %0 = tosa.sin %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @tanh(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.tanh %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @tanh(%x: !floats) -> !floats {
  %0 = tosa.tanh %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @abs(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.absf %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @abs(%x: !floats) -> !floats {
  %0 = tosa.abs %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @clz(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = math.ctlz %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @clz(%x: !words) -> !words {
  %0 = tosa.clz %x : (!words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @bitwise_not(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[CM1:.*]] = arith.constant -1 :
// CHECK: %[[RESULT:.*]] = arith.xori %[[A]], %[[CM1]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @bitwise_not(%x: !bytes) -> !bytes {
  %0 = tosa.bitwise_not %x : (!bytes) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @logical_not(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C1:.*]] = arith.constant 1 :
// CHECK: %[[RESULT:.*]] = arith.xori %[[A]], %[[C1]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @logical_not(%x: !bools) -> !bools {
  %0 = tosa.logical_not %x : (!bools) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @reciprocal(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C1_0:.*]] = arith.constant 1.000000e+00 :
// CHECK: %[[RESULT:.*]] = arith.divf %[[C1_0]], %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @reciprocal(%x: !floats) -> !floats {
  %0 = tosa.reciprocal %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @add(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.addi %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @add(%x: !words, %y: !words) -> !words {
  %0 = tosa.add %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @add_floats(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.addf %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @add_floats(%x: !floats, %y: !floats) -> !floats {
  %0 = tosa.add %x, %y : (!floats, !floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @sub(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.subi %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @sub(%x: !words, %y: !words) -> !words {
  %0 = tosa.sub %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @pow(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = math.powf %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @pow(%x: !floats, %y: !floats) -> !floats {
  %0 = tosa.pow %x, %y : (!floats, !floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @bitwise_and(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.andi %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @bitwise_and(%x: !bytes, %y: !bytes) -> !bytes {
  %0 = tosa.bitwise_and %x, %y : (!bytes, !bytes) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @logical_and(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.andi %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @logical_and(%x: !bools, %y: !bools) -> !bools {
  %0 = tosa.logical_and %x, %y : (!bools, !bools) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @bitwise_or(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.ori %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @bitwise_or(%x: !bytes, %y: !bytes) -> !bytes {
  %0 = tosa.bitwise_or %x, %y : (!bytes, !bytes) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @logical_or(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.ori %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @logical_or(%x: !bools, %y: !bools) -> !bools {
  %0 = tosa.logical_or %x, %y : (!bools, !bools) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @bitwise_xor(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.xori %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @bitwise_xor(%x: !bytes, %y: !bytes) -> !bytes {
  %0 = tosa.bitwise_xor %x, %y : (!bytes, !bytes) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @logical_xor(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.xori %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @logical_xor(%x: !bools, %y: !bools) -> !bools {
  %0 = tosa.logical_xor %x, %y : (!bools, !bools) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @maximum(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.maxsi %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @maximum(%x: !words, %y: !words) -> !words {
  %0 = tosa.maximum %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @maximum_propagates_nan(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.maximumf %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @maximum_propagates_nan(%x: !floats, %y: !floats) -> !floats {
  %0 = tosa.maximum %x, %y : (!floats, !floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @maximum_ignores_nan(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.maxnumf %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @maximum_ignores_nan(%x: !floats, %y: !floats) -> !floats {
  %0 = tosa.maximum %x, %y {nan_mode = IGNORE} : (!floats, !floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @minimum(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.minsi %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @minimum(%x: !words, %y: !words) -> !words {
  %0 = tosa.minimum %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @minimum_propagates_nan(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.minimumf %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @minimum_propagates_nan(%x: !floats, %y: !floats) -> !floats {
  %0 = tosa.minimum %x, %y : (!floats, !floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @minimum_ignores_nan(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.minnumf %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @minimum_ignores_nan(%x: !floats, %y: !floats) -> !floats {
  %0 = tosa.minimum %x, %y {nan_mode = IGNORE} : (!floats, !floats) -> !floats
  return %0 : !floats
}

//===----------------------------------------------------------------------===//
// Comparisons
//===----------------------------------------------------------------------===//

// CHECK-LABEL: @equal(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[HOLDS:.*]] = arith.cmpi eq, %[[A]], %[[B]]
// CHECK: %[[C1:.*]] = arith.constant 1 :
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[RESULT:.*]] = arith.select %[[HOLDS]], %[[C1]], %[[C0]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @equal(%x: !words, %y: !words) -> !bools {
  %0 = tosa.equal %x, %y : (!words, !words) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @greater(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[HOLDS:.*]] = arith.cmpi slt, %[[B]], %[[A]]
// CHECK: %[[C1:.*]] = arith.constant 1 :
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[RESULT:.*]] = arith.select %[[HOLDS]], %[[C1]], %[[C0]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @greater(%x: !words, %y: !words) -> !bools {
  %0 = tosa.greater %x, %y : (!words, !words) -> !bools
  return %0 : !bools
}

// A comparison with a NaN is false.
// CHECK-LABEL: @greater_equal(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[HOLDS:.*]] = arith.cmpf ole, %[[B]], %[[A]]
// CHECK: %[[C1:.*]] = arith.constant 1 :
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[RESULT:.*]] = arith.select %[[HOLDS]], %[[C1]], %[[C0]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @greater_equal(%x: !floats, %y: !floats) -> !bools {
  %0 = tosa.greater_equal %x, %y : (!floats, !floats) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @select(
// CHECK-SAME: %[[C:[^:]+]]: {{.*}}, %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[CONDITION:.*]] = clgpu.read %[[C]][d0]
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[IS_FALSE:.*]] = arith.cmpi eq, %[[CONDITION]], %[[C0]]
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: arith.select %[[IS_FALSE]], %[[B]], %[[A]]
func.func @select(%c: !bools, %x: !bytes, %y: !bytes) -> !bytes {
  %0 = tosa.select %c, %x, %y : (!bools, !bytes, !bytes) -> !bytes
  return %0 : !bytes
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

// CHECK-LABEL: @abs_integers(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[NEGATED:.*]] = arith.subi %[[C0]], %[[A]]
// CHECK: arith.maxsi %[[A]], %[[NEGATED]]
func.func @abs_integers(%x: !words) -> !words {
  %0 = tosa.abs %x : (!words) -> !words
  return %0 : !words
}

// The input's zero point minus the value, plus the output's, saturated.
// CHECK-LABEL: @negate(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C3:.*]] = arith.constant 3 :
// CHECK: %[[NEGATED:.*]] = arith.subi %[[C3]], %[[A]]
// CHECK: %[[C5:.*]] = arith.constant 5 :
// CHECK: %[[SUM:.*]] = arith.addi %[[NEGATED]], %[[C5]]
// CHECK: %[[CM128:.*]] = arith.constant -128 :
// CHECK: %[[RAISED:.*]] = arith.maxsi %[[SUM]], %[[CM128]]
// CHECK: %[[C127:.*]] = arith.constant 127 :
// CHECK: arith.minsi %[[RAISED]], %[[C127]]
func.func @negate(%x: !bytes) -> !bytes {
  %in_zp = arith.constant dense<3> : tensor<1xi8>
  %out_zp = arith.constant dense<5> : tensor<1xi8>
  %0 = tosa.negate %x, %in_zp, %out_zp : (!bytes, tensor<1xi8>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @negate_floats(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: arith.negf %[[A]]
func.func @negate_floats(%x: !floats) -> !floats {
  %zp = arith.constant dense<0.0> : tensor<1xf32>
  %0 = tosa.negate %x, %zp, %zp : (!floats, tensor<1xf32>, tensor<1xf32>) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @mul(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: arith.muli %[[A]], %[[B]] : i32
func.func @mul(%x: !bytes, %y: !bytes) -> !words {
  %shift = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.mul %x, %y, %shift : (!bytes, !bytes, tensor<1xi8>) -> !words
  return %0 : !words
}

// TOSA keeps the low 32 bits, but an overflow is undefined in OpenCL C.
// CHECK-LABEL: @mul_wraps(
// CHECK: %[[PRODUCT:.*]] = arith.muli {{.*}} : i64
// CHECK: arith.trunci %[[PRODUCT]] : i64 to i32
func.func @mul_wraps(%x: !words, %y: !words) -> !words {
  %shift = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.mul %x, %y, %shift : (!words, !words, tensor<1xi8>) -> !words
  return %0 : !words
}

// CHECK-LABEL: @mul_with_shift(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[C31:.*]] = arith.constant 31 :
// CHECK: clgpu.scale %[[A]], %[[B]], %[[C31]] : i32
func.func @mul_with_shift(%x: !words, %y: !words) -> !words {
  %shift = arith.constant dense<31> : tensor<1xi8>
  %0 = tosa.mul %x, %y, %shift : (!words, !words, tensor<1xi8>) -> !words
  return %0 : !words
}

// CHECK-LABEL: @mul_by_reciprocal(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK-DAG: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK-DAG: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: arith.divf %[[A]], %[[B]]
func.func @mul_by_reciprocal(%x: !floats, %y: !floats) -> !floats {
  %shift = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.reciprocal %y : (!floats) -> !floats
  %1 = tosa.mul %x, %0, %shift : (!floats, !floats, tensor<1xi8>) -> !floats
  return %1 : !floats
}

// CHECK-LABEL: @reciprocal_of_rsqrt(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK-NEXT: %[[ROOT:.*]] = math.sqrt %[[A]]
// CHECK-NEXT: clgpu.yield %[[ROOT]]
func.func @reciprocal_of_rsqrt(%x: !floats) -> !floats {
  %0 = tosa.rsqrt %x : (!floats) -> !floats
  %1 = tosa.reciprocal %0 : (!floats) -> !floats
  return %1 : !floats
}

// A division by 0 or -1 could trap, so a product stands in for those.
// CHECK-LABEL: @intdiv(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK-DAG: %[[CM1:.*]] = arith.constant -1 :
// CHECK-DAG: %[[FROM:.*]] = arith.cmpi sge, %[[B]], %[[CM1]]
// CHECK-DAG: %[[C0:.*]] = arith.constant 0 :
// CHECK-DAG: %[[TO:.*]] = arith.cmpi sle, %[[B]], %[[C0]]
// CHECK: %[[TRIVIAL:.*]] = arith.andi %[[FROM]], %[[TO]]
// CHECK-DAG: %[[PRODUCT:.*]] = arith.muli %[[A]], %[[B]]
// CHECK-DAG: %[[C1:.*]] = arith.constant 1 :
// CHECK-DAG: %[[DIVISOR:.*]] = arith.select %[[TRIVIAL]], %[[C1]], %[[B]]
// CHECK-DAG: %[[QUOTIENT:.*]] = arith.divsi %[[A]], %[[DIVISOR]]
// CHECK: arith.select %[[TRIVIAL]], %[[PRODUCT]], %[[QUOTIENT]]
func.func @intdiv(%x: !words, %y: !words) -> !words {
  %0 = tosa.intdiv %x, %y : (!words, !words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @sigmoid(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[NEGATED:.*]] = arith.negf %[[A]]
// CHECK: %[[POWER:.*]] = math.exp %[[NEGATED]]
// CHECK: %[[C1_0:.*]] = arith.constant 1.000000e+00 :
// CHECK: %[[SUM:.*]] = arith.addf %[[POWER]], %[[C1_0]]
// CHECK: arith.divf %[[C1_0]], %[[SUM]]
func.func @sigmoid(%x: !floats) -> !floats {
  %0 = tosa.sigmoid %x : (!floats) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @clamp(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[CM4:.*]] = arith.constant -4 :
// CHECK: %[[RAISED:.*]] = arith.maxsi %[[A]], %[[CM4]]
// CHECK: %[[C100:.*]] = arith.constant 100 :
// CHECK: arith.minsi %[[RAISED]], %[[C100]]
func.func @clamp(%x: !bytes) -> !bytes {
  %0 = tosa.clamp %x {min_val = -4 : i8, max_val = 100 : i8} : (!bytes) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @clamp_propagates_nan(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C1_0:.*]] = arith.constant 1.000000e+00 :
// CHECK: %[[BELOW:.*]] = arith.cmpf olt, %[[A]], %[[C1_0]]
// CHECK: %[[RAISED:.*]] = arith.select %[[BELOW]], %[[C1_0]], %[[A]]
// CHECK: %[[C6_0:.*]] = arith.constant 6.000000e+00 :
// CHECK: %[[ABOVE:.*]] = arith.cmpf olt, %[[C6_0]], %[[RAISED]]
// CHECK: arith.select %[[ABOVE]], %[[C6_0]], %[[RAISED]]
func.func @clamp_propagates_nan(%x: !floats) -> !floats {
  %0 = tosa.clamp %x {min_val = 1.0 : f32, max_val = 6.0 : f32} : (!floats) -> !floats
  return %0 : !floats
}

// A NaN becomes the lower limit.
// CHECK-LABEL: @clamp_ignores_nan(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C1_0:.*]] = arith.constant 1.000000e+00 :
// CHECK: %[[KEPT:.*]] = arith.cmpf ole, %[[C1_0]], %[[A]]
// CHECK: arith.select %[[KEPT]], %[[A]], %[[C1_0]]
func.func @clamp_ignores_nan(%x: !floats) -> !floats {
  %0 = tosa.clamp %x {min_val = 1.0 : f32, max_val = 6.0 : f32, nan_mode = IGNORE} : (!floats) -> !floats
  return %0 : !floats
}

//===----------------------------------------------------------------------===//
// Shifts
//===----------------------------------------------------------------------===//

// CHECK-LABEL: @arithmetic_right_shift(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[RESULT:.*]] = arith.shrsi %[[A]], %[[B]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @arithmetic_right_shift(%x: !words, %y: !words) -> !words {
  %0 = tosa.arithmetic_right_shift %x, %y {round = false} : (!words, !words) -> !words
  return %0 : !words
}

// The last bit that is shifted out is added, if there is one.
// CHECK-LABEL: @arithmetic_right_shift_rounds(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[SHIFTS:.*]] = arith.cmpi sgt, %[[B]], %[[C0]]
// CHECK: %[[C1:.*]] = arith.constant 1 :
// CHECK: %[[FEWER:.*]] = arith.subi %[[B]], %[[C1]]
// CHECK: %[[ALMOST:.*]] = arith.shrsi %[[A]], %[[FEWER]]
// CHECK: %[[BIT:.*]] = arith.andi %[[ALMOST]], %[[C1]]
// CHECK: %[[CARRY:.*]] = arith.select %[[SHIFTS]], %[[BIT]], %[[C0]]
// CHECK: %[[FLOOR:.*]] = arith.shrsi %[[A]], %[[B]]
// CHECK: arith.addi %[[FLOOR]], %[[CARRY]]
func.func @arithmetic_right_shift_rounds(%x: !words, %y: !words) -> !words {
  %0 = tosa.arithmetic_right_shift %x, %y {round = true} : (!words, !words) -> !words
  return %0 : !words
}

// Only the low 8 bits stay.
// CHECK-LABEL: @logical_left_shift(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: %[[SHIFTED:.*]] = arith.shli %[[A]], %[[B]]
// CHECK: %[[C24:.*]] = arith.constant 24 :
// CHECK: %[[TOP:.*]] = arith.shli %[[SHIFTED]], %[[C24]]
// CHECK: arith.shrsi %[[TOP]], %[[C24]]
func.func @logical_left_shift(%x: !bytes, %y: !bytes) -> !bytes {
  %0 = tosa.logical_left_shift %x, %y : (!bytes, !bytes) -> !bytes
  return %0 : !bytes
}

// Zeros come in at bit 7, not at bit 31.
// CHECK-LABEL: @logical_right_shift(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C255:.*]] = arith.constant 255 :
// CHECK: %[[UNSIGNED:.*]] = arith.andi %[[A]], %[[C255]]
// CHECK: %[[B:.*]] = clgpu.read %[[Y]][d0]
// CHECK: arith.shrui %[[UNSIGNED]], %[[B]]
func.func @logical_right_shift(%x: !bytes, %y: !bytes) -> !bytes {
  %0 = tosa.logical_right_shift %x, %y : (!bytes, !bytes) -> !bytes
  return %0 : !bytes
}

//===----------------------------------------------------------------------===//
// Casts, rescales and tables
//===----------------------------------------------------------------------===//

// A narrower integer keeps the low bits, and does not saturate.
// CHECK-LABEL: @cast(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C16:.*]] = arith.constant 16 :
// CHECK: %[[TOP:.*]] = arith.shli %[[A]], %[[C16]]
// CHECK: %[[RESULT:.*]] = arith.shrsi %[[TOP]], %[[C16]]
// CHECK-NEXT: clgpu.yield %[[RESULT]]
func.func @cast(%x: !words) -> !shorts {
  %0 = tosa.cast %x : (!words) -> !shorts
  return %0 : !shorts
}

// CHECK-LABEL: @cast_to_bool(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[IS_ZERO:.*]] = arith.cmpi eq, %[[A]], %[[C0]]
// CHECK: %[[C1:.*]] = arith.constant 1 :
// CHECK: arith.select %[[IS_ZERO]], %[[C0]], %[[C1]]
func.func @cast_to_bool(%x: !words) -> !bools {
  %0 = tosa.cast %x : (!words) -> !bools
  return %0 : !bools
}

// CHECK-LABEL: @cast_to_float(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: arith.sitofp %[[A]]
func.func @cast_to_float(%x: !bytes) -> !floats {
  %0 = tosa.cast %x : (!bytes) -> !floats
  return %0 : !floats
}

// CHECK-LABEL: @cast_from_float(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[ROUNDED:.*]] = math.roundeven %[[A]]
// CHECK: %[[WHOLE:.*]] = arith.fptosi %[[ROUNDED]]
// CHECK: %[[CM128:.*]] = arith.constant -128 :
// CHECK: %[[RAISED:.*]] = arith.maxsi %[[WHOLE]], %[[CM128]]
// CHECK: %[[C127:.*]] = arith.constant 127 :
// CHECK: arith.minsi %[[RAISED]], %[[C127]]
func.func @cast_from_float(%x: !floats) -> !bytes {
  %0 = tosa.cast %x : (!floats) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @rescale(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[MULTIPLIERS:[^:]+]]: {{.*}}, %[[SHIFTS:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C3:.*]] = arith.constant 3 :
// CHECK: %[[CENTRED:.*]] = arith.subi %[[A]], %[[C3]]
// CHECK: %[[MULTIPLIER:.*]] = clgpu.read %[[MULTIPLIERS]][d0]
// CHECK: %[[SHIFT:.*]] = clgpu.read %[[SHIFTS]][d0]
// CHECK: %[[SCALED:.*]] = clgpu.scale %[[CENTRED]], %[[MULTIPLIER]], %[[SHIFT]] round_twice
// CHECK: %[[CM4:.*]] = arith.constant -4 :
// CHECK: %[[SUM:.*]] = arith.addi %[[SCALED]], %[[CM4]]
// CHECK: %[[CM128:.*]] = arith.constant -128 :
// CHECK: %[[RAISED:.*]] = arith.maxsi %[[SUM]], %[[CM128]]
// CHECK: %[[C127:.*]] = arith.constant 127 :
// CHECK: arith.minsi %[[RAISED]], %[[C127]]
func.func @rescale(%x: !bytes, %multipliers: tensor<4xi32>, %shifts: tensor<4xi8>) -> !bytes {
  %in_zp = arith.constant dense<3> : tensor<1xi8>
  %out_zp = arith.constant dense<-4> : tensor<1xi8>
  %0 = tosa.rescale %x, %multipliers, %shifts, %in_zp, %out_zp {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false}
      : (!bytes, tensor<4xi32>, tensor<4xi8>, tensor<1xi8>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// The zero point is unsigned too: the byte -56 is 200.
// CHECK-LABEL: @rescale_from_unsigned(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C255:.*]] = arith.constant 255 :
// CHECK: %[[UNSIGNED:.*]] = arith.andi %[[A]], %[[C255]]
// CHECK: %[[C200:.*]] = arith.constant 200 :
// CHECK: %[[CENTRED:.*]] = arith.subi %[[UNSIGNED]], %[[C200]]
// CHECK: %[[C7:.*]] = arith.constant 7 :
// CHECK: %[[C9:.*]] = arith.constant 9 :
// CHECK: clgpu.scale %[[CENTRED]], %[[C7]], %[[C9]] : i32
func.func @rescale_from_unsigned(%x: !bytes) -> !bytes {
  %multiplier = arith.constant dense<7> : tensor<1xi32>
  %shift = arith.constant dense<9> : tensor<1xi8>
  %in_zp = arith.constant dense<-56> : tensor<1xi8>
  %out_zp = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.rescale %x, %multiplier, %shift, %in_zp, %out_zp {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = true, output_unsigned = false}
      : (!bytes, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @rescale_to_unsigned(
// CHECK: %[[SCALED:.*]] = clgpu.scale
// CHECK: %[[C200:.*]] = arith.constant 200 :
// CHECK: %[[SUM:.*]] = arith.addi %[[SCALED]], %[[C200]]
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[RAISED:.*]] = arith.maxsi %[[SUM]], %[[C0]]
// CHECK: %[[C255:.*]] = arith.constant 255 :
// CHECK: arith.minsi %[[RAISED]], %[[C255]]
func.func @rescale_to_unsigned(%x: !bytes) -> !bytes {
  %multiplier = arith.constant dense<7> : tensor<1xi32>
  %shift = arith.constant dense<9> : tensor<1xi8>
  %in_zp = arith.constant dense<0> : tensor<1xi8>
  %out_zp = arith.constant dense<-56> : tensor<1xi8>
  %0 = tosa.rescale %x, %multiplier, %shift, %in_zp, %out_zp {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = true}
      : (!bytes, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// TOSA's `apply_scale_16` adds 2^(shift - 1) before it shifts.
// CHECK-LABEL: @rescale_48_bits(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK-DAG: %[[C7:.*]] = arith.constant 7 :
// CHECK-DAG: %[[PRODUCT:.*]] = arith.muli %[[A]], %[[C7]] : i64
// CHECK-DAG: %[[C256:.*]] = arith.constant 256 :
// CHECK-DAG: %[[SUM:.*]] = arith.addi %[[PRODUCT]], %[[C256]]
// CHECK-DAG: %[[C9:.*]] = arith.constant 9 :
// CHECK-DAG: %[[SCALED:.*]] = arith.shrsi %[[SUM]], %[[C9]]
// CHECK: arith.trunci %[[SCALED]] : i64 to i32
func.func @rescale_48_bits(%x: tensor<4xi48>) -> !words {
  %multiplier = arith.constant dense<7> : tensor<1xi16>
  %shift = arith.constant dense<9> : tensor<1xi8>
  %in_zp = arith.constant dense<0> : tensor<1xi48>
  %out_zp = arith.constant dense<0> : tensor<1xi32>
  %0 = tosa.rescale %x, %multiplier, %shift, %in_zp, %out_zp {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false}
      : (tensor<4xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi32>) -> !words
  return %0 : !words
}

// CHECK-LABEL: @table(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[ENTRIES:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[RESULT:.*]] = clgpu.read %[[ENTRIES]][128] + %[[A]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @table(%x: !bytes, %entries: tensor<256xi8>) -> !bytes {
  %0 = tosa.table %x, %entries : (!bytes, tensor<256xi8>) -> !bytes
  return %0 : !bytes
}

// The top 9 bits select a segment, and the low 7 a point along it.
// CHECK-LABEL: @table_interpolates(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[ENTRIES:[^:]+]]:
// CHECK: %[[A:.*]] = clgpu.read %[[X]][d0]
// CHECK: %[[C7:.*]] = arith.constant 7 :
// CHECK: %[[SEGMENT:.*]] = arith.shrsi %[[A]], %[[C7]]
// CHECK: %[[BASE:.*]] = clgpu.read %[[ENTRIES]][256] + %[[SEGMENT]]
// CHECK: %[[NEXT:.*]] = clgpu.read %[[ENTRIES]][257] + %[[SEGMENT]]
// CHECK: %[[SLOPE:.*]] = arith.subi %[[NEXT]], %[[BASE]]
// CHECK-DAG: %[[START:.*]] = arith.shli %[[BASE]], %[[C7]]
// CHECK-DAG: %[[C127:.*]] = arith.constant 127 :
// CHECK-DAG: %[[FRACTION:.*]] = arith.andi %[[A]], %[[C127]]
// CHECK-DAG: %[[RISE:.*]] = arith.muli %[[SLOPE]], %[[FRACTION]]
// CHECK: arith.addi %[[START]], %[[RISE]]
func.func @table_interpolates(%x: !shorts, %entries: tensor<513xi16>) -> !words {
  %0 = tosa.table %x, %entries : (!shorts, tensor<513xi16>) -> !words
  return %0 : !words
}
