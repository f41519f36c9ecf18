//===- ExecutableRuns.cpp - A plan's commands -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Executable.h"

#include <algorithm>
#include <random>

using namespace carina;
using namespace carina::runtime;

MaybeFailure Executable::enqueue(const Launch &launch, cl_command_queue queue,
                                 cl_event *event) {
  return check(api().clEnqueueNDRangeKernel(
                   queue, launch.kernel.get(), launch.globalSize.size(),
                   nullptr, launch.globalSize.data(),
                   launch.localSize.empty() ? nullptr : launch.localSize.data(),
                   0, nullptr, event),
               "launch ", LaunchName{launch.stored});
}

MaybeFailure Executable::enqueueAll() {
  auto enqueueEach = [&](cl_command_queue target) -> MaybeFailure {
    // A Mali starts nothing until it is flushed.
    constexpr size_t kFlushedLaunches = 24;
    bool flushes = context->device.family == "mali" && target == queue;
    for (size_t i = 0; i < launches.size(); ++i) {
      MaybeFailure failure = enqueue(launches[i], target);
      if (!failure && flushes && (i + 1) % kFlushedLaunches == 0)
        failure = check(api().clFlush(target), "flush the queue");
      if (failure)
        return failure;
    }
    return std::nullopt;
  };
  // A driver that cannot record these launches can still run them.
  if (++numRuns == 2 && Recording::isOffered(context->device))
    if (auto recorded = Recording::create(*context, enqueueEach))
      recording = std::move(*recorded);
  return recording ? recording->replay(queue) : enqueueEach(queue);
}

// Transfers

MaybeFailure Executable::fillArena(cl_command_queue target,
                                   uint8_t byte) const {
  if (plan->arena_bytes() == 0)
    return std::nullopt;
  return check(api().clEnqueueFillBuffer(target, arena.get(), &byte, 1, 0,
                                         plan->arena_bytes(), 0, nullptr,
                                         nullptr),
               "fill the arena");
}

MaybeFailure Executable::fillArena(CarinaFill fill) const {
  if (fill == CarinaFillNone || plan->arena_bytes() == 0)
    return std::nullopt;
  if (fill == CarinaFillNan)
    return fillArena(queue, 0xFF); // A NaN in every floating-point type.
  std::vector<uint64_t> noise(plan->arena_bytes() / sizeof(uint64_t) + 1);
  // Every run has the same noise, so that a fault can be repeated.
  std::ranges::generate(noise, std::mt19937_64(plan->arena_bytes()));
  return check(api().clEnqueueWriteBuffer(queue, arena.get(), CL_TRUE, 0,
                                          plan->arena_bytes(), noise.data(), 0,
                                          nullptr, nullptr),
               "fill the arena");
}

MaybeFailure Executable::upload(std::span<const CarinaInput> inputs) const {
  for (uint32_t i = 0; i < inputs.size(); ++i)
    if (inputs[i].bytes != 0)
      if (auto failure = check(
              api().clEnqueueWriteBuffer(
                  queue, arena.get(), CL_FALSE, plan->input_offsets()->Get(i),
                  inputs[i].bytes, inputs[i].data, 0, nullptr, nullptr),
              "upload input ", i))
        return failure;
  return std::nullopt;
}

MaybeFailure Executable::download(std::span<const CarinaOutput> outputs) const {
  // A blocking read is what reports a kernel that failed on the device.
  for (uint32_t i = 0; i < outputs.size(); ++i)
    if (outputs[i].bytes != 0)
      if (auto failure =
              check(api().clEnqueueReadBuffer(
                        queue, arena.get(), i + 1 == outputs.size(),
                        plan->output_offsets()->Get(i), outputs[i].bytes,
                        outputs[i].data, 0, nullptr, nullptr),
                    "read output ", i))
        return failure;
  return std::nullopt;
}

// Running

/// Waits even after a failure, since commands may use the caller's memory.
static MaybeFailure finish(cl_command_queue queue, MaybeFailure earlier) {
  MaybeFailure failure = check(api().clFinish(queue), "finish the run");
  return earlier ? std::move(earlier) : std::move(failure);
}

