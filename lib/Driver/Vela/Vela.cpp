//===- Vela.cpp - Vela's command line -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// LLVM's parser of options is global, and exits. This one can run again and
// again inside another program, and follows Python's argparse as Vela does.
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Vela.h"

#include "VelaSummary.h"
#include "carina/Dialect/NPU/Utils/Idle.h"
#include "carina/Driver/Compile.h"
#include "carina/EthosU/SystemChoice.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Locale.h"
#include "carina/Support/Npz.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace {
struct Flag {
  StringRef name;
  /// What its value is called; empty if it takes none.
  StringRef value;
  /// Empty for a flag that has no meaning here, or that has its option's.
  StringRef help;
  /// The `CompileOptions` that it sets, if it does.
  StringRef option;
};

/// A flag that is an option of `carina compile`, perhaps under another name.
constexpr Flag like(llvm::StringLiteral option, llvm::StringLiteral name = "") {
  return {name.empty() ? option : name, "", "", option};
}

constexpr Flag kFlags[] = {
    {"accelerator-config", "NAME", "Default: ethos-u55-256", "target"},
    {"config", "FILE", "An .ini file; Arm/vela.ini is built in", "config"},
    like("system-config"),
    like("memory-mode"),
    like("optimise"),
    like("arena-cache-size"),
    {"output-dir", "DIR", "Default: output"},
    {"output-format", "tflite|raw", "Default: tflite", "output-format"},
    like("cop-format"),
    like("separate-io-regions"),
    like("cpu-tensor-alignment"),
    like("ignore-ops"),
    like("no-cascades", "disable-cascading"),
    like("no-double-buffering", "disable-buffering"),
    like("no-overlap", "disable-ifm-reuse"),
    {"enable-debug-db", "", "Write NAME_debug.xml"},
    {"verbose-performance", "", "Write NAME_per-layer.csv"},
    {"show-cpu-operations", "", "Always on"},
    {"verbose-config", "", "Print the system"},
    {"verbose-cycle-estimate", "", "Always on"},
    {"supported-ops-report", "", "Write SUPPORTED_OPS.md"},
    {"list-config-files", "", "Name the built-in .ini file"},
    {"list-configs", "FILE", "List the sections of an .ini file"},
    {"version", "", "Print the version"},
    {"help", "", "Print this"},
    {"api-version"},
    {"debug-force-legacy-core"},
    {"debug-force-regor"},
    {"disable-chaining"},
    {"disable-fwd"},
    {"experimental-softmax-int16-neg-exp-range", "RANGE"},
    {"force-symmetric-int-weights"},
    {"hillclimb-max-iterations", "N"},
    {"max-block-dependency", "N"},
    {"recursion-limit", "N"},
    {"show-subgraph-io-summary"},
    {"tensor-allocator", "NAME"},
    {"timing"},
    {"verbose-all"},
    {"verbose-allocation"},
    {"verbose-graph"},
    {"verbose-high-level-command-stream"},
    {"verbose-operators"},
    {"verbose-packing"},
    {"verbose-progress"},
    {"verbose-quantization"},
    {"verbose-register-command-stream"},
    {"verbose-schedule"},
    {"verbose-tensor-format"},
    {"verbose-tensor-purpose"},
    {"verbose-weights"},
};

struct Invocation {
  Error parse(ArrayRef<StringRef> arguments);
  Error take(const Flag &flag, StringRef value);
  /// Does what needs no network. Nothing if no flag asks for that.
  std::optional<Error> inform(llvm::raw_ostream &os) const;
  mlir::FailureOr<Compilation> compile(ArrayRef<uint8_t> model,
                                       const MessageHandler &handler) const;
  Expected<Compilation> passThrough(ArrayRef<uint8_t> model) const;
  Error write(const Compilation &result) const;

  CompileOptions options;
  std::string network;
  /// The last value of each flag that was given.
  llvm::StringMap<StringRef> given;
  llvm::SmallVector<StringRef> ignored;
};
} // namespace

