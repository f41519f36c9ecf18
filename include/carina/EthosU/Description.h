//===- Description.h - The facts about an NPU -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The part of `Accelerator` that is plain data. What is not here, and is no
// question to `Accelerator`, is true of every Ethos-U.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_DESCRIPTION_H
#define CARINA_ETHOSU_DESCRIPTION_H

#include "carina/EthosU/Kernel.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace carina::ethosu {

struct Limit {
  /// Continues "its".
  llvm::StringLiteral quantity;
  /// The operations that it holds for.
  llvm::StringLiteral scope;
  int64_t most = INT64_MAX;

  /// Says how `value` breaks the limit, if it does.
  std::optional<std::string> check(int64_t value) const;
};

/// What one hardware operation keeps to. The defaults restrict nothing.
struct Limits {
  Limit convHeight{"kernel height", "Convolutions"};
  Limit convArea{"kernel area", "Convolutions"};
  Limit weightSum{"largest sum of one channel's weights", "Convolutions"};
  Limit bias{"largest bias", "Convolutions"};
  Limit poolHeight{"kernel height", "Pools"};
  Limit poolArea{"kernel area", "Pools and 8-bit or 16-bit reductions"};
  // Conversion works around these.
  Limit paddedAverage{"padded kernel's size", "Average pools"};
  Limit padding{"padding", "Convolutions and pools"};
  Limit stride{"stride", "Convolutions and pools"};
  Limit convDilation{"dilation", "Convolutions"};
  Limit resizeUnit{"scale's numerator", "Resizing in one operation"};
  Limit resizeStride{"reduction", "Resizing in one operation"};
  Limit transferRows{"number of indices or batches",
                     "Gathering and scattering"};
};

/// Narrow elements have 8 or 16 bits, and wide ones 32.
enum class Widths { Narrow, Wide, Any };

/// The functions that need no table. They take a scaled sum in steps of
/// 1/12288, which may exceed 16 bits, and give 15 fraction bits.
enum class Sigmoid : uint32_t { None, Logistic, Tanh };

struct NativeOperation {
  KernelKind kind;
  Widths inputs = Widths::Any;
  Widths results = Widths::Any;
  bool readsBricks = true;
  bool writesBricks = true;
};

/// What one hardware operation can do beside its own work. The defaults allow
/// all that `#npu.input_stage` and `#npu.output_stage` can express.
struct FusionRules {
  /// The largest whole factor for an operand of a sum.
  int64_t maxOperandFactor = UINT16_MAX;
  /// Whether the two factors may differ if the operands are swapped.
  bool swapsOperandFactors = true;
  /// Whether an elementwise operation multiplies by a scale even if it reads or
  /// writes wide elements.
  bool scalesWideElements = true;
  /// Whether a maximum and a padded average can be scaled, as a sum can.
  bool scalesEveryPool = true;
  bool poolsWriteWideElements = true;
  /// Whether unsigned 16-bit elements are for more than the average pool.
  bool takesUnsigned16 = true;
  /// Whether a product of wide elements can be scaled as their sum can.
  bool scalesWideProducts = true;
  /// Whether each operand can have a fraction of its own, at no cost in time.
  bool scalesBothOperands = true;
  bool takesZeroPoints16 = true;
  /// Whether a 16-bit table can keep its fraction bits.
  bool interpolatesToWideElements = true;
  /// The largest multiplier, and the largest for wide accumulators.
  int64_t maxMultiplier = UINT32_MAX, maxWideMultiplier = UINT32_MAX;
};

struct WeightFormat {
  /// Among how many streams the channels of one operation are shared.
  int64_t weightStreams = 1;
  int64_t scaleStreams = 1;
  /// For each output channel.
  int64_t scaleRecordBytes = 0;
  /// Whether the order of the weights depends on the stride.
  bool followsStride = false;
};

/// The memory within the NPU from which tables are read.
struct TableMemory {
  /// For messages.
  llvm::StringRef name = "table memory";
  int64_t bytes = 0;
  /// A table is aligned to its size, and at least to this.
  int64_t slotBytes = 0;
  /// Whether an operation without a table overwrites the tables.
  bool isShared = false;
};

struct Queue {
  /// How many operations may be unfinished. Starting one more waits.
  int64_t depth = 1;
  /// The largest number that a wait may name.
  int64_t maxWait = 0;
};

/// What the driver looks at.
struct DriverFacts {
  /// The words by which it recognises the hardware and its architecture.
  uint32_t configWord = 0;
  uint32_t idWord = 0;
  /// Whether it may own a fast memory, whatever the memory mode.
  bool mayOwnFastMemory = false;
};

struct Description {
  /// As on the command line: "ethos-u55-128".
  llvm::StringRef name;
  /// As Vela's summaries spell it: "Ethos_U55".
  llvm::StringRef product;
  llvm::StringRef defaultSystemConfig, defaultMemoryMode;
  /// Per cycle.
  int64_t macs = 0;
  /// The channels that the MACs work on at a time.
  int64_t inputLanes = 1, outputLanes = 1;

  Limits limits;
  std::vector<NativeOperation> operations;
  bool hasSigmoids = false;
  /// What the table memory must hold for the logistic function and for tanh, as
  /// pairs of a base and a slope. Empty if they need nothing.
  std::array<llvm::ArrayRef<int16_t>, 2> sigmoidTables;
  /// Whether elementwise operations can continue another, within the NPU.
  bool hasChains = false;
  /// Whether a constant of any width can be an operand in a register.
  bool hasWideScalars = false;
  /// Whether a 32-bit result that overflows keeps its low bits. Else it
  /// saturates.
  bool wrapsWideResults = false;
  /// Whether a pointwise operation on one column can take its rows for columns,
  /// to fill its micro-blocks. That column must then be all of a bricked map.
  bool turnsColumns = false;
  /// Whether a maximum of one element is the fastest copy.
  bool copiesFastestAsMaximum = false;
  FusionRules fusion;
  WeightFormat weightFormat;
  TableMemory tables;
  Queue kernelQueue, transferQueue;
  /// By how many jobs an operation may overlap the one before it.
  int64_t maxBlockDependency = 0;
  DriverFacts driver;

  /// Null if the NPU lacks the operation.
  const NativeOperation *findOperation(KernelKind kind) const;
  bool canCompute(KernelKind kind, int64_t inputBits, int64_t resultBits) const;
  bool readsBricks(KernelKind kind) const;
  bool writesBricks(KernelKind kind) const;
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_DESCRIPTION_H
