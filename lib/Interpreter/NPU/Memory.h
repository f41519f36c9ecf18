//===- Memory.h - Where the elements of buffers lie -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_NPU_MEMORY_H
#define CARINA_LIB_INTERPRETER_NPU_MEMORY_H

#include "../Values.h"
#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::interpreter {

/// The buffers of a function. Those that have offsets share the memory of their
/// space, so a bad allocation gives wrong results. What nothing has written
/// holds noise.
class Memory {
public:
  /// Makes room for all buffers, and stores the constants.
  llvm::Error allocate(mlir::func::FuncOp function);

  /// The bytes of a whole buffer, or of a view of one dimension.
  llvm::MutableArrayRef<uint8_t> getBytes(mlir::Value buffer);

  Array load(mlir::Value map, bool isUnsigned);
  void store(const Array &array, mlir::Value map);

  /// Puts noise in all of the table memory.
  void spoilTables();

private:
  template <typename Visitor>
  void forEachElement(mlir::Value map, Visitor visit);

  std::vector<uint8_t> bytes;
  /// Where in `bytes` each whole buffer starts.
  llvm::DenseMap<mlir::Value, int64_t> starts;
  llvm::MutableArrayRef<uint8_t> tableMemory;
};

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_NPU_MEMORY_H