MaybeFailure Executable::warmUp(const ProgramIds &ids) {
  // The session's queue may be busy with results that somebody waits for.
  auto own = context->createQueue();
  if (!own)
    return own.getFailure();
  MaybeFailure failure = connect({});
  if (!failure)
    failure = fillArena(own->get(), 0);
  for (const Launch &launch : launches)
    if (!failure && std::ranges::count(ids, launch.stored->program()) != 0)
      failure = enqueue(launch, own->get());
  return finish(own->get(), std::move(failure));
}

static bool overlap(const DeviceTensor &lhs, const DeviceTensor &rhs) {
  return lhs.memory == rhs.memory && lhs.offset < rhs.offset + rhs.bytes &&
         rhs.offset < lhs.offset + lhs.bytes;
}

Result<std::vector<bool>>
Executable::start(std::span<const DeviceTensor> tensors, CarinaFill fill) {
  uint32_t numInputs = plan->input_offsets()->size();
  std::vector<DeviceTensor> direct(tensors.size());
  std::vector<bool> isCopied(tensors.size());
  for (uint32_t i = 0; i < tensors.size(); ++i) {
    bool isOverwritten =
        i < numInputs &&
        std::ranges::any_of(tensors.subspan(numInputs),
                            std::bind_front(overlap, tensors[i]));
    if (hasPorts[i] && tensors[i].hasMargins && !isOverwritten)
      direct[i] = tensors[i];
    else
      isCopied[i] = tensors[i].bytes != 0;
  }
  MaybeFailure failure = connect(std::move(direct));
  if (!failure)
    failure = fillArena(fill);
  for (uint32_t i = 0; i < numInputs && !failure; ++i)
    if (isCopied[i])
      failure = check(api().clEnqueueCopyBuffer(
                          queue, tensors[i].memory, arena.get(),
                          tensors[i].offset, plan->input_offsets()->Get(i),
                          tensors[i].bytes, 0, nullptr, nullptr),
                      "copy input ", i);
  if (!failure)
    failure = enqueueAll();
  for (uint32_t i = numInputs; i < tensors.size() && !failure; ++i)
    if (isCopied[i])
      failure =
          check(api().clEnqueueCopyBuffer(
                    queue, arena.get(), tensors[i].memory,
                    plan->output_offsets()->Get(i - numInputs),
                    tensors[i].offset, tensors[i].bytes, 0, nullptr, nullptr),
                "copy output ", i - numInputs);
  if (failure)
    return *failure;
  return isCopied;
}

MaybeFailure Executable::run(std::span<const CarinaInput> inputs,
                             std::span<const CarinaOutput> outputs,
                             CarinaFill fill) {
  MaybeFailure failure = connect({});
  if (!failure)
    failure = fillArena(fill);
  if (!failure)
    failure = upload(inputs);
  if (!failure)
    failure = enqueueAll();
  if (!failure)
    failure = download(outputs);
  return finish(queue, std::move(failure));
}

Result<std::vector<uint64_t>>
Executable::profile(std::span<const CarinaInput> inputs,
                    std::span<const CarinaOutput> outputs) {
  if (auto failure = connect({}))
    return *failure;
  auto timedQueue = context->createQueue(CL_QUEUE_PROFILING_ENABLE);
  if (!timedQueue)
    return timedQueue.getFailure();
  MaybeFailure failure = finish(queue, upload(inputs));
  std::vector<Owned<cl_event>> events;
  for (const Launch &launch : launches) {
    cl_event event = nullptr;
    if (!failure)
      failure = enqueue(launch, timedQueue->get(), &event);
    events.emplace_back(event);
  }
  failure = finish(timedQueue->get(), std::move(failure));
  if (!failure)
    failure = finish(queue, download(outputs));
  if (failure)
    return *failure;

  std::vector<uint64_t> times;
  for (const Owned<cl_event> &event : events) {
    auto getTime = [&](cl_profiling_info what) {
      return query<cl_ulong>(api().clGetEventProfilingInfo, event.get(), what);
    };
    times.push_back(getTime(CL_PROFILING_COMMAND_END) -
                    getTime(CL_PROFILING_COMMAND_START));
  }
  return times;
}
