//===- Imports.cpp - Other devices' memory as buffers ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Imports.h"

#include <CL/cl_ext.h>

using namespace carina;
using namespace carina::runtime;

// Only Qualcomm's own header has these.
static constexpr cl_uint kQualcommDmaBuf = 0x411D,
                         kQualcommHardwareBuffer = 0x4119;

static Result<Owned<cl_mem>> importForArm(const Context &context,
                                          cl_import_properties_arm type,
                                          void *memory, size_t bytes) {
  auto *import = reinterpret_cast<decltype(&clImportMemoryARM)>(
      api().clGetExtensionFunctionAddressForPlatform(context.device.platform,
                                                     "clImportMemoryARM"));
  if (!import)
    return Failure::because("the driver has no function clImportMemoryARM");
  cl_import_properties_arm properties[] = {CL_IMPORT_TYPE_ARM, type, 0};
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer(import(context.handle.get(), CL_MEM_READ_WRITE,
                              properties, memory, bytes, &status));
  if (auto failure = check(status, "import ", bytes, " bytes"))
    return *failure;
  return buffer;
}

/// An Adreno keeps the end of the memory for itself.
static Result<Owned<cl_mem>> importForQualcomm(const Context &context,
                                               const void *description,
                                               size_t bytes) {
  auto padding = query<size_t>(api().clGetDeviceInfo, context.device.id,
                               CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM);
  return context.createBuffer("imported memory",
                              CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR |
                                  CL_MEM_EXT_HOST_PTR_QCOM,
                              bytes - std::min(padding, bytes), description);
}

static Failure refuse(const Context &context, const char *what,
                      const char *arms, const char *qualcomms) {
  return Failure::because("'", context.device.name, "' cannot import ", what,
                          ": it has neither ", arms, " nor ", qualcomms);
}

Result<Owned<cl_mem>> runtime::importDmaBuf(const Context &context,
                                            int descriptor, void *mapping,
                                            size_t bytes) {
  constexpr const char *kArms = "cl_arm_import_memory_dma_buf",
                       *kQualcomms = "cl_qcom_dmabuf_host_ptr";
  if (context.device.hasExtension(kArms))
    return importForArm(context, CL_IMPORT_TYPE_DMA_BUF_ARM, &descriptor,
                        bytes);
  if (!context.device.hasExtension(kQualcomms))
    return refuse(context, "a dma-buf", kArms, kQualcomms);
  if (!mapping)
    return Failure::because("'", context.device.name,
                            "' imports a dma-buf only with its mapping");
  struct {
    cl_mem_ext_host_ptr kind;
    int descriptor;
    void *mapping;
  } description = {
      {kQualcommDmaBuf, CL_MEM_HOST_WRITEBACK_QCOM}, descriptor, mapping};
  return importForQualcomm(context, &description, bytes);
}

Result<Owned<cl_mem>> runtime::importHardwareBuffer(const Context &context,
                                                    void *buffer,
                                                    size_t bytes) {
  constexpr const char *kArms = "cl_arm_import_memory_android_hardware_buffer",
                       *kQualcomms = "cl_qcom_android_ahardwarebuffer_host_ptr";
  if (context.device.hasExtension(kArms))
    return importForArm(context, CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM,
                        buffer, bytes);
  if (!context.device.hasExtension(kQualcomms))
    return refuse(context, "a hardware buffer", kArms, kQualcomms);
  struct {
    cl_mem_ext_host_ptr kind;
    void *buffer;
  } description = {{kQualcommHardwareBuffer, CL_MEM_HOST_WRITEBACK_QCOM},
                   buffer};
  return importForQualcomm(context, &description, bytes);
}
