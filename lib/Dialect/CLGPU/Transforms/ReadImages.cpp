//===- ReadImages.cpp - clgpu-read-images ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Kernels/KernelBuilder.h"
#include "carina/Dialect/CLGPU/Analysis/Alignment.h"
#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/SetVector.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_READIMAGESPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

static constexpr int64_t kTexelLanes = 4;

namespace {
/// All that is made from one argument of a kernel.
struct Uses {
  /// Each comes after the one that it is made from.
  llvm::SetVector<Value> pointers;
  SmallVector<LoadOp> loads;
  /// What the loads find in memory.
  Type element;
};
} // namespace

static Type getElement(Value pointer) {
  return cast<PointerType>(pointer.getType()).getElementType();
}

/// Nothing if a pointer is used in another way, such as in a choice between it
/// and the padding.
static std::optional<Uses> findUses(BlockArgument argument) {
  Uses uses;
  SmallVector<Value> passedOn;
  uses.pointers.insert(argument);
  for (size_t index = 0; index < uses.pointers.size(); ++index) {
    for (OpOperand &use : uses.pointers[index].getUses()) {
      Operation *user = use.getOwner();
      if (auto load = dyn_cast<LoadOp>(user)) {
        uses.loads.push_back(load);
      } else if (auto advance = dyn_cast<AdvanceOp>(user)) {
        uses.pointers.insert(advance);
      } else if (auto loop = dyn_cast<scf::ForOp>(user);
                 loop && loop.getTiedLoopResult(&use).use_empty()) {
        BlockArgument carried = loop.getTiedLoopRegionIterArg(&use);
        uses.pointers.insert(carried);
        passedOn.push_back(loop.getTiedLoopYieldedValue(carried)->get());
      } else if (auto outer = dyn_cast<scf::ForOp>(user->getParentOp());
                 outer && isa<scf::YieldOp>(user)) {
        passedOn.push_back(outer.getRegionIterArg(use.getOperandNumber()));
      } else {
        return std::nullopt;
      }
    }
  }
  if (uses.loads.empty() || !llvm::all_of(passedOn, [&](Value pointer) {
        return uses.pointers.contains(pointer);
      }))
    return std::nullopt;
  uses.element = getElement(uses.loads.front().getPointer());
  return uses;
}

static bool takesWholeTexels(const Uses &uses, const Alignment &alignment) {
  int64_t bytes = kTexelLanes * getStorageBytes(uses.element);
  return (!uses.element.isInteger() || uses.element.isInteger(32)) &&
         llvm::all_of(
             uses.pointers,
             [&](Value pointer) { return alignment.get(pointer) >= bytes; }) &&
         llvm::all_of(uses.loads, [&](LoadOp load) {
           return load.getAligned() &&
                  getElement(load.getPointer()) == uses.element &&
                  cast<VectorType>(load.getType()).getNumElements() %
                          kTexelLanes ==
                      0;
         });
}

static void readAsImage(BlockArgument image, const Uses &uses) {
  CodeBuilder builder(image.getLoc(), image.getContext());
  // The types of the pointers are about to go.
  DenseMap<Operation *, unsigned> shifts;
  for (Value pointer : uses.pointers)
    for (Operation *user : pointer.getUsers())
      shifts[user] = llvm::Log2_64(kTexelLanes * getStorageBytes(uses.element) /
                                   getStorageBytes(getElement(pointer)));
  auto getPosition = [&](Operation *user) {
    builder.setInsertionPoint(user);
    return Number(builder, user->getOperand(0)) +
           (Number(builder, user->getOperand(1)) >> shifts.at(user));
  };

  builder.setInsertionPointToStart(image.getOwner());
  image.replaceAllUsesWith(builder.integer(0));
  image.setType(builder.getType<PointerType>(uses.element, Memory::Image));
  for (Value pointer : llvm::drop_begin(uses.pointers)) {
    if (auto carried = dyn_cast<BlockArgument>(pointer)) {
      carried.setType(builder.getI32Type());
      cast<scf::ForOp>(carried.getOwner()->getParentOp())
          .getTiedLoopResult(carried)
          .setType(builder.getI32Type());
      continue;
    }
    pointer.replaceAllUsesWith(getPosition(pointer.getDefiningOp()));
    pointer.getDefiningOp()->erase();
  }
  for (LoadOp load : uses.loads) {
    auto type = cast<VectorType>(load.getType());
    Number first = getPosition(load), texel;
    Numbers lanes;
    for (int64_t lane : llvm::seq(type.getNumElements())) {
      if (lane % kTexelLanes == 0)
        texel = {builder,
                 TexelOp::create(
                     builder, getLanesType(type.getElementType(), kTexelLanes),
                     image, first + lane / kTexelLanes)};
      lanes.push_back(builder.extract(texel, lane % kTexelLanes));
    }
    load.replaceAllUsesWith(
        Value(lanes.size() == kTexelLanes ? texel : builder.join(lanes)));
    load.erase();
  }
}

/// Null if no operand can be an image.
static OwningOpRef<func::FuncOp> copyWithImages(func::FuncOp kernel) {
  // Every device with images allows a kernel so many.
  constexpr size_t kMaxImages = 8;
  OwningOpRef<func::FuncOp> copy = kernel.clone();
  Alignment alignment(*copy);
  SmallVector<std::pair<BlockArgument, Uses>> images;
  for (BlockArgument argument : copy->getArguments())
    if (cast<PointerType>(argument.getType()).getMemory() == Memory::Input &&
        images.size() < kMaxImages)
      if (std::optional<Uses> uses = findUses(argument);
          uses && takesWholeTexels(*uses, alignment))
        images.emplace_back(argument, std::move(*uses));
  if (images.empty())
    return nullptr;
  for (auto &[argument, uses] : images)
    readAsImage(argument, uses);
  copy->setType(FunctionType::get(kernel.getContext(),
                                  copy->front().getArgumentTypes(), {}));
  cleanUp(*copy);
  return copy;
}

namespace {
struct ReadImagesPass : clgpu::impl::ReadImagesPassBase<ReadImagesPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Launches)))
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    // Other plans may launch a kernel too, so it is copied.
    DenseMap<StringAttr, StringAttr> names;
    for (auto function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
      if (!plan || !plan.getImages())
        continue;
      for (LaunchOp launch : function.getOps<LaunchOp>()) {
        StringAttr name = launch.getKernelAttr().getAttr();
        auto [entry, isNew] = names.try_emplace(name, name);
        if (isNew)
          if (OwningOpRef<func::FuncOp> copy =
                  copyWithImages(symbols.lookup<func::FuncOp>(name)))
            entry->second =
                symbols.insert(copy.release(), Block::iterator(function));
        launch.setKernel(entry->second);
      }
    }
  }
};
} // namespace
