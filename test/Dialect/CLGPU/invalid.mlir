// RUN: carina-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4x6xf32>) {
  %y = clgpu.map : tensor<4x6xf32> {
    // expected-error @below {{has 1 coordinates, expected 2}}
    %0 = clgpu.read %x[d0] : tensor<4x6xf32>
    clgpu.yield %0 : f32
  }
  return
}

// -----

func.func @f(%x: tensor<4x6xf32>) {
  %y = clgpu.map : tensor<4x6xf32> {
    // expected-error @below {{uses d2 in a region with 2 coordinates}}
    %0 = clgpu.read %x[d0, d2] : tensor<4x6xf32>
    clgpu.yield %0 : f32
  }
  return
}

// -----

func.func @f(%x: tensor<4x6xf32>) {
  %y = clgpu.map : tensor<4x6xf32> {
    // expected-error @below {{take floordiv and mod by positive constants}}
    %0 = clgpu.read %x[d0, d1 ceildiv 2] : tensor<4x6xf32>
    clgpu.yield %0 : f32
  }
  return
}

// -----

func.func @f(%x: tensor<4x6xf32>) {
  // expected-error @below {{has a region that must yield 'i32'}}
  %y = clgpu.map : tensor<4x6xi8> {
    %0 = clgpu.read %x[d0, d1] : tensor<4x6xf32>
    clgpu.yield %0 : f32
  }
  return
}

// -----

func.func @f(%s: f32) {
  %y = clgpu.map : tensor<4x6xf32> {
    // expected-error @below {{uses a scalar from outside its layer}}
    %0 = arith.negf %s : f32
    clgpu.yield %0 : f32
  }
  return
}

// -----

func.func @f() {
  %y = clgpu.map : tensor<4x6xf32> {
    // expected-error @below {{is not arithmetic on f32, i32, i64 or i1}}
    %wide = arith.constant 1.0 : f64
    %0 = arith.truncf %wide : f64 to f32
    clgpu.yield %0 : f32
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{must take a sum, product, maximum or minimum}}
  %y = clgpu.reduce ori over [2] : tensor<4xi32> {
    %0 = clgpu.index [d1]
    clgpu.yield %0 : i32
  } then {
  ^bb0(%all: i32):
    clgpu.yield %all : i32
  }
  return
}

// -----

func.func @f(%x: tensor<1x4x4x2xf32>, %w: tensor<3x1x1x5xf32>) {
  // expected-error @below {{has weights 'tensor<3x1x1x5xf32>', expected 'tensor<3x1x1x2xf32>'}}
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x2xf32>, tensor<3x1x1x5xf32> -> tensor<1x4x4x3xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return
}

// -----

func.func @f(%x: tensor<1x4x4x2xf32>, %w: tensor<3x1x1x2xf32>) {
  // expected-error @below {{needs an NHWC input and result with the same N}}
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x2xf32>, tensor<3x1x1x2xf32> -> tensor<2x4x4x3xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return
}

// -----

func.func @f(%x: tensor<1x4x4x2xf32>, %w: tensor<1x1x2x1xf32>) {
  // expected-error @below {{has channels that do not match its depth multiplier}}
  %y = clgpu.conv depthwise %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x2xf32>, tensor<1x1x2x1xf32> -> tensor<1x4x4x3xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return
}

// -----

func.func @f(%x: tensor<1x4x4x2xi8>, %w: tensor<3x1x1x2xf32>) {
  // expected-error @below {{multiplies integers by weights that are floats}}
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x2xi8>, tensor<3x1x1x2xf32> -> tensor<1x4x4x3xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return
}

// -----

