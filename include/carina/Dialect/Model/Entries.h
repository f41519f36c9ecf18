//===- Entries.h - The ways to run a model ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each public function is an entry. Entries are compiled one by one, and have
// in common only their constants and the state that names the same variable.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_MODEL_ENTRIES_H
#define CARINA_DIALECT_MODEL_ENTRIES_H

#include "carina/Dialect/Model/ModelInterface.h"

namespace carina {

/// On state: the name under which other entries have it too.
constexpr llvm::StringLiteral kVariableAttrName = "carina.variable";

/// The public functions, with `@main` in front.
llvm::SmallVector<mlir::func::FuncOp> getEntries(mlir::ModuleOp module);

/// The key of its signature, or else the function's name.
std::string getEntryName(mlir::func::FuncOp function);
std::vector<std::string> getEntryNames(mlir::ModuleOp module);

/// For each piece of the function's state, its variable's name or nothing.
llvm::SmallVector<llvm::StringRef>
getVariableNames(mlir::func::FuncOp function);

/// Whether another function of its module has some of its state too.
bool sharesState(mlir::func::FuncOp function);

/// Fails if two entries have one name, or differ about a variable's type or
/// first value.
llvm::Error checkEntries(mlir::ModuleOp module);

/// Sorts the shapes that a user gives by entry. `ENTRY/` in front of a name,
/// which may be empty, chooses the entry. Any other name goes to each entry
/// that `hasInput` of that name. The rest is for the entry `picked`.
std::vector<std::vector<InputShape>>
distributeShapes(llvm::ArrayRef<InputShape> shapes,
                 llvm::ArrayRef<std::string> entries, size_t picked,
                 llvm::function_ref<bool(size_t, llvm::StringRef)> hasInput);

/// The same for the entries of `module`.
std::vector<std::vector<InputShape>>
distributeShapes(llvm::ArrayRef<InputShape> shapes, mlir::ModuleOp module,
                 size_t picked = 0);

} // namespace carina

#endif // CARINA_DIALECT_MODEL_ENTRIES_H
