//===- SliceWriter.h - Writes the bits of a slice ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_MLW_SLICEWRITER_H
#define CARINA_LIB_ETHOSU_MLW_SLICEWRITER_H

#include "BitStream.h"
#include "Format.h"

namespace carina::ethosu::mlw {

/// Writes `newPalette` too, unless it is null. `runs` has the zeros after each
/// index, and with a new palette those before the first one too.
void writeSlice(BitWriter &out, const SliceCoding &coding,
                const Palette *newPalette, llvm::ArrayRef<uint16_t> indices,
                llvm::ArrayRef<uint32_t> runs);

} // namespace carina::ethosu::mlw

#endif // CARINA_LIB_ETHOSU_MLW_SLICEWRITER_H
