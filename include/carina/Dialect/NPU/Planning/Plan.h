//===- Plan.h - What the planner takes and gives ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_PLANNING_PLAN_H
#define CARINA_DIALECT_NPU_PLANNING_PLAN_H

#include "carina/Dialect/NPU/Planning/Objective.h"
#include "carina/Dialect/NPU/Planning/Stripes.h"
#include "carina/Dialect/NPU/Planning/WeightCache.h"
#include "carina/Dialect/NPU/Utils/Buffering.h"

namespace carina::npu {

/// By how many operations without a table the loading of one moves up.
constexpr int64_t kTableLead = 3;

/// The size at which the search for an allocation may stop, if so many bytes
/// are alive at once.
inline int64_t getCloseEnough(int64_t liveBytes) {
  return liveBytes + liveBytes / 256;
}

/// Whether constants are read faster from SRAM than from where they are.
bool isSramFaster(const ethosu::System &system);

/// What the planner needs to know of a function: sizes, but no arithmetic.
struct Network {
  struct Tensor {
    ethosu::Shape shape;
    int64_t bits = 8;
    /// The first layer that writes it; -1 if it is there from the start.
    int producer = -1;
    /// The last layer that writes it, and the last that needs it.
    int lastWriter = -1;
    int lastUse = 0;
    bool isConstant = false;
    /// Whether the CPU reads or writes it, and whether it does so at the end.
    bool isVisible = false;
    bool isOutput = false;
    /// Whether one layer writes all of it.
    bool isWrittenWhole = true;
    /// Whether all parts that are used are boxes that start at whole bricks.
    bool hasAlignedBoxes = true;
    /// Whether all who use it go through it row by row, under whatever shape.
    bool isUsedByRows = true;
    /// A rolling buffer holds whole rows for them all if its own are a multiple
    /// of this.
    int64_t rowMultiple = 1;
    /// Whether a layer reads one row of it as many, so that it cannot roll.
    bool isRepeated = false;
    /// Whether it has a region of its own, and so takes none of the arena.
    bool isSeparate = false;
    /// Whether it is in the state's region, which counts to the arena.
    bool isApart = false;
    int64_t alignment = ethosu::kAlignment;
  };

  /// If a tensor `isUsedByRows`: how many elements the rows that one layer sees
  /// are apart, and how many such rows lie before its first.
  struct Rows {
    int64_t first = 0;
    int64_t pitch = 1;
  };

  struct Input {
    int tensor = 0;
    Reach rows;
    Rows place;
    /// Whether it reads each element when it writes the one of the same index.
    bool isInStep = false;
  };

  /// One hardware operation or chain, before it is cut into stripes and slices,
  /// or a CPU operator, of which only the tensors matter.
  struct Layer {
    /// The planner chooses the layouts and the traversal.
    ethosu::Kernel kernel;
    /// The IFM, and the other maps that it reads from memory.
    llvm::SmallVector<Input, 2> inputs;
    llvm::SmallVector<int, 1> outputs;
    Rows outputPlace;
    /// The rows and columns of padding that the windows overlap.
    std::array<int64_t, 2> padding = {};
    std::optional<ethosu::WeightTensor> weights;
    std::vector<ethosu::ChannelScale> scales;
    /// Equal for equal tables. They have no number if `tableBytes` is 0.
    int table = 0;
    int64_t tableBytes = 0;
    /// As `Fusion::getRowGroup`.
    int64_t rowGroup = 0;
    bool canBeStriped = true;
    bool runsOnCpu = false;
    /// Whether it stands for the application, which passes an input or an
    /// output in bands. The tensor on its other side must roll.
    bool isStreamed = false;
    /// Whether the next layer could have its result computed slice by slice.
    bool canBeRecomputed = false;

    int getOutput() const { return outputs.front(); }
  };

  std::vector<Tensor> tensors;
  /// In the order in which they run.
  std::vector<Layer> layers;
};

struct PlannerOptions {
  Objective objective = Objective::Performance;
  /// A hard limit on the SRAM region.
  std::optional<int64_t> sramLimit;
  /// The techniques that a plan may rely on.
  bool cascade = true;
  bool doubleBuffer = true;
  bool promoteScales = true;
  bool overlap = true;
};

/// The choices for one layer and its result.
struct LayerPlan {
  ethosu::Shape block;
  ethosu::Traversal traversal = ethosu::Traversal::DepthFirst;
  /// The most rows and channels that one operation computes; 0 for all.
  int64_t stripe = 0;
  int64_t slice = 0;
  Buffering buffering = Buffering::None;
  /// Whether its first weights arrive while the operation before it runs.
  bool prefetch = false;
  /// The input that its result overwrites.
  std::optional<int> inPlace;
  /// The input that the result of its segment shares `overlap` bytes with.
  std::optional<int> overwrites;
  int64_t overlap = 0;
  /// In the last layer of a segment: whether that runs from the bottom up.
  bool upward = false;

  ethosu::Layout layout = ethosu::Layout::NHWC;
  ethosu::Region region = ethosu::Region::Arena;
  /// If not 0, the result passes through a rolling buffer of this many rows.
  int64_t rollingRows = 0;
  /// Whether that buffer holds one slice, which is computed anew for each
  /// stripe of the next layer.
  bool isRecomputed = false;
  /// Whether the next layer belongs to the same cascade.
  bool continues = false;

  /// Whether each stripe fetches the slices of the weights anew, into two
  /// buffers.
  bool isRefetched() const {
    return stripe && slice && buffering == Buffering::Double;
  }
};

/// Calls `visit` with the first layer and the plans of each cascade, and of
/// each layer that is in none.
template <typename Plans>
void forEachSegment(Plans plans, auto visit) {
  for (size_t first = 0, end = 0; first < plans.size(); first = end) {
    while (plans[end++].continues)
      ;
    visit(int(first), plans.slice(first, end - first));
  }
}

/// Sets the `rollingRows` of those plans that have any to what `order` needs.
void setRollingRows(const Network &network, int first,
                    llvm::MutableArrayRef<LayerPlan> segment,
                    const StripeOrder &order);

/// The layers [first, first + plans.size()) as the stages of a cascade.
llvm::SmallVector<Stage> getStages(const Network &network, int first,
                                   llvm::ArrayRef<LayerPlan> plans);

/// Whether some cascades let all streamed tensors roll.
bool canStream(const Network &network);

/// The tensor that the result of a segment overwrites, or -1.
int findDonor(const Network &network, int first,
              llvm::ArrayRef<LayerPlan> segment);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_PLANNING_PLAN_H
