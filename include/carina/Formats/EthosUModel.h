//===- EthosUModel.h - Compiled Ethos-U .tflite files -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_ETHOSUMODEL_H
#define CARINA_FORMATS_ETHOSUMODEL_H

#include "carina/EthosU/System.h"
#include "carina/Support/TensorInfo.h"

namespace carina {

/// An input or output, and its place in the arena.
struct ArenaTensor {
  TensorInfo info;
  int64_t offset = 0;
};

/// A model that is one `ethos-u` operator.
struct EthosUModel {
  const ethosu::Accelerator *accelerator = nullptr;
  /// The command stream, without the driver's header.
  std::vector<uint32_t> commands;
  /// Region 0.
  std::vector<uint8_t> constants;
  /// The sizes of regions 1 and 2. The latter is 0 without a dedicated SRAM.
  int64_t arenaBytes = 0;
  int64_t fastScratchBytes = 0;
  std::vector<ArenaTensor> inputs;
  std::vector<ArenaTensor> outputs;
  /// Empty if the model has no signature.
  std::string signatureKey;
  /// The system that it was compiled for. Vela does not record this.
  std::optional<ethosu::System> system;
};

/// A model in which `ethos-u` operators may alternate with others.
struct CompiledFile {
  /// If there are others, each has its own inputs and outputs, not the model's.
  std::vector<EthosUModel> npuOperators;
  std::vector<std::string> cpuOperators;
  /// The end of the last tensor that has a place in the arena.
  int64_t arenaBytes = 0;
  bool hasVariables = false;
};

/// "2 ADD, 1 MUL", for a list of operators.
std::string countNames(llvm::ArrayRef<std::string> names);

/// Fails unless the inputs and outputs are aligned and inside the arena.
llvm::Error checkPlacement(const EthosUModel &model);

/// Whether `file` is a valid TFLite file that has an `ethos-u` operator.
bool isEthosUModel(llvm::ArrayRef<uint8_t> file);

llvm::Expected<CompiledFile> readCompiledFile(llvm::ArrayRef<uint8_t> file);

/// Fails unless the `ethos-u` operator is the only operator.
llvm::Expected<EthosUModel> readEthosUModel(llvm::ArrayRef<uint8_t> file);
llvm::Expected<std::vector<uint8_t>> writeEthosUModel(const EthosUModel &model);

} // namespace carina

#endif // CARINA_FORMATS_ETHOSUMODEL_H
