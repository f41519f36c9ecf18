//===- Slicing.h - Where slices start, and how each is coded ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_MLW_SLICING_H
#define CARINA_LIB_ETHOSU_MLW_SLICING_H

#include "Format.h"

#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace carina::ethosu::mlw {

struct Slice {
  int64_t length;
  SliceCoding coding;
};

/// Divides `indices` into the slices that take the fewest bits. `runs` has the
/// zeros before the first index and after each, or is empty without runs.
std::vector<Slice> planSlices(const Palette &palette,
                              llvm::ArrayRef<uint16_t> indices,
                              llvm::ArrayRef<uint32_t> runs);

} // namespace carina::ethosu::mlw

#endif // CARINA_LIB_ETHOSU_MLW_SLICING_H
