// RUN: carina-opt %s --npu-set-target | FileCheck %s --check-prefix=KEPT
// KEPT: #npu.target<accelerator = "ethos-u55-32">
// KEPT: npu.ir_version = 1

// RUN: carina-opt %s --npu-set-target=accelerator=ethos-u55-128 | FileCheck %s --check-prefix=DEFAULTS
// DEFAULTS: #npu.target<accelerator = "ethos-u55-128", system_config = "Ethos_U55_High_End_Embedded", memory_mode = "Shared_Sram">

// RUN: carina-opt %s --npu-set-target="accelerator=ethos-u65-512 system-config=Ethos_U65_Mid_End memory-mode=Sram_Only" | FileCheck %s --check-prefix=NAMED
// NAMED: #npu.target<accelerator = "ethos-u65-512", system_config = "Ethos_U65_Mid_End", memory_mode = "Sram_Only">

// The IR carries what a file said, so that later passes don't need the file.
// RUN: carina-opt %s --npu-set-target="accelerator=ethos-u55-128 config=%S/../Inputs/board.ini memory-mode=Tight" | carina-opt | FileCheck %s --check-prefix=FILE
// FILE: memory_mode = "Tight", config = "{{.*}}arena_cache_size=20000

// RUN: carina-opt %s --npu-set-target=memory-mode=Sram_Only | FileCheck %s --check-prefix=MERGED
// MERGED: #npu.target<accelerator = "ethos-u55-32", system_config = "Ethos_U55_High_End_Embedded", memory_mode = "Sram_Only">

// RUN: carina-opt %s --npu-set-target="cpu-tensor-alignment=64 separate-io-regions resource-variables" | FileCheck %s --check-prefix=INTERFACE
// INTERFACE: @main() attributes {npu.resource_variables, npu.separate_io = array<i64>, npu.tensor_alignment = 64 : i64}

// RUN: echo | not carina-opt --npu-set-target 2>&1 | FileCheck %s --check-prefix=NEEDED
// NEEDED: error: the 'accelerator' option is needed

// RUN: not carina-opt %s --npu-set-target=accelerator=ethos-u55-100 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown accelerator 'ethos-u55-100'

// RUN: not carina-opt %s --npu-set-target="accelerator=ethos-u55-128 config=missing.ini" 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: error: {{.*}}missing.ini

// RUN: not carina-opt %s --npu-set-target="accelerator=ethos-u55-128 memory-mode=Tight" 2>&1 | FileCheck %s --check-prefix=MODE
// MODE: error: {{.*}}'Tight'

module attributes {npu.target = #npu.target<accelerator = "ethos-u55-32">} {
  func.func private @main()
}
