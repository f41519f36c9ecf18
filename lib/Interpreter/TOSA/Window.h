//===- Window.h - Kernels that slide over a feature map ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_TOSA_WINDOW_H
#define CARINA_LIB_INTERPRETER_TOSA_WINDOW_H

#include "Evaluation.h"

namespace carina::interpreter {

/// One position of a kernel that lies inside the input. Both members count
/// pixels in row-major order.
struct Tap {
  int64_t inputPixel;
  int64_t kernelPixel;
};

/// Each list has an entry for each spatial axis; `pad` has two.
struct Window {
  llvm::ArrayRef<int64_t> kernel, stride, dilation, pad;
  /// Whether the kernel spreads each input pixel over the result.
  bool isTransposed = false;
};

/// Calls `visit` for each pixel of the result, with its taps in operand 0 and
/// its `depth` channels.
mlir::LogicalResult
slide(const Evaluation &eval, const Window &window, int64_t depth,
      llvm::function_ref<void(llvm::ArrayRef<Tap>,
                              llvm::MutableArrayRef<int64_t>)>
          visit);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_TOSA_WINDOW_H
