//===- Options.cpp - Options by name --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Compile.h"

#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace carina;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

Expected<std::vector<ethosu::ConfigFile>> SystemChoice::readConfigs() const {
  std::vector<ethosu::ConfigFile> files;
  for (const std::string &path : configs) {
    if (path == "Arm/vela.ini" && !llvm::sys::fs::exists(path))
      continue;
    auto bytes = readFile(path);
    if (!bytes)
      return bytes.takeError();
    files.push_back({path, llvm::toStringRef(*bytes).str()});
  }
  return files;
}

Expected<ethosu::System>
SystemChoice::resolve(const ethosu::Accelerator &accelerator,
                      const MessageHandler &handler,
                      const std::optional<ethosu::System> &recorded) const {
  auto files = readConfigs();
  if (!files)
    return files.takeError();
  StringRef config = systemConfig, mode = memoryMode;
  if (recorded && config.empty() && mode.empty() && files->empty())
    return *recorded;
  if (recorded) {
    config = config.empty() ? recorded->name : config;
    mode = mode.empty() ? recorded->memoryMode : mode;
  }
  std::vector<std::string> warnings;
  auto system = resolveSystem(accelerator, config, mode, *files, &warnings);
  for (const std::string &warning : warnings)
    handler({mlir::DiagnosticSeverity::Warning, warning});
  return system;
}

Expected<InputShape> carina::parseInputShape(StringRef text) {
  InputShape result;
  StringRef sizes = text;
  if (text.contains('=')) {
    result.name = text.rsplit('=').first;
    sizes = text.rsplit('=').second;
  }
  do {
    int32_t size = 0;
    if (sizes.consumeInteger(10, size) || size < 1)
      break;
    result.shape.push_back(size);
    if (sizes.empty())
      return result;
  } while (sizes.consume_front("x") || sizes.consume_front(","));
  return makeError("'{0}' is no shape such as image=1x96x96x3", text);
}

/// The most that an .ini file may name. More means as much: no bound.
constexpr uint64_t kMaxBytes = uint64_t(1) << 40;

namespace {
/// One option and its value, to be read as some type.
struct Setting {
  template <typename T>
  Error choose(T &result, const llvm::cl::ValuesClass &values) {
    choices.clear();
    values.apply(*this);
    for (auto [spelling, number] : choices) {
      if (spelling == value) {
        result = static_cast<T>(number);
        return Error::success();
      }
    }
    return refuse("one of " +
                  llvm::join(llvm::make_first_range(choices), ", "));
  }
  Error count(std::optional<int64_t> &result) const {
    uint64_t number = 0;
    if (value.getAsInteger(10, number))
      return refuse("a number of bytes");
    result = std::min<uint64_t>(number, kMaxBytes);
    return Error::success();
  }
  Error flag(bool &result, bool meaning) const {
    result = meaning;
    return value.empty() ? Error::success() : refuse("given without a value");
  }
  Error refuse(StringRef expected) const {
    return makeError("--{0} must be {1}, but is '{2}'", name, expected, value);
  }

  // `ValuesClass` hands its values to whatever looks like an option.
  Setting &getParser() { return *this; }
  void addLiteralOption(StringRef spelling, int number, StringRef) {
    choices.emplace_back(spelling, number);
  }

  StringRef name, value;
  llvm::SmallVector<std::pair<StringRef, int>> choices;
};
} // namespace

static Error setTarget(CompileOptions &options, StringRef name) {
  options.isOpenCL = name == CompileOptions::kOpenCL;
  options.accelerator = ethosu::Accelerator::fromName(name);
  if (options.isOpenCL || options.accelerator)
    return Error::success();
  auto names = llvm::map_range(ethosu::Accelerator::all(),
                               [](auto *known) { return known->name; });
  return makeError("{0} '{1}'; the targets are {2}, {3}",
                   name.starts_with("ethos-u85")
                       ? "Ethos-U85 is not supported, so there is no target"
                       : "unknown target",
                   name, llvm::join(names, ", "), CompileOptions::kOpenCL);
}

static Error ignoreOperators(CompileOptions &options, StringRef list) {
  for (StringRef word : llvm::split(list, ',')) {
    std::string name = word.trim().upper();
    if (name.empty())
      continue;
    if (llvm::none_of(tflite::EnumValuesBuiltinOperator(), [&](auto code) {
          return name == tflite::EnumNameBuiltinOperator(code);
        }))
      return makeError("--ignore-ops names '{0}', which is no TFLite operator",
                       word);
    options.ignoredOperators.push_back(name);
  }
  return Error::success();
}

