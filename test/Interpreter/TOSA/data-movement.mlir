// RUN: rm -rf %t && carina run %s --output-dir %t
// RUN: python3 %S/Inputs/print_outputs.py %t | FileCheck %s --match-full-lines

func.func @main() -> (tensor<3x2xi32>, tensor<2x3xi32>, tensor<2x2xi32>, tensor<2x5xi32>, tensor<4x4xi32>, tensor<3x3xi32>, tensor<2x2x1xi32>, tensor<1x3xi32>, tensor<2x1xi32>, tensor<2x1xi32>, tensor<2xi32>, tensor<2x1xi1>, tensor<2x1xi1>) {
  %x = arith.constant dense<[[1, 6, 3], [4, 5, 4]]> : tensor<2x3xi32>

  // CHECK: 1 4 6 5 3 4
  %transposed = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xi32>) -> tensor<3x2xi32>

  // CHECK-NEXT: 3 6 1 4 5 4
  %reversed = tosa.reverse %x {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x3xi32>

  %start = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[2, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  // CHECK-NEXT: 6 3 5 4
  %slice = tosa.slice %x, %start, %size : (tensor<2x3xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xi32>

  // CHECK-NEXT: 6 3 1 6 3 5 4 4 5 4
  %joined = tosa.concat %slice, %x {axis = 1 : i32} : (tensor<2x2xi32>, tensor<2x3xi32>) -> tensor<2x5xi32>

  // CHECK-NEXT: 6 3 6 3 5 4 5 4 6 3 6 3 5 4 5 4
  %tiled = tosa.tile %slice, %size : (tensor<2x2xi32>, !tosa.shape<2>) -> tensor<4x4xi32>

  %amounts = tosa.const_shape {values = dense<[1, 0, 0, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %fill = arith.constant dense<-1> : tensor<1xi32>
  // CHECK-NEXT: -1 -1 -1 6 3 -1 5 4 -1
  %padded = tosa.pad %slice, %amounts, %fill : (tensor<2x2xi32>, !tosa.shape<4>, tensor<1xi32>) -> tensor<3x3xi32>

  %batches = tosa.const_shape {values = dense<[2, 3, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %values = tosa.reshape %x, %batches : (tensor<2x3xi32>, !tosa.shape<3>) -> tensor<2x3x1xi32>
  %indices = arith.constant dense<[[2, 0], [1, 1]]> : tensor<2x2xi32>
  // CHECK-NEXT: 3 1 5 5
  %gathered = tosa.gather %values, %indices : (tensor<2x3x1xi32>, tensor<2x2xi32>) -> tensor<2x2x1xi32>

  // CHECK-NEXT: 5 11 7
  %sum = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<2x3xi32>) -> tensor<1x3xi32>

  // CHECK-NEXT: 1 4
  %min = tosa.reduce_min %x {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x1xi32>

  // CHECK-NEXT: 6 5
  %max = tosa.reduce_max %x {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x1xi32>

  %ties = arith.constant dense<[[2, 7, 7], [9, 0, 9]]> : tensor<2x3xi8>
  // CHECK-NEXT: 1 0
  %first_max = tosa.argmax %ties {axis = 1 : i32} : (tensor<2x3xi8>) -> tensor<2xi32>

  %truths = arith.constant dense<[[true, false], [true, true]]> : tensor<2x2xi1>
  // CHECK-NEXT: 0 1
  %all = tosa.reduce_all %truths {axis = 1 : i32} : (tensor<2x2xi1>) -> tensor<2x1xi1>

  // CHECK-NEXT: 1 1
  %any = tosa.reduce_any %truths {axis = 1 : i32} : (tensor<2x2xi1>) -> tensor<2x1xi1>

  return %transposed, %reversed, %slice, %joined, %tiled, %padded, %gathered, %sum, %min, %max, %first_max, %all, %any : tensor<3x2xi32>, tensor<2x3xi32>, tensor<2x2xi32>, tensor<2x5xi32>, tensor<4x4xi32>, tensor<3x3xi32>, tensor<2x2x1xi32>, tensor<1x3xi32>, tensor<2x1xi32>, tensor<2x1xi32>, tensor<2xi32>, tensor<2x1xi1>, tensor<2x1xi1>
}
