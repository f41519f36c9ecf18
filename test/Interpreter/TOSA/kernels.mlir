// RUN: rm -rf %t && carina run %s --output-dir %t
// RUN: python3 %S/Inputs/print_outputs.py %t | FileCheck %s --match-full-lines

func.func @main() -> (tensor<1x2x2x1xi32>, tensor<1x2x2x2xi32>, tensor<1x1x3x1xi8>, tensor<1x1x3x1xi8>, tensor<2x1x2xi32>, tensor<1x1x1xi8>) {
  %x = arith.constant dense<[[[[1], [2], [-4]], [[3], [5], [-1]]]]> : tensor<1x2x3x1xi8>
  %zero = arith.constant dense<0> : tensor<1xi8>
  %one = arith.constant dense<1> : tensor<1xi8>
  %bias = arith.constant dense<100> : tensor<1xi32>

  %filter = arith.constant dense<[[[[2], [11]]]]> : tensor<1x1x2x1xi8>
  // Less the zero points, the rows are 0 1 -5 and 2 4 -2, and the weights 1 and 10.
  // CHECK: 110 50 140 82
  %conv = tosa.conv2d %x, %filter, %bias, %one, %one {pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 2>, acc_type = i32} : (tensor<1x2x3x1xi8>, tensor<1x1x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x1xi32>

  %taps = arith.constant dense<[[[[1, 0]], [[0, -1]]]]> : tensor<1x2x1x2xi8>
  // CHECK-NEXT: 100 98 101 104 100 95 103 101
  %depthwise = tosa.depthwise_conv2d %x, %taps, %bias, %zero, %zero {pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 2>, acc_type = i32} : (tensor<1x2x3x1xi8>, tensor<1x2x1x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2xi32>

  // 11/4, 2/4 and -5/2: padding does not count, and halves round away from zero.
  // CHECK-NEXT: 3 1 -3
  %average = tosa.avg_pool2d %x, %zero, %zero {kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 1>, acc_type = i32} : (tensor<1x2x3x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x3x1xi8>

  // CHECK-NEXT: 5 5 -1
  %max = tosa.max_pool2d %x {kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 1>} : (tensor<1x2x3x1xi8>) -> tensor<1x1x3x1xi8>

  %lhs = arith.constant dense<[[[1, 2]], [[3, 4]]]> : tensor<2x1x2xi8>
  %rhs = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi8>
  // CHECK-NEXT: 3 4 31 36
  %matmul = tosa.matmul %lhs, %rhs, %one, %zero : (tensor<2x1x2xi8>, tensor<2x2x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x1x2xi32>

  %lowest = arith.constant dense<-32768> : tensor<1x1x4xi16>
  %column = arith.constant dense<-32768> : tensor<1x4x1xi16>
  %zero16 = arith.constant dense<0> : tensor<1xi16>
  %wide = tosa.matmul %lowest, %column, %zero16, %zero16 : (tensor<1x1x4xi16>, tensor<1x4x1xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x1x1xi48>
  %unit = arith.constant dense<1> : tensor<1xi16>
  %shift = arith.constant dense<30> : tensor<1xi8>
  %zero48 = arith.constant dense<0> : tensor<1xi48>
  // The sum is 2^32.
  // CHECK-NEXT: 4
  %narrow = tosa.rescale %wide, %unit, %shift, %zero48, %zero {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x1x1xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi8>) -> tensor<1x1x1xi8>

  return %conv, %depthwise, %average, %max, %matmul, %narrow : tensor<1x2x2x1xi32>, tensor<1x2x2x2xi32>, tensor<1x1x3x1xi8>, tensor<1x1x3x1xi8>, tensor<2x1x2xi32>, tensor<1x1x1xi8>
}
