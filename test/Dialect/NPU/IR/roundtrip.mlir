// RUN: carina-opt %s | FileCheck %s
// RUN: carina-opt %s --mlir-print-op-generic | carina-opt | FileCheck %s
// RUN: carina-opt %s --emit-bytecode | carina-opt | FileCheck %s

// CHECK: #encoding = #npu.encoding<accelerator = "ethos-u65-512", block_depth = 16, traversal = part_kernel, outputs = 2, inputs = 2>
#encoding = #npu.encoding<accelerator = "ethos-u65-512", block_depth = 16, traversal = part_kernel, outputs = 2, inputs = 2>
// CHECK: #target = #npu.target<accelerator = "ethos-u65-512", system_config = "Ethos_U65_High_End", memory_mode = "Small", config = "[Memory_Mode.Small]\0Ainherit=Memory_Mode.Dedicated_Sram\0A">
#target = #npu.target<accelerator = "ethos-u65-512", system_config = "Ethos_U65_High_End", memory_mode = "Small", config = "[Memory_Mode.Small]\ninherit=Memory_Mode.Dedicated_Sram\n">

!narrow = tensor<8x8x2xi8>
!wide = tensor<8x8x2xi32>
!map = !npu.buffer<8x8x16xi8, arena>
!rolling = !npu.buffer<8x8x16xi8, fast_scratch, nhcwb16, rolling 3>
!rows = !npu.buffer<2x8x16xi8, fast_scratch, nhcwb16>
!row = !npu.buffer<1x8x16xi8, arena>
!bytes = !npu.buffer<256xi8, constants>
!table = !npu.buffer<256xi8, tables>

