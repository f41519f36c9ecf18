//===- Npz.h - NumPy's .npz archives ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_NPZ_H
#define CARINA_SUPPORT_NPZ_H

#include "carina/Support/Bytes.h"
#include "carina/Support/Tensor.h"

#include <map>

namespace carina {

bool isNpz(ByteSpan file);

/// The .npy files of an archive, by name without the extension.
using NpzArrays = std::map<std::string, std::vector<uint8_t>>;
Result<NpzArrays> readNpz(ByteSpan file);

/// The arrays must be below 4 GiB together.
std::vector<uint8_t>
writeNpz(std::span<const std::pair<std::string, Tensor>> arrays);

} // namespace carina

#endif // CARINA_SUPPORT_NPZ_H
