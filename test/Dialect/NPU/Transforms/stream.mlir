// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --convert-tosa-to-npu --npu-pack-passes \
// RUN:   --npu-stream="input=true output=true" -o %t
// RUN: FileCheck %s --check-prefix=PASSES < %t
// RUN: carina-opt %t --npu-plan=optimise=Size --npu-form-cascades --npu-encode-weights --npu-bufferize -o %t.buffers
// RUN: FileCheck %s --check-prefix=BUFFERS < %t.buffers
// RUN: carina-opt %t.buffers --npu-allocate --npu-lower-to-commands | FileCheck %s --check-prefix=COMMANDS
// RUN: sed 's/until 8192/until 8193/' %t.buffers | not carina-opt 2>&1 | FileCheck %s --check-prefix=BEYOND
// RUN: not carina-opt %t --npu-plan=cascade=false 2>&1 | FileCheck %s --check-prefix=WHOLE

// PASSES:      npu.pass{{.*}}npu.streamed
// PASSES:      npu.pool<max>{{.*}}kernel = [2, 2]
// PASSES:      npu.pass{{.*}}npu.streamed

// BUFFERS:     %[[IN:.*]] = npu.input {{.*}} -> !npu.buffer<32x16x16xi8, arena, rolling
// BUFFERS:     npu.receive %[[IN]] until
// BUFFERS:     npu.compute<max_pool>
// BUFFERS:     npu.send %[[OUT:[0-9]+]] until
// BUFFERS:     npu.receive %[[IN]] until 8192
// BUFFERS:     npu.send %[[OUT]] until 2048
// BUFFERS:     npu.output %[[OUT]]

// COMMANDS:    npu.program() {{.*}}npu.receives = #npu.band<index = 0,
// COMMANDS:    npu.program() {{.*}} end = 8192>, npu.sends = #npu.band<{{.*}} end = 2048>

// BEYOND:      error: 'npu.receive' op expects a rolling buffer, and an end within its tensor
// WHOLE:       error: the model cannot be streamed: that takes cascades
func.func @main(%x: tensor<1x32x16x16xi8>) -> tensor<1x16x8x16xi8> {
  %y = tosa.max_pool2d %x {kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x32x16x16xi8>) -> tensor<1x16x8x16xi8>
  return %y : tensor<1x16x8x16xi8>
}
