// RUN: carina-opt %s --convert-tosa-to-npu --verify-diagnostics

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

func.func @computed_indices(%x: tensor<1x9x1xi8>, %indices: tensor<1x4xi32>) -> tensor<1x4x1xi8> {
  // expected-error @below {{the NPU cannot run 'tosa.gather'}}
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

// 128 * 65536 is above the 127 * 65536 that cannot overflow an accumulator.
func.func @heavy_weights(%x: tensor<1x1x1x65536xi8>) -> tensor<1x1x1x1xi32> {
  %weights = arith.constant dense<-128> : tensor<1x1x1x65536xi8>
  %bias = arith.constant dense<0> : tensor<1xi32>
  %zp = arith.constant dense<0> : tensor<1xi8>
  // expected-error @below {{its largest sum of one channel's weights is 8388608, but the NPU allows at most 8323072}}
  %0 = tosa.conv2d %x, %weights, %bias, %zp, %zp {acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x1x1x65536xi8>, tensor<1x1x1x65536xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x1xi32>
  return %0 : tensor<1x1x1x1xi32>
}