/// `kFlags`, with what they leave to their options filled in.
static ArrayRef<Flag> getFlags() {
  static CompileOptions unused;
  static const OptionList options = unused.declareAll();
  static const auto flags = llvm::map_to_vector(kFlags, [](Flag flag) {
    if (const Option *option = options.findFlag(flag.option);
        option && flag.help.empty())
      std::tie(flag.value, flag.help) =
          std::tie(option->valueName, option->help);
    return flag;
  });
  return flags;
}

/// A flag may be shortened for as long as it is the only one that starts so.
static Expected<const Flag *> findFlag(StringRef name) {
  if (name == "optimize")
    name = "optimise";
  llvm::SmallVector<const Flag *> matches;
  for (const Flag &flag : getFlags()) {
    if (flag.name == name)
      return &flag;
    if (flag.name.starts_with(name))
      matches.push_back(&flag);
  }
  if (matches.size() == 1)
    return matches.front();
  return makeError("{0} option '--{1}'; see --help",
                   matches.empty() ? "unknown" : "ambiguous", name);
}

Error Invocation::take(const Flag &flag, StringRef value) {
  given[flag.name] = value;
  if (flag.help.empty())
    ignored.push_back(flag.name);
  if (flag.option.empty())
    return Error::success();
  if (value.equals_insensitive("internal-default") && flag.value == "NAME")
    value = "";
  if ((flag.option == "target" &&
       value.equals_insensitive(CompileOptions::kOpenCL)) ||
      (flag.option == "output-format" &&
       (value.equals_insensitive("c") || value.equals_insensitive("tflm"))))
    return makeError("only 'carina compile' takes '{0}'", value);
  return options.set(flag.option, value);
}

Error Invocation::parse(ArrayRef<StringRef> arguments) {
  cantFail(options.set("target", "ethos-u55-256"));
  for (bool hasOptions = true; !arguments.empty();) {
    StringRef word = arguments.consume_front();
    if (hasOptions && word == "--") {
      hasOptions = false;
      continue;
    }
    if (!hasOptions || !word.starts_with("-")) {
      if (!network.empty())
        return makeError("there are two networks, '{0}' and '{1}'", network,
                         word);
      network = word;
      continue;
    }
    auto [name, value] = word.ltrim('-').split('=');
    Expected<const Flag *> flag = findFlag(word == "-h" ? "help" : name);
    if (!flag)
      return flag.takeError();
    if ((*flag)->value.empty() && word.contains('='))
      return makeError("--{0} takes no value", (*flag)->name);
    if (!(*flag)->value.empty() && !word.contains('=')) {
      if (arguments.empty() || arguments.front().starts_with("--"))
        return makeError("--{0} needs a value", (*flag)->name);
      value = arguments.consume_front();
    }
    if (Error error = take(**flag, value))
      return error;
  }
  return options.check();
}

static void printHelp(llvm::raw_ostream &os) {
  os << "usage: carina-vela [options] NETWORK\n\n"
        "Compiles a .tflite or .tosa file with Carina, in place of Vela.\n\n";
  for (const Flag &flag : getFlags())
    if (!flag.help.empty())
      os << llvm::formatv("  --{0,-30} {1}\n",
                          (flag.name + " " + flag.value).str(), flag.help);
  os << "\nVela's other options are accepted, and have no effect.\n\n"
        "carina-vela --install-in VENV makes it that environment's vela,\nand "
        "--uninstall-from VENV undoes that.\n";
}

static Error listConfigs(StringRef path, llvm::raw_ostream &os) {
  auto files = ethosu::SystemChoice{path.str()}.readConfigs();
  if (!files)
    return files.takeError();
  auto sections = ethosu::listSections(*files);
  if (!sections)
    return sections.takeError();
  for (const std::string &section : *sections)
    os << section << "\n";
  return Error::success();
}

// This program stands in for Vela, so what Vela left counts as its own.

static bool isListOfOperators(StringRef text) {
  return text.contains("`carina operators` prints this page") ||
         text.contains("automatically generated by Vela");
}

