//===- Executor.h - Runs IR between passes ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_INTERPRETER_EXECUTOR_H
#define CARINA_INTERPRETER_EXECUTOR_H

#include "carina/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/Error.h"

namespace carina {

/// Something of a run that can be seen from outside the function.
struct Observation {
  /// Such as "output 0".
  std::string name;
  Tensor value;
};

/// Runs functions of TOSA, of `npu` tensors or buffers, and of `clgpu` layers.
///
/// No pass looks into a CPU operator, so none is run: its results are further
/// seeded inputs, and its operands further outputs. An executor remembers the
/// operators that it has met, and treats each alike at every level.
class Executor {
public:
  Executor();
  ~Executor();

  /// Runs a valid function on the inputs that `makeInputs` gives for `seed`.
  /// State is an input and an output like any other. The error is an
  /// `UnsupportedError` unless the IR or a value is at fault.
  llvm::Expected<std::vector<Observation>> run(mlir::func::FuncOp function,
                                               uint64_t seed);

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

/// Registers `--interpret`, which prints what each function gives for seed 0.
void registerInterpretTranslation();

} // namespace carina

#endif // CARINA_INTERPRETER_EXECUTOR_H
