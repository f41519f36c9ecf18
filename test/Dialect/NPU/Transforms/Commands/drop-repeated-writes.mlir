// RUN: carina-opt %s --npu-drop-repeated-writes | FileCheck %s --match-full-lines

func.func @main() -> tensor<16xi8> {
  %0 = npu.program() at [] to [0] arena 16 constants(dense<0> : tensor<16xi8>) : () -> tensor<16xi8> {
    // Nothing is known at the start, not even zeros.
    // CHECK: npu.issue IFM_REGION = 0, OFM_BASE0 = 0, OFM_SCALE = 5 [3], POOL = 0
    npu.issue IFM_REGION = 0, OFM_BASE0 = 0, OFM_SCALE = 5 [3], POOL = 0
    // CHECK-NEXT: npu.issue OFM_BASE0 = 16, POOL = 0
    npu.issue IFM_REGION = 0, OFM_BASE0 = 16, OFM_SCALE = 5 [3], POOL = 0
    // CHECK-NEXT: npu.issue KERNEL_WAIT = 0
    npu.issue KERNEL_WAIT = 0
    // An earlier value is not the current one, and the parameter counts too.
    // CHECK-NEXT: npu.issue OFM_BASE0 = 0, OFM_SCALE = 5 [4], POOL = 0
    npu.issue IFM_REGION = 0, OFM_BASE0 = 0, OFM_SCALE = 5 [4], POOL = 0
    // CHECK-NEXT: npu.issue KERNEL_WAIT = 0
    npu.issue KERNEL_WAIT = 0
    // These short and long commands have the same number.
    // CHECK-NEXT: npu.issue OFM_BASE0 = 16, DMA_START = 0
    npu.issue OFM_BASE0 = 16, DMA_START = 0
    // CHECK-NEXT: npu.issue STOP = 65535
    npu.issue OFM_BASE0 = 16, STOP = 65535
  }
  return %0 : tensor<16xi8>
}
