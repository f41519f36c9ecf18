//===- Steps.cpp - What the queues of a U85 take --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

using namespace carina;
using namespace carina::sim;
using namespace carina::sim::u85;

static KernelKind getNearestKind(const Operation &op) {
  if (op.hasWeights())
    return op.kind == Kind::Conv ? KernelKind::Conv : KernelKind::Depthwise;
  if (op.readsAllChannels())
    return KernelKind::ReduceSum;
  return op.isElementwise() ? KernelKind::Add : KernelKind::AveragePool;
}

static KernelOp makeAction(const Chain &chain) {
  const Operation &first = *chain.front(), &last = *chain.back();
  KernelOp kernel;
  static_cast<Sliding &>(kernel) = first;
  kernel.kind = getNearestKind(first);
  kernel.weights = first.weights;
  kernel.scales = first.scales;
  kernel.block = first.block;
  kernel.ofm = last.ofm;
  kernel.writesOfm = last.ofm.isInMemory();
  kernel.readsIfm = false;
  for (const Operation *op : chain) {
    kernel.names.push_back(getName(op->kind));
    if (op->table)
      kernel.activation.function = Activation::Function::Table;
    for (auto [name, input] : op->getInputs()) {
      if (!input->isInMemory())
        continue;
      if (!std::exchange(kernel.readsIfm, true))
        kernel.ifm = *input;
      else if (!kernel.ifm2)
        kernel.ifm2 = *input;
      else
        kernel.otherInputs.push_back(*input);
    }
  }
  return kernel;
}

static DmaOp makeAction(const Transfer &op) {
  auto convert = [&](const Transfer::Side &side) {
    return DmaOp::Side{side.space, side.address, side.rowPitch, side.planePitch,
                       side.isIndexed ? std::optional(op.maxIndex + 1)
                                      : std::nullopt};
  };
  return {convert(op.source),
          convert(op.destination),
          op.rows,
          op.rowBytes,
          op.planes,
          op.indices ? std::optional(convert(*op.indices)) : std::nullopt};
}

std::vector<Chain> u85::listSteps(llvm::ArrayRef<Instruction> instructions,
                                  std::vector<Step> &steps) {
  std::vector<Chain> chains;
  Chain chain;
  for (const auto &[command, action] : instructions) {
    if (const auto *op = std::get_if<Operation>(&action)) {
      chain.push_back(op);
      if (op->ofm.isChained() &&
          std::ssize(chain) <= hardware::kChainingBuffers)
        continue;
      steps.push_back({command, makeAction(chain)});
      chains.push_back(std::exchange(chain, {}));
    } else if (const auto *transfer = std::get_if<Transfer>(&action)) {
      steps.push_back({command, makeAction(*transfer)});
    } else if (const auto *wait = std::get_if<Wait>(&action)) {
      steps.push_back({command, *wait});
    } else {
      steps.push_back({command, Stop{}});
    }
  }
  return chains;
}
