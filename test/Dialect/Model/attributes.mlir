// RUN: carina-opt %s | carina-opt --emit-bytecode | carina-opt | FileCheck %s

// The values are built in, so tools without the dialect read them too.
// RUN: mlir-opt %s | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK-SAME: carina.name = "image", carina.quantized_dimension = 1 : i64, carina.scales = array<f32: 5.000000e-01, 2.500000e-01>
// CHECK-SAME: carina.state
// CHECK-SAME: carina.type = tensor<1x2xi1>
// CHECK-SAME: carina.signature = "serve"
func.func @main(
    %x: tensor<1x2xi8> {carina.name = "image", carina.signature_name = "x", carina.unsigned,
                        carina.scales = array<f32: 0.5, 0.25>, carina.zero_points = array<i64: 0, 3>,
                        carina.quantized_dimension = 1},
    %state: tensor<2xi32> {carina.state})
    -> (tensor<1x2xi8> {carina.type = tensor<1x2xi1>}, tensor<2xi32> {carina.state})
    attributes {carina.signature = "serve", carina.source = dense<0> : tensor<4xi8>} {
  // CHECK: tosa.custom {{.*}}carina.ordered
  %0 = tosa.custom %x {operator_name = "ELU", domain_name = "tflite", implementation_attrs = "",
                       carina.operator = 0, carina.inputs = array<i32: 0>, carina.outputs = array<i32: 0>,
                       carina.ordered, carina.reason = "a test"} : (tensor<1x2xi8>) -> tensor<1x2xi8>
  // CHECK: tosa.logical_left_shift {{.*}}carina.no_overflow
  %1 = tosa.logical_left_shift %state, %state {carina.no_overflow} : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %0, %1 : tensor<1x2xi8>, tensor<2xi32>
}
