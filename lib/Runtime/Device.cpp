//===- Device.cpp - Finding and choosing an OpenCL device -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Device.h"

#include <algorithm>
#include <cstdlib>
#include <locale>
#include <mutex>

using namespace carina;
using namespace carina::runtime;
using clpkg::DeviceClass;

bool Device::hasExtension(std::string_view extension) const {
  return concatenate(' ', extensions, ' ')
             .find(concatenate(' ', extension, ' ')) != std::string::npos;
}

static std::string toLower(std::string_view text) {
  std::string lower;
  for (char c : text)
    lower.push_back(std::tolower(c, std::locale::classic()));
  return lower;
}

std::string runtime::findGPUFamily(std::string_view description) {
  // An Adreno may name itself only in its version, and with Mesa not at all.
  constexpr std::pair<const char *, const char *> kWords[] = {
      {"mali", "mali"},
      {"immortalis", "mali"},
      {"adreno", "adreno"},
      {"qualcomm", "adreno"}};
  for (auto [word, family] : kWords)
    if (toLower(description).find(word) != std::string::npos)
      return family;
  return {};
}

Device runtime::describeDevice(cl_device_id id) {
  auto *platform =
      query<cl_platform_id>(api().clGetDeviceInfo, id, CL_DEVICE_PLATFORM);
  auto ofDevice = [&](cl_device_info what) {
    return queryString(api().clGetDeviceInfo, id, what);
  };
  auto ofPlatform = [&](cl_platform_info what) {
    return queryString(api().clGetPlatformInfo, platform, what);
  };
  Device device = {platform, id, ofDevice(CL_DEVICE_NAME)};
  device.driver = concatenate(
      ofPlatform(CL_PLATFORM_NAME), " ", ofDevice(CL_DRIVER_VERSION), "; ",
      ofPlatform(CL_PLATFORM_VERSION), "; ", ofDevice(CL_DEVICE_VERSION));
  device.extensions = ofDevice(CL_DEVICE_EXTENSIONS);
  // Since OpenCL 2.1 a device may have sub-groups without naming them.
  constexpr cl_device_info kMaxSubGroups = 0x105C;
  if (query<cl_uint>(api().clGetDeviceInfo, id, kMaxSubGroups) > 1)
    device.extensions += " cl_khr_subgroups";

  auto type = query<cl_device_type>(api().clGetDeviceInfo, id, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU))
    device.deviceClass = DeviceClass::Cpu;
  constexpr cl_uint kWideLanes = 16;
  if (const char *chosen = std::getenv("CARINA_DEVICE_FAMILY"))
    device.family = chosen;
  else if (device.deviceClass == DeviceClass::Gpu)
    device.family =
        findGPUFamily(concatenate(device.name, ' ', ofDevice(CL_DEVICE_VENDOR),
                                  ' ', ofDevice(CL_DEVICE_VERSION)));
  else if (query<cl_uint>(api().clGetDeviceInfo, id,
                          CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) < kWideLanes)
    device.family = "narrow";
  device.hasImages =
      query<cl_bool>(api().clGetDeviceInfo, id, CL_DEVICE_IMAGE_SUPPORT);

  auto rank = query<cl_uint>(api().clGetDeviceInfo, id,
                             CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS);
  std::vector<size_t> sizes(std::max<size_t>(rank, 3), 1);
  api().clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                        sizes.size() * sizeof(size_t), sizes.data(), nullptr);
  std::copy_n(sizes.begin(), 3, device.maxLocalSize.begin());
  return device;
}

/// Calls a `clGet...IDs` function. Drivers report an empty list as an error.
template <typename Id, typename Function, typename... Args>
static std::vector<Id> listIds(Function function, Args... args) {
  cl_uint count = 0;
  if (function(args..., 0, nullptr, &count) != CL_SUCCESS)
    return {};
  std::vector<Id> ids(count);
  if (function(args..., count, ids.data(), nullptr) != CL_SUCCESS)
    return {};
  return ids;
}

Result<std::vector<Device>> runtime::findDevices() {
  if (auto failure = loadOpenCL())
    return *failure;
  // A driver sets itself up in these calls. PoCL does not make a second thread
  // wait for that, but hands it devices that are half made.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  std::vector<Device> devices;
  auto platforms = listIds<cl_platform_id>(api().clGetPlatformIDs);
  for (cl_platform_id platform : platforms)
    for (cl_device_id id : listIds<cl_device_id>(api().clGetDeviceIDs, platform,
                                                 CL_DEVICE_TYPE_ALL))
      devices.push_back(describeDevice(id));
  if (!devices.empty())
    return devices;
  if (platforms.empty())
    return Failure::because(
        "there is no OpenCL device, because no driver is installed; install "
        "your GPU's, or PoCL (Debian's pocl-opencl-icd) to run on the CPU");
  return Failure::because(
      "there is no OpenCL device: the driver '",
      queryString(api().clGetPlatformInfo, platforms.front(), CL_PLATFORM_NAME),
      "' offers none");
}

static bool matches(const Device &device, size_t number,
                    const std::string &wanted) {
  if (wanted == "cpu")
    return device.deviceClass == DeviceClass::Cpu;
  if (wanted == "gpu" || wanted.empty())
    return device.deviceClass == DeviceClass::Gpu;
  if (wanted.find_first_not_of("0123456789") == std::string::npos)
    return wanted == std::to_string(number);
  return toLower(device.name).find(wanted) != std::string::npos;
}

Result<Device> runtime::chooseDevice(const std::vector<Device> &devices,
                                     std::string_view wanted) {
  std::string choices;
  for (size_t number = 0; number < devices.size(); ++number) {
    if (matches(devices[number], number, toLower(wanted)))
      return devices[number];
    choices += concatenate("\n  ", number, ": ", devices[number].name);
  }
  if (wanted.empty())
    return devices.front();
  return Failure::because("no OpenCL device matches '", wanted,
                          "'; the devices are", choices);
}

/// The largest divisor of `size` that is at most `limit`, or 1.
static size_t getDivisor(size_t size, size_t limit) {
  size_t divisor = std::clamp<size_t>(limit, 1, size);
  while (size % divisor != 0)
    --divisor;
  return divisor;
}

std::vector<size_t> runtime::fitLocalSize(std::vector<size_t> wanted,
                                          const std::array<size_t, 3> &maxSizes,
                                          size_t maxProduct) {
  // The first dimension is served first, as it is the one that coalesces.
  for (size_t i = 0; i < wanted.size(); ++i) {
    wanted[i] = getDivisor(wanted[i], std::min(maxSizes[i], maxProduct));
    maxProduct /= wanted[i];
  }
  return wanted;
}
