//===- Problem.cpp - A function as the planner sees it --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Problem.h"

#include "carina/Dialect/NPU/Analysis/Aliasing.h"
#include "carina/Dialect/NPU/IR/Encoding.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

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
  for (const Network::Layer &layer : network.layers) {
    if (!layer.isStreamed)
      continue;
    // What the application sees takes no memory, and its ring is NHWC.
    for (int index : {layer.inputs.front().tensor, layer.getOutput()}) {
      Network::Tensor &tensor = network.tensors[index];
      tensor.isSeparate = tensor.isVisible;
      tensor.hasAlignedBoxes = false;
    }
  }
  for (Value state : llvm::make_second_range(stateUpdates))
    network.tensors[indices.at(state)].isApart =
        getStateFill(function).has_value();
  for (Network::Tensor &tensor : network.tensors)
    if (tensor.isVisible)
      tensor.alignment = getTensorAlignment(function);

  for (auto [index, layer] : llvm::enumerate(network.layers)) {
    for (const Network::Input &input : layer.inputs)
      network.tensors[input.tensor].lastUse = int(index);
    for (int output : layer.outputs)
      network.tensors[output].lastUse = network.tensors[output].lastWriter =
          int(index);
  }
  for (Network::Tensor &tensor : network.tensors)
    if (tensor.isOutput)
      tensor.lastUse = int(network.layers.size());
}

int Problem::getTensor(Value value, Shape shape, int producer) {
  // Equal constants can share a copy in SRAM.
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  if (constant)
    value = constants.try_emplace(constant.getValue(), value).first->second;
  auto [entry, isNew] = indices.try_emplace(value, values.size());
  if (isNew) {
    values.push_back(value);
    BufferType type = getInterfaceType(value.getType());
    network.tensors.push_back({.shape = shape,
                               .bits = type.getBits(),
                               .producer = producer,
                               .isConstant = bool(constant)});
  }
  return entry->second;
}

int Problem::getVisibleTensor(Value value, int producer) {
  int tensor = getTensor(value, getInterfaceType(value.getType()).getMapShape(),
                         producer);
  network.tensors[tensor].isVisible = true;
  return tensor;
}

RowAccess Problem::noteAccess(int index, const Access &access,
                              MapFormat &format) {
  Network::Tensor &tensor = network.tensors[index];
  auto origin = access.getOriginIn(tensor.shape);
  tensor.hasAlignedBoxes &= origin && origin->back() % kBrickDepth == 0;
  int64_t depth = origin ? tensor.shape.depth : getStoredDepth(access);
  format.storedDepth = depth == access.shape.depth ? 0 : depth;
  std::optional<RowAccess> rows = RowAccess::get(access, tensor.shape);
  tensor.isUsedByRows &= rows.has_value();
  if (!rows)
    return {};
  int64_t own = tensor.shape.width * tensor.shape.depth;
  tensor.rowMultiple =
      std::lcm(tensor.rowMultiple, std::lcm(own, rows->pitch) / own);
  tensor.isRepeated |= rows->repeats;
  return *rows;
}

void Problem::addPass(PassOp pass, WeightEncodings &encodings) {
  int index = ops.size();
  ops.push_back(pass);
  Fusion fusion = getFusion(pass);
  Network::Layer &layer = network.layers.emplace_back();
  Kernel &kernel = layer.kernel = fusion.getKernel();
  layer.canBeStriped = fusion.canBeStriped();
  layer.rowGroup = fusion.getRowGroup();
  layer.isStreamed = pass->hasAttr(kStreamedAttrName);
  layer.canBeRecomputed = canBeRecomputed(pass);
  if (auto conv = dyn_cast<ConvOp>(fusion.core)) {
    layer.weights = encodings.getWeights(conv);
    layer.scales = getChannelScales(fusion);
  }
  for (auto [axis, size] :
       llvm::enumerate(std::array{kernel.ofm.height, kernel.ofm.width})) {
    Reach reach = fusion.getReach(fusion.getHardwareOrder().front(), int(axis));
    layer.padding[axis] = reach.getPaddedInputs({0, size}).size() -
                          reach.getInputs({0, size}).size();
  }
  if (SmallVector<ElementsAttr, 1> entries = fusion.getTables();
      !entries.empty()) {
    auto key = ArrayAttr::get(pass.getContext(),
                              llvm::to_vector_of<Attribute>(entries));
    layer.table = tables.try_emplace(key, tables.size()).first->second;
    layer.tableBytes = llvm::sum_of(llvm::map_range(entries, getTableBytes));
  }
  // The hardware may turn one column, which must then be all of a bricked map.
  bool mayTurn = fusion.accelerator->turnsColumns &&
                 readsAllChannels(kernel.kind) && kernel.ofm.width == 1;
  auto noteTurn = [&](int tensor, const Access &access) {
    Network::Tensor &own = network.tensors[tensor];
    own.hasAlignedBoxes &=
        !mayTurn || access.shape.width > 1 || own.shape.width == 1;
  };
  std::array formats{&kernel.ifmFormat, &kernel.ifm2Format, &kernel.ifm3Format};

  for (unsigned operand : fusion.getMapOrder()) {
    Value value = pass.getOperand(operand);
    const Access &access = fusion.inputs[operand].access;
    int tensor = getTensor(value, getMapShape(value), -1);
    RowAccess rows = noteAccess(tensor, access, *formats[layer.inputs.size()]);
    noteTurn(tensor, access);
    layer.inputs.push_back(
        {tensor,
         rows.follow(fusion.getReach(operand, 0)),
         {rows.first, rows.pitch},
         fusion.isPointwise(operand) &&
             isInStep(access, network.tensors[tensor].shape, kernel.ofm)});
  }

  int output = 0;
  if (OpOperand *use = getPieceUse(pass)) {
    Value assembly = use->getOwner()->getResult(0);
    output = getTensor(assembly, getMapShape(assembly), index);
    RowAccess rows =
        noteAccess(output, *getPieceAccess(pass), kernel.ofmFormat);
    layer.outputPlace = {rows.first, rows.pitch};
    noteTurn(output, *getPieceAccess(pass));
    network.tensors[output].isWrittenWhole = false;
  } else if (Value state = stateUpdates.lookup(pass)) {
    output = indices.at(state);
    indices[pass] = output;
    network.tensors[output].isWrittenWhole = false;
    // Stripes of it would overwrite what the rest of a cascade still reads.
    layer.canBeStriped = false;
  } else {
    output = getTensor(pass, kernel.ofm, index);
    layer.outputPlace.pitch = kernel.ofm.width * kernel.ofm.depth;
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
