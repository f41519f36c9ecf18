//===- Simulator.h - Runs a compiled model ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_SIMULATOR_H
#define CARINA_SIMULATOR_SIMULATOR_H

#include "carina/Formats/EthosUModel.h"

#include <memory>

namespace carina {

/// Computes what an Ethos-U would, and refuses what it would get wrong. Errors
/// name the command at fault by its index in the disassembly.
class Simulator {
public:
  /// Checks everything that does not depend on the contents of memory.
  static llvm::Expected<Simulator> create(EthosUModel model);

  Simulator(Simulator &&) noexcept;
  ~Simulator();

  const EthosUModel &getModel() const;

  /// Runs one inference. Also checks the weight and scale streams, and that no
  /// accumulator overflows.
  llvm::Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs);

private:
  struct State;
  explicit Simulator(std::unique_ptr<State> state);

  std::unique_ptr<State> state;
};

} // namespace carina

#endif // CARINA_SIMULATOR_SIMULATOR_H
