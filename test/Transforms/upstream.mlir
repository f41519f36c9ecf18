// Upstream's passes prepare TOSA that has calls and dynamic shapes.
// RUN: carina-opt %s --inline --tosa-infer-shapes --canonicalize -o %t.mlir
// RUN: FileCheck %s --implicit-check-not=@clamp --implicit-check-not=tensor.cast < %t.mlir
// RUN: carina-opt %t.mlir --tosa-to-ethosu-pipeline=accelerator=ethos-u55-128 | FileCheck %s --check-prefix=NPU
// NPU: npu.program

// RUN: carina-opt %t.mlir --tosa-attach-target=profiles=pro_int --tosa-validate
// RUN: not carina-opt %s --tosa-attach-target=profiles=pro_int --tosa-validate 2>&1 | FileCheck %s --check-prefix=INVALID
// INVALID: 'tosa.clamp' op failed level check

func.func private @clamp(%x: tensor<1x8xi8>) -> tensor<?x8xi8> {
  %0 = tosa.clamp %x {min_val = 0 : i8, max_val = 9 : i8} : (tensor<1x8xi8>) -> tensor<?x8xi8>
  return %0 : tensor<?x8xi8>
}

// CHECK-LABEL: @main
// CHECK-NEXT: %[[CLAMPED:.*]] = tosa.clamp %arg0 {{.*}} -> tensor<1x8xi8>
// CHECK-NEXT: return %[[CLAMPED]]
func.func @main(%x: tensor<1x8xi8>) -> tensor<1x8xi8> {
  %0 = call @clamp(%x) : (tensor<1x8xi8>) -> tensor<?x8xi8>
  %1 = tosa.reverse %0 {axis = 0 : i32} : (tensor<?x8xi8>) -> tensor<1x8xi8>
  return %1 : tensor<1x8xi8>
}
