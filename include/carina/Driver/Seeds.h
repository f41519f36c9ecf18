//===- Seeds.h - Inputs for a comparison ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_SEEDS_H
#define CARINA_DRIVER_SEEDS_H

#include "carina/Support/TensorInfo.h"

#include <map>

namespace carina {

/// For each float input of a TFLite model that goes into a QUANTIZE, by its
/// position, what comes out. Empty for any other file.
using QuantizedInputs = std::map<size_t, TensorInfo>;
QuantizedInputs findQuantizedInputs(llvm::ArrayRef<uint8_t> file);

/// As `makeInputs`, but floats that get `quantized` span what that can hold.
std::vector<Tensor> makeSpanningInputs(llvm::ArrayRef<TensorInfo> infos,
                                       const QuantizedInputs &quantized,
                                       uint64_t seed);

/// Takes the int32 and int64 inputs one step closer to 0, for a model whose
/// sums or indices cannot take their whole range. Near 0, booleans become
/// false too. Returns false if the integers were all 0.
bool narrowWideIntegers(llvm::MutableArrayRef<Tensor> inputs);

/// Moves every element into the upper or the lower half of its type's range.
/// Noise around zero leads to only one side of many a branch.
void leanInputs(llvm::MutableArrayRef<Tensor> inputs, bool upward);

} // namespace carina

#endif // CARINA_DRIVER_SEEDS_H