static bool isCompiledModel(StringRef file) {
  ArrayRef<uint8_t> bytes = llvm::arrayRefFromStringRef(file);
  if (isNpz(bytes))
    return file.contains("cmd_data");
  return tflite::hasIdentifier(bytes) &&
         (file.contains("ethos-u") || file.contains("Vela "));
}

static bool isSummary(StringRef text) {
  return text.starts_with("experiment,network,accelerator_configuration,");
}

static bool isListOfLayers(StringRef text) {
  return text == "\n" || text.split('\n').first.contains(",NNG Operator,");
}

static bool isDebugDatabase(StringRef text) {
  return text.contains("<debug source=");
}

/// A model that has passed through is unchanged, so only its summary, which
/// ends with no cycles, shows whose it is. `start` is what their names share.
static bool hasPassedThrough(StringRef start) {
  std::string prefix = (start + "_summary_").str();
  StringRef folder = llvm::sys::path::parent_path(start);
  std::error_code code;
  for (llvm::sys::fs::directory_iterator
           entry(folder.empty() ? "." : folder, code),
       end;
       !code && entry != end; entry.increment(code)) {
    if (!llvm::sys::path::filename(entry->path())
             .starts_with(llvm::sys::path::filename(prefix)))
      continue;
    if (auto bytes = llvm::expectedToOptional(readFile(entry->path()));
        bytes && isSummary(llvm::toStringRef(*bytes)) &&
        llvm::toStringRef(*bytes).ends_with(",0,0\n"))
      return true;
  }
  return false;
}

std::optional<Error> Invocation::inform(llvm::raw_ostream &os) const {
  if (given.contains("list-configs"))
    return listConfigs(given.at("list-configs"), os);
  if (given.contains("supported-ops-report")) {
    std::string page;
    llvm::raw_string_ostream stream(page);
    printOperators(stream);
    Error error = writeFiles(OutputFile{"SUPPORTED_OPS.md",
                                        llvm::arrayRefFromStringRef(page),
                                        isListOfOperators});
    if (!error)
      os << "Report file: SUPPORTED_OPS.md\n";
    return error;
  }
  if (given.contains("help"))
    printHelp(os);
  else if (given.contains("version") || given.contains("api-version"))
    os << "5.2.0+carina." CARINA_VERSION "\n";
  else if (given.contains("list-config-files"))
    os << "Available config files:\nArm/vela.ini\n";
  else
    return std::nullopt;
  return Error::success();
}

Expected<Compilation> Invocation::passThrough(ArrayRef<uint8_t> model) const {
  const npu::SetTargetPassOptions &target = options.ethosU.target;
  Compilation result;
  result.bytes = model;
  Report &report = result.report.emplace();
  report.accelerator = ethosu::Accelerator::fromName(target.accelerator);
  if (Error error = ethosu::SystemChoice{target.configs, target.systemConfig,
                                         target.memoryMode}
                        .resolve(*report.accelerator)
                        .moveInto(report.system))
    return error;
  if (target.arenaCacheSize >= 0)
    report.system.arenaCacheBytes = target.arenaCacheSize;
  if (auto source = llvm::expectedToOptional(tflite::readModel(model)))
    report.cpuOperators.resize(
        tflite::getSize((*source)->subgraphs()->Get(0)->operators()));
  result.analysis = {.report = report};
  result.summary = llvm::formatv(
      "{0}, {1}, {2}\n{3,-14}nothing\n{4,-14}all operators, not costed\n",
      report.accelerator->name, report.system.name, report.system.memoryMode,
      "On the NPU", "On the CPU");
  return result;
}

