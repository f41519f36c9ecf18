//===- NarrowStorage.cpp - clgpu-narrow-storage ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Locations.h"
#include "carina/Support/OriginNumber.h"

#include "llvm/ADT/StringExtras.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_NARROWSTORAGEPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

static constexpr float kLargestHalf = 65504;

static void narrow(Value tensor) {
  tensor.setType(
      getTensorType(tensor).clone(Float16Type::get(tensor.getContext())));
  for (Operation *user : tensor.getUsers())
    if (auto view = dyn_cast<ViewOp>(user))
      narrow(view);
}

static bool isSingle(Value tensor) {
  return getTensorType(tensor).getElementType().isF32();
}

/// A piece has the type of its concatenation, and changes only with that.
static bool mayNarrow(Value tensor) {
  return isSingle(tensor) && llvm::none_of(getUses(tensor), [](OpOperand *use) {
           return isa<ConcatOp, func::ReturnOp>(use->getOwner());
         });
}

static void narrowWeights(ConvOp conv) {
  ElementsAttr weights = getConstantSource(conv.getWeights());
  if (!weights || !isSingle(conv.getWeights()) ||
      llvm::any_of(getElements<float>(weights), [](float weight) {
        return std::abs(weight) > kLargestHalf;
      }))
    return;
  LayerBuilder builder(conv);
  conv.getWeightsMutable().set(
      builder.rearrange(conv.getWeights(),
                        conv.getWeights().getType().clone(builder.getF16Type()),
                        [](const Coordinates &at) { return at; }));
}

/// The numbers of the operators that `op` computes.
static SmallVector<int64_t> getNumbers(Operation *op) {
  SmallVector<int64_t> numbers;
  std::string origins = describeOrigins(op->getLoc());
  for (StringRef origin : llvm::split(origins, " + "))
    if (std::optional<int64_t> number = getOriginNumber(origin))
      numbers.push_back(*number);
  return numbers;
}

static void narrowConcat(ConcatOp concat,
                         function_ref<bool(Operation *)> isKept) {
  auto pieces = llvm::map_to_vector(
      concat.getPieces(), [](Value piece) { return getSource(piece).tensor; });
  if (!mayNarrow(concat) || !llvm::all_of(pieces, isWrittenInPlace) ||
      llvm::any_of(pieces,
                   [&](Value piece) { return isKept(piece.getDefiningOp()); }))
    return;
  narrow(concat);
  llvm::for_each(pieces, narrow);
}

namespace {
struct NarrowStoragePass
    : clgpu::impl::NarrowStoragePassBase<NarrowStoragePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Layers)))
      return signalPassFailure();
    auto isKept = [&](Operation *op) {
      return !kept.empty() && llvm::any_of(getNumbers(op), [&](int64_t number) {
        return llvm::is_contained(kept, number);
      });
    };
    for (Operation &op : getOperation().getOps()) {
      if (isKept(&op))
        continue;
      if (auto conv = dyn_cast<ConvOp>(op))
        narrowWeights(conv);
      if (auto concat = dyn_cast<ConcatOp>(op))
        narrowConcat(concat, isKept);
      else if (isa<ConvOp, MapOp>(op) && mayNarrow(op.getResult(0)))
        narrow(op.getResult(0));
    }
    cleanUp(getOperation());
  }
};
} // namespace
