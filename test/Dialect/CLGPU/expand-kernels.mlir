// RUN: carina-opt %s --clgpu-expand-kernels | FileCheck %s

// CHECK-LABEL: @gather
// CHECK-COUNT-2: clgpu.load %arg1[%{{.*}} : i32] : <i8, in> -> i32
// CHECK-NEXT: vector.from_elements
func.func @gather(%out: !clgpu.ptr<i8, out>, %in: !clgpu.ptr<i8, in>, %at: vector<2xi32>, %i: i32) attributes {clgpu.kernel} {
  %0 = clgpu.load %in[%at : vector<2xi32>] : <i8, in> -> vector<2xi32>
  clgpu.store %0, %out[%i] : vector<2xi32>, <i8, out>
  return
}

// CHECK-LABEL: @some_lanes
// CHECK: clgpu.store %arg1, %arg0[%arg2] : vector<4xf32>
// CHECK: } else {
// CHECK: clgpu.store %{{.*}}, %arg0[%arg2] : vector<2xf32>
// CHECK: clgpu.store %{{.*}}, %arg0[%{{.*}}] : f32
func.func @some_lanes(%out: !clgpu.ptr<f32, out>, %value: vector<4xf32>, %i: i32, %count: i32) attributes {clgpu.kernel} {
  clgpu.store %value, %out[%i] first %count : vector<4xf32>, <f32, out>
  return
}

// CHECK-LABEL: @scale
// CHECK-NOT: clgpu.scale
// CHECK: arith.muli {{.*}} : i64
// CHECK: arith.shrsi {{.*}} : i64
// CHECK: arith.trunci {{.*}} : i64 to i32
func.func @scale(%out: !clgpu.ptr<i32, out>, %value: i32, %multiplier: i32, %shift: i32) attributes {clgpu.kernel} {
  %0 = clgpu.scale %value, %multiplier, %shift round_twice : i32
  clgpu.store %0, %out[%shift] : i32, <i32, out>
  return
}
