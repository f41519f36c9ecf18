//===- Stream.h - The interface to a simulated NPU --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each family of NPUs decodes, checks and runs streams in a folder of its own,
// with no logic from the compiler.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_STREAM_H
#define CARINA_LIB_SIMULATOR_STREAM_H

#include "Program.h"
#include "carina/Simulator/Timeline.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/BitVector.h"

#include <memory>

namespace carina::sim {

/// The contents of each space.
class Memory {
public:
  std::vector<uint8_t> &operator[](Space space) {
    return spaces[static_cast<int>(space)];
  }
  llvm::ArrayRef<uint8_t> read(Space space, Range range) const {
    return llvm::ArrayRef(spaces[static_cast<int>(space)])
        .slice(range.begin, range.size());
  }
  /// Its elements, as NHWC.
  std::vector<int64_t> read(const FeatureMap &map) const;

private:
  std::array<std::vector<uint8_t>, kNumSpaces> spaces;
};

/// A transfer does not know its elements, so what an indexed one leaves is
/// observed once with each of these sizes.
constexpr std::array<int64_t, 3> kElementBytes = {1, 2, 4};

/// A command stream as its NPU sees it. It refers to its program.
class Stream {
public:
  /// Decodes up to the first command that is malformed or reads a register that
  /// is unset or out of range.
  static llvm::Expected<std::unique_ptr<Stream>>
  decode(const NpuProgram &program);
  /// Decodes all of it, and checks its operations.
  static llvm::Expected<std::unique_ptr<Stream>>
  decodeLegal(const NpuProgram &program);
  virtual ~Stream() = default;

  /// One for each entry of a queue, and for each wait.
  llvm::ArrayRef<Step> getSteps() const { return steps; }
  /// Fails if decoding stopped at a fault.
  llvm::Error checkDecoded() const {
    return fault.empty() ? llvm::Error::success() : makeError("{0}", fault);
  }
  /// Checks each operation by itself: its types, its block, its alignment, and
  /// that it stays inside the regions.
  virtual llvm::Error checkOperations() const = 0;
  /// Checks that legal operations see the data that they would see if each ran
  /// alone and in one instant, and that somebody wrote that data. `arena` has a
  /// bit for each byte that holds a value before the stream, and then after it.
  virtual llvm::Error checkDataFlow(llvm::BitVector &arena) const = 0;

  /// Runs legal operations. `finished`, unless it is null, sees what
  /// `Simulator::observe` says. `memory` has the constants and the arena.
  using Observer = llvm::function_ref<void(llvm::ArrayRef<int64_t>)>;
  virtual llvm::Error run(Memory &memory, Observer finished) = 0;

  /// Times a stream that was decoded to its end, legal or not.
  virtual StreamEstimate play(const ethosu::System &system,
                              const PlayOptions &options) const = 0;

  /// All commands, also those after a fault.
  virtual std::vector<Command> getCommands() const = 0;
  /// A command's value, for the disassembly.
  virtual std::string formatValue(const Command &command) const = 0;
  /// The operation that a command starts, in one line; else nothing.
  virtual std::string getSummary(const Command &command) const = 0;

protected:
  std::vector<Step> steps;
  std::string fault;
};

} // namespace carina::sim

#endif // CARINA_LIB_SIMULATOR_STREAM_H
