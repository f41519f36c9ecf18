//===- NPUEnums.h - The enums of the npu dialect ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_NPUENUMS_H
#define CARINA_DIALECT_NPU_IR_NPUENUMS_H

#include "carina/Dialect/NPU/Utils/Buffering.h"
#include "carina/EthosU/Description.h"
#include "carina/EthosU/System.h"

/// Declares what TableGen defines for an enum that it does not own.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CARINA_DECLARE_KEYWORDS(Enum)                                          \
  llvm::StringRef stringify##Enum(Enum);                                       \
  std::optional<Enum> symbolize##Enum(llvm::StringRef);                        \
  std::optional<Enum> symbolize##Enum(uint32_t)
// NOLINTEND(bugprone-macro-parentheses)

namespace carina::ethosu {
CARINA_DECLARE_KEYWORDS(KernelKind);
CARINA_DECLARE_KEYWORDS(Layout);
CARINA_DECLARE_KEYWORDS(Rounding);
CARINA_DECLARE_KEYWORDS(Sigmoid);
CARINA_DECLARE_KEYWORDS(Traversal);
} // namespace carina::ethosu

namespace carina::npu {

/// The three regions, and the memories within the NPU that hold tables and what
/// a chain passes on.
enum class MemorySpace : uint32_t {
  Constants,
  Arena,
  FastScratch,
  Tables,
  Chain
};

inline MemorySpace getSpace(ethosu::Region region) {
  return static_cast<MemorySpace>(region);
}
inline ethosu::Region getRegion(MemorySpace space) {
  assert(space < MemorySpace::Tables && "only the first three are regions");
  return static_cast<ethosu::Region>(space);
}

enum class PoolKind : uint32_t { Max, Sum, Average, Min, ArgMax };

CARINA_DECLARE_KEYWORDS(Buffering);
CARINA_DECLARE_KEYWORDS(Fetched);
CARINA_DECLARE_KEYWORDS(MemorySpace);
CARINA_DECLARE_KEYWORDS(PoolKind);

} // namespace carina::npu

#undef CARINA_DECLARE_KEYWORDS

#endif // CARINA_DIALECT_NPU_IR_NPUENUMS_H
