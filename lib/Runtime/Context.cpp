//===- Context.cpp - What sessions share ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>

using namespace carina;
using namespace carina::runtime;

Result<Owned<cl_command_queue>>
Context::createQueue(cl_command_queue_properties properties) const {
  cl_int status = CL_SUCCESS;
  Owned<cl_command_queue> queue(
      api().clCreateCommandQueue(handle.get(), device.id, properties, &status));
  if (auto failure = check(status, "create a command queue"))
    return *failure;
  return queue;
}

Result<Owned<cl_mem>> Context::createBuffer(const char *role,
                                            cl_mem_flags flags, uint64_t bytes,
                                            const void *data) const {
  // OpenCL has no empty buffers.
  auto size = static_cast<size_t>(std::clamp<uint64_t>(bytes, 1, SIZE_MAX));
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer(api().clCreateBuffer(handle.get(), flags, size,
                                            const_cast<void *>(data), &status));
  if (auto failure = check(status, "allocate ", bytes, " bytes for ", role))
    return *failure;
  return buffer;
}

/// Drops those that are gone.
template <typename T, typename Predicate>
static std::shared_ptr<T> findAlive(std::vector<std::weak_ptr<T>> &list,
                                    Predicate suits) {
  std::erase_if(list, [](const auto &known) { return known.expired(); });
  for (const auto &known : list)
    if (std::shared_ptr<T> alive = known.lock(); alive && suits(*alive))
      return alive;
  return nullptr;
}

auto Context::getConstants(ByteSpan bytes)
    -> Result<std::shared_ptr<const Constants>> {
  std::lock_guard lock(mutex);
  if (auto known = findAlive(uploaded, [&](const Constants &other) {
        return other.source.data() == bytes.data() &&
               other.source.size() >= bytes.size();
      }))
    return known;
  // A CPU reads the weights straight from the mapped file.
  bool isInPlace =
      device.deviceClass == clpkg::DeviceClass::Cpu &&
      reinterpret_cast<uintptr_t>(bytes.data()) % sizeof(cl_long16) == 0;
  cl_mem_flags flags = CL_MEM_READ_ONLY;
  if (!bytes.empty())
    flags |= isInPlace ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
  auto buffer = createBuffer("the constants", flags, bytes.size(),
                             bytes.empty() ? nullptr : bytes.data());
  if (!buffer)
    return buffer.getFailure();
  auto constants =
      std::make_shared<const Constants>(Constants{std::move(*buffer), bytes});
  uploaded.push_back(constants);
  return constants;
}

std::shared_ptr<Context> OpenPackage::find(cl_device_id device,
                                           cl_context handle) {
  return findAlive(handle ? borrowed : own, [&](const Context &context) {
    return context.device.id == device && !context.hasFailed &&
           (!handle || context.handle.get() == handle);
  });
}

Result<std::shared_ptr<Context>>
OpenPackage::getContext(std::string_view wantedDevice) {
  auto devices = findDevices();
  auto device =
      devices ? chooseDevice(*devices, wantedDevice) : devices.getFailure();
  if (!device)
    return device.getFailure();
  std::lock_guard lock(mutex);
  if (auto known = find(device->id, nullptr))
    return known;
  cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM,
      reinterpret_cast<cl_context_properties>(device->platform), 0};
  cl_int status = CL_SUCCESS;
  Owned<cl_context> handle(api().clCreateContext(properties, 1, &device->id,
                                                 nullptr, nullptr, &status));
  if (auto failure = check(status, "open the device '", device->name, "'"))
    return *failure;
  auto context =
      std::make_shared<Context>(std::move(*device), std::move(handle));
  own.push_back(context);
  return context;
}

Result<std::shared_ptr<Context>>
OpenPackage::getContext(cl_command_queue queue) {
  if (auto failure = loadOpenCL())
    return *failure;
  auto *handle =
      query<cl_context>(api().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  auto *device =
      query<cl_device_id>(api().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  if (!handle || !device)
    return Failure::because("the queue is not one of the OpenCL library's");
  if (query<cl_command_queue_properties>(api().clGetCommandQueueInfo, queue,
                                         CL_QUEUE_PROPERTIES) &
      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    return Failure::because("the queue must run its commands in order");
  std::lock_guard lock(mutex);
  if (auto known = find(device, handle))
    return known;
  api().clRetainContext(handle);
  auto context = std::make_shared<Context>(describeDevice(device),
                                           Owned<cl_context>(handle));
  borrowed.push_back(context);
  return context;
}
