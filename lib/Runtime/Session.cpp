//===- Session.cpp - A package on a device --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Session.h"

#include "Steps.h"

#include <algorithm>
#include <cstdlib>

using namespace carina;
using namespace carina::runtime;
using clpkg::DeviceClass;
using clpkg::Plan;
using clpkg::Tier;

/// Stopping the work waits for at most this many programs. Fewer would make
/// more binaries, and each one costs time when it is built and when it is
/// loaded.
static constexpr size_t kProgramsPerStep = 4;

// Choosing plans

static Result<std::vector<const Plan *>>
findPlans(std::vector<const Plan *> plans, const Device &device,
          const CarinaSessionOptions &options) {
  if (options.tier != CarinaTierAuto) {
    bool isGeneric = options.tier == CarinaTierGeneric;
    std::erase_if(plans, [&](const Plan *plan) {
      return (plan->tier() == Tier::Generic) != isGeneric;
    });
    if (plans.empty())
      return Failure::because("the package has no ",
                              isGeneric ? "generic" : "specialised", " plan");
  }

  std::string_view missing;
  std::erase_if(plans, [&](const Plan *plan) {
    for (const flatbuffers::String *extension : *plan->extensions())
      if (!device.hasExtension(extension->string_view())) {
        missing = extension->string_view();
        return true;
      }
    return false;
  });
  if (plans.empty())
    return Failure::because("the package needs ", missing, ", which '",
                            device.name, "' does not have");

  bool isForced = options.deviceClass != CarinaDeviceClassAuto;
  bool isCpu = isForced ? options.deviceClass == CarinaDeviceClassCpu
                        : device.deviceClass == DeviceClass::Cpu;
  auto isForOthers = [&](const Plan *plan) {
    return plan->device_class() ==
           (isCpu ? DeviceClass::Gpu : DeviceClass::Cpu);
  };
  // A plan for the other class is slow, but right.
  if (!std::ranges::all_of(plans, isForOthers))
    std::erase_if(plans, isForOthers);
  else if (isForced)
    return Failure::because("the package has no plan for the device class '",
                            isCpu ? "cpu" : "gpu", "'");

  // Another family's plan only serves where its tier has no other.
  auto isForeign = [&](const Plan *plan) {
    std::string family = flatbuffers::GetString(plan->family());
    return !family.empty() && family != device.family;
  };
  if (std::ranges::any_of(plans, [&](const Plan *plan) {
        return plan->tier() == Tier::Specialised && !isForeign(plan);
      }))
    std::erase_if(plans, isForeign);
  return plans;
}

// Starting

static std::optional<KernelCache>
makeCache(const CarinaSessionOptions &options) {
  if (options.disableCache)
    return std::nullopt;
  return KernelCache(options.cacheDirectory ? options.cacheDirectory : "",
                     options.cacheBytes);
}

static Log makeLog(const CarinaSessionOptions &options) {
  if (!options.log)
    return nullptr;
  return [log = options.log, userData = options.logUserData](
             const std::string &message) { log(message.c_str(), userData); };
}

Session::Session(std::shared_ptr<OpenPackage> package,
                 std::shared_ptr<Context> context,
                 Owned<cl_command_queue> queue,
                 const CarinaSessionOptions &options)
    : package(std::move(package)), file(&this->package->file),
      context(std::move(context)), queue(std::move(queue)),
      programs(*file->index, *this->context, makeCache(options),
               makeLog(options)),
      fill(options.fill), tier(options.tier), deviceClass(options.deviceClass) {
}

Result<std::unique_ptr<Session>>
Session::create(std::shared_ptr<OpenPackage> package,
                const CarinaSessionOptions &options, size_t entry,
                cl_command_queue queue) {
  const char *wanted =
      options.device ? options.device : std::getenv("CARINA_DEVICE");
  auto context = queue ? package->getContext(queue)
                       : package->getContext(wanted ? wanted : "");
  if (!context)
    return context.getFailure();
  if (queue)
    api().clRetainCommandQueue(queue);
  Owned<cl_command_queue> own(queue);
  if (auto failure =
          own ? std::nullopt : (*context)->createQueue().moveInto(own)) {
    (*context)->hasFailed = true;
    return *failure;
  }
  std::unique_ptr<Session> session(new Session(
      std::move(package), std::move(*context), std::move(own), options));
  if (auto failure = session->select(entry))
    return *failure;
  session->reset();
  return session;
}

void Session::close(std::unique_ptr<Session> session) {
  // A run may be reading the package's own memory.
  if (session->hasEnqueued)
    api().clFinish(session->getQueue());
  if (!session->thread.isStarted() || session->isWorkDone ||
      !session->package->ownsMemory())
    return;
  session->urgency = Urgency::Closing;
  session->programs.silence();
  leaveBehind([closed = session.release()] { delete closed; });
}

void Session::stopWork() {
  urgency = Urgency::Closing;
  thread.join();
  adopt();
  urgency = Urgency::Normal;
  isWorkDone = hasStartedWork = false;
}

MaybeFailure Session::select(size_t newEntry) {
  if (newEntry >= file->numEntries)
    return Failure::because("the package has no entry ", newEntry, ": it has ",
                            file->numEntries);
  for (size_t function : findLaunched(*file, newEntry)) {
    if (stages.contains(function))
      continue;
    stopWork();
    size_t builtBefore = programs.numKernelsBuilt;
    MaybeFailure failure = start(function);
    numKernelsBuiltAtStart += programs.numKernelsBuilt - builtBefore;
    if (failure)
      return failure;
  }
  entry = newEntry;
  return std::nullopt;
}

