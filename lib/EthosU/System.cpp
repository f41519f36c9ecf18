//===- System.cpp - The memories around the NPU ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/System.h"

#include "Config/StandardSystems.h"
#include "Config/Suitability.h"
#include "carina/EthosU/Accelerator.h"

#include "carina/Support/Error.h"
#include "carina/Support/Locale.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace carina;
using namespace carina::ethosu;
using ini::Key;
using ini::Settings;
using llvm::Error;
using llvm::Expected;
using llvm::StringLiteral;
using llvm::StringRef;

static constexpr StringLiteral kModePrefix = "Memory_Mode.";
/// In the order of `MemoryKind`.
static constexpr StringLiteral kMemoryNames[] = {"Sram", "Dram", "OnChipFlash",
                                                 "OffChipFlash"};
static constexpr StringLiteral kPortNames[] = {"Axi0", "Axi1"};
static constexpr StringLiteral kPortKeys[] = {"axi0_port", "axi1_port"};
/// In the order of `Region`.
static constexpr StringLiteral kRegionKeys[] = {
    "const_mem_area", "arena_mem_area", "cache_mem_area"};

/// The keys that a memory may do without, after its name. 0 is as none.
static constexpr std::pair<StringLiteral, int64_t Memory::*> kLimitKeys[] = {
    {"_max_reads", &Memory::maxReads},
    {"_max_writes", &Memory::maxWrites},
    {"_ports_used", &Memory::portsUsed},
    {"_pulse_on", &Memory::pulseOn},
    {"_pulse_off", &Memory::pulseOff},
    {"_beats_per_pulse", &Memory::beatsPerPulse}};

StringRef ethosu::getName(MemoryKind kind) {
  return kMemoryNames[static_cast<int>(kind)];
}

static std::vector<Key> getSystemKeys() {
  std::vector<Key> keys = {{"core_clock", Key::Positive}};
  for (StringRef port : kPortKeys)
    keys.push_back({port.str(), Key::Choice, kMemoryNames});
  for (StringRef memory : kMemoryNames) {
    keys.push_back({memory.str() + "_clock_scale", Key::Positive});
    keys.push_back({memory.str() + "_burst_length", Key::PositiveInteger});
    for (const char *suffix : {"_read_latency", "_write_latency"})
      keys.push_back({memory.str() + suffix, Key::Count});
    for (StringRef suffix : llvm::make_first_range(kLimitKeys))
      keys.push_back({(memory + suffix).str(), Key::Count});
  }
  return keys;
}

static std::vector<Key> getModeKeys() {
  std::vector<Key> keys = {{"arena_cache_size", Key::Bytes}};
  for (StringRef region : kRegionKeys)
    keys.push_back({region.str(), Key::Choice, kPortNames});
  return keys;
}

namespace {

class SystemReader {
public:
  explicit SystemReader(std::vector<std::string> *warnings)
      : warnings(warnings) {}

  Error load(llvm::ArrayRef<ConfigFile> files);
  Expected<System> read(const Description &npu, StringRef systemConfig,
                        StringRef memoryMode);

private:
  Error readSystemConfig(System &system, const Settings &settings);
  Error readMemoryMode(System &system);
  /// Gives `name` the letter case that its section has.
  Expected<Settings> select(StringRef prefix, std::string &name, StringRef what,
                            llvm::ArrayRef<Key> keys);
  /// Warns if it has to take `fallback`, which is what Vela takes.
  double get(const Settings &settings, StringRef key, double fallback,
             StringRef fallbackName = "");
  void warn(std::string message) {
    if (warnings && !llvm::is_contained(*warnings, message))
      warnings->push_back(std::move(message));
  }

  /// Those of the files, the built-in ones, and both together.
  ini::Sections given, standard, sections;
  std::vector<std::string> *warnings;
};

} // namespace

