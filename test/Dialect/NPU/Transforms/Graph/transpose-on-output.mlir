// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u85-256 --npu-pack-passes --split-input-file | FileCheck %s

// CHECK-LABEL: @rows_and_columns
// CHECK: %[[PIECE:.*]] = npu.pass
// CHECK-NOT: npu.pass
// CHECK: npu.assemble %[[PIECE]] at [#npu.access<strides = [16, 32]>]
func.func @rows_and_columns(%x: tensor<2x3x16xi8>) -> tensor<3x2x16xi8> {
  %0 = npu.clamp %x from 0 to 6 : tensor<2x3x16xi8>
  %1 = npu.extract %0 <strides = [16, 48]> : tensor<2x3x16xi8> -> tensor<3x2x16xi8>
  return %1 : tensor<3x2x16xi8>
}

// -----

// CHECK-LABEL: @also_read_as_it_is
// CHECK-NOT: npu.assemble
func.func @also_read_as_it_is(%x: tensor<2x3x16xi8>) -> (tensor<2x3x16xi8>, tensor<3x2x16xi8>) {
  %0 = npu.clamp %x from 0 to 6 : tensor<2x3x16xi8>
  %1 = npu.extract %0 <strides = [16, 48]> : tensor<2x3x16xi8> -> tensor<3x2x16xi8>
  return %0, %1 : tensor<2x3x16xi8>, tensor<3x2x16xi8>
}
