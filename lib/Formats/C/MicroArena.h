//===- MicroArena.h - The arena of TFLite Micro -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_FORMATS_C_MICROARENA_H
#define CARINA_LIB_FORMATS_C_MICROARENA_H

#include "carina/Formats/TFLiteFile.h"

namespace carina {

/// An arena in which TFLite Micro can set up a compiled model whose own plan
/// takes `plannedBytes`.
int64_t getMicroArenaBytes(llvm::ArrayRef<uint8_t> file,
                           const tflite::Model &model, int64_t plannedBytes);

} // namespace carina

#endif // CARINA_LIB_FORMATS_C_MICROARENA_H