// CHECK: module attributes {npu.ir_version = 1 : i64, npu.target = #target}
module attributes {npu.ir_version = 1, npu.target = #target} {

// CHECK-LABEL: @graph
func.func @graph(%x: !narrow, %w: !wide) {
  // CHECK-NEXT: npu.conv %arg0 <kernel = [3, 2], stride = [2, 1], dilation = [1, 2], pad = [0, 1, 2, 0]> input_zp -128 weight_zp 3 weights(dense<1> : tensor<4x3x2x2xi8>) bias(dense<-7> : tensor<4xi32>) : tensor<8x8x2xi8> -> tensor<4x8x4xi32>
  npu.conv %x <kernel = [3, 2], stride = [2, 1], dilation = [1, 2], pad = [0, 1, 2, 0]> input_zp -128 weight_zp 3 weights(dense<1> : tensor<4x3x2x2xi8>) bias(dense<-7> : tensor<4xi32>) : !narrow -> tensor<4x8x4xi32>
  // CHECK-NEXT: npu.conv %arg0 <> weights(dense_resource<taps> : tensor<1x1x2xi8>) bias
  npu.conv %x <> weights(dense_resource<taps> : tensor<1x1x2xi8>) bias(dense<0> : tensor<2xi32>) : !narrow -> !wide
  // CHECK-NEXT: npu.pool<max> %arg0 <kernel = [2, 2]> : tensor<8x8x2xi8> -> tensor<7x7x2xi8>
  npu.pool<max> %x <kernel = [2, 2]> : !narrow -> tensor<7x7x2xi8>
  // CHECK-NEXT: npu.pool<sum> %arg0 <> input_zp -1 :
  npu.pool<sum> %x <> input_zp -1 : !narrow -> !wide
  // CHECK-NEXT: npu.pool<average> %arg0 <kernel = [3, 3], pad = [1, 1, 1, 1]> :
  npu.pool<average> %x <kernel = [3, 3], pad = [1, 1, 1, 1]> : !narrow -> !wide
  // CHECK-NEXT: npu.reduce_sum %arg1 : tensor<8x8x2xi32> -> tensor<8x8x1xi32>
  npu.reduce_sum %w : !wide -> tensor<8x8x1xi32>
  // CHECK-NEXT: npu.elementwise<mul> %arg1, %arg1 shift 31 rounding<natural> : tensor<8x8x2xi32>, tensor<8x8x2xi32> -> tensor<8x8x2xi32>
  npu.elementwise<mul> %w, %w shift 31 rounding<natural> : !wide, !wide -> !wide
  // CHECK-NEXT: npu.elementwise<clz> %arg1 :
  npu.elementwise<clz> %w : !wide -> !wide
  // CHECK-NEXT: npu.rescale %arg0 by [3, 2147483647] shift [0, 63] rounding<truncate> input_zp -1 output_zp 127 :
  npu.rescale %x by [3, 2147483647] shift [0, 63] rounding<truncate> input_zp -1 output_zp 127 : !narrow -> !narrow
  // CHECK-NEXT: npu.clamp %arg0 from -128 to 6 : tensor<8x8x2xi8>
  npu.clamp %x from -128 to 6 : !narrow
  // CHECK-NEXT: npu.table %arg0 entries(dense<9> : tensor<256xi32>) :
  npu.table %x entries(dense<9> : tensor<256xi32>) : !narrow -> !wide
  // CHECK-NEXT: npu.pad %arg0 by [1, 2, 3, 4, 5, 6] value -3 : tensor<8x8x2xi8> -> tensor<11x15x13xi8>
  npu.pad %x by [1, 2, 3, 4, 5, 6] value -3 : !narrow -> tensor<11x15x13xi8>
  // CHECK-NEXT: npu.reshape %arg0 : tensor<8x8x2xi8> -> tensor<128xi8>
  npu.reshape %x : !narrow -> tensor<128xi8>
  return
}

// CHECK-LABEL: @schedule
// CHECK-SAME: npu.sram_budget = 4096
func.func @schedule(%x: !narrow) attributes {npu.sram_budget = 4096} {
  // CHECK-NEXT: %[[CASCADE:.*]] = npu.cascade -> tensor<8x8x2xi32> {
  %0 = npu.cascade -> !wide {
    // CHECK-NEXT: npu.pass(%arg0 : tensor<8x8x2xi8>) -> tensor<8x8x2xi8> schedule<blocking = <[2, 2, 8]>, stripe = 2> storage<space = fast_scratch, layout = nhcwb16, rolling = 2> {
    %1 = npu.pass(%x : !narrow) -> !narrow schedule<blocking = <[2, 2, 8]>, stripe = 2> storage<space = fast_scratch, layout = nhcwb16, rolling = 2> {
    ^bb0(%in: !narrow):
      %r = npu.pool<max> %in <> : !narrow -> !narrow
      // CHECK: npu.yield %{{.*}} : tensor<8x8x2xi8>
      npu.yield %r : !narrow
    }
    // CHECK: schedule<blocking = <[2, 4, 16], part_kernel>, stripe = 2, slice = 16, buffering = double, prefetch = true> storage<>
    // CHECK-SAME: weights #npu.encoded_weights<dense<1> : tensor<48xi8>, bounds = [0, 16, 48], for #encoding, digest = 4384640172355185504>
    // CHECK-SAME: scales #npu.encoded_scales<dense<2> : tensor<32xi8>, bounds = [0, 16, 32]>
    %2 = npu.pass(%1 : !narrow) -> !wide schedule<blocking = <[2, 4, 16], part_kernel>, stripe = 2, slice = 16, buffering = double, prefetch = true> storage<>
        weights #npu.encoded_weights<dense<1> : tensor<48xi8>, bounds = [0, 16, 48], for #encoding, digest = 4384640172355185504>
        scales #npu.encoded_scales<dense<2> : tensor<32xi8>, bounds = [0, 16, 32]> {
    ^bb0(%in: !narrow):
      %r = npu.conv %in <> weights(dense<1> : tensor<2x1x1x2xi8>) bias(dense<0> : tensor<2xi32>) : !narrow -> !wide
      npu.yield %r : !wide
    }
    npu.yield %2 : !wide
  }
  // CHECK: npu.pass(%[[CASCADE]] : {{.*}} schedule<blocking = <[2, 2, 8]>, in_place = 0> storage<> {
  %3 = npu.pass(%0 : !wide) -> !wide schedule<blocking = <[2, 2, 8]>, in_place = 0> storage<> {
  ^bb0(%in: !wide):
    %r = npu.elementwise<abs> %in : !wide -> !wide
    npu.yield %r : !wide
  }
  return
}

