//===- Pieces.cpp - Streams cut between their layers ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The driver may reset the NPU between streams. So each piece first writes the
// registers, and loads the tables, that the commands before it had left.
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/Pieces.h"

#include "Stream.h"

#include <map>

using namespace carina;
using namespace carina::sim;
using llvm::ArrayRef;

static std::vector<Extent> findExtents(const Footprint &bytes) {
  std::vector<Extent> extents;
  for (Range range : bytes.getRanges()) {
    Extent *last = extents.empty() || extents.back().bytes != range.size()
                       ? nullptr
                       : &extents.back();
    if (last && last->count == 1)
      last->stride = range.begin - last->address;
    if (last && range.begin == last->address + last->count * last->stride)
      ++last->count;
    else
      extents.push_back(
          {bytes.getSpace() == Space::FastScratch, range.begin, range.size()});
  }
  return extents;
}

static void append(const ethosu::Command &command,
                   std::vector<uint32_t> &words) {
  words.push_back(command.code | uint32_t(command.parameter) << 16);
  if (command.isLong())
    words.push_back(command.data);
}

namespace {
class Cutter {
public:
  Cutter(const NpuProgram &program, const Stream &stream)
      : program(program), commands(stream.getCommands()),
        steps(stream.getSteps()),
        writer(Accelerator::fromName(program.accelerator->name)
                   ->createCommandWriter()) {}

  /// Takes the next piece, which ends with command number `last`.
  Piece take(int64_t last);

private:
  void copy(int64_t index, std::vector<uint32_t> &words) const {
    const Command &command = commands[index];
    append({command.code, command.parameter, command.data.value_or(0)}, words);
  }
  void restoreRegisters(llvm::StringRef prefix,
                        std::vector<uint32_t> &words) const;
  void noteTable(const Command &start);

  const NpuProgram &program;
  std::vector<Command> commands;
  ArrayRef<Step> steps;
  std::unique_ptr<ethosu::CommandWriter> writer;
  int64_t next = 0;
  /// The command that last wrote each register.
  std::map<uint16_t, int64_t> registers;
  /// The tables that are loaded, with the commands that do so.
  std::vector<std::pair<Range, std::vector<uint32_t>>> tables;
};
} // namespace

void Cutter::restoreRegisters(llvm::StringRef prefix,
                              std::vector<uint32_t> &words) const {
  auto writes = llvm::to_vector(llvm::make_second_range(registers));
  llvm::sort(writes);
  for (int64_t index : writes)
    if (commands[index].name.starts_with(prefix))
      copy(index, words);
}

void Cutter::noteTable(const Command &start) {
  const Step *step = findStep(steps, start);
  const auto *dma = step ? std::get_if<DmaOp>(&step->action) : nullptr;
  if (!dma || dma->destination.space < Space::Internal)
    return;
  Range place = dma->getBounds(dma->destination);
  llvm::erase_if(tables, [&](const auto &table) {
    return place.begin <= table.first.begin && table.first.end <= place.end;
  });
  std::vector<uint32_t> &words =
      tables.emplace_back(place, std::vector<uint32_t>()).second;
  restoreRegisters("DMA", words);
  copy(start.index, words);
  append(writer->waitForTransfers(0), words);
}

Piece Cutter::take(int64_t last) {
  std::vector<uint32_t> loads, words;
  for (const auto &table : tables)
    llvm::append_range(loads, table.second);
  restoreRegisters("", words);
  std::map<Space, std::vector<Range>> written;
  bool mayUseTables = false;
  for (; next <= last; ++next) {
    const Command &command = commands[next];
    copy(next, words);
    if (ethosu::Command{command.code}.isRegister())
      registers[command.code] = next;
    noteTable(command);
    const Step *step = findStep(steps, command);
    Footprint bytes;
    if (const auto *kernel =
            step ? std::get_if<KernelOp>(&step->action) : nullptr) {
      mayUseTables |= kernel->activation.function != Activation::Function::None;
      if (kernel->writesOfm)
        bytes = kernel->ofm.getFootprint(kernel->ofm.getBox());
    } else if (const auto *dma =
                   step ? std::get_if<DmaOp>(&step->action) : nullptr;
               dma && dma->indices) {
      bytes = dma->getFootprint(dma->destination);
    }
    llvm::append_range(written[bytes.getSpace()], bytes.getRanges());
  }
  append(writer->waitForTransfers(0), words);
  append(writer->stop(), words);
  if (mayUseTables)
    words.insert(words.begin(), loads.begin(), loads.end());

  Piece piece = {.program = program};
  piece.program.commands = std::move(words);
  for (Space space : {Space::Arena, Space::FastScratch})
    llvm::append_range(piece.results, findExtents({space, written[space]}));
  return piece;
}

llvm::Expected<std::vector<Piece>>
carina::cutIntoPieces(const CompiledFile &file, const Profile &profile) {
  std::vector<Piece> pieces;
  ArrayRef<int64_t> layers = profile.operationLayers;
  for (auto [index, op] : llvm::enumerate(file.operators)) {
    if (!op.program)
      continue;
    auto stream = Stream::decodeLegal(*op.program);
    if (!stream)
      return stream.takeError();
    // The layer and the last command of each piece.
    std::vector<std::pair<int64_t, int64_t>> ends;
    for (const Step &step : (*stream)->getSteps()) {
      bool isOperation = std::holds_alternative<KernelOp>(step.action) ||
                         std::holds_alternative<DmaOp>(step.action);
      int64_t layer = isOperation ? layers.consume_front() : -1;
      if (layer >= 0 && !ends.empty() && ends.back().first == layer)
        ends.pop_back();
      if (layer >= 0)
        ends.emplace_back(layer, step.command.index);
    }
    if (ends.empty())
      return makeError("a stream has only transfers");
    ends.back().second = (*stream)->getSteps().back().command.index - 1;

    NpuProgram form = *op.program;
    form.commands.clear();
    Cutter cutter(form, **stream);
    for (auto [layer, last] : ends) {
      Piece &piece = pieces.emplace_back(cutter.take(last));
      piece.op = index;
      piece.layer = layer;
    }
  }
  return pieces;
}
