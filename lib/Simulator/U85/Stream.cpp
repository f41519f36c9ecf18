//===- Stream.cpp - The simulated Ethos-U85 -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Stream.h"

#include "Kernels.h"
#include "Pipeline.h"

#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace carina::sim;
using namespace carina::sim::u85;
using llvm::Error;

namespace {
class DecodedStream : public Stream {
public:
  DecodedStream(const NpuProgram &program, const Variant &variant)
      : program(program), variant(variant) {
    fault = toString(u85::decode(program, instructions));
    chains = listSteps(instructions, steps);
  }

  Error checkOperations() const override;
  Error checkDataFlow(llvm::BitVector &arena) const override {
    return u85::checkDataFlow(program, instructions, arena);
  }
  Error run(Memory &memory, Observer finished) override;
  StreamEstimate play(const ethosu::System &system,
                      const PlayOptions &options) const override;
  std::vector<Command> getCommands() const override {
    return u85::splitCommands(program.commands);
  }
  std::string formatValue(const Command &command) const override;
  std::string getSummary(const Command &command) const override;

private:
  Error check(const Instruction &step) const;

  const NpuProgram &program;
  const Variant &variant;
  std::vector<Instruction> instructions;
  std::vector<Chain> chains;
  WeightCache cache;
};
} // namespace

Error DecodedStream::check(const Instruction &step) const {
  if (const auto *transfer = std::get_if<Transfer>(&step.action))
    return transfer->check(getSizes(program));
  const auto *op = std::get_if<Operation>(&step.action);
  if (!op)
    return Error::success();
  if (Error error = checkOperation(getSizes(program), *op))
    return error;
  return checkBlock(variant, *op);
}

Error DecodedStream::checkOperations() const {
  for (const Instruction &step : instructions)
    if (Error error = check(step))
      return step.command.blame(std::move(error));
  return checkSequences(instructions);
}

Error DecodedStream::run(Memory &memory, Observer finished) {
  for (Space space : {Space::FastScratch, Space::Tables})
    memory[space].resize(getSizes(program)[space]);
  Executor executor(variant, memory, cache);
  for (const auto &[command, action] : instructions) {
    const auto *transfer = std::get_if<Transfer>(&action);
    const auto *op = std::get_if<Operation>(&action);
    if (Error error = transfer ? transfer->run(memory)
                      : op     ? executor.execute(*op)
                               : Error::success())
      return command.blame(std::move(error));
    if (!finished)
      continue;
    if (op && op->ofm.isInMemory())
      finished(memory.read(op->ofm));
    else if (op && op->ofm.isChained())
      finished(executor.getChained(op->ofm));
    else if (transfer && transfer->indices)
      for (int64_t bytes : kElementBytes)
        finished(transfer->readResult(memory, bytes));
  }
  return Error::success();
}

StreamEstimate DecodedStream::play(const ethosu::System &system,
                                   const PlayOptions &options) const {
  StreamEstimate estimate =
      u85::play(variant, program, steps, chains, system, options);
  // The player knows only what the operations of all families have in common.
  llvm::ArrayRef<Chain> rest = chains;
  for (TimedOperation &timed : estimate.operations) {
    if (timed.isTransfer) {
      timed.summary = getSummary({timed.command});
      continue;
    }
    const Chain &chain = rest.consume_front();
    timed.summary = llvm::join(
        llvm::map_range(chain, std::mem_fn(&Operation::summarise)), "; ");
    const Operation &first = *chain.front();
    if (first.kind == Kind::MatrixProduct)
      timed.macs = int64_t(std::min(double(first.shape.getNumElements()) *
                                        double(first.ifm->shape.depth),
                                    1e15));
  }
  return estimate;
}

std::string DecodedStream::formatValue(const Command &command) const {
  using namespace hardware::fields;
  using enum hardware::Opcode;
  uint32_t bits = command.parameter, data = command.data.value_or(0);
  switch (Opcode{command.code}) {
  case OfmScale:
  case IfmScale:
  case Ifm2Scale:
    return llvm::formatv("{0} >> {1}, rounding {2}/{3}", data, kShift.get(bits),
                         kOfmRounding.get(bits),
                         kDoubleRoundingShift.get(bits));
  case OpScalar:
    return std::to_string(static_cast<int32_t>(data));
  case ResizeXOffset:
  case ResizeYOffset:
    return std::to_string(llvm::SignExtend64<12>(bits));
  case ResizeXStep:
  case ResizeYStep:
    return llvm::formatv("{0:x4} {1:x8}", bits, data);
  case AccFormat:
  case WeightFormat:
    return llvm::formatv("{0:x4}", bits);
  default:
    return formatByName(command, hardware::kAddressBits);
  }
}

std::string DecodedStream::getSummary(const Command &command) const {
  const Instruction *step = findStep<Instruction>(instructions, command);
  if (!step)
    return "";
  if (const auto *op = std::get_if<Operation>(&step->action))
    return op->summarise();
  const auto *transfer = std::get_if<Transfer>(&step->action);
  return transfer ? transfer->summarise() : "";
}

std::unique_ptr<Stream> u85::decodeStream(const NpuProgram &program) {
  const Variant *variant = findVariant(program);
  return variant ? std::make_unique<DecodedStream>(program, *variant) : nullptr;
}
