// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u85-256 --convert-tosa-to-npu --cse --split-input-file | FileCheck %s

// The hardware takes the right side transposed.
// CHECK-LABEL: @matmul
// CHECK: %[[RHS:.*]] = npu.transpose %arg1 : tensor<2x32x24xi8> -> tensor<2x24x32xi8>
// CHECK: npu.matmul %arg0, %[[RHS]] lhs_zp 3 rhs_zp 3 {{.*}} -> tensor<2x4x24xi32>
func.func @matmul(%a: tensor<2x4x32xi8>, %b: tensor<2x32x24xi8>) -> tensor<2x4x24xi32> {
  %zp = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.matmul %a, %b, %zp, %zp : (tensor<2x4x32xi8>, tensor<2x32x24xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x4x24xi32>
  return %0 : tensor<2x4x24xi32>
}

// -----

// CHECK-LABEL: @intdiv(
// CHECK-NEXT: npu.elementwise<div> %arg0, %arg1
// CHECK-NEXT: return
func.func @intdiv(%a: tensor<2x4x8xi32>, %b: tensor<2x4x8xi32>) -> tensor<2x4x8xi32> {
  %0 = tosa.intdiv %a, %b : (tensor<2x4x8xi32>, tensor<2x4x8xi32>) -> tensor<2x4x8xi32>
  return %0 : tensor<2x4x8xi32>
}

// -----

// a > b is (b >= a) + 1, since the hardware's truth is -1.
// CHECK-LABEL: @greater
// CHECK: %[[OPPOSITE:.*]] = npu.elementwise<greater_equal> %arg1, %arg0
// CHECK: npu.rescale %[[OPPOSITE]] {{.*}} output_zp 1
func.func @greater(%a: tensor<2x4x8xi32>, %b: tensor<2x4x8xi32>) -> tensor<2x4x8xi1> {
  %0 = tosa.greater %a, %b : (tensor<2x4x8xi32>, tensor<2x4x8xi32>) -> tensor<2x4x8xi1>
  return %0 : tensor<2x4x8xi1>
}

// -----

// No index reaches the DMA that could lie outside the values.
// CHECK-LABEL: @gather
// CHECK: %[[LOW:.*]] = npu.elementwise<max>
// CHECK: %[[LAST:.*]] = arith.constant dense<9>
// CHECK: %[[INDICES:.*]] = npu.elementwise<min> %[[LOW]], %[[LAST]]
// CHECK: npu.gather %arg0 by %[[INDICES]]
func.func @gather(%values: tensor<1x10x16xi8>, %indices: tensor<1x3xi32>) -> tensor<1x3x16xi8> {
  %0 = tosa.gather %values, %indices : (tensor<1x10x16xi8>, tensor<1x3xi32>) -> tensor<1x3x16xi8>
  return %0 : tensor<1x3x16xi8>
}

// -----

// CHECK-LABEL: @nearest
// CHECK: npu.resize<nearest> {{.*}} : tensor<4x4x8xi8> -> tensor<12x12x8xi8>
func.func @nearest(%x: tensor<1x4x4x8xi8>) -> tensor<1x12x12x8xi8> {
  %scale = tosa.const_shape {values = dense<[6, 2, 6, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<-2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.resize %x, %scale, %offset, %border {mode = NEAREST_NEIGHBOR} : (tensor<1x4x4x8xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x12x12x8xi8>
  return %0 : tensor<1x12x12x8xi8>
}

// -----

// CHECK-LABEL: @reverse_channels
// CHECK: npu.reverse
func.func @reverse_channels(%x: tensor<4x4x24xi8>) -> tensor<4x4x24xi8> {
  %0 = tosa.reverse %x {axis = 2 : i32} : (tensor<4x4x24xi8>) -> tensor<4x4x24xi8>
  return %0 : tensor<4x4x24xi8>
}
