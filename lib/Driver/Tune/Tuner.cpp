//===- Tuner.cpp - Searches tiles on an OpenCL device ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each layer climbs from its tile to a faster neighbour. A trial is a whole
// package in which every layer tries its next candidate, so one build and one
// profile serve them all.
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Tuner.h"
#include "carina/Dialect/CLGPU/Utils/RowGroup.h"
#include "carina/Dialect/Model/ModelDialect.h"

#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/TensorIO.h"
#include "carina/Target/OpenCL.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Program.h"

#include <chrono>

using namespace carina;
using namespace carina::clgpu;
using namespace mlir;
using llvm::Error;
using llvm::Expected;
namespace fs = llvm::sys::fs;

/// A tile must save this share of its layer's time. Less is noise.
static constexpr double kMinGain = 0.03;
/// A layer with a smaller share of the model's time is not worth a build.
static constexpr double kMinShare = 0.005;

namespace {
/// What one package did on the device.
struct Trial {
  std::string device;
  /// The position of the plan that ran.
  size_t plan = 0;
  /// Milliseconds, by `getTuningKey` and in all.
  std::map<std::string, double> times;
  double total = 0;
  std::vector<Tensor> outputs;
};

/// The search for the layers that have one key.
struct Climb {
  ConvOp conv;
  TileAttr best;
  double time = 0;
  DenseSet<TileAttr> tried;
};

class Tuner {
public:
  Tuner(ModuleOp module, const TunerOptions &options)
      : plans(module.clone()), options(options) {}

  /// Adds the winners to `tuning`.
  Error tune(Tuning &tuning);

private:
  double getSeconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }
  /// `seconds` limits the device's time, unless it is zero.
  Expected<std::vector<uint8_t>> profile(const Package &package,
                                         unsigned seconds) const;
  Expected<Trial> measure(const Tuning &changes, unsigned seconds = 0) const;
  /// Fails unless the results are those of the first trial. The times are as if
  /// the device were still as fast as it was then.
  Expected<Trial> measureChecked(const Tuning &changes,
                                 unsigned seconds = 0) const;
  Tuning pickCandidates();
  void search();
  void showProgress(unsigned trials) const;
  Error confirm(Tuning &tuning) const;

  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  OwningOpRef<ModuleOp> plans;
  const TunerOptions &options;
  Trial first;
  std::map<std::string, Climb> climbs;
};
} // namespace

Expected<std::vector<uint8_t>> Tuner::profile(const Package &package,
                                              unsigned seconds) const {
  std::string path = options.folder + "/trial.clpkg",
              figures = options.folder + "/figures.json";
  Expected<std::vector<uint8_t>> file = writePackage(package);
  if (Error error = file ? writeFile(path, *file) : file.takeError())
    return error;
  std::ignore = fs::remove(figures);
  std::string runner = options.runner, problem;
  int status = llvm::sys::ExecuteAndWait(
      runner,
      {runner, "bench", path, "--json", "--profile", "--runs=15",
       "--tier=specialised", "--fill=nan", "--no-cache", "--device",
       options.device, "--output-dir", options.folder},
      std::nullopt, {std::nullopt, StringRef(figures), std::nullopt}, seconds,
      0, &problem);
  if (status != 0)
    return makeError("carina-run failed{0}{1}", problem.empty() ? "" : ": ",
                     problem);
  return readFile(figures);
}

Expected<Trial> Tuner::measure(const Tuning &changes, unsigned seconds) const {
  OwningOpRef<ModuleOp> copy = plans.get().clone();
  changes.applyTo(*copy);
  FailureOr<Package> package = packagePlans(*copy);
  if (failed(package))
    return makeError("the model does not compile");
  Expected<std::vector<uint8_t>> text = profile(*package, seconds);
  auto json =
      text ? llvm::json::parse(llvm::toStringRef(*text)) : text.takeError();
  if (!json)
    return json.takeError();
  const llvm::json::Object *figures = json->getAsObject();
  const llvm::json::Array *launches =
      figures ? figures->getArray("launches") : nullptr;
  auto functions = llvm::to_vector(plans.get().getOps<func::FuncOp>());
  Trial trial;
  auto position = static_cast<size_t>(
      launches ? figures->getInteger("plan").value_or(-1) : -1);
  for (; trial.plan < functions.size() &&
         position >= countPackagePlans(functions[trial.plan]);
       ++trial.plan)
    position -= countPackagePlans(functions[trial.plan]);
  if (trial.plan == functions.size())
    return makeError("carina-run gave no profile");
  trial.device = figures->getString("device").value_or("");

  // The time of a staged layer counts for the one whose launch it shares.
  auto launched = llvm::make_filter_range(functions[trial.plan].getOps<Layer>(),
                                          std::not_fn(isStaged));
  for (auto [layer, launch] : llvm::zip(launched, *launches)) {
    const llvm::json::Object *fields = launch.getAsObject();
    double time = fields ? fields->getNumber("time_min_ms").value_or(0) : 0;
    trial.total += time;
    if (auto conv = dyn_cast<ConvOp>(*layer))
      trial.times[getTuningKey(conv)] += time;
  }
  for (auto [index, info] : llvm::enumerate(package->outputs))
    if (Error error =
            lift(readTensor(getOutputPath(options.folder, index), info))
                .moveInto(trial.outputs.emplace_back()))
      return error;
  return trial;
}

Expected<Trial> Tuner::measureChecked(const Tuning &changes,
                                      unsigned seconds) const {
  Expected<Trial> trial = measure(changes, seconds);
  double tolerance = options.precision == Precision::FP32 ? 1e-4 : 1e-2;
  if (!trial)
    return trial;
  for (auto [index, own, expected] :
       llvm::enumerate(trial->outputs, first.outputs))
    if (!findDifferences(own, expected, tolerance).empty())
      return makeError("output {0} differs from the untuned package's", index);
  // A device's speed drifts with its heat and load by more than tiles differ.
  Expected<Trial> control = measure({}, seconds);
  if (!control)
    return control;
  if (control->total > 0)
    for (double &time : llvm::make_second_range(trial->times))
      time *= first.total / control->total;
  return trial;
}

