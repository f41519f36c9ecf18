// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-bufferize | FileCheck %s --implicit-check-not=npu.dma
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-64 --npu-bufferize | FileCheck %s --implicit-check-not=npu.dma --check-prefixes=CHECK,BANKS16

// A table is loaded once. With 16 banks, an operation without one destroys it.

!map = tensor<6x4x16xi8>

func.func @main(%x: !map) -> !map {
  // CHECK: npu.dma %{{.*}} to %[[TABLE:.*]] : !npu.buffer<256xi8, constants> to !npu.buffer<256xi8, tables>
  // CHECK-COUNT-2: npu.compute<max_pool> %{{.*}} table %[[TABLE]] to
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 3> storage<> {
  ^bb0(%in: !map):
    %max = npu.pool<max> %in <> : !map -> !map
    %r = npu.table %max entries(dense<1> : tensor<256xi8>) : !map -> !map
    npu.yield %r : !map
  }
  // CHECK: npu.compute
  %1 = npu.pass(%0 : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  // BANKS16: npu.dma %{{.*}} to %[[TABLE:.*]] :
  // CHECK: npu.compute<max_pool> %{{.*}} table %[[TABLE]] to
  %2 = npu.pass(%1 : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %max = npu.pool<max> %in <> : !map -> !map
    %r = npu.table %max entries(dense<1> : tensor<256xi8>) : !map -> !map
    npu.yield %r : !map
  }
  return %2 : !map
}
