//===- PassVerifier.h - Compares results across passes ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_INTERPRETER_PASSVERIFIER_H
#define CARINA_INTERPRETER_PASSVERIFIER_H

#include "carina/Interpreter/Executor.h"

#include "mlir/IR/OperationSupport.h"

namespace mlir {
class PassManager;
} // namespace mlir

namespace carina {

/// Runs functions before and after each pass, and fails the pass if a result
/// differs. What cannot be run gets a remark. The IR is never changed.
class PassVerifier {
public:
  /// Checks every pass that `passes` runs, while this object must live.
  void attachTo(mlir::PassManager &passes);

  /// For what no pass manager runs: call these around a transformation of `op`,
  /// a function or a module. The IR must be valid.
  void runBefore(mlir::Operation *op);
  mlir::LogicalResult runAfter(llvm::StringRef pass, mlir::Operation *op);

private:
  /// What a function computed when it was last seen.
  struct Record {
    std::optional<mlir::OperationFingerPrint> fingerPrint;
    llvm::SmallVector<std::pair<uint64_t, std::vector<Observation>>, 2> runs;
    /// Why there is no run.
    std::string obstacle;
    bool holdsHalves = false;
    int64_t cpuOperators = 0;
  };

  mlir::LogicalResult compare(llvm::StringRef pass, mlir::func::FuncOp function,
                              const Record &before, Record &after);

  Executor executor;
  llvm::DenseMap<mlir::Operation *, Record> records;
  /// For each module, the record of its only function, from which a pass may
  /// make others.
  llvm::DenseMap<mlir::Operation *, Record> originals;
  bool hasReportedLastLevel = false;
};

} // namespace carina

#endif // CARINA_INTERPRETER_PASSVERIFIER_H
