// RUN: carina-opt %s --simplify-tosa --split-input-file | FileCheck %s

// CHECK-LABEL: @constants
// CHECK: dense<{{\[\[}}1, 3], [2, 4]]>
// CHECK-NEXT: return
func.func @constants() -> tensor<2x2xi8> {
  %0 = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x2xi8>) -> tensor<2x2xi8>
  return %1 : tensor<2x2xi8>
}

// -----

// CHECK-LABEL: @broadcasts_are_not_stored
// CHECK: tosa.tile
func.func @broadcasts_are_not_stored() -> tensor<64xi8> {
  %0 = arith.constant dense<[1, 2]> : tensor<2xi8>
  %times = tosa.const_shape {values = dense<32> : tensor<1xindex>} : () -> !tosa.shape<1>
  %1 = tosa.tile %0, %times : (tensor<2xi8>, !tosa.shape<1>) -> tensor<64xi8>
  return %1 : tensor<64xi8>
}

// -----

// CHECK-LABEL: @transposes_cancel
// CHECK-NEXT: %[[SUM:.*]] = tosa.add %arg0, %arg1
// CHECK-NEXT: %[[BOTH:.*]] = tosa.concat %[[SUM]], %arg0 {axis = 2 : i32}
// CHECK-NEXT: return %[[BOTH]]
func.func @transposes_cancel(%a: tensor<4x5x3xi32>, %b: tensor<4x5x3xi32>) -> tensor<4x5x6xi32> {
  %0 = tosa.transpose %a {perms = array<i32: 2, 0, 1>} : (tensor<4x5x3xi32>) -> tensor<3x4x5xi32>
  %1 = tosa.transpose %b {perms = array<i32: 2, 0, 1>} : (tensor<4x5x3xi32>) -> tensor<3x4x5xi32>
  %2 = tosa.add %0, %1 : (tensor<3x4x5xi32>, tensor<3x4x5xi32>) -> tensor<3x4x5xi32>
  %3 = tosa.concat %2, %0 {axis = 0 : i32} : (tensor<3x4x5xi32>, tensor<3x4x5xi32>) -> tensor<6x4x5xi32>
  %4 = tosa.transpose %3 {perms = array<i32: 1, 2, 0>} : (tensor<6x4x5xi32>) -> tensor<4x5x6xi32>
  return %4 : tensor<4x5x6xi32>
}

// -----

// CHECK-LABEL: @one_operand_is_not_transposed
// CHECK-NEXT: tosa.transpose
// CHECK-NEXT: tosa.add
func.func @one_operand_is_not_transposed(%a: tensor<4x5xi32>, %b: tensor<5x4xi32>) -> tensor<5x4xi32> {
  %0 = tosa.transpose %a {perms = array<i32: 1, 0>} : (tensor<4x5xi32>) -> tensor<5x4xi32>
  %1 = tosa.add %0, %b : (tensor<5x4xi32>, tensor<5x4xi32>) -> tensor<5x4xi32>
  return %1 : tensor<5x4xi32>
}

// -----

// The entries for -128, -127 and -126 saturate or are their magnitudes.
// CHECK-LABEL: @function_in_floats
// CHECK-NEXT: %[[TABLE:.*]] = "tosa.const"{{.*}}"0x7F7F7E7D
// CHECK-NEXT: tosa.table %arg0, %[[TABLE]]
// CHECK-NEXT: return
func.func @function_in_floats(%x: tensor<9xi8>) -> tensor<9xi8> {
  %0 = tosa.cast %x : (tensor<9xi8>) -> tensor<9xf32>
  %1 = tosa.abs %0 : (tensor<9xf32>) -> tensor<9xf32>
  %2 = tosa.cast %1 : (tensor<9xf32>) -> tensor<9xi8>
  return %2 : tensor<9xi8>
}

// -----

// CHECK-LABEL: @function_of_two_tensors
// CHECK-NOT: tosa.table
func.func @function_of_two_tensors(%x: tensor<9xi8>, %y: tensor<9xi8>) -> tensor<9xi8> {
  %0 = tosa.cast %x : (tensor<9xi8>) -> tensor<9xi32>
  %1 = tosa.cast %y : (tensor<9xi8>) -> tensor<9xi32>
  %2 = tosa.maximum %0, %1 : (tensor<9xi32>, tensor<9xi32>) -> tensor<9xi32>
  %3 = tosa.cast %2 : (tensor<9xi32>) -> tensor<9xi8>
  return %3 : tensor<9xi8>
}

// -----

// One of the 256 values divides by zero, which the input may never do.
// CHECK-LABEL: @undefined_somewhere
// CHECK: tosa.intdiv
func.func @undefined_somewhere(%x: tensor<9xi8>) -> tensor<9xi8> {
  %0 = tosa.cast %x : (tensor<9xi8>) -> tensor<9xi32>
  %1 = tosa.intdiv %0, %0 : (tensor<9xi32>, tensor<9xi32>) -> tensor<9xi32>
  %2 = tosa.cast %1 : (tensor<9xi32>) -> tensor<9xi8>
  return %2 : tensor<9xi8>
}