Error SystemReader::load(llvm::ArrayRef<ConfigFile> files) {
  if (Error error = ini::parse(files).moveInto(given))
    return error;
  sections = given;
  for (const auto &[name, section] : sections) {
    if (!name.starts_with(kSystemPrefix) && !name.starts_with(kModePrefix))
      warn(llvm::formatv("{0}: [{1}] is neither a system configuration nor a "
                         "memory mode",
                         section.location, name));
  }

  // Flattened first, so that a user's section of the same name replaces one
  // standard section and not those that are derived from it.
  ini::Sections written = cantFail(ini::parse(getStandardConfig()));
  for (const std::string &name : llvm::make_first_range(written))
    standard.try_emplace(name, cantFail(ini::flatten(written, name)));
  sections.insert(standard.begin(), standard.end());
  return Error::success();
}

Expected<Settings> SystemReader::select(StringRef prefix, std::string &name,
                                        StringRef what,
                                        llvm::ArrayRef<Key> keys) {
  std::string header = prefix.str() + name;
  auto alike = llvm::filter_to_vector(
      llvm::make_first_range(sections), [&](StringRef other) {
        return other.starts_with(prefix) && other.equals_insensitive(header);
      });
  if (alike.size() == 1) {
    header = alike.front();
    name = header.substr(prefix.size());
  }
  if (!sections.contains(header)) {
    llvm::SmallVector<StringRef> known;
    for (StringRef other : llvm::make_first_range(sections))
      if (other.consume_front(prefix))
        known.push_back(other);
    return makeError("unknown {0} '{1}'; choose from {2}", what, name,
                     llvm::join(known, ", "));
  }
  Expected<ini::Section> section = ini::flatten(sections, header);
  if (!section)
    return section.takeError();
  return Settings::check(*section, keys,
                         std::bind_front(&SystemReader::warn, this));
}

double SystemReader::get(const Settings &settings, StringRef key,
                         double fallback, StringRef fallbackName) {
  if (std::optional<double> value = settings.lookup(key))
    return *value;
  warn(llvm::formatv(
      "{0}: '{1}' is not set; assuming {2}", settings.locate(key), key,
      fallbackName.empty() ? llvm::itostr(fallback) : fallbackName.str()));
  return fallback;
}

Error SystemReader::readSystemConfig(System &system, const Settings &settings) {
  system.coreClock = get(settings, "core_clock", 1);
  for (auto [memory, key] : llvm::zip_equal(system.ports, kPortKeys)) {
    memory.kind = MemoryKind(get(settings, key, 0, kMemoryNames[0]));
    std::string name = getName(memory.kind).str();
    memory.clockScale = get(settings, name + "_clock_scale", 1);
    memory.burstBytes = get(settings, name + "_burst_length", 1);
    memory.readLatency = get(settings, name + "_read_latency", 0);
    memory.writeLatency = get(settings, name + "_write_latency", 0);
    for (auto [suffix, field] : kLimitKeys)
      memory.*field = int64_t(settings.lookup(name + suffix.str()).value_or(0));
    if (!memory.pulseOn && (memory.pulseOff || memory.beatsPerPulse))
      return makeError("{0}: a timing adapter needs '{1}_pulse_on' above 0",
                       settings.locate(name + "_pulse_on"), name);
  }
  return Error::success();
}

Error SystemReader::readMemoryMode(System &system) {
  Expected<Settings> settings =
      select(kModePrefix, system.memoryMode, "memory mode", getModeKeys());
  if (!settings)
    return settings.takeError();
  for (auto [port, key] : llvm::zip_equal(system.regionPorts, kRegionKeys))
    port = get(*settings, key, 0, kPortNames[0]);
  system.arenaCacheBytes = settings->lookup("arena_cache_size");

  auto refuse = [&](Region region, StringRef needed) {
    StringRef key = kRegionKeys[static_cast<int>(region)];
    return makeError("{0}: '{1}' of memory mode {2} must be {3}, but {4} has "
                     "{5} on {6}",
                     settings->locate(key), key, system.memoryMode, needed,
                     system.name, getName(system.getMemory(region).kind),
                     kPortNames[system.getPort(region)]);
  };
  MemoryKind arena = system.getMemory(Region::Arena).kind;
  if (arena != MemoryKind::Sram && arena != MemoryKind::Dram)
    return refuse(Region::Arena, "Sram or Dram");
  if (system.getMemory(Region::FastScratch).kind != MemoryKind::Sram)
    return refuse(Region::FastScratch, "Sram");
  return Error::success();
}

