//===- Npy.h - NumPy's .npy files -------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_NPY_H
#define CARINA_SUPPORT_NPY_H

#include "carina/Support/Bytes.h"
#include "carina/Support/Tensor.h"

namespace carina {

/// Reads a little-endian array in either order, of format version 1, 2 or 3.
/// With `narrowsDoubles`, one of float64 is rounded to float32.
Result<Tensor> readNpy(ByteSpan file, bool narrowsDoubles = false);

/// The bytes of a file of format version 1.
std::vector<uint8_t> writeNpy(const Tensor &tensor);

/// The same, but with spaces in the header where no other writer puts them, so
/// that a later run can tell its own results from the user's arrays.
std::vector<uint8_t> writeMarkedNpy(const Tensor &tensor);
bool isMarkedNpy(std::string_view file);

} // namespace carina

#endif // CARINA_SUPPORT_NPY_H
