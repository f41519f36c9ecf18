// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --split-input-file --verify-diagnostics

// Operations that are well-formed, but that the hardware would get wrong.

func.func @in_place_window(%a: !npu.buffer<4x4x16xi8, arena>) {
  // expected-error @below {{cannot overwrite its own input}}
  npu.compute<max_pool> %a to %a window<kernel = [2, 1], pad = [1, 0, 0, 0]> input<> output<> blocking<[2, 2, 16]> : (!npu.buffer<4x4x16xi8, arena>, !npu.buffer<4x4x16xi8, arena>) -> ()
  return
}

// -----

func.func @short_scales(%a: !npu.buffer<4x4x16xi8, arena>, %b: !npu.buffer<4x4x16xi8, arena>, %s: !npu.buffer<16xi8, constants>) {
  // expected-error @below {{needs 160 bytes of scales}}
  npu.compute<conv> %a weights %s scales %s to %b window<> input<> output<> blocking<[2, 2, 16]> : (!npu.buffer<4x4x16xi8, arena>, !npu.buffer<16xi8, constants>, !npu.buffer<16xi8, constants>, !npu.buffer<4x4x16xi8, arena>) -> ()
  return
}

// -----

func.func @deep_sum(%a: !npu.buffer<4x4x16xi32, arena>, %b: !npu.buffer<4x4x16xi32, arena>) {
  // expected-error @below {{must sum a map into one channel}}
  npu.compute<reduce_sum> %a to %b window<> input<> output<> blocking<[2, 2, 16]> : (!npu.buffer<4x4x16xi32, arena>, !npu.buffer<4x4x16xi32, arena>) -> ()
  return
}

// -----

func.func @mixed_operands(%a: !npu.buffer<4x4x16xi8, arena>, %b: !npu.buffer<4x4x16xi32, arena>) {
  // expected-error @below {{expects operands of one element type}}
  npu.compute<add> %a, %b to %a window<> input<> output<> blocking<[2, 2, 16]> : (!npu.buffer<4x4x16xi8, arena>, !npu.buffer<4x4x16xi32, arena>, !npu.buffer<4x4x16xi8, arena>) -> ()
  return
}

// -----

func.func @narrow_clz(%a: !npu.buffer<4x4x16xi8, arena>, %b: !npu.buffer<4x4x16xi32, arena>) {
  // expected-error @below {{cannot compute 'i32' from 'i8'}}
  npu.compute<clz> %a to %b window<> input<> output<> blocking<[2, 2, 16]> : (!npu.buffer<4x4x16xi8, arena>, !npu.buffer<4x4x16xi32, arena>) -> ()
  return
}

// -----

func.func @wide_zero_point(%a: !npu.buffer<4x4x16xi32, arena>) {
  // expected-error @below {{has a zero point for 32-bit values}}
  npu.compute<abs> %a to %a window<> input<ifm_zp = 1> output<> blocking<[2, 2, 16]> : (!npu.buffer<4x4x16xi32, arena>, !npu.buffer<4x4x16xi32, arena>) -> ()
  return
}

// -----

func.func @scaled_average(%a: !npu.buffer<4x4x16xi8, arena>, %b: !npu.buffer<4x4x16xi8, arena>) {
  // expected-error @below {{has a scale that the hardware would not apply}}
  npu.compute<avg_pool> %a to %b window<kernel = [2, 1], pad = [1, 0, 0, 0]> input<> output<scale = 3> blocking<[2, 2, 16]> : (!npu.buffer<4x4x16xi8, arena>, !npu.buffer<4x4x16xi8, arena>) -> ()
  return
}

// -----

func.func @scaled_wide_sum(%a: !npu.buffer<4x4x16xi32, arena>) {
  // expected-error @below {{has a scale that the hardware would not apply}}
  npu.compute<add> %a, %a to %a window<> input<> output<scale = 3> blocking<[2, 2, 16]> : (!npu.buffer<4x4x16xi32, arena>, !npu.buffer<4x4x16xi32, arena>, !npu.buffer<4x4x16xi32, arena>) -> ()
  return
}
