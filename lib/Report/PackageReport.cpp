//===- PackageReport.cpp - What an OpenCL package holds -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Report/PackageReport.h"

#include "carina/Support/Locale.h"
#include "carina/Support/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <set>

using namespace carina;
using llvm::formatv;
using llvm::raw_ostream;
using llvm::StringRef;

static std::string getClassName(const PackagePlan &plan) {
  return StringRef(EnumNameDeviceClass(plan.deviceClass)).lower();
}

static std::string getTierName(const PackagePlan &plan) {
  return StringRef(EnumNameTier(plan.tier)).lower();
}

/// The class, or the family within it.
static std::string getDevicesName(const PackagePlan &plan) {
  return plan.family.empty() ? getClassName(plan) : makePrintable(plan.family);
}

static uint64_t getConstantBytes(const Package &package,
                                 const PackagePlan &plan) {
  return plan.constantsBytes.value_or(package.constants.size() -
                                      plan.constantsOffset);
}

static size_t countKernels(const PackagePlan &plan) {
  std::set<std::pair<uint32_t, StringRef>> kernels;
  for (const PackageLaunch &launch : plan.launches)
    kernels.emplace(launch.program, launch.kernel);
  return kernels.size();
}

static std::set<std::pair<StringRef, StringRef>>
getShippedDevices(const Package &package) {
  std::set<std::pair<StringRef, StringRef>> devices;
  for (const PackageBinary &binary : package.binaries)
    devices.emplace(binary.device, binary.driver);
  return devices;
}

static void printInterface(const Package &package,
                           const PackageFunction &function, raw_ostream &os) {
  auto print = [&](StringRef label, const TensorInfo &info) {
    os << label << makePrintable(info.name) << ": "
       << formatType(info.type, info.shape) << "\n";
  };
  if (!package.functions.empty())
    os << "Entry   " << makePrintable(function.name) << "\n";
  for (const TensorInfo &info : function.inputs)
    print("Input   ", info);
  for (uint32_t number : function.state)
    print("State   ", package.state[number]);
  for (const TensorInfo &info : function.outputs)
    print("Output  ", info);
}

static size_t countControl(const Package &package) {
  size_t count = 0;
  for (const PackageFunction &function : package.functions)
    for (const PackageStep &step : function.steps)
      count += step.kind != clpkg::StepKind::Call;
  return count;
}

/// Nothing if the package is only one function.
static std::string getPurpose(const Package &package, const PackagePlan &plan) {
  return package.functions.empty()
             ? ""
             : "  for " + makePrintable(package.functions[plan.function].name);
}

void carina::printPackageSummary(const Package &package, raw_ostream &os) {
  llvm::ListSeparator gap("\n");
  for (const PackageFunction &function : package.getFunctions())
    if (function.isEntry)
      printInterface(package, function, os << gap);
  if (size_t count = countControl(package))
    os << "\nThe host runs " << count << " WHILE or IF operator(s)\n";
  constexpr const char *row = "{0,-7} {1,-11} {2,8} {3,7} {4,11} {5,14}{6}\n";
  os << "\n"
     << formatv(row, "Device", "Tier", "Launches", "Kernels", "Arena bytes",
                "Constant bytes", "");
  for (const PackagePlan &plan : package.plans)
    os << formatv(row, getDevicesName(plan), getTierName(plan),
                  plan.launches.size(), countKernels(plan), plan.arenaBytes,
                  getConstantBytes(package, plan),
                  getPurpose(package, plan) +
                      (plan.extensions.empty()
                           ? ""
                           : "  needs " + llvm::join(plan.extensions, ", ")));
  for (auto [device, driver] : getShippedDevices(package))
    os << "\nBinaries for " << device << "\n  " << driver << "\n";
}

