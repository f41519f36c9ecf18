// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-form-cascades --split-input-file --verify-diagnostics | FileCheck %s

!map = tensor<6x4x16xi8>

// CHECK-LABEL: @main
// CHECK-NEXT: %[[BEFORE:.*]] = npu.pass(%arg0
// CHECK: %[[CASCADE:.*]] = npu.cascade
// CHECK-NEXT: %[[FIRST:.*]] = npu.pass(%[[BEFORE]]
// CHECK: %[[LAST:.*]] = npu.pass(%[[FIRST]]
// CHECK: npu.yield %[[LAST]]
// CHECK-NEXT: }
// CHECK-NEXT: npu.pass(%[[CASCADE]]
func.func @main(%x: !map) -> !map {
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  %1 = npu.pass(%0 : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<rolling = 4> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  %2 = npu.pass(%1 : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !map
    npu.yield %r : !map
  }
  %3 = npu.pass(%2 : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %3 : !map
}

// -----

!map = tensor<6x4x16xi8>

// Two rows of a 3x3 window read four.
func.func @no_room_for_the_halo(%x: !map) -> !map {
  // expected-error @below {{rolls through 3 rows, but its stripes and their halos need 4}}
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<rolling = 3> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  %1 = npu.pass(%0 : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !map
    npu.yield %r : !map
  }
  return %1 : !map
}

// -----

!map = tensor<6x4x16xi8>

func.func @open_end(%x: !map) -> !map {
  // expected-error @below {{no pass follows this rolling result}}
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<rolling = 2> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}

// -----

!map = tensor<6x4x16xi8>

func.func @escapes(%x: !map) -> (!map, !map) {
  // expected-error @below {{this rolling result is needed after its cascade has ended}}
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<rolling = 2> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  %1 = npu.pass(%0 : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  // expected-note @below {{it is read here}}
  return %0, %1 : !map, !map
}

// -----

!map = tensor<6x4x16xi8>

func.func @no_fast_scratch(%x: !map) -> !map {
  // expected-error @below {{memory mode 'Shared_Sram' has no fast scratch}}
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<space = fast_scratch> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}

// -----

!map = tensor<6x4x16xi8>

// Two sets of 16 x 16 x 16 accumulators take 32 of the 24 banks.
func.func @large_block(%x: !map) -> !map {
  // expected-error @below {{a block of 16x16x16 is illegal or too large for this operation on ethos-u55-128}}
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[16, 16, 16]>> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}

// -----

!map = tensor<6x4x16xi8>

func.func @unpacked(%x: !map) -> !map {
  // expected-error @below {{expected only scheduled passes (see npu-plan), but found 'npu.pool'}}
  %0 = npu.pool<max> %x <> : !map -> !map
  return %0 : !map
}
