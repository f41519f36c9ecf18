//===- Stripes.cpp - The order of stripes in a cascade --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/Stripes.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace carina::npu;

namespace {
/// Rows and elements are counted from where the run starts.
class StripeOrderer {
public:
  explicit StripeOrderer(llvm::ArrayRef<Stage> stages);

  StripeOrder run() &&;

private:
  struct Progress {
    int64_t rowsDone = 0;
    /// The first stage that writes its tensor, and where its own rows start.
    int tensor = 0;
    int64_t firstRow = 0;
    /// The stages that it waits for, each with the input that it writes.
    llvm::SmallVector<std::pair<int, const Stage::Input *>, 2> writers;
    /// The rest is about the tensor that it is the first to write.
    int64_t elements = 0, written = 0;
    llvm::SmallVector<std::pair<int, const Stage::Input *>, 2> readers;
  };

  Span orient(Span span, int64_t size) const {
    return stages.back().upward ? Span{size - span.end, size - span.begin}
                                : span;
  }
  Span getElements(int reader, const Stage::Input &input, Span rows) const {
    Span read = input.rows.getInputs(orient(rows, stages[reader].height));
    return orient({(input.firstRow + read.begin) * input.pitch,
                   (input.firstRow + read.end) * input.pitch},
                  progress[input.producer].elements);
  }
  void produce(int stage, int64_t end);

  llvm::ArrayRef<Stage> stages;
  llvm::SmallVector<Progress, 8> progress;
  StripeOrder order;
};
} // namespace

StripeOrderer::StripeOrderer(llvm::ArrayRef<Stage> stages)
    : stages(stages), progress(stages.size()) {
  order.liveElements.resize(stages.size());
  for (auto [index, stage, own] : llvm::enumerate(stages, progress)) {
    const Stage::Output &output = stage.output;
    own.tensor = output.producer.value_or(index);
    own.elements =
        output.elements ? output.elements : stage.height * output.pitch;
    own.firstRow = orient({output.firstRow, output.firstRow + stage.height},
                          own.elements / output.pitch)
                       .begin;
    for (const Stage::Input &input : stage.inputs)
      progress[input.producer].readers.push_back({int(index), &input});
    // The longer branch reaches further into what both branches read, so
    // running it first saves splitting that into two stripes.
    for (int writer = int(index) - 1; writer >= 0; --writer)
      for (const Stage::Input &input : stage.inputs)
        if (progress[writer].tensor == input.producer)
          own.writers.push_back({writer, &input});
  }
}

void StripeOrderer::produce(int stage, int64_t end) {
  Progress &own = progress[stage];
  Progress &tensor = progress[own.tensor];
  int64_t pitch = stages[stage].output.pitch;
  while (own.rowsDone < end) {
    Span rows{own.rowsDone,
              stages[stage].output.isRecomputed
                  ? end
                  : std::min(end, own.rowsDone + stages[stage].stripe)};
    for (auto [writer, input] : own.writers) {
      int64_t reached = llvm::divideCeilSigned(
          getElements(stage, *input, rows).end, stages[writer].output.pitch);
      produce(writer, std::min(reached - progress[writer].firstRow,
                               stages[writer].height));
    }

    int64_t oldest = (own.firstRow + rows.begin) * pitch;
    for (auto [reader, input] : tensor.readers)
      if (int64_t next = progress[reader].rowsDone;
          next < stages[reader].height)
        oldest = std::min(oldest,
                          getElements(reader, *input, {next, next + 1}).begin);
    tensor.written =
        std::max(tensor.written, (own.firstRow + rows.end) * pitch);
    int64_t &live = order.liveElements[own.tensor];
    live = std::max(live, tensor.written - oldest);
    order.stripes.push_back({stage, orient(rows, stages[stage].height)});
    own.rowsDone = rows.end;
    if (stage > 0 && stages[stage - 1].output.isRecomputed)
      progress[stage - 1].rowsDone =
          rows.end == stages[stage].height
              ? stages[stage - 1].height
              : getElements(stage, stages[stage].inputs.front(),
                            {rows.end, rows.end + 1})
                        .begin /
                    stages[stage - 1].output.pitch;
  }
}

StripeOrder StripeOrderer::run() && {
  const Stage &last = stages.back();
  for (Span rows : splitEvenly(last.height, last.stripe)) {
    produce(int(stages.size()) - 1, rows.end);
    for (auto [index, stage] : llvm::enumerate(stages))
      if (stage.output.isKept)
        produce(int(index),
                llvm::divideCeilSigned(stage.height * rows.end, last.height));
  }
  return std::move(order);
}

StripeOrder carina::npu::orderStripes(llvm::ArrayRef<Stage> stages) {
  return StripeOrderer(stages).run();
}

void carina::npu::forEachTurn(
    llvm::ArrayRef<Stage> stages, llvm::ArrayRef<Stripe> stripes,
    llvm::function_ref<size_t(int)> countSlices,
    llvm::function_ref<void(const Stripe &, std::optional<size_t>)> visit) {
  while (!stripes.empty()) {
    const Stripe &stripe = stripes.consume_front();
    if (!stages[stripe.stage].output.isRecomputed) {
      visit(stripe, std::nullopt);
      continue;
    }
    const Stripe &reader = stripes.consume_front();
    for (size_t slice = 0; slice < countSlices(stripe.stage); ++slice) {
      visit(stripe, slice);
      visit(reader, slice);
    }
  }
}
