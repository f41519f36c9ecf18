//===- Ordered.h - The mark of ordered operators ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_ORDERED_H
#define CARINA_DIALECT_NPU_IR_ORDERED_H

#include "llvm/ADT/StringRef.h"

namespace carina::npu {

/// A function attribute from ordering until packing. Ties would fall otherwise
/// a second time, so saved IR would not go on to the same bytes.
constexpr llvm::StringLiteral kInOrderAttrName = "npu.ordered";

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_IR_ORDERED_H
