//===- Stripes.cpp - The order of stripes in a cascade --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/Stripes.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina::npu;

namespace {
class StripeOrderer {
public:
  explicit StripeOrderer(llvm::ArrayRef<Stage> stages)
      : stages(stages), progress(stages.size()) {
    order.liveRows.resize(stages.size());
    for (auto [index, stage] : llvm::enumerate(stages)) {
      for (const Stage::Input &input : stage.inputs) {
        progress[input.producer].readers.push_back({int(index), input});
        progress[index].inputs.push_back(input);
      }
      // The longer branch reaches further into what both branches read, so
      // running it first saves splitting that into two stripes.
      llvm::stable_sort(progress[index].inputs, [](auto &lhs, auto &rhs) {
        return lhs.producer > rhs.producer;
      });
    }
  }

  StripeOrder run() && {
    produce(stages.size() - 1, stages.back().height);
    return std::move(order);
  }

private:
  struct Progress {
    int64_t rowsDone = 0;
    llvm::SmallVector<Stage::Input, 2> inputs;
    llvm::SmallVector<std::pair<int, Stage::Input>, 2> readers;
  };

  /// Rows are counted from where the run starts. This converts either way.
  Span orient(int stage, Span rows) const {
    int64_t height = stages[stage].height;
    return stages.back().upward ? Span{height - rows.end, height - rows.begin}
                                : rows;
  }
  Span getRows(int reader, const Stage::Input &input, Span rows) const {
    return orient(input.producer, input.getRows(orient(reader, rows)));
  }

  void produce(int stage, int64_t end) {
    Progress &own = progress[stage];
    while (own.rowsDone < end) {
      Span rows{own.rowsDone,
                std::min(end, own.rowsDone + stages[stage].stripe)};
      for (const Stage::Input &input : own.inputs)
        produce(input.producer, getRows(stage, input, rows).end);

      int64_t oldest = rows.begin;
      for (auto [reader, input] : own.readers) {
        int64_t next = progress[reader].rowsDone;
        if (next < stages[reader].height)
          oldest =
              std::min(oldest, getRows(reader, input, {next, next + 1}).begin);
      }
      order.liveRows[stage] =
          std::max(order.liveRows[stage], rows.end - oldest);
      order.stripes.push_back({stage, orient(stage, rows)});
      own.rowsDone = rows.end;
    }
  }

  llvm::ArrayRef<Stage> stages;
  llvm::SmallVector<Progress, 8> progress;
  StripeOrder order;
};
} // namespace

StripeOrder carina::npu::orderStripes(llvm::ArrayRef<Stage> stages) {
  return StripeOrderer(stages).run();
}
