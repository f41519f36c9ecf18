//===- DeviceTest.cpp - Tests of choosing and fitting a device ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Runtime/Device.h"

#include "gtest/gtest.h"

using namespace carina;
using namespace carina::runtime;

namespace {

TEST(Device, IsChosenByNumberClassOrName) {
  std::vector<Device> devices = {
      {.name = "Cortex-A76", .deviceClass = clpkg::DeviceClass::Cpu},
      {.name = "Mali-G610"},
      {.name = "Adreno 740"}};
  auto choose = [&](const char *wanted) {
    auto device = chooseDevice(devices, wanted);
    return device ? device->name : device.getFailure().message;
  };
  EXPECT_EQ(choose(""), "Mali-G610");
  EXPECT_EQ(choose("CPU"), "Cortex-A76");
  EXPECT_EQ(choose("2"), "Adreno 740");
  EXPECT_EQ(choose("adreno"), "Adreno 740");
  devices.resize(1);
  EXPECT_EQ(choose(""), "Cortex-A76");
  EXPECT_EQ(choose("7"),
            "no OpenCL device matches '7'; the devices are\n  0: Cortex-A76");
}

TEST(Device, MatchesWholeExtensionNames) {
  Device device = {.extensions = "cl_khr_fp16 cl_khr_fp64"};
  EXPECT_TRUE(device.hasExtension("cl_khr_fp16"));
  EXPECT_TRUE(device.hasExtension("cl_khr_fp64"));
  EXPECT_FALSE(device.hasExtension("cl_khr_fp"));
}

TEST(Device, ShrinksWorkGroupsToDivisors) {
  using Sizes = std::vector<size_t>;
  EXPECT_EQ(fitLocalSize({8, 4, 2}, {64, 64, 64}, 64), (Sizes{8, 4, 2}));
  EXPECT_EQ(fitLocalSize({8, 4, 2}, {64, 64, 64}, 16), (Sizes{8, 2, 1}));
  EXPECT_EQ(fitLocalSize({12, 9}, {5, 4, 1}, 256), (Sizes{4, 3}));
  EXPECT_EQ(fitLocalSize({7, 2}, {64, 64, 64}, 0), (Sizes{1, 1}));
}

} // namespace
