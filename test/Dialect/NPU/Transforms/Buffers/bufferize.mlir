// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-bufferize --split-input-file --verify-diagnostics | FileCheck %s

!map = tensor<6x4x16xi8>
!wide = tensor<6x4x16xi32>
!half = tensor<3x2x16xi8>
!deep = tensor<6x4x40xi32>
!flat = tensor<1x24x16xi8>

// Each stripe reads its halo, and has only the padding that it overlaps.
// CHECK-LABEL: @cascade
// CHECK: %[[ROLLING:.*]] = npu.alloc : !npu.buffer<6x4x16xi8, arena, nhcwb16, rolling 4>
// CHECK: npu.compute
// CHECK: %[[TOP:.*]] = npu.view %[[ROLLING]][0, 0, 0] {{.*}} -> !npu.buffer<3x4x16xi8
// CHECK: npu.compute<max_pool> %[[TOP]] {{.*}} pad = [1, 0, 1, 1]>
// CHECK: %[[NEW:.*]] = npu.view %[[ROLLING]][3, 0, 0] {{.*}} -> !npu.buffer<2x4x16xi8
// CHECK-NEXT: npu.compute<max_pool> %{{.*}} to %[[NEW]]
// CHECK-NEXT: %[[MIDDLE:.*]] = npu.view %[[ROLLING]][1, 0, 0] {{.*}} -> !npu.buffer<4x4x16xi8
// CHECK: npu.compute<max_pool> %[[MIDDLE]] {{.*}} pad = [0, 0, 1, 1]>
// CHECK: %[[BOTTOM:.*]] = npu.view %[[ROLLING]][3, 0, 0] {{.*}} -> !npu.buffer<3x4x16xi8
// CHECK: npu.compute<max_pool> %[[BOTTOM]] {{.*}} pad = [0, 1, 1, 1]>
// CHECK-NEXT: npu.output
func.func @cascade(%x: !map) -> !map {
  %0 = npu.cascade -> !map {
    %1 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 4> storage<layout = nhcwb16, rolling = 4> {
    ^bb0(%in: !map):
      %r = npu.pool<max> %in <> : !map -> !map
      npu.yield %r : !map
    }
    %2 = npu.pass(%1 : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<> {
    ^bb0(%in: !map):
      %r = npu.pool<max> %in <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !map
      npu.yield %r : !map
    }
    npu.yield %2 : !map
  }
  return %0 : !map
}

// The last window of a stride of 2 ends one short of the nominal padding.
// CHECK-LABEL: @folded_stages
// CHECK: npu.compute<max_pool> {{.*}} window<kernel = [3, 3], stride = [2, 2], pad = [1, 0, 1, 0]> input<> output<min = -3, max = 6>
func.func @folded_stages(%x: !map) -> !half {
  %0 = npu.pass(%x : !map) -> !half schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %padded = npu.pad %in by [1, 1, 1, 1, 0, 0] value -128 : !map -> tensor<8x6x16xi8>
    %max = npu.pool<max> %padded <kernel = [3, 3], stride = [2, 2]> : tensor<8x6x16xi8> -> !half
    %r = npu.clamp %max from -3 to 6 : !half
    npu.yield %r : !half
  }
  return %0 : !half
}

