//===- OpenCL.h - The system's OpenCL library -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The library is opened when it is first needed, so that a program still starts
// on a machine without one.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_OPENCL_H
#define CARINA_LIB_RUNTIME_OPENCL_H

#include "carina/Support/Result.h"

#include <memory>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define CARINA_OPENCL_FUNCTIONS(X)                                             \
  X(clBuildProgram)                                                            \
  X(clCreateBuffer)                                                            \
  X(clCreateCommandQueue)                                                      \
  X(clCreateContext)                                                           \
  X(clCreateImage)                                                             \
  X(clCreateKernel)                                                            \
  X(clCreateProgramWithBinary)                                                 \
  X(clCreateProgramWithSource)                                                 \
  X(clCreateSubBuffer)                                                         \
  X(clEnqueueBarrierWithWaitList)                                              \
  X(clEnqueueCopyBuffer)                                                       \
  X(clEnqueueFillBuffer)                                                       \
  X(clEnqueueMapBuffer)                                                        \
  X(clEnqueueMarkerWithWaitList)                                               \
  X(clEnqueueNDRangeKernel)                                                    \
  X(clEnqueueReadBuffer)                                                       \
  X(clEnqueueUnmapMemObject)                                                   \
  X(clEnqueueWriteBuffer)                                                      \
  X(clFinish)                                                                  \
  X(clFlush)                                                                   \
  X(clGetCommandQueueInfo)                                                     \
  X(clGetDeviceIDs)                                                            \
  X(clGetDeviceInfo)                                                           \
  X(clGetEventInfo)                                                            \
  X(clGetEventProfilingInfo)                                                   \
  X(clGetExtensionFunctionAddressForPlatform)                                  \
  X(clGetKernelWorkGroupInfo)                                                  \
  X(clGetMemObjectInfo)                                                        \
  X(clGetPlatformIDs)                                                          \
  X(clGetPlatformInfo)                                                         \
  X(clGetProgramBuildInfo)                                                     \
  X(clGetProgramInfo)                                                          \
  X(clReleaseCommandQueue)                                                     \
  X(clReleaseContext)                                                          \
  X(clReleaseEvent)                                                            \
  X(clReleaseKernel)                                                           \
  X(clReleaseMemObject)                                                        \
  X(clReleaseProgram)                                                          \
  X(clRetainCommandQueue)                                                      \
  X(clRetainContext)                                                           \
  X(clSetKernelArg)                                                            \
  X(clWaitForEvents)

namespace carina::runtime {

struct OpenCL {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define CARINA_DECLARE(name) decltype(&::name) name = nullptr;
  CARINA_OPENCL_FUNCTIONS(CARINA_DECLARE)
#undef CARINA_DECLARE
};

MaybeFailure loadOpenCL();

/// Opens the drivers that the loader will, so that each prefers its own
/// symbols.
void isolateDrivers();

/// Only after `loadOpenCL` has succeeded.
const OpenCL &api();

/// Such as "CL_OUT_OF_RESOURCES".
std::string getErrorName(cl_int status);

/// Fails with "cannot ACTION: CL_ERROR_NAME".
template <typename... Parts>
MaybeFailure check(cl_int status, const Parts &...action) {
  if (status == CL_SUCCESS)
    return std::nullopt;
  return Failure::because("cannot ", action..., ": ", getErrorName(status));
}

/// Calls a `clGet...Info` function for a string. Empty on failure.
template <typename Function, typename... Args>
std::string queryString(Function function, Args... args) {
  size_t bytes = 0;
  if (function(args..., 0, nullptr, &bytes) != CL_SUCCESS)
    return {};
  std::string text(bytes, '\0');
  function(args..., bytes, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

/// Calls a `clGet...Info` function for a value. Zero on failure.
template <typename T, typename Function, typename... Args>
T query(Function function, Args... args) {
  T value = {};
  function(args..., sizeof(T), static_cast<void *>(&value), nullptr);
  return value;
}

struct Release {
  void operator()(cl_command_queue queue) const {
    api().clReleaseCommandQueue(queue);
  }
  void operator()(cl_context context) const { api().clReleaseContext(context); }
  void operator()(cl_event event) const { api().clReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { api().clReleaseKernel(kernel); }
  void operator()(cl_mem buffer) const { api().clReleaseMemObject(buffer); }
  void operator()(cl_program program) const { api().clReleaseProgram(program); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_OPENCL_H
