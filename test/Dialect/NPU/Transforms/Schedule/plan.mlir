// RUN: carina-opt %s --npu-plan=optimise=Size --split-input-file --verify-diagnostics | FileCheck %s

!map = tensor<8x8x16xi8>
!wide = tensor<8x8x16xi32>
!flat = tensor<1x64x16xi8>

module attributes {npu.target = #npu.target<accelerator = "ethos-u55-128">} {

// The first operand is a result too, so only the second may be overwritten.
// CHECK-LABEL: @in_place
// CHECK-SAME: npu.sram_budget = 2048
// CHECK: npu.pass{{.*}}in_place = 0
// CHECK: npu.pass{{.*}}in_place = 1
func.func @in_place(%x: !map, %y: !map) -> (!map, !map) {
  %0 = npu.pass(%x : !map) -> !map {
  ^bb0(%in: !map):
    %sum = npu.pool<sum> %in <> : !map -> !wide
    %r = npu.rescale %sum by [3] shift [2] : !wide -> !map
    npu.yield %r : !map
  }
  %1 = npu.pass(%0, %y : !map, !map) -> !map {
  ^bb0(%a: !map, %b: !map):
    %r = npu.elementwise<max> %a, %b : !map, !map -> !map
    npu.yield %r : !map
  }
  return %0, %1 : !map, !map
}

// A map that is read under another shape is neither bricked nor rolling, and a
// window does not overwrite its input.
// CHECK-LABEL: @reshaped
// CHECK-NOT: {{in_place|nhcwb16|rolling}}
// CHECK: return
func.func @reshaped(%x: !map) -> !flat {
  %0 = npu.pass(%x : !map) -> !map {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !map
    npu.yield %r : !map
  }
  %1 = npu.pass(%0 : !map) -> !flat {
  ^bb0(%in: !map):
    %flat = npu.reshape %in : !map -> !flat
    %r = npu.pool<max> %flat <kernel = [1, 2], pad = [0, 0, 0, 1]> : !flat -> !flat
    npu.yield %r : !flat
  }
  return %1 : !flat
}

// The hardware sums 32-bit channels only from NHWC. A stripe of a padded
// average could miss the padding, so the 4 KiB between them stay whole.
// CHECK-LABEL: @average_then_sum
// CHECK-SAME: npu.sram_budget = 5120
// CHECK-NOT: {{stripe|nhcwb16|rolling}}
// CHECK: return
func.func @average_then_sum(%x: !map) -> tensor<8x8x1xi32> {
  %0 = npu.pass(%x : !map) -> !wide {
  ^bb0(%in: !map):
    %r = npu.pool<average> %in <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !wide
    npu.yield %r : !wide
  }
  %1 = npu.pass(%0 : !wide) -> tensor<8x8x1xi32> {
  ^bb0(%in: !wide):
    %r = npu.reduce_sum %in : !wide -> tensor<8x8x1xi32>
    npu.yield %r : tensor<8x8x1xi32>
  }
  return %1 : tensor<8x8x1xi32>
}

}

// -----

!map = tensor<8x8x16xi8>

// expected-error @below {{the module has no 'npu.target' attribute; run npu-set-target first}}
func.func @no_target(%x: !map) -> !map {
  %0 = npu.pass(%x : !map) -> !map {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}

// -----

!map = tensor<8x8x16xi8>

func.func @unpacked(%x: !map) -> !map {
  // expected-error @below {{expected only passes (see npu-pack-passes), but found 'npu.pool'}}
  %0 = npu.pool<max> %x <> : !map -> !map
  return %0 : !map
}

// -----

func.func @argument_as_result(%x: tensor<4xi8>) -> tensor<4xi8> {
  // expected-error @below {{result 0 needs a pass of its own (see npu-pack-passes)}}
  return %x : tensor<4xi8>
}
