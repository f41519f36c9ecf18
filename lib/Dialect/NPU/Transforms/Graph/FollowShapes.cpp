//===- FollowShapes.cpp - Sums in the shape of their operands -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A fully connected layer sees its rows as a column of pixels, and the sum
// behind it sees them as a row. Between different shapes there are
// no bricks and no chains, and no result overwrites an operand.
//
//===----------------------------------------------------------------------===//

#include "Layers.h"
#include "Reformulate.h"

#include "carina/Dialect/NPU/IR/Builders.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static bool isOnePixel(Shape shape) { return shape.height * shape.width == 1; }

/// Whether `op` broadcasts nothing but one pixel, so that any sides will do.
static bool takesAnySides(ElementwiseOp op) {
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    Shape shape = getMapShape(operand);
    return shape == getMapShape(op) || isOnePixel(shape);
  });
}

/// Whether an operation reads `map` as it is, and could not follow a change.
static bool isShapeNeeded(Value map) {
  return llvm::any_of(map.getUsers(), [](Operation *user) {
    if (isStage(user))
      return isShapeNeeded(user->getResult(0));
    auto elementwise = dyn_cast<ElementwiseOp>(user);
    return elementwise
               ? !takesAnySides(elementwise)
               : isCore(user) || isa<PadOp, ExtractOp, AssembleOp>(user);
  });
}

/// The shape in which the latest operand is written, unless one is written in
/// that of the result.
static std::optional<Shape> findOperandShape(const Fusion &fusion) {
  Shape own = fusion.getOutputShape();
  Operation *latest = nullptr;
  for (const Fusion::Input &input : fusion.inputs) {
    if (isOnePixel(input.access.shape))
      continue;
    if (!llvm::all_of(input.ops, llvm::IsaPred<ReshapeOp, RescaleOp>) ||
        getMapShape(input.source).depth != own.depth)
      return std::nullopt;
    Operation *producer = input.source.getDefiningOp();
    if (!producer || !(isStage(producer) || isCore(producer)))
      continue;
    if (getMapShape(input.source) == own)
      return std::nullopt;
    if (!latest || latest->isBeforeInBlock(producer))
      latest = producer;
  }
  if (!latest)
    return std::nullopt;
  return getMapShape(latest->getResult(0));
}

/// The shape of a convolution or product that `fusion` could continue as a
/// chain, if that is not its own.
static std::optional<Shape> findChainShape(const Fusion &fusion) {
  if (!fusion.accelerator->hasChains)
    return std::nullopt;
  Shape own = fusion.getOutputShape();
  std::optional<Shape> found;
  for (const Fusion::Input &input : fusion.inputs) {
    if (isOnePixel(input.access.shape))
      continue;
    if (!llvm::all_of(input.ops, llvm::IsaPred<ReshapeOp, RescaleOp>))
      return std::nullopt;
    Value head = input.source;
    while (head.hasOneUse() && isStage(head.getDefiningOp()))
      head = head.getDefiningOp()->getOperand(0);
    if (!head.hasOneUse() ||
        !isa_and_present<ConvOp, MatMulOp>(head.getDefiningOp()) ||
        getMapShape(head).depth != own.depth)
      continue;
    if (getMapShape(head) == own)
      return std::nullopt;
    found = getMapShape(head);
  }
  return found;
}

void npu::followShape(FormChooser &chooser, ElementwiseOp op) {
  Shape own = getMapShape(op);
  if (isOnePixel(own) || !takesAnySides(op))
    return;
  Fusion fusion = fuse(op, &chooser.accelerator);
  ArrayRef<Operation *> stages = getStages(fusion);
  Operation *last = stages.empty() ? op : stages.back();
  std::optional<Shape> shape = findChainShape(fusion);
  if (!shape && !isShapeNeeded(last->getResult(0)))
    shape = findOperandShape(fusion);
  if (!shape)
    return;

  RewriterBase &rewriter = chooser.rewriter;
  rewriter.setInsertionPoint(op);
  Location loc = op.getLoc();
  SmallVector<Value> operands(op->getOperands());
  for (auto [operand, input] : llvm::zip_equal(operands, fusion.inputs))
    if (!isOnePixel(input.access.shape))
      operand =
          cloneStages(rewriter, llvm::filter_to_vector(input.ops, isStage),
                      toMap(rewriter, loc, input.source, *shape));
  Operation *core = rewriter.clone(*op);
  core->setOperands(operands);
  Value result = core->getResult(0);
  result.setType(getMapType(*shape, op.getType().getElementType()));
  result = toMap(rewriter, loc, cloneStages(rewriter, stages, result), own);
  rewriter.replaceOp(last, result);
  // What is left of the old form would count as readers of the operands.
  if (!stages.empty()) {
    for (Operation *stage : llvm::reverse(stages.drop_back()))
      rewriter.eraseOp(stage);
    rewriter.eraseOp(op);
  }
  llvm::SetVector<Operation *> old;
  for (const Fusion::Input &input : fusion.inputs)
    old.insert_range(input.ops);
  for (Operation *unread : llvm::reverse(old))
    if (unread->use_empty())
      rewriter.eraseOp(unread);
}
