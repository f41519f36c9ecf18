//===- TensorInfo.h - What a caller knows of a tensor -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TENSORINFO_H
#define CARINA_SUPPORT_TENSORINFO_H

#include "carina/Support/Tensor.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace carina {

/// Fails unless `tensor` can be given as the input that `info` describes.
llvm::Error checkMatches(const Tensor &tensor, const TensorInfo &info);

/// Fails if one is impossible. The message calls the tensor `label`.
llvm::Error checkScalesAndZeroPoints(const TensorInfo &info,
                                     llvm::StringRef label);

/// What state holds before the first inference: its zero point, or zeros.
Tensor makeInitialState(const TensorInfo &info);

} // namespace carina

#endif // CARINA_SUPPORT_TENSORINFO_H
