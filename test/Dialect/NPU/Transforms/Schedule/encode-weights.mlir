// RUN: python3 %S/../../Inputs/random_weights.py %s 2048 256 | carina-opt --npu-set-target=accelerator=ethos-u55-128 --npu-encode-weights | FileCheck %s

!in = tensor<4x4x64xi8>
!out = tensor<4x4x32xi32>

// One constant under three schedules. Only the block's depth, not its height or
// width, decides the order of the weights.
// CHECK-LABEL: @shared
func.func @shared(%x: !in) -> (!out, !out, !out) {
  // CHECK: encoded_weights<dense_resource<[[SHALLOW:[^>]*]]>
  // CHECK-SAME: encoded_scales<dense_resource<[[SCALES:[^>]*]]> : tensor<320xi8>, bounds = [0, 320]>
  %0 = npu.pass(%x : !in) -> !out schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !in):
    %r = npu.conv %in <> weights(dense_resource<weights> : tensor<32x1x1x64xi8>) bias(dense<0> : tensor<32xi32>) : !in -> !out
    npu.yield %r : !out
  }
  // CHECK: npu.pass
  // CHECK-NOT: <[[SHALLOW]]>
  // CHECK-SAME: encoded_scales<dense_resource<[[SCALES]]>
  %1 = npu.pass(%x : !in) -> !out schedule<blocking = <[2, 2, 32]>> storage<> {
  ^bb0(%in: !in):
    %r = npu.conv %in <> weights(dense_resource<weights> : tensor<32x1x1x64xi8>) bias(dense<0> : tensor<32xi32>) : !in -> !out
    npu.yield %r : !out
  }
  // CHECK: encoded_weights<dense_resource<[[SHALLOW]]>
  %2 = npu.pass(%x : !in) -> !out schedule<blocking = <[4, 4, 16]>> storage<> {
  ^bb0(%in: !in):
    %r = npu.conv %in <> weights(dense_resource<weights> : tensor<32x1x1x64xi8>) bias(dense<0> : tensor<32xi32>) : !in -> !out
    npu.yield %r : !out
  }
  return %0, %1, %2 : !out, !out, !out
}

// Two constants that are equal once their zero points are subtracted.
// CHECK-LABEL: @equal
func.func @equal(%x: !in) -> (!out, !out) {
  // CHECK: encoded_weights<dense_resource<[[FIVES:[^>]*]]>
  %0 = npu.pass(%x : !in) -> !out schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !in):
    %r = npu.conv %in <> weights(dense<5> : tensor<32x1x1x64xi8>) bias(dense<0> : tensor<32xi32>) : !in -> !out
    npu.yield %r : !out
  }
  // CHECK: encoded_weights<dense_resource<[[FIVES]]>
  %1 = npu.pass(%x : !in) -> !out schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !in):
    %r = npu.conv %in <> weight_zp 2 weights(dense<7> : tensor<32x1x1x64xi8>) bias(dense<0> : tensor<32xi32>) : !in -> !out
    npu.yield %r : !out
  }
  return %0, %1 : !out, !out
}

// Each slice has its own streams: ten bytes of scales a channel, padded to 16.
// CHECK-LABEL: @slices
func.func @slices(%x: !in) -> tensor<4x4x20xi32> {
  // CHECK: encoded_weights<{{[^,]*}}, bounds = [0, {{[0-9]+}}, {{[0-9]+}}], for #encoding
  // CHECK-SAME: encoded_scales<{{.*}}, bounds = [0, 160, 208]>
  %0 = npu.pass(%x : !in) -> tensor<4x4x20xi32> schedule<blocking = <[2, 2, 16]>, slice = 16> storage<> {
  ^bb0(%in: !in):
    %r = npu.conv %in <> weights(dense<1> : tensor<20x1x1x64xi8>) bias(dense<0> : tensor<20xi32>) : !in -> tensor<4x4x20xi32>
    npu.yield %r : tensor<4x4x20xi32>
  }
  return %0 : tensor<4x4x20xi32>
}

// CHECK-LABEL: @no_weights
// CHECK-NOT: encoded
// CHECK: return
func.func @no_weights(%x: !in) -> !in {
  %0 = npu.pass(%x : !in) -> !in schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !in):
    %r = npu.pool<max> %in <> : !in -> !in
    npu.yield %r : !in
  }
  return %0 : !in
}
