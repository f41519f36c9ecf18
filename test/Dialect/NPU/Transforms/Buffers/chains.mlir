// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u85-256 --npu-plan --npu-bufferize --npu-allocate -o %t
// RUN: FileCheck %s < %t
// RUN: carina-opt %t --npu-lower-to-commands | FileCheck %s --check-prefix=COMMANDS
// RUN: not carina-opt %s --npu-set-target=accelerator=ethos-u55-128 2>&1 | FileCheck %s --check-prefix=U55
// RUN: sed '/compute<min>/s/blocking<[^>]*>/blocking<[2, 2, 8]>/' %t | not carina-opt --npu-lower-to-commands 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EDITED

// CHECK: %[[LINK:.*]] = npu.chain_buffer : !npu.buffer<4x4x16xi8, chain>
// CHECK-NEXT: npu.compute<max_pool> %{{.*}} to %[[LINK]] {{.*}} blocking<[[BLOCK:.*]]> :
// CHECK-NEXT: npu.compute<min> %[[LINK]], {{.*}} blocking<[[BLOCK]]> :

// Bits 14 and 15 of a precision say where the map is. Only the head has a BLOCKDEP.
// COMMANDS: npu.program{{.*}} arena 512
// COMMANDS-NEXT: OFM_PRECISION = 33025{{.*}} BLOCKDEP = 0, POOL = 0
// COMMANDS-NEXT: IFM_PRECISION = 32769
// COMMANDS-NOT: BLOCKDEP

// U55: is no legal chain: the target has none
// EDITED: to continue a chain, this must be elementwise, read what the chain has written, and have its shape and block

!map = tensor<4x4x16xi8>
func.func @chain(%x: !map, %y: !map) -> !map {
  %result = npu.pass(%x, %y : !map, !map) -> !map {
  ^bb0(%a: !map, %b: !map):
    %0 = npu.pool<max> %a <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !map
    %1 = npu.chain %0 : !map
    %2 = npu.elementwise<min> %1, %b : !map, !map -> !map
    npu.yield %2 : !map
  }
  return %result : !map
}
