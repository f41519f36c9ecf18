// RUN: carina-opt %s --convert-tosa-to-clgpu --split-input-file --verify-diagnostics

// expected-error @below {{the OpenCL target cannot hold 'tensor<?xf32>': it needs static shapes}}
func.func @dynamic(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// -----

func.func @brain_float(%x: tensor<4xf32>) -> tensor<4xbf16> {
  // expected-error @below {{the OpenCL target cannot hold 'tensor<4xbf16>'}}
  %0 = tosa.cast %x : (tensor<4xf32>) -> tensor<4xbf16>
  return %0 : tensor<4xbf16>
}

// -----

func.func @extension(%x: tensor<1x4x4xf32>) -> tensor<1x4x3xf32> {
  // expected-error @below {{tosa.rfft2d is not in TOSA's integer or floating-point profile}}
  %0:2 = tosa.rfft2d %x : (tensor<1x4x4xf32>) -> (tensor<1x4x3xf32>, tensor<1x4x3xf32>)
  return %0#0 : tensor<1x4x3xf32>
}

// -----

func.func @wrong_type(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @below {{'tosa.exp' op is not defined on 'i32'}}
  %0 = tosa.exp %x : (tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// -----

func.func @zero_point(%a: tensor<1x2x2xi8>, %zp: tensor<1xi8>) -> tensor<1x2x2xi32> {
  // expected-error @below {{the zero points must be constant}}
  %0 = tosa.matmul %a, %a, %zp, %zp : (tensor<1x2x2xi8>, tensor<1x2x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2xi32>
  return %0 : tensor<1x2x2xi32>
}

// -----

func.func @wide(%x: tensor<4xi48>) -> tensor<4xi48> {
  // expected-error @below {{tosa.add is not defined on integers of more than 32 bits}}
  %0 = tosa.add %x, %x : (tensor<4xi48>, tensor<4xi48>) -> tensor<4xi48>
  return %0 : tensor<4xi48>
}

// -----

func.func @too_many_elements(%x: tensor<1xi8>) -> tensor<536870912xi8> {
  %multiples = tosa.const_shape {values = dense<[536870912]> : tensor<1xindex>} : () -> !tosa.shape<1>
  // expected-error @below {{the OpenCL target cannot hold 'tensor<536870912xi8>'}}
  %0 = tosa.tile %x, %multiples : (tensor<1xi8>, !tosa.shape<1>) -> tensor<536870912xi8>
  return %0 : tensor<536870912xi8>
}

// -----

// expected-error @below {{it needs static shapes of rank 12 or less}}
func.func @too_many_axes(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1xi8>) {
  return
}

// -----

func.func @elided() -> tensor<4xi8> {
  // expected-error @below {{the constant's data is missing or not dense}}
  %0 = "tosa.const"() {values = dense_resource<missing> : tensor<4xi8>} : () -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// -----

// expected-error @below {{shapes must be constant}}
func.func @shape_argument(%shape: !tosa.shape<1>) {
  return
}

// -----

// expected-error @below {{the function must return tensors}}
func.func @shape_result() -> !tosa.shape<1> {
  %0 = tosa.const_shape {values = dense<4> : tensor<1xindex>} : () -> !tosa.shape<1>
  return %0 : !tosa.shape<1>
}

// -----

// expected-error @below {{the function must have exactly one block}}
func.func @two_blocks() {
  return
^unreached:
  return
}

// -----

func.func @unsigned_result(%x: tensor<4xf32>) -> tensor<4xui8> {
  // expected-error @below {{tosa.cast cannot compute an unsigned result; use a rescale}}
  %0 = tosa.cast %x : (tensor<4xf32>) -> tensor<4xui8>
  return %0 : tensor<4xui8>
}

// -----

func.func @custom(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{the OpenCL target has no custom operator 'sort'}}
  %0 = tosa.custom %x {operator_name = "sort", domain_name = "test", implementation_attrs = ""} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
