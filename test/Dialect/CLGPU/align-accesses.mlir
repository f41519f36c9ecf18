// RUN: carina-opt %s --clgpu-align-accesses | FileCheck %s
// RUN: carina-opt %s --clgpu-align-accesses --clgpu-read-images --clgpu-dedup-kernels \
// RUN:   | carina-translate --emit-opencl | FileCheck %s --check-prefix=IMAGES

// CHECK-LABEL: @k
// CHECK-SAME: alignment = 16{{.*}}alignment = 16{{.*}}alignment = 8
// IMAGES: global float *restrict p0
// IMAGES-NEXT: read_only image1d_buffer_t p1
// IMAGES-NEXT: global const float *restrict p2
// IMAGES-NEXT: global const float *restrict p3
func.func private @k(%out: !clgpu.ptr<f32, out>, %even: !clgpu.ptr<f32, in>, %shifted: !clgpu.ptr<f32, in>,
    %drifting: !clgpu.ptr<f32, in>) attributes {clgpu.kernel} {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %c6 = arith.constant 6 : i32
  %c16 = arith.constant 16 : i32
  %id = clgpu.global_id 0
  %first = arith.muli %id, %c4 : i32
  // One launch starts this operand at its third element.
  // CHECK: clgpu.load %arg2[%{{.*}} : i32] : <f32
  %0 = clgpu.load %shifted[%first : i32] : <f32, in> -> vector<4xf32>
  %r:3 = scf.for %i = %c0 to %c16 step %c4 iter_args(%sum = %0, %p = %even, %q = %drifting)
      -> (vector<4xf32>, !clgpu.ptr<f32, in>, !clgpu.ptr<f32, in>) : i32 {
    // CHECK: clgpu.load %{{.*}} aligned
    // IMAGES: read_imagef(p1, start1 +
    %1 = clgpu.load %p[%first : i32] : <f32, in> -> vector<4xf32>
    // This pointer is aligned only in the first turn.
    // CHECK-NEXT: clgpu.load %{{.*}} : i32] : <f32
    // IMAGES: vload4(
    %2 = clgpu.load %q[%first : i32] : <f32, in> -> vector<4xf32>
    %3 = math.fma %1, %2, %sum : vector<4xf32>
    %4 = clgpu.advance %p[%c4] : <f32, in> -> <f32, in>
    %5 = clgpu.advance %q[%c6] : <f32, in> -> <f32, in>
    scf.yield %3, %4, %5 : vector<4xf32>, !clgpu.ptr<f32, in>, !clgpu.ptr<f32, in>
  }
  // CHECK: clgpu.store %{{.*}} aligned
  // IMAGES: (*(global float4 *)
  clgpu.store %r#0, %out[%first] : vector<4xf32>, <f32, out>
  return
}

!t = tensor<64xf32>
func.func @f(%x: !t) attributes {clgpu.plan = #clgpu.plan<gpu, specialised, images = true>} {
  %0 = clgpu.alloc : memref<8xf32>
  clgpu.launch @k(%0, %x, %x, %x) starts [0, 4, 0, 0] grid [2, 1, 1] group [1, 1, 1] : memref<8xf32>, !t, !t, !t
  clgpu.launch @k(%0, %x, %x, %x) starts [0, 8, 2, 0] grid [2, 1, 1] group [1, 1, 1] : memref<8xf32>, !t, !t, !t
  return
}
