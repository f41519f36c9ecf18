// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u85-256 --npu-reformulate --npu-pack-passes --split-input-file | FileCheck %s

!map = tensor<4x4x16xi8>

// CHECK-LABEL: @four_members_at_most
// CHECK: npu.pass
// CHECK-COUNT-3: npu.chain
// CHECK-NOT: npu.chain
// CHECK: npu.pass
// CHECK-NOT: npu.chain
func.func @four_members_at_most(%x: !map) -> !map {
  %two = arith.constant dense<2> : tensor<1x1x1xi8>
  %0 = npu.pool<max> %x <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !map
  %1 = npu.elementwise<xor> %0, %two : !map, tensor<1x1x1xi8> -> !map
  %2 = npu.elementwise<max> %1, %0 : !map, !map -> !map
  %3 = npu.elementwise<or> %2, %two : !map, tensor<1x1x1xi8> -> !map
  %4 = npu.elementwise<min> %3, %x : !map, !map -> !map
  return %4 : !map
}

// -----

!map = tensor<4x4x16xi8>

// CHECK-LABEL: @a_result_that_is_needed_later
// CHECK-NOT: npu.chain
func.func @a_result_that_is_needed_later(%x: !map, %y: !map) -> (!map, !map) {
  %0 = npu.elementwise<xor> %x, %y : !map, !map -> !map
  %1 = npu.elementwise<max> %0, %y : !map, !map -> !map
  return %0, %1 : !map, !map
}

// -----

!map = tensor<4x4x16xi8>

// CHECK-LABEL: @a_broadcast_result
// CHECK-NOT: npu.chain
func.func @a_broadcast_result(%x: !map) -> !map {
  %0 = npu.pool<max> %x <kernel = [4, 4]> : !map -> tensor<1x1x16xi8>
  %1 = npu.elementwise<xor> %x, %0 : !map, tensor<1x1x16xi8> -> !map
  return %1 : !map
}

// -----

// The maximum takes the shape of the product.
// CHECK-LABEL: @across_a_reshape
// CHECK: npu.matmul
// CHECK-NOT: npu.pass
// CHECK: npu.chain {{.*}} : tensor<2x16x16xi8>
func.func @across_a_reshape(%x: tensor<2x16x8xi8>, %y: tensor<32x1x16xi8>) -> tensor<32x1x16xi8> {
  %0 = npu.matmul %x, %x : tensor<2x16x8xi8>, tensor<2x16x8xi8> -> tensor<2x16x16xi32>
  %1 = npu.rescale %0 by [1073741824] shift [38] : tensor<2x16x16xi32> -> tensor<2x16x16xi8>
  %2 = npu.reshape %1 : tensor<2x16x16xi8> -> tensor<32x1x16xi8>
  %3 = npu.elementwise<max> %2, %y : tensor<32x1x16xi8>, tensor<32x1x16xi8> -> tensor<32x1x16xi8>
  return %3 : tensor<32x1x16xi8>
}
