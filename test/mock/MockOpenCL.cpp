//===- MockOpenCL.cpp - A CPU's driver that passes for a GPU's ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// It stands before the real library, as CARINA_OPENCL_LIBRARY. MOCK_NAME and
// MOCK_EXTENSIONS describe the device, MOCK_LACKS takes one thing from it, and
// MOCK_LOG is a file that gets a line for each launch, flush and replay.
//
//===----------------------------------------------------------------------===//

#include "Controls.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <functional>

#include <string>
#include <sys/mman.h>
#include <thread>
#include <vector>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

/// What the extensions' specifications say of their built-ins, in plain C.
static constexpr const char *kStandIns = R"(
#pragma clang diagnostic ignored "-Wignored-pragmas"
int mock_sum(int4 v) { return v.x + v.y + v.z + v.w; }
int mock_ss(char4 a, char4 b) {
  return mock_sum(convert_int4(a) * convert_int4(b));
}
int mock_su(uint a, uint b, int sum) {
  int4 products = convert_int4(as_char4(a)) * convert_int4(as_uchar4(b));
  return add_sat(mock_sum(products), sum);
}
#define MOCK_ITEM (get_local_id(1) * get_local_size(0) + get_local_id(0))
#define MOCK_ITEMS (get_local_size(0) * get_local_size(1))
void mock_share(local int2 *all, int a, int b) {
  barrier(CLK_LOCAL_MEM_FENCE);
  all[MOCK_ITEM] = (int2)(a, b);
  barrier(CLK_LOCAL_MEM_FENCE);
}
#define MOCK_MATRIX(Factor, Sum, product) \
  __attribute__((overloadable)) \
  Sum mock_matrix(local int2 *all, Factor a, Factor b, Sum sum) { \
    mock_share(all, as_int(a), as_int(b)); \
    int first = MOCK_ITEM & ~15, row = MOCK_ITEM / 4 % 4; \
    for (int k = 0; k < 4; ++k) { \
      a = as_##Factor(all[first + row * 4 + k].x); \
      b = as_##Factor(all[first + k * 4 + MOCK_ITEM % 4].y); \
      sum += product; \
    } \
    return sum; \
  }
// The last sub-group is smaller.
#define MOCK_LANES 12
#define MOCK_REDUCE(Sum) \
  __attribute__((overloadable)) Sum mock_reduce(local int2 *all, Sum term) { \
    mock_share(all, as_int(term), 0); \
    Sum sum = 0; \
    for (int item = 0; item < MOCK_ITEMS; ++item) \
      sum += item / MOCK_LANES == MOCK_ITEM / MOCK_LANES ? as_##Sum(all[item].x) : 0; \
    return sum; \
  }
)";
static constexpr std::pair<const char *, const char *> kBuiltIns[] = {
    {"cl_khr_integer_dot_product",
     "#define dot_4x8packed_ss_int(a, b) mock_ss(as_char4(a), "
     "as_char4(b))\n#define dot_acc_sat_4x8packed_su_int mock_su\n"},
    {"cl_arm_integer_dot_product_int8", "#define arm_dot mock_ss\n"},
    {"cl_arm_integer_dot_product_accumulate_int8",
     "#define arm_dot_acc(a, b, sum) (mock_ss(a, b) + (sum))\n"},
    {"cl_qcom_dot_product8", "#define qcom_dot8_acc mock_su\n"},
    {"cl_arm_matrix_multiply", "MOCK_MATRIX(float, float, a * "
                               "b)\nMOCK_MATRIX(char4, int, mock_ss(a, b))\n"
                               "#define arm_matrix_multiply(a, b, sum) "
                               "mock_matrix(mock_all, a, b, sum)\n"},
    {"cl_khr_subgroups",
     "MOCK_REDUCE(float)\nMOCK_REDUCE(int)\n"
     "#define sub_group_reduce_add(term) mock_reduce(mock_all, term)\n"
     "#define get_sub_group_id() (MOCK_ITEM / MOCK_LANES)\n"
     "#define get_sub_group_local_id() (MOCK_ITEM % MOCK_LANES)\n"
     "#define get_num_sub_groups() ((MOCK_ITEMS - 1) / MOCK_LANES + 1)\n"}};

