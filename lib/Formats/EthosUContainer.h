//===- EthosUContainer.h - The parts of a compiled file ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_FORMATS_ETHOSUCONTAINER_H
#define CARINA_LIB_FORMATS_ETHOSUCONTAINER_H

#include "carina/Formats/CompiledFile.h"

namespace carina::container {

constexpr llvm::StringLiteral kOperatorName = "ethos-u";
/// The operator's options: the integer 1 as a FlexBuffer.
constexpr uint8_t kOperatorOptions[] = {1, 4, 1};
/// The operands that come before the operator's real inputs.
enum Operand { kPayload, kConstants, kArena, kFastScratch, kFirstInput };

constexpr llvm::StringLiteral kPlanMetadata = "OfflineMemoryAllocation";
constexpr int32_t kPlanVersion = 0;
/// The version, the number of subgraphs and the number of tensors.
constexpr size_t kPlanHeaderWords = 3;
/// The offset of a tensor that the plan does not place.
constexpr int32_t kUnplanned = -1;

constexpr llvm::StringLiteral kSystemMetadata = "CarinaSystem";
constexpr llvm::StringLiteral kOriginsMetadata = "CarinaOrigins";

/// Each subgraph has a record of its own.
inline std::string getOriginsName(size_t subgraph) {
  return kOriginsMetadata.str() +
         (subgraph ? "." + std::to_string(subgraph) : "");
}

/// Puts the header that the driver expects in front of the command stream.
llvm::Expected<std::vector<uint8_t>> writePayload(const NpuProgram &program);
/// The same for a `format` that holds one program and nothing else.
llvm::Expected<std::vector<uint8_t>> writeOnlyPayload(const CompiledFile &file,
                                                      llvm::StringRef format);
/// Sets the accelerator and the commands of `program`, and says whether its
/// inputs and outputs have regions, which `joinRegions` then places.
llvm::Error readPayload(llvm::ArrayRef<uint8_t> payload, NpuProgram &program);
/// Turns the offsets of tensors within regions of their own into those of one
/// arena. `state` lists the tensors in the state's region.
llvm::Error joinRegions(CompiledFile &file, llvm::ArrayRef<size_t> state);

/// Reads the first subgraph of a .tflite, which need not have a program. If it
/// was called by another, its offsets may start anywhere.
llvm::Expected<CompiledFile> readFirstGraph(llvm::ArrayRef<uint8_t> file,
                                            bool mayBeShifted = false);

std::vector<uint8_t> writeSystem(const ethosu::System &system);
llvm::Expected<ethosu::System> readSystem(llvm::ArrayRef<uint8_t> record);

/// Converts between words and their little-endian bytes.
std::vector<uint8_t> toBytes(llvm::ArrayRef<uint32_t> words);
std::vector<uint32_t> toWords(llvm::ArrayRef<uint8_t> bytes);

} // namespace carina::container

#endif // CARINA_LIB_FORMATS_ETHOSUCONTAINER_H
