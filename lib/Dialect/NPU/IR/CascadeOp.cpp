//===- CascadeOp.cpp - The verifier of cascades ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// It shares no code with the planner, whose choices it checks.
//
//===----------------------------------------------------------------------===//

#include "Bodies.h"
#include "carina/Dialect/NPU/IR/Rows.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallPtrSet.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
/// A tensor that passes of the cascade write.
struct Written {
  Shape shape;
  SmallVector<size_t, 1> writers;
  /// 0 if it is kept whole.
  int64_t rollingRows = 0;
  /// How far it has been written, and the most that its buffer has had to hold.
  int64_t top = 0, held = 0;

  int64_t getRowElements() const { return shape.width * shape.depth; }
};

/// A pass while the cascade is played.
struct Runner {
  /// The rows of a tensor that the window of each result row covers.
  struct Read {
    size_t writer;
    int64_t pitch;
    Reach reach;
    /// The rows of the result and of the tensor, and those before the operand.
    int64_t outputs, height, top;
    bool isUpward;

    /// Going upward, the last row of each is the first.
    Span getRows(int64_t row) const {
      if (isUpward)
        row = outputs - 1 - row;
      Span rows = reach.getInputs({row, row + 1});
      return isUpward ? Span{height - top - rows.end, height - top - rows.begin}
                      : Span{top + rows.begin, top + rows.end};
    }
  };

  int64_t height = 0, stripe = 0;
  Value tensor;
  RowAccess place;
  /// The latest writer first.
  SmallVector<Read, 2> reads;
  int64_t written = 0;
};

/// Plays a cascade as its description says. Rows and elements are counted from
/// where it starts.
class Rehearsal {
public:
  explicit Rehearsal(ArrayRef<PassOp> passes)
      : passes(passes),
        isUpward(PassOp(passes.back()).getScheduleAttr().getUpward()) {}

  LogicalResult run();

private:
  FailureOr<RowAccess> getRows(PassOp pass, const Access &access,
                               const Written &tensor) const;
  LogicalResult addReads(PassOp pass, const Fusion &fusion, Runner &runner);
  LogicalResult addRunner(PassOp pass);
  void play(size_t index, int64_t rows);

  ArrayRef<PassOp> passes;
  bool isUpward;
  SmallVector<Runner> runners;
  llvm::MapVector<Value, Written> tensors;
};
} // namespace

FailureOr<RowAccess> Rehearsal::getRows(PassOp pass, const Access &access,
                                        const Written &tensor) const {
  std::optional<RowAccess> rows = RowAccess::get(access, tensor.shape);
  if (!rows || (rows->repeats && tensor.rollingRows))
    return pass.emitOpError(
        "must go row by row through what its cascade makes");
  if (tensor.rollingRows * tensor.getRowElements() % rows->pitch)
    return pass.emitOpError()
           << "sees rows of " << rows->pitch << " elements, but "
           << tensor.rollingRows << " rolling rows of "
           << tensor.getRowElements() << " are no multiple of that";
  return *rows;
}

LogicalResult Rehearsal::addReads(PassOp pass, const Fusion &fusion,
                                  Runner &runner) {
  for (auto [index, operand, input] :
       llvm::enumerate(pass.getInputs(), fusion.inputs)) {
    const auto *entry = tensors.find(operand);
    if (entry == tensors.end())
      continue;
    const Written &tensor = entry->second;
    FailureOr<RowAccess> place = getRows(pass, input.access, tensor);
    if (failed(place))
      return failure();
    for (size_t writer : tensor.writers)
      runner.reads.push_back(
          {writer, place->pitch, place->follow(fusion.getReach(index, 0)),
           runner.height, tensor.shape.getNumElements() / place->pitch,
           place->first, isUpward});
  }
  std::ranges::stable_sort(runner.reads, std::greater(), &Runner::Read::writer);
  return success();
}

LogicalResult Rehearsal::addRunner(PassOp pass) {
  Fusion fusion = getFusion(pass);
  int64_t height = fusion.getOutputShape().height;
  int64_t stripe = pass.getScheduleAttr().getStripe();
  Destination destination = getDestination(pass, fusion);
  Runner runner{height, stripe ? stripe : height, destination.tensor};
  if (failed(addReads(pass, fusion, runner)))
    return failure();

  Written &tensor =
      tensors
          .try_emplace(runner.tensor,
                       Written{destination.shape, {}, pass.getRollingRows()})
          .first->second;
  tensor.writers.push_back(runners.size());
  if (tensor.rollingRows != pass.getRollingRows() ||
      tensor.rollingRows > tensor.shape.height)
    return pass.emitOpError(
        "must roll through as many rows as the other pieces "
        "of its assembly, and no more than that has");
  // Where a result that leaves the cascade unread goes does not matter.
  bool isRead = llvm::any_of(runner.tensor.getUsers(), [&](Operation *user) {
    return isa<PassOp>(user) && user->getBlock() == pass->getBlock();
  });
  if (isRead) {
    if (!destination.access)
      return pass.emitOpError("cannot be written in its place in the assembly");
    FailureOr<RowAccess> place = getRows(pass, *destination.access, tensor);
    if (failed(place))
      return failure();
    runner.place = *place;
    if (isUpward)
      runner.place.first =
          tensor.shape.getNumElements() / place->pitch - place->first - height;
  } else if (tensor.rollingRows) {
    return pass.emitOpError("is in a cascade, but nothing reads its result");
  }
  runners.push_back(std::move(runner));
  return success();
}

