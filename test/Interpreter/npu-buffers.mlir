// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 | carina-translate --interpret | FileCheck %s --match-full-lines

!pixels = !npu.buffer<1x2x17xi8, constants>
!bricks = !npu.buffer<1x2x17xi8, arena, nhcwb16>
!bytes = !npu.buffer<1x1x33xi8, arena>

// A second buffer at the same offset shows the layout: 16 channels of each
// pixel, and then the rest.
// CHECK-LABEL: @bricks
// CHECK-NEXT: output 0: int8[33] = 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 16
func.func @bricks() -> tensor<33xi8> {
  %x = npu.constant(dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33]> : tensor<34xi8>) : !pixels
  %bricks = npu.alloc at 16 : !bricks
  npu.compute<max_pool> %x to %bricks window<> input<> output<> blocking<[2, 2, 16]> : (!pixels, !bricks) -> ()
  %bytes = npu.alloc at 16 : !bytes
  %0 = npu.output %bytes : !bytes -> tensor<33xi8>
  return %0 : tensor<33xi8>
}

!two = !npu.buffer<2x1x1xi8, arena>
!one = !npu.buffer<1x1x1xi8, arena>
!twoConstants = !npu.buffer<2x1x1xi8, constants>
!oneConstant = !npu.buffer<1x1x1xi8, constants>
!rolling = !npu.buffer<3x1x1xi8, arena, rolling 2>

// Row 2 takes the place of row 0.
// CHECK-LABEL: @rolling
// CHECK-NEXT: output 0: int8[2] = 3 2
// CHECK-NEXT: output 1: int8[2] = 2 3
func.func @rolling() -> (tensor<2xi8>, tensor<2xi8>) {
  %first = npu.constant(dense<[1, 2]> : tensor<2xi8>) : !twoConstants
  %last = npu.constant(dense<3> : tensor<1xi8>) : !oneConstant
  %rolling = npu.alloc : !rolling
  %top = npu.view %rolling[0, 0, 0] : !rolling -> !two
  %bottom = npu.view %rolling[1, 0, 0] : !rolling -> !two
  %end = npu.view %rolling[2, 0, 0] : !rolling -> !one
  npu.compute<max_pool> %first to %top window<> input<> output<> blocking<[2, 2, 16]> : (!twoConstants, !two) -> ()
  npu.compute<max_pool> %last to %end window<> input<> output<> blocking<[2, 2, 16]> : (!oneConstant, !one) -> ()
  %a = npu.alloc : !two
  %b = npu.alloc : !two
  npu.compute<max_pool> %top to %a window<> input<> output<> blocking<[2, 2, 16]> : (!two, !two) -> ()
  npu.compute<max_pool> %bottom to %b window<> input<> output<> blocking<[2, 2, 16]> : (!two, !two) -> ()
  %0 = npu.output %a : !two -> tensor<2xi8>
  %1 = npu.output %b : !two -> tensor<2xi8>
  return %0, %1 : tensor<2xi8>, tensor<2xi8>
}

// CHECK-LABEL: @stages
func.func @stages() -> (tensor<2xi8>, tensor<2xi8>, tensor<2xi8>) {
  %x = npu.constant(dense<[3, -4]> : tensor<2xi8>) : !twoConstants
  %y = npu.constant(dense<10> : tensor<1xi8>) : !oneConstant

  // 8 * 3 - [2, -5] * 2 is [20, 34], and a quarter of that [5, 9].
  // CHECK-NEXT: output 0: int8[2] = 4 7
  %a = npu.alloc : !two
  npu.compute<sub> %x, %y to %a window<> input<ifm_zp = 1, ifm2_zp = 2, swap = true, scale = 3, scale_b = 2>
      output<shift = 2, zp = -1, max = 7> blocking<[2, 2, 16]> : (!twoConstants, !oneConstant, !two) -> ()

  // [3, -4] * 3 / 4 + 10 / 2 is [7.25, 2], in units of 2^20.
  // CHECK-NEXT: output 1: int8[2] = 29 8
  %b = npu.alloc : !two
  npu.compute<add> %x, %y to %b window<> input<mode = 1, scale = 0xC00000, shift = 4>
      output<shift = 18> blocking<[2, 2, 16]> : (!twoConstants, !oneConstant, !two) -> ()

  // Half of [3, 252], written from the end.
  // CHECK-NEXT: output 2: int8[2] = 126 2
  %c = npu.alloc : !two
  %reversed = npu.reinterpret %c at <offset = 1, strides = [-1, 1]> : !two -> !two
  npu.compute<avg_pool> %x to %reversed window<> input<is_unsigned = true>
      output<shift = 1> blocking<[2, 2, 16]> : (!twoConstants, !two) -> ()

  %0 = npu.output %a : !two -> tensor<2xi8>
  %1 = npu.output %b : !two -> tensor<2xi8>
  %2 = npu.output %c : !two -> tensor<2xi8>
  return %0, %1, %2 : tensor<2xi8>, tensor<2xi8>, tensor<2xi8>
}

// A result is what its buffer holds when the function returns.
// CHECK-LABEL: @overwritten
// CHECK-NEXT: output 0: int8[2] = 5 6
func.func @overwritten() -> tensor<2xi8> {
  %x = npu.constant(dense<[1, 2]> : tensor<2xi8>) : !twoConstants
  %y = npu.constant(dense<[5, 6]> : tensor<2xi8>) : !twoConstants
  %a = npu.alloc at 0 : !two
  npu.dma %x to %a : !twoConstants to !two
  %0 = npu.output %a : !two -> tensor<2xi8>
  %b = npu.alloc at 0 : !two
  npu.dma %y to %b : !twoConstants to !two
  return %0 : tensor<2xi8>
}
