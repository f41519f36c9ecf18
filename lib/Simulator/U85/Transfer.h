//===- Transfer.h - DMA transfers of the U85 --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_U85_TRANSFER_H
#define CARINA_LIB_SIMULATOR_U85_TRANSFER_H

#include "../Hazards.h"
#include "../RegisterFile.h"
#include "../Stream.h"

namespace carina::sim::u85 {

/// Planes of rows of bytes. It gathers or scatters if a side is indexed.
struct Transfer {
  struct Side {
    Space space = Space::Constants;
    int64_t address = 0, rowPitch = 0, planePitch = 0;
    /// Whether an index from memory stands in for the row's number.
    bool isIndexed = false;

    int64_t getAddress(int64_t plane, int64_t row) const {
      return address + plane * planePitch + row * rowPitch;
    }
  };

  Side source, destination;
  /// Each row's index is a row of 4 bytes here.
  std::optional<Side> indices;
  int64_t maxIndex = 0;
  int64_t planes = 1, rows = 1, rowBytes = 0;

  static Transfer read(RegisterFile &registers);
  std::string summarise() const;

  /// Checks it by itself.
  llvm::Error check(const SpaceSizes &sizes) const;
  /// On an indexed side, every row that an index may select counts.
  Effects getEffects(const Command &command) const;
  /// Checks what must hold a value, and records what then does.
  llvm::Error define(const Effects &effects, DefinedBytes &defined) const;
  /// Fails if an index is out of range.
  llvm::Error run(Memory &memory) const;
  /// The whole destination, as signed elements of so many bytes.
  std::vector<int64_t> readResult(Memory &memory, int64_t elementBytes) const;

private:
  /// The planes, rows and bytes of a row that may be touched on one side.
  Shape getReach(const Side &side) const;
  Range getBounds(const Side &side) const;
  Footprint getFootprint(const Side &side) const;
};

} // namespace carina::sim::u85

#endif // CARINA_LIB_SIMULATOR_U85_TRANSFER_H
