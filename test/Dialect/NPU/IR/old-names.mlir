// RUN: carina-opt %s | FileCheck %s

// Saved IR has the names that these had when the dialect knew one family of NPUs.

!map = !npu.buffer<4x4x16xi8, arena>
!bytes = !npu.buffer<160xi8, constants>
module attributes {npu.target = #npu.target<accelerator = "ethos-u65-512">} {
  func.func @main(%a: !map, %b: !map, %s: !bytes) {
    // CHECK: npu.alloc : !npu.buffer<256xi8, tables>
    npu.alloc : !npu.buffer<256xi8, shram>
    // CHECK-NEXT: blocking<[2, 2, 16]> stream_starts [64, 80] blockdep 1 {npu.encoding
    npu.compute<conv> %a weights %s scales %s to %b window<> input<> output<> blocking<[2, 2, 16]> second_core [64, 80] blockdep 1 : (!map, !bytes, !bytes, !map) -> ()
    // CHECK-NEXT: blocking<[2, 2, 16]> stream_starts [32, 80] {npu.encoding
    npu.compute<conv> %a weights %s scales %s to %b window<> input<> output<> blocking<[2, 2, 16]> {second_core = array<i64: 32, 80>} : (!map, !bytes, !bytes, !map) -> ()
    return
  }
}
