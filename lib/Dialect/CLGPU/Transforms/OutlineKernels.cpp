//===- OutlineKernels.cpp - clgpu-outline-kernels -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Kernels/Generators.h"
#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina::clgpu;

static LogicalResult checkLayer(Layer layer, PlanAttr plan) {
  // Tiles are unrolled, and no device has registers for more.
  constexpr int64_t kMaxSums = 64;
  TileAttr tile = layer.getTileAttr();
  if (!tile || layer.getShape().empty())
    return layer.emitError("the layer has no tile (see clgpu-tile)");
  if (isStaged(layer) &&
      (!findGPU(plan) ||
       llvm::any_of(getUses(layer.getOutput()), [](OpOperand *use) {
         return isa<ConcatOp, func::ReturnOp>(use->getOwner());
       })))
    return layer.emitError("only a layer of a specialised GPU plan that only "
                           "layers use can be staged");
  auto conv = dyn_cast<ConvOp>(*layer);
  if (!conv)
    return success();
  if (!conv.isPacked() && conv.getKind() != ConvKind::Matmul)
    return conv.emitError(
        "the weights are not packed (see clgpu-pack-weights)");
  if (plan.getTier() == Tier::Generic && !storesBareSums(conv))
    return conv.emitError("a generic convolution can only store its sums (see "
                          "clgpu-create-plans)");
  int64_t sums =
      tile.getPixels() *
      (conv.getKind() == ConvKind::Depthwise ? 1 : tile.getVectors());
  // Each part has whole runs and words of input channels.
  if (int64_t depth = conv.getInput().getType().getDimSize(3);
      tile.getSplit() > 1 &&
      (conv.getKind() == ConvKind::Depthwise || depth % (tile.getSplit() * 8)))
    return conv.emitError()
           << "the sums cannot be split into " << tile.getSplit()
           << " parts of whole runs of 8 input channels";
  if (sums > kMaxSums)
    return conv.emitError()
           << "the tile has " << sums << " sums, expected at most " << kMaxSums;
  return success();
}

static LogicalResult checkOperation(Operation &op, PlanAttr plan) {
  if (auto layer = dyn_cast<Layer>(op))
    return checkLayer(layer, plan);
  DenseSet<Value> seen;
  for (Value operand : op.getOperands())
    if (isa<ConcatOp>(op)
            ? !isWrittenInPlace(operand)
            : isa<func::ReturnOp>(op) &&
                  (!isWholeResult(operand) ||
                   !seen.insert(getSource(operand).tensor).second))
      return op.emitOpError("has an operand that no layer writes for it (see "
                            "clgpu-select-methods)");
  return success();
}

namespace {
/// The module's kernels. Most layers of a deep model repeat an earlier layer's,
/// and keeping each copy until `clgpu-dedup-kernels` would take gigabytes.
class KernelPool {
public:
  explicit KernelPool(ModuleOp module) : symbols(module) {}

  /// The name of an equal kernel, which goes before `user` if it is new.
  StringAttr add(OwningOpRef<func::FuncOp> kernel, func::FuncOp user);

private:
  SymbolTable symbols;
  /// By their names before they were made unique, and their hashes.
  DenseMap<std::pair<StringAttr, llvm::hash_code>, SmallVector<func::FuncOp, 1>>
      kernels;
};

class Outliner {
public:
  Outliner(func::FuncOp function, PlanAttr plan, KernelPool &kernels)
      : function(function), plan(plan), kernels(kernels),
        builder(function.getContext()) {}

  LogicalResult run();

private:
  Value getBuffer(Value tensor);
  FailureOr<Kernel> generate(Layer layer, int64_t &products);
  LogicalResult outline(Layer layer);

  func::FuncOp function;
  PlanAttr plan;
  KernelPool &kernels;
  OpBuilder builder;
  DenseMap<Value, Value> buffers;
  /// The type that the caller expects of a tensor that is returned.
  DenseMap<Value, RankedTensorType> resultTypes;
};
} // namespace

