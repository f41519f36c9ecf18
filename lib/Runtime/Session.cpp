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

/// Closing a session waits for at most this many programs. Fewer would make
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

Session::Session(std::shared_ptr<const clpkg::File> file, Context context,
                 const CarinaSessionOptions &options)
    : file(std::move(file)), context(std::move(context)),
      programs(*this->file->index, this->context, makeCache(options),
               makeLog(options)),
      fill(options.fill), tier(options.tier), deviceClass(options.deviceClass) {
}

Result<std::unique_ptr<Session>>
Session::create(std::shared_ptr<const clpkg::File> file,
                const CarinaSessionOptions &options, size_t entry) {
  const char *wanted =
      options.device ? options.device : std::getenv("CARINA_DEVICE");
  auto context = Context::create(wanted ? wanted : "");
  if (!context)
    return context.getFailure();
  std::unique_ptr<Session> session(
      new Session(std::move(file), std::move(*context), options));
  if (auto failure = session->select(entry))
    return *failure;
  session->reset();
  return session;
}

MaybeFailure Session::select(size_t newEntry) {
  if (newEntry >= file->numEntries)
    return Failure::because("the package has no entry ", newEntry, ": it has ",
                            file->numEntries);
  for (size_t function : findLaunched(*file, newEntry)) {
    if (stages.contains(function))
      continue;
    // The thread gives `programs` back, and goes on after the next run.
    urgency = Urgency::Closing;
    joinThread();
    adopt();
    urgency = Urgency::Normal;
    isWorkDone = hasStartedWork = false;
    size_t builtBefore = programs.numKernelsBuilt;
    MaybeFailure failure = start(function);
    numKernelsBuiltAtStart += programs.numKernelsBuilt - builtBefore;
    if (failure)
      return failure;
  }
  entry = newEntry;
  return std::nullopt;
}

const Executable *Session::findSibling(const Plan &plan) const {
  const Executable *best = nullptr;
  for (const auto &[function, stage] : stages)
    for (const std::optional<Executable> *other : {&stage.current, &stage.next})
      if (*other &&
          (*other)->getPlan().constants_offset() == plan.constants_offset() &&
          (!best || (*other)->getConstantBytes() > best->getConstantBytes()))
        best = &**other;
  return best;
}

