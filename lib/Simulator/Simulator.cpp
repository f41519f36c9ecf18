//===- Simulator.cpp - Runs a compiled model ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/Simulator.h"

#include "Kernels.h"
#include "Rules.h"
#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::sim;
using llvm::Error;
using llvm::Expected;

struct Simulator::State {
  EthosUModel model;
  std::vector<Step> steps;
  Memory memory;
  WeightCache cache;
};

Simulator::Simulator(std::unique_ptr<State> state) : state(std::move(state)) {}
Simulator::Simulator(Simulator &&) noexcept = default;
Simulator::~Simulator() = default;

const EthosUModel &Simulator::getModel() const { return state->model; }

Expected<Simulator> Simulator::create(EthosUModel model) {
  if (Error error = checkPlacement(model))
    return error;
  auto steps = decodeLegal(model);
  if (!steps)
    return steps.takeError();
  if (Error error = checkDataFlow(model, *steps))
    return error;

  // No run reads what it has not written, so runs can share the memory.
  Memory memory;
  memory[Space::Constants] = model.constants;
  for (Space space : {Space::Arena, Space::FastScratch, Space::Shram})
    memory[space].resize(getSize(model, space));
  return Simulator(std::make_unique<State>(
      State{std::move(model), std::move(*steps), std::move(memory)}));
}

static void transfer(const DmaOp &op, Memory &memory) {
  const auto &[source, destination, rows, rowBytes] = op;
  for (int64_t row = 0; row < rows; ++row)
    std::copy_n(&memory[source.space][source.address + row * source.rowPitch],
                rowBytes,
                &memory[destination.space]
                       [destination.address + row * destination.rowPitch]);
}

Expected<std::vector<Tensor>> Simulator::run(llvm::ArrayRef<Tensor> inputs) {
  auto &[model, steps, memory, cache] = *state;
  if (inputs.size() != model.inputs.size())
    return makeError("the model has {0} inputs, but {1} are given",
                     model.inputs.size(), inputs.size());
  for (auto [input, place] : llvm::zip(inputs, model.inputs)) {
    if (Error error = checkMatches(input, place.info))
      return error;
    llvm::copy(input.bytes, memory[Space::Arena].begin() + place.offset);
  }

  for (const auto &[command, action] : steps) {
    if (const auto *dma = std::get_if<DmaOp>(&action))
      transfer(*dma, memory);
    if (const auto *kernel = std::get_if<KernelOp>(&action))
      if (Error error = execute(*model.accelerator, *kernel, memory, cache))
        return command.blame(std::move(error));
  }

  std::vector<Tensor> outputs;
  outputs.reserve(model.outputs.size());
  for (const auto &[info, offset] : model.outputs)
    outputs.push_back(
        {info.type, info.shape,
         memory.read(Space::Arena, {offset, offset + getByteSize(info)})});
  return outputs;
}
