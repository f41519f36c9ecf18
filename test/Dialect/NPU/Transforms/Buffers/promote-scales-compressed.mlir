// DEFINE: %{lower} = carina-opt --npu-set-target=accelerator=ethos-u55-128 --npu-encode-weights --npu-bufferize --npu-double-buffer --npu-promote-scales --npu-allocate

// The budget holds both maps, the 4096 bytes of weights and 256 bytes more. The
// 640 bytes of scales fit only if the weights shrink.

// RUN: python3 %S/../../Inputs/random_weights.py %s 4096 4 | %{lower} | FileCheck %s --check-prefix=TWO-BITS
// TWO-BITS: npu.dma {{.*}} to !npu.buffer<640xi8, arena>
// TWO-BITS: npu.compute<conv> {{.*}} !npu.buffer<640xi8, arena>

// With its sign, each of these takes eight bits.
// RUN: python3 %S/../../Inputs/random_weights.py %s 4096 128 | %{lower} | FileCheck %s --check-prefix=EIGHT-BITS
// EIGHT-BITS: npu.compute<conv> {{.*}} !npu.buffer<640xi8, constants>

!map = tensor<8x8x64xi8>
!wide = tensor<8x8x64xi32>

func.func @main(%x: !map) -> !map attributes {npu.sram_budget = 12544} {
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 8, 32]>, buffering = single> storage<> {
  ^bb0(%in: !map):
    %sums = npu.conv %in <> weights(dense_resource<weights> : tensor<64x1x1x64xi8>) bias(dense<0> : tensor<64xi32>) : !map -> !wide
    %r = npu.rescale %sums by [1] shift [8] : !wide -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}
