// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u85-256 --npu-reformulate --npu-order-operators --split-input-file | FileCheck %s

!tokens = tensor<2x64x8xi8>
!scores = tensor<2x64x64xi8>

// Each query gets a row, and the values are ready before the first score.
// CHECK-LABEL: @queries_as_rows
// CHECK: npu.transpose
// CHECK: npu.matmul {{.*}} : tensor<128x1x8xi8>, tensor<2x64x8xi8> -> tensor<128x1x64xi32>
// CHECK: npu.elementwise<max> {{.*}} -> tensor<128x1x64xi8>
// CHECK: npu.matmul {{.*}} : tensor<128x1x64xi8>, tensor<2x8x64xi8> -> tensor<128x1x8xi32>
func.func @queries_as_rows(%x: !tokens, %mask: tensor<1x1x64xi8>) -> !tokens {
  %0 = npu.matmul %x, %x : !tokens, !tokens -> tensor<2x64x64xi32>
  %1 = npu.rescale %0 by [1073741824] shift [38] : tensor<2x64x64xi32> -> !scores
  %2 = npu.elementwise<max> %1, %mask : !scores, tensor<1x1x64xi8> -> !scores
  %3 = npu.transpose %x : !tokens -> tensor<2x8x64xi8>
  %4 = npu.matmul %2, %3 : !scores, tensor<2x8x64xi8> -> tensor<2x64x8xi32>
  %5 = npu.rescale %4 by [1073741824] shift [38] : tensor<2x64x8xi32> -> !tokens
  return %5 : !tokens
}

// -----

!tokens = tensor<2x64x8xi8>
!scores = tensor<2x64x64xi8>

// No stride repeats a mask's rows for each head, so the heads stay the rows.
// CHECK-LABEL: @a_mask_that_heads_share
// CHECK: npu.transpose
// CHECK: npu.matmul {{.*}} -> tensor<2x64x64xi32>
func.func @a_mask_that_heads_share(%x: !tokens, %mask: tensor<1x64x64xi8>) -> !tokens {
  %0 = npu.matmul %x, %x : !tokens, !tokens -> tensor<2x64x64xi32>
  %1 = npu.rescale %0 by [1073741824] shift [38] : tensor<2x64x64xi32> -> !scores
  %2 = npu.elementwise<max> %1, %mask : !scores, tensor<1x64x64xi8> -> !scores
  %3 = npu.transpose %x : !tokens -> tensor<2x8x64xi8>
  %4 = npu.matmul %2, %3 : !scores, tensor<2x8x64xi8> -> tensor<2x64x8xi32>
  %5 = npu.rescale %4 by [1073741824] shift [38] : tensor<2x64x8xi32> -> !tokens
  return %5 : !tokens
}
