//===- CostModel.h - The cycles of a layer's operations ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_PLANNING_COSTMODEL_H
#define CARINA_LIB_DIALECT_NPU_PLANNING_COSTMODEL_H

#include "carina/Dialect/NPU/Planning/Plan.h"
#include "carina/EthosU/Timing.h"

#include "llvm/ADT/DenseMap.h"

#include <cmath>

namespace carina::npu {

/// Where a feature map is, and in which form.
struct Home {
  ethosu::Region region = ethosu::Region::Arena;
  ethosu::Layout layout = ethosu::Layout::NHWC;

  unsigned getCode() const { return unsigned(region) * 2 + unsigned(layout); }
  bool operator==(const Home &) const = default;
};

/// A part of a layer that is one hardware operation, and where its data is.
struct Piece {
  int layer = 0;
  int64_t rows = 0;
  int64_t channels = 0;
  Home ifm, ifm2, ofm, ifm3;
  bool hasWeightsInSram = false;
  bool hasScalesInSram = false;
  /// 0 for the cost model's own estimate.
  int64_t weightBytes = 0;
};

struct Blocking {
  ethosu::Shape block;
  ethosu::Traversal traversal = ethosu::Traversal::DepthFirst;
};

/// The time of one operation in a stream.
struct StepCycles {
  double total = 0;
  /// For how much of that time the memory of the constants is busy.
  double constants = 0;
  /// How much longer it takes if it has to wait for a transfer.
  double hiddenLatency = 0;
  /// How much shorter it gets if the operation before leaves that memory idle,
  /// so that its first weights arrive meanwhile.
  double readAhead = 0;

  double getIdle() const { return total - constants; }
  /// How much more a transfer beside it gets, at its expense. An operation that
  /// leaves that memory idle half of the time can make up for a delay.
  double getContested() const { return std::max(0.0, constants - getIdle()); }
};

/// The commands of a further slice of a layer, relative to the first one's.
constexpr double kRepeatedCommands = 0.4;

/// How an operation follows the one before it.
struct Succession {
  /// How far it may start before that has ended, from 0 to 1.
  double overlap = 0;
  /// Its commands, relative to a typical operation's.
  double commands = 1;
  /// Whether it begins a stream, so that nothing hides the wait for them.
  bool isFirst = false;
  /// How long before its turn it can ask for its weights and scales.
  double notice = HUGE_VAL;
};

/// Answers the planner's questions about one network on one system, from the
/// timing model and from estimated weight sizes. Cycles are the mean of those
/// under fitted and pessimistic assumptions, so a plan has to suit both.
class CostModel {
public:
  CostModel(const Network &network, const ethosu::Accelerator &accelerator,
            const ethosu::System &system);

  /// All of a layer, with its tensors at `getHome` and its constants in place.
  Piece getPiece(int layer, llvm::function_ref<Home(int)> getHome) const;

  /// The fastest block and traversal.
  Blocking chooseBlocking(const Piece &piece);
  StepCycles estimate(const Piece &piece, const Blocking &blocking,
                      Succession succession);
  /// For when the operation before is not known.
  StepCycles estimate(const Piece &piece, const Blocking &blocking);

  int64_t getBytes(int tensor, ethosu::Layout layout, int64_t rows = 0) const;
  /// The lengths of the streams for `channels` output channels.
  int64_t getWeightBytes(int layer, int64_t channels,
                         ethosu::Traversal traversal) const;
  int64_t getScaleBytes(int64_t channels) const {
    return accelerator.countScaleBytes(channels);
  }

  /// The time to bring constants into SRAM, and a table into the NPU.
  double estimateStaging(int64_t bytes) const {
    return stagingStart + double(bytes) * stagingPerByte;
  }
  double estimateTableLoad(int64_t bytes) const;
  /// What a transfer costs even if nothing waits for it.
  double getTransferCommandCycles() const { return transferCommands; }

  /// What the further members of a chain add to the commands of each of a
  /// layer's operations, relative to a typical operation's.
  double getLinkCommands(int layer) const {
    return network.layers[layer].kernel.linkCount * commandsPerLink;
  }
  /// The cycles that the flash for one more operation's commands is worth.
  double getOperationPrice() const { return operationPrice; }
  /// Roughly, with the commands of so many typical operations.
  double getFileBytes(double commands) const {
    return constantBytes + commands * commandBytes;
  }
  const ethosu::TimingModel &getTiming() const { return *timings.front(); }

  /// Lets a transfer of constants run beside a step.
  void addTransfer(StepCycles &step, int64_t bytes) const {
    step.constants += estimateStaging(bytes);
    step.total = std::max(step.total, step.constants);
  }

  /// Of the result of a layer, as its plan stores it.
  int64_t getStoredBytes(int tensor, const LayerPlan &plan) const {
    int64_t bytes = getBytes(tensor, plan.layout, plan.rollingRows);
    return plan.isRecomputed
               ? bytes / network.tensors[tensor].shape.depth * plan.slice
               : bytes;
  }

  const Network &network;
  const ethosu::Accelerator &accelerator;
  const ethosu::System &system;

private:
  /// An operation on its own.
  struct Cycles {
    double busy = 0, latency = 0, constants = 0;
    /// For how long its weights can arrive before it has its input.
    double ahead = 0;
    double coldStart = 0;
  };
  using Key = std::pair<uint64_t, uint64_t>;

  Key getKey(const Piece &piece, const Blocking &blocking) const;
  ethosu::Kernel getKernel(const Piece &piece,
                           ethosu::Traversal traversal) const;
  ethosu::KernelMemory getMemory(const Piece &piece,
                                 ethosu::Traversal traversal) const;
  Cycles summarise(const ethosu::KernelCycles &cycles) const;
  double priceOperations();
  StepCycles place(Cycles cycles, Succession succession) const;

  std::array<std::unique_ptr<ethosu::TimingModel>, 2> timings;
  double stagingStart = 0, stagingPerByte = 0, operationPrice = 0;
  /// Of all weights and scales, and of a typical operation.
  double constantBytes = 0, commandBytes = 0;
  double commandsPerLink = 0;
  /// The time of typical commands on their port, and until they have arrived.
  double kernelCommands = 0, transferCommands = 0, kernelIssue = 0;
  /// For each layer, by traversal; 0 for one that its weights cannot take.
  std::vector<std::array<int64_t, ethosu::kNumTraversals>> weightBytes;
  /// For each layer, the first that costs the same.
  std::vector<int> twins;
  llvm::DenseMap<Key, Blocking> blockings;
  llvm::DenseMap<Key, Cycles> estimates;
  std::map<ethosu::Kernel, std::vector<ethosu::Shape>> candidateBlocks;
};

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_PLANNING_COSTMODEL_H
