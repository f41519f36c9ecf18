//===- Stream.cpp - Inputs and outputs in bands of rows -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/Builders.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"

namespace carina::npu {
#define GEN_PASS_DEF_STREAMPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::npu;

static FailureOr<PassOp> createStreamedCopy(OpBuilder builder, Value tensor,
                                            StringRef role) {
  Location loc = tensor.getLoc();
  ethosu::Shape shape = getMapShape(tensor);
  if (!hasNativeElements(tensor.getType()) || getElementBits(tensor) > 16 ||
      shape.height < 2 || shape != getFittingShape(tensor))
    return emitError(loc)
           << "the " << role
           << " cannot be streamed: it must be an image of 8 or 16 bits, with "
              "several rows before its columns and channels, but is "
           << tensor.getType();
  auto pass = PassOp::create(builder, loc, tensor.getType(), tensor);
  pass->setAttr(kStreamedAttrName, builder.getUnitAttr());
  Block *body =
      builder.createBlock(&pass.getRegion(), {}, tensor.getType(), loc);
  Value map = toMap(builder, loc, body->getArgument(0), shape);
  Value copy = PoolOp::create(builder, loc, map.getType(), PoolKind::Max, map,
                              WindowAttr::get(builder.getContext()), 0);
  YieldOp::create(builder, loc,
                  builder.createOrFold<ReshapeOp>(loc, tensor.getType(), copy));
  return pass;
}

/// The position of the largest of `tensors` that is no state.
static std::optional<unsigned>
findLargest(ValueRange tensors, function_ref<Attribute(unsigned)> getState) {
  auto positions =
      llvm::filter_to_vector(llvm::seq<unsigned>(tensors.size()),
                             [&](unsigned index) { return !getState(index); });
  if (positions.empty())
    return std::nullopt;
  return *std::ranges::max_element(positions, {}, [&](unsigned index) {
    return getTensorBytes(tensors[index].getType());
  });
}

static LogicalResult streamInput(func::FuncOp function) {
  std::optional<unsigned> index =
      findLargest(function.getArguments(), [&](unsigned own) {
        return function.getArgAttr(own, kStateAttrName);
      });
  if (!index)
    return emitError(function.getLoc(), "the model has no input to stream");
  Value input = function.getArgument(*index);
  if (input.use_empty())
    return emitError(input.getLoc(),
                     "the input cannot be streamed, since nothing reads it");
  Operation *reader = &*llvm::find_if(function.front(), [&](Operation &op) {
    return llvm::is_contained(op.getOperands(), input);
  });
  FailureOr<PassOp> copy =
      createStreamedCopy(OpBuilder(reader), input, "input");
  if (succeeded(copy))
    input.replaceAllUsesExcept(*copy, *copy);
  return copy;
}

static LogicalResult streamOutput(func::FuncOp function) {
  Operation *end = function.front().getTerminator();
  std::optional<unsigned> index =
      findLargest(end->getOperands(), [&](unsigned own) {
        return function.getResultAttr(own, kStateAttrName);
      });
  if (!index)
    return emitError(function.getLoc(), "the model has no output to stream");
  FailureOr<PassOp> copy =
      createStreamedCopy(OpBuilder(end), end->getOperand(*index), "output");
  if (succeeded(copy))
    end->setOperand(*index, *copy);
  return copy;
}

static LogicalResult verifyStreamable(func::FuncOp function) {
  FailureOr<TargetAttr> target = lookUpTarget(function);
  if (failed(target) || failed(verifyLevel(function, Level::Packed)))
    return failure();
  if (llvm::any_of(function.getOps<PassOp>(),
                   std::mem_fn(&PassOp::getScheduleAttr)))
    return emitError(function.getLoc(), "expected passes without a plan");
  if (ethosu::System system = target->getSystem(); system.hasDedicatedSram())
    return emitError(function.getLoc())
           << "in the memory mode " << system.memoryMode
           << " inputs and outputs take no SRAM, so they are not streamed; use "
              "Shared_Sram or Sram_Only";
  if (function->hasAttr(kSeparateIoAttrName))
    return emitError(
        function.getLoc(),
        "inputs and outputs with regions of their own cannot be streamed");
  if (auto hosts = function.getOps<HostOp>(); !hosts.empty())
    return emitError((*hosts.begin()).getLoc(),
                     "this runs on the CPU, so the model cannot be streamed; "
                     "--io-type quantised drops conversions at its ends");
  return success();
}

namespace {
struct StreamPass : npu::impl::StreamPassBase<StreamPass> {
  using Base::Base;
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (llvm::any_of(function.getOps(), [](Operation &op) {
          return op.hasAttr(kStreamedAttrName);
        }))
      return;
    if (failed(verifyStreamable(function)) ||
        (input && failed(streamInput(function))) ||
        (output && failed(streamOutput(function))))
      signalPassFailure();
  }
};
} // namespace
