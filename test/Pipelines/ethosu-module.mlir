// RUN: carina-opt %s --tosa-to-ethosu-pipeline | FileCheck %s
// RUN: carina compile %s --target ethos-u55-32 -o %t.tflite

// The module may name its target, and hold functions that nothing calls.
// CHECK-NOT: @unused
// CHECK: npu.program
module attributes {npu.target = #npu.target<accelerator = "ethos-u55-32">} {
  func.func private @unused(tensor<4xf32>)

  // No dimension of the hardware is this long.
  func.func @main(%x: tensor<1x100000xi8>) -> tensor<1x100000xi8> {
    %0 = tosa.clamp %x {min_val = 0 : i8, max_val = 9 : i8} : (tensor<1x100000xi8>) -> tensor<1x100000xi8>
    return %0 : tensor<1x100000xi8>
  }
}
