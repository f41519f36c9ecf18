// RUN: carina-opt %s --convert-tosa-to-clgpu -o %t.mlir
// RUN: FileCheck %s --check-prefix=LAYERS < %t.mlir
// LAYERS: func.func @main{{.*}} attributes {clgpu.ir_version = 1 : i64}

// IR that has no version opens too, and gets one.
// DEFINE: %{plan} = carina-opt --clgpu-create-plans | FileCheck %s --implicit-check-not=ir_version
// RUN: cat %t.mlir | %{plan}
// RUN: sed 's/attributes {clgpu.ir_version = 1 : i64}//' %t.mlir | %{plan}
// RUN: carina-opt %s --tosa-to-opencl-pipeline --emit-bytecode | carina-opt | FileCheck %s --implicit-check-not=ir_version
// CHECK: module attributes {clgpu.ir_version = 1 : i64}

// RUN: sed 's/ir_version = 1/ir_version = 2/' %t.mlir | not carina-opt 2>&1 | FileCheck %s --check-prefix=NEWER
// RUN: carina-opt %s --tosa-to-opencl-pipeline | sed 's/ir_version = 1/ir_version = 2/' \
// RUN:   | not carina-translate --emit-clpkg -o %t.clpkg 2>&1 | FileCheck %s --check-prefix=NEWER
// NEWER: error: this IR has version 2 : i64 of the clgpu dialect, but only 1 is known

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
