// Two 3x3 convolutions, with a map between them that is four times their ends.

!thin = tensor<1x12x16x16xi8>
!wide = tensor<1x12x16x64xi8>
!thin_sums = tensor<1x12x16x16xi32>
!wide_sums = tensor<1x12x16x64xi32>
!byte = tensor<1xi8>
!word = tensor<1xi32>

func.func @main(%input: !thin) -> !thin {
  %widen = "tosa.const"() {values = dense<3> : tensor<64x3x3x16xi8>} : () -> tensor<64x3x3x16xi8>
  %narrow = "tosa.const"() {values = dense<1> : tensor<16x3x3x64xi8>} : () -> tensor<16x3x3x64xi8>
  %multiplier = "tosa.const"() {values = dense<1500000000> : !word} : () -> !word
  %shift = "tosa.const"() {values = dense<38> : !byte} : () -> !byte
  %zero = "tosa.const"() {values = dense<0> : !byte} : () -> !byte
  %zero32 = "tosa.const"() {values = dense<0> : !word} : () -> !word
  %0 = tosa.conv2d %input, %widen, %zero32, %zero, %zero {
    acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>
  } : (!thin, tensor<64x3x3x16xi8>, !word, !byte, !byte) -> !wide_sums
  %1 = tosa.rescale %0, %multiplier, %shift, %zero32, %zero {
    scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false
  } : (!wide_sums, !word, !byte, !word, !byte) -> !wide
  %2 = tosa.conv2d %1, %narrow, %zero32, %zero, %zero {
    acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>
  } : (!wide, tensor<16x3x3x64xi8>, !word, !byte, !byte) -> !thin_sums
  %3 = tosa.rescale %2, %multiplier, %shift, %zero32, %zero {
    scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false
  } : (!thin_sums, !word, !byte, !word, !byte) -> !thin
  return %3 : !thin
}
