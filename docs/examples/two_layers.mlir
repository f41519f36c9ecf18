// A convolution that widens an image to 64 channels, and a pool that halves it.

!image = tensor<1x32x32x3xi8>
!sums = tensor<1x16x16x64xi32>
!wide = tensor<1x16x16x64xi8>
!pooled = tensor<1x8x8x64xi8>
!byte = tensor<1xi8>

func.func @main(%image: !image) -> !pooled {
  %weights = "tosa.const"() {values = dense<3> : tensor<64x3x3x3xi8>} : () -> tensor<64x3x3x3xi8>
  %bias = "tosa.const"() {values = dense<-900> : tensor<64xi32>} : () -> tensor<64xi32>
  %multiplier = "tosa.const"() {values = dense<1500000000> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<36> : !byte} : () -> !byte
  %zero = "tosa.const"() {values = dense<0> : !byte} : () -> !byte
  %zero32 = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = tosa.conv2d %image, %weights, %bias, %zero, %zero {
    acc_type = i32, stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 1, 0, 1>
  } : (!image, tensor<64x3x3x3xi8>, tensor<64xi32>, !byte, !byte) -> !sums
  %1 = tosa.rescale %0, %multiplier, %shift, %zero32, %zero {
    scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false
  } : (!sums, tensor<1xi32>, !byte, tensor<1xi32>, !byte) -> !wide
  %2 = tosa.max_pool2d %1 {
    kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>
  } : (!wide) -> !pooled
  return %2 : !pooled
}
