// RUN: carina-opt %s --convert-tosa-to-npu --split-input-file | FileCheck %s --implicit-check-not=tosa.

// The columns lie at 0, 1/2, 1, 3/2 and 2, and a half rounds up. So the even
// ones are the input, and the odd ones the input from its second column on.
// CHECK-LABEL: @resize(
// CHECK-SAME: %[[X:.*]]:
// CHECK: %[[EVEN:.*]] = npu.reshape %[[X]]
// CHECK: %[[ODD:.*]] = npu.extract %[[X]] <offset = 4, strides = [0, 4]> : {{.*}} -> tensor<1x2x4xi8>
// CHECK: npu.assemble %[[EVEN]], %[[ODD]] at [#npu.access<strides = [0, 8]>, #npu.access<offset = 4, strides = [0, 8]>]
func.func @resize(%x: tensor<1x1x3x4xi8>) -> tensor<1x1x5x4xi8> {
  %scale = tosa.const_shape {values = dense<[1, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %zeros = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.resize %x, %scale, %zeros, %zeros {mode = NEAREST_NEIGHBOR} : (tensor<1x1x3x4xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x5x4xi8>
  return %0 : tensor<1x1x5x4xi8>
}

// -----

// TOSA does not divide by the scale's numerator: an even column is 2 * x[i],
// and an odd one x[i] + x[i + 1]. The weights are stored less 128.
// CHECK-LABEL: @resize_bilinear(
// CHECK: %[[EVEN:.*]] = npu.conv {{.*}} weight_zp -128 weights(dense_resource<[[ON:[^>]*]]>
// CHECK: %[[ODD:.*]] = npu.conv %{{.*}} <kernel = [1, 2]> weight_zp -128 weights(dense_resource<[[BETWEEN:[^>]*]]>
// CHECK: npu.assemble %[[EVEN]], %[[ODD]] at [#npu.access<strides = [0, 2]>, #npu.access<offset = 1, strides = [0, 2]>]
// CHECK-DAG: [[ON]]: "0x{{.{8}82}}"
// CHECK-DAG: [[BETWEEN]]: "0x{{.{8}8181}}"
func.func @resize_bilinear(%x: tensor<1x1x3x1xi8>) -> tensor<1x1x5x1xi32> {
  %scale = tosa.const_shape {values = dense<[1, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %zeros = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.resize %x, %scale, %zeros, %zeros {mode = BILINEAR} : (tensor<1x1x3x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x5x1xi32>
  return %0 : tensor<1x1x5x1xi32>
}
