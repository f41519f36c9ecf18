// RUN: carina-translate %s --emit-opencl -o %t.cl
// RUN: FileCheck %s < %t.cl

// CHECK-LABEL: kernel void sum(
// CHECK-NEXT: global half *restrict [[OUT:p[0-9]+]], int start0,
// CHECK-NEXT: global const float *restrict [[IN:p[0-9]+]], int start1) {
// CHECK: [[IN]] += start1;
// CHECK: float4 [[SUM:v[0-9]+]] = ((float4)(0.5f));
// CHECK-NEXT: for (int [[I:v[0-9]+]] = 0; [[I]] < 16; [[I]] += 4) {
// CHECK-NEXT: vload4(0, [[IN]] + [[I]])
// CHECK: = fma({{.*}}, [[SUM]]);
// CHECK: if ([[ID:v[0-9]+]] < 4) {
// Storing halves needs no extension.
// CHECK-NEXT: vstore_half4([[SUM]], 0, [[OUT]] + [[ID]]);
func.func private @sum(%out: !clgpu.ptr<f16, out>, %in: !clgpu.ptr<f32, in>) attributes {clgpu.kernel} {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %c16 = arith.constant 16 : i32
  %start = arith.constant dense<0.5> : vector<4xf32>
  %id = clgpu.global_id 0
  %total = scf.for %i = %c0 to %c16 step %c4 iter_args(%sum = %start) -> vector<4xf32> : i32 {
    %0 = clgpu.load %in[%i : i32] : <f32, in> -> vector<4xf32>
    %1 = math.fma %0, %0, %sum : vector<4xf32>
    scf.yield %1 : vector<4xf32>
  }
  %isInside = arith.cmpi slt, %id, %c4 : i32
  scf.if %isInside {
    clgpu.store %total, %out[%id] : vector<4xf32>, <f16, out>
  }
  return
}

// CHECK: #pragma OPENCL EXTENSION cl_khr_fp16 : enable
// CHECK-NEXT: kernel void halves(
// CHECK: half4 [[X:v[0-9]+]] = vload4(
// CHECK-NEXT: vstore4(([[X]] * [[X]]),
func.func private @halves(%out: !clgpu.ptr<f16, out>, %in: !clgpu.ptr<f16, in>) attributes {clgpu.kernel} {
  %id = clgpu.global_id 0
  %0 = clgpu.load %in[%id : i32] : <f16, in> -> vector<4xf16>
  %1 = arith.mulf %0, %0 : vector<4xf16>
  clgpu.store %1, %out[%id] : vector<4xf16>, <f16, out>
  return
}

// Values that change places go through a copy.
// CHECK-LABEL: kernel void swap(
// CHECK: int [[A:v[0-9]+]] = 0;
// CHECK-NEXT: int [[B:v[0-9]+]] = 1;
// CHECK: int [[OLD_B:v[0-9]+]] = [[B]];
// CHECK-NEXT: int [[OLD_A:v[0-9]+]] = [[A]];
// CHECK-NEXT: [[A]] = [[OLD_B]];
// CHECK-NEXT: [[B]] = [[OLD_A]];
func.func private @swap(%out: !clgpu.ptr<i32, out>) attributes {clgpu.kernel} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %id = clgpu.global_id 0
  %r:2 = scf.for %i = %c0 to %id step %c1 iter_args(%a = %c0, %b = %c1) -> (i32, i32) : i32 {
    scf.yield %b, %a : i32, i32
  }
  clgpu.store %r#0, %out[%id] : i32, <i32, out>
  return
}

// A wide vector moves as a whole, and is only aligned like its elements.
// CHECK-LABEL: kernel void wide(
// CHECK: typedef struct __attribute__((packed, aligned(1))) { char8 lanes; } char8_run;
// CHECK: convert_int8(((global const char8_run *)({{.*}}))->lanes);
// CHECK: ((global int8_run *)({{.*}}))->lanes =
func.func private @wide(%out: !clgpu.ptr<i32, out>, %in: !clgpu.ptr<i8, in>) attributes {clgpu.kernel} {
  %id = clgpu.global_id 0
  %0 = clgpu.load %in[%id : i32] : <i8, in> -> vector<8xi32>
  clgpu.store %0, %out[%id] : vector<8xi32>, <i32, out>
  return
}
