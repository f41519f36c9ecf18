//===- DataFlowRules.cpp - Checks of hazards and stale data ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The NPU detects no dependencies. These checks assume the worst timing: an
// operation is unfinished until a wait or a full queue proves otherwise.
//
//===----------------------------------------------------------------------===//

#include "Operation.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/Support/MathExtras.h"

#include <deque>

using namespace carina;
using namespace carina::sim;
using namespace carina::sim::u55;
using llvm::ArrayRef;
using llvm::divideCeilSigned;
using llvm::Error;
using llvm::StringRef;

//===----------------------------------------------------------------------===//
// Blocks in the pipeline
//===----------------------------------------------------------------------===//

static Shape countBlocks(const Operation &op) {
  return {divideCeilSigned(op.ofm.shape.height, op.block.height),
          divideCeilSigned(op.ofm.shape.width, op.block.width),
          divideCeilSigned(op.ofm.shape.depth, op.block.depth)};
}

static Range getPiece(int64_t index, int64_t pieceSize, int64_t size) {
  return {index * pieceSize, std::min((index + 1) * pieceSize, size)};
}

/// Blocks are made depth first, then left to right, then top to bottom.
static std::optional<Box> getOutputBlock(const Operation &op, int64_t index) {
  Shape count = countBlocks(op), size = op.ofm.shape;
  if (index < 0 || index >= count.getNumElements())
    return std::nullopt;
  int64_t position = index / count.depth;
  return Box{getPiece(position / count.width, op.block.height, size.height),
             getPiece(position % count.width, op.block.width, size.width),
             getPiece(index % count.depth, op.block.depth, size.depth)};
}

/// The part of `input` that a job reads. A job is the work of one block on one
/// buffer's worth of input channels.
static std::optional<Box> getJobInput(const Operation &op,
                                      const FeatureMap &input, int64_t job) {
  bool readsAll = ethosu::readsAllChannels(op.kind);
  int64_t jobDepth = op.getIfmBlockDepth();
  int64_t jobs = readsAll ? divideCeilSigned(input.shape.depth, jobDepth) : 1;
  std::optional<Box> block = getOutputBlock(op, job / jobs);
  if (!block)
    return std::nullopt;
  auto project = [&](Range outputs, const Window &window, int64_t size) {
    // This covers an axis that is broadcast.
    if (size == 1)
      return Range{0, 1};
    int64_t begin = outputs.begin * window.stride - window.padBefore;
    int64_t end = begin + window.getPaddedSize(outputs.size());
    int64_t factor = op.getUpscaleFactor();
    return Range{std::max<int64_t>(begin, 0) / factor,
                 std::min(divideCeilSigned(end, factor), size)};
  };
  Range channels = input.shape.depth == 1 ? Range{0, 1} : block->channels;
  return Box{project(block->rows, op.y, input.shape.height),
             project(block->columns, op.x, input.shape.width),
             readsAll ? getPiece(job % jobs, jobDepth, input.shape.depth)
                      : channels};
}

/// Whether job `job` of `op` reads what `previous` writes in the block that is
/// `blocksBack` before its last.
static std::optional<Range> findRace(const Operation &previous,
                                     int64_t blocksBack, const Operation &op,
                                     const FeatureMap &input, int64_t job) {
  std::optional<Box> written = getOutputBlock(
      previous, countBlocks(previous).getNumElements() - 1 - blocksBack);
  std::optional<Box> read = getJobInput(op, input, job);
  if (!written || !read)
    return std::nullopt;
  return previous.ofm.getFootprint(*written).findOverlap(
      input.getFootprint(*read));
}

//===----------------------------------------------------------------------===//
// What an operation touches
//===----------------------------------------------------------------------===//

namespace {
struct Access {
  StringRef name;
  Footprint bytes;
};

struct Effects {
  const Instruction *step;
  llvm::SmallVector<Access, 4> reads;
  Access written;
  /// Bytes that hold no useful value afterwards.
  llvm::SmallVector<Access, 2> spoiled;

  auto getWrites() const {
    return llvm::concat<const Access>(ArrayRef(written), spoiled);
  }
};
} // namespace

static Effects getEffects(const Variant &variant, const Instruction &step,
                          const Operation &op) {
  Effects effects = {&step};
  for (auto [name, map] : op.getInputs())
    effects.reads.push_back({name, map->getFootprint(map->getBox())});
  effects.reads.push_back({"weight stream", op.weights.getFootprint()});
  effects.reads.push_back({"scale stream", op.scales.getFootprint()});
  effects.reads.push_back({"table", {Space::Internal, {op.activation.table}}});

  effects.written = {"OFM", op.ofm.getFootprint(op.ofm.getBox())};
  Box lanes = op.ofm.withWholeBricks(op.ofm.getBox());
  lanes.channels.begin = op.ofm.shape.depth;
  effects.spoiled.push_back({"OFM", op.ofm.getFootprint(lanes)});
  if (variant.sharesTableBanks() && !op.usesTable())
    effects.spoiled.push_back(
        {"accumulators",
         {Space::Internal, {{0, variant.banks * hardware::kBankBytes}}}});
  return effects;
}

