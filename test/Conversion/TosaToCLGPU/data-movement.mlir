// RUN: carina-opt %s --convert-tosa-to-clgpu | FileCheck %s --implicit-check-not=tosa.

// CHECK-LABEL: @identity(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: return %[[X]]
func.func @identity(%x: tensor<4xi8>) -> tensor<4xi8> {
  %0 = tosa.identity %x : (tensor<4xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// CHECK-LABEL: @reshape(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-NEXT: clgpu.view %[[X]] : tensor<2x3xi1> -> tensor<6xi1>
func.func @reshape(%x: tensor<2x3xi1>) -> tensor<6xi1> {
  %flat = tosa.const_shape {values = dense<[6]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %0 = tosa.reshape %x, %flat : (tensor<2x3xi1>, !tosa.shape<1>) -> tensor<6xi1>
  return %0 : tensor<6xi1>
}

// CHECK-LABEL: @concat(
// CHECK-SAME: %[[X:[^:]+]]: {{.*}}, %[[Y:[^:]+]]:
// CHECK-NEXT: clgpu.concat %[[X]], %[[Y]] along 1
func.func @concat(%x: tensor<2x3xi8>, %y: tensor<2x1xi8>) -> tensor<2x4xi8> {
  %0 = tosa.concat %x, %y {axis = 1 : i32} : (tensor<2x3xi8>, tensor<2x1xi8>) -> tensor<2x4xi8>
  return %0 : tensor<2x4xi8>
}

// CHECK-LABEL: @nested_concatenations(
// CHECK-NEXT: clgpu.concat %arg0, %arg1, %arg0 along 0
func.func @nested_concatenations(%x: tensor<2xi8>, %y: tensor<3xi8>) -> tensor<7xi8> {
  %0 = tosa.concat %x, %y {axis = 0 : i32} : (tensor<2xi8>, tensor<3xi8>) -> tensor<5xi8>
  %1 = tosa.concat %0, %x {axis = 0 : i32} : (tensor<5xi8>, tensor<2xi8>) -> tensor<7xi8>
  return %1 : tensor<7xi8>
}

// CHECK-LABEL: @pad(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[CM5:.*]] = arith.constant -5 :
// CHECK: %[[VALUE:.*]] = clgpu.read %[[X]][d0 - 1]
// CHECK: %[[AT:.*]] = clgpu.index [d0 - 1]
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[FROM:.*]] = arith.cmpi sge, %[[AT]], %[[C0]]
// CHECK: %[[C4:.*]] = arith.constant 4 :
// CHECK: %[[TO:.*]] = arith.cmpi slt, %[[AT]], %[[C4]]
// CHECK: %[[INSIDE:.*]] = arith.andi %[[FROM]], %[[TO]]
// CHECK: arith.select %[[INSIDE]], %[[VALUE]], %[[CM5]]
func.func @pad(%x: tensor<4xi8>) -> tensor<7xi8> {
  %amounts = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %value = arith.constant dense<-5> : tensor<1xi8>
  %0 = tosa.pad %x, %amounts, %value : (tensor<4xi8>, !tosa.shape<2>, tensor<1xi8>) -> tensor<7xi8>
  return %0 : tensor<7xi8>
}

// CHECK-LABEL: @reverse(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: clgpu.read %[[X]][d0, -d1 + 3]
func.func @reverse(%x: tensor<2x4xi8>) -> tensor<2x4xi8> {
  %0 = tosa.reverse %x {axis = 1 : i32} : (tensor<2x4xi8>) -> tensor<2x4xi8>
  return %0 : tensor<2x4xi8>
}

// CHECK-LABEL: @slice(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: clgpu.read %[[X]][d0 + 1, d1 + 2]
func.func @slice(%x: tensor<4x5xi8>) -> tensor<2x3xi8> {
  %start = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.slice %x, %start, %size : (tensor<4x5xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x3xi8>
  return %0 : tensor<2x3xi8>
}

// CHECK-LABEL: @tile(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: clgpu.read %[[X]][d0, d1 mod 3]
func.func @tile(%x: tensor<2x3xi8>) -> tensor<2x6xi8> {
  %multiples = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.tile %x, %multiples : (tensor<2x3xi8>, !tosa.shape<2>) -> tensor<2x6xi8>
  return %0 : tensor<2x6xi8>
}

// Axis i of the result is axis perms[i] of the input.
// CHECK-LABEL: @transpose(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: clgpu.read %[[X]][d2, d0, d1]
func.func @transpose(%x: tensor<2x3x4xi8>) -> tensor<3x4x2xi8> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 2, 0>} : (tensor<2x3x4xi8>) -> tensor<3x4x2xi8>
  return %0 : tensor<3x4x2xi8>
}

// CHECK-LABEL: @gather(
// CHECK-SAME: %[[VALUES:[^:]+]]: {{.*}}, %[[INDICES:[^:]+]]:
// CHECK: %[[ROW:.*]] = clgpu.read %[[INDICES]][d0, d1]
// CHECK: %[[C3:.*]] = arith.constant 3 :
// CHECK: %[[OFFSET:.*]] = arith.muli %[[ROW]], %[[C3]]
// CHECK: clgpu.read %[[VALUES]][d0, 0, d2] + %[[OFFSET]]
func.func @gather(%values: tensor<2x5x3xi8>, %indices: tensor<2x4xi32>) -> tensor<2x4x3xi8> {
  %0 = tosa.gather %values, %indices : (tensor<2x5x3xi8>, tensor<2x4xi32>) -> tensor<2x4x3xi8>
  return %0 : tensor<2x4x3xi8>
}

// Each row finds the update that names it, and keeps its values if none does.
// CHECK-LABEL: @scatter(
// CHECK-SAME: %[[VALUES:[^:]+]]: {{.*}}, %[[INDICES:[^:]+]]: {{.*}}, %[[UPDATES:[^:]+]]:
// CHECK: %[[SOURCES:.*]] = clgpu.reduce maxs over [4] : tensor<2x5xi32>
// CHECK: %[[NAMED:.*]] = clgpu.read %[[INDICES]][d0, d2]
// CHECK: %[[ROW:.*]] = clgpu.index [d1]
// CHECK: %[[IS_MINE:.*]] = arith.cmpi eq, %[[NAMED]], %[[ROW]]
// CHECK: %[[UPDATE:.*]] = clgpu.index [d2]
// CHECK: %[[CM1:.*]] = arith.constant -1 :
// CHECK: arith.select %[[IS_MINE]], %[[UPDATE]], %[[CM1]]
// CHECK: %[[SOURCE:.*]] = clgpu.read %[[SOURCES]][d0, d1]
// CHECK: %[[OLD:.*]] = clgpu.read %[[VALUES]][d0, d1, d2]
// CHECK: %[[C3:.*]] = arith.constant 3 :
// CHECK: %[[OFFSET:.*]] = arith.muli %[[SOURCE]], %[[C3]]
// CHECK: %[[NEW:.*]] = clgpu.read %[[UPDATES]][d0, 0, d2] + %[[OFFSET]]
// CHECK: %[[C0:.*]] = arith.constant 0 :
// CHECK: %[[HAS_NONE:.*]] = arith.cmpi slt, %[[SOURCE]], %[[C0]]
// CHECK: arith.select %[[HAS_NONE]], %[[OLD]], %[[NEW]]
func.func @scatter(%values: tensor<2x5x3xi8>, %indices: tensor<2x4xi32>, %updates: tensor<2x4x3xi8>) -> tensor<2x5x3xi8> {
  %0 = tosa.scatter %values, %indices, %updates : (tensor<2x5x3xi8>, tensor<2x4xi32>, tensor<2x4x3xi8>) -> tensor<2x5x3xi8>
  return %0 : tensor<2x5x3xi8>
}

// The columns lie at 0, 1/2 and 1, and a half rounds up. One has 4 elements.
// CHECK-LABEL: @resize(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK: %[[OFFSETS:.*]] = arith.constant dense<[0, 4, 4]>
// CHECK: %[[OFFSET:.*]] = clgpu.read %[[OFFSETS]][d2]
// CHECK: %[[RESULT:.*]] = clgpu.read %[[X]][0, 0, 0, d3] + %[[OFFSET]]
// CHECK: clgpu.yield %[[RESULT]]
func.func @resize(%x: tensor<1x1x2x4xi8>) -> tensor<1x1x3x4xi8> {
  %scale = tosa.const_shape {values = dense<[1, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %zeros = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.resize %x, %scale, %zeros, %zeros {mode = NEAREST_NEIGHBOR} : (tensor<1x1x2x4xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x3x4xi8>
  return %0 : tensor<1x1x3x4xi8>
}

// The two weights add up to the scale's numerator, which is not divided out.
// CHECK-LABEL: @resize_bilinear(
// CHECK-SAME: %[[X:[^:]+]]:
// CHECK-DAG: %[[LEFTS:.*]] = arith.constant dense<[0, 0, 4]>
// CHECK-DAG: %[[WEIGHTS:.*]] = arith.constant dense<[0, 1, 0]>
// CHECK: %[[WEIGHT:.*]] = clgpu.read %[[WEIGHTS]][d2]
// CHECK: %[[OFFSET:.*]] = clgpu.read %[[LEFTS]][d2]
// CHECK: %[[LEFT:.*]] = clgpu.read %[[X]][0, 0, 0, d3] + %[[OFFSET]]
// CHECK: %[[C2:.*]] = arith.constant 2 :
// CHECK: %[[REST:.*]] = arith.subi %[[C2]], %[[WEIGHT]]
// CHECK: %[[FIRST:.*]] = arith.muli %[[LEFT]], %[[REST]]
// CHECK: %[[C4:.*]] = arith.constant 4 :
// CHECK: %[[RIGHT:.*]] = clgpu.read %[[X]][0, 0, 0, d3] + %[[C4]]
// CHECK: %[[SECOND:.*]] = arith.muli %[[RIGHT]], %[[WEIGHT]]
// CHECK: %[[SUM:.*]] = arith.addi %[[FIRST]], %[[SECOND]]
// CHECK: clgpu.yield %[[SUM]]
func.func @resize_bilinear(%x: tensor<1x1x2x4xi8>) -> tensor<1x1x3x4xi32> {
  %scale = tosa.const_shape {values = dense<[1, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %zeros = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.resize %x, %scale, %zeros, %zeros {mode = BILINEAR} : (tensor<1x1x2x4xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x3x4xi32>
  return %0 : tensor<1x1x3x4xi32>
}
