//===- SystemTest.cpp - Tests of system configurations --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/Accelerator.h"

#include "gtest/gtest.h"

using namespace carina::ethosu;

static const Accelerator &kU55 = *Accelerator::fromName("ethos-u55-128");
static const Accelerator &kU65 = *Accelerator::fromName("ethos-u65-256");
static const Accelerator &kU85 = *Accelerator::fromName("ethos-u85-256");

/// The error for a section [System_Config.Board] with `body` from line 2 on.
static std::string getError(const std::string &body) {
  ConfigFile file = {"board.ini", "[System_Config.Board]\n" + body};
  return toString(resolveSystem(kU55, "Board", "", file).takeError());
}

TEST(System, DefaultsDependOnTheProduct) {
  System u55 = cantFail(resolveSystem(kU55, "", ""));
  EXPECT_EQ(u55.coreClock, 500e6);
  EXPECT_EQ(u55.getMemory(Region::Constants),
            (Memory{MemoryKind::OffChipFlash, 0.125, 128, 64, 0, 2}));
  EXPECT_EQ(u55.getSramRegion(), Region::Arena);
  EXPECT_FALSE(u55.arenaCacheBytes);

  System u65 = cantFail(resolveSystem(kU65, "", ""));
  EXPECT_EQ(u65.getMemory(Region::Arena),
            (Memory{MemoryKind::Dram, 0.75, 128, 500, 250, 24, 12}));
  EXPECT_EQ(u65.getSramRegion(), Region::FastScratch);
  EXPECT_EQ(u65.arenaCacheBytes, 384 * 1024);
}

TEST(System, ReadsFilesAsPeopleTypeThem) {
  ConfigFile file = {"board.ini", "\xEF\xBB\xBF; A board\r\n"
                                  "[architecture]\r\n"
                                  "  macs=256\r\n"
                                  "[System_Config.Board] \r\n"
                                  "inherit=System_Config.Ethos_U65_Mid_End\r\n"
                                  "CORE_CLOCK = 400e6 ; Hz\r\n"
                                  "# Slow.\r\n"
                                  "\tDram_clock_scale: .25"};
  std::vector<std::string> warnings;
  System system = cantFail(resolveSystem(kU65, "Board", "", file, &warnings));
  EXPECT_EQ(system.coreClock, 400e6);
  EXPECT_EQ(system.ports[1],
            (Memory{MemoryKind::Dram, 0.25, 128, 500, 250, 12, 6}));
  EXPECT_EQ(warnings, std::vector<std::string>{
                          "board.ini:2: [architecture] is neither a system "
                          "configuration nor a memory mode"});
}

TEST(System, LaterFilesOverrideKeys) {
  ConfigFile files[] = {{"a.ini",
                         "[Memory_Mode.M]\ninherit=Memory_Mode.Sram_Only\n"
                         "arena_cache_size=100\n"},
                        {"b.ini", "[Memory_Mode.M]\narena_cache_size=200\n"}};
  System system = cantFail(resolveSystem(kU55, "", "M", files));
  EXPECT_EQ(system.arenaCacheBytes, 200);
  EXPECT_EQ(system.getPort(Region::Constants), 0);
}

TEST(System, AFileReplacesOnlyTheStandardSectionOfItsName) {
  ConfigFile file = {"a.ini", "[System_Config.Ethos_U55_Deep_Embedded]\n"
                              "Sram_read_latency=7\n"};
  std::vector<std::string> warnings;
  System own = cantFail(
      resolveSystem(kU55, "Ethos_U55_Deep_Embedded", "", file, &warnings));
  EXPECT_EQ(own.ports[1], (Memory{MemoryKind::Sram, 1, 1, 7, 0}));
  EXPECT_EQ(warnings.at(0), "a.ini:1: 'core_clock' is not set; assuming 1");
  EXPECT_EQ(cantFail(resolveSystem(kU55, "", "", file)),
            cantFail(resolveSystem(kU55, "", "")));
}

TEST(System, WarnsOfAnUnknownKey) {
  ConfigFile file{"a.ini", "[Memory_Mode.M]\ninherit=Memory_Mode.Shared_Sram\n"
                           "voltage=1"};
  std::vector<std::string> warnings;
  cantFail(resolveSystem(kU55, "", "M", file, &warnings));
  EXPECT_EQ(warnings,
            std::vector<std::string>{"a.ini:3: unknown key 'voltage'"});
}

