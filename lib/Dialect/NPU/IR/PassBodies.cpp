//===- PassBodies.cpp - What the body of a pass amounts to ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Fusion.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina::ethosu;
using namespace carina::npu;
namespace npu = carina::npu;

static KernelKind getPoolKind(PoolOp pool) {
  switch (pool.getKind()) {
  case PoolKind::Max:
    return KernelKind::MaxPool;
  case PoolKind::Min:
    return KernelKind::MinPool;
  case PoolKind::ArgMax:
    return KernelKind::ArgMax;
  default:
    return KernelKind::AveragePool;
  }
}

std::optional<KernelKind> npu::getKernelKind(Operation *op) {
  using enum KernelKind;
  return TypeSwitch<Operation *, std::optional<KernelKind>>(op)
      .Case([](ConvOp conv) { return conv.isDepthwise() ? Depthwise : Conv; })
      .Case(getPoolKind)
      .Case<ElementwiseOp, ResizeOp>([](auto own) { return own.getKind(); })
      .Case([](ReduceSumOp) { return ReduceSum; })
      .Case([](LeakyReluOp) { return LeakyRelu; })
      // A pool of one element carries it.
      .Case([](SigmoidOp) { return AveragePool; })
      .Case([](MatMulOp) { return MatMul; })
      .Case([](TransposeOp) { return Transpose; })
      .Case([](ReverseOp) { return Reverse; })
      .Case([](GatherOp) { return Gather; })
      .Case([](ScatterOp) { return Scatter; })
      .Default(std::nullopt);
}