MaybeFailure Session::startWith(Stage &stage, const Plan &plan) {
  auto executable = Executable::create(context, *file, plan, findSibling(plan));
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
  auto plans = findPlans(file->functions[function].plans, context.device,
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

Session::~Session() {
  urgency = Urgency::Closing;
  joinThread();
}

// Work off the path to the first result

/// If no thread can be had, the work is left to `prepare`.
void Session::startThread() {
  // The driver's compiler runs on this stack, and some systems give very
  // little.
  constexpr size_t stackBytes = 8 << 20;
  auto body = [](void *session) -> void * {
    static_cast<Session *>(session)->work();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  if (pthread_create(&thread.emplace(), &attributes, body, this) != 0)
    thread.reset();
  pthread_attr_destroy(&attributes);
}

void Session::joinThread() {
  if (thread)
    pthread_join(*thread, nullptr);
  thread.reset();
}

MaybeFailure Session::specialise(Stage &stage, const Plan &plan,
                                 bool &owesStep) {
  // The thread that runs `current` changes nothing that is read here.
  auto executable = Executable::create(context, *file, plan, findSibling(plan));
  if (!executable)
    return executable.getFailure();
  ProgramIds missing = programs.loadAll(getProgramIds(plan));
  if (auto failure = executable->bind(programs))
    return failure;
  while (!missing.empty()) {
    if (urgency == Urgency::Closing && !owesStep)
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
  joinThread();
  if (!isWorkDone) {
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

// Running

template <typename Buffer, typename Tensors>
static MaybeFailure checkBuffers(const char *role,
                                 std::span<const Buffer> buffers,
                                 const Tensors &tensors) {
  if (buffers.size() != tensors.size())
    return Failure::because("the package has ", tensors.size(), " ", role,
                            "s, but ", buffers.size(), " are given");
  for (uint32_t i = 0; i < tensors.size(); ++i) {
    uint64_t bytes = clpkg::getByteSize(*tensors[i]);
    size_t given = buffers.data() && buffers[i].data ? buffers[i].bytes : 0;
    if (given != bytes)
      return Failure::because(role, " '", tensors[i]->name()->string_view(),
                              "' must have ", bytes, " bytes, but has ", given);
  }
  return std::nullopt;
}

template <typename Buffer>
static std::vector<Buffer> withState(std::span<const Buffer> buffers,
                                     const clpkg::FunctionView &function,
                                     std::vector<std::vector<uint8_t>> &state) {
  std::vector<Buffer> all(buffers.begin(), buffers.end());
  for (uint32_t number : function.state)
    all.push_back({state[number].data(), state[number].size()});
  return all;
}

void Session::reset() {
  state.clear();
  for (const clpkg::Tensor *tensor : *file->index->state()) {
    using enum clpkg::ElementType;
    bool isFloat = tensor->type() == Float32 || tensor->type() == Float16;
    uint64_t element = isFloat || tensor->zero_points()->size() == 0
                           ? 0
                           : tensor->zero_points()->Get(0);
    size_t elementBytes = clpkg::getElementBytes(tensor->type());
    std::vector<uint8_t> &bytes =
        state.emplace_back(clpkg::getByteSize(*tensor));
    for (size_t index = 0; index < bytes.size(); ++index)
      bytes[index] = element >> 8 * (index % elementBytes);
  }
}

MaybeFailure Session::run(std::span<const CarinaInput> inputs,
                          std::span<const CarinaOutput> outputs) {
  const clpkg::FunctionView &function = file->functions[entry];
  if (auto failure = checkBuffers("input", inputs, *function.inputs))
    return failure;
  if (auto failure = checkBuffers("output", outputs, *function.outputs))
    return failure;
  adopt();
  auto launch = [&](size_t stage, auto from, auto to) {
    return stages.at(stage).current->run(from, to, fill);
  };
  if (auto failure =
          runFunction(*file, entry, withState(inputs, function, state),
                      withState(outputs, function, state), launch))
    return failure;
  auto isPending = [](const auto &stage) {
    return !stage.second.pending.empty();
  };
  if (!std::exchange(hasStartedWork, true) &&
      (std::ranges::any_of(stages, isPending) || numKernelsBuiltAtStart != 0))
    startThread();
  return std::nullopt;
}

auto Session::profile(std::span<const CarinaInput> inputs)
    -> Result<std::vector<Timing>> {
  const clpkg::FunctionView &function = file->functions[entry];
  if (auto failure = checkBuffers("input", inputs, *function.inputs))
    return *failure;
  adopt();
  std::vector<Timing> timings;
  std::map<size_t, size_t> starts;
  for (size_t stage : findLaunched(*file, entry)) {
    starts[stage] = timings.size();
    for (const clpkg::Launch *launch :
         *stages.at(stage).current->getPlan().launches())
      timings.push_back({launch});
  }
  auto launch = [&](size_t stage, auto from, auto to) -> MaybeFailure {
    auto times = stages.at(stage).current->profile(from, to);
    if (!times)
      return times.getFailure();
    for (size_t i = 0; i < times->size(); ++i) {
      ++timings[starts[stage] + i].count;
      timings[starts[stage] + i].nanoseconds += (*times)[i];
    }
    return std::nullopt;
  };

  // The results decide about loops and branches, and are then dropped.
  std::vector<std::vector<uint8_t>> results, next = state;
  std::vector<CarinaOutput> outputs;
  for (const clpkg::Tensor *tensor : *function.outputs) {
    std::vector<uint8_t> &bytes =
        results.emplace_back(clpkg::getByteSize(*tensor));
    outputs.push_back({bytes.data(), bytes.size()});
  }
  if (auto failure =
          runFunction(*file, entry, withState(inputs, function, state),
                      withState<CarinaOutput>(outputs, function, next), launch))
    return *failure;
  return timings;
}
