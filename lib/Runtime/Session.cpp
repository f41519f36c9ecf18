//===- Session.cpp - A package on a device --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Session.h"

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
findPlans(const clpkg::Index &index, const Device &device,
          const CarinaSessionOptions &options) {
  std::vector<const Plan *> plans(index.plans()->begin(), index.plans()->end());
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
      fill(options.fill) {}

Result<std::unique_ptr<Session>>
Session::create(std::shared_ptr<const clpkg::File> file,
                const CarinaSessionOptions &options) {
  const char *wanted =
      options.device ? options.device : std::getenv("CARINA_DEVICE");
  auto context = Context::create(wanted ? wanted : "");
  if (!context)
    return context.getFailure();
  auto plans = findPlans(*file->index, context->device, options);
  if (!plans)
    return plans.getFailure();

  std::unique_ptr<Session> session(
      new Session(std::move(file), std::move(*context), options));
  Plans generic;
  for (const Plan *plan : *plans)
    (plan->tier() == Tier::Generic ? generic : session->pending)
        .push_back(plan);
  if (auto failure = session->start(generic))
    return *failure;
  session->reset();
  session->numKernelsBuiltAtStart = session->programs.numKernelsBuilt;
  return session;
}

MaybeFailure Session::startWith(const Plan &plan) {
  auto executable = Executable::create(context, *file, plan, nullptr);
  if (!executable)
    return executable.getFailure();
  if (auto failure = programs.build(programs.loadAll(getProgramIds(plan))))
    return failure;
  if (auto failure = executable->bind(programs))
    return failure;
  current = std::move(*executable);
  if (plan.tier() == Tier::Specialised)
    pending.clear();
  return std::nullopt;
}

MaybeFailure Session::start(const Plans &generic) {
  MaybeFailure firstFailure;
  auto starts = [&](const Plan *plan) {
    MaybeFailure failure = startWith(*plan);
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
  Plans specialised = pending;
  if (std::ranges::any_of(specialised, startsAtOnce) ||
      std::ranges::any_of(generic, starts) ||
      std::ranges::any_of(specialised, starts))
    return std::nullopt;
  return firstFailure;
}

size_t Session::getPlanNumber() const {
  const auto &plans = *file->index->plans();
  return std::find(plans.begin(), plans.end(), &getPlan()) - plans.begin();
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

MaybeFailure Session::specialise(const Plan &plan, bool owesStep) {
  // The thread that runs `current` changes nothing that is read here.
  auto executable = Executable::create(context, *file, plan, &*current);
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
  next = std::move(*executable);
  programs.note("the specialised kernels are ready");
  return std::nullopt;
}

void Session::work() {
  // Each process caches at least one step, so that short ones get there too.
  bool hasSaved = programs.save(getProgramIds(getPlan()));
  bool owesStep = !hasSaved && !pending.empty() && programs.canSave();
  for (const Plan *plan : pending) {
    workFailure = specialise(*plan, owesStep);
    if (!workFailure)
      break;
    programs.note("a plan cannot be used: ", workFailure->message);
  }
  isWorkDone = true;
}

void Session::adopt() {
  if (isWorkDone && next)
    current = std::exchange(next, std::nullopt);
}

MaybeFailure Session::prepare() {
  urgency = Urgency::Awaited;
  joinThread();
  if (!isWorkDone) {
    if (auto failure = current->warmUp(getProgramIds(getPlan())))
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
  return programs.exportBinaries(getProgramIds(getPlan()), callback);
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
                                     std::vector<std::vector<uint8_t>> &state) {
  std::vector<Buffer> all(buffers.begin(), buffers.end());
  for (std::vector<uint8_t> &bytes : state)
    all.push_back({bytes.data(), bytes.size()});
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
  if (auto failure = checkBuffers("input", inputs, *file->index->inputs()))
    return failure;
  if (auto failure = checkBuffers("output", outputs, *file->index->outputs()))
    return failure;
  adopt();
  if (auto failure = current->run(withState(inputs, state),
                                  withState(outputs, state), fill))
    return failure;
  if (!std::exchange(hasStartedWork, true) &&
      (!pending.empty() || numKernelsBuiltAtStart != 0))
    startThread();
  return std::nullopt;
}

Result<std::vector<uint64_t>>
Session::profile(std::span<const CarinaInput> inputs) {
  if (auto failure = checkBuffers("input", inputs, *file->index->inputs()))
    return *failure;
  adopt();
  return current->profile(withState(inputs, state));
}