// CHECK-LABEL: @slices_through_one_buffer
// CHECK: %[[OUT:.*]] = npu.alloc : !npu.buffer<6x4x40xi32, arena>
// CHECK: %[[WEIGHTS:.*]] = npu.constant(dense<1>
// CHECK-NEXT: %[[FIRST:.*]] = npu.view %[[WEIGHTS]][0]
// CHECK-NEXT: %[[SECOND:.*]] = npu.view %[[WEIGHTS]][48]
// CHECK: %[[BUFFER:.*]] = npu.alloc double_buffered prefetched : !npu.buffer<64xi8, arena>
// CHECK-NEXT: %[[FILL:.*]] = npu.view %[[BUFFER]][0] {{.*}} -> !npu.buffer<48xi8
// CHECK-NEXT: npu.dma %[[FIRST]] to %[[FILL]]
// CHECK-NEXT: npu.view %[[OUT]][0, 0, 0] {{.*}} -> !npu.buffer<6x4x32xi32
// CHECK-NEXT: npu.compute<conv> %{{.*}} weights %[[FILL]] {{.*}} !npu.buffer<320xi8, constants>
// CHECK-NEXT: %[[FILL:.*]] = npu.view %[[BUFFER]][0] {{.*}} -> !npu.buffer<64xi8
// CHECK-NEXT: npu.dma %[[SECOND]] to %[[FILL]]
// CHECK-NEXT: npu.view %[[OUT]][0, 0, 32] {{.*}} -> !npu.buffer<6x4x8xi32
// CHECK-NEXT: npu.compute<conv> %{{.*}} weights %[[FILL]] {{.*}} !npu.buffer<80xi8, constants>
func.func @slices_through_one_buffer(%x: !map) -> !deep {
  %0 = npu.pass(%x : !map) -> !deep schedule<blocking = <[2, 2, 16]>, slice = 32, buffering = double, prefetch = true> storage<>
      weights #npu.encoded_weights<dense<1> : tensor<112xi8>, bounds = [0, 48, 112],
          for #npu.encoding<accelerator = "ethos-u55-128", block_depth = 16, outputs = 32, inputs = 16>, digest = 4135185787784565236>
      scales #npu.encoded_scales<dense<2> : tensor<400xi8>, bounds = [0, 320, 400]> {
  ^bb0(%in: !map):
    %r = npu.conv %in <> weights(dense<1> : tensor<40x1x1x16xi8>) bias(dense<0> : tensor<40xi32>) : !map -> !deep
    npu.yield %r : !deep
  }
  return %0 : !deep
}

// CHECK-LABEL: @stripes_share_their_weights
// CHECK: npu.dma
// CHECK-NOT: npu.dma
// CHECK: return
func.func @stripes_share_their_weights(%x: !map) -> !deep {
  %0 = npu.pass(%x : !map) -> !deep schedule<blocking = <[2, 2, 16]>, stripe = 2, buffering = single> storage<>
      weights #npu.encoded_weights<dense<1> : tensor<48xi8>, bounds = [0, 48],
          for #npu.encoding<accelerator = "ethos-u55-128", block_depth = 16, outputs = 40, inputs = 16>, digest = 10244399532417256907>
      scales #npu.encoded_scales<dense<2> : tensor<400xi8>, bounds = [0, 400]> {
  ^bb0(%in: !map):
    %r = npu.conv %in <> weights(dense<1> : tensor<40x1x1x16xi8>) bias(dense<0> : tensor<40xi32>) : !map -> !deep
    npu.yield %r : !deep
  }
  return %0 : !deep
}

// CHECK-LABEL: @in_place_then_reshaped
// CHECK: npu.compute<max_pool> %{{.*}} to %[[IN:.*]] window
// CHECK-NEXT: npu.compute<avg_pool> %[[IN]] to %[[IN]] {{.*}} output<scale = 3, shift = 2>
// CHECK-NEXT: %[[FLAT:.*]] = npu.reinterpret %[[IN]]
// CHECK-NEXT: %[[OUT:.*]] = npu.alloc
// CHECK-NEXT: npu.compute<max_pool> %[[FLAT]] to %[[OUT]]
// CHECK-NEXT: npu.output %[[OUT]]
func.func @in_place_then_reshaped(%x: !map) -> !flat {
  %first = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  %0 = npu.pass(%first : !map) -> !map schedule<blocking = <[2, 2, 16]>, in_place = 0> storage<> {
  ^bb0(%in: !map):
    %sum = npu.pool<sum> %in <> : !map -> !wide
    %r = npu.rescale %sum by [3] shift [2] : !wide -> !map
    npu.yield %r : !map
  }
  %1 = npu.pass(%0 : !map) -> !flat schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %flat = npu.reshape %in : !map -> !flat
    %r = npu.pool<max> %flat <> : !flat -> !flat
    npu.yield %r : !flat
  }
  return %1 : !flat
}

