// DEFINE: %{plan} = carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-pack-passes

// The input takes 8 KiB, the map in the middle 64 and the result 16. One output
// row reads three of the middle's rows of 2 KiB, so a cascade needs 30 KiB.
// RUN: %{plan} --npu-plan="sram-limit=30720 overlap=false" | FileCheck %s --check-prefix=CASCADE
// CASCADE: npu.sram_budget = 30720
// CASCADE: npu.pass{{.*}}storage<layout = nhcwb16, rolling = 3>
// CASCADE: npu.pass{{.*}}, stripe = 1>{{.*}}storage<>

// RUN: %{plan} --npu-plan="sram-limit=30720 overlap=false" --remarks-filter=npu-plan 2>&1 | FileCheck %s --check-prefix=REMARKS
// REMARKS: remark: [Passed] Cascade | Category:npu-plan | rolling_rows=3
// REMARKS: remark: [Passed] Stripes {{.*}}stripe=1
// REMARKS: remark: [Analysis] Budget {{.*}}sram_bytes=30720

// RUN: not %{plan} --npu-plan="sram-limit=30719 overlap=false" 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: error: the model does not fit in 30719 bytes of SRAM; the smallest limit that it fits is 30720 bytes
// LIMIT: note: 16384 bytes are alive at the peak for this result, 'tensor<16x16x64xi8>'
// LIMIT: note: 8192 bytes are alive at the peak for input 0, 'tensor<32x32x8xi8>'
// LIMIT: note: 6144 bytes are alive at the peak for 3 row(s) of this result, 'tensor<32x32x64xi8>'

// RUN: %{plan} --npu-plan=optimise=Size | FileCheck %s --check-prefix=SIZE
// SIZE: rolling =

// Whole, the pool needs 64 + 16 KiB.
// RUN: %{plan} --npu-plan="optimise=Size cascade=false" | FileCheck %s --check-prefix=WHOLE --implicit-check-not=rolling --implicit-check-not=stripe
// WHOLE: npu.sram_budget = 81920
// RUN: not %{plan} --npu-plan="sram-limit=30720 cascade=false" 2>&1 | FileCheck %s --check-prefix=WHOLE-LIMIT
// WHOLE-LIMIT: the smallest limit that it fits is 81920 bytes

// A memory mode's size is only a wish.
// RUN: carina-opt %s --npu-set-target="accelerator=ethos-u55-128 config=%S/../../Inputs/board.ini memory-mode=Tight" --npu-pack-passes --npu-plan=overlap=false 2>&1 | FileCheck %s --check-prefix=WISH
// WISH: warning: the model needs 30720 bytes of SRAM, more than the arena_cache_size of 20000

// A dedicated SRAM meets any limit, since everything can go to the arena.
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u65-256 --npu-pack-passes --npu-plan="sram-limit=0 overlap=false" | FileCheck %s --check-prefix=SPILLED --implicit-check-not=fast_scratch --implicit-check-not=buffering
// SPILLED: npu.sram_budget = 0
// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u65-256 --npu-pack-passes --npu-plan | FileCheck %s --check-prefix=DEDICATED
// DEDICATED: npu.pass{{.*}}storage<space = fast_scratch
// DEDICATED: npu.pass{{.*}}storage<>

func.func @main(%x: tensor<32x32x8xi8>) -> tensor<16x16x64xi8> {
  %0 = npu.conv %x <> weights(dense<1> : tensor<64x1x1x8xi8>) bias(dense<0> : tensor<64xi32>) : tensor<32x32x8xi8> -> tensor<32x32x64xi32>
  %1 = npu.rescale %0 by [1] shift [3] : tensor<32x32x64xi32> -> tensor<32x32x64xi8>
  %2 = npu.pool<max> %1 <kernel = [3, 3], stride = [2, 2], pad = [0, 1, 0, 1]> : tensor<32x32x64xi8> -> tensor<16x16x64xi8>
  return %2 : tensor<16x16x64xi8>
}