static std::string getSetting(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

static void record(const char *event) {
  std::ofstream(getSetting("MOCK_LOG"), std::ios::app) << event << "\n";
}

static cl_int answer(const void *data, size_t bytes, size_t room, void *value,
                     size_t *size) {
  if (size)
    *size = bytes;
  if (value && room < bytes)
    return CL_INVALID_VALUE;
  if (value)
    std::memcpy(value, data, bytes);
  return CL_SUCCESS;
}

extern "C" {
MockControls mockControls;
}

// Other devices' memory. A hardware buffer is here a plain pointer.

static cl_mem importMemory(cl_context context, cl_mem_flags flags,
                           const cl_import_properties_arm *properties,
                           void *memory, size_t bytes, cl_int *status) {
  *status = CL_INVALID_PROPERTY;
  if (properties[0] != CL_IMPORT_TYPE_ARM || properties[2] != 0)
    return nullptr;
  if (properties[1] == CL_IMPORT_TYPE_DMA_BUF_ARM)
    memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                  *static_cast<int *>(memory), 0);
  else if (properties[1] != CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM)
    return nullptr;
  return REAL(clCreateBuffer)(context, flags | CL_MEM_USE_HOST_PTR, bytes,
                              memory, status);
}

static void *findQualcommsMemory(void *description) {
  struct DmaBuf {
    cl_mem_ext_host_ptr kind;
    int descriptor;
    void *mapping;
  };
  struct HardwareBuffer {
    cl_mem_ext_host_ptr kind;
    void *buffer;
  };
  cl_uint type =
      static_cast<cl_mem_ext_host_ptr *>(description)->allocation_type;
  if (type == 0x411D)
    return static_cast<DmaBuf *>(description)->mapping;
  return type == 0x4119 ? static_cast<HardwareBuffer *>(description)->buffer
                        : nullptr;
}

/// A context that was in use when the device was lost stays so.
static bool isLost(cl_command_queue queue) {
  static std::atomic<cl_context> lost = nullptr;
  cl_context context = nullptr;
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context),
                        static_cast<void *>(&context), nullptr);
  if (mockControls.losesDevice.exchange(false) &&
      clRetainContext(context) == CL_SUCCESS)
    lost = context;
  return context == lost;
}

// Recordings

using Recording = std::vector<std::function<cl_int(cl_command_queue)>>;
static cl_command_queue recorder = nullptr;
static Recording *recording = nullptr;

static void *beginRecording(cl_command_queue queue, cl_int *status) {
  *status = queue == recorder ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
  return recording = queue == recorder ? new Recording : nullptr;
}

static cl_int endRecording(void *) {
  recorder = nullptr;
  return CL_SUCCESS;
}

static cl_int releaseRecording(void *handle) {
  delete static_cast<Recording *>(handle);
  return CL_SUCCESS;
}

static cl_int replay(cl_command_queue queue, void *handle, size_t, const void *,
                     size_t, const void *, size_t, const void *, size_t,
                     const void *, cl_uint, const cl_event *, cl_event *) {
  record("replay");
  for (const auto &launch : *static_cast<Recording *>(handle))
    if (cl_int status = launch(queue))
      return status;
  return CL_SUCCESS;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id,
                                               const char *name) {
  const std::pair<std::string, void *> functions[] = {
      {"clImportMemoryARM", reinterpret_cast<void *>(importMemory)},
      {"clNewRecordingQCOM", reinterpret_cast<void *>(beginRecording)},
      {"clEndRecordingQCOM", reinterpret_cast<void *>(endRecording)},
      {"clReleaseRecordingQCOM", reinterpret_cast<void *>(releaseRecording)},
      {"clEnqueueRecordingQCOM", reinterpret_cast<void *>(replay)}};
  for (const auto &[known, function] : functions)
    if (known == name && getSetting("MOCK_LACKS") != name)
      return function;
  return nullptr;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties,
                                      cl_int *status) {
  constexpr cl_command_queue_properties kRecordable = 1U << 30;
  cl_command_queue queue = REAL(clCreateCommandQueue)(
      context, device, properties & ~kRecordable, status);
  if (properties & kRecordable)
    recorder = queue;
  return queue;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
                              cl_uint rank, const size_t *,
                              const size_t *global, const size_t *local,
                              cl_uint, const cl_event *, cl_event *event) {
  auto launch = [=, all = std::vector(global, global + rank),
                 group = std::vector(local, local + (local ? rank : 0))](
                    cl_command_queue target) {
    return REAL(clEnqueueNDRangeKernel)(
        target, kernel, rank, nullptr, all.data(),
        local ? group.data() : nullptr, 0, nullptr, event);
  };
  if (isLost(queue))
    return CL_DEVICE_NOT_AVAILABLE;
  if (queue != recorder) {
    record("launch");
    return launch(queue);
  }
  recording->emplace_back(launch);
  return CL_SUCCESS;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes,
                      void *data, cl_int *status) {
  *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (mockControls.lacksMemory)
    return nullptr;
  mockControls.uploads += (flags & CL_MEM_COPY_HOST_PTR) != 0;
  if (flags & CL_MEM_EXT_HOST_PTR_QCOM)
    data = findQualcommsMemory(data);
  return REAL(clCreateBuffer)(context,
                              flags & ~cl_mem_flags{CL_MEM_EXT_HOST_PTR_QCOM},
                              bytes, data, status);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
                           size_t fromOffset, size_t toOffset, size_t bytes,
                           cl_uint numWaits, const cl_event *waits,
                           cl_event *event) {
  ++mockControls.copies;
  return REAL(clEnqueueCopyBuffer)(queue, from, to, fromOffset, toOffset, bytes,
                                   numWaits, waits, event);
}

