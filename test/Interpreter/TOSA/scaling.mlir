// RUN: rm -rf %t && carina run %s --output-dir %t
// RUN: python3 %S/Inputs/print_outputs.py %t | FileCheck %s --match-full-lines

func.func @main() -> (tensor<5xi8>, tensor<5xi8>, tensor<2x2xi8>, tensor<2x2xi8>, tensor<2x2xi32>, tensor<3xi32>) {
  %x = arith.constant dense<[-1000, -2, 1, 5, 1000]> : tensor<5xi32>
  %one = arith.constant dense<1073741824> : tensor<1xi32>
  %by_4 = arith.constant dense<32> : tensor<1xi8>
  %zero32 = arith.constant dense<0> : tensor<1xi32>
  %zero8 = arith.constant dense<0> : tensor<1xi8>

  // CHECK: -128 0 0 1 127
  %once = tosa.rescale %x, %one, %by_4, %zero32, %zero8 {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<5xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<5xi8>

  // CHECK-NEXT: -128 -1 1 2 127
  %twice = tosa.rescale %x, %one, %by_4, %zero32, %zero8 {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<5xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<5xi8>

  %bytes = arith.constant dense<[[-128, -1], [0, 127]]> : tensor<2x2xi8>
  %by_1 = arith.constant dense<30> : tensor<1xi8>
  %zp128 = arith.constant dense<-128> : tensor<1xi8>
  // CHECK-NEXT: 0 127 -128 -1
  %from_unsigned = tosa.rescale %bytes, %one, %by_1, %zp128, %zero8 {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = true, output_unsigned = false} : (tensor<2x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x2xi8>

  // The bits of 0, 127, 128 and 255.
  // CHECK-NEXT: 0 127 -128 -1
  %to_unsigned = tosa.rescale %bytes, %one, %by_1, %zero8, %zp128 {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = true} : (tensor<2x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x2xi8>

  %wide = arith.constant dense<[[1099511627776, -6], [0, 10]]> : tensor<2x2xi48>
  %multipliers = arith.constant dense<[3, 1]> : tensor<2xi16>
  %shifts = arith.constant dense<[40, 2]> : tensor<2xi8>
  %zero48 = arith.constant dense<0> : tensor<1xi48>
  // CHECK-NEXT: 3 -1 0 3
  %per_channel = tosa.rescale %wide, %multipliers, %shifts, %zero48, %zero32 {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false} : (tensor<2x2xi48>, tensor<2xi16>, tensor<2xi8>, tensor<1xi48>, tensor<1xi32>) -> tensor<2x2xi32>

  %ramp = arith.constant dense<[[0], [1], [2], [3], [4], [5], [6], [7], [8], [9], [10], [11], [12], [13], [14], [15], [16], [17], [18], [19], [20], [21], [22], [23], [24], [25], [26]]> : tensor<27x1xi16>
  %repeats = tosa.const_shape {values = dense<[1, 19]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %flat = tosa.const_shape {values = dense<[513]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %steps = tosa.tile %ramp, %repeats : (tensor<27x1xi16>, !tosa.shape<2>) -> tensor<27x19xi16>
  %table = tosa.reshape %steps, %flat : (tensor<27x19xi16>, !tosa.shape<1>) -> tensor<513xi16>
  %points = arith.constant dense<[-32768, -30432, 32767]> : tensor<3xi16>
  // Entry n is n / 19, and -30432 lies a quarter of the way from entry 18 to entry 19.
  // CHECK-NEXT: 0 32 3328
  %interpolated = tosa.table %points, %table : (tensor<3xi16>, tensor<513xi16>) -> tensor<3xi32>

  return %once, %twice, %from_unsigned, %to_unsigned, %per_channel, %interpolated : tensor<5xi8>, tensor<5xi8>, tensor<2x2xi8>, tensor<2x2xi8>, tensor<2x2xi32>, tensor<3xi32>
}
