// RUN: carina-opt %s --convert-tosa-to-npu --split-input-file | FileCheck %s

// State that starts as one byte needs nothing more.

// CHECK-LABEL: func @alike
// CHECK-NOT:   npu.started
// CHECK-SAME:  npu.state_fill = -1 : i8
// CHECK-NEXT:  return
func.func @alike(
    %x: tensor<4xi8>, %y: tensor<4xi16>,
    %a: tensor<4xi8> {carina.state, carina.scales = array<f32: 1.0>, carina.zero_points = array<i64: -1>},
    %b: tensor<4xi16> {carina.state, carina.scales = array<f32: 1.0>, carina.zero_points = array<i64: -1>})
    -> (tensor<4xi8>, tensor<4xi16>, tensor<4xi8> {carina.state}, tensor<4xi16> {carina.state}) {
  return %a, %b, %x, %y : tensor<4xi8>, tensor<4xi16>, tensor<4xi8>, tensor<4xi16>
}

// -----

// The larger state decides. The other is raised to 3 in the first inference.

// CHECK-LABEL: func @mixed
// CHECK-SAME:  npu.started
// CHECK-SAME:  npu.state_fill = -128 : i8
// CHECK:       npu.table
// CHECK:       npu.elementwise<max>
// CHECK-NOT:   npu.elementwise
func.func @mixed(
    %x: tensor<4xi8>, %y: tensor<64xi8>,
    %a: tensor<4xi8> {carina.state, carina.scales = array<f32: 1.0>, carina.zero_points = array<i64: 3>},
    %b: tensor<64xi8> {carina.state, carina.scales = array<f32: 1.0>, carina.zero_points = array<i64: -128>})
    -> (tensor<4xi8>, tensor<64xi8>, tensor<4xi8> {carina.state}, tensor<64xi8> {carina.state}) {
  return %a, %b, %x, %y : tensor<4xi8>, tensor<64xi8>, tensor<4xi8>, tensor<64xi8>
}

// -----

// 16-bit state that starts otherwise selects its zero point the first time.

// CHECK-LABEL: func @selected
// CHECK-SAME:  npu.started
// CHECK-SAME:  npu.state_fill = 0 : i8
// CHECK:       arith.constant dense<3> : tensor<{{.*}}xi16>
// CHECK-COUNT-2: npu.elementwise<mul>
// CHECK:       npu.elementwise<add>
func.func @selected(
    %x: tensor<4xi16>,
    %a: tensor<4xi16> {carina.state, carina.scales = array<f32: 1.0>, carina.zero_points = array<i64: 3>})
    -> (tensor<4xi16>, tensor<4xi16> {carina.state}) {
  return %a, %x : tensor<4xi16>, tensor<4xi16>
}
