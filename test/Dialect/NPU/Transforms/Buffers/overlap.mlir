// DEFINE: %{plan} = carina-opt %s --npu-set-target="accelerator=ethos-u55-128 memory-mode=Sram_Only" --npu-pack-passes
// DEFINE: %{buffers} = --npu-form-cascades --npu-encode-weights --npu-bufferize --npu-allocate

// Each map has 32 rows of 512 bytes. A stripe of one row reads the rows above and
// below it, so a result must stay two rows clear of its input.
// RUN: %{plan} --npu-plan=sram-limit=17408 | FileCheck %s
// CHECK: npu.sram_budget = 17408
// CHECK: npu.pass{{.*}}stripe = 1, overwrites = 0, overlap = 15360>
// CHECK: npu.pass{{.*}}stripe = 1, overwrites = 0, overlap = 15360, upward = true>

// The second result moves back up, so two layers need no more than one.
// RUN: %{plan} --npu-plan=sram-limit=17408 %{buffers} -o %t
// RUN: FileCheck %s --check-prefix=BUFFERS < %t
// BUFFERS: %[[IN:.*]] = npu.input %arg0 at 1024
// BUFFERS: %[[MIDDLE:.*]] = npu.alloc at 0 overlaps(%[[IN]] : {{.*}}) by 15360
// BUFFERS: npu.alloc at 1024 overlaps(%[[MIDDLE]] : {{.*}}) by -15360

// One row more is caught by the check that follows the stripes.
// RUN: sed 's/npu.alloc at 0 \(.*\) by 15360/npu.alloc at 512 \1 by 15872/; s/npu.alloc at 1024 /npu.alloc at 1536 /' %t \
// RUN:   | not carina-opt --npu-insert-waits 2>&1 | FileCheck %s --check-prefix=UNSAFE
// UNSAFE: error: this reads bytes that an overlapping buffer has overwritten

// RUN: sed 's/by 15360/by 20000/' %t | not carina-opt 2>&1 | FileCheck %s --check-prefix=TOO-MUCH
// TOO-MUCH: can overlap only a whole buffer of its space, by at most its size

// RUN: not %{plan} --npu-plan=sram-limit=17407 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: the smallest limit that it fits is 17408 bytes
// RUN: not %{plan} --npu-plan="sram-limit=17408 overlap=false" 2>&1 | FileCheck %s --check-prefix=APART
// APART: the smallest limit that it fits is 32768 bytes

!map = tensor<32x32x16xi8>

func.func @main(%x: !map) -> !map {
  %0 = npu.pool<max> %x <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !map
  %1 = npu.pool<max> %0 <kernel = [3, 3], pad = [1, 1, 1, 1]> : !map -> !map
  return %1 : !map
}
