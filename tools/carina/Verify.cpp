//===- Verify.cpp - carina verify -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Flags.h"
#include "Packages.h"
#include "carina/Driver/Runnable.h"
#include "carina/Simulator/RuntimeRules.h"
#include "carina/Simulator/Simulator.h"
#include "carina/Support/EntryNames.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Names.h"
#include "carina/Support/Npz.h"
#include "carina/Support/TensorIO.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

#include <cmath>
#include <set>

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::Error;

static ExitStatus run();
static Command command(
    "verify",
    "Check that a compiled model is legal and computes what its source does",
    run);
static cl::opt<std::string> path(cl::Positional, cl::Required,
                                 cl::desc("COMPILED"), cl::sub(command));
static cl::opt<std::string>
    against("against", cl::value_desc("MODEL"),
            cl::desc("The model whose interface and results it must have"),
            cl::sub(command), cl::cat(getCategory()));
static cl::opt<unsigned>
    runs("runs", cl::value_desc("N"), cl::init(4),
         cl::desc("Run on the inputs of seeds 0 to N - 1 (default: 4, or 16 on "
                  "an Ethos-U if the model has state)"),
         cl::sub(command), cl::cat(getCategory()));
static cl::opt<double>
    tolerance("tolerance", cl::value_desc("FRACTION"), cl::init(1e-4),
              cl::desc("For a package: how far a float may be off, relative to "
                       "the output's largest magnitude (default: 1e-4)"),
              cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    device("device", cl::value_desc("DEVICE"),
           cl::desc("For a package: the OpenCL device, as for carina-run"),
           cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    deviceClass("device-class", cl::value_desc("auto|cpu|gpu"),
                cl::init("auto"),
                cl::desc("For a package: which schedule to run"),
                cl::sub(command), cl::cat(getCategory()));

static Flags flags(command, {"entry", "input-shape", "inputs", "outputs",
                             "io-type", "state"});
static CompileOptions options;

static std::string describeQuantisation(const TensorInfo &info) {
  if (info.scales.empty())
    return "not quantised";
  return llvm::formatv("quantised with scale {0:@[E8]} and zero point {1}",
                       llvm::iterator_range(info.scales),
                       llvm::iterator_range(info.zeroPoints));
}

/// What messages call each input or output of a model that has `seams`.
static std::vector<std::string> getLabels(const Runnable &model, bool isInput) {
  std::vector<std::string> inner;
  for (const Seam &seam : model.seams)
    for (const Seam::Port &port : isInput ? seam.results : seam.operands)
      inner.push_back(llvm::formatv("tensor '{0}', {1} of operator {2} ({3}),",
                                    makePrintable(port.info.name),
                                    isInput ? "a result" : "an operand",
                                    seam.index, makePrintable(seam.name)));
  std::vector<std::string> labels;
  while (labels.size() + inner.size() <
         (isInput ? model.inputs : model.outputs).size())
    labels.push_back(
        llvm::formatv("{0} {1}", isInput ? "input" : "output", labels.size()));
  llvm::append_range(labels, inner);
  return labels;
}

static Error compareInterfaces(const Runnable &compiled,
                               const Runnable &reference, bool isInput) {
  ArrayRef<TensorInfo> actual = isInput ? compiled.inputs : compiled.outputs,
                       expected =
                           isInput ? reference.inputs : reference.outputs;
  if (actual.size() != expected.size())
    return makeError("it has {0} {1}s{2}, but {3} has {4}", actual.size(),
                     isInput ? "input" : "output",
                     compiled.seams.empty() && reference.seams.empty()
                         ? ""
                         : ", with those at its CPU operators",
                     against, expected.size());
  for (auto [label, own, other] :
       llvm::zip_equal(getLabels(compiled, isInput), actual, expected)) {
    std::pair<std::string, std::string> properties[] = {
        {formatType(own.type, own.shape), formatType(other.type, other.shape)},
        {"named '" + own.name + "'", "named '" + other.name + "'"},
        {describeQuantisation(own), describeQuantisation(other)}};
    for (const auto &[is, shouldBe] : properties)
      if (is != shouldBe)
        return makeError("{0} is {1}, but in {2} it is {3}{4}", label, is,
                         against, shouldBe,
                         llvm::StringRef(shouldBe).starts_with("float") &&
                                 !llvm::StringRef(is).starts_with("float")
                             ? "; give --io-type as it was compiled"
                             : "");
  }
  return Error::success();
}

static Error compareResults(const Runnable &compiled, uint64_t seed,
                            ArrayRef<Tensor> actual, ArrayRef<Tensor> expected,
                            bool mayRound) {
  for (auto [label, own, other] : llvm::zip_equal(
           getLabels(compiled, /*isInput=*/false), actual, expected)) {
    std::vector<int64_t> differing = findDifferences(
        own, other, mayRound ? std::optional<double>(tolerance) : std::nullopt);
    if (!differing.empty())
      return makeError("with seed {0}, {1} of the {2} elements of {3} "
                       "differ: element {4} is {5}, but {6} gives {7}",
                       seed, differing.size(),
                       own.bytes.size() / getElementBytes(own.type), label,
                       differing[0], formatElement(own, differing[0]), against,
                       formatElement(other, differing[0]));
  }
  return Error::success();
}

/// A file does not say where each piece of state lies, but it is aligned.
static Error compareState(uint64_t seed, const Runnable::State &actual,
                          const Runnable::State &expected) {
  for (const auto &[name, wanted] : expected) {
    bool isFound = false;
    for (ArrayRef<uint8_t> held : llvm::make_second_range(actual))
      for (size_t at = 0; !isFound && at + wanted.size() <= held.size();
           at += ethosu::kAlignment)
        isFound = held.slice(at, wanted.size()) == wanted;
    if (!isFound)
      return makeError(
          "after seed {0}, its state does not hold what '{1}' of {2} does",
          seed, makePrintable(name), against);
  }
  return Error::success();
}

/// A raw archive has only sizes, so it takes the rest from the source.
static void describeAsSource(CompiledFile &file, ArrayRef<uint8_t> bytes) {
  // Messages come when the source is loaded again.
  auto source = Runnable::create(bytes, against, [](const Message &) {},
                                 options.import.inputShapes, nullptr,
                                 {options.import.entry});
  if (!source)
    return;
  for (auto [positions, infos] : {std::pair(&file.inputs, &source->inputs),
                                  {&file.outputs, &source->outputs}})
    for (auto [position, info] : llvm::zip(*positions, *infos))
      if (TensorInfo &own = file.tensors[position].info;
          getByteSize(own) == getByteSize(info))
        own = info;
}

namespace {
class Verifier {
public:
  ExitStatus run();

private:
  /// Also checks the rules of the subgraphs that `entry` may run.
  Error countParts(const CompiledFile &entry);
  bool loadEthosU(ArrayRef<uint8_t> source);
  bool loadReference(ArrayRef<uint8_t> source);
  /// Runs `model`, on ever smaller int32 and int64 inputs until that succeeds.
  llvm::FailureOr<std::vector<Tensor>>
  runNarrowing(Runnable &model, std::vector<Tensor> &inputs);
  bool check(uint64_t seed, bool leans = false);
  void printSummary(unsigned count) const;
  void printCoverage() const;

  bool isPackage = isPackageFile(path);
  /// Every way in which the file runs.
  std::vector<std::unique_ptr<Runnable>> engines;
  std::unique_ptr<Runnable> reference;
  /// Whether the reference has state, and whether that itself is compared.
  bool hasState = false, seesState = false;
  size_t npuParts = 0, npuPartsElsewhere = 0, operatorsElsewhere = 0,
         narrowedSeeds = 0;
  /// While it is set, it takes the messages that would be printed.
  std::optional<std::vector<Message>> heldBack;
  MessageHandler handler = [this](const Message &message) {
    heldBack ? heldBack->push_back(message) : printMessage(message);
  };
};
} // namespace

static Error checkGraphs(ArrayRef<CompiledFile> graphs) {
  std::set<int32_t> called;
  for (const CompiledFile &graph : graphs)
    for (const FileOperator &op : graph.operators)
      called.insert(op.callees.begin(), op.callees.end());
  for (auto [index, graph] : llvm::enumerate(graphs))
    if (!graph.isEntry && !called.contains(int32_t(index)) &&
        !graph.getPrograms().empty())
      return makeError(
          "it has NPU parts outside its first subgraph that no "
          "signature names and no operator calls, which cannot be checked");
  return checkRuntimeRules(graphs);
}

Error Verifier::countParts(const CompiledFile &entry) {
  npuParts = entry.getPrograms().size();
  std::vector<std::string> elsewhere = entry.getOperatorsElsewhere();
  npuPartsElsewhere = llvm::count(elsewhere, "ethos-u");
  operatorsElsewhere = elsewhere.size() - npuPartsElsewhere;
  if (!npuPartsElsewhere)
    return Error::success();
  auto graphs = readCompiledGraphs(entry.source);
  if (!graphs)
    return graphs.takeError();
  for (CompiledFile &graph : llvm::drop_begin(*graphs))
    if (std::string name = graph.name;
        Error error = Simulator::create(std::move(graph)).takeError())
      return makeError("subgraph '{0}': {1}", name, toString(std::move(error)));
  return Error::success();
}

bool Verifier::loadEthosU(ArrayRef<uint8_t> source) {
  auto bytes = readFile(path);
  if (!bytes) {
    refuse(bytes.takeError());
    return false;
  }
  // A file without names takes that of the entry that it is compared with.
  std::vector<std::string> entries = getCompiledEntries(*bytes);
  bool isNameless = against.getNumOccurrences() &&
                    entries == std::vector{kDefaultEntryName.str()};
  auto graphs = readCompiledGraphs(*bytes);
  Error error = graphs ? checkGraphs(*graphs) : graphs.takeError();
  auto file =
      error ? std::move(error)
            : readCompiledEntry(*bytes, isNameless ? "" : options.import.entry);
  if (Error problem = file ? countParts(*file) : file.takeError()) {
    refuse(path, std::move(problem));
    return false;
  }
  if (isNpz(*bytes))
    describeAsSource(*file, source);
  // Only a source model can be opened anywhere.
  bool isSource = tflite::hasIdentifier(source) && !isCompiledFile(source);
  if (auto engine = Runnable::create(std::move(*file), path, handler,
                                     isSource ? Runnable::Opening::Everywhere
                                              : Runnable::Opening::AtObstacles))
    engines.push_back(std::move(engine));
  if (!engines.empty())
    engines.front()->entries = entries;
  return !engines.empty();
}

bool Verifier::loadReference(ArrayRef<uint8_t> source) {
  const Runnable &compiled = *engines.front();
  auto load = [&](const std::string &entry) {
    return Runnable::create(
        source, against, handler, options.import.inputShapes, &compiled,
        {.name = entry, .tiedState = ArrayRef(options.openCL.state).vec()});
  };
  // A file may hold just one entry of its source, and then it says which.
  if (options.import.entry.empty() && compiled.entry != kDefaultEntryName) {
    heldBack.emplace();
    reference = load(compiled.entry);
    if (reference)
      llvm::for_each(*heldBack, printMessage);
    heldBack.reset();
  }
  if (!reference)
    reference = load(options.import.entry);
  if (!reference)
    return false;
  hasState = !reference->getState()->empty();
  // Two compiled files may lay it out differently.
  seesState = hasState && !isPackage && !isCompiledFile(source);
  for (bool isInput : {true, false}) {
    if (Error error = compareInterfaces(compiled, *reference, isInput)) {
      refuse(path, std::move(error));
      return false;
    }
  }
  return true;
}

llvm::FailureOr<std::vector<Tensor>>
Verifier::runNarrowing(Runnable &model, std::vector<Tensor> &inputs) {
  llvm::FailureOr<std::vector<Tensor>> results;
  size_t attempts = 0;
  // A seeded input may well be the number of a loop's turns.
  constexpr int64_t kFewTurns = 256;
  model.maxLoopTurns = kFewTurns;

  do {
    heldBack.emplace();
    results = model.run(inputs);
    ++attempts;
  } while (failed(results) && narrowWideIntegers(inputs));
  model.maxLoopTurns = kMaxLoopTurns;
  if (failed(results)) {
    heldBack.emplace();
    results = model.run(inputs);
  }
  narrowedSeeds += attempts > 1;
  llvm::for_each(*heldBack, printMessage);
  heldBack.reset();
  return results;
}

bool Verifier::check(uint64_t seed, bool leans) {
  Runnable &first = reference ? *reference : *engines.front();
  std::vector<Tensor> inputs =
      makeSpanningInputs(first.inputs, first.quantizedInputs, seed);
  if (leans)
    leanInputs(inputs, /*upward=*/seed % 2 == 0);
  if (!reference)
    return llvm::all_of(engines, [&](const std::unique_ptr<Runnable> &engine) {
      return succeeded(isPackage ? engine->run(inputs)
                                 : runNarrowing(*engine, inputs));
    });
  auto expected = runNarrowing(*reference, inputs);
  if (failed(expected))
    return false;
  for (const std::unique_ptr<Runnable> &engine : engines) {
    auto actual = engine->run(inputs);
    if (failed(actual))
      return false;
    Error error = compareResults(*engine, seed, *actual, *expected, isPackage);
    if (!error && seesState)
      error = compareState(seed, *engine->getState(), *reference->getState());
    if (!error)
      continue;
    refuse(isPackage ? path + " on " + engine->describeEngine() : path,
           std::move(error));
    if (auto overflow = isPackage ? findOverflow(*engine, *reference, inputs)
                                  : std::nullopt)
      printMessage(
          {mlir::DiagnosticSeverity::Note,
           llvm::formatv(
               "the first result that overflows is that of {0}; if the package "
               "has halves, compile it with --keep-float32={1:$[,]}",
               overflow->origin, llvm::iterator_range(overflow->operators))});
    else if (auto culprit =
                 findFirstDifference(*engine, *reference, inputs, tolerance))
      printMessage({mlir::DiagnosticSeverity::Note,
                    "the first result that differs is that of " + *culprit +
                        ", or of what is fused with it"});
    return false;
  }
  return true;
}

void Verifier::printSummary(unsigned count) const {
  const Runnable &compiled = *engines.front();
  bool isWhole =
      llvm::none_of(compiled.seams,
                    [](const Seam &seam) { return seam.obstacle; }) &&
      (!reference || reference->getUnvisited().empty());
  bool isRounded =
      isPackage && llvm::any_of(compiled.outputs, [](const TensorInfo &info) {
        return isFloat(info.type);
      });
  for (const std::unique_ptr<Runnable> &engine : engines) {
    if (engine->entries.size() > 1)
      llvm::outs() << "Entry '" << makePrintable(engine->entry) << "' of ";
    llvm::outs() << path << " is legal on " << engine->describeEngine();
    if (reference)
      llvm::outs() << (isWhole ? " and equals "
                               : ", and what could be run equals ")
                   << against << " on " << count << " seeded input"
                   << (count == 1 ? "" : "s");
    if (reference && isRounded)
      llvm::outs() << llvm::format(", within %g", tolerance.getValue());
    llvm::outs() << "\n";
  }
}

void Verifier::printCoverage() const {
  const Runnable &compiled = *engines.front();
  size_t operands = 0, obstacles = 0;
  std::set<std::string> names;
  for (const Seam &seam : compiled.seams) {
    operands += seam.operands.size();
    obstacles += seam.obstacle.has_value();
    if (seam.obstacle)
      names.insert(makePrintable(seam.name));
  }
  if (reference && !compiled.seams.empty())
    llvm::outs() << llvm::formatv(
        "Compared: {0} output(s) and {1} operand(s) of CPU operators, which "
        "cover {2} NPU part(s)\n",
        compiled.outputs.size() - operands, operands, npuParts);
  if (hasState)
    llvm::outs() << (seesState ? "Compared: the state, after each inference\n"
                               : "Not compared: the state, except as it "
                                 "reached the outputs\n");
  if (obstacles)
    llvm::outs() << llvm::formatv(
        "Not run: {0} CPU operator(s) ({1}), whose results were seeded{2}\n",
        obstacles, llvm::join(names, ", "),
        reference ? " alike on both sides" : "");
  if (reference)
    for (const std::string &name : reference->getUnvisited())
      llvm::outs() << "Not run: the loop body or branch '"
                   << makePrintable(name) << "', to which no seed led\n";
  if (npuPartsElsewhere)
    llvm::outs() << llvm::formatv(
        "Checked by the rules: {0} NPU part(s) in the subgraphs of WHILE and "
        "IF, {1}\n",
        npuPartsElsewhere,
        names.contains("WHILE") || names.contains("IF")
            ? "but not run where their operator was not"
            : "and run where the seeds led to them");
  else if (operatorsElsewhere)
    llvm::outs() << llvm::formatv(
        "Not compared: {0} CPU operator(s) in other subgraphs\n",
        operatorsElsewhere);
  std::vector<std::string> others = compiled.entries;
  llvm::erase(others, compiled.entry);
  if (!others.empty())
    llvm::outs() << "Not checked: " << listEntries(others)
                 << "; verify each entry with --entry\n";
  if (narrowedSeeds)
    llvm::outs() << llvm::formatv(
        "Narrowed: the int32 and int64 inputs of {0} seed(s), until the model "
        "defined a result\n",
        narrowedSeeds);
}

ExitStatus Verifier::run() {
  std::vector<uint8_t> source;
  if (against.getNumOccurrences())
    if (Error error = readFile(against).moveInto(source))
      return refuse(std::move(error));
  if (against.getNumOccurrences() && !applyCut(source, against, options))
    return ExitStatus::Refused;
  if (isPackage)
    engines =
        loadPackage(path, options.import.entry,
                    {"--device=" + device, "--device-class=" + deviceClass});
  if (isPackage ? engines.empty() : !loadEthosU(source))
    return ExitStatus::Refused;
  if (against.getNumOccurrences() && !loadReference(source))
    return ExitStatus::Refused;

  // State may take several inferences to reach an output.
  constexpr unsigned kRunsWithState = 16;
  unsigned count = !runs.getNumOccurrences() && !isPackage && hasState
                       ? kRunsWithState
                       : runs;
  for (uint64_t seed = 0; seed < count; ++seed)
    if (!check(seed))
      return ExitStatus::Refused;
  constexpr unsigned kRunsForBranches = 8;
  for (unsigned extra = 0; reference && extra < kRunsForBranches &&
                           !reference->getUnvisited().empty();
       ++extra)
    if (!check(count++, /*leans=*/true))
      return ExitStatus::Refused;
  printSummary(count);
  printCoverage();
  return ExitStatus::Success;
}

static ExitStatus run() {
  if (Error error = flags.applyTo(options))
    return refuseUsage(toString(std::move(error)));
  if (runs == 0)
    return refuseUsage("'--runs' must be at least 1");
  if (!(tolerance >= 0))
    return refuseUsage("'--tolerance' must not be negative");
  deviceClass = llvm::StringRef(deviceClass).lower();
  if (!llvm::is_contained<llvm::StringRef>({"auto", "cpu", "gpu"}, deviceClass))
    return refuseUsage("'--device-class' must be auto, cpu or gpu");
  return Verifier().run();
}
