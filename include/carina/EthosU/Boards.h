//===- Boards.h - Systems that can be bought --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_BOARDS_H
#define CARINA_ETHOSU_BOARDS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace carina::ethosu {

struct Board {
  llvm::StringRef name, accelerator, systemConfig, memoryMode;
};

llvm::ArrayRef<Board> getBoards();

/// The path that stands for the .ini file with their systems, and its text.
constexpr llvm::StringLiteral kBoardsConfig = "Carina/boards.ini";
llvm::StringRef getBoardsConfig();

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_BOARDS_H
