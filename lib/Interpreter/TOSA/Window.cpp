//===- Window.cpp - Kernels that slide over a feature map -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Window.h"

using namespace carina::interpreter;
using namespace mlir;

/// The taps along one axis under one coordinate of the result.
static SmallVector<Tap> getTaps(const Window &window, size_t axis, int64_t size,
                                int64_t position) {
  int64_t kernel = window.kernel[axis], stride = window.stride[axis];
  SmallVector<Tap> taps;
  if (window.isTransposed) {
    int64_t reach = position - window.pad[2 * axis];
    for (int64_t k = llvm::mod(reach, stride); k < kernel && k <= reach;
         k += stride)
      if ((reach - k) / stride < size)
        taps.push_back({(reach - k) / stride, k});
    return taps;
  }
  int64_t origin = position * stride - window.pad[2 * axis];
  int64_t dilation = window.dilation[axis];
  for (int64_t k = origin < 0 ? llvm::divideCeil(-origin, dilation) : 0;
       k < kernel && origin + k * dilation < size; ++k)
    taps.push_back({origin + k * dilation, k});
  return taps;
}

LogicalResult carina::interpreter::slide(
    const Evaluation &eval, const Window &window, int64_t depth,
    function_ref<void(ArrayRef<Tap>, MutableArrayRef<int64_t>)> visit) {
  const Shape &in = eval[0].shape;
  Shape out = eval.result.shape;
  out.front() = in.front();
  out.back() = depth;
  if (failed(eval.checkResultShape(out)))
    return failure();

  // Each axis multiplies the taps of those before it by its own.
  int64_t *channels = eval.result.elements.data();
  auto descend = [&](auto &self, size_t axis, ArrayRef<Tap> outer) -> void {
    if (axis == window.kernel.size())
      return visit(outer, {std::exchange(channels, channels + depth),
                           static_cast<size_t>(depth)});
    SmallVector<Tap> taps;
    for (int64_t position = 0; position < out[axis + 1]; ++position) {
      SmallVector<Tap> own = getTaps(window, axis, in[axis + 1], position);
      taps.clear();
      for (Tap before : outer)
        for (Tap tap : own)
          taps.push_back(
              {before.inputPixel * in[axis + 1] + tap.inputPixel,
               before.kernelPixel * window.kernel[axis] + tap.kernelPixel});
      self(self, axis + 1, taps);
    }
  };
  for (int64_t batch = 0; batch < in.front(); ++batch)
    descend(descend, 0, Tap{batch, 0});
  return success();
}
