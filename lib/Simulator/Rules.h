//===- Rules.h - What makes a stream legal ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_RULES_H
#define CARINA_LIB_SIMULATOR_RULES_H

#include "Program.h"

namespace carina::sim {

/// Decodes the stream and checks each operation by itself: its types, its
/// block, its alignment, and that it stays inside the regions.
llvm::Expected<std::vector<Step>> decodeLegal(const EthosUModel &model);

/// Checks that the block is legal, and that its buffers fit the partition.
llvm::Error checkBlock(const Accelerator &accelerator, const KernelOp &op);

/// Checks that legal operations see the data that they would see if each ran
/// alone and in one instant, and that somebody wrote that data.
llvm::Error checkDataFlow(const EthosUModel &model, llvm::ArrayRef<Step> steps);

/// The size of a space in bytes.
int64_t getSize(const EthosUModel &model, Space space);

} // namespace carina::sim

#endif // CARINA_LIB_SIMULATOR_RULES_H
