// RUN: carina-opt %s --convert-tosa-to-npu | FileCheck %s

// CHECK-LABEL: @constant
// CHECK-NEXT: arith.constant dense<[1, 2]> : tensor<2xi8>
func.func @constant() -> tensor<2xi8> {
  %0 = "tosa.const"() {values = dense<[1, 2]> : tensor<2xi8>} : () -> tensor<2xi8>
  return %0 : tensor<2xi8>
}

// CHECK-LABEL: @views
// CHECK-NEXT: %[[VIEW:.*]] = npu.reshape %arg0 : tensor<2x6xi8> -> tensor<12xi8>
// CHECK-NEXT: return %[[VIEW]]
func.func @views(%x: tensor<2x6xi8>) -> tensor<12xi8> {
  %flat = tosa.const_shape {values = dense<12> : tensor<1xindex>} : () -> !tosa.shape<1>
  %0 = tosa.identity %x : (tensor<2x6xi8>) -> tensor<2x6xi8>
  %1 = tosa.reshape %0, %flat : (tensor<2x6xi8>, !tosa.shape<1>) -> tensor<12xi8>
  return %1 : tensor<12xi8>
}

// CHECK-LABEL: @pad
// CHECK: npu.pad %{{.*}} by [0, 0, 1, 2, 3, 4] value -5 : tensor<1x2x6xi8> -> tensor<1x5x13xi8>
func.func @pad(%x: tensor<2x6xi8>) -> tensor<5x13xi8> {
  %amounts = tosa.const_shape {values = dense<[1, 2, 3, 4]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %value = arith.constant dense<-5> : tensor<1xi8>
  %0 = tosa.pad %x, %amounts, %value : (tensor<2x6xi8>, !tosa.shape<4>, tensor<1xi8>) -> tensor<5x13xi8>
  return %0 : tensor<5x13xi8>
}
