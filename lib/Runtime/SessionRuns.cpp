//===- SessionRuns.cpp - A session's runs and its state -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Session.h"

#include "Steps.h"

#include <algorithm>

using namespace carina;
using namespace carina::runtime;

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

MaybeFailure Session::blameDevice(MaybeFailure failure) {
  if (failure)
    context->hasFailed = true;
  return failure;
}

void Session::reset() {
  isStateOnDevice = false;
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
  if (auto failure = moveState(/*toDevice=*/false))
    return failure;
  adopt();
  auto launch = [&](size_t stage, auto from, auto to) {
    return blameDevice(stages.at(stage).current->run(from, to, fill));
  };
  if (auto failure =
          runFunction(*file, entry, withState(inputs, function, state),
                      withState(outputs, function, state), launch))
    return failure;
  startWork();
  return std::nullopt;
}

auto Session::profile(std::span<const CarinaInput> inputs)
    -> Result<std::vector<Timing>> {
  const clpkg::FunctionView &function = file->functions[entry];
  if (auto failure = checkBuffers("input", inputs, *function.inputs))
    return *failure;
  if (auto failure = moveState(/*toDevice=*/false))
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

// On the caller's buffers

static Result<std::vector<DeviceTensor>>
describe(const char *role, std::span<const CarinaBuffer> buffers,
         const clpkg::Tensors &tensors, const Context &context) {
  if (buffers.size() != tensors.size())
    return Failure::because("the package has ", tensors.size(), " ", role,
                            "s, but ", buffers.size(), " are given");
  std::vector<DeviceTensor> described;
  for (uint32_t i = 0; i < tensors.size(); ++i) {
    auto [memory, offset] = buffers[i];
    uint64_t bytes = clpkg::getByteSize(*tensors[i]);
    auto refuse = [&](const auto &...parts) {
      return Failure::because(role, " '", tensors[i]->name()->string_view(),
                              "' ", parts...);
    };
    if (!memory || query<cl_context>(api().clGetMemObjectInfo, memory,
                                     CL_MEM_CONTEXT) != context.handle.get())
      return refuse("is no buffer of the session's context");
    auto size = query<size_t>(api().clGetMemObjectInfo, memory, CL_MEM_SIZE);
    if (offset > size || bytes > size - offset)
      return refuse("takes ", bytes, " bytes from ", offset,
                    " on, but its buffer has ", size);
    // Kernels have 32 bits for an offset.
    bool hasMargins = offset != 0 && offset % CARINA_BUFFER_MARGIN == 0 &&
                      offset + bytes + CARINA_BUFFER_MARGIN <=
                          std::min<uint64_t>(size, INT32_MAX);
    described.push_back(
        {memory, offset, static_cast<size_t>(bytes), hasMargins});
  }
  return described;
}

static MaybeFailure transfer(cl_command_queue queue, const DeviceTensor &tensor,
                             std::vector<uint8_t> &host, bool toDevice) {
  if (host.empty())
    return std::nullopt;
  auto call = [&](auto function) {
    return function(queue, tensor.memory, CL_TRUE, tensor.offset, host.size(),
                    host.data(), 0, nullptr, nullptr);
  };
  return toDevice ? check(call(api().clEnqueueWriteBuffer), "write a buffer")
                  : check(call(api().clEnqueueReadBuffer), "read a buffer");
}

MaybeFailure Session::moveState(bool toDevice) {
  if (isStateOnDevice == toDevice)
    return std::nullopt;
  stateBuffers.resize(state.size());
  for (size_t i = 0; i < state.size(); ++i) {
    // A new buffer takes its contents at once, whatever the queue waits for.
    cl_mem_flags flags =
        CL_MEM_READ_WRITE | (state[i].empty() ? 0 : CL_MEM_COPY_HOST_PTR);
    MaybeFailure failure =
        toDevice
            ? context
                  ->createBuffer("the state", flags, state[i].size(),
                                 state[i].empty() ? nullptr : state[i].data())
                  .moveInto(stateBuffers[i])
            : transfer(queue.get(), {stateBuffers[i].get()}, state[i],
                       toDevice);
    if (failure)
      return blameDevice(failure);
  }
  isStateOnDevice = toDevice;
  return std::nullopt;
}

MaybeFailure Session::startOnDevice(std::vector<DeviceTensor> inputs,
                                    std::vector<DeviceTensor> outputs) {
  if (auto failure = moveState(/*toDevice=*/true))
    return failure;
  const clpkg::FunctionView &function = file->functions[entry];
  for (uint32_t number : function.state)
    for (std::vector<DeviceTensor> *list : {&inputs, &outputs})
      list->push_back({stateBuffers[number].get(), 0, state[number].size()});
  size_t firstOutput = inputs.size();
  inputs.insert(inputs.end(), outputs.begin(), outputs.end());
  adopt();
  auto isCopied = stages.at(entry).current->start(inputs, fill);
  if (!isCopied)
    return blameDevice(isCopied.getFailure());
  auto count = [&](size_t first, size_t size) {
    auto begin = isCopied->begin() + static_cast<ptrdiff_t>(first);
    return std::count(begin, begin + static_cast<ptrdiff_t>(size), true);
  };
  numCopies = count(0, function.inputs->size()) +
              count(firstOutput, function.outputs->size());
  startWork();
  return std::nullopt;
}

/// The host decides about loops and branches, and so needs their values.
MaybeFailure Session::runThroughHost(std::span<const DeviceTensor> inputs,
                                     std::span<const DeviceTensor> outputs) {
  std::deque<std::vector<uint8_t>> copies;
  std::vector<CarinaInput> sources;
  std::vector<CarinaOutput> targets;
  for (const DeviceTensor &input : inputs) {
    if (auto failure =
            transfer(queue.get(), input, copies.emplace_back(input.bytes),
                     /*toDevice=*/false))
      return blameDevice(failure);
    sources.push_back({copies.back().data(), input.bytes});
  }
  for (const DeviceTensor &output : outputs)
    targets.push_back({copies.emplace_back(output.bytes).data(), output.bytes});
  numCopies = copies.size();
  MaybeFailure failure = run(sources, targets);
  for (size_t i = 0; i < outputs.size() && !failure; ++i)
    failure = blameDevice(transfer(
        queue.get(), outputs[i], copies[inputs.size() + i], /*toDevice=*/true));
  return failure;
}

Result<Owned<cl_event>> Session::enqueue(std::span<const CarinaBuffer> inputs,
                                         std::span<const CarinaBuffer> outputs,
                                         std::span<const cl_event> waits) {
  const clpkg::FunctionView &function = file->functions[entry];
  auto sources = describe("input", inputs, *function.inputs, *context);
  auto targets = describe("output", outputs, *function.outputs, *context);
  if (!sources || !targets)
    return (sources ? targets : sources).getFailure();
  hasEnqueued = true;
  MaybeFailure failure;
  if (!waits.empty())
    failure = check(api().clEnqueueBarrierWithWaitList(
                        queue.get(), waits.size(), waits.data(), nullptr),
                    "wait for the caller's events");
  if (!failure)
    failure = function.plans.empty() ? runThroughHost(*sources, *targets)
                                     : startOnDevice(*sources, *targets);
  cl_event marker = nullptr;
  if (!failure)
    failure = blameDevice(check(
        api().clEnqueueMarkerWithWaitList(queue.get(), 0, nullptr, &marker),
        "mark the end of the run"));
  Owned<cl_event> event(marker);
  if (!failure)
    failure = blameDevice(check(api().clFlush(queue.get()), "flush the queue"));
  if (failure)
    return *failure;
  return event;
}

MaybeFailure Session::wait(cl_event event) {
  cl_int status = api().clWaitForEvents(1, &event);
  // The event has the cause.
  if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    status = std::min(query<cl_int>(api().clGetEventInfo, event,
                                    CL_EVENT_COMMAND_EXECUTION_STATUS),
                      -1);
  return blameDevice(check(status, "finish the run"));
}
