// RUN: carina-opt %s --convert-tosa-to-npu --verify-diagnostics

//===----------------------------------------------------------------------===//
// Operators and types
//===----------------------------------------------------------------------===//

// Every operation that is refused gets a message.
func.func @two_refusals(%x: tensor<4xi8>, %y: tensor<4xf32>) -> (tensor<4xi8>, tensor<4xf32>) {
  // expected-error @below {{the NPU cannot run 'tosa.custom': 'sort' of the domain 'test' is unknown}}
  %0 = tosa.custom %x {operator_name = "sort", domain_name = "test", implementation_attrs = ""} : (tensor<4xi8>) -> tensor<4xi8>
  // expected-error @below {{the NPU cannot run 'tosa.abs': it has 'tensor<4xf32>'}}
  %1 = tosa.abs %y : (tensor<4xf32>) -> tensor<4xf32>
  return %0, %1 : tensor<4xi8>, tensor<4xf32>
}

func.func @unused_operations_are_not_refused(%x: tensor<4xi8>, %y: tensor<4xf32>) -> tensor<4xi8> {
  %0 = tosa.abs %y : (tensor<4xf32>) -> tensor<4xf32>
  return %x : tensor<4xi8>
}

func.func @no_pattern(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @below {{the NPU cannot run 'tosa.intdiv': it is not supported}}
  %0 = tosa.intdiv %x, %x : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

func.func @dynamic(%x: tensor<?xi32>) -> tensor<?xi32> {
  // expected-error @below {{tensors must be static, not empty and below 2 GiB}}
  %0 = tosa.abs %x : (tensor<?xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

func.func @long(%x: tensor<4xi64>) -> tensor<4xi64> {
  // expected-error @below {{the NPU cannot run 'tosa.abs': it works on 'i64' where the NPU takes only i32}}
  %0 = tosa.abs %x : (tensor<4xi64>) -> tensor<4xi64>
  return %0 : tensor<4xi64>
}

func.func @unsigned(%x: tensor<4xui8>) -> tensor<4xi32> {
  // expected-error @below {{it has 'tensor<4xui8>', but only signless integers are supported}}
  %0 = tosa.cast %x : (tensor<4xui8>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

func.func @wide_bitwise(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @below {{it works on 'i32' where the NPU takes only i8}}
  %0 = tosa.bitwise_and %x, %x : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// Read as unsigned, a negative value would need 33 bits.
func.func @wide_logical_shift(%x: tensor<4xi32>, %y: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @below {{it works on 'i32' where the NPU takes only i8 or i16}}
  %0 = tosa.logical_right_shift %x, %y : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

//===----------------------------------------------------------------------===//
// Operands that must be constants
//===----------------------------------------------------------------------===//

func.func @elided() -> tensor<4xi8> {
  // expected-error @below {{the NPU cannot run 'tosa.const': it has no data}}
  %0 = "tosa.const"() {values = dense_resource<missing> : tensor<4xi8>} : () -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

func.func @computed_table(%x: tensor<4xi8>, %entries: tensor<256xi8>) -> tensor<4xi8> {
  // expected-error @below {{the NPU cannot run 'tosa.table': its table must be}}
  %0 = tosa.table %x, %entries : (tensor<4xi8>, tensor<256xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

func.func @computed_wide_table(%x: tensor<4xi16>, %entries: tensor<513xi16>) -> tensor<4xi32> {
  // expected-error @below {{its table must be 513 constants}}
  %0 = tosa.table %x, %entries : (tensor<4xi16>, tensor<513xi16>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

func.func @computed_values(%x: tensor<1x9x1xi8>, %indices: tensor<1x4xi32>) -> tensor<1x4x1xi8> {
  // expected-error @below {{it gathers from something other than up to 256 constants}}
  %0 = tosa.gather %x, %indices : (tensor<1x9x1xi8>, tensor<1x4xi32>) -> tensor<1x4x1xi8>
  return %0 : tensor<1x4x1xi8>
}

func.func @computed_shift(%x: tensor<4xi32>, %shift: tensor<1xi8>) -> tensor<4xi32> {
  // expected-error @below {{its shift must be a constant between 0 and 63}}
  %0 = tosa.mul %x, %x, %shift : (tensor<4xi32>, tensor<4xi32>, tensor<1xi8>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

func.func @computed_scale(%x: tensor<4xi8>, %multiplier: tensor<1xi32>, %byte: tensor<1xi8>) -> tensor<4xi8> {
  // expected-error @below {{its multipliers, shifts and zero points must be constants}}
  %0 = tosa.rescale %x, %multiplier, %byte, %byte, %byte {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

func.func @computed_zero_point(%x: tensor<1x1x1x1xi8>, %zp: tensor<1xi8>) -> tensor<1x1x1x1xi8> {
  // expected-error @below {{its zero points must be constants}}
  %0 = tosa.avg_pool2d %x, %zp, %zp {acc_type = i32, kernel = array<i64: 1, 1>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x1x1x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x1xi8>
  return %0 : tensor<1x1x1x1xi8>
}

func.func @computed_zero_point_of_negate(%x: tensor<4xi8>, %zp: tensor<1xi8>) -> tensor<4xi8> {
  // expected-error @below {{its zero points must be constants}}
  %0 = tosa.negate %x, %zp, %zp : (tensor<4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

func.func @computed_zero_point_of_matmul(%x: tensor<1x2x2xi8>, %zp: tensor<1xi8>) -> tensor<1x2x2xi32> {
  // expected-error @below {{its zero points must be constants}}
  %0 = tosa.matmul %x, %x, %zp, %zp : (tensor<1x2x2xi8>, tensor<1x2x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2xi32>
  return %0 : tensor<1x2x2xi32>
}

func.func @computed_wide_bias(%x: tensor<1x1x1x1xi16>, %w: tensor<1x1x1x1xi8>, %bias: tensor<1xi48>) -> tensor<1x1x1x1xi48> {
  %in_zp = arith.constant dense<0> : tensor<1xi16>
  %zp = arith.constant dense<0> : tensor<1xi8>
  // expected-error @below {{its bias must be a constant unless the sums have 32 bits}}
  %0 = tosa.conv2d %x, %w, %bias, %in_zp, %zp {acc_type = i48, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
  return %0 : tensor<1x1x1x1xi48>
}

func.func @computed_mask(%x: tensor<4xi8>, %y: tensor<4xi8>) -> tensor<4xi8> {
  // expected-error @below {{one of its operands must be a single constant}}
  %0 = tosa.bitwise_and %x, %y : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

func.func @computed_pad_value(%x: tensor<4xi8>, %value: tensor<1xi8>) -> tensor<6xi8> {
  %amounts = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  // expected-error @below {{its amounts must be non-negative constants, and its value constant}}
  %0 = tosa.pad %x, %amounts, %value : (tensor<4xi8>, !tosa.shape<2>, tensor<1xi8>) -> tensor<6xi8>
  return %0 : tensor<6xi8>
}

func.func @computed_start(%x: tensor<4xi8>) -> tensor<1xi8> {
  %one = tosa.const_shape {values = dense<[1]> : tensor<1xindex>} : () -> !tosa.shape<1>
  // expected-error @below {{the NPU cannot run 'tosa.add_shape': it is not supported}}
  %start = tosa.add_shape %one, %one : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  // expected-error @below {{its start must be constant}}
  %0 = tosa.slice %x, %start, %one : (tensor<4xi8>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<1xi8>
  return %0 : tensor<1xi8>
}

func.func @computed_resize_offset(%x: tensor<1x1x1x1xi8>) -> tensor<1x1x1x1xi8> {
  %scale = tosa.const_shape {values = dense<[1, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %zeros = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  // expected-error @below {{the NPU cannot run 'tosa.add_shape': it is not supported}}
  %offset = tosa.add_shape %zeros, %zeros : (!tosa.shape<2>, !tosa.shape<2>) -> !tosa.shape<2>
  // expected-error @below {{its scale and offset must be constants in TOSA's range}}
  %0 = tosa.resize %x, %scale, %offset, %zeros {mode = NEAREST_NEIGHBOR} : (tensor<1x1x1x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x1x1xi8>
  return %0 : tensor<1x1x1x1xi8>
}

//===----------------------------------------------------------------------===//
// Values that TOSA rules out
//===----------------------------------------------------------------------===//

func.func @negative_multiplier(%x: tensor<4xi8>) -> tensor<4xi8> {
  %multiplier = arith.constant dense<-1> : tensor<1xi32>
  %shift = arith.constant dense<9> : tensor<1xi8>
  %zp = arith.constant dense<0> : tensor<1xi8>
  // expected-error @below {{'tosa.rescale' op requires multipliers from 0 to 2147483647, but got -1}}
  %0 = tosa.rescale %x, %multiplier, %shift, %zp, %zp {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false}
      : (tensor<4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// The pattern sees through views, where TOSA's rules do not.
func.func @negative_multiplier_behind_a_view(%x: tensor<4xi8>) -> tensor<4xi8> {
  %negative = arith.constant dense<-1> : tensor<1xi32>
  %shift = arith.constant dense<9> : tensor<1xi8>
  %zp = arith.constant dense<0> : tensor<1xi8>
  %multiplier = tosa.identity %negative : (tensor<1xi32>) -> tensor<1xi32>
  // expected-error @below {{it has a negative multiplier, or a shift outside 0 to 63}}
  %0 = tosa.rescale %x, %multiplier, %shift, %zp, %zp {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false}
      : (tensor<4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

//===----------------------------------------------------------------------===//
// The hardware's limits
//===----------------------------------------------------------------------===//

// Channels are summed within one operation.
func.func @deep_input(%x: tensor<1x1x1x65537xi8>) -> tensor<1x1x1x1xi32> {
  %weights = arith.constant dense<1> : tensor<1x1x1x65537xi8>
  %bias = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<0> : tensor<1xi8>
  // expected-error @below {{its largest dimension is 65537, but the NPU allows at most 65536}}
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x1x1x65537xi8>, tensor<1x1x1x65537xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x1xi32>
  return %0 : tensor<1x1x1x1xi32>
}

// 128 * 65536 is above the 127 * 65536 that cannot overflow an accumulator.
func.func @heavy_weights(%x: tensor<1x1x1x65536xi8>) -> tensor<1x1x1x1xi32> {
  %weights = arith.constant dense<-128> : tensor<1x1x1x65536xi8>
  %bias = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<0> : tensor<1xi8>
  // expected-error @below {{its largest sum of one channel's weights is 8388608, but the NPU allows at most 8323072}}
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x1x1x65536xi8>, tensor<1x1x1x65536xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x1xi32>
  return %0 : tensor<1x1x1x1xi32>
}

// A bias has 40 bits.
func.func @large_bias(%x: tensor<1x1x1x1xi16>) -> tensor<1x1x1x1xi48> {
  %weights = arith.constant dense<1> : tensor<1x1x1x1xi8>
  %bias = arith.constant dense<549755813888> : tensor<1xi48>
  %in_zp = arith.constant dense<0> : tensor<1xi16>
  %weight_zp = arith.constant dense<0> : tensor<1xi8>
  // expected-error @below {{its largest bias is 549755813888, but the NPU allows at most 549755813887}}
  %0 = tosa.conv2d %x, %weights, %bias, %in_zp, %weight_zp {acc_type = i48, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
  return %0 : tensor<1x1x1x1xi48>
}

func.func @tall_pool(%x: tensor<1x257x1x1xi8>) -> tensor<1x1x1x1xi8> {
  // expected-error @below {{its kernel height is 257, but the NPU allows at most 256}}
  %0 = tosa.max_pool2d %x {kernel = array<i64: 257, 1>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x257x1x1xi8>) -> tensor<1x1x1x1xi8>
  return %0 : tensor<1x1x1x1xi8>
}

func.func @large_pool(%x: tensor<1x256x257x1xi8>) -> tensor<1x1x1x1xi8> {
  // expected-error @below {{its kernel area is 65792, but the NPU allows at most 65536}}
  %0 = tosa.max_pool2d %x {kernel = array<i64: 256, 257>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x256x257x1xi8>) -> tensor<1x1x1x1xi8>
  return %0 : tensor<1x1x1x1xi8>
}

func.func @long_argmax(%x: tensor<1x32769xi8>) -> tensor<1xi32> {
  // expected-error @below {{its axis's length is 32769, but the NPU allows at most 32768}}
  %0 = tosa.argmax %x {axis = 1 : i32} : (tensor<1x32769xi8>) -> tensor<1xi32>
  return %0 : tensor<1xi32>
}

func.func @long_gather(%indices: tensor<1x4xi32>) -> tensor<1x4x1xi8> {
  %values = arith.constant dense<1> : tensor<1x257x1xi8>
  // expected-error @below {{it needs a table of 257 values, but the NPU's hold at most 256}}
  %0 = tosa.gather %values, %indices : (tensor<1x257x1xi8>, tensor<1x4xi32>) -> tensor<1x4x1xi8>
  return %0 : tensor<1x4x1xi8>
}

// The taps of all outputs would be copied side by side.
func.func @large_windows(%x: tensor<1x1024x1024x64xi8>, %w: tensor<1x3x3x64xi8>) -> tensor<1x1022x1022x1xi32> {
  %bias = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<0> : tensor<1xi8>
  // expected-error @below {{its largest intermediate's element count is 601622784, but the NPU allows at most 268435455}}
  %0 = tosa.conv2d %x, %w, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x1024x1024x64xi8>, tensor<1x3x3x64xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1022x1022x1xi32>
  return %0 : tensor<1x1022x1022x1xi32>
}

func.func @fine_interpolation(%x: tensor<1x1x2x1xi8>) -> tensor<1x1x257x1xi32> {
  %scale = tosa.const_shape {values = dense<[1, 1, 256, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %zeros = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  // expected-error @below {{its largest interpolation weight is 256, but the NPU allows at most 255}}
  %0 = tosa.resize %x, %scale, %zeros, %zeros {mode = BILINEAR} : (tensor<1x1x2x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x257x1xi32>
  return %0 : tensor<1x1x257x1xi32>
}

func.func @too_many_pieces(%x: tensor<65x65x66x66xi8>) -> tensor<66x66x65x65xi8> {
  // expected-error @below {{its number of hardware operations is 4225, but the NPU allows at most 4096}}
  %0 = tosa.transpose %x {perms = array<i32: 3, 2, 1, 0>} : (tensor<65x65x66x66xi8>) -> tensor<66x66x65x65xi8>
  return %0 : tensor<66x66x65x65xi8>
}