/// As with Vela, a TFLite model that leaves the NPU nothing is no error.
mlir::FailureOr<Compilation>
Invocation::compile(ArrayRef<uint8_t> model,
                    const MessageHandler &handler) const {
  bool mayPass = options.getFormat() == OutputFormat::TFLite &&
                 tflite::hasIdentifier(model);
  bool isIdle = false, hasError = false;
  auto result = carina::compile(model, network, options, [&](Message message) {
    if (message.severity == mlir::DiagnosticSeverity::Error && mayPass &&
        npu::idle::isSaidBy(message.text)) {
      isIdle = true;
      message.severity = mlir::DiagnosticSeverity::Warning;
      message.text += ". It is written back unchanged, for the CPU";
    }
    hasError |= message.severity == mlir::DiagnosticSeverity::Error;
    handler(message);
  });
  if (!isIdle || hasError)
    return result;
  Expected<Compilation> unchanged = passThrough(model);
  if (unchanged)
    return std::move(*unchanged);
  handler(Message::fromError(unchanged.takeError()));
  return mlir::failure();
}

Error Invocation::write(const Compilation &result) const {
  StringRef folder =
      given.contains("output-dir") ? given.at("output-dir") : "output";
  if (std::error_code code = llvm::sys::fs::create_directories(
          folder, /*IgnoreExisting=*/true, llvm::sys::fs::all_all);
      code && !folder.empty())
    return makeError("cannot create '{0}': {1}", folder, code.message());
  StringRef stem = llvm::sys::path::stem(network);
  llvm::SmallString<128> start(folder);
  llvm::sys::path::append(start, stem);
  StringRef suffix =
      options.getFormat() == OutputFormat::Raw ? "_vela.npz" : "_vela.tflite";
  const Analysis &analysis = *result.analysis;
  std::string summary = vela::formatSummary(analysis, stem), layers, database;
  auto getPath = [&](StringRef flag, StringRef end) {
    return given.contains(flag) ? (start + end).str() : "";
  };
  if (given.contains("verbose-performance"))
    layers = vela::formatLayers(analysis);
  if (given.contains("enable-debug-db"))
    database = vela::formatDebugDatabase(analysis, start);
  llvm::SmallVector<StringRef> inputs = {network};
  llvm::append_range(inputs, options.ethosU.target.configs);
  auto isEarlierModel = [&](StringRef file) {
    return isCompiledModel(file) ||
           (tflite::hasIdentifier(llvm::arrayRefFromStringRef(file)) &&
            hasPassedThrough(start));
  };
  return writeFiles(
      {{(start + suffix).str(), result.bytes, isEarlierModel},
       {(start + "_summary_" + result.report->system.name + ".csv").str(),
        llvm::arrayRefFromStringRef(summary), isSummary},
       {getPath("verbose-performance", "_per-layer.csv"),
        llvm::arrayRefFromStringRef(layers), isListOfLayers},
       {getPath("enable-debug-db", "_debug.xml"),
        llvm::arrayRefFromStringRef(database), isDebugDatabase}},
      inputs);
}

int carina::runAsVela(ArrayRef<StringRef> arguments, llvm::raw_ostream &os,
                      const MessageHandler &handler) {
  ScopedCLocale locale;
  auto finish = [&](Error error, int status = 1) {
    if (!error)
      return 0;
    handler(Message::fromError(std::move(error)));
    return status;
  };
  Invocation invocation;
  if (Error error = invocation.parse(arguments))
    return finish(std::move(error), 2);
  if (std::optional<Error> error = invocation.inform(os))
    return finish(std::move(*error));
  if (invocation.network.empty())
    return finish(makeError("no network is given; see --help"), 2);
  for (StringRef name : invocation.ignored)
    handler({mlir::DiagnosticSeverity::Remark,
             ("--" + name + " has no effect in Carina").str()});

  Expected<std::vector<uint8_t>> model = readFile(invocation.network);
  if (!model)
    return finish(model.takeError());
  auto result = invocation.compile(*model, handler);
  if (failed(result))
    return 1;
  if (Error error = invocation.write(*result))
    return finish(std::move(error));
  if (invocation.given.contains("verbose-config"))
    os << formatAsConfig(result->report->system) << "\n";
  os << vela::formatConsole(*result->analysis,
                            llvm::sys::path::stem(invocation.network))
     << result->summary;
  return 0;
}
