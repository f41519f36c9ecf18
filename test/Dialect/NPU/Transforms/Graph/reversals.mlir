// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u85-256 --npu-pack-passes | FileCheck %s
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-pack-passes | FileCheck %s --check-prefix=STRIDES --implicit-check-not=npu.pool

!map = tensor<3x4x2xi32>

// CHECK-LABEL: @rows
// CHECK: npu.elementwise<abs>
// CHECK: npu.pass
// CHECK: npu.pool<max>
// CHECK: npu.assemble {{.*}}offset = 16, strides = [-8, 2]
// STRIDES-LABEL: @rows
// STRIDES: npu.assemble {{.*}}strides = [-8, 2]
func.func @rows(%x: !map) -> !map {
  %0 = npu.elementwise<abs> %x : !map -> !map
  %1 = npu.assemble %0 at [#npu.access<offset = 16, strides = [-8, 2]>] : !map -> !map
  return %1 : !map
}

// CHECK-LABEL: @both_axes
// CHECK: npu.pool<max>
// CHECK: npu.assemble {{.*}}offset = 6, strides = [8, -2]
// CHECK: npu.pool<max>
// CHECK: npu.assemble {{.*}}offset = 16, strides = [-8, 2]
func.func @both_axes(%x: !map) -> !map {
  %0 = npu.elementwise<abs> %x : !map -> !map
  %1 = npu.assemble %0 at [#npu.access<offset = 22, strides = [-8, -2]>] : !map -> !map
  return %1 : !map
}

// CHECK-LABEL: @forward
// CHECK-NOT: npu.pool
func.func @forward(%x: !map) -> tensor<4x3x2xi32> {
  %0 = npu.elementwise<abs> %x : !map -> !map
  %1 = npu.assemble %0 at [#npu.access<strides = [2, 6]>] : !map -> tensor<4x3x2xi32>
  return %1 : tensor<4x3x2xi32>
}
