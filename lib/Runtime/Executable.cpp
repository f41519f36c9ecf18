//===- Executable.cpp - One plan, with its buffers and kernels ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Executable.h"

#include <algorithm>
#include <random>

using namespace carina;
using namespace carina::runtime;

static Result<Owned<cl_command_queue>>
createQueue(const Context &context, cl_command_queue_properties properties) {
  cl_int status = CL_SUCCESS;
  Owned<cl_command_queue> queue(api().clCreateCommandQueue(
      context.handle.get(), context.device.id, properties, &status));
  if (auto failure = check(status, "create a command queue"))
    return *failure;
  return queue;
}

static Result<Owned<cl_mem>> createBuffer(const Context &context,
                                          const char *role, cl_mem_flags flags,
                                          uint64_t bytes,
                                          const void *data = nullptr) {
  // OpenCL has no empty buffers.
  auto size = static_cast<size_t>(std::clamp<uint64_t>(bytes, 1, SIZE_MAX));
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer(api().clCreateBuffer(context.handle.get(), flags, size,
                                            const_cast<void *>(data), &status));
  if (auto failure = check(status, "allocate ", bytes, " bytes for ", role))
    return *failure;
  return buffer;
}

static Result<Owned<cl_mem>> createConstants(const Context &context,
                                             std::span<const uint8_t> bytes) {
  constexpr uintptr_t widestVectorBytes = sizeof(cl_long16);
  cl_mem_flags flags = CL_MEM_READ_ONLY;
  if (bytes.empty())
    return createBuffer(context, "the constants", flags, 0);
  // A CPU reads the weights straight from the mapped file.
  bool isInPlace =
      context.device.deviceClass == clpkg::DeviceClass::Cpu &&
      reinterpret_cast<uintptr_t>(bytes.data()) % widestVectorBytes == 0;
  flags |= isInPlace ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
  return createBuffer(context, "the constants", flags, bytes.size(),
                      bytes.data());
}

Executable::Executable(const Context &context, const clpkg::Plan &plan)
    : context(&context), plan(&plan), constantBytes(plan.constants_bytes()) {
  for (const clpkg::Launch *stored : *plan.launches())
    launches.push_back(
        {stored,
         nullptr,
         {stored->global_size()->begin(), stored->global_size()->end()},
         {stored->local_size()->begin(), stored->local_size()->end()}});
}

Result<Executable> Executable::create(const Context &context,
                                      const clpkg::File &file,
                                      const clpkg::Plan &plan,
                                      const Executable *sibling) {
  Executable result(context, plan);
  auto queue = createQueue(context, 0);
  if (!queue)
    return queue.getFailure();
  result.queue = std::move(*queue);
  auto arena =
      createBuffer(context, "the arena", CL_MEM_READ_WRITE, plan.arena_bytes());
  if (!arena)
    return arena.getFailure();
  result.arena = std::move(*arena);

  if (sibling && sibling->plan->constants_offset() == plan.constants_offset() &&
      sibling->constantBytes >= plan.constants_bytes()) {
    result.constants = sibling->constants;
    result.constantBytes = sibling->constantBytes;
  } else {
    auto constants = createConstants(
        context, file.constants.subspan(plan.constants_offset(),
                                        plan.constants_bytes()));
    if (!constants)
      return constants.getFailure();
    result.constants = std::move(*constants);
  }
  if (plan.views())
    for (const clpkg::View *view : *plan.views())
      if (auto failure = result.addView(*view))
        return *failure;
  return result;
}

