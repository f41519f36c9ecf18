//===- Delegate.cpp - LiteRT's external delegate --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"
#include "carina/Formats/PackageOperator.h"

#include <algorithm>
#include <array>

using namespace carina;
using namespace carina::delegate;
using litert::Context;
using litert::Node;
using litert::Status;

namespace {
struct CarinaDelegate : litert::Delegate {
  Settings settings;
};
} // namespace

static constexpr std::string_view kEthosU = "ethos-u";
static constexpr const char *kOwnName = "Carina";

/// On its way from `takeOver` to the node that LiteRT makes for it.
static thread_local std::unique_ptr<Kernel> pending;

static Status report(Context *context, const MaybeFailure &failure) {
  if (failure)
    context->reportError(context, "Carina: %s\n", failure->message.c_str());
  return failure ? litert::kError : litert::kOk;
}

static litert::Registration getRegistration() {
  return {.init = [](Context *, const char *, size_t) -> void * {
            return pending.release();
          },
          .free = [](Context *,
                     void *kernel) { delete static_cast<Kernel *>(kernel); },
          .prepare =
              [](Context *context, Node *node) {
                return report(
                    context,
                    static_cast<Kernel *>(node->userData)->prepare(*context));
              },
          .invoke =
              [](Context *context, Node *node) {
                return report(
                    context,
                    static_cast<Kernel *>(node->userData)->invoke(*context));
              },
          .customName = kOwnName,
          .version = 1};
}

/// Null if the operator is not Carina's.
static Result<std::unique_ptr<Kernel>>
createKernel(std::string_view name, const Node &node, const Settings &settings,
             [[maybe_unused]] const Scratch &scratch) {
  if (name == clpkg::kOperatorName)
    return createPackageKernel(node, settings);
  if (name != kEthosU)
    return std::unique_ptr<Kernel>();
#ifdef CARINA_HAS_SIMULATOR
  return createEthosUKernel(node, scratch);
#else
  return Failure::because("this delegate was built without the simulator");
#endif
}

static MaybeFailure load(Kernel &kernel, Context &context, const Node &node) {
  auto exists = [&](int tensor) {
    return static_cast<size_t>(tensor) < context.numTensors;
  };
  if (!std::ranges::all_of(kernel.inputs, exists) ||
      !std::ranges::all_of(kernel.outputs, exists))
    return Failure::because("it leaves out a tensor");
  return kernel.load(context, {node.customOptions,
                               static_cast<size_t>(node.customOptionsBytes)});
}

namespace {
struct Step {
  int index;
  Node *node;
  std::string name;
};
} // namespace

/// The nodes move when the graph changes. As a side effect, those that may
/// share a scratch are made to keep their order.
static std::vector<Step> readPlan(Context *context) {
  std::vector<Step> steps;
  litert::IntArray *plan = nullptr;
  if (context->getExecutionPlan(context, &plan))
    return steps;
  for (int index : plan->get()) {
    Node *node = nullptr;
    litert::Registration *registration = nullptr;
    if (context->getNode(context, index, &node, &registration) ||
        !registration->customName)
      continue;
    steps.push_back({index, node, registration->customName});
    node->hasSideEffects |=
        steps.back().name == kEthosU || steps.back().name == kOwnName;
  }
  return steps;
}

static Status takeOver(Context *context, litert::Delegate *delegate) {
  auto scratch = std::make_shared<Scratch::element_type>();
  for (const Step &step : readPlan(context)) {
    std::vector<Step> current = readPlan(context);
    const Node &node =
        *std::ranges::find(current, step.index, &Step::index)->node;
    MaybeFailure failure =
        createKernel(step.name, node,
                     static_cast<CarinaDelegate *>(delegate)->settings, scratch)
            .moveInto(pending);
    if (!failure && pending)
      failure = load(*pending, *context, node);
    if (failure) {
      pending.reset();
      return report(context,
                    Failure::because("operator ", step.index, " (", step.name,
                                     "): ", failure->message));
    }
    if (!pending)
      continue;
    // One at a time, or LiteRT would merge neighbours.
    std::array list{1, step.index};
    Status status = context->replaceNodes(
        context, getRegistration(),
        reinterpret_cast<litert::IntArray *>(list.data()), delegate);
    pending.reset();
    if (status)
      return status;
  }
  // Another delegate may follow.
  readPlan(context);
  return litert::kOk;
}

static MaybeFailure set(Settings &settings, std::string_view key,
                        std::string_view value) {
  constexpr std::array<std::string_view, 3> kTiers = {"auto", "generic",
                                                      "specialised"};
  const auto *tier = std::ranges::find(kTiers, value);
  if (key == "device")
    settings.device = value;
  else if (key == "cache_directory")
    settings.cacheDirectory = value;
  else if (key == "tier" && tier != kTiers.end())
    settings.tier = static_cast<CarinaTier>(tier - kTiers.begin());
  else
    return Failure::because("Carina's delegate has no option ", key, "=", value,
                            "; it takes device, cache_directory, and a tier of "
                            "auto, generic or specialised");
  return std::nullopt;
}

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): LiteRT
// looks for these.
extern "C" litert::Delegate *
tflite_plugin_create_delegate(const char *const *keys,
                              const char *const *values, size_t count,
                              void (*reportError)(const char *)) {
  auto delegate = std::make_unique<CarinaDelegate>();
  for (size_t i = 0; i < count; ++i) {
    if (auto failure = set(delegate->settings, keys[i], values[i])) {
      if (reportError)
        reportError(failure->message.c_str());
      return nullptr;
    }
  }
  delegate->prepare = takeOver;
  delegate->flags = litert::Delegate::kAllowsDynamicTensors;
  return delegate.release();
}

extern "C" void tflite_plugin_destroy_delegate(litert::Delegate *delegate) {
  delete static_cast<CarinaDelegate *>(delegate);
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
