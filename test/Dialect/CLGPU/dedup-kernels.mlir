// RUN: carina-opt %s --clgpu-dedup-kernels | FileCheck %s --implicit-check-not=func.func

// CHECK: func.func private @[[ONE:fill_[0-9a-f]+]](
// CHECK-NEXT: constant 1
func.func private @fill(%out: !clgpu.ptr<i32, out>) attributes {clgpu.kernel} {
  %c = arith.constant 1 : i32
  clgpu.store %c, %out[%c] : i32, <i32, out>
  return
}

func.func private @fill_0(%out: !clgpu.ptr<i32, out>) attributes {clgpu.kernel} {
  %c = arith.constant 1 : i32
  clgpu.store %c, %out[%c] : i32, <i32, out>
  return
}

// CHECK: func.func private @[[TWO:fill_[0-9a-f]+]](
// CHECK-NEXT: constant 2
func.func private @fill_1(%out: !clgpu.ptr<i32, out>) attributes {clgpu.kernel} {
  %c = arith.constant 2 : i32
  clgpu.store %c, %out[%c] : i32, <i32, out>
  return
}

func.func private @unused(%out: !clgpu.ptr<i32, out>) attributes {clgpu.kernel} {
  %c = arith.constant 3 : i32
  clgpu.store %c, %out[%c] : i32, <i32, out>
  return
}

// CHECK: func.func @main
// CHECK: launch @[[ONE]](
// CHECK: launch @[[ONE]](
// CHECK: launch @[[TWO]](
func.func @main() attributes {clgpu.plan = #clgpu.plan<cpu, specialised>} {
  %y = clgpu.alloc : memref<8xi32>
  clgpu.launch @fill(%y) starts [0] grid [1, 1, 1] group [1, 1, 1] : memref<8xi32>
  clgpu.launch @fill_0(%y) starts [0] grid [1, 1, 1] group [1, 1, 1] : memref<8xi32>
  clgpu.launch @fill_1(%y) starts [0] grid [1, 1, 1] group [1, 1, 1] : memref<8xi32>
  return
}
