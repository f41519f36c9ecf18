//===- TFLiteStorage.h - How tensors are stored -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_TFLITESTORAGE_H
#define CARINA_FORMATS_TFLITESTORAGE_H

#include "carina/Formats/TFLiteFile.h"

namespace carina::tflite {

/// As `getTensorInfo`, for a tensor of any subgraph, whose elements are taken
/// to be of the type `storage`.
llvm::Expected<TensorInfo> describeTensor(const Tensor &tensor,
                                          TensorType storage);

/// A byte for each of the `count` 4-bit integers that `packed` must hold.
llvm::Expected<std::vector<uint8_t>> unpackInt4(llvm::ArrayRef<uint8_t> packed,
                                                int64_t count);

/// All elements of a tensor of which `values` has only those that `sparsity`
/// lists. The others are 0.
llvm::Expected<std::vector<uint8_t>> densify(const SparsityParameters &sparsity,
                                             const TensorInfo &info,
                                             llvm::ArrayRef<uint8_t> values);

} // namespace carina::tflite

#endif // CARINA_FORMATS_TFLITESTORAGE_H
