//===- Options.cpp - The command line of carina-run -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Options.h"

#include "carina/Support/TensorIO.h"

#include <algorithm>
#include <getopt.h>
#include <iomanip>
#include <strings.h>

using namespace carina;
using namespace carina::tool;

namespace {
struct Flag {
  const char *name;
  /// Null for a switch.
  const char *valueName;
  const char *help;
  /// Says whether it takes the value.
  std::function<bool(const char *)> set;
};
} // namespace

static auto setText(std::string &text) {
  return [&text](const char *value) {
    text = value;
    return true;
  };
}

static auto setNumber(std::optional<uint64_t> &number) {
  return [&number](const char *value) {
    char *end = nullptr;
    errno = 0;
    number = std::strtoull(value, &end, 0);
    return std::isdigit(static_cast<unsigned char>(*value)) && !*end && !errno;
  };
}

/// `names` are in the order of their values.
template <typename T>
static auto setChoice(T &choice, const std::vector<const char *> &names) {
  return [&choice, names](const char *value) {
    auto found = std::ranges::find_if(
        names, [&](const char *name) { return strcasecmp(name, value) == 0; });
    if (found != names.end())
      choice = static_cast<T>(found - names.begin());
    return found != names.end();
  };
}

static auto setSwitch(bool &isOn) {
  return [&isOn](const char *value) {
    return setChoice(isOn, {"false", "true"})(value) ||
           setChoice(isOn, {"0", "1"})(value);
  };
}

static std::vector<Flag> listFlags(Options &to) {
  return {
      {"input", "FILE.npy", "An input; give one for each, in the model's order",
       [&to](const char *path) {
         return setText(to.inputs.emplace_back())(path);
       }},
      {"seed", "N", "Make random inputs from this seed", setNumber(to.seed)},
      {"output-dir", "DIR", "Write output_0.npy, output_1.npy, ... here",
       setText(to.outputDir)},
      {"steps", "N", "Run N inferences in a row, along the arrays' first axis",
       setNumber(to.steps)},
      {"entry", "NAME", "The signature or function to run (default: the first)",
       setText(to.entry)},
      {"prepare", nullptr, "Build and cache every kernel beforehand",
       setSwitch(to.prepare)},
      {"o", "FILE",
       "With --prepare: write the package with this device's binaries",
       setText(to.shipPath)},
      {"json", nullptr, "bench: print JSON", setSwitch(to.json)},
      {"profile", nullptr, "bench: time each launch", setSwitch(to.profile)},
      {"runs", "N", "bench: how many runs to time (default: a second's worth)",
       setNumber(to.runs)},
      {"device", "DEVICE",
       "A number, 'cpu', 'gpu' or a part of the device's name",
       setText(to.device)},
      {"device-class", "auto|cpu|gpu", "Which schedule to run",
       setChoice(to.deviceClass, {"auto", "cpu", "gpu"})},
      {"tier", "auto|generic|specialised", "Which kernels to run",
       setChoice(to.tier, {"auto", "generic", "specialised"})},
      {"fill", "none|nan|noise", "What the arena holds before each run",
       setChoice(to.fill, {"none", "nan", "noise"})},
      {"no-cache", nullptr, "Neither read nor write the cache",
       setSwitch(to.noCache)},
      {"verbose", nullptr, "Say what is built, and why the cache missed",
       setSwitch(to.verbose)},
      {"help", nullptr, "Show this", setSwitch(to.help)},
      {"version", nullptr, "Show the version", setSwitch(to.version)}};
}

static std::string spell(const Flag &flag) {
  return concatenate(flag.name[1] ? "--" : "-", flag.name);
}

std::string Options::getHelp() {
  std::string text = R"(Runs a .clpkg package on OpenCL

  carina-run [run] PACKAGE --input A.npy --output-dir DIR
  carina-run bench PACKAGE [--json] [--profile]
  carina-run --prepare PACKAGE [-o WITH_BINARIES.clpkg]
  carina-run devices

Options:
)";
  for (Options unused; const Flag &flag : listFlags(unused))
    text += concatenate(
        "  ", std::left, std::setw(33),
        concatenate(spell(flag), ' ', flag.valueName ? flag.valueName : ""),
        flag.help, '\n');
  return text;
}

/// Null if there is none.
static const char *findMisuse(const Options &options, size_t numPaths) {
  bool isBench = options.verb == "bench";
  if (options.verb == "devices")
    return numPaths == 0 ? nullptr : "'devices' takes no package";
  if (numPaths != 1)
    return "give one package; 'carina-run --help' shows how";
  if (options.seed && !options.inputs.empty())
    return "give either '--input' or '--seed', not both";
  if (!options.shipPath.empty() && !options.prepare)
    return "'-o' needs '--prepare'";
  if (!isBench && (options.json || options.profile || options.runs))
    return "'--json', '--profile' and '--runs' are for 'bench'";
  if (isBench && (options.prepare || options.steps))
    return "'--prepare' and '--steps' are not for 'bench'";
  if (options.steps == 0 || options.steps > kMaxSteps)
    return "'--steps' must be 1 to 100000";
  if (options.runs == 0 || options.runs > UINT32_MAX)
    return "'--runs' must be at least 1, and fit 32 bits";
  return nullptr;
}

Result<Options> Options::parse(int argc, char **argv) {
  // Beyond what `getopt` returns for other reasons.
  constexpr int kWord = 1, kFirstFlag = 256;
  Options options;
  std::vector<Flag> flags = listFlags(options);
  std::vector<option> table(flags.size() + 1);
  for (int index = 0; const Flag &flag : flags) {
    table[index] = {flag.name,
                    flag.valueName ? required_argument : optional_argument,
                    nullptr, kFirstFlag + index};
    ++index;
  }
  std::vector<std::string> words;
  for (int code = 0; (code = getopt_long_only(argc, argv, "-:", table.data(),
                                              nullptr)) != -1;) {
    if (code == kWord) {
      words.emplace_back(optarg);
      continue;
    }
    if (code < kFirstFlag)
      return Failure::because(
          "'", argv[optind - 1],
          code == ':' ? "' needs a value"
                      : "' is no option; 'carina-run --help' lists them");
    const Flag &flag = flags[code - kFirstFlag];
    if (!flag.set(optarg ? optarg : "true"))
      return Failure::because("'", spell(flag), "' takes ",
                              flag.valueName ? flag.valueName : "no value",
                              ", not '", optarg, "'");
  }
  words.insert(words.end(), argv + optind, argv + argc);
  if (!words.empty() &&
      (words[0] == "run" || words[0] == "bench" || words[0] == "devices")) {
    options.verb = words.front();
    words.erase(words.begin());
  }
  if (!words.empty())
    options.package = words.front();
  if (const char *misuse = findMisuse(options, words.size());
      misuse && !options.help && !options.version)
    return Failure{misuse};
  if (auto failure = standalone::checkOutputPaths({&options.shipPath, 1},
                                                  options.getSources()))
    return *failure;
  return options;
}

std::vector<std::string> Options::getSources() const {
  std::vector<std::string> sources = inputs;
  sources.push_back(package);
  return sources;
}

CarinaSessionOptions Options::getSessionOptions() const {
  CarinaSessionOptions options = {.device =
                                      device.empty() ? nullptr : device.c_str(),
                                  .deviceClass = deviceClass,
                                  .tier = tier,
                                  .fill = fill,
                                  .disableCache = noCache};
  if (verbose)
    options.log = [](const char *message, void *) {
      std::fprintf(stderr, "note: %s\n", message);
    };
  return options;
}
