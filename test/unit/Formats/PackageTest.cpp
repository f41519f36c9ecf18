//===- PackageTest.cpp - Tests of the .clpkg format -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/Package.h"

#include "carina/Formats/PackageFile.h"

#include "gtest/gtest.h"

using namespace carina;

namespace {

Package makePackage() {
  PackageLaunch launch = {
      0,
      "scale",
      {4, 6},
      {2, 3},
      true,
      {PackageArgument::getArena(), PackageArgument::getConstants(),
       PackageArgument::getInt(-3), PackageArgument::getFloat(0.5f)},
      "block/mul",
      24};
  PackagePlan plan = {clpkg::DeviceClass::Gpu,
                      clpkg::Tier::Generic,
                      {"cl_khr_fp16"},
                      64,
                      128,
                      72,
                      {0},
                      {40},
                      {launch}};
  return {{{"in", ElementType::Int8, {4, 6}, {0.25f}, {-7}, 1, "image"}},
          {{"out", ElementType::Float32, {6}}},
          std::vector<uint8_t>(200, 9),
          {{"kernel void scale() {}", "-cl-mad-enable"}},
          {plan},
          {{"device", "driver", {0}, {1, 2, 3}}}};
}

template <typename T>
std::string getError(llvm::Expected<T> result) {
  return toString(result.takeError());
}

TEST(Package, SurvivesARoundTrip) {
  std::vector<uint8_t> file = cantFail(writePackage(makePackage()));
  EXPECT_TRUE(isPackage(file));
  EXPECT_EQ(cantFail(readPackage(file)), makePackage());
}

TEST(Package, PlacesItsStateLikeInputsAndOutputs) {
  Package package = makePackage();
  package.state = {{"memory", ElementType::Int16, {4}}};
  EXPECT_NE(getError(writePackage(package)).find("it places 1 of 2 inputs"),
            std::string::npos);
  package.plans[0].inputOffsets.push_back(24);
  package.plans[0].outputOffsets.push_back(32);
  EXPECT_EQ(cantFail(readPackage(cantFail(writePackage(package)))), package);
}

TEST(Package, HasItsConstantsInPlaceOnAPage) {
  std::vector<uint8_t> bytes = cantFail(writePackage(makePackage()));
  auto file = clpkg::File::open(bytes);
  ASSERT_TRUE(file);
  EXPECT_EQ(file->constants.data(), bytes.data() + 4096);
  EXPECT_EQ(file->constants.size(), 200u);
}

TEST(Package, RefusesEveryTruncation) {
  std::vector<uint8_t> file = cantFail(writePackage(makePackage()));
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_NE(getError(readPackage(llvm::ArrayRef(file).take_front(size)))
                  .find(size < 4 ? "not an OpenCL package" : "is truncated"),
              std::string::npos)
        << size;
}

TEST(Package, RefusesEveryChangedByte) {
  std::vector<uint8_t> file = cantFail(writePackage(makePackage()));
  for (uint8_t &byte : file) {
    byte ^= 0x10;
    EXPECT_NE(getError(readPackage(file)), "") << &byte - file.data();
    byte ^= 0x10;
  }
}

TEST(Package, RefusesAnotherVersion) {
  std::vector<uint8_t> file = cantFail(writePackage(makePackage()));
  file[offsetof(clpkg::Header, version)] = 99;
  EXPECT_EQ(
      getError(readPackage(file)),
      "the package has version 99, but only versions 2 and 3 can be read; "
      "compile the model again");
}

TEST(Package, ChecksAnIndexWhoseChecksumIsRight) {
  std::vector<uint8_t> original = cantFail(writePackage(makePackage()));
  clpkg::Header header;
  std::memcpy(&header, original.data(), sizeof(header));
  size_t refused = 0;
  for (size_t i = offsetof(clpkg::Header, indexBytes);
       i < sizeof(header) + header.indexBytes; ++i) {
    std::vector<uint8_t> file = original;
    file[i] ^= 0x80;
    uint64_t checksum = clpkg::computeChecksum(file);
    std::memcpy(&file[offsetof(clpkg::Header, checksum)], &checksum, 8);
    refused += !getError(readPackage(file)).empty();
  }
  // The rest are names, sources and padding.
  EXPECT_GT(refused, header.indexBytes / 3);
}

TEST(Package, RefusesPlansThatMakeNoSense) {
  auto expect = [](void (*spoil)(PackagePlan &), const std::string &message) {
    Package package = makePackage();
    spoil(package.plans[0]);
    EXPECT_EQ(getError(writePackage(package)),
              "the package is invalid: plan 0: " + message);
  };
  expect([](PackagePlan &plan) { plan.outputOffsets = {41}; },
         "output 0 lies outside the arena");
  expect([](PackagePlan &plan) { plan.inputOffsets = {~uint64_t{0}}; },
         "input 0 lies outside the arena");
  expect([](PackagePlan &plan) { plan.inputOffsets = {}; },
         "it places 0 of 1 inputs");
  expect([](PackagePlan &plan) { plan.constantsBytes = 73; },
         "its constants lie outside the file");
  expect([](PackagePlan &plan) { plan.launches[0].program = 1; },
         "launch of 'scale': there is no program 1");
  expect([](PackagePlan &plan) { plan.launches[0].localSize = {2, 4}; },
         "launch of 'scale': local size 4 does not divide global size 6");
  expect([](PackagePlan &plan) { plan.launches[0].globalSize = {}; },
         "launch of 'scale': it has 0 dimensions");
}

} // namespace
