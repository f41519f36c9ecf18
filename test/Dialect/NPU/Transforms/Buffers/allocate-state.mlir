// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --convert-tosa-to-npu --npu-pack-passes --npu-plan \
// RUN:   --npu-form-cascades --npu-encode-weights --npu-bufferize --npu-allocate -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: carina-opt %t.mlir --npu-lower-to-commands | FileCheck %s --check-prefix=COMMANDS
// RUN: sed 's/state_offset = 128/state_offset = 64/' %t.mlir | not carina-opt --npu-lower-to-commands 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EDITED

// The state lies behind the input and the output, and is region 3.

// CHECK:    npu.state_offset = 128
// CHECK:    npu.input %arg1 at 128

// COMMANDS: IFM_REGION = 3
// COMMANDS: OFM_REGION = 3

// EDITED:   the state, and nothing else, must lie in the region at 'npu.state_offset'
func.func @main(%x: tensor<64xi8>, %last: tensor<64xi8> {carina.state})
    -> (tensor<64xi8>, tensor<64xi8> {carina.state}) {
  return %last, %x : tensor<64xi8>, tensor<64xi8>
}