/// Nothing if there is no such option.
static std::optional<Error> setForEthosU(CompileOptions &options,
                                         Setting setting) {
  StringRef name = setting.name, value = setting.value;
  npu::PlannerOptions &planner = options.planner;
  if (name == "config") {
    options.system.configs.push_back(value.str());
    return Error::success();
  }
  if (name == "system-config" || name == "memory-mode") {
    (name == "memory-mode" ? options.system.memoryMode
                           : options.system.systemConfig) = value;
    return Error::success();
  }
  if (name == "optimise")
    return setting.choose(planner.objective, npu::getObjectiveValues());
  if (name == "sram-limit")
    return setting.count(planner.sramLimit);
  if (name == "arena-cache-size")
    return setting.count(options.arenaCacheBytes);
  if (name == "ignore-ops")
    return ignoreOperators(options, value);
  if (name == "cpu-tensor-alignment") {
    int64_t &bytes = options.tensorAlignment;
    if (value.getAsInteger(10, bytes) || bytes < ethosu::kAlignment ||
        bytes > ethosu::kMaxTensorAlignment || !llvm::isPowerOf2_64(bytes))
      return setting.refuse("a power of two from 16 to 65536");
    return Error::success();
  }
  if (name == "cop-format")
    return setting.choose(
        options.payloadVersion,
        llvm::cl::values(clEnumValN(1, "COP1", ""), clEnumValN(2, "COP2", "")));
  if (name == "output-format")
    return setting.choose(
        options.format,
        llvm::cl::values(clEnumValN(OutputFormat::TFLite, "tflite", ""),
                         clEnumValN(OutputFormat::Raw, "raw", ""),
                         clEnumValN(OutputFormat::C, "c", "")));
  for (auto [flag, field] :
       {std::pair("no-cascades", &planner.cascade),
        {"no-overlap", &planner.overlap},
        {"no-double-buffering", &planner.doubleBuffer},
        {"no-scale-promotion", &planner.promoteScales},
        {"separate-io-regions", &options.separatesIo},
        {"resource-variables", &options.usesResourceVariables},
        {"explore", &options.explores},
        {"debug-info", &options.hasDebugInfo}})
    if (name == flag)
      return setting.flag(*field, !name.starts_with("no-"));
  return std::nullopt;
}

static std::optional<Error> setForOpenCL(OpenCLOptions &options,
                                         Setting setting) {
  if (setting.name == "precision")
    return setting.choose(options.precision, getPrecisionValues());
  if (setting.name == "device-class")
    return setting.choose(options.deviceClasses,
                          clgpu::getDeviceClassesValues());
  if (setting.name == "transposed-method")
    return setting.choose(options.transposed,
                          clgpu::getTransposedMethodValues());
  if (setting.name == "tiers")
    return setting.choose(options.tiers, clgpu::getTiersValues());
  if (setting.name == "gpu")
    return setting.choose(options.family, clgpu::getGPUFamilyValues());
  if (setting.name == "winograd")
    return setting.choose(options.winograd, getWinogradValues());
  return std::nullopt;
}

Error CompileOptions::set(StringRef name, StringRef value) {
  if (name == "target")
    return setTarget(*this, value);
  if (name == "input-shape")
    return parseInputShape(value).moveInto(inputShapes.emplace_back());
  if (name == "html")
    return Setting{name, value}.flag(writesPage, true);
  if (name == "verify-passes")
    return Setting{name, value}.flag(verifiesPasses, true);
  if (name == "tuning") {
    openCLOption = name;
    tuningPath = value;
    return Error::success();
  }
  if (name == "stem") {
    stem = value;
    return Error::success();
  }
  if (std::optional<Error> error = setForEthosU(*this, {name, value})) {
    ethosUOption = name;
    return std::move(*error);
  }
  if (std::optional<Error> error = setForOpenCL(openCL, {name, value})) {
    openCLOption = name;
    return std::move(*error);
  }
  return makeError("unknown option '{0}'", name);
}

Error CompileOptions::check() const {
  if (!accelerator && !isOpenCL)
    return makeError("no target is given");
  if (StringRef foreign = isOpenCL ? ethosUOption : openCLOption;
      !foreign.empty())
    return makeError("--{0} does not apply to the target {1}", foreign,
                     isOpenCL ? kOpenCL : accelerator->name);
  if (hasDebugInfo && format != OutputFormat::TFLite)
    return makeError("only a .tflite can hold --debug-info");
  if (usesResourceVariables && format != OutputFormat::TFLite)
    return makeError("only a .tflite can have --resource-variables");
  if (separatesIo && payloadVersion != 2)
    return makeError("--separate-io-regions needs --cop-format COP2");
  return Error::success();
}
