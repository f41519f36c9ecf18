// RUN: carina-opt %s --clgpu-allocate --split-input-file --verify-diagnostics | FileCheck %s

func.func private @k(%out: !clgpu.ptr<f32, out>, %in: !clgpu.ptr<f32, in>) attributes {clgpu.kernel} {
  return
}

// Two buffers of 1024 bytes are alive at a time, with margins of 128 around them.
// CHECK-LABEL: @chain
// CHECK-SAME: {clgpu.offset = [[FIRST:128|1280]] : i64}
// CHECK-SAME: clgpu.arena_bytes = 2432
// CHECK-NOT: at [[FIRST]] :
// CHECK: clgpu.launch
// CHECK-NEXT: clgpu.alloc at [[FIRST]] :
func.func @chain(%x: tensor<256xf32>) -> memref<256xf32> attributes {clgpu.plan = #clgpu.plan<cpu, generic>} {
  %a = clgpu.alloc : memref<256xf32>
  clgpu.launch @k(%a, %x) starts [0, 0] grid [1, 1, 1] group [1, 1, 1] : memref<256xf32>, tensor<256xf32>
  %b = clgpu.alloc : memref<256xf32>
  clgpu.launch @k(%b, %a) starts [0, 0] grid [1, 1, 1] group [1, 1, 1] : memref<256xf32>, memref<256xf32>
  return %b : memref<256xf32>
}

// -----

func.func private @k(%out: !clgpu.ptr<f32, out>, %in: !clgpu.ptr<f32, in>) attributes {clgpu.kernel} {
  return
}

// expected-error @below {{the activations need 3200000384 bytes, but kernels can address 2147483647}}
func.func @chain(%x: tensor<400000000xf32>) -> memref<400000000xf32> attributes {clgpu.plan = #clgpu.plan<cpu, generic>} {
  %a = clgpu.alloc : memref<400000000xf32>
  clgpu.launch @k(%a, %x) starts [0, 0] grid [1, 1, 1] group [1, 1, 1] : memref<400000000xf32>, tensor<400000000xf32>
  %b = clgpu.alloc : memref<400000000xf32>
  clgpu.launch @k(%b, %a) starts [0, 0] grid [1, 1, 1] group [1, 1, 1] : memref<400000000xf32>, memref<400000000xf32>
  return %b : memref<400000000xf32>
}

// -----

func.func @layer(%x: tensor<2x3xf32>) -> tensor<2x3xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, generic>} {
  // expected-error @below {{is not a launch}}
  %y = clgpu.map : tensor<2x3xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<2x3xf32>
    %1 = arith.negf %0 : f32
    clgpu.yield %1 : f32
  }
  return %y : tensor<2x3xf32>
}
