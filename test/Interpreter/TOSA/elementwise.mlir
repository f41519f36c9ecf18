// RUN: rm -rf %t && carina run %s --output-dir %t
// RUN: python3 %S/Inputs/print_outputs.py %t | FileCheck %s --match-full-lines

func.func @main() -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi8>, tensor<4xi8>, tensor<4xi1>, tensor<4xi8>) {
  %a = arith.constant dense<[-7, -2, 3, 6]> : tensor<4xi32>
  %b = arith.constant dense<[2]> : tensor<1xi32>
  %c = arith.constant dense<[-7, 5, 3, -1]> : tensor<4xi32>

  // CHECK: -5 0 5 8
  %add = tosa.add %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: -9 -4 1 4
  %sub = tosa.sub %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: -3 -1 1 3
  %intdiv = tosa.intdiv %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: 2 2 3 6
  %maximum = tosa.maximum %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: -7 -2 2 2
  %minimum = tosa.minimum %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: 0 2 2 2
  %bitwise_and = tosa.bitwise_and %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: -5 -2 3 6
  %bitwise_or = tosa.bitwise_or %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: -5 -4 1 4
  %bitwise_xor = tosa.bitwise_xor %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: -28 -8 12 24
  %logical_left_shift = tosa.logical_left_shift %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: 1073741822 1073741823 0 1
  %logical_right_shift = tosa.logical_right_shift %a, %b : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: -2 -1 0 1
  %floored = tosa.arithmetic_right_shift %a, %b {round = false} : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: -2 0 1 2
  %rounded = tosa.arithmetic_right_shift %a, %b {round = true} : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>

  // CHECK-NEXT: 7 2 3 6
  %abs = tosa.abs %a : (tensor<4xi32>) -> tensor<4xi32>

  // CHECK-NEXT: 6 1 -4 -7
  %bitwise_not = tosa.bitwise_not %a : (tensor<4xi32>) -> tensor<4xi32>

  // CHECK-NEXT: 0 0 30 29
  %clz = tosa.clz %a : (tensor<4xi32>) -> tensor<4xi32>

  // CHECK-NEXT: 1 0 1 0
  %equal = tosa.equal %a, %c : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>

  // CHECK-NEXT: 0 0 0 1
  %greater = tosa.greater %a, %c : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>

  // CHECK-NEXT: 1 0 1 1
  %at_least = tosa.greater_equal %a, %c : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>

  // CHECK-NEXT: 0 1 0 1
  %not = tosa.logical_not %equal : (tensor<4xi1>) -> tensor<4xi1>

  // CHECK-NEXT: 0 0 0 1
  %xor = tosa.logical_xor %equal, %at_least : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>

  // CHECK-NEXT: -7 5 3 2
  %select = tosa.select %greater, %b, %c : (tensor<4xi1>, tensor<1xi32>, tensor<4xi32>) -> tensor<4xi32>

  %zero = arith.constant dense<0> : tensor<1xi8>
  %two = arith.constant dense<2> : tensor<1xi8>
  // CHECK-NEXT: 12 -2 2 -1
  %product = tosa.mul %a, %c, %two : (tensor<4xi32>, tensor<4xi32>, tensor<1xi8>) -> tensor<4xi32>

  %large = arith.constant dense<1073741825> : tensor<1xi32>
  // Without a shift, a product keeps its low bits.
  // CHECK-NEXT: 1073741817 2147483646 -1073741821 -2147483642
  %wrapped = tosa.mul %a, %large, %zero : (tensor<4xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<4xi32>

  %bytes = arith.constant dense<[-128, -1, 0, 127]> : tensor<4xi8>
  // CHECK-NEXT: 127 3 2 -125
  %negated = tosa.negate %bytes, %zero, %two : (tensor<4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>

  // CHECK-NEXT: -5 -1 0 9
  %clamped = tosa.clamp %bytes {min_val = -5 : i8, max_val = 9 : i8} : (tensor<4xi8>) -> tensor<4xi8>

  // CHECK-NEXT: 1 1 0 1
  %truth = tosa.cast %bytes : (tensor<4xi8>) -> tensor<4xi1>

  // CHECK-NEXT: -7 -2 3 6
  %narrow = tosa.cast %wrapped : (tensor<4xi32>) -> tensor<4xi8>

  return %add, %sub, %intdiv, %maximum, %minimum, %bitwise_and, %bitwise_or, %bitwise_xor, %logical_left_shift, %logical_right_shift, %floored, %rounded, %abs, %bitwise_not, %clz, %equal, %greater, %at_least, %not, %xor, %select, %product, %wrapped, %negated, %clamped, %truth, %narrow : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi8>, tensor<4xi8>, tensor<4xi1>, tensor<4xi8>
}
