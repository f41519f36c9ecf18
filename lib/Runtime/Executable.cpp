//===- Executable.cpp - One plan, with its buffers and kernels ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Executable.h"

using namespace carina;
using namespace carina::runtime;

Executable::Executable(const Context &context, cl_command_queue queue,
                       const clpkg::Plan &plan)
    : context(&context), plan(&plan), queue(queue),
      hasPorts(plan.input_offsets()->size() + plan.output_offsets()->size()) {
  for (const clpkg::Launch *stored : *plan.launches()) {
    launches.push_back(
        {stored,
         nullptr,
         {stored->global_size()->begin(), stored->global_size()->end()},
         {stored->local_size()->begin(), stored->local_size()->end()}});
    for (uint32_t i = 0; i < flatbuffers::VectorLength(stored->ports()); ++i)
      hasPorts[stored->ports()->Get(i)->tensor()] = true;
  }
}

Result<Executable> Executable::create(Context &context, cl_command_queue queue,
                                      const clpkg::File &file,
                                      const clpkg::Plan &plan) {
  Executable result(context, queue, plan);
  if (auto failure =
          context
              .createBuffer("the arena", CL_MEM_READ_WRITE, plan.arena_bytes())
              .moveInto(result.arena))
    return *failure;
  if (auto failure = context
                         .getConstants(file.constants.subspan(
                             plan.constants_offset(), plan.constants_bytes()))
                         .moveInto(result.constants))
    return *failure;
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
          ? createImage(*context, constants->buffer.get(),
                        plan->constants_bytes(), view.texel())
          : createImage(*context, added.part.get(), view.bytes(), view.texel());
  if (!image)
    return image.getFailure();
  added.image = std::move(*image);
  return std::nullopt;
}

// Kernels

template <typename T>
static cl_int set(cl_kernel kernel, cl_uint position, T value) {
  return api().clSetKernelArg(kernel, position, sizeof(T),
                              static_cast<void *>(&value));
}

cl_int Executable::setArgument(const Launch &launch, cl_uint position) const {
  cl_kernel kernel = launch.kernel.get();
  const clpkg::Argument &argument = *launch.stored->arguments()->Get(position);
  switch (argument.kind()) {
  case clpkg::ArgumentKind::Arena:
    return set(kernel, position, arena.get());
  case clpkg::ArgumentKind::Constants:
    return set(kernel, position, constants->buffer.get());
  case clpkg::ArgumentKind::View:
    return set(kernel, position, views[argument.bits()].get());
  case clpkg::ArgumentKind::Local:
    return api().clSetKernelArg(kernel, position, argument.bits(), nullptr);
  default:
    return set(kernel, position, argument.bits());
  }
}

MaybeFailure Executable::connect(std::vector<DeviceTensor> tensors) {
  if (tensors.empty() && connected.empty())
    return std::nullopt;
  // Even an equal handle may be that of a new buffer, which no recording knows.
  recording.reset();
  numRuns = 0;
  connected = std::move(tensors);
  for (const Launch &launch : launches) {
    for (uint32_t i = 0; i < flatbuffers::VectorLength(launch.stored->ports());
         ++i) {
      const clpkg::Port &port = *launch.stored->ports()->Get(i);
      DeviceTensor tensor =
          connected.empty() ? DeviceTensor() : connected[port.tensor()];
      cl_kernel kernel = launch.kernel.get();
      cl_uint pointer = port.argument();
      cl_int status = tensor.memory ? set(kernel, pointer, tensor.memory)
                                    : setArgument(launch, pointer);
      if (status == CL_SUCCESS)
        status = tensor.memory
                     ? set(kernel, pointer + 1,
                           static_cast<cl_int>(tensor.offset / port.unit() +
                                               port.start()))
                     : setArgument(launch, pointer + 1);
      if (auto failure =
              check(status, "pass a buffer to ", LaunchName{launch.stored}))
        return failure;
    }
  }
  return std::nullopt;
}

MaybeFailure Executable::bind(Launch &launch, cl_program program) const {
  const clpkg::Launch &stored = *launch.stored;
  LaunchName name = {&stored};
  cl_int status = CL_SUCCESS;
  launch.kernel.reset(
      api().clCreateKernel(program, stored.kernel()->c_str(), &status));
  if (auto failure = check(status, "create ", name))
    return failure;
  cl_kernel kernel = launch.kernel.get();

  for (cl_uint i = 0; i < stored.arguments()->size(); ++i)
    if (auto failure =
            check(setArgument(launch, i), "set argument ", i, " of ", name))
      return failure;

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
