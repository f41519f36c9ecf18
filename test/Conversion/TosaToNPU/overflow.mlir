// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s

!wide = tensor<4xi32>

// The bits that would be shifted out are taken off first.
// CHECK-LABEL: @unbounded_shift
// CHECK: npu.elementwise<shr>
// CHECK: npu.elementwise<shl>
// CHECK-COUNT-2: npu.elementwise<sub>
// CHECK: npu.elementwise<shl>
func.func @unbounded_shift(%x: !wide) -> !wide {
  %by = arith.constant dense<16> : tensor<1xi32>
  %0 = tosa.logical_left_shift %x, %by : (!wide, tensor<1xi32>) -> !wide
  return %0 : !wide
}

// CHECK-LABEL: @unbounded_product
// CHECK-COUNT-3: npu.elementwise<mul>
func.func @unbounded_product(%x: !wide) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.mul %x, %x, %none : (!wide, !wide, tensor<1xi8>) -> !wide
  return %0 : !wide
}

// CHECK-LABEL: @bounded
// CHECK-NOT: npu.elementwise
// CHECK: npu.elementwise<mul>
// CHECK-NOT: npu.elementwise
func.func @bounded(%x: tensor<4xi16>) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.cast %x : (tensor<4xi16>) -> !wide
  %1 = tosa.mul %0, %0, %none : (!wide, !wide, tensor<1xi8>) -> !wide
  return %1 : !wide
}

// CHECK-LABEL: @promised
// CHECK-NOT: npu.elementwise
// CHECK: npu.elementwise<mul>
// CHECK-NOT: npu.elementwise
func.func @promised(%x: !wide) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.mul %x, %x, %none {carina.no_overflow} : (!wide, !wide, tensor<1xi8>) -> !wide
  return %0 : !wide
}
