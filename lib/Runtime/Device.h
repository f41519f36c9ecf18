//===- Device.h - Finding and choosing an OpenCL device ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_DEVICE_H
#define CARINA_LIB_RUNTIME_DEVICE_H

#include "OpenCL.h"
#include "carina/Formats/Package_generated.h"

#include <array>
#include <string_view>
#include <vector>

namespace carina::runtime {

struct Device {
  bool hasExtension(std::string_view extension) const;

  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  /// A binary is valid only for the same name and driver.
  std::string name, driver;
  clpkg::DeviceClass deviceClass = clpkg::DeviceClass::Gpu;
  /// As plans name it, or empty.
  std::string family;
  bool hasImages = false;
  /// Separated by spaces.
  std::string extensions;
  std::array<size_t, 3> maxLocalSize = {1, 1, 1};
};

/// The family of the GPU that has these words in its name, vendor or version.
std::string findGPUFamily(std::string_view description);

Device describeDevice(cl_device_id id);

/// Fails if there is none.
Result<std::vector<Device>> findDevices();

/// `wanted` is a number, "cpu", "gpu" or a part of a name. If it is empty, the
/// first GPU is taken, or else the first device. There is at least one device.
Result<Device> chooseDevice(const std::vector<Device> &devices,
                            std::string_view wanted);

/// The largest divisors of `wanted` that keep to a device's limit for each
/// dimension and to a kernel's limit for their product.
std::vector<size_t> fitLocalSize(std::vector<size_t> wanted,
                                 const std::array<size_t, 3> &maxSizes,
                                 size_t maxProduct);

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_DEVICE_H
