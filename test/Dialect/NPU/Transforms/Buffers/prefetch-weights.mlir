// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-prefetch-weights --split-input-file --verify-diagnostics | FileCheck %s
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-prefetch-weights=promote-scales=false --split-input-file --verify-diagnostics | FileCheck %s --check-prefix=IN-PLACE

// Two slow pools leave the flash idle, and then a convolution waits for it.
// The maps take 32 KiB, and the weights 16.

!tensor = tensor<32x32x16xi8>
!map = !npu.buffer<32x32x16xi8, arena>
!pixel = !npu.buffer<1x1x16xi8, arena>
!weights = !npu.buffer<16384xi8, constants>
!scales = !npu.buffer<160xi8, constants>

// CHECK-LABEL: @has_room
// CHECK-SAME: npu.sram_budget = 49{{[0-9][0-9][0-9]}}
// CHECK: %[[COPY:.*]] = npu.alloc : !npu.buffer<16384xi8, arena>
// CHECK: npu.compute<max_pool>
// CHECK-NEXT: npu.dma %{{.*}} to %[[COPY]]
// CHECK: npu.compute<max_pool>
// CHECK: npu.compute<conv> %{{.*}} weights %[[COPY]] {{.*}} !npu.buffer<16384xi8, arena>, !npu.buffer<160xi8, arena>
// IN-PLACE-LABEL: @has_room
// IN-PLACE: npu.compute<conv> {{.*}} !npu.buffer<16384xi8, arena>, !npu.buffer<160xi8, constants>
// IN-PLACE-LABEL: @at_the_limit
func.func @has_room(%x: !tensor) -> tensor<16xi8> attributes {npu.sram_budget = 32768, npu.sram_limit = 50000} {
  %in = npu.input %x : !tensor -> !map
  %middle = npu.alloc : !map
  npu.compute<max_pool> %in to %middle window<kernel = [3, 3], pad = [1, 1, 1, 1]> input<> output<> blocking<[4, 8, 16]> : (!map, !map) -> ()
  npu.compute<max_pool> %middle to %in window<kernel = [3, 3], pad = [1, 1, 1, 1]> input<> output<> blocking<[4, 8, 16]> : (!map, !map) -> ()
  %out = npu.alloc : !pixel
  %corner = npu.view %in[0, 0, 0] : !map -> !pixel
  %weights = npu.constant(dense<1> : tensor<16384xi8>) : !weights
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !scales
  npu.compute<conv> %corner weights %weights scales %scales to %out window<> input<> output<> blocking<[1, 2, 16]> : (!pixel, !weights, !scales, !pixel) -> ()
  %result = npu.output %out : !pixel -> tensor<16xi8>
  return %result : tensor<16xi8>
}

// CHECK-LABEL: @at_the_limit
// CHECK-NOT: npu.alloc : !npu.buffer<16384xi8
func.func @at_the_limit(%x: !tensor) -> tensor<16xi8> attributes {npu.sram_budget = 32768, npu.sram_limit = 32768} {
  %in = npu.input %x : !tensor -> !map
  %middle = npu.alloc : !map
  npu.compute<max_pool> %in to %middle window<kernel = [3, 3], pad = [1, 1, 1, 1]> input<> output<> blocking<[4, 8, 16]> : (!map, !map) -> ()
  %out = npu.alloc : !pixel
  %corner = npu.view %middle[0, 0, 0] : !map -> !pixel
  %weights = npu.constant(dense<1> : tensor<16384xi8>) : !weights
  %scales = npu.constant(dense<9> : tensor<160xi8>) : !scales
  npu.compute<conv> %corner weights %weights scales %scales to %out window<> input<> output<> blocking<[1, 2, 16]> : (!pixel, !weights, !scales, !pixel) -> ()
  %result = npu.output %out : !pixel -> tensor<16xi8>
  return %result : tensor<16xi8>
}

// -----

!map = !npu.buffer<16x16x8xi32, arena>
!scalar = !npu.buffer<1x1x1xi32, constants>

// Each block would fetch the scalar from flash. Equal ones share a copy.
// CHECK-LABEL: @constant_maps
// CHECK: npu.dma %{{.*}} to %[[COPY:.*]] : !npu.buffer<1x1x1xi32, constants> to !npu.buffer<1x1x1xi32, arena>
// CHECK-NOT: npu.dma
// CHECK: npu.compute<add> %{{.*}}, %[[COPY]] to
// CHECK-NEXT: npu.compute<sub> %{{.*}}, %[[COPY]] to
func.func @constant_maps(%x: tensor<2048xi32>) -> tensor<2048xi32> attributes {npu.sram_budget = 8192, npu.sram_limit = 9000} {
  %in = npu.input %x : tensor<2048xi32> -> !map
  %a = npu.constant(dense<70000> : tensor<1xi32>) : !scalar
  npu.compute<add> %in, %a to %in window<> input<> output<> blocking<[2, 4, 8]> : (!map, !scalar, !map) -> ()
  %b = npu.constant(dense<70000> : tensor<1xi32>) : !scalar
  npu.compute<sub> %in, %b to %in window<> input<> output<> blocking<[2, 4, 8]> : (!map, !scalar, !map) -> ()
  %result = npu.output %in : !map -> tensor<2048xi32>
  return %result : tensor<2048xi32>
}

// -----

func.func @wrong_level(%x: tensor<1x1x4xi8>) -> tensor<1x1x4xi8> {
  // expected-error @below {{expected only operations on buffers}}
  %0 = npu.flip_sign %x : tensor<1x1x4xi8>
  return %0 : tensor<1x1x4xi8>
}
