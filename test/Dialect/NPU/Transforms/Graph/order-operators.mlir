// RUN: carina-opt %s --npu-order-operators | FileCheck %s

!map = tensor<4x4x2xi8>
#free = {carina.operator = 0, carina.inputs = array<i32: 0>, carina.outputs = array<i32: 0>, carina.reason = ""}

// CHECK-LABEL: @branches
// CHECK-NEXT: npu.clamp
// CHECK-NEXT: npu.clamp
// CHECK-NEXT: npu.host
// CHECK-NEXT: npu.host
func.func @branches(%x: !map) -> (!map, !map) {
  %0 = npu.clamp %x from 0 to 1 : !map
  %1 = npu.host(%0) payload(#free) : (!map) -> !map
  %2 = npu.clamp %x from 0 to 2 : !map
  %3 = npu.host(%2) payload(#free) : (!map) -> !map
  return %1, %3 : !map, !map
}

// An operator that may have effects stays behind the one before it.
// CHECK-LABEL: @effects
// CHECK-NEXT: npu.clamp
// CHECK-NEXT: npu.host{{.*}}first
// CHECK-NEXT: npu.host{{.*}}second
// CHECK-NEXT: npu.clamp
func.func @effects(%x: !map) -> (!map, !map) {
  %0 = npu.clamp %x from 0 to 1 : !map
  %1 = npu.host(%0) payload({first}) : (!map) -> !map
  %2 = npu.host(%x) payload({second}) : (!map) -> !map
  %3 = npu.clamp %2 from 0 to 2 : !map
  return %1, %3 : !map, !map
}
