// RUN: split-file %s %t
// RUN: carina-translate %t/kernels.mlir --emit-opencl --split-input-file --verify-diagnostics
// RUN: not carina-translate %t/kernels.mlir --emit-clpkg --split-input-file 2>&1 | FileCheck %s
// RUN: carina-translate %t/plans.mlir --emit-clpkg --split-input-file --verify-diagnostics

// CHECK: the module has no plan

//--- kernels.mlir
func.func private @three_lanes() attributes {clgpu.kernel} {
  // expected-error @below {{gives 'vector<3xf32>', which OpenCL C lacks}}
  %0 = arith.constant dense<0.0> : vector<3xf32>
  return
}

// -----

func.func private @not_expanded() attributes {clgpu.kernel} {
  %id = clgpu.global_id 0
  // expected-error @below {{has no form in OpenCL C}}
  %0 = clgpu.scale %id, %id, %id : i32
  return
}

// -----

// expected-error @below {{a kernel has one block, takes pointers and returns nothing}}
func.func private @scalar(%x: f32) attributes {clgpu.kernel} {
  return
}

//--- plans.mlir
// expected-error @below {{the plan has no arena}}
func.func @no_arena() attributes {clgpu.plan = #clgpu.plan<cpu, generic>} {
  return
}

// -----

func.func @no_offset() -> memref<4xf32> attributes {clgpu.plan = #clgpu.plan<cpu, generic>, clgpu.arena_bytes = 256} {
  // expected-error @below {{the buffer has no offset}}
  %y = clgpu.alloc : memref<4xf32>
  return %y : memref<4xf32>
}