/// Lets a pass write so many rows. A rolling buffer holds the elements that
/// were written last, so each read must reach back no further than those.
void Rehearsal::play(size_t index, int64_t rows) {
  // The passes that are waited for, and up to which row.
  SmallVector<std::pair<size_t, int64_t>> demands{{index, rows}};
  while (!demands.empty()) {
    Runner &runner = runners[demands.back().first];
    int64_t demanded = demands.back().second;
    if (runner.written >= demanded) {
      demands.pop_back();
      continue;
    }
    int64_t first = runner.written,
            last = std::min(first + runner.stripe, demanded) - 1;
    auto getNeeded = [&](const Runner::Read &read) {
      const Runner &writer = runners[read.writer];
      int64_t end = read.getRows(last).end * read.pitch;
      return std::min(writer.height,
                      llvm::divideCeilSigned(end, writer.place.pitch) -
                          writer.place.first);
    };
    const auto *lacking =
        llvm::find_if(runner.reads, [&](const Runner::Read &read) {
          return runners[read.writer].written < getNeeded(read);
        });
    if (lacking != runner.reads.end()) {
      demands.push_back({lacking->writer, getNeeded(*lacking)});
      continue;
    }
    for (const Runner::Read &read : runner.reads) {
      Written &tensor = tensors[runners[read.writer].tensor];
      int64_t oldest = read.getRows(first).begin;
      tensor.held = std::max(tensor.held, tensor.top - oldest * read.pitch);
    }
    runner.written = last + 1;
    int64_t before = runner.place.first, pitch = runner.place.pitch;
    Written &own = tensors[runner.tensor];
    own.top = std::max(own.top, (before + runner.written) * pitch);
    own.held = std::max(own.held, own.top - (before + first) * pitch);
  }
}

LogicalResult Rehearsal::run() {
  for (PassOp pass : passes)
    if (failed(addRunner(pass)))
      return failure();
  const Runner &last = runners.back();
  while (last.written < last.height) {
    play(runners.size() - 1, std::min(last.written + last.stripe, last.height));
    for (auto [index, runner] : llvm::enumerate(runners))
      if (!tensors[runner.tensor].rollingRows)
        play(index,
             llvm::divideCeilSigned(runner.height * last.written, last.height));
  }

  for (const Written &tensor : llvm::make_second_range(tensors)) {
    int64_t rows = llvm::divideCeilSigned(tensor.held, tensor.getRowElements());
    if (tensor.rollingRows && tensor.rollingRows < rows)
      return PassOp(passes[tensor.writers.front()]).emitOpError()
             << "rolls through " << tensor.rollingRows
             << " rows, but its stripes and their halos need " << rows;
  }
  return success();
}

/// A tensor that rolls has to be made and used within the cascade.
static LogicalResult verifyStaysInside(PassOp pass) {
  Block *body = pass->getBlock();
  Value tensor = pass;
  if (OpOperand *use = getPieceUse(pass))
    tensor = use->getOwner()->getResult(0);
  auto assembly = tensor.getDefiningOp<AssembleOp>();
  if (tensor.getParentBlock() != body ||
      !llvm::all_of(tensor.getUsers(), llvm::IsaPred<PassOp>) ||
      (assembly && !llvm::all_of(assembly.getPieces(), [&](Value piece) {
         return piece.getParentBlock() == body;
       })))
    return pass.emitOpError(
        "rolls a tensor that is also made or needed outside its cascade");
  return success();
}

LogicalResult CascadeOp::verifyRegions() {
  SmallVector<PassOp> passes(getOps<PassOp>());
  if (passes.size() < 2 || getBody()->getNumArguments() ||
      !llvm::all_of(llvm::drop_end(*getBody()),
                    llvm::IsaPred<PassOp, AssembleOp>))
    return emitOpError(
        "must hold two or more passes, their assemblies and nothing else");
  if (!yields(getBody(), passes.back()))
    return emitOpError("must yield the result of its last pass");
  SmallPtrSet<Value, 4> yielded;
  for (Value value : getBody()->back().getOperands())
    if (value.getParentBlock() != getBody() || !yielded.insert(value).second)
      return emitOpError("can yield only what it makes, and each result once");
  if (failed(verifyOrder(getBody())))
    return failure();

  for (PassOp pass : passes) {
    if (!pass.getSchedule() || pass.getSchedule()->getInPlace())
      return pass.emitOpError("in a cascade needs a schedule, not in place");
    if (Fusion fusion = getFusion(pass); !fusion.canBeStriped())
      return refuseStripes(pass, fusion);
    if (pass.getRollingRows() && failed(verifyStaysInside(pass)))
      return failure();
  }
  for (auto assembly : getOps<AssembleOp>())
    for (Value piece : assembly.getPieces())
      if (!piece.hasOneUse())
        return assembly.emitOpError(
            "in a cascade must have its pieces to itself");
  return Rehearsal(passes).run();
}
