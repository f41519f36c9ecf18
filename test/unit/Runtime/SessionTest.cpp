//===- SessionTest.cpp - Tests of the C API on a device -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Scratch.h"
#include "carina-c/Runtime.h"
#include "carina/Formats/Package.h"
#include "carina/Support/Result.h"

#include <cmath>
#include <future>
#include <thread>

using namespace carina;
using clpkg::Tier;

namespace {

using Values = std::array<float, 4>;

/// Adds a launch, with its program, that sets the output to `expression`.
void addLaunch(Package &package, PackagePlan &plan, const std::string &name,
               const std::string &expression) {
  PackageProgram program = {concatenate(
      "kernel void ", name,
      "(global float *arena, global const float *weights, int out, float k) {"
      "  size_t i = get_global_id(0);"
      "  arena[out + i] = ",
      expression, "; }")};
  auto found = std::ranges::find(package.programs, program);
  plan.launches.push_back(
      {.program = static_cast<uint32_t>(found - package.programs.begin()),
       .kernel = name,
       .globalSize = {4},
       .localSize = {1},
       .arguments = {PackageArgument::getArena(),
                     PackageArgument::getConstants(),
                     PackageArgument::getInt(4), PackageArgument::getFloat(1)},
       .operatorName = "layer"});
  if (found == package.programs.end())
    package.programs.push_back(program);
}

PackagePlan &addPlan(Package &package, Tier tier) {
  return package.plans.emplace_back(PackagePlan{.tier = tier,
                                                .arenaBytes = 48,
                                                .inputOffsets = {0},
                                                .outputOffsets = {16}});
}

/// Computes `x * weights + steps`. The generic plan has two programs, and the
/// specialised one has a program more than there are steps.
Package makePackage(int steps = 1) {
  Package package = {{{"x", ElementType::Float32, {4}}},
                     {{"y", ElementType::Float32, {4}}}};
  auto weights = std::bit_cast<std::array<uint8_t, 16>>(Values{1, 2, 3, 4});
  package.constants.assign(weights.begin(), weights.end());
  for (Tier tier : {Tier::Generic, Tier::Specialised}) {
    PackagePlan &plan = addPlan(package, tier);
    bool isGeneric = tier == Tier::Generic;
    addLaunch(package, plan, isGeneric ? "scale" : "scale_4",
              "arena[i] * weights[i]");
    for (int i = 0; i < steps; ++i)
      addLaunch(package, plan, isGeneric ? "add" : concatenate("add_", i),
                "arena[out + i] + k");
  }
  return package;
}

Package makeOneKernel(const std::string &expression) {
  Package package = makePackage();
  package.plans.clear();
  addLaunch(package, addPlan(package, Tier::Specialised), "only", expression);
  return package;
}

constexpr Values kInput = {10, 20, 30, 40};

Values getExpected(float steps = 1) {
  return {10 + steps, 40 + steps, 90 + steps, 160 + steps};
}

std::string getMessage(CarinaError *error) {
  std::string message = error ? carinaErrorGetMessage(error) : "";
  carinaErrorDestroy(error);
  return message;
}

class SessionTest : public ScratchTest {
protected:
  void TearDown() override {
    close();
    ScratchTest::TearDown();
  }

  /// Replaces the session, as a new process would. Returns the error.
  std::string open(const Package &contents) {
    close();
    log.clear();
    file = cantFail(writePackage(contents));
    CarinaPackage *package = nullptr;
    if (CarinaError *error =
            carinaPackageOpenMemory(file.data(), file.size(), &package))
      return getMessage(error);
    options.cacheDirectory = cacheDirectory.c_str();
    options.logUserData = this;
    options.log = [](const char *message, void *test) {
      auto &self = *static_cast<SessionTest *>(test);
      self.log += concatenate(message, "\n");
      if (self.onLog)
        self.onLog(message);
    };
    CarinaError *error = carinaSessionCreate(package, &options, &session);
    carinaPackageDestroy(package);
    return getMessage(error);
  }

  void close() { carinaSessionDestroy(std::exchange(session, nullptr)); }

  std::string tryRun(Values &result, size_t inputBytes = sizeof(kInput)) {
    CarinaInput input = {kInput.data(), inputBytes};
    CarinaOutput output = {result.data(), sizeof(result)};
    return getMessage(carinaSessionRun(session, &input, 1, &output, 1));
  }