static Result<Owned<cl_mem>> createImage(const Context &context, cl_mem buffer,
                                         uint64_t bytes, clpkg::Texel texel) {
  if (!context.device.hasImages)
    return Failure::because("the plan needs images, which '",
                            context.device.name, "' does not have");
  cl_image_format format = {CL_RGBA, CL_FLOAT};
  if (texel != clpkg::Texel::Float32)
    format.image_channel_data_type =
        texel == clpkg::Texel::Float16 ? CL_HALF_FLOAT : CL_SIGNED_INT32;
  cl_image_desc shape = {};
  shape.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  shape.image_width =
      bytes /
      (texel == clpkg::Texel::Float16 ? sizeof(cl_ushort4) : sizeof(cl_float4));
  shape.buffer = buffer;
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> image(api().clCreateImage(context.handle.get(),
                                          CL_MEM_READ_ONLY, &format, &shape,
                                          nullptr, &status));
  if (auto failure = check(status, "make an image of ", bytes, " bytes"))
    return *failure;
  return image;
}

MaybeFailure Executable::addView(const clpkg::View &view) {
  View &added = views.emplace_back();
  if (!view.is_constant()) {
    cl_buffer_region region = {static_cast<size_t>(view.offset()),
                               static_cast<size_t>(view.bytes())};
    cl_int status = CL_SUCCESS;
    added.part.reset(api().clCreateSubBuffer(
        arena.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    if (auto failure = check(status, "view the arena at ", view.offset()))
      return failure;
  }
  if (view.texel() == clpkg::Texel::None)
    return std::nullopt;
  auto image =
      view.is_constant()
          ? createImage(*context, constants.get(), plan->constants_bytes(),
                        view.texel())
          : createImage(*context, added.part.get(), view.bytes(), view.texel());
  if (!image)
    return image.getFailure();
  added.image = std::move(*image);
  return std::nullopt;
}

// Kernels

namespace {
/// A part of a message, which costs nothing unless the message is made.
struct LaunchName {
  const clpkg::Launch *launch;
};

std::ostream &operator<<(std::ostream &os, LaunchName name) {
  os << "kernel '" << name.launch->kernel()->string_view() << "'";
  if (name.launch->operator_name()->size() != 0)
    os << " of '" << name.launch->operator_name()->string_view() << "'";
  return os;
}
} // namespace

MaybeFailure Executable::bind(Launch &launch, cl_program program) const {
  const clpkg::Launch &stored = *launch.stored;
  LaunchName name = {&stored};
  cl_int status = CL_SUCCESS;
  launch.kernel.reset(
      api().clCreateKernel(program, stored.kernel()->c_str(), &status));
  if (auto failure = check(status, "create ", name))
    return failure;
  cl_kernel kernel = launch.kernel.get();

  for (cl_uint i = 0; i < stored.arguments()->size(); ++i) {
    const clpkg::Argument &argument = *stored.arguments()->Get(i);
    auto set = [&]<typename T>(T value) {
      return api().clSetKernelArg(kernel, i, sizeof(T),
                                  static_cast<void *>(&value));
    };
    if (argument.kind() == clpkg::ArgumentKind::Arena)
      status = set(arena.get());
    else if (argument.kind() == clpkg::ArgumentKind::Constants)
      status = set(constants.get());
    else if (argument.kind() == clpkg::ArgumentKind::View)
      status = set(views[argument.bits()].get());
    else if (argument.kind() == clpkg::ArgumentKind::Local)
      status = api().clSetKernelArg(kernel, i, argument.bits(), nullptr);
    else
      status = set(argument.bits());
    if (auto failure = check(status, "set argument ", i, " of ", name))
      return failure;
  }

  // A driver would otherwise refuse only the launch, when no other plan is
  // left.
  auto local = query<cl_ulong>(api().clGetKernelWorkGroupInfo, kernel,
                               context->device.id, CL_KERNEL_LOCAL_MEM_SIZE);
  if (auto most = query<cl_ulong>(api().clGetDeviceInfo, context->device.id,
                                  CL_DEVICE_LOCAL_MEM_SIZE);
      local > most)
    return Failure::because(name, " needs ", local,
                            " bytes of local memory, but the device has ",
                            most);

  auto limit = query<size_t>(api().clGetKernelWorkGroupInfo, kernel,
                             context->device.id, CL_KERNEL_WORK_GROUP_SIZE);
  std::vector<size_t> fitted =
      fitLocalSize(launch.localSize, context->device.maxLocalSize, limit);
  if (stored.needs_local_size() && fitted != launch.localSize)
    return Failure::because(name, " needs a larger work-group than the ", limit,
                            " work-items that the device allows it");
  launch.localSize = std::move(fitted);
  return std::nullopt;
}

MaybeFailure Executable::bind(const Programs &programs) {
  for (Launch &launch : launches)
    if (cl_program program = programs.get(launch.stored->program());
        program && !launch.kernel)
      if (auto failure = bind(launch, program))
        return failure;
  return std::nullopt;
}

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
    bool flushes = context->device.family == "mali" && target == queue.get();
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
  return recording ? recording->replay(queue.get()) : enqueueEach(queue.get());
}

// Transfers

MaybeFailure Executable::fillArena(uint8_t byte) const {
  if (plan->arena_bytes() == 0)
    return std::nullopt;
  return check(api().clEnqueueFillBuffer(queue.get(), arena.get(), &byte, 1, 0,
                                         plan->arena_bytes(), 0, nullptr,
                                         nullptr),
               "fill the arena");
}

MaybeFailure Executable::fillArenaWithNoise() const {
  if (plan->arena_bytes() == 0)
    return std::nullopt;
  std::vector<uint64_t> noise(plan->arena_bytes() / sizeof(uint64_t) + 1);
  // Every run has the same noise, so that a fault can be repeated.
  std::ranges::generate(noise, std::mt19937_64(plan->arena_bytes()));
  return check(api().clEnqueueWriteBuffer(queue.get(), arena.get(), CL_TRUE, 0,
                                          plan->arena_bytes(), noise.data(), 0,
                                          nullptr, nullptr),
               "fill the arena");
}

MaybeFailure Executable::upload(std::span<const CarinaInput> inputs) const {
  for (uint32_t i = 0; i < inputs.size(); ++i)
    if (inputs[i].bytes != 0)
      if (auto failure =
              check(api().clEnqueueWriteBuffer(
                        queue.get(), arena.get(), CL_FALSE,
                        plan->input_offsets()->Get(i), inputs[i].bytes,
                        inputs[i].data, 0, nullptr, nullptr),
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
                        queue.get(), arena.get(), i + 1 == outputs.size(),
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
  MaybeFailure failure = fillArena(0);
  for (const Launch &launch : launches)
    if (!failure && std::ranges::count(ids, launch.stored->program()) != 0)
      failure = enqueue(launch, queue.get());
  return finish(queue.get(), std::move(failure));
}

MaybeFailure Executable::run(std::span<const CarinaInput> inputs,
                             std::span<const CarinaOutput> outputs,
                             CarinaFill fill) {
  MaybeFailure failure;
  if (fill == CarinaFillNan)
    failure = fillArena(0xFF); // A NaN in every floating-point type.
  else if (fill == CarinaFillNoise)
    failure = fillArenaWithNoise();
  if (!failure)
    failure = upload(inputs);
  if (!failure)
    failure = enqueueAll();
  if (!failure)
    failure = download(outputs);
  return finish(queue.get(), std::move(failure));
}

Result<std::vector<uint64_t>>
Executable::profile(std::span<const CarinaInput> inputs,
                    std::span<const CarinaOutput> outputs) {
  auto timedQueue = createQueue(*context, CL_QUEUE_PROFILING_ENABLE);
  if (!timedQueue)
    return timedQueue.getFailure();
  MaybeFailure failure = finish(queue.get(), upload(inputs));
  std::vector<Owned<cl_event>> events;
  for (const Launch &launch : launches) {
    cl_event event = nullptr;
    if (!failure)
      failure = enqueue(launch, timedQueue->get(), &event);
    events.emplace_back(event);
  }
  failure = finish(timedQueue->get(), std::move(failure));
  if (!failure)
    failure = finish(queue.get(), download(outputs));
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
