//===- Pieces.h - Streams cut between their layers --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_PIECES_H
#define CARINA_SIMULATOR_PIECES_H

#include "carina/Simulator/Profile.h"

namespace carina {

/// `count` runs of bytes, `stride` apart, in the arena or the fast scratch.
struct Extent {
  bool isFast = false;
  int64_t address = 0, bytes = 0, count = 1, stride = 0;
};

/// Operations of one layer that follow each other, and the transfers before
/// them.
struct Piece {
  /// Positions in the file's operators and in the profile's layers.
  size_t op = 0;
  int64_t layer = 0;
  /// It takes nothing from earlier pieces but the contents of its regions.
  NpuProgram program;
  std::vector<Extent> results;
};

llvm::Expected<std::vector<Piece>> cutIntoPieces(const CompiledFile &file,
                                                 const Profile &profile);

} // namespace carina

#endif // CARINA_SIMULATOR_PIECES_H
