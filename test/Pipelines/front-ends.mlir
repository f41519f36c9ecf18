// The registered pipelines take what `carina compile` does, to the same bytes.
// RUN: carina compile %s --target opencl -o %t.clpkg
// RUN: carina-opt %s --tosa-to-opencl-pipeline --mlir-print-debuginfo | carina-translate --emit-clpkg | cmp - %t.clpkg
// RUN: carina compile %s --target ethos-u55-128 -o %t.tflite
// RUN: carina-opt %s --tosa-to-ethosu-pipeline=accelerator=ethos-u55-128 | carina-translate --emit-ethosu | cmp - %t.tflite

// A layer is named by its kind, and by the call in the model's own source.
// RUN: FileCheck %s < %t.clpkg
// CHECK: reduce_sum at {{model}}.py:7 + abs, add at model.py:9

// RUN: not carina compile %s --target opencl --state x=0 -o %t.no 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not carina compile %s --target opencl --state 0=0 -o %t.no 2>&1 | FileCheck %s --check-prefix=TYPE
// NAME: the model has no input 'x' together with an output '0'
// TYPE: input 'input_0' is int32[1, 4], but output 'output_0' is int32[1, 1]

#sum = loc(callsite("/env/site-packages/torch/nn/modules/pooling.py":565:0 at "/home/model.py":7:0))
#rest = loc("/home/model.py":9:0)

func.func private @magnitude(%x: tensor<?x1xi32>) -> tensor<?x1xi32> {
  %0 = tosa.abs %x : (tensor<?x1xi32>) -> tensor<?x1xi32> loc(#rest)
  return %0 : tensor<?x1xi32>
}

func.func @main(%x: tensor<?x4xi32>) -> tensor<*xi32> {
  %one = arith.constant dense<1> : tensor<1x1xi32>
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<?x4xi32>) -> tensor<?x1xi32> loc(#sum)
  %1 = call @magnitude(%0) : (tensor<?x1xi32>) -> tensor<?x1xi32>
  %2 = tosa.add %1, %one : (tensor<?x1xi32>, tensor<1x1xi32>) -> tensor<?x1xi32> loc(#rest)
  %3 = tensor.cast %2 : tensor<?x1xi32> to tensor<*xi32>
  return %3 : tensor<*xi32>
}