static Effects getEffects(const Instruction &step, const DmaOp &op) {
  return {&step,
          {{"source", op.getFootprint(op.source)}},
          {"destination", op.getFootprint(op.destination)}};
}

/// Fails if an access of `mine` meets one of `theirs`.
template <typename Mine, typename Theirs>
static Error checkApart(const Mine &mine, const Theirs &theirs,
                        const Effects &unfinished, StringRef wait) {
  for (const Access &first : mine)
    for (const Access &second : theirs)
      if (std::optional<Range> overlap = first.bytes.findOverlap(second.bytes))
        return makeError("missing {0}: the {1} shares {2} with the {3} of {4}, "
                         "which may be unfinished",
                         wait, first.name,
                         describe(first.bytes.getSpace(), *overlap),
                         second.name, unfinished.step->command.describe());
  return Error::success();
}

static Error checkIndependent(const Effects &effects,
                              const std::deque<Effects> &queue,
                              StringRef wait) {
  for (const Effects &other : llvm::reverse(queue)) {
    if (Error error = checkApart(effects.reads, other.getWrites(), other, wait))
      return error;
    if (Error error = checkApart(effects.getWrites(), other.reads, other, wait))
      return error;
    if (Error error =
            checkApart(effects.getWrites(), other.getWrites(), other, wait))
      return error;
  }
  return Error::success();
}

//===----------------------------------------------------------------------===//
// An operation and its own inputs
//===----------------------------------------------------------------------===//

/// Whether each element of `input` that is overwritten is overwritten by its
/// own result.
static bool isElementForElement(const Operation &op, const FeatureMap &input,
                                const Footprint &written) {
  if (ethosu::hasWeights(op.kind) || op.y.taps * op.x.taps != 1 ||
      op.upscale != ethosu::Upscale::None || input.shape != op.ofm.shape ||
      input.type.bits != op.ofm.type.bits)
    return false;
  bool result = true;
  input.forEachRun(input.getBox(), [&](Run run) {
    for (int64_t i = 0; i < run.count; ++i) {
      int64_t address = run.address + i * input.type.getBytes();
      if (address != op.ofm.getAddress(run.y, run.x, run.channel + i) &&
          written.findOverlap({address, address + input.type.getBytes()}))
        result = false;
    }
  });
  return result;
}

static Error checkOwnInputs(const Operation &op, const Effects &effects) {
  if (effects.written.bytes.countBytes() !=
      op.ofm.shape.getNumElements() * op.ofm.type.getBytes())
    return makeError("several elements of the OFM have the same address");
  auto inputs = op.getInputs();
  for (auto [index, read] : llvm::enumerate(effects.reads))
    for (const Access &write : effects.getWrites()) {
      std::optional<Range> overlap = read.bytes.findOverlap(write.bytes);
      if (overlap &&
          !(index < inputs.size() &&
            isElementForElement(op, *inputs[index].second, write.bytes)))
        return makeError("the OFM overwrites the operation's own {0} in {1}",
                         read.name, describe(op.ofm.space, *overlap));
    }
  return Error::success();
}

//===----------------------------------------------------------------------===//
// The stream
//===----------------------------------------------------------------------===//

namespace {
class Checker {
public:
  Checker(const NpuProgram &program, const llvm::BitVector &arena);

  Error check(const Instruction &step, const Operation &op);
  Error check(const Instruction &step, const DmaOp &op);
  Error check(const Instruction &step, const Wait &wait);
  static Error check(const Instruction &, const Stop &) {
    return Error::success();
  }

  llvm::BitVector &getDefined(Space space) {
    return defined[static_cast<int>(space)];
  }

private:
  static void finishAllBut(std::deque<Effects> &queue, int64_t unfinished) {
    while (std::ssize(queue) > unfinished)
      queue.pop_front();
  }
  void define(const Footprint &footprint);
  Error checkDefined(const llvm::Twine &what, const Footprint &footprint);
  Error checkPipeline(const Operation &op, const Effects &effects);

  const NpuProgram &program;
  std::deque<Effects> kernels, transfers;
  /// The bytes of each space that hold a value. All constants do, and they
  /// are not listed.
  std::array<llvm::BitVector, kNumSpaces> defined;
  /// The last operation that used the table banks for something else.
  const Command *tableDestroyer = nullptr;
};
} // namespace

Checker::Checker(const NpuProgram &program, const llvm::BitVector &arena)
    : program(program) {
  for (Space space : {Space::FastScratch, Space::Internal})
    getDefined(space).resize(getSize(program, space));
  getDefined(Space::Arena) = arena;
}

void Checker::define(const Footprint &footprint) {
  for (Range range : footprint.getRanges())
    getDefined(footprint.getSpace()).set(range.begin, range.end);
}

