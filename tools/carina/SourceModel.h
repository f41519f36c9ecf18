//===- SourceModel.h - A source model on the interpreter --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_SOURCEMODEL_H
#define CARINA_TOOLS_CARINA_SOURCEMODEL_H

#include "Runnable.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace carina::tool {

/// Keeps the model's state from one run to the next, out of the caller's sight.
class SourceModel : public Runnable {
public:
  /// Reports through the context's diagnostics. Null on failure.
  static std::unique_ptr<SourceModel>
  create(llvm::StringRef path, llvm::ArrayRef<uint8_t> file,
         std::shared_ptr<mlir::MLIRContext> context,
         llvm::ArrayRef<InputShape> shapes = {});

  llvm::FailureOr<std::vector<Tensor>>
  run(llvm::ArrayRef<Tensor> values) override;
  std::string describeEngine() const override { return "the TOSA interpreter"; }

private:
  llvm::LogicalResult describeInterface();

  std::shared_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  std::vector<Tensor> state;
};

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_SOURCEMODEL_H