TEST(System, NamesFileLineAndKeyOfAFault) {
  const std::pair<const char *, const char *> faults[] = {
      {"core_clock=-1", "'core_clock' must be a number above 0, but is '-1'"},
      {"core_clock=nan", "'core_clock' must be a number above 0, but is 'nan'"},
      {"core_clock=", "'core_clock' must be a number above 0, but is ''"},
      {"core_clock=1e30", "'core_clock' must be at most 2^40, but is '1e30'"},
      {"Sram_clock_scale=0",
       "'Sram_clock_scale' must be a number above 0, but is '0'"},
      {"Sram_clock_scale=0,5",
       "'Sram_clock_scale' must be a number above 0, but is '0,5'"},
      {"Sram_clock_scale=1e-99",
       "'Sram_clock_scale' must be at least 2^-40, but is '1e-99'"},
      {"Dram_burst_length=0",
       "'Dram_burst_length' must be a whole number above 0, but is '0'"},
      {"Dram_read_latency=1.5",
       "'Dram_read_latency' must be a whole number, 0 or more, but is '1.5'"},
      {"axi1_port=Flash", "'axi1_port' must be one of Sram, Dram, OnChipFlash, "
                          "OffChipFlash, but is 'Flash'"},
      {"Sram_max_reads=-1",
       "'Sram_max_reads' must be a whole number, 0 or more, but is '-1'"},
      {"inherit=Other",
       "'inherit' names [Other], but there is no such section"},
      {"inherit=System_Config.Board",
       "'inherit' goes round in a circle: System_Config.Board -> "
       "System_Config.Board"},
      {"core_clock", "expected 'key=value' or '[section]', but got "
                     "'core_clock'"},
      {"[Other", "the section header '[Other' does not end with ']'"},
      {"[System_Config.Board]",
       "section [System_Config.Board] was already opened at board.ini:1"}};
  for (auto [line, message] : faults)
    EXPECT_EQ(getError(line), std::string("board.ini:2: ") + message);
  EXPECT_EQ(getError("core_clock=1\nCore_Clock=2"),
            "board.ini:3: 'Core_Clock' was already set at board.ini:2");
  EXPECT_EQ(getError(std::string(1, '\0')), "board.ini: not a text file");
}

TEST(System, RefusesHalfATimingAdapter) {
  EXPECT_EQ(getError("Sram_beats_per_pulse=50"),
            "board.ini:1: a timing adapter needs 'Sram_pulse_on' above 0");
}

TEST(System, RefusesAnArenaInFlash) {
  std::string error =
      toString(resolveSystem(kU55, "", "Dedicated_Sram").takeError());
  EXPECT_TRUE(error.ends_with(
      "'arena_mem_area' of memory mode Dedicated_Sram must be Sram or Dram, "
      "but Ethos_U55_High_End_Embedded has OffChipFlash on Axi1"))
      << error;
}

/// A board that is Arm's usual U85 system, but for `body` from line 3 on.
static ConfigFile makeU85Board(const std::string &body) {
  return {"board.ini", "[System_Config.Board]\n"
                       "inherit=System_Config.Ethos_U85_SYS_DRAM_Mid\n" +
                           body};
}

TEST(System, RefusesPortsThatAU85CannotHave) {
  for (const char *count : {"0", "3", "4"}) {
    ConfigFile file = makeU85Board(std::string("Sram_ports_used=") + count);
    EXPECT_EQ(toString(resolveSystem(kU85, "Board", "", file).takeError()),
              std::string("board.ini:3: 'Sram_ports_used' of Board is ") +
                  count +
                  ", but ethos-u85-256 has 2 port(s) for axi0_port; it must "
                  "be 1 or 2");
    EXPECT_EQ(toString(resolveSystem(kU65, "Board", "", file).takeError()), "");
  }
  const Accelerator &largest = *Accelerator::fromName("ethos-u85-2048");
  auto takes = [](const Accelerator &npu, const char *body, const char *mode) {
    return !errorToBool(
        resolveSystem(npu, "Board", mode, makeU85Board(body)).takeError());
  };
  EXPECT_TRUE(takes(largest, "Sram_ports_used=4\nDram_ports_used=2", ""));
  EXPECT_FALSE(takes(largest, "Sram_ports_used=3", ""));
  EXPECT_FALSE(takes(kU85, "Dram_ports_used=2", ""));
  EXPECT_TRUE(takes(kU85, "Dram_ports_used=2", "Sram_Only"));
  EXPECT_TRUE(takes(kU85, "axi1_port=Sram", "Shared_Sram"));
}