  Values run() {
    Values result = {};
    EXPECT_EQ(tryRun(result), "");
    return result;
  }

  std::string prepare() { return getMessage(carinaSessionPrepare(session)); }
  CarinaSessionStatus status() { return carinaSessionGetStatus(session); }

  Package makeWithBinaries() {
    Package package = makePackage();
    EXPECT_EQ(open(package), "");
    auto add = [](const uint32_t *programs, size_t count, const uint8_t *data,
                  size_t bytes, void *target) {
      static_cast<Package *>(target)->binaries.push_back(
          {"", "", {programs, programs + count}, {data, data + bytes}});
    };
    EXPECT_EQ(getMessage(carinaSessionExportBinaries(session, add, &package)),
              "");
    for (PackageBinary &binary : package.binaries) {
      binary.device = status().device.name;
      binary.driver = status().device.driver;
    }
    std::filesystem::remove_all(cacheDirectory);
    return package;
  }

  CarinaSessionOptions options = {};
  CarinaSession *session = nullptr;
  std::vector<uint8_t> file;
  /// To be read only while the session's thread is not running.
  std::string log;
  std::function<void(std::string_view)> onLog;
};

// Start-up

TEST_F(SessionTest, StartsGenericAndTurnsSpecialisedByItself) {
  ASSERT_EQ(open(makePackage()), "");
  EXPECT_TRUE(contains(log, "built 2 kernels from source"));
  EXPECT_EQ(run(), getExpected());
  EXPECT_EQ(status().tier, CarinaTierGeneric);
  for (int i = 0; i < 12000 && status().tier == CarinaTierGeneric; ++i) {
    ASSERT_EQ(run(), getExpected());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(status().tier, CarinaTierSpecialised);
  EXPECT_EQ(status().kernelsCompiled, 2u);
  EXPECT_EQ(status().kernelsCompiledLater, 2u);
}

TEST_F(SessionTest, StateOutlastsAChangeOfPlanUntilItIsReset) {
  // The output is also the next state, which is added to the input.
  Package package = makePackage();
  package.plans.clear();
  package.state = {{"sum", ElementType::Float32, {4}}};
  for (Tier tier : {Tier::Generic, Tier::Specialised}) {
    PackagePlan &plan = addPlan(package, tier);
    plan.inputOffsets.push_back(32);
    plan.outputOffsets.push_back(16);
    addLaunch(package, plan, EnumNameTier(tier), "arena[i] + arena[8 + i]");
  }
  options.fill = CarinaFillNan;
  ASSERT_EQ(open(package), "");
  EXPECT_EQ(run(), kInput);
  EXPECT_EQ(getMessage(carinaSessionPrepare(session)), "");
  EXPECT_EQ(run(), (Values{20, 40, 60, 80}));
  EXPECT_EQ(carinaSessionGetStatus(session).plan, 1U);
  carinaSessionReset(session);
  EXPECT_EQ(run(), kInput);
}

TEST_F(SessionTest, CompilesNothingWhenPrepared) {
  ASSERT_EQ(open(makePackage()), "");
  EXPECT_EQ(prepare(), "");
  ASSERT_EQ(open(makePackage()), "");
  EXPECT_EQ(run(), getExpected());
  EXPECT_EQ(prepare(), "");
  EXPECT_EQ(status().tier, CarinaTierSpecialised);
  EXPECT_EQ(status().kernelsCompiled + status().kernelsCompiledLater, 0u);
  EXPECT_EQ(status().programsFromCache, 2u);
  EXPECT_EQ(log, "");
}

TEST_F(SessionTest, StartsAnotherModelFromSomeOfTheGenericKernels) {
  options.tier = CarinaTierGeneric;
  ASSERT_EQ(open(makePackage()), "");
  run();
  options.tier = CarinaTierAuto;
  ASSERT_EQ(open(makePackage(/*steps=*/0)), "");
  EXPECT_EQ(run(), getExpected(0));
  EXPECT_EQ(status().tier, CarinaTierGeneric);
  EXPECT_EQ(status().kernelsCompiled, 0u);
}

TEST_F(SessionTest, ShortRunsEachTakeAStepUntilAllIsCached) {
  // A session caches its generic kernels, or else four of the six others.
  Package package = makePackage(/*steps=*/5);
  for (size_t atLeast : {2, 6, 8}) {
    ASSERT_EQ(open(package), "");
    EXPECT_EQ(run(), getExpected(5));
    close();
    EXPECT_GE(listCache(".clref").size(), atLeast);
  }
  ASSERT_EQ(open(package), "");
  EXPECT_EQ(status().tier, CarinaTierSpecialised);
  EXPECT_EQ(status().kernelsCompiled, 0u);
  EXPECT_EQ(run(), getExpected(5));
}

TEST_F(SessionTest, ClosesWithoutBuildingTheRest) {
  // The thread is held in its first step until the session is about to close,
  // and is slowed in later ones, so that it cannot finish before it is told.
  std::promise<void> isBuilding, isClosing;
  bool wasHeld = false;
  onLog = [&](std::string_view message) {
    if (message != "built 4 kernels from source")
      return;
    if (std::exchange(wasHeld, true))
      return std::this_thread::sleep_for(std::chrono::seconds(1));
    isBuilding.set_value();
    isClosing.get_future().wait();
  };
  ASSERT_EQ(open(makePackage(/*steps=*/40)), "");
  run();
  isBuilding.get_future().wait();
  EXPECT_EQ(run(), getExpected(40));
  isClosing.set_value();
  close();
  EXPECT_GE(listCache(".clref").size(), 2u + 4);
  EXPECT_LT(listCache(".clref").size(), 2u + 41);
}

TEST_F(SessionTest, UsesShippedBinaries) {
  ASSERT_EQ(open(makeWithBinaries()), "");
  EXPECT_EQ(run(), getExpected());
  EXPECT_EQ(status().tier, CarinaTierSpecialised);
  EXPECT_EQ(status().kernelsCompiled, 0u);
  EXPECT_EQ(status().programsFromPackage, 2u);
}

TEST_F(SessionTest, CompilesIfShippedBinariesDoNotSuit) {
  Package stale = makeWithBinaries(), refused = stale;
  stale.binaries[0].driver = "older";
  refused.binaries[0].data.assign(64, 0);
  options.disableCache = true;
  for (const auto &[package, reason] :
       {std::pair(stale, "binaries are for another device or driver"),
        std::pair(refused, "cannot load its binary: CL_INVALID_BINARY")}) {
    ASSERT_EQ(open(package), "");
    EXPECT_TRUE(contains(log, reason));
    EXPECT_EQ(run(), getExpected());
    EXPECT_EQ(status().programsFromPackage, 0u);
  }
}

TEST_F(SessionTest, MendsADamagedCache) {
  options.tier = CarinaTierGeneric;
  ASSERT_EQ(open(makePackage()), "");
  EXPECT_TRUE(
      contains(log, "cache miss for kernel 'add': it is not in the cache"));
  EXPECT_EQ(prepare(), "");
  std::filesystem::resize_file(listCache(".clbin").at(0), 500);

  ASSERT_EQ(open(makePackage()), "");
  EXPECT_TRUE(contains(log, "it is damaged"));
  EXPECT_EQ(run(), getExpected());
  ASSERT_EQ(open(makePackage()), "");
  EXPECT_EQ(status().kernelsCompiled, 0u);
}

TEST_F(SessionTest, SaysThatOptionsChanged) {
  Package package = makeOneKernel("arena[i] + OFFSET");
  for (int offset : {1, 2}) {
    package.programs.back().options = concatenate("-DOFFSET=", offset);
    ASSERT_EQ(open(package), "");
    EXPECT_EQ(run()[0], 10 + offset);
  }
  close();
  EXPECT_TRUE(contains(log, "the options '-DOFFSET=1', not '-DOFFSET=2'"));
}

TEST_F(SessionTest, RunsWithACacheThatCannotBeWritten) {
  write(cacheDirectory, "a file is in the way");
  ASSERT_EQ(open(makePackage()), "");
  EXPECT_EQ(prepare(), "");
  EXPECT_EQ(run(), getExpected());
  EXPECT_EQ(status().tier, CarinaTierSpecialised);
  EXPECT_TRUE(contains(log, "kernels will not be cached: cannot write"));
}

// Plans

TEST_F(SessionTest, BuildsProgramsApartIfTheirNamesClash) {
  Package package = makeOneKernel("arena[i]");
  addLaunch(package, package.plans[0], "only", "arena[out + i] * 2");
  ASSERT_EQ(open(package), "");
  EXPECT_EQ(run(), (Values{20, 40, 60, 80}));
}

TEST_F(SessionTest, StaysGenericIfSpecialisedKernelsDoNotBuild) {
  Package package = makePackage();
  package.programs.back().source += " nonsense";
  ASSERT_EQ(open(package), "");
  run();
  std::string error = prepare();
  EXPECT_TRUE(
      contains(error, "cannot build kernel 'add_0': CL_BUILD_PROGRAM_FAILURE"));
  EXPECT_TRUE(contains(error, "nonsense"));
  EXPECT_EQ(run(), getExpected());
  EXPECT_EQ(status().tier, CarinaTierGeneric);
}

TEST_F(SessionTest, ChoosesPlansByClassAndExtensions) {
  Package package = makeOneKernel("1");
  package.plans[0].extensions = {"cl_carina_unknown"};
  EXPECT_TRUE(contains(open(package), "the package needs cl_carina_unknown"));

  addLaunch(package, addPlan(package, Tier::Specialised), "gpu", "2");
  package.plans.back().deviceClass = clpkg::DeviceClass::Gpu;
  ASSERT_EQ(open(package), "");
  EXPECT_EQ(run()[0], 2);
  options.deviceClass = CarinaDeviceClassCpu;
  EXPECT_EQ(open(package),
            "the package has no plan for the device class 'cpu'");

  addLaunch(package, addPlan(package, Tier::Specialised), "cpu", "3");
  package.plans.back().deviceClass = clpkg::DeviceClass::Cpu;
  ASSERT_EQ(open(package), "");
  EXPECT_EQ(run()[0], 3);
  options.tier = CarinaTierGeneric;
  EXPECT_EQ(open(package), "the package has no generic plan");
}

TEST_F(SessionTest, KeepsToTheWorkGroupLimit) {
  constexpr uint32_t huge = 1 << 20;
  Package package = makeOneKernel("get_local_size(1)");
  PackageLaunch &launch = package.plans[0].launches[0];
  launch.globalSize = {4, huge};
  launch.localSize = {1, huge};
  ASSERT_EQ(open(package), "");
  float size = run()[0];
  EXPECT_TRUE(size > 1 && size < huge) << size;

  launch.needsLocalSize = true;
  EXPECT_TRUE(contains(open(package),
                       "kernel 'only' of 'layer' needs a larger work-group"));
  addLaunch(package, addPlan(package, Tier::Specialised), "fallback", "7");
  ASSERT_EQ(open(package), "");
  EXPECT_EQ(run()[0], 7);
}

TEST_F(SessionTest, GivesEachPlanItsOwnConstants) {
  Package package = makePackage();
  package.constants.insert(package.constants.begin(), 128, 0);
  package.plans[1].constantsOffset = 128;
  ASSERT_EQ(open(package), "");
  EXPECT_EQ(run(), (Values{1, 1, 1, 1}));
  EXPECT_EQ(prepare(), "");
  EXPECT_EQ(run(), getExpected());
}

// Running

TEST_F(SessionTest, FillsTheArena) {
  Package package = makeOneKernel("arena[8 + i]");
  options.fill = CarinaFillNan;
  ASSERT_EQ(open(package), "");
  EXPECT_TRUE(std::isnan(run()[3]));
  options.fill = CarinaFillNoise;
  ASSERT_EQ(open(package), "");
  auto bits = std::bit_cast<std::array<uint32_t, 4>>(run());
  EXPECT_NE(bits[0], bits[1]);
}

TEST_F(SessionTest, NamesErrors) {
  Package package = makeOneKernel("1");
  ASSERT_EQ(open(package), "");
  Values result;
  EXPECT_EQ(tryRun(result, 12), "input 'x' must have 16 bytes, but has 12");
  EXPECT_EQ(getMessage(carinaSessionRun(session, nullptr, 0, nullptr, 0)),
            "the package has 1 inputs, but 0 are given");

  package.plans[0].launches[0].arguments.pop_back();
  ASSERT_EQ(open(package), "");
  EXPECT_EQ(tryRun(result),
            "cannot launch kernel 'only' of 'layer': CL_INVALID_KERNEL_ARGS");
  package.plans[0].launches[0].kernel = "absent";
  EXPECT_EQ(open(package),
            "cannot create kernel 'absent' of 'layer': CL_INVALID_KERNEL_NAME");
  package.plans[0].arenaBytes = uint64_t{1} << 60;
  EXPECT_TRUE(
      contains(open(package), "bytes for the arena: CL_INVALID_BUFFER_SIZE"));
}

} // namespace
