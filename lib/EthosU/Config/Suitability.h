//===- Suitability.h - Whether a system is for an NPU -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_CONFIG_SUITABILITY_H
#define CARINA_LIB_ETHOSU_CONFIG_SUITABILITY_H

#include "Settings.h"

namespace carina::ethosu {

struct Description;

constexpr llvm::StringLiteral kSystemPrefix = "System_Config.";

/// How many AXI ports an NPU has for `axi0_port` and for `axi1_port`. Nothing
/// if that is always one, so that a system has no say in it.
std::optional<std::array<int64_t, 2>> countPorts(const Description &npu);

/// Holds a system against an NPU. Those that count their ports and those that
/// do not have systems of their own, which only their names tell apart.
struct Suitability {
  /// Fails if `files` has systems, and all of them are for another NPU.
  llvm::Error checkFiles() const;
  /// Fails if the system of this name is for another NPU.
  llvm::Error checkProduct(llvm::StringRef name) const;
  /// Checks the ports that the memory mode uses. Where one of Arm's systems has
  /// more than the NPU, it is given the NPU's.
  llvm::Error checkPorts(System &system, const ini::Settings &settings) const;

  const Description &npu;
  /// Those of the user's files, the built-in ones, and both together.
  const ini::Sections &files, &standard, &all;
  llvm::function_ref<void(std::string)> warn;
};

} // namespace carina::ethosu

#endif // CARINA_LIB_ETHOSU_CONFIG_SUITABILITY_H
