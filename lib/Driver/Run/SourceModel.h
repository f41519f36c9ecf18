//===- SourceModel.h - A source model on the interpreter --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_RUN_SOURCEMODEL_H
#define CARINA_LIB_DRIVER_RUN_SOURCEMODEL_H

#include "carina/Driver/Runnable.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace carina {

/// Keeps the model's state from one run to the next, out of the caller's sight.
class SourceModel : public Runnable {
public:
  /// Reports through the context's diagnostics. Null on failure.
  static std::unique_ptr<SourceModel>
  create(llvm::StringRef path, llvm::ArrayRef<uint8_t> file,
         std::shared_ptr<mlir::MLIRContext> context,
         llvm::ArrayRef<InputShape> shapes = {}, const EntryChoice &entry = {});

  llvm::FailureOr<std::vector<Tensor>>
  run(llvm::ArrayRef<Tensor> values) override;
  std::vector<Intermediate> trace(llvm::ArrayRef<Tensor> values) override;
  void takeSnapshots(llvm::ArrayRef<Tensor> values,
                     llvm::function_ref<bool(Snapshot)> visit) override;
  std::string describeEngine() const override { return "the TOSA interpreter"; }
  std::optional<State> getState() const override;
  std::vector<std::string> getUnvisited() const override;

private:
  llvm::LogicalResult describeInterface();

  std::shared_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  /// The functions that `run` has entered.
  llvm::DenseSet<mlir::Operation *> visited;
  std::vector<TensorInfo> stateInfos;
  std::vector<Tensor> state;
  /// It holds the state that other entries have too.
  std::shared_ptr<VariableValues> variables;
};

} // namespace carina

#endif // CARINA_LIB_DRIVER_RUN_SOURCEMODEL_H