// The device

cl_int clFlush(cl_command_queue queue) {
  record("flush");
  return REAL(clFlush)(queue);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room,
                       void *value, size_t *size) {
  auto text = [&](const char *setting) {
    std::string given = getSetting(setting);
    return answer(given.c_str(), given.size() + 1, room, value, size);
  };
  auto number = [&](auto given) {
    return answer(&given, sizeof(given), room, value, size);
  };
  std::string lacks = getSetting("MOCK_LACKS");
  if (what == CL_DEVICE_NAME)
    return text("MOCK_NAME");
  if (what == CL_DEVICE_EXTENSIONS)
    return text("MOCK_EXTENSIONS");
  if (what == CL_DEVICE_TYPE)
    return number(cl_device_type{CL_DEVICE_TYPE_GPU});
  if (what == CL_DEVICE_IMAGE_SUPPORT && lacks == "images")
    return number(cl_bool{CL_FALSE});
  if (what == CL_DEVICE_LOCAL_MEM_SIZE && lacks == "local memory")
    return number(cl_ulong{64});
  return REAL(clGetDeviceInfo)(device, what, room, value, size);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, size_t room,
                                void *value, size_t *size) {
  constexpr size_t kFewItems = 2;
  if (what == CL_KERNEL_WORK_GROUP_SIZE &&
      getSetting("MOCK_LACKS") == "large groups")
    return answer(&kFewItems, sizeof(kFewItems), room, value, size);
  return REAL(clGetKernelWorkGroupInfo)(kernel, device, what, room, value,
                                        size);
}

/// PoCL 3.1 puts no image on a sub-buffer, but does on a buffer of the same
/// memory.
cl_mem clCreateImage(cl_context context, cl_mem_flags flags,
                     const cl_image_format *format, const cl_image_desc *shape,
                     void *data, cl_int *status) {
  cl_mem image =
      REAL(clCreateImage)(context, flags, format, shape, data, status);
  if (*status != CL_INVALID_MEM_OBJECT)
    return image;
  cl_device_id device = nullptr;
  size_t bytes = 0;
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id),
                   static_cast<void *>(&device), nullptr);
  clGetMemObjectInfo(shape->buffer, CL_MEM_SIZE, sizeof(bytes), &bytes,
                     nullptr);
  cl_command_queue queue =
      REAL(clCreateCommandQueue)(context, device, 0, status);
  void *memory = clEnqueueMapBuffer(queue, shape->buffer, CL_TRUE, CL_MAP_READ,
                                    0, bytes, 0, nullptr, nullptr, status);
  clEnqueueUnmapMemObject(queue, shape->buffer, memory, 0, nullptr, nullptr);
  clFinish(queue);
  clReleaseCommandQueue(queue);
  cl_image_desc alias = *shape;
  alias.buffer =
      clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, memory, status);
  image = REAL(clCreateImage)(context, flags, format, &alias, data, status);
  clReleaseMemObject(alias.buffer);
  return image;
}

/// The stand-ins are OpenCL C 1.2, and Oclgrind runs nothing later.
cl_int clBuildProgram(cl_program program, cl_uint count,
                      const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *),
                      void *data) {
  for (++mockControls.builds; mockControls.holdsBuilds;)
    std::this_thread::yield();
  std::string rest = options ? options : "";
  if (size_t at = rest.find("-cl-std=CL"); at != std::string::npos)
    rest.erase(at, std::strlen("-cl-std=CL3.0"));
  return REAL(clBuildProgram)(program, count, devices, rest.c_str(), notify,
                              data);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                     const char **parts, const size_t *,
                                     cl_int *status) {
  std::string source = kStandIns;
  for (auto [extension, definitions] : kBuiltIns)
    if (getSetting("MOCK_EXTENSIONS").find(extension) != std::string::npos)
      source += definitions;
  for (cl_uint part = 0; part < count; ++part)
    source += parts[part];
  // Only a kernel can declare the memory through which its work-items talk.
  for (size_t at = 0;
       (at = source.find("reqd_work_group_size", at + 1)) != std::string::npos;)
    if (size_t end = source.find("\n}", at);
        std::min(source.find("arm_matrix_multiply", at),
                 source.find("sub_group_reduce", at)) < end)
      source.insert(source.find('{', at) + 1, "local int2 mock_all[256];");

  const char *text = source.c_str();
  return REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, status);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