TEST(System, FitsArmsLargestSystemToASmallU85) {
  ConfigFile file = {"a.ini", "[System_Config.Board]\n"
                              "inherit=System_Config.Ethos_U85_SYS_DRAM_High"};
  for (const char *name : {"Ethos_U85_SYS_DRAM_High", "Board"}) {
    std::vector<std::string> warnings;
    System system = cantFail(resolveSystem(kU85, name, "", file, &warnings));
    EXPECT_EQ(system.ports, cantFail(resolveSystem(kU85, "", "")).ports);
    EXPECT_EQ(warnings.size(), 2u);
    ConfigFile written = {"written.ini", formatAsConfig(system)};
    EXPECT_EQ(cantFail(resolveSystem(kU85, name, "", written)), system);
  }
}

TEST(System, RefusesOneForAnotherNpu) {
  ConfigFile file = {"a.ini", "[System_Config.Board]\n"
                              "inherit=System_Config.Ethos_U65_High_End\n"
                              "[System_Config.Ported]\n"
                              "inherit=System_Config.Board\n"
                              "Sram_ports_used=2\n"};
  EXPECT_EQ(toString(resolveSystem(kU85, "Board", "", file).takeError()),
            "a.ini:1: Board inherits from [System_Config.Ethos_U65_High_End], "
            "and so is a system for an Ethos-U65, not for ethos-u85-256, whose "
            "default is Ethos_U85_SYS_DRAM_Mid");
  std::vector<std::string> warnings;
  cantFail(resolveSystem(kU85, "Ported", "", file, &warnings));
  EXPECT_EQ(warnings, std::vector<std::string>{
                          "a.ini:3: 'Dram_ports_used' is not set, as in a "
                          "system for another NPU; assuming 1"});
  EXPECT_EQ(
      toString(resolveSystem(kU55, "Ethos_U85_SYS_DRAM_Mid", "").takeError()),
      "Ethos_U85_SYS_DRAM_Mid is a system for an Ethos-U85, not for "
      "ethos-u55-128, whose default is Ethos_U55_High_End_Embedded");

  file.text = "[System_Config.My_U55]\n";
  EXPECT_EQ(toString(resolveSystem(kU85, "", "", file).takeError()),
            "a.ini:1: [System_Config.My_U55] is a system for an Ethos-U55, and "
            "none of those given is for ethos-u85-256");
}

TEST(System, AU55TakesAnySystemOfAFile) {
  ConfigFile file = {"a.ini", "[System_Config.My_U85]\n"
                              "inherit=System_Config.Ethos_U65_High_End\n"};
  std::vector<std::string> warnings;
  cantFail(resolveSystem(kU55, "My_U85", "", file, &warnings));
  cantFail(resolveSystem(kU55, "Ethos_U65_High_End", "", file, &warnings));
  EXPECT_EQ(warnings,
            std::vector<std::string>{"a.ini:1: My_U85 is a system for an "
                                     "Ethos-U85, not for ethos-u55-128"});
}

TEST(System, ListsTheNamesThatItKnows) {
  EXPECT_EQ(toString(resolveSystem(kU55, "", "Shared").takeError()),
            "unknown memory mode 'Shared'; choose from Dedicated_Sram, "
            "Dedicated_Sram_256KB, Dedicated_Sram_384KB, Dedicated_Sram_512KB, "
            "Shared_Sram, Sram_Only");
}

TEST(System, ReadsBackWhatItWrites) {
  System system = cantFail(resolveSystem(kU65, "", ""));
  system.ports[1].clockScale = 1.0 / 3;
  system.ports[1].pulseOn = 320;
  system.ports[1].pulseOff = 80;
  system.ports[1].beatsPerPulse = 50;
  for (Memory second : {system.ports[1], system.ports[0]}) {
    system.ports[1] = second;
    ConfigFile file = {"written.ini", formatAsConfig(system)};
    EXPECT_EQ(
        cantFail(resolveSystem(kU65, system.name, system.memoryMode, file)),
        system);
  }
}