Error Checker::checkDefined(const llvm::Twine &what,
                            const Footprint &footprint) {
  Space space = footprint.getSpace();
  if (space == Space::Constants)
    return Error::success();
  for (Range range : footprint.getRanges()) {
    int address = getDefined(space).find_first_unset_in(range.begin, range.end);
    if (address < 0)
      continue;
    if (space == Space::Internal && tableDestroyer)
      return makeError("the table has not been loaded since {0}, which has no "
                       "table and so destroyed them all",
                       tableDestroyer->describe());
    return makeError("{0} includes byte {1} of {2}, which was never written",
                     what.str(), address, getName(space));
  }
  return Error::success();
}

/// Checks an operation against the one that may still be in the pipeline.
Error Checker::checkPipeline(const Operation &op, const Effects &effects) {
  if (kernels.empty())
    return Error::success();
  const Effects &before = kernels.back();
  const auto &previous = std::get<Operation>(before.step->action);
  auto inputs = op.getInputs();
  // BLOCKDEP orders only the reads of feature maps.
  if (Error error =
          checkApart(ArrayRef(effects.reads).drop_front(inputs.size()),
                     ArrayRef(before.written), before, "KERNEL_WAIT"))
    return error;

  int64_t depth = op.blockDependency;
  if (depth > 0 && findVariant(program)->sharesTableBanks() &&
      previous.usesTable() && !op.usesTable())
    return makeError("BLOCKDEP {0} is unsafe: the operation destroys the table "
                     "that {1} may still use",
                     depth, before.step->command.describe());
  for (auto [name, input] : inputs)
    for (int64_t distance = 0; distance < depth; ++distance)
      for (int64_t job = 0; job <= distance; ++job)
        if (auto race = findRace(previous, distance - job, op, *input, job))
          return makeError("BLOCKDEP {0} is unsafe: job {1} reads {2} as its "
                           "{3} while {4} may still write them; {5} is safe",
                           depth, job, describe(input->space, *race), name,
                           before.step->command.describe(), distance);
  return Error::success();
}

Error Checker::check(const Instruction &step, const Operation &op) {
  finishAllBut(kernels, hardware::kMaxUnfinishedKernels - 1);
  Effects effects = getEffects(*findVariant(program), step, op);
  if (Error error = checkOwnInputs(op, effects))
    return error;
  if (Error error = checkIndependent(effects, transfers, "DMA_WAIT"))
    return error;
  if (Error error = checkPipeline(op, effects))
    return error;
  for (const Access &read : effects.reads)
    if (Error error = checkDefined("the " + read.name, read.bytes))
      return error;

  for (const Access &access : effects.spoiled) {
    for (Range range : access.bytes.getRanges())
      getDefined(access.bytes.getSpace()).reset(range.begin, range.end);
    if (access.bytes.getSpace() == Space::Internal)
      tableDestroyer = &step.command;
  }
  define(effects.written.bytes);
  kernels.push_back(std::move(effects));
  return Error::success();
}

Error Checker::check(const Instruction &step, const DmaOp &op) {
  finishAllBut(transfers, findVariant(program)->getMaxUnfinishedDmas() - 1);
  Effects effects = getEffects(step, op);
  if (auto overlap = effects.written.bytes.findOverlap(effects.reads[0].bytes))
    return makeError("the transfer overwrites its own source in {0}",
                     describe(op.source.space, *overlap));
  if (Error error = checkIndependent(effects, kernels, "KERNEL_WAIT"))
    return error;
  if (Error error = checkIndependent(effects, transfers, "DMA_WAIT"))
    return error;

  // A transfer may carry undefined bytes along, since its length is rounded up
  // and bricks have unused lanes. They stay undefined.
  const llvm::BitVector &from = getDefined(op.source.space);
  llvm::BitVector &to = getDefined(op.destination.space);
  define(effects.written.bytes);
  for (int64_t row = 0; row < op.rows && op.source.space != Space::Constants;
       ++row) {
    int64_t source = op.source.address + row * op.source.rowPitch;
    int64_t target = op.destination.address + row * op.destination.rowPitch;
    int64_t end = source + op.rowBytes;
    for (int hole = from.find_first_unset_in(source, end); hole >= 0;
         hole = from.find_first_unset_in(hole + 1, end))
      to.reset(target + hole - source);
  }
  transfers.push_back(std::move(effects));
  return Error::success();
}

Error Checker::check(const Instruction &, const Wait &wait) {
  finishAllBut(wait.isForDma ? transfers : kernels, wait.unfinished);
  return Error::success();
}

Error u55::checkDataFlow(const NpuProgram &program, ArrayRef<Instruction> steps,
                         llvm::BitVector &arena) {
  Checker checker(program, arena);
  for (const Instruction &step : steps)
    if (Error error = std::visit(
            [&](const auto &action) { return checker.check(step, action); },
            step.action))
      return step.command.blame(std::move(error));
  arena = std::move(checker.getDefined(Space::Arena));
  return Error::success();
}
