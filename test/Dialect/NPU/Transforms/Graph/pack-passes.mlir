// RUN: carina-opt %s --npu-pack-passes --split-input-file --verify-diagnostics | FileCheck %s

!narrow = tensor<4x4x2xi8>
!wide = tensor<4x4x2xi32>
!padded = tensor<6x6x2xi8>

// CHECK-LABEL: @everything_around_a_convolution
// CHECK-NEXT: %[[PASS:.*]] = npu.pass(%arg0 : tensor<32xi8>) -> tensor<1x32xi8>
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   npu.reshape
// CHECK-NEXT:   npu.pad
// CHECK-NEXT:   npu.conv
// CHECK-NEXT:   npu.rescale
// CHECK-NEXT:   npu.clamp
// CHECK-NEXT:   npu.reshape
// CHECK-NEXT:   npu.table
// CHECK-NEXT:   npu.reshape
// CHECK-NEXT:   npu.yield
// CHECK-NEXT: }
// CHECK-NEXT: return %[[PASS]]
func.func @everything_around_a_convolution(%x: tensor<32xi8>) -> tensor<1x32xi8> {
  %0 = npu.reshape %x : tensor<32xi8> -> !narrow
  %1 = npu.pad %0 by [1, 1, 1, 1, 0, 0] value -5 : !narrow -> !padded
  %2 = npu.conv %1 <kernel = [3, 3]> input_zp -5 weights(dense<1> : tensor<3x3x2xi8>) bias(dense<0> : tensor<2xi32>) : !padded -> !wide
  %3 = npu.rescale %2 by [3, 5] shift [4, 6] : !wide -> !narrow
  %4 = npu.clamp %3 from 0 to 6 : !narrow
  %5 = npu.reshape %4 : !narrow -> tensor<1x16x2xi8>
  %6 = npu.table %5 entries(dense<1> : tensor<256xi8>) : tensor<1x16x2xi8> -> tensor<1x16x2xi8>
  %7 = npu.reshape %6 : tensor<1x16x2xi8> -> tensor<1x32xi8>
  return %7 : tensor<1x32xi8>
}

// The hardware pads with the zero point, and this pad holds another value.
// CHECK-LABEL: @pad_of_another_value
// CHECK: npu.pass(%arg0 : tensor<4x4x2xi8>) -> tensor<6x6x2xi8>
// CHECK: npu.pass
// CHECK-NEXT: ^bb0
// CHECK-NEXT: npu.conv %{{.*}} <kernel = [3, 3]> input_zp -5
func.func @pad_of_another_value(%x: !narrow) -> !wide {
  %0 = npu.pad %x by [1, 1, 1, 1, 0, 0] : !narrow -> !padded
  %1 = npu.conv %0 <kernel = [3, 3]> input_zp -5 weights(dense<1> : tensor<3x3x2xi8>) bias(dense<0> : tensor<2xi32>) : !padded -> !wide
  return %1 : !wide
}

// A maximum leaves padding out, which is like padding with the least value.
// CHECK-LABEL: @pads_before_a_maximum
// CHECK-NEXT: npu.pass(%arg0
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   npu.pad {{.*}} value -128
// CHECK-NEXT:   npu.pool<max>
// CHECK: npu.pass(%arg0 : tensor<4x4x2xi8>) -> tensor<6x6x2xi8>
// CHECK: npu.pass
func.func @pads_before_a_maximum(%x: !narrow) -> (!narrow, !narrow) {
  %0 = npu.pad %x by [1, 1, 1, 1, 0, 0] value -128 : !narrow -> !padded
  %1 = npu.pool<max> %0 <kernel = [3, 3]> : !padded -> !narrow
  %2 = npu.pad %x by [1, 1, 1, 1, 0, 0] : !narrow -> !padded
  %3 = npu.pool<max> %2 <kernel = [3, 3]> : !padded -> !narrow
  return %1, %3 : !narrow, !narrow
}

// TFLite's addition: both operands are shifted up by 20 bits and scaled down,
// one of them by exactly a half.
// CHECK-LABEL: @rescales_around_an_addition
// CHECK-NEXT: %[[PASS:.*]] = npu.pass(%arg0, %arg1 :
// CHECK-NEXT: ^bb0
// CHECK-COUNT-3: npu.rescale
// CHECK-NEXT:   npu.elementwise<add>
// CHECK-NEXT:   npu.rescale
// CHECK-NEXT:   npu.yield
// CHECK-NEXT: }
// CHECK-NEXT: return %[[PASS]]
func.func @rescales_around_an_addition(%x: !narrow, %y: !narrow) -> !narrow {
  %0 = npu.rescale %x by [1073741824] shift [10] input_zp 3 : !narrow -> !wide
  %1 = npu.rescale %0 by [1500000000] shift [33] : !wide -> !wide
  %2 = npu.rescale %y by [1073741824] shift [11] input_zp -4 : !narrow -> !wide
  %3 = npu.elementwise<add> %1, %2 : !wide, !wide -> !wide
  %4 = npu.rescale %3 by [1200000000] shift [50] output_zp 7 : !wide -> !narrow
  return %4 : !narrow
}