// CHECK-LABEL: @buffers
func.func @buffers(%x: tensor<1024xi8>) {
  // CHECK-NEXT: %[[IN:.*]] = npu.input %arg0 at 0 : tensor<1024xi8> -> !npu.buffer<8x8x16xi8, arena>
  %in = npu.input %x at 0 : tensor<1024xi8> -> !map
  // CHECK-NEXT: %[[BYTES:.*]] = npu.constant(dense<1> : tensor<64xi32>) at 32 : !npu.buffer<256xi8, constants>
  %bytes = npu.constant(dense<1> : tensor<64xi32>) at 32 : !bytes
  // CHECK-NEXT: %[[TABLE:.*]] = npu.alloc at 256 double_buffered prefetched : !npu.buffer<256xi8, tables>
  %table = npu.alloc at 256 double_buffered prefetched : !table
  // CHECK-NEXT: %[[ROLLING:.*]] = npu.alloc : !npu.buffer<8x8x16xi8, fast_scratch, nhcwb16, rolling 3>
  %rolling = npu.alloc : !rolling
  // CHECK-NEXT: %[[ROWS:.*]] = npu.view %[[ROLLING]][5, 0, 0] : {{.*}} -> !npu.buffer<2x8x16xi8, fast_scratch, nhcwb16>
  %rows = npu.view %rolling[5, 0, 0] : !rolling -> !rows
  // CHECK-NEXT: npu.reinterpret %[[IN]] : {{.*}} -> !npu.buffer<1x1x1024xi8, arena>
  npu.reinterpret %in : !map -> !npu.buffer<1x1x1024xi8, arena>
  // CHECK-NEXT: npu.dma %[[BYTES]] to %[[TABLE]] : !npu.buffer<256xi8, constants> to !npu.buffer<256xi8, tables>
  npu.dma %bytes to %table : !bytes to !table
  // CHECK-NEXT: npu.dma_wait 1
  npu.dma_wait 1
  // CHECK-NEXT: npu.kernel_wait 3
  npu.kernel_wait 3
  // CHECK-NEXT: %[[ROW:.*]] = npu.alloc
  %row = npu.alloc : !row
  // CHECK-NEXT: npu.compute<conv> %[[ROWS]] weights %[[BYTES]] scales %[[BYTES]] table %[[TABLE]] to %[[ROW]] window<kernel = [2, 1]> input<ifm_zp = -5> output<> blocking<[2, 2, 16], part_kernel> stream_starts [128, 80] blockdep 0 {npu.encoding = #encoding1} :
  npu.compute<conv> %rows weights %bytes scales %bytes table %table to %row window<kernel = [2, 1]> input<ifm_zp = -5> output<> blocking<[2, 2, 16], part_kernel> blockdep 0 {stream_starts = array<i64: 128, 80>} : (!rows, !bytes, !bytes, !table, !row) -> ()
  // CHECK-NEXT: npu.compute<sub> %[[IN]], %[[ROW]] to %[[IN]] window<>
  // CHECK-SAME: input<ifm_zp = 1, ifm2_zp = -2, swap = true, mode = 2, scale = 4294967295, shift = 11, scale_b = 5, rounding = natural>
  // CHECK-SAME: output<scale = 4294967295, shift = 63, rounding = truncate, zp = -3, min = -4, max = 5> blocking<[2, 2, 16]> :
  npu.compute<sub> %in, %row to %in window<>
      input<ifm_zp = 1, ifm2_zp = -2, swap = true, mode = 2, scale = 4294967295, shift = 11, scale_b = 5, rounding = natural>
      output<scale = 4294967295, shift = 63, rounding = truncate, zp = -3, min = -4, max = 5> blocking<[2, 2, 16]> : (!map, !row, !map) -> ()
  // CHECK-NEXT: npu.output %[[IN]] : !npu.buffer<8x8x16xi8, arena> -> tensor<1x64x16xi8>
  npu.output %in : !map -> tensor<1x64x16xi8>
  return
}

// CHECK-LABEL: @commands
func.func @commands(%x: !narrow) {
  // CHECK-NEXT: npu.program(%arg0) at [16] to [0, 128] arena 1024 fast_scratch 64 constants(dense<1> : tensor<16xi8>) : (tensor<8x8x2xi8>) -> (tensor<8x8x2xi8>, tensor<8x8x2xi32>) {
  npu.program(%x) at [16] to [0, 128] arena 1024 fast_scratch 64 constants(dense<1> : tensor<16xi8>) : (!narrow) -> (!narrow, !wide) {
    // CHECK-NEXT: npu.issue IFM_ZERO_POINT = 65408, OFM_BASE0 = 1024, OFM_SCALE = 4294967295 [31], POOL = 1
    npu.issue IFM_ZERO_POINT = 65408, OFM_BASE0 = 1024, OFM_SCALE = 4294967295 [31], POOL = 1
    // CHECK-NEXT: npu.issue STOP = 65535
    npu.issue STOP = 65535
  }
  return
}

}

// CHECK: taps: "0x0100000005FB"
{-# dialect_resources: {builtin: {taps: "0x0100000005FB"}} #-}
