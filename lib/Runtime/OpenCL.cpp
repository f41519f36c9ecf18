//===- OpenCL.cpp - The system's OpenCL library ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "OpenCL.h"

#include <cstdlib>
#include <dlfcn.h>
#include <vector>

using namespace carina;
using namespace carina::runtime;

static OpenCL functions;

/// Android has no loader, and each vendor has a name of its own for the driver.
static std::vector<std::string> listLibraries() {
  if (const char *path = std::getenv("CARINA_OPENCL_LIBRARY"); path && *path)
    return {path};
  std::vector<std::string> names = {"libOpenCL.so.1",     "libOpenCL.so",
                                    "libOpenCL-pixel.so", "libOpenCL-car.so",
                                    "libGLES_mali.so",    "libmali.so"};
  const char *folder = sizeof(void *) == 8 ? "/vendor/lib64/" : "/vendor/lib/";
  for (const char *name : {"libOpenCL.so", "egl/libGLES_mali.so"})
    names.push_back(concatenate(folder, name));
  return names;
}

static Result<void *> openLibrary() {
  std::string reason;
  for (const std::string &name : listLibraries()) {
    if (void *library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL))
      return library;
    if (reason.empty())
      reason = dlerror();
  }
  return Failure::because(
      "there is no OpenCL library (", reason,
      "); install an ICD loader and a driver, such as Debian's "
      "ocl-icd-libopencl1 and pocl-opencl-icd, or name the vendor's library "
      "in CARINA_OPENCL_LIBRARY, or on Android in the app's manifest");
}

static MaybeFailure findFunctions() {
  Result<void *> library = openLibrary();
  if (!library)
    return library.getFailure();
  // A Pixel's library gives its functions only through these two.
  if (void *enable = dlsym(*library, "enableOpenCL"))
    reinterpret_cast<void (*)()>(enable)();
  auto *load = reinterpret_cast<void *(*)(const char *)>(
      dlsym(*library, "loadOpenCLPointer"));
  const char *missing = nullptr;
  auto find = [&]<typename Pointer>(Pointer &function, const char *name) {
    function =
        reinterpret_cast<Pointer>(load ? load(name) : dlsym(*library, name));
    missing = function ? missing : name;
  };
#define CARINA_FIND(name) find(functions.name, #name);
  CARINA_OPENCL_FUNCTIONS(CARINA_FIND)
#undef CARINA_FIND
  if (missing)
    return Failure::because("the OpenCL library has no function ", missing,
                            "; OpenCL 1.2 or later is needed");
  return std::nullopt;
}

MaybeFailure runtime::loadOpenCL() {
  static const MaybeFailure failure = findFunctions();
  return failure;
}

const OpenCL &runtime::api() { return functions; }

std::string runtime::getErrorName(cl_int status) {
  switch (status) {
#define CARINA_NAME(name)                                                      \
  case name:                                                                   \
    return #name;
    CARINA_NAME(CL_DEVICE_NOT_FOUND)
    CARINA_NAME(CL_DEVICE_NOT_AVAILABLE)
    CARINA_NAME(CL_COMPILER_NOT_AVAILABLE)
    CARINA_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    CARINA_NAME(CL_OUT_OF_RESOURCES)
    CARINA_NAME(CL_OUT_OF_HOST_MEMORY)
    CARINA_NAME(CL_PROFILING_INFO_NOT_AVAILABLE)
    CARINA_NAME(CL_MEM_COPY_OVERLAP)
    CARINA_NAME(CL_IMAGE_FORMAT_MISMATCH)
    CARINA_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED)
    CARINA_NAME(CL_BUILD_PROGRAM_FAILURE)
    CARINA_NAME(CL_MAP_FAILURE)
    CARINA_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET)
    CARINA_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    CARINA_NAME(CL_COMPILE_PROGRAM_FAILURE)
    CARINA_NAME(CL_LINKER_NOT_AVAILABLE)
    CARINA_NAME(CL_LINK_PROGRAM_FAILURE)
    CARINA_NAME(CL_DEVICE_PARTITION_FAILED)
    CARINA_NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
    CARINA_NAME(CL_INVALID_VALUE)
    CARINA_NAME(CL_INVALID_DEVICE_TYPE)
    CARINA_NAME(CL_INVALID_PLATFORM)
    CARINA_NAME(CL_INVALID_DEVICE)
    CARINA_NAME(CL_INVALID_CONTEXT)
    CARINA_NAME(CL_INVALID_QUEUE_PROPERTIES)
    CARINA_NAME(CL_INVALID_COMMAND_QUEUE)
    CARINA_NAME(CL_INVALID_HOST_PTR)
    CARINA_NAME(CL_INVALID_MEM_OBJECT)
    CARINA_NAME(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
    CARINA_NAME(CL_INVALID_IMAGE_SIZE)
    CARINA_NAME(CL_INVALID_SAMPLER)
    CARINA_NAME(CL_INVALID_BINARY)
    CARINA_NAME(CL_INVALID_BUILD_OPTIONS)
    CARINA_NAME(CL_INVALID_PROGRAM)
    CARINA_NAME(CL_INVALID_PROGRAM_EXECUTABLE)
    CARINA_NAME(CL_INVALID_KERNEL_NAME)
    CARINA_NAME(CL_INVALID_KERNEL_DEFINITION)
    CARINA_NAME(CL_INVALID_KERNEL)
    CARINA_NAME(CL_INVALID_ARG_INDEX)
    CARINA_NAME(CL_INVALID_ARG_VALUE)
    CARINA_NAME(CL_INVALID_ARG_SIZE)
    CARINA_NAME(CL_INVALID_KERNEL_ARGS)
    CARINA_NAME(CL_INVALID_WORK_DIMENSION)
    CARINA_NAME(CL_INVALID_WORK_GROUP_SIZE)
    CARINA_NAME(CL_INVALID_WORK_ITEM_SIZE)
    CARINA_NAME(CL_INVALID_GLOBAL_OFFSET)
    CARINA_NAME(CL_INVALID_EVENT_WAIT_LIST)
    CARINA_NAME(CL_INVALID_EVENT)
    CARINA_NAME(CL_INVALID_OPERATION)
    CARINA_NAME(CL_INVALID_GL_OBJECT)
    CARINA_NAME(CL_INVALID_BUFFER_SIZE)
    CARINA_NAME(CL_INVALID_MIP_LEVEL)
    CARINA_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    CARINA_NAME(CL_INVALID_PROPERTY)
    CARINA_NAME(CL_INVALID_IMAGE_DESCRIPTOR)
    CARINA_NAME(CL_INVALID_COMPILER_OPTIONS)
    CARINA_NAME(CL_INVALID_LINKER_OPTIONS)
    CARINA_NAME(CL_INVALID_DEVICE_PARTITION_COUNT)
#undef CARINA_NAME
  default:
    return concatenate("OpenCL error ", status);
  }
}
