//===- Steps.h - The steps of importing TOSA --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TOSA_STEPS_H
#define CARINA_LIB_IMPORT_TOSA_STEPS_H

#include "carina/Import/Tosa.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::tosafile {
struct Operator;
enum class DType : uint32_t;

/// Null if Carina has no use for the type.
mlir::Type convertType(mlir::MLIRContext *context, DType type);

/// Decodes the elements of a constant of static shape.
llvm::Expected<mlir::ElementsAttr> convertData(mlir::ShapedType type,
                                               llvm::ArrayRef<uint8_t> bytes);

/// Adds the attributes of `op` to `state`, which has its result types.
llvm::Error convertAttributes(const Operator &op, mlir::OperationState &state);

mlir::OwningOpRef<mlir::ModuleOp> readFlatbuffer(llvm::ArrayRef<uint8_t> file,
                                                 mlir::Location fileLoc);
} // namespace carina::tosafile

namespace carina {

/// Parses text or bytecode of MLIR 21 or later.
mlir::OwningOpRef<mlir::ModuleOp> parseMLIR(llvm::ArrayRef<uint8_t> file,
                                            mlir::FileLineColLoc fileLoc);

/// Only parses `content`, in this process and as it is. Unregistered dialects
/// must be allowed.
mlir::OwningOpRef<mlir::ModuleOp> parseUnverified(llvm::StringRef content,
                                                  llvm::StringRef name,
                                                  mlir::MLIRContext *context);

/// The text of the same IR, from another process. Nothing if there can be none.
llvm::Expected<std::optional<std::string>>
convertBytecode(llvm::StringRef bytecode);

/// Keeps the names from other tools' attributes, and drops those attributes.
void adoptAttributes(mlir::func::FuncOp function);

/// Makes each variable of the module an argument and a result of the entries
/// that use it, marked as state.
llvm::LogicalResult convertVariables(mlir::ModuleOp module);

/// Leaves only signless integers of 8 bits or more, booleans and floats.
llvm::LogicalResult convertElementTypes(mlir::func::FuncOp function);

/// Gives every tensor a static shape.
llvm::LogicalResult fixShapes(mlir::func::FuncOp function,
                              llvm::ArrayRef<InputShape> shapes);

/// Makes the type of `function` that of its arguments and returned values.
inline void updateSignature(mlir::func::FuncOp function) {
  mlir::Block &body = function.front();
  function.setType(mlir::FunctionType::get(function.getContext(),
                                           body.getArgumentTypes(),
                                           body.back().getOperandTypes()));
}

/// `mlir::verify`, for IR on which TOSA's own verifiers might crash. It moves
/// scalars out of resources, where they cannot read them.
mlir::LogicalResult verifyForeign(mlir::ModuleOp module);

} // namespace carina

#endif // CARINA_LIB_IMPORT_TOSA_STEPS_H
