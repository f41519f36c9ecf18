//===- OutlineKernels.cpp - clgpu-outline-kernels -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Kernels/Generators.h"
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
  if (sums > kMaxSums)
    return conv.emitError()
           << "the tile has " << sums << " sums, expected at most " << kMaxSums;
  return success();
}

static LogicalResult checkOperation(Operation &op, PlanAttr plan) {
  if (auto layer = dyn_cast<Layer>(op))
    return checkLayer(layer, plan);
  if (!isa<arith::ConstantOp, ViewOp, ConcatOp, func::ReturnOp>(op))
    return op.emitOpError("is not a layer (see convert-tosa-to-clgpu)");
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
class Outliner {
public:
  Outliner(func::FuncOp function, PlanAttr plan, SymbolTable &symbols)
      : function(function), plan(plan), symbols(symbols),
        builder(function.getContext()) {}

  void run();

private:
  Value getBuffer(Value tensor);
  void outline(Layer layer);

  func::FuncOp function;
  PlanAttr plan;
  SymbolTable &symbols;
  OpBuilder builder;
  DenseMap<Value, Value> buffers;
  /// The type that the caller expects of a tensor that is returned.
  DenseMap<Value, RankedTensorType> resultTypes;
};
} // namespace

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

void Outliner::outline(Layer layer) {
  auto conv = dyn_cast<ConvOp>(*layer);
  Kernel kernel =
      conv ? generateConvolution(conv, plan) : generateLoops(layer, plan);
  StringAttr name =
      symbols.insert(kernel.function.release(), Block::iterator(function));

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
                   conv ? countProducts(conv) : 0);
}

void Outliner::run() {
  Operation *returnOp = function.front().getTerminator();
  for (Value result : returnOp->getOperands())
    resultTypes[getSource(result).tensor] = getTensorType(result);
  for (Layer layer : function.getOps<Layer>())
    outline(layer);
  for (OpOperand &result : returnOp->getOpOperands())
    result.set(getBuffer(getSource(result.get()).tensor));
  function.setType(builder.getFunctionType(function.getArgumentTypes(),
                                           returnOp->getOperandTypes()));
  cleanUp(function);
}

namespace {
struct OutlineKernelsPass
    : carina::clgpu::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
      if (!plan || function.isExternal())
        continue;
      for (Operation &op : function.getOps())
        if (failed(checkOperation(op, plan)))
          return signalPassFailure();
      Outliner(function, plan, symbols).run();
    }
  }
};
} // namespace
