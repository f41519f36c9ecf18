//===- Spans.h - Rows, columns and channels ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_UTILS_SPANS_H
#define CARINA_DIALECT_NPU_UTILS_SPANS_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <cstdint>

namespace carina::npu {

/// The half-open range [begin, end) of rows, columns or channels.
struct Span {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool overlaps(Span other) const {
    return begin < other.end && other.begin < end;
  }
};

/// Cuts [0, size) into spans of `step`, or leaves it whole if that is 0.
inline llvm::SmallVector<Span> splitEvenly(int64_t size, int64_t step) {
  if (step == 0)
    step = size;
  llvm::SmallVector<Span> spans;
  for (int64_t begin = 0; begin < size; begin += step)
    spans.push_back({begin, std::min(begin + step, size)});
  return spans;
}

/// Cuts `span` at each multiple of `step`, or leaves it whole if that is 0.
inline llvm::SmallVector<Span, 1> splitAtMultiples(Span span, int64_t step) {
  llvm::SmallVector<Span, 1> spans;
  while (span.size() > 0) {
    int64_t end =
        step ? std::min((span.begin / step + 1) * step, span.end) : span.end;
    spans.push_back({std::exchange(span.begin, end), end});
  }
  return spans;
}

/// How output positions along one axis map to input positions.
struct Reach {
  /// 0 for an input that is broadcast along the axis.
  int64_t stride = 1;
  int64_t extent = 1;
  int64_t padBefore = 0;
  int64_t inputSize = 1;
  /// The stride and the padding count in so many parts of an input.
  int64_t unit = 1;

  int64_t getFirstInput(int64_t output) const {
    int64_t position = output * stride - padBefore;
    return unit == 1 ? position : llvm::divideFloorSigned(position, unit);
  }

  /// What the windows of `outputs` cover, padding included.
  Span getPaddedInputs(Span outputs) const {
    return {getFirstInput(outputs.begin),
            getFirstInput(outputs.end - 1) + extent};
  }
  Span getInputs(Span outputs) const {
    Span padded = getPaddedInputs(outputs);
    return {std::max<int64_t>(padded.begin, 0),
            std::min(padded.end, inputSize)};
  }
};

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_UTILS_SPANS_H