Tuning Tuner::pickCandidates() {
  Tuning candidates;
  for (auto &[key, climb] : climbs) {
    for (TileAttr tile : getNeighbours(climb.conv, climb.best)) {
      if (!climb.tried.insert(tile).second)
        continue;
      candidates.tiles[key] = tile;
      break;
    }
  }
  return candidates;
}

void Tuner::showProgress(unsigned trials) const {
  constexpr size_t width = 30;
  auto done = static_cast<size_t>(
      std::min(getSeconds() / options.seconds, 1.0) * width);
  double total = first.total;
  for (const auto &[key, climb] : climbs)
    total -= first.times.at(key) - climb.time;
  bool isTerminal = options.log.is_displayed();
  options.log << llvm::formatv(
      "[{0}{1}] {2:F0} of {3} s, {4} trials, {5:F3} ms{6}",
      std::string(done, '#'), std::string(width - done, '.'), getSeconds(),
      options.seconds, trials, total, isTerminal ? "\x1b[K\r" : "\n");
}

void Tuner::search() {
  // Time is kept for one more trial, and for the one that confirms the winners.
  double trialSeconds = getSeconds();
  for (unsigned trials = 0;; ++trials) {
    showProgress(trials);
    double begin = getSeconds(), left = options.seconds - begin;
    Tuning candidates = pickCandidates();
    if (candidates.tiles.empty() || left < 2.5 * trialSeconds)
      break;
    Expected<Trial> trial =
        measureChecked(candidates, static_cast<unsigned>(left) + 1);
    trialSeconds = getSeconds() - begin;
    if (!trial) {
      options.handler({DiagnosticSeverity::Warning,
                       "the candidates of one trial are dropped: " +
                           toString(trial.takeError())});
      continue;
    }
    for (const auto &[key, tile] : candidates.tiles)
      if (Climb &climb = climbs.at(key);
          trial->times[key] < climb.time * (1 - kMinGain))
        std::tie(climb.best, climb.time) = std::pair(tile, trial->times[key]);
  }
  if (options.log.is_displayed())
    options.log << "\n";
}

/// The best of many noisy times flatters a tile, so each must win once more.
Error Tuner::confirm(Tuning &tuning) const {
  Tuning winners;
  for (auto [key, climb] : climbs)
    if (climb.best != climb.conv.getTileAttr())
      winners.tiles[key] = climb.best;
  size_t kept = 0;
  double total = first.total;
  if (!winners.tiles.empty()) {
    Expected<Trial> after = measureChecked(winners);
    if (!after)
      return after.takeError();
    for (const auto &[key, tile] : winners.tiles) {
      double time = first.times.at(key);
      if (after->times[key] >= time * (1 - kMinGain))
        continue;
      tuning.tiles[key] = tile;
      total -= time - after->times[key];
      ++kept;
    }
  }
  options.log << llvm::formatv("Faster tiles for {0} of {1} kinds of layer on "
                               "{2}: {3:F3} ms in kernels instead of {4:F3}\n",
                               kept, climbs.size(), first.device, total,
                               first.total);
  return Error::success();
}

Error Tuner::tune(Tuning &tuning) {
  if (!plans->getOps<ModuleOp>().empty())
    return makeError(
        "a model with a loop or a branch that depends on data cannot be tuned");
  if (!llvm::all_equal(
          llvm::map_range(plans->getOps<func::FuncOp>(), [](func::FuncOp plan) {
            return plan->getAttr(kSignatureAttrName);
          })))
    return makeError("it has several entries; tune each with --entry into one "
                     "--tuning file, and compile with that");
  auto keepPlans = [&](function_ref<bool(size_t, PlanAttr)> keep) {
    for (auto [index, function] :
         llvm::enumerate(llvm::to_vector(plans->getOps<func::FuncOp>())))
      if (!keep(index, function->getAttrOfType<PlanAttr>(kPlanAttrName)))
        function.erase();
  };
  keepPlans([](size_t, PlanAttr plan) {
    return plan.getTier() == Tier::Specialised;
  });
  if (plans->getBody()->empty())
    return makeError("only specialised kernels can be tuned");
  if (!plans->walk([](ConvOp) { return WalkResult::interrupt(); })
           .wasInterrupted())
    return makeError("it has no convolution or product of matrices to tune");
  if (Error error = measure({}).moveInto(first))
    return error;
  if (!tuning.device.empty() && tuning.device != first.device)
    return makeError("{0} is for '{1}', not '{2}'", options.tuningPath,
                     tuning.device, first.device);
  tuning.device = first.device;

  keepPlans([&](size_t index, PlanAttr) { return index == first.plan; });
  plans->walk([&](ConvOp conv) {
    std::string key = getTuningKey(conv);
    if (double time = first.times[key]; time >= first.total * kMinShare)
      climbs[key] = {conv, conv.getTileAttr(), time, {conv.getTileAttr()}};
  });
  search();
  return confirm(tuning);
}

FailureOr<Package> carina::packagePlans(ModuleOp plans) {
  auto passes = PassManager::on<ModuleOp>(plans.getContext());
  addOpenCLKernelPasses(passes, {});
  if (failed(passes.run(plans)))
    return failure();
  return translateToPackage(plans);
}

Error carina::tune(ModuleOp plans, const TunerOptions &options,
                   Tuning &tuning) {
  return Tuner(plans, options).tune(tuning);
}
