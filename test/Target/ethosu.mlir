// RUN: rm -rf %t && mkdir %t && carina-translate %s --emit-ethosu -o %t/model.tflite

// A command is its opcode, with 0x4000 if a data word follows, and a parameter.
// RUN: od -An -v -w65536 -tx4 %t/model.tflite | FileCheck %s --check-prefix=WORDS
// WORDS: 00000130 00010131 00004030 00000010 00004031 00000020 00004032 00000010 00000010 001f4024
// WORDS-SAME: 40000000 ffff0000

// RUN: %tflite --json --raw-binary -o %t/json %schema -- %t/model.tflite
// RUN: FileCheck %s --check-prefix=FILE < %t/json/model.json
// FILE: custom_code: "ethos-u"
// FILE-DAG: name: "microphone"
// FILE-DAG: name: "output_0"
// FILE: name: "OfflineMemoryAllocation"

// The transfer copies the last four constants to the result.
// RUN: carina run %t/model.tflite --seed 0 --output-dir %t/results
// RUN: python3 %S/../Interpreter/TOSA/Inputs/print_outputs.py %t/results | FileCheck %s --check-prefix=RESULT
// RESULT: 5 6 7 -8

module attributes {npu.target = #npu.target<accelerator = "ethos-u55-128">} {
  func.func @main(%x: tensor<16xi8> {carina.name = "microphone"}) -> tensor<4xi32> {
    %0 = npu.program(%x) at [0] to [32] arena 48 constants(dense<[1, 2, 3, 4, 5, 6, 7, -8]> : tensor<8xi32>) : (tensor<16xi8>) -> tensor<4xi32> {
      npu.issue DMA0_SRC_REGION = 0, DMA0_DST_REGION = 1, DMA0_SRC = 16, DMA0_DST = 32, DMA0_LEN = 16, DMA_START = 0
      npu.issue OFM_SCALE = 1073741824 [31], STOP = 65535
    }
    return %0 : tensor<4xi32>
  }
}