StringAttr KernelPool::add(OwningOpRef<func::FuncOp> kernel,
                           func::FuncOp user) {
  using Equivalence = OperationEquivalence;
  llvm::hash_code hash(0);
  kernel->getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, Equivalence::computeHash(op, Equivalence::ignoreHashValue,
                                       Equivalence::ignoreHashValue,
                                       Equivalence::IgnoreLocations));
  });
  auto &similar = kernels[{kernel->getNameAttr(), hash}];
  for (func::FuncOp known : similar)
    if (known->getAttr(kGroupAttrName) == (*kernel)->getAttr(kGroupAttrName) &&
        Equivalence::isRegionEquivalentTo(&known.getBody(), &kernel->getBody(),
                                          Equivalence::IgnoreLocations))
      return known.getNameAttr();
  return symbols.insert(similar.emplace_back(kernel.release()),
                        Block::iterator(user));
}

Value Outliner::getBuffer(Value tensor) {
  if (!isa_and_present<Layer, ConcatOp>(tensor.getDefiningOp()))
    return tensor;
  Value &buffer = buffers[tensor];
  if (!buffer) {
    RankedTensorType type =
        resultTypes.lookup_or(tensor, getTensorType(tensor));
    buffer = AllocOp::create(
        builder, tensor.getLoc(),
        MemRefType::get(type.getShape(), type.getElementType()), IntegerAttr());
  }
  return buffer;
}

FailureOr<Kernel> Outliner::generate(Layer layer, int64_t &products) {
  auto conv = dyn_cast<ConvOp>(*layer);
  const GPUDescription *gpu = findGPU(plan);
  bool isSplit = isa<ReduceOp>(layer) && layer.getTileAttr().getSplit() > 1 &&
                 gpu && layer.getShape().size() == 2 &&
                 layer.getShape().back() == 1;
  if (!isSplit && llvm::none_of(getProducers(layer), isStaged)) {
    products = conv ? countProducts(conv) : 0;
    return conv ? generateConvolution(conv, plan) : generateLoops(layer, plan);
  }
  FailureOr<RowGroup> group = RowGroup::get(layer);
  if (failed(group))
    return failure();
  for (Layer member : group->layers)
    if (auto own = dyn_cast<ConvOp>(*member))
      products += countProducts(own);
  return generateRows(*group, plan);
}

LogicalResult Outliner::outline(Layer layer) {
  int64_t products = 0;
  FailureOr<Kernel> generated = generate(layer, products);
  if (failed(generated))
    return failure();
  Kernel &kernel = *generated;
  StringAttr name = kernels.add(std::move(kernel.function), function);

  Source output{layer.getOutput()};
  if (std::optional<Placement> place = getPlacement(layer))
    output = {place->concat, place->start};
  kernel.inputs.insert(kernel.inputs.begin(), output);
  builder.setInsertionPoint(layer);
  SmallVector<Value> operands;
  SmallVector<int64_t> starts;
  for (Source source : kernel.inputs) {
    operands.push_back(getBuffer(source.tensor));
    starts.push_back(source.start);
  }
  LaunchOp::create(builder, layer.getLoc(), name.getValue(), operands, starts,
                   kernel.grid, kernel.group,
                   kernel.table ? builder.getDenseI32ArrayAttr(*kernel.table)
                                : nullptr,
                   products);
  return success();
}

LogicalResult Outliner::run() {
  Operation *returnOp = function.front().getTerminator();
  for (Value result : returnOp->getOperands())
    resultTypes[getSource(result).tensor] = getTensorType(result);
  for (Layer layer : function.getOps<Layer>())
    if (!isStaged(layer) && failed(outline(layer)))
      return failure();
  for (OpOperand &result : returnOp->getOpOperands())
    result.set(getBuffer(getSource(result.get()).tensor));
  function.setType(builder.getFunctionType(function.getArgumentTypes(),
                                           returnOp->getOperandTypes()));
  cleanUp(function);
  return success();
}

namespace {
struct OutlineKernelsPass
    : carina::clgpu::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Planned)))
      return signalPassFailure();
    KernelPool kernels(getOperation());
    for (auto function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
      for (Operation &op : function.getOps())
        if (failed(checkOperation(op, plan)))
          return signalPassFailure();
      if (failed(Outliner(function, plan, kernels).run()))
        return signalPassFailure();
    }
  }
};
} // namespace
