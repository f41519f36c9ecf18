//===- Problem.cpp - A function as the planner sees it --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Problem.h"

#include "carina/Dialect/NPU/Analysis/Aliasing.h"
#include "carina/Dialect/NPU/IR/Fusion.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

Problem::Problem(func::FuncOp function, WeightEncodings &encodings)
    : stateUpdates(getStateUpdates(function)) {
  for (Value argument : function.getArguments())
    getVisibleTensor(argument, -1);
  for (Operation &op : function.getOps()) {
    if (auto pass = dyn_cast<PassOp>(op))
      addPass(pass, encodings);
    else if (auto host = dyn_cast<HostOp>(op))
      addHost(host);
  }
  for (Value result : function.front().getTerminator()->getOperands())
    network.tensors[getVisibleTensor(result, -1)].isOutput = true;
  for (Value tensor : getSeparateTensors(function))
    network.tensors[indices.at(tensor)].isSeparate = true;
  for (Value state : llvm::make_second_range(stateUpdates))
    network.tensors[indices.at(state)].isApart =
        getStateFill(function).has_value();
  for (Network::Tensor &tensor : network.tensors)
    if (tensor.isVisible)
      tensor.alignment = getTensorAlignment(function);
}

int Problem::getTensor(Value value, Shape shape, int producer) {
  auto [entry, isNew] = indices.try_emplace(value, values.size());
  if (isNew) {
    values.push_back(value);
    BufferType type = getInterfaceType(value.getType());
    network.tensors.push_back({shape, type.getBits(), producer,
                               bool(value.getDefiningOp<arith::ConstantOp>())});
  }
  return entry->second;
}

int Problem::getVisibleTensor(Value value, int producer) {
  int tensor = getTensor(value, getInterfaceType(value.getType()).getMapShape(),
                         producer);
  network.tensors[tensor].isVisible = true;
  return tensor;
}

int64_t Problem::noteAccess(int index, const Access &access,
                            MapFormat &format) {
  Network::Tensor &tensor = network.tensors[index];
  auto origin = access.getOriginIn(tensor.shape);
  tensor.hasOnlyBoxes &= origin.has_value();
  tensor.hasAlignedBoxes &= origin && origin->back() % kBrickDepth == 0;
  int64_t depth = origin ? tensor.shape.depth : getStoredDepth(access);
  format.storedDepth = depth == access.shape.depth ? 0 : depth;
  int64_t row = tensor.shape.width * tensor.shape.depth;
  Span hull = access.getHull({0, 1});
  tensor.isUsedByRows &=
      (access.shape.height == 1 || access.rowStride == row) &&
      hull.begin / row == (hull.end - 1) / row;
  return access.offset / row;
}

void Problem::addPass(PassOp pass, WeightEncodings &encodings) {
  int index = ops.size();
  ops.push_back(pass);
  Fusion fusion = getFusion(pass);
  Network::Layer &layer = network.layers.emplace_back();
  Kernel &kernel = layer.kernel = fusion.getKernel();
  layer.canBeStriped = fusion.canBeStriped();
  if (auto conv = dyn_cast<ConvOp>(fusion.core))
    layer.weights = encodings.getWeights(conv);

  for (unsigned operand : fusion.getHardwareOrder()) {
    Value value = pass.getOperand(operand);
    const Access &access = fusion.inputs[operand].access;
    int tensor = getTensor(value, getMapShape(value), -1);
    network.tensors[tensor].isReadWhole &=
        access.isAllOf(network.tensors[tensor].shape);
    int64_t firstRow =
        noteAccess(tensor, access,
                   layer.inputs.empty() ? kernel.ifmFormat : kernel.ifm2Format);
    layer.inputs.push_back({tensor, fusion.getReach(operand, 0), firstRow});
  }

  int output = 0;
  if (OpOperand *use = getPieceUse(pass)) {
    Value assembly = use->getOwner()->getResult(0);
    output = getTensor(assembly, getMapShape(assembly), index);
    noteAccess(output, *getPieceAccess(pass), kernel.ofmFormat);
    network.tensors[output].isWrittenWhole = false;
  } else if (Value state = stateUpdates.lookup(pass)) {
    output = indices.at(state);
    indices[pass] = output;
    network.tensors[output].isWrittenWhole = false;
    // Stripes of it would overwrite what the rest of a cascade still reads.
    layer.canBeStriped = false;
  } else {
    output = getTensor(pass, fusion.getOutputShape(), index);
  }
  layer.outputs.push_back(output);
}

void Problem::addHost(HostOp host) {
  int index = ops.size();
  ops.push_back(host);
  Network::Layer &layer = network.layers.emplace_back();
  layer.canBeStriped = false;
  layer.runsOnCpu = true;
  for (Value input : host.getInputs())
    layer.inputs.push_back({getVisibleTensor(input, -1)});
  for (Value output : host.getOutputs())
    layer.outputs.push_back(getVisibleTensor(output, index));
}