// The hardware ignores the multiplier when the operands have 32 bits.
// CHECK-LABEL: @rescale_after_a_wide_addition
// CHECK: npu.elementwise<add>
// CHECK-NEXT: npu.yield
// CHECK: %[[FACTOR:.*]] = arith.constant dense<1200000000> : tensor<1x1x1xi32>
// CHECK: npu.pass(%{{.*}}, %[[FACTOR]] :
// CHECK: npu.elementwise<mul> {{.*}} shift 50
// CHECK-NEXT: npu.rescale %{{.*}} by [1] shift [0] output_zp 7
func.func @rescale_after_a_wide_addition(%x: !wide, %y: !wide) -> !narrow {
  %0 = npu.elementwise<add> %x, %y : !wide, !wide -> !wide
  %1 = npu.rescale %0 by [1200000000] shift [50] output_zp 7 : !wide -> !narrow
  return %1 : !narrow
}

// CHECK-LABEL: @value_that_is_read_twice
// CHECK: npu.pool<max>
// CHECK-NEXT: npu.yield
// CHECK: npu.pass
// CHECK: npu.clamp
func.func @value_that_is_read_twice(%x: !narrow) -> (!narrow, !narrow) {
  %0 = npu.pool<max> %x <> : !narrow -> !narrow
  %1 = npu.clamp %0 from 0 to 6 : !narrow
  return %0, %1 : !narrow, !narrow
}

// The hardware clamps before it looks up.
// CHECK-LABEL: @clamp_after_a_table
// CHECK: npu.pool<max>
// CHECK-NEXT: npu.table
// CHECK-NEXT: npu.yield
// CHECK: npu.clamp
func.func @clamp_after_a_table(%x: !narrow) -> !narrow {
  %0 = npu.pool<max> %x <> : !narrow -> !narrow
  %1 = npu.table %0 entries(dense<1> : tensor<256xi8>) : !narrow -> !narrow
  %2 = npu.clamp %1 from 0 to 6 : !narrow
  return %2 : !narrow
}

// An average over padding must have a unit scale.
// CHECK-LABEL: @rescale_after_a_padded_average
// CHECK: npu.pool<average>
// CHECK-NEXT: npu.rescale {{.*}} by [1] shift [0] {{.*}} -> tensor<4x4x2xi8>
// CHECK-NEXT: npu.yield
func.func @rescale_after_a_padded_average(%x: !narrow) -> !narrow {
  %0 = npu.pool<average> %x <kernel = [3, 3], pad = [1, 1, 1, 1]> : !narrow -> !wide
  %1 = npu.rescale %0 by [3] shift [2] : !wide -> !narrow
  return %1 : !narrow
}

// -----

// expected-error @below {{a model must be one block with at least one result}}
func.func @no_result() {
  return
}

// -----

// expected-error @below {{inputs and outputs must be static tensors}}
func.func @dynamic(%x: tensor<?xi8>) -> tensor<?xi8> {
  return %x : tensor<?xi8>
}

// -----

func.func @unconverted(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @below {{expected only graph operations (see convert-tosa-to-npu), but found 'tosa.abs'}}
  %0 = tosa.abs %x : (tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// -----

func.func @elided() -> tensor<4xi8> {
  // expected-error @below {{this constant has no tensor data}}
  %0 = arith.constant dense_resource<missing> : tensor<4xi8>
  return %0 : tensor<4xi8>
}

// -----

// On its way to a 32-bit OFM, an elementwise operation applies no multiplier.
// CHECK-LABEL: @scaled_product_into_wide_table
// CHECK: npu.elementwise<mul>
// CHECK-NEXT: npu.rescale
// CHECK-NEXT: npu.yield
// CHECK: npu.elementwise<add>
// CHECK: npu.table
func.func @scaled_product_into_wide_table(%x: tensor<4x4x2xi8>) -> tensor<4x4x2xi32> {
  %0 = npu.elementwise<mul> %x, %x : tensor<4x4x2xi8>, tensor<4x4x2xi8> -> tensor<4x4x2xi32>
  %1 = npu.rescale %0 by [5] shift [9] : tensor<4x4x2xi32> -> tensor<4x4x2xi8>
  %2 = npu.table %1 entries(dense<1> : tensor<256xi32>) : tensor<4x4x2xi8> -> tensor<4x4x2xi32>
  return %2 : tensor<4x4x2xi32>
}

// -----

!narrow = tensor<4x4x2xi8>
!wide = tensor<4x4x2xi32>

// No pool writes 32 bits.
// CHECK-LABEL: @wide_pools
// CHECK-NOT: npu.pool<sum>
// CHECK: npu.elementwise<add>
// CHECK: npu.elementwise<mul>
// CHECK: npu.conv %{{.*}} <> weights
// CHECK-NEXT: npu.rescale {{.*}} by [3] shift [1]
// CHECK: npu.conv %{{.*}} <kernel = [4, 4]> input_zp 5 weights(dense<1> : tensor<4x4x2xi8>)
// CHECK: npu.pool<max>
// CHECK-NEXT: npu.yield
// CHECK: npu.elementwise<add>
// CHECK: npu.table
func.func @wide_pools(%x: !narrow) -> (!wide, !wide, !wide, tensor<1x1x2xi32>, !wide) {
  %0 = npu.rescale %x by [1] shift [0] : !narrow -> !wide
  %1 = npu.rescale %x by [100] shift [0] : !narrow -> !wide
  %2 = npu.rescale %x by [3] shift [1] : !narrow -> !wide
  %3 = npu.pool<sum> %x <kernel = [4, 4]> input_zp 5 : !narrow -> tensor<1x1x2xi32>
  %4 = npu.pool<max> %x <> : !narrow -> !narrow
  %5 = npu.table %4 entries(dense<1> : tensor<256xi32>) : !narrow -> !wide
  return %0, %1, %2, %3, %5 : !wide, !wide, !wide, tensor<1x1x2xi32>, !wide
}
