// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s --implicit-check-not=tosa.

!bools = tensor<2x3x4xi1>
!bytes = tensor<2x3x4xi8>
!shorts = tensor<2x3x4xi16>
!words = tensor<2x3x4xi32>

// CHECK-LABEL: @rescale(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.rescale %[[X]] by [3, 5, 7, 9] shift [33, 33, 33, 33] output_zp -4 :
func.func @rescale(%x: !words) -> !bytes {
  %multipliers = arith.constant dense<[3, 5, 7, 9]> : tensor<4xi32>
  %shifts = arith.constant dense<33> : tensor<4xi8>
  %in_zp = arith.constant dense<0> : tensor<1xi32>
  %out_zp = arith.constant dense<-4> : tensor<1xi8>
  %0 = tosa.rescale %x, %multipliers, %shifts, %in_zp, %out_zp {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false}
      : (!words, tensor<4xi32>, tensor<4xi8>, tensor<1xi32>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// Equal factors become one. To round once is what the hardware calls natural.
// CHECK-LABEL: @rescale_alike(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.rescale %[[X]] by [7] shift [33] rounding<natural> input_zp 3 output_zp -4 :
func.func @rescale_alike(%x: !bytes) -> !bytes {
  %multipliers = arith.constant dense<7> : tensor<4xi16>
  %shifts = arith.constant dense<33> : tensor<4xi8>
  %in_zp = arith.constant dense<3> : tensor<1xi8>
  %out_zp = arith.constant dense<-4> : tensor<1xi8>
  %0 = tosa.rescale %x, %multipliers, %shifts, %in_zp, %out_zp {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false}
      : (!bytes, tensor<4xi16>, tensor<4xi8>, tensor<1xi8>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// The zero point's byte, -56, is 200. Flipping the sign takes 128 off.
// CHECK-LABEL: @rescale_from_unsigned(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: %[[SIGNED:.*]] = npu.flip_sign %[[X]]
// CHECK-NEXT: npu.rescale %[[SIGNED]] by [7] shift [9] input_zp 72 :
func.func @rescale_from_unsigned(%x: !bytes) -> !bytes {
  %multiplier = arith.constant dense<7> : tensor<1xi32>
  %shift = arith.constant dense<9> : tensor<1xi8>
  %in_zp = arith.constant dense<-56> : tensor<1xi8>
  %out_zp = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.rescale %x, %multiplier, %shift, %in_zp, %out_zp {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = true, output_unsigned = false}
      : (!bytes, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @rescale_to_unsigned(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: %[[SIGNED:.*]] = npu.rescale %[[X]] by [7] shift [9] output_zp 72 :
// CHECK-NEXT: npu.flip_sign %[[SIGNED]]
func.func @rescale_to_unsigned(%x: !bytes) -> !bytes {
  %multiplier = arith.constant dense<7> : tensor<1xi32>
  %shift = arith.constant dense<9> : tensor<1xi8>
  %in_zp = arith.constant dense<0> : tensor<1xi8>
  %out_zp = arith.constant dense<-56> : tensor<1xi8>
  %0 = tosa.rescale %x, %multiplier, %shift, %in_zp, %out_zp {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = true}
      : (!bytes, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @cast(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.rescale %[[X]] by [1] shift [0] : tensor<2x3x4xi8> -> tensor<2x3x4xi32>
func.func @cast(%x: !bytes) -> !words {
  %0 = tosa.cast %x : (!bytes) -> !words
  return %0 : !words
}

// TOSA keeps the low bits where a rescale would saturate, so the nearest
// multiple of 2^8 is taken off first, in two halves.
// CHECK-LABEL: @cast_truncates(
// CHECK-SAME: %[[X:.*]]:
// CHECK-DAG: %[[C8:.*]] = arith.constant dense<8>
// CHECK-DAG: %[[MULTIPLE:.*]] = npu.elementwise<shr> %[[X]], %[[C8]] rounding<natural> :
// CHECK-DAG: %[[C7:.*]] = arith.constant dense<7>
// CHECK-DAG: %[[HALF:.*]] = npu.elementwise<shl> %[[MULTIPLE]], %[[C7]] :
// CHECK: %[[LESS:.*]] = npu.elementwise<sub> %[[X]], %[[HALF]] :
// CHECK: %[[LOW:.*]] = npu.elementwise<sub> %[[LESS]], %[[HALF]] :
// CHECK: npu.rescale %[[LOW]] by [1] shift [0] : {{.*}} -> tensor<2x3x4xi8>
func.func @cast_truncates(%x: !words) -> !bytes {
  %0 = tosa.cast %x : (!words) -> !bytes
  return %0 : !bytes
}

// Saturation leaves only 0 at 0, which is the table's entry 128.
// CHECK-LABEL: @cast_to_bool(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: %[[BYTE:.*]] = npu.rescale %[[X]] by [1] shift [0] :
// CHECK-NEXT: npu.table %[[BYTE]] entries(dense<"0x{{(01){128}00(01){127}"}}>
func.func @cast_to_bool(%x: !words) -> !bools {
  %0 = tosa.cast %x : (!words) -> !bools
  return %0 : !bools
}

// The high half is x / 2^31, rounded down: the sign.
// CHECK-LABEL: @cast_to_64_bits(
// CHECK: %[[C1073741824:.*]] = arith.constant dense<1073741824>
// CHECK: npu.elementwise<sub> %{{.*}}, %[[C1073741824]] shift 31 rounding<natural> :
// CHECK: npu.assemble {{.*}} at [#npu.access<strides = [0, 2]>, #npu.access<offset = 1, strides = [0, 2]>]
func.func @cast_to_64_bits(%x: tensor<4x1x1xi32>) -> tensor<4x1x1xi64> {
  %0 = tosa.cast %x : (tensor<4x1x1xi32>) -> tensor<4x1x1xi64>
  return %0 : tensor<4x1x1xi64>
}

// CHECK-LABEL: @clamp(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.clamp %[[X]] from -4 to 100
func.func @clamp(%x: !bytes) -> !bytes {
  %0 = tosa.clamp %x {min_val = -4 : i8, max_val = 100 : i8} : (!bytes) -> !bytes
  return %0 : !bytes
}

// CHECK-LABEL: @clamp_32_bits(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[CM4:.*]] = arith.constant dense<-4>
// CHECK: %[[RAISED:.*]] = npu.elementwise<max> %[[X]], %[[CM4]] :
// CHECK: %[[C100:.*]] = arith.constant dense<100>
// CHECK: npu.elementwise<min> %[[RAISED]], %[[C100]] :
func.func @clamp_32_bits(%x: !words) -> !words {
  %0 = tosa.clamp %x {min_val = -4 : i32, max_val = 100 : i32} : (!words) -> !words
  return %0 : !words
}

// CHECK-LABEL: @table(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: npu.table %[[X]] entries(dense<1> : tensor<256xi8>)
func.func @table(%x: !bytes) -> !bytes {
  %entries = arith.constant dense<1> : tensor<256xi8>
  %0 = tosa.table %x, %entries : (!bytes, tensor<256xi8>) -> !bytes
  return %0 : !bytes
}

// TOSA's result is base * 128 + slope * fraction. Each factor has a table of
// 16-bit pairs, in which 128 is 0x8000 and 5 is 0x0500.
// CHECK-LABEL: @table_interpolates(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[SLOPE:.*]] = npu.table %[[X]] entries(dense<0> : tensor<512x2xi16>)
// CHECK: %[[FRACTION:.*]] = npu.table %[[X]] entries(dense<"0x{{(00008000)+}}">
// CHECK: %[[RISE:.*]] = npu.elementwise<mul> %[[SLOPE]], %[[FRACTION]] :
// CHECK: %[[BASE:.*]] = npu.table %[[X]] entries(dense<"0x{{(05000000)+}}">
// CHECK: %[[START:.*]] = npu.rescale %[[BASE]] by [128] shift [0] :
// CHECK: npu.elementwise<add> %[[RISE]], %[[START]] :
func.func @table_interpolates(%x: !shorts) -> !words {
  %entries = arith.constant dense<5> : tensor<513xi16>
  %0 = tosa.table %x, %entries : (!shorts, tensor<513xi16>) -> !words
  return %0 : !words
}

// With its 7 fraction bits rounded off, it is the hardware's own table.
// CHECK-LABEL: @table_rescaled(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: %[[RESULT:.*]] = npu.table %[[X]] entries(dense<"0x{{(05000000)+}}">
// CHECK-NEXT: return %[[RESULT]]
func.func @table_rescaled(%x: !shorts) -> !shorts {
  %entries = arith.constant dense<5> : tensor<513xi16>
  %multiplier = arith.constant dense<1073741824> : tensor<1xi32>
  %shift = arith.constant dense<37> : tensor<1xi8>
  %in_zp = arith.constant dense<0> : tensor<1xi32>
  %out_zp = arith.constant dense<0> : tensor<1xi16>
  %0 = tosa.table %x, %entries : (!shorts, tensor<513xi16>) -> !words
  %1 = tosa.rescale %0, %multiplier, %shift, %in_zp, %out_zp {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false}
      : (!words, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi16>) -> !shorts
  return %1 : !shorts
}

// CHECK-LABEL: @table_shifted(
// CHECK-SAME: %[[X:.*]]:
// CHECK-NEXT: %[[NARROW:.*]] = npu.table %[[X]] entries(dense<"0x{{(05000000)+}}">
// CHECK-NEXT: %[[RESULT:.*]] = npu.rescale %[[NARROW]] by [1] shift [0] :
// CHECK-NEXT: return %[[RESULT]]
func.func @table_shifted(%x: !shorts) -> !words {
  %entries = arith.constant dense<5> : tensor<513xi16>
  %by = arith.constant dense<7> : tensor<1x1x1xi32>
  %0 = tosa.table %x, %entries : (!shorts, tensor<513xi16>) -> !words
  %1 = tosa.arithmetic_right_shift %0, %by {round = true} : (!words, tensor<1x1x1xi32>) -> !words
  return %1 : !words
}

// The hardware looks up entry v + 128.
// CHECK-LABEL: @gather(
// CHECK: npu.rescale %{{.*}} by [1] shift [0] output_zp -128 : tensor<1x1x8xi32> -> tensor<1x1x8xi8>
// CHECK-NEXT: npu.table %{{.*}} entries(dense<1000> : tensor<256xi32>)
func.func @gather(%x: tensor<1x8xi32>) -> tensor<1x8x1xi32> {
  %entries = arith.constant dense<1000> : tensor<1x256x1xi32>
  %0 = tosa.gather %entries, %x : (tensor<1x256x1xi32>, tensor<1x8xi32>) -> tensor<1x8x1xi32>
  return %0 : tensor<1x8x1xi32>
}

// CHECK-LABEL: @gather_bytes(
// CHECK: %[[BYTE:.*]] = npu.rescale %{{.*}} by [1] shift [0] output_zp -128 :
// CHECK-NEXT: npu.table %[[BYTE]] entries(dense<"0x070809
func.func @gather_bytes(%indices: tensor<1x8xi32>) -> tensor<1x8x1xi8> {
  %values = arith.constant dense<[[[7], [8], [9]]]> : tensor<1x3x1xi8>
  %0 = tosa.gather %values, %indices : (tensor<1x3x1xi8>, tensor<1x8xi32>) -> tensor<1x8x1xi8>
  return %0 : tensor<1x8x1xi8>
}
