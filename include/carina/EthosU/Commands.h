//===- Commands.h - Operations as commands ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_COMMANDS_H
#define CARINA_ETHOSU_COMMANDS_H

#include "carina/EthosU/Description.h"
#include "carina/EthosU/System.h"

#include "llvm/ADT/SmallVector.h"

namespace carina::ethosu {

/// One command of a stream. Each NPU has its own codes, but all frame them
/// alike.
struct Command {
  uint16_t code = 0;
  uint16_t parameter = 0;
  /// Only long commands have it.
  uint32_t data = 0;

  bool isLong() const { return code & 0x4000; }
  /// Whether it writes a register, as opposed to starting or waiting.
  bool isRegister() const { return code >= 0x100; }
  bool isStop() const { return code == 0; }
  bool operator==(const Command &) const = default;
};

/// A feature map at its addresses. Strides are in bytes.
struct PlacedMap {
  /// The number of a `Region`, or of one of `ArenaRegions`.
  int64_t region = 0;
  Shape shape;
  int64_t bits = 8;
  Layout layout = Layout::NHWC;
  int64_t address = 0;
  /// The rows before a rolling buffer wraps, and the address of the next.
  int64_t rowsUntilWrap = 0, wrappedAddress = 0;
  int64_t rowStride = 0, columnStride = 0, brickStride = 0;
  int64_t zeroPoint = 0;
  bool isUnsigned = false;
  /// Its chaining buffer. It then has only a shape, a type and a zero point.
  std::optional<int64_t> chainBuffer;
};

/// The weight or scale streams of one operation, back to back.
struct PlacedStreams {
  Region region = Region::Constants;
  /// The address of each, and of the end of the last.
  llvm::SmallVector<int64_t, 3> bounds;
};

/// A kernel operation with all that its registers need.
struct PlacedKernel {
  /// The fields are those of `#npu.input_stage`.
  struct InputStage {
    bool swap = false;
    int64_t mode = 0, scale = 1, shift = 0, scaleB = 1;
    Rounding rounding = Rounding::Double;
    int64_t shiftB = 0;
  };
  /// The fields are those of `#npu.output_stage`.
  struct OutputStage {
    int64_t scale = 1, shift = 0;
    Rounding rounding = Rounding::Double;
    int64_t min = 0, max = 0;
    Sigmoid sigmoid = Sigmoid::None;
  };

  Kernel kernel;
  Shape block;
  PlacedMap ifm, ofm;
  std::optional<PlacedMap> ifm2;
  /// The element of an IFM2 that is one constant.
  std::optional<int64_t> scalar;
  /// Top, bottom, left and right.
  std::array<int64_t, 4> pad = {};
  /// Where the first output of a resize lies, in y and x.
  std::array<int64_t, 2> offset = {};
  PlacedStreams weights, scales;
  InputStage input;
  OutputStage output;
  /// Its offset in the table memory.
  std::optional<int64_t> table;
  int64_t tableBytes = 0;
  int64_t blockDependency = 0;
};

struct PlacedTransfer {
  Region source = Region::Constants;
  int64_t from = 0;
  /// Nothing for the table memory.
  std::optional<Region> destination;
  int64_t to = 0;
  int64_t bytes = 0;
};

/// Spells out legal operations, in the order of one stream.
class CommandWriter {
public:
  virtual ~CommandWriter() = default;

  /// Writes of all registers that the operation reads, and then its start.
  virtual llvm::SmallVector<Command> start(const PlacedKernel &op) = 0;
  virtual llvm::SmallVector<Command> start(const PlacedTransfer &op) = 0;
  virtual Command waitForKernels(int64_t unfinished) = 0;
  virtual Command waitForTransfers(int64_t unfinished) = 0;
  virtual Command stop() = 0;
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_COMMANDS_H