// Only the IFM2 can be broadcast, so the operands swap. The mode names them
// after the swap, and the hardware adds 20 to the shift.
// CHECK-LABEL: @first_operand_broadcast
// CHECK: %[[IN:.*]] = npu.input
// CHECK: %[[ONE:.*]] = npu.constant(dense<9>
// CHECK: npu.compute<sub> %[[IN]], %[[ONE]] to
// CHECK-SAME: input<ifm_zp = -4, ifm2_zp = 3, swap = true, mode = 1, scale = 1500000000, shift = 13>
// CHECK-SAME: output<scale = 1200000000, shift = 50, zp = 7>
func.func @first_operand_broadcast(%x: !map) -> !map {
  %one = arith.constant dense<9> : tensor<1x1x1xi8>
  %0 = npu.pass(%one, %x : tensor<1x1x1xi8>, !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%a: tensor<1x1x1xi8>, %b: !map):
    %1 = npu.rescale %a by [1073741824] shift [10] input_zp 3 : tensor<1x1x1xi8> -> tensor<1x1x1xi32>
    %2 = npu.rescale %1 by [1500000000] shift [33] : tensor<1x1x1xi32> -> tensor<1x1x1xi32>
    %3 = npu.rescale %b by [1073741824] shift [11] input_zp -4 : !map -> !wide
    %4 = npu.elementwise<sub> %2, %3 : tensor<1x1x1xi32>, !wide -> !wide
    %5 = npu.rescale %4 by [1200000000] shift [50] output_zp 7 : !wide -> !map
    npu.yield %5 : !map
  }
  return %0 : !map
}

// -----

!map = tensor<6x4x16xi8>
!wide = tensor<6x4x16xi32>
!deep = tensor<6x4x40xi32>
!flat = tensor<1x24x16xi8>

func.func @reshaped_bricks(%x: !map) -> !flat {
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<layout = nhcwb16> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  // expected-error @below {{a tensor that is reshaped, strided or cut within a brick must be NHWC}}
  %1 = npu.pass(%0 : !map) -> !flat schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %flat = npu.reshape %in : !map -> !flat
    %r = npu.pool<max> %flat <> : !flat -> !flat
    npu.yield %r : !flat
  }
  return %1 : !flat
}

func.func @in_place_in_another_layout(%x: !map) -> !map {
  // expected-error @below {{cannot work in place: operand 0 is not stored as}}
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>, in_place = 0> storage<layout = nhcwb16> {
  ^bb0(%in: !map):
    %sum = npu.pool<sum> %in <> : !map -> !wide
    %r = npu.rescale %sum by [3] shift [2] : !wide -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}

func.func @in_place_too_early(%x: !map) -> (!map, !map) {
  %first = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  // expected-error @below {{cannot work in place: operand 0 is still needed}}
  %0 = npu.pass(%first : !map) -> !map schedule<blocking = <[2, 2, 16]>, in_place = 0> storage<> {
  ^bb0(%in: !map):
    %sum = npu.pool<sum> %in <> : !map -> !wide
    %r = npu.rescale %sum by [3] shift [2] : !wide -> !map
    npu.yield %r : !map
  }
  %1 = npu.pass(%first : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %0, %1 : !map, !map
}

func.func @not_encoded(%x: !map) -> !deep {
  // expected-error @below {{these weights are not encoded (see npu-encode-weights)}}
  %0 = npu.pass(%x : !map) -> !deep schedule<blocking = <[2, 2, 16]>> storage<> {
  ^bb0(%in: !map):
    %r = npu.conv %in <> weights(dense<1> : tensor<40x1x1x16xi8>) bias(dense<0> : tensor<40xi32>) : !map -> !deep
    npu.yield %r : !deep
  }
  return %0 : !deep
}

func.func @no_cascade(%x: !map) -> !map {
  // expected-error @below {{this rolling result is in no cascade (see npu-form-cascades)}}
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>, stripe = 2> storage<rolling = 2> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}

func.func @bricked_result(%x: !map) -> !map {
  // expected-error @below {{a result of the model must be NHWC and in the arena}}
  %0 = npu.pass(%x : !map) -> !map schedule<blocking = <[2, 2, 16]>> storage<layout = nhcwb16> {
  ^bb0(%in: !map):
    %r = npu.pool<max> %in <> : !map -> !map
    npu.yield %r : !map
  }
  return %0 : !map
}
