//===- Finish.cpp - From sums to stored results ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Generators.h"
#include "ConvKernel.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

static void finishVector(ConvKernel &kernel, Number sum, Number column,
                         Number channel) {
  KernelBuilder &builder = kernel.builder;
  int64_t lanes = kernel.lanes;
  if (!builder.isGeneric())
    return emitBodyAndStore(
        builder, kernel.conv, kernel.output,
        {{kernel.image, kernel.outputRow, column, channel}, 3, lanes}, sum);
  Number pixel = builder.globalId(2) * kernel.columns.outputs + column;
  builder.store(sum, kernel.output.pointer,
                pixel * kernel.outChannels + channel,
                lanes > 1 ? Value(kernel.outChannels - channel) : nullptr);
}

/// Whether a body is about as quick as storing its sum and loading it again.
static bool isShort(Region &body) {
  constexpr size_t kMaxOperations = 14;
  return body.front().getOperations().size() <= kMaxOperations &&
         llvm::none_of(body.front(), [](Operation &op) {
           return isa<ScaleOp>(op) || isa<math::MathDialect>(op.getDialect());
         });
}

/// All pixels of a tile that moves back are in range, so only stores are
/// tested.
static void finishOnGPU(ConvKernel &kernel, const Numbers &sums, Number column,
                        Number channel) {
  // A few hundred instructions, if each pixel has a copy.
  constexpr size_t kMaxUnrolledOperations = 40;
  KernelBuilder &builder = kernel.builder;
  int64_t lanes = kernel.lanes, pixels = kernel.pixels,
          width = std::ssize(sums) / pixels;
  int64_t phases = kernel.knownColumns.phases;
  Block &body = kernel.conv.getBody().front();
  // A window's addresses stay alive beside the rescaling of a residual.
  bool isCrowded = kernel.takesShortTurns() && kernel.output.isStaged() &&
                   llvm::range_size(body.getOps<ScaleOp>()) > 2;
  bool isLong = isCrowded ||
                body.getOperations().size() > kMaxUnrolledOperations ||
                llvm::any_of(body, [](Operation &op) {
                  return isa<arith::DivFOp, arith::DivSIOp>(op) ||
                         (op.getNumResults() &&
                          op.getResult(0).getType().isInteger(64)) ||
                         isa<math::MathDialect>(op.getDialect());
                });
  auto finish = [&](int64_t vector, Number first, int64_t pixel, Number sum,
                    Value isStored) {
    emitBodyAndStore(builder, kernel.conv, kernel.output,
                     {{kernel.image, kernel.outputRow, first, channel},
                      3,
                      lanes,
                      {0, 0, pixel * phases, vector * lanes},
                      {1, 1, 1, 1}},
                     sum, isStored);
  };
  auto finishVector = [&](int64_t vector) {
    Numbers own;
    for (int64_t pixel : llvm::seq(pixels))
      own.push_back(sums[pixel * width + vector]);
    if (!isLong) {
      for (int64_t pixel : llvm::seq(pixels))
        finish(vector, column, pixel, own[pixel],
               pixel < kernel.maxSkipped ? kernel.skipped <= pixel : Value());
      return;
    }
    // The sums move up in turn, since an array of them would leave the
    // registers.
    builder.loop(0, pixels, 1, own, [&](Number pixel, Numbers rest) {
      finish(vector, column + pixel * phases, 0, rest.front(),
             kernel.maxSkipped ? kernel.skipped <= pixel : Value());
      std::rotate(rest.begin(), rest.begin() + 1, rest.end());
      return rest;
    });
  };
  int64_t all = divideCeilSigned(kernel.knownChannels, lanes);
  for (int64_t vector : llvm::seq(std::min(width, all))) {
    if (all % width && vector >= all % width)
      builder.when(channel < kernel.outChannels - vector * lanes,
                   [&] { finishVector(vector); });
    else
      finishVector(vector);
  }
}

void clgpu::finishTile(ConvKernel &kernel, const Numbers &sums, Number column,
                       Number channel) {
  if (kernel.movesBack)
    return finishOnGPU(kernel, sums, column, channel);
  KernelBuilder &builder = kernel.builder;
  const Axis<Number> &columns = kernel.columns;
  const Axis<int64_t> &knownColumns = kernel.knownColumns;
  int64_t lanes = kernel.lanes, pixels = kernel.pixels;
  int64_t width = std::ssize(sums) / pixels;
  bool spareColumns = builder.isGeneric() ||
                      knownColumns.outputs % (pixels * knownColumns.phases);
  bool spareVectors = builder.isGeneric() ||
                      divideCeilSigned(kernel.knownChannels, lanes) % width;
  auto finishIf = [&](bool mayBeSpare, Number isInside,
                      function_ref<void()> finish) {
    mayBeSpare ? builder.when(isInside, finish) : finish();
  };
  auto finishPixel = [&](Number pixel, function_ref<Number(int64_t)> getSum) {
    Number x = column + pixel * columns.phases;
    finishIf(spareColumns, x < columns.outputs, [&] {
      for (int64_t vector : llvm::seq(width)) {
        Number first = channel + vector * lanes;
        finishIf(vector && spareVectors, first < kernel.outChannels,
                 [&] { finishVector(kernel, getSum(vector), x, first); });
      }
    });
  };

  constexpr int64_t kMaxUnrolledSums = 4;
  if (pixels == 1 || builder.getGPU() || std::ssize(sums) <= kMaxUnrolledSums ||
      (!builder.isGeneric() && isShort(kernel.conv.getBody()))) {
    for (int64_t pixel : llvm::seq(pixels))
      finishPixel(pixel, [&](int64_t i) { return sums[pixel * width + i]; });
    return;
  }
  // A copy of a long body for each pixel would only take longer to compile.
  Value spilled =
      builder.allocate(kernel.conv.getSumType(), std::ssize(sums) * lanes);
  for (auto [index, sum] : llvm::enumerate(sums))
    builder.store(sum, spilled, index * lanes);
  builder.loop(0, pixels, 1, [&](Number pixel) {
    finishPixel(pixel, [&](int64_t i) {
      return builder.load(spilled, (pixel * width + i) * lanes, lanes);
    });
  });
}
