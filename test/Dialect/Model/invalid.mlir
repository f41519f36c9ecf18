// RUN: carina-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{input 0: unknown attribute 'carina.scale'}}
func.func private @f(tensor<2xi8> {carina.scale = 0.5})

// -----

// expected-error @below {{output 0: 'carina.name' must be a string}}
func.func private @f() -> (tensor<2xi8> {carina.name = 1})

// -----

// expected-error @below {{input 0: 'carina.scales' must be an array<f32>}}
func.func private @f(tensor<2xi8> {carina.scales = [0.5]})

// -----

// expected-error @below {{input 0: it has 2 scales and 1 zero points}}
func.func private @f(tensor<2xi8> {carina.scales = array<f32: 0.5, 0.5>, carina.zero_points = array<i64: 0>})

// -----

// expected-error @below {{'carina.quantized_dimension' must be a non-negative i64}}
func.func private @f(tensor<2xi8> {carina.quantized_dimension = -1})

// -----

// expected-error @below {{'carina.unsigned' must be given without a value}}
func.func private @f(tensor<2xi8> {carina.unsigned = false})

// -----

// expected-error @below {{'carina.type' must be a tensor type of static shape}}
func.func private @f(tensor<2xi8> {carina.type = i8})

// -----

// expected-error @below {{input 1 must come before the model's state}}
func.func private @f(tensor<2xi8> {carina.state}, tensor<2xi8>)

// -----

// expected-error @below {{'carina.name' belongs on an argument or a result}}
func.func private @f() attributes {carina.name = "f"}

// -----

// expected-error @below {{input 0: 'carina.signature' belongs on a function}}
func.func private @f(tensor<2xi8> {carina.signature = "serve"})

// -----

// expected-error @below {{'carina.source' must be a tensor of i8}}
func.func private @f() attributes {carina.source = "model.tflite"}

// -----

// expected-error @below {{'carina.fallback' must be as the TFLite importer writes it}}
func.func private @f() attributes {carina.fallback = {digest = 1}}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @below {{'carina.no_overflow' belongs on a tosa.mul or a tosa.logical_left_shift}}
  %0 = tosa.abs %x {carina.no_overflow} : (tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @below {{needs all of 'carina.operator', 'carina.inputs', 'carina.outputs' and 'carina.reason'}}
  %0 = tosa.custom %x {operator_name = "ELU", domain_name = "tflite", implementation_attrs = "", carina.operator = 0} : (tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @below {{must have an entry in 'carina.inputs' for each operand}}
  %0 = tosa.custom %x {operator_name = "ELU", domain_name = "tflite", implementation_attrs = "", carina.operator = 0,
      carina.inputs = array<i32: 0, 1>, carina.outputs = array<i32: 0>, carina.reason = ""} : (tensor<2xi32>) -> tensor<2xi32>
  return
}