Fusion npu::getFusion(PassOp pass) {
  const Accelerator *accelerator = findAccelerator(pass);
  Fusion fusion;
  for (Operation &op : *pass.getBody()) {
    if (!isCore(&op))
      continue;
    if (!fusion.core) {
      fusion = fuse(&op, accelerator);
    } else if (isa_and_present<ChainOp>(
                   fusion.getResult().getDefiningOp()->getNextNode())) {
      for (const Fusion::Input &input :
           fusion.links.emplace_back(fuse(&op, accelerator)).inputs)
        if (!input.source.getDefiningOp<ChainOp>())
          fusion.inputs.push_back(input);
    }
  }
  return fusion;
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

SmallVector<unsigned, 2> Fusion::getHardwareOrder() const {
  auto order = llvm::to_vector<2>(llvm::seq<unsigned>(inputs.size()));
  if (inputStage.getSwap())
    std::swap(order[0], order[1]);
  return order;
}

SmallVector<unsigned, 2> Fusion::getMapOrder() const {
  return llvm::filter_to_vector<2>(getHardwareOrder(), [&](unsigned input) {
    return !inputs[input].isScalar;
  });
}

bool Fusion::isCopy() const {
  return kind == KernelKind::AveragePool &&
         window == WindowAttr::get(core->getContext());
}

bool Fusion::isPointwise(unsigned input) const {
  return input >= core->getNumOperands() || isElementwise(kind) || isCopy();
}

Reach Fusion::getReach(unsigned input, int axis) const {
  Shape shape = inputs[input].access.shape;
  int64_t size = axis == 0 ? shape.height : shape.width;
  if (isElementwise(kind) || input >= core->getNumOperands())
    return {.stride = size != 1, .inputSize = size};
  if (!readsWholeRows(kind))
    return window.getReach(axis, size);
  if (axis == 1)
    return {.stride = 0, .extent = size, .inputSize = size};
  return {.inputSize = size, .unit = getOutputShape().height / size};
}

/// A matrix product is one row of the hardware's, which may be turned.
int64_t Fusion::getRowGroup() const {
  if (kind != KernelKind::MatMul)
    return 0;
  return getOutputShape().width == 1 ? getReach(1, 0).unit : 1;
}

//===----------------------------------------------------------------------===//
// Tables and chains
//===----------------------------------------------------------------------===//

ElementsAttr Fusion::getTable() const {
  if (table)
    return TableOp(table).getEntries();
  Sigmoid sigmoid = outputStage.getSigmoid();
  if (sigmoid == Sigmoid::None || !accelerator)
    return nullptr;
  ArrayRef<int16_t> pairs =
      accelerator->sigmoidTables[sigmoid == Sigmoid::Tanh];
  if (pairs.empty())
    return nullptr;
  return DenseElementsAttr::get(
      RankedTensorType::get({std::ssize(pairs) / 2, 2},
                            IntegerType::get(core->getContext(), 16)),
      pairs);
}

static SmallVector<ElementsAttr, 1>
collectTables(ArrayRef<const Fusion *> members) {
  SmallVector<ElementsAttr, 1> tables;
  for (const Fusion *member : members)
    if (ElementsAttr table = member->getTable();
        table && !llvm::is_contained(tables, table))
      tables.push_back(table);
  return tables;
}

SmallVector<const Fusion *, 4> Fusion::getMembers() const {
  SmallVector<const Fusion *, 4> members{this};
  llvm::append_range(members, llvm::make_pointer_range(links));
  return members;
}

SmallVector<ElementsAttr, 1> Fusion::getTables() const {
  return collectTables(getMembers());
}

std::optional<StringRef> npu::findChainFault(ArrayRef<const Fusion *> members,
                                             int64_t maps) {
  const Fusion &head = *members.front();
  if (head.accelerator && !head.accelerator->hasChains)
    return "the target has none";
  if (std::ssize(members) > kMaxChainLength || maps > kMaxChainMaps)
    return "it may have four members, which read three maps";
  if (head.kind > KernelKind::MinPool && head.kind != KernelKind::MatMul)
    return "its first member cannot start one";
  for (const Fusion *member : members.drop_front()) {
    bool hasUnsigned16 =
        (member->inputStage.getIsUnsigned() &&
         getElementBits(member->inputs.front().source) == 16) ||
        (member->outputStage.getIsUnsigned() &&
         getElementBits(member->getOwnResult()) == 16);
    if (!isElementwise(member->kind) && (!member->isCopy() || hasUnsigned16))
      return "only elementwise operations and copies continue one";
    if (member->getOutputShape() != head.getOutputShape())
      return "its members must have one shape";
  }
  if (head.accelerator &&
      llvm::sum_of(llvm::map_range(collectTables(members), getTableBytes)) >
          head.accelerator->tables.bytes)
    return "its tables must fit the table memory together";
  return std::nullopt;
}

Kernel Fusion::getKernel() const {
  const Input &ifm = inputs[inputStage.getSwap()];
  Kernel kernel;
  kernel.kind = kind;
  kernel.ofm = getOutputShape();
  kernel.ifmDepth = ifm.access.shape.depth;
  kernel.y = window.getAxis(0);
  kernel.x = window.getAxis(1);
  kernel.ifmFormat.bits = kernel.ifm2Format.bits = getElementBits(ifm.source);
  kernel.ofmFormat.bits = getElementBits(getResult());
  kernel.ifm2IsScalar =
      isBinary(kind) && inputs[!inputStage.getSwap()].isScalar;
  SmallVector<unsigned, 2> maps = getMapOrder();
  for (auto [input, shape, format] :
       llvm::zip(llvm::drop_begin(maps), std::array{&kernel.ifm2, &kernel.ifm3},
                 std::array{&kernel.ifm2Format, &kernel.ifm3Format})) {
    *shape = inputs[input].access.shape;
    format->bits = getElementBits(inputs[input].source);
    kernel.linkMaps += input >= core->getNumOperands();
  }
  const Fusion *previous = this;
  for (auto [link, member] : llvm::zip(kernel.links, links)) {
    link = {member.kind,
            uint8_t(getElementBits(
                std::exchange(previous, &member)->getOwnResult())),
            uint8_t(getElementBits(member.inputs.front().source))};
    ++kernel.linkCount;
  }
  kernel.hasNarrowSums = outputStage.getNarrowSums();
  kernel.wideAccumulators =
      accelerator && accelerator->needsWideAccumulators(kernel);
  kernel.scalesOperand = inputStage.getMode() != 0;
  kernel.usesTable = table != nullptr;
  return kernel;
}

//===----------------------------------------------------------------------===//
// Pieces
//===----------------------------------------------------------------------===//

OpOperand *npu::getPieceUse(PassOp pass) {
  Value source = pass;
  if (OpOperand *use = pass->hasOneUse() ? &*pass->use_begin() : nullptr;
      use && isa<YieldOp>(use->getOwner()))
    source = use->getOwner()->getParentOp()->getResult(use->getOperandNumber());
  if (!source.hasOneUse() || !isa<AssembleOp>(*source.user_begin()))
    return nullptr;
  return &*source.use_begin();
}

std::optional<Access> npu::getPieceAccess(PassOp pass) {
  OpOperand *use = getPieceUse(pass);
  return Access::getDense(getFusion(pass).getOutputShape())
      .through(
          cast<AssembleOp>(use->getOwner()).getAccess(use->getOperandNumber()));
}
