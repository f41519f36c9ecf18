// RUN: carina-opt %s --convert-tosa-to-clgpu | FileCheck %s

// Sums stay narrow as long as no input can make them pass 32 bits.
// CHECK-LABEL: @terms_511
// CHECK: arith.constant dense<[1, 1099511627776]> : tensor<2xi64>
// CHECK: ^bb0(%[[SUM:.*]]: i32)
// CHECK: arith.extsi %[[SUM]] : i32 to i64
func.func @terms_511(%x: tensor<1x1x1x511xi16>) -> tensor<1x1x1x2xi48> {
  %w = arith.constant dense<-128> : tensor<2x1x1x511xi8>
  %bias = arith.constant dense<[1, 1099511627776]> : tensor<2xi48>
  %z16 = arith.constant dense<0> : tensor<1xi16>
  %z8 = arith.constant dense<0> : tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %z16, %z8 {acc_type = i48, dilation = array<i64: 1, 1>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
    : (tensor<1x1x1x511xi16>, tensor<2x1x1x511xi8>, tensor<2xi48>, tensor<1xi16>, tensor<1xi8>)
    -> tensor<1x1x1x2xi48>
  return %y : tensor<1x1x1x2xi48>
}

// CHECK-LABEL: @terms_512
// CHECK: ^bb0(%{{.*}}: i64)
// CHECK-NOT: arith.extsi
func.func @terms_512(%x: tensor<1x1x1x512xi16>) -> tensor<1x1x1x2xi48> {
  %w = arith.constant dense<-128> : tensor<2x1x1x512xi8>
  %bias = arith.constant dense<[1, 1099511627776]> : tensor<2xi48>
  %z16 = arith.constant dense<0> : tensor<1xi16>
  %z8 = arith.constant dense<0> : tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %z16, %z8 {acc_type = i48, dilation = array<i64: 1, 1>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
    : (tensor<1x1x1x512xi16>, tensor<2x1x1x512xi8>, tensor<2xi48>, tensor<1xi16>, tensor<1xi8>)
    -> tensor<1x1x1x2xi48>
  return %y : tensor<1x1x1x2xi48>
}
