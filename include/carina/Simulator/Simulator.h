//===- Simulator.h - Runs a compiled model ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_SIMULATOR_H
#define CARINA_SIMULATOR_SIMULATOR_H

#include "carina/Formats/CompiledFile.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>

namespace carina {

/// Computes what an Ethos-U would, and refuses what it would get wrong. Tensors
/// lie in one arena as under TFLite Micro. Errors name the command at fault by
/// its index in the disassembly.
class Simulator {
public:
  /// Checks everything that does not depend on the contents of memory.
  static llvm::Expected<Simulator> create(CompiledFile file);

  Simulator(Simulator &&) noexcept;
  ~Simulator();

  const CompiledFile &getFile() const;

  /// Computes the outputs of the CPU operator with this index from its inputs.
  using Host = llvm::function_ref<llvm::Expected<std::vector<Tensor>>(
      size_t, llvm::ArrayRef<Tensor>)>;

  /// Runs one inference, which leaves its variables to the next. Also checks
  /// the weight and scale streams, that no accumulator overflows, and that no
  /// tensor is overwritten while it is needed. Before it and between its
  /// operators, all memory that the runtime may reuse is filled with noise.
  llvm::Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs,
                                          Host host = nullptr);

  /// What lies at a tensor's place now, whether or not it is still that tensor.
  llvm::ArrayRef<uint8_t> peek(const FileTensor &tensor) const;

  /// For programs that `keepsFastScratch`: region 2, to fill and to read.
  std::vector<uint8_t> &getFastScratch();

  /// What a variable of the file, by its position, holds now.
  llvm::ArrayRef<uint8_t> getVariable(size_t position) const;

  /// From now on, shows `observer` each result that `Profile::kernels` lists,
  /// as NHWC.
  using Observer = std::function<void(llvm::ArrayRef<int64_t>)>;
  void observe(Observer observer);

private:
  class State;
  explicit Simulator(std::unique_ptr<State> state);

  std::unique_ptr<State> state;
};

} // namespace carina

#endif // CARINA_SIMULATOR_SIMULATOR_H