void carina::printPackageJson(const Package &package, raw_ostream &os) {
  using llvm::json::Array;
  using llvm::json::Object;
  Array plans, binaries;
  std::vector<PackageFunction> functions = package.getFunctions();
  std::vector<uint64_t> arenas(functions.size());
  for (const PackagePlan &plan : package.plans) {
    arenas[plan.function] = std::max(arenas[plan.function], plan.arenaBytes);
    plans.push_back(
        Object{{"function", toUtf8(functions[plan.function].name)},
               {"device_class", getClassName(plan)},
               {"family", toUtf8(plan.family)},
               {"tier", getTierName(plan)},
               {"extensions", Array(llvm::map_range(plan.extensions, toUtf8))},
               {"launches", plan.launches.size()},
               {"kernels", countKernels(plan)},
               {"arena_bytes", plan.arenaBytes},
               {"constant_bytes", getConstantBytes(package, plan)}});
  }
  for (auto [device, driver] : getShippedDevices(package))
    binaries.push_back(
        Object{{"device", toUtf8(device)}, {"driver", toUtf8(driver)}});
  // Cycles are an NPU's, and no operator of a package is left to the host.
  llvm::json::Value report = Object{
      {"version", 1},
      {"target", "opencl"},
      {"entries", Array(llvm::map_range(package.getEntryNames(), toUtf8))},
      {"control_operators", countControl(package)},
      {"arena_bytes", llvm::sum_of(arenas)},
      {"constant_bytes", package.constants.size()},
      {"cycles", nullptr},
      {"cpu_operators", 0},
      {"plans", std::move(plans)},
      {"binaries", std::move(binaries)}};
  os << formatv("{0:2}\n", report);
}

static std::string formatArgument(PackageArgument argument) {
  switch (argument.kind) {
  case clpkg::ArgumentKind::Arena:
    return "arena";
  case clpkg::ArgumentKind::Constants:
    return "constants";
  case clpkg::ArgumentKind::Int:
    return std::to_string(static_cast<int32_t>(argument.bits));
  case clpkg::ArgumentKind::Float:
    return formatv("{0:e8}f", std::bit_cast<float>(argument.bits));
  case clpkg::ArgumentKind::View:
    return formatv("view {0}", argument.bits);
  case clpkg::ArgumentKind::Local:
    return formatv("{0} local bytes", argument.bits);
  }
  llvm_unreachable("unknown kind of argument");
}

static void printLaunch(const PackageLaunch &launch, raw_ostream &os) {
  os << formatv("//   {0}({1}) global [{2}]", launch.kernel,
                llvm::map_range(launch.arguments, formatArgument),
                llvm::iterator_range(launch.globalSize));
  if (!launch.localSize.empty())
    os << formatv(" local [{0}]", llvm::iterator_range(launch.localSize));
  os << " for \"";
  llvm::printEscapedString(launch.operatorName, os);
  os << "\"\n";
  if (launch.activationBytes)
    os << formatv("//     program {0}: {1} products, on {2} bytes of the arena "
                  "and {3} of constants\n",
                  launch.program, launch.products, launch.activationBytes,
                  launch.constantBytes);
}

void carina::disassemble(const Package &package, raw_ostream &os) {
  ScopedCLocale locale;
  for (auto [index, program] : llvm::enumerate(package.programs))
    os << "// Program " << index << (program.options.empty() ? "" : ": ")
       << program.options << "\n"
       << StringRef(program.source).trim() << "\n\n";
  for (auto [index, function] : llvm::enumerate(package.functions)) {
    os << formatv("// Function {0}: {1}\n", index,
                  makePrintable(function.name));
    for (const PackageStep &step : function.steps)
      os << formatv("//   {0} functions [{1}] on values [{2}]\n",
                    EnumNameStepKind(step.kind),
                    llvm::iterator_range(step.callees),
                    llvm::iterator_range(step.operands));
  }
  for (auto [index, plan] : llvm::enumerate(package.plans)) {
    if (!package.functions.empty())
      os << "// Of function " << plan.function << ":\n";
    os << formatv("// Plan {0}: {1}, for {2}; an arena of {3} bytes with "
                  "inputs at [{4}] and outputs at [{5}]\n",
                  index, getTierName(plan), getDevicesName(plan),
                  plan.arenaBytes, llvm::iterator_range(plan.inputOffsets),
                  llvm::iterator_range(plan.outputOffsets));
    for (auto [number, view] : llvm::enumerate(plan.views))
      os << formatv(
          "//   view {0}: {1}{2}\n", number,
          view.isConstant
              ? "the constants"
              : formatv("{0} bytes at {1}", view.bytes, view.offset).str(),
          view.texel == clpkg::Texel::None
              ? ""
              : ", as an image of " +
                    StringRef(EnumNameTexel(view.texel)).lower());
    for (const PackageLaunch &launch : plan.launches)
      printLaunch(launch, os);
  }
}
