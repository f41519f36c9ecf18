//===- Boards.cpp - Systems that can be bought ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// docs/systems.md says where each figure was published.
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/Boards.h"

using namespace carina;

llvm::ArrayRef<ethosu::Board> ethosu::getBoards() {
  static constexpr Board kBoards[] = {
      {"alif-he", "ethos-u55-128", "Alif_HE", "Shared_Sram"},
      {"alif-hp", "ethos-u55-256", "Alif_HP", "Shared_Sram"},
      {"corstone-300", "ethos-u55-128", "Corstone_300", "Shared_Sram"},
      {"corstone-320", "ethos-u85-256", "Ethos_U85_SYS_DRAM_Low",
       "Dedicated_Sram_384KB"},
      {"himax-we2", "ethos-u55-64", "Himax_WE2", "Shared_Sram"},
      {"imx93", "ethos-u65-256", "Ethos_U65_High_End", "Dedicated_Sram_384KB"},
      {"ra8p1", "ethos-u55-256", "Renesas_RA8P1", "Shared_Sram"}};
  return kBoards;
}

llvm::StringRef ethosu::getBoardsConfig() {
  return R"(
[System_Config.Alif_HE]
inherit=System_Config.Ethos_U55_High_End_Embedded
core_clock=160e6
Sram_read_latency=13
Sram_write_latency=13
OffChipFlash_clock_scale=0.303
OffChipFlash_read_latency=24

[System_Config.Alif_HP]
inherit=System_Config.Ethos_U55_High_End_Embedded
core_clock=400e6
Sram_clock_scale=0.762
Sram_read_latency=29
Sram_write_latency=29
OffChipFlash_clock_scale=0.121
OffChipFlash_read_latency=60

[System_Config.Corstone_300]
inherit=System_Config.Ethos_U55_High_End_Embedded
Sram_max_reads=8
Sram_max_writes=8
Sram_pulse_on=3999
Sram_pulse_off=1
Sram_beats_per_pulse=4000
OffChipFlash_pulse_on=320
OffChipFlash_pulse_off=80
OffChipFlash_beats_per_pulse=50

[System_Config.Himax_WE2]
inherit=System_Config.Ethos_U55_High_End_Embedded
core_clock=400e6
Sram_read_latency=16
Sram_write_latency=16
OffChipFlash_clock_scale=0.015625

[System_Config.Renesas_RA8P1]
inherit=System_Config.Ethos_U55_High_End_Embedded
Sram_clock_scale=0.465
OffChipFlash_clock_scale=0.465
)";
}