func.func @f(%x: tensor<1x4x4x2xf32>, %w: tensor<3x1x1x2xf32>) {
  // expected-error @below {{has a stride or dilation of 0, expected 1 to 65536}}
  %y = clgpu.conv standard %x, %w strides [0, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x4x4x2xf32>, tensor<3x1x1x2xf32> -> tensor<1x4x4x3xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return
}

// -----

func.func @f(%x: tensor<1x4x4x2xf32>, %w: tensor<3x1x1x2xf32>) {
  // expected-error @below {{has padding of 70000, expected at most 65536}}
  %y = clgpu.conv standard %x, %w strides [1, 1] dilations [1, 1] padding [0, 70000]
      : tensor<1x4x4x2xf32>, tensor<3x1x1x2xf32> -> tensor<1x4x4x3xf32> {
  ^bb0(%sum: f32):
    clgpu.yield %sum : f32
  }
  return
}

// -----

func.func @f(%x: tensor<4x6xf32>) {
  // expected-error @below {{ends at element 25 of 24}}
  %y = clgpu.view %x from 5 : tensor<4x6xf32> -> tensor<20xf32>
  return
}

// -----

func.func @f(%x: tensor<4x6xf32>) {
  // expected-error @below {{cannot change the element type}}
  %y = clgpu.view %x : tensor<4x6xf32> -> tensor<24xi32>
  return
}

// -----

func.func @f(%x: tensor<4x6xf32>) {
  // expected-error @below {{has pieces that add up to 8, expected 9}}
  %y = clgpu.concat %x, %x along 0 : tensor<4x6xf32>, tensor<4x6xf32> -> tensor<9x6xf32>
  return
}

// -----

func.func @f(%x: tensor<4x6xf32>) {
  // expected-error @below {{has a piece 'tensor<4x6xf32>' that does not fit}}
  %y = clgpu.concat %x along 0 : tensor<4x6xf32> -> tensor<4x7xf32>
  return
}

// -----

// expected-error @below {{a tile has 1, 2, 4, 8 or 16 lanes, not 3}}
#tile = #clgpu.tile<lanes = 3, vectors = 1, pixels = 1>

// -----

// expected-error @below {{a pointer is to i8, i16, i32, i64, f16 or f32, not 'f64'}}
!pointer = !clgpu.ptr<f64, in>

// -----

func.func private @k(%out: !clgpu.ptr<f32, out>) attributes {clgpu.kernel} {
  return
}
func.func @f() {
  %y = clgpu.alloc : memref<8xf32>
  // expected-error @below {{names @other, which is not a kernel}}
  clgpu.launch @other(%y) starts [0] grid [4, 1, 1] group [2, 1, 1] : memref<8xf32>
  return
}

// -----

func.func private @k(%out: !clgpu.ptr<f32, out>) attributes {clgpu.kernel} {
  return
}
func.func @f() {
  %y = clgpu.alloc : memref<8xi8>
  // expected-error @below {{needs a kernel that takes '!clgpu.ptr<i8, out>'}}
  clgpu.launch @k(%y) starts [0] grid [4, 1, 1] group [2, 1, 1] : memref<8xi8>
  return
}

// -----

func.func private @k(%out: !clgpu.ptr<f32, out>) attributes {clgpu.kernel} {
  return
}
func.func @f() {
  %y = clgpu.alloc : memref<8xf32>
  // expected-error @below {{starts at element 8 of 'memref<8xf32>'}}
  clgpu.launch @k(%y) starts [8] grid [4, 1, 1] group [2, 1, 1] : memref<8xf32>
  return
}

// -----

func.func private @k(%out: !clgpu.ptr<f32, out>) attributes {clgpu.kernel} {
  return
}
func.func @f() {
  %y = clgpu.alloc : memref<8xf32>
  // expected-error @below {{cannot split 5 work-items into groups of 2}}
  clgpu.launch @k(%y) starts [0] grid [5, 1, 1] group [2, 1, 1] : memref<8xf32>
  return
}

// -----

func.func @f(%p: !clgpu.ptr<i32, in>, %i: i32) {
  // expected-error @below {{writes to an input}}
  clgpu.store %i, %p[%i] : i32, <i32, in>
  return
}

// -----

func.func @f(%p: !clgpu.ptr<i8, in>, %i: i32) {
  // expected-error @below {{cannot convert between 'i8' and 'f32'}}
  %0 = clgpu.load %p[%i : i32] : <i8, in> -> f32
  return
}

// -----

func.func @f(%p: !clgpu.ptr<f32, in>, %i: vector<4xi32>) {
  // expected-error @below {{must gather one element for each index}}
  %0 = clgpu.load %p[%i : vector<4xi32>] : <f32, in> -> vector<8xf32>
  return
}

// -----

// expected-error @+1 {{this IR has version 2 : i64 of the clgpu dialect, but only 1 is known}}
module attributes {clgpu.ir_version = 2} {
  module attributes {clgpu.ir_version = 1} {}
}

// -----

func.func @f(%x: tensor<4x4xf32>) {
  // expected-error @below {{needs a block with a size for each axis, and 1 for the last}}
  %y = clgpu.map {block = array<i64: 2, 2>} : tensor<4x4xf32> {
    %0 = clgpu.read %x[d0, d1] : tensor<4x4xf32>
    clgpu.yield %0 : f32
  }
  return
}

// -----

func.func private @k(%out: !clgpu.ptr<f32, out> {clgpu.alignment = 16}) attributes {clgpu.kernel} {
  return
}
func.func @f() {
  %0 = clgpu.alloc : memref<8xf32>
  // expected-error @below {{must start operand 0 at a multiple of 16}}
  clgpu.launch @k(%0) starts [2] grid [1, 1, 1] group [1, 1, 1] : memref<8xf32>
  return
}

// -----

func.func private @k(%out: !clgpu.ptr<f32, out>) attributes {clgpu.kernel, clgpu.group = array<i64: 8, 1, 1>} {
  return
}
func.func @f() {
  %0 = clgpu.alloc : memref<8xf32>
  // expected-error @below {{has a kernel that needs the group}}
  clgpu.launch @k(%0) starts [0] grid [8, 1, 1] group [4, 1, 1] : memref<8xf32>
  return
}