MaybeFailure Session::startWith(Stage &stage, const Plan &plan) {
  auto executable = Executable::create(*context, queue.get(), *file, plan);
  if (!executable)
    return executable.getFailure();
  if (auto failure = programs.build(programs.loadAll(getProgramIds(plan))))
    return failure;
  if (auto failure = executable->bind(programs))
    return failure;
  stage.current = std::move(*executable);
  if (plan.tier() == Tier::Specialised)
    stage.pending.clear();
  return std::nullopt;
}

MaybeFailure Session::start(size_t function) {
  auto plans = findPlans(file->functions[function].plans, context->device,
                         {.deviceClass = deviceClass, .tier = tier});
  if (!plans)
    return plans.getFailure();
  Plans generic, specialised;
  for (const Plan *plan : *plans)
    (plan->tier() == Tier::Generic ? generic : specialised).push_back(plan);

  Stage stage = {.pending = specialised};
  MaybeFailure firstFailure;
  auto starts = [&](const Plan *plan) {
    MaybeFailure failure = startWith(stage, *plan);
    if (failure)
      programs.note("a plan cannot be used: ", failure->message);
    if (!firstFailure)
      firstFailure = failure;
    return !failure;
  };
  auto startsAtOnce = [&](const Plan *plan) {
    return std::ranges::all_of(
               getProgramIds(*plan),
               [&](uint32_t id) { return programs.load(id); }) &&
           starts(plan);
  };
  if (!std::ranges::any_of(specialised, startsAtOnce) &&
      !std::ranges::any_of(generic, starts) &&
      !std::ranges::any_of(specialised, starts))
    return firstFailure;
  stages.emplace(function, std::move(stage));
  return std::nullopt;
}

std::vector<const Executable *> Session::getExecutables() const {
  std::vector<const Executable *> executables;
  for (size_t function : findLaunched(*file, entry))
    executables.push_back(&*stages.at(function).current);
  return executables;
}

size_t Session::getPlanNumber() const {
  const auto &plans = *file->index->plans();
  std::vector<const Executable *> executables = getExecutables();
  return executables.empty() ? 0
                             : std::find(plans.begin(), plans.end(),
                                         &executables.front()->getPlan()) -
                                   plans.begin();
}

// Work off the path to the first result

void Session::startWork() {
  auto isPending = [](const auto &stage) {
    return !stage.second.pending.empty();
  };
  // If no thread can be had, the work is left to `prepare`.
  if (!std::exchange(hasStartedWork, true) &&
      (std::ranges::any_of(stages, isPending) || numKernelsBuiltAtStart != 0))
    thread.start([this, delay = std::make_shared<ExitDelay>()]() mutable {
      work();
      delay.reset();
    });
}

MaybeFailure Session::specialise(Stage &stage, const Plan &plan,
                                 bool &owesStep) {

  auto executable = Executable::create(*context, queue.get(), *file, plan);
  if (!executable)
    return executable.getFailure();
  ProgramIds missing = programs.loadAll(getProgramIds(plan));
  if (auto failure = executable->bind(programs))
    return failure;
  while (!missing.empty()) {
    if ((urgency == Urgency::Closing || ExitDelay::isAwaited()) && !owesStep)
      return std::nullopt;
    owesStep = false;
    ProgramIds step = missing;
    if (urgency != Urgency::Awaited && step.size() > kProgramsPerStep)
      step.resize(kProgramsPerStep);
    if (auto failure = programs.build(step))
      return failure;
    if (auto failure = executable->bind(programs))
      return failure;
    if (auto failure = executable->warmUp(step))
      return failure;
    programs.save(step);
    // Another process may have built some of the rest meanwhile.
    missing = programs.loadAll(missing);
  }
  if (auto failure = executable->bind(programs))
    return failure;
  stage.next = std::move(*executable);
  programs.note("the specialised kernels are ready");
  return std::nullopt;
}

void Session::work() {
  // Each process caches at least one step, so that short ones get there too.
  bool hasSaved = false, isPending = false;
  for (auto &[function, stage] : stages) {
    hasSaved |= programs.save(getProgramIds(stage.current->getPlan()));
    isPending |= !stage.pending.empty();
  }
  bool owesStep = !hasSaved && isPending && programs.canSave();
  for (auto &[function, stage] : stages) {
    while (!stage.pending.empty()) {
      MaybeFailure failure =
          specialise(stage, *stage.pending.front(), owesStep);
      if (!failure)
        break;
      programs.note("a plan cannot be used: ", failure->message);
      stage.pending.erase(stage.pending.begin());
      if (stage.pending.empty())
        workFailure = failure;
    }
  }
  isWorkDone = true;
}

void Session::adopt() {
  if (!isWorkDone)
    return;
  for (auto &[function, stage] : stages) {
    if (stage.next) {
      stage.current = std::exchange(stage.next, std::nullopt);
      stage.pending.clear();
    }
  }
}

MaybeFailure Session::prepare() {
  urgency = Urgency::Awaited;
  thread.join();
  if (!isWorkDone) {
    if (auto failure = check(api().clFinish(queue.get()), "finish the run"))
      return blameDevice(failure);
    for (auto &[function, stage] : stages)
      if (auto failure =
              stage.current->warmUp(getProgramIds(stage.current->getPlan())))
        return failure;
    hasStartedWork = true;
    work();
  }
  adopt();
  return workFailure;
}

MaybeFailure Session::exportBinaries(const Programs::BinaryCallback &callback) {
  if (auto failure = prepare())
    return failure;
  ProgramIds ids;
  for (const auto &[function, stage] : stages)
    std::ranges::copy(getProgramIds(stage.current->getPlan()),
                      std::back_inserter(ids));
  return programs.exportBinaries(ids, callback);
}
