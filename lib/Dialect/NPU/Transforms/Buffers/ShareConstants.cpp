//===- ShareConstants.cpp - One region of constants for all functions -----===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Dialect/Utils/Constants.h"

#include <deque>

namespace carina::npu {
#define GEN_PASS_DEF_SHARECONSTANTSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::npu;

/// Marks the constant that holds those of all functions.
static constexpr StringLiteral kPoolAttrName = "pool";

static void shareConstants(ArrayRef<func::FuncOp> functions) {
  struct Place {
    int64_t offset;
    func::FuncOp owner;
  };
  DenseMap<ArrayRef<uint8_t>, Place> places;
  std::deque<std::vector<uint8_t>> splats;
  SmallVector<std::pair<ConstantOp, int64_t>> offsets;
  int64_t end = 0;
  bool isAnyShared = false;
  for (func::FuncOp function : functions) {
    for (ConstantOp constant : function.getOps<ConstantOp>()) {
      if (constant->hasAttr(kPoolAttrName))
        return;
      auto [entry, isNew] = places.try_emplace(
          getBytes(constant.getData(), splats.emplace_back()),
          Place{end, function});
      if (isNew)
        end += constant.getType().getStorageBytes();
      isAnyShared |= entry->second.owner != function;
      offsets.emplace_back(constant, entry->second.offset);
    }
  }
  if (!isAnyShared || end > kMaxRegionBytes)
    return;

  std::vector<uint8_t> bytes(end);
  for (auto [data, place] : places)
    llvm::copy(data, bytes.begin() + place.offset);
  for (auto [constant, offset] : offsets)
    constant.setOffset(offset);
  MLIRContext *context = functions.front()->getContext();
  ElementsAttr data = getBlobAttr(context, "pool", bytes);
  for (func::FuncOp function : functions) {
    OpBuilder builder(*function.getOps<ConstantOp>().begin());
    auto pool = ConstantOp::create(
        builder, function.getLoc(),
        BufferType::get(context, end, MemorySpace::Constants), data, nullptr);
    pool.setOffset(0);
    pool->setAttr(kPoolAttrName, builder.getUnitAttr());
  }
}

namespace {
struct ShareConstantsPass
    : npu::impl::ShareConstantsPassBase<ShareConstantsPass> {
  void runOnOperation() override {
    SmallVector<func::FuncOp> functions;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (failed(verifyLevel(function, Level::Allocated)))
        return signalPassFailure();
      if (!function.getOps<ConstantOp>().empty())
        functions.push_back(function);
    }
    if (functions.size() > 1)
      shareConstants(functions);
  }
};
} // namespace
