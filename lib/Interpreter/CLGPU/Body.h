//===- Body.h - Runs the region of a layer ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_CLGPU_BODY_H
#define CARINA_LIB_INTERPRETER_CLGPU_BODY_H

#include "../Values.h"

namespace carina::interpreter {

/// Gets the values that a region yields at the points from `first` on.
using YieldVisitor =
    llvm::function_ref<void(int64_t first, llvm::ArrayRef<int64_t> yielded)>;

/// Runs `region` at each of its points, in row-major order. If it has an
/// argument, `arguments` holds its value at each point. Scalars have the form
/// of an `Array`'s elements.
llvm::Error runRegion(mlir::Region &region, const Values &tensors,
                      llvm::ArrayRef<int64_t> arguments, YieldVisitor visit);

inline double asReal(int64_t scalar) { return std::bit_cast<double>(scalar); }

/// The `f32` nearest to `value`.
inline int64_t makeSingle(double value) {
  return std::bit_cast<int64_t>(double{static_cast<float>(value)});
}

/// As `arith.maximumf` and `arith.minimumf`, which propagate NaN.
inline double getMaximum(double lhs, double rhs) {
  return std::isunordered(lhs, rhs) ? NAN : std::max(lhs, rhs);
}
inline double getMinimum(double lhs, double rhs) {
  return std::isunordered(lhs, rhs) ? NAN : std::min(lhs, rhs);
}

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_CLGPU_BODY_H
