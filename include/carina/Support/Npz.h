//===- Npz.h - NumPy's .npz archives ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_NPZ_H
#define CARINA_SUPPORT_NPZ_H

#include "carina/Support/Tensor.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

namespace carina {

bool isNpz(llvm::ArrayRef<uint8_t> file);

/// The .npy files of an archive, by name without the extension.
llvm::Expected<llvm::StringMap<std::vector<uint8_t>>>
readNpz(llvm::ArrayRef<uint8_t> file);

/// The arrays must be below 4 GiB together.
std::vector<uint8_t>
writeNpz(llvm::ArrayRef<std::pair<std::string, Tensor>> arrays);

} // namespace carina

#endif // CARINA_SUPPORT_NPZ_H
