//===- Stream.cpp - The simulated Ethos-U55 and U65 -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Stream.h"

#include "../RegisterFile.h"
#include "Kernels.h"
#include "Pipeline.h"

using namespace carina;
using namespace carina::sim;
using namespace carina::sim::u55;
using llvm::Error;

namespace {
class DecodedStream : public Stream {
public:
  DecodedStream(const NpuProgram &program, const Variant &variant);

  Error checkOperations() const override {
    return u55::checkOperations(program, instructions);
  }
  Error checkDataFlow(llvm::BitVector &arena) const override {
    return u55::checkDataFlow(program, instructions, arena);
  }
  Error run(Memory &memory, Observer finished) override;
  StreamEstimate play(const ethosu::System &system,
                      const PlayOptions &options) const override {
    return u55::play(variant, program, steps, system, options);
  }
  std::vector<Command> getCommands() const override {
    return u55::splitCommands(program.commands);
  }
  std::string formatValue(const Command &command) const override {
    return formatByName(command, getAddressBits(variant));
  }
  std::string getSummary(const Command &command) const override;

private:
  const NpuProgram &program;
  const Variant &variant;
  std::vector<Instruction> instructions;
  WeightCache cache;
};
} // namespace

DecodedStream::DecodedStream(const NpuProgram &program, const Variant &variant)
    : program(program), variant(variant) {
  fault = toString(u55::decode(program, instructions));
  for (const Instruction &instruction : instructions)
    std::visit(
        [&](const auto &action) {
          steps.push_back({instruction.command, action});
        },
        instruction.action);
}

static void transfer(const DmaOp &op, Memory &memory) {
  const DmaOp::Side &source = op.source, &destination = op.destination;
  for (int64_t row = 0; row < op.rows; ++row)
    std::copy_n(&memory[source.space][source.address + row * source.rowPitch],
                op.rowBytes,
                &memory[destination.space]
                       [destination.address + row * destination.rowPitch]);
}

Error DecodedStream::run(Memory &memory, Observer finished) {
  for (Space space : {Space::FastScratch, Space::Internal})
    memory[space].resize(getSizes(program)[space]);
  for (const auto &[command, action] : instructions) {
    if (const auto *dma = std::get_if<DmaOp>(&action))
      transfer(*dma, memory);
    const auto *kernel = std::get_if<Operation>(&action);
    if (!kernel)
      continue;
    if (Error error = execute(variant, *kernel, memory, cache))
      return command.blame(std::move(error));
    if (finished)
      finished(memory.read(kernel->ofm));
  }
  return Error::success();
}

std::string DecodedStream::getSummary(const Command &command) const {
  const Step *step = findStep(getSteps(), command);
  if (const auto *kernel =
          step ? std::get_if<KernelOp>(&step->action) : nullptr)
    return summarise(*kernel);
  const auto *dma = step ? std::get_if<DmaOp>(&step->action) : nullptr;
  return dma ? summarise(*dma) : "";
}

std::unique_ptr<Stream> u55::decodeStream(const NpuProgram &program) {
  const Variant *variant = findVariant(program);
  return variant ? std::make_unique<DecodedStream>(program, *variant) : nullptr;
}