Expected<System> SystemReader::read(const Description &npu,
                                    StringRef systemConfig,
                                    StringRef memoryMode) {
  System system;
  system.name = systemConfig.empty() ? npu.defaultSystemConfig : systemConfig;
  system.memoryMode = memoryMode.empty() ? npu.defaultMemoryMode : memoryMode;
  auto report = std::bind_front(&SystemReader::warn, this);
  Suitability suitability{npu, given, standard, sections, report};
  if (Error error =
          systemConfig.empty() ? suitability.checkFiles() : Error::success())
    return error;
  Expected<Settings> settings = select(kSystemPrefix, system.name,
                                       "system configuration", getSystemKeys());
  if (!settings)
    return settings.takeError();
  if (Error error = suitability.checkProduct(system.name))
    return error;
  if (Error error = readSystemConfig(system, *settings))
    return error;
  if (Error error = readMemoryMode(system)) {
    if (!memoryMode.empty())
      return error;
    return makeError("{0}. That mode is the default for {1}; name another with "
                     "--memory-mode",
                     toString(std::move(error)), npu.name);
  }
  if (Error error = suitability.checkPorts(system, *settings))
    return error;
  return system;
}

Expected<System> ethosu::resolveSystem(const Accelerator &accelerator,
                                       StringRef systemConfig,
                                       StringRef memoryMode,
                                       llvm::ArrayRef<ConfigFile> files,
                                       std::vector<std::string> *warnings) {
  SystemReader reader(warnings);
  if (Error error = reader.load(files))
    return error;
  return reader.read(accelerator, systemConfig, memoryMode);
}

Expected<std::vector<std::string>>
ethosu::listSections(llvm::ArrayRef<ConfigFile> files) {
  auto sections =
      files.empty() ? ini::parse(getStandardConfig()) : ini::parse(files);
  if (!sections)
    return sections.takeError();
  auto names = llvm::make_first_range(*sections);
  return std::vector<std::string>(names.begin(), names.end());
}

std::string ethosu::formatAsConfig(const System &system) {
  ScopedCLocale locale;
  std::string text;
  llvm::raw_string_ostream os(text);
  auto exactly = [](double value) { return llvm::format("%.17g", value); };

  os << '[' << kSystemPrefix << system.name << "]\n";
  os << "core_clock=" << exactly(system.coreClock) << '\n';
  for (auto [memory, key] : llvm::zip_equal(system.ports, kPortKeys))
    os << key << '=' << getName(memory.kind) << '\n';
  bool isOneKind = system.ports[0].kind == system.ports[1].kind;
  for (const Memory &memory : llvm::drop_end(system.ports, isOneKind)) {
    StringRef name = getName(memory.kind);
    os << name << "_clock_scale=" << exactly(memory.clockScale) << '\n';
    os << name << "_burst_length=" << memory.burstBytes << '\n';
    os << name << "_read_latency=" << memory.readLatency << '\n';
    os << name << "_write_latency=" << memory.writeLatency << '\n';
    for (auto [suffix, field] : kLimitKeys)
      if (memory.*field)
        os << name << suffix << '=' << memory.*field << '\n';
  }

  os << '[' << kModePrefix << system.memoryMode << "]\n";
  for (auto [port, key] : llvm::zip_equal(system.regionPorts, kRegionKeys))
    os << key << '=' << kPortNames[port] << '\n';
  if (system.arenaCacheBytes)
    os << "arena_cache_size=" << *system.arenaCacheBytes << '\n';
  return text;
}
