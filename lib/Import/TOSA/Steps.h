//===- Steps.h - The steps of importing TOSA --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TOSA_STEPS_H
#define CARINA_LIB_IMPORT_TOSA_STEPS_H

#include "carina/Import/Tosa.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/MemoryBuffer.h"

namespace carina::tosafile {
struct Operator;
enum class DType : uint32_t;

/// Null if Carina has no use for the type.
mlir::Type convertType(mlir::MLIRContext *context, DType type);

/// Decodes the elements of a constant of static shape.
llvm::Expected<mlir::ElementsAttr> convertData(mlir::ShapedType type,
                                               llvm::ArrayRef<uint8_t> bytes);

/// Adds the attributes of `op` to `state`, which has its result types.
void convertAttributes(const Operator &op, mlir::OperationState &state);

mlir::OwningOpRef<mlir::ModuleOp> readFlatbuffer(llvm::ArrayRef<uint8_t> file,
                                                 mlir::Location fileLoc);
} // namespace carina::tosafile

namespace carina {

/// Parses text or bytecode of MLIR 21 or later.
mlir::OwningOpRef<mlir::ModuleOp> parseMLIR(llvm::ArrayRef<uint8_t> file,
                                            mlir::FileLineColLoc fileLoc);

/// Only parses `content`, in this process and as it is. Unregistered dialects
/// must be allowed.
mlir::OwningOpRef<mlir::ModuleOp>
parseUnverified(std::unique_ptr<llvm::MemoryBuffer> content,
                mlir::MLIRContext *context);

/// Has another process turn `bytecode` into text, for `parse`. If there can be
/// none, it is read here.
mlir::OwningOpRef<mlir::ModuleOp> readBytecode(
    llvm::StringRef bytecode, mlir::FileLineColLoc fileLoc,
    llvm::function_ref<mlir::OwningOpRef<mlir::ModuleOp>(llvm::StringRef)>
        parse);

/// Makes the bytecode of an MLIR after 22 readable, in place and for `context`.
void acceptLaterBytecode(llvm::MutableArrayRef<char> bytecode,
                         mlir::MLIRContext *context);

/// `text` in the syntax of MLIR 22, if it is in that of MLIR 21 or of one after
/// 22. Nothing if it needs no change.
std::optional<std::string> respell(mlir::MLIRContext *context,
                                   llvm::StringRef text);

/// The attribute that MLIR 21 wrote as the string `name`, if there is one.
mlir::Attribute getEnumAttr(mlir::MLIRContext *context, llvm::StringRef name);

/// `mlir::verify`, for IR on which TOSA's own verifiers might crash. It moves
/// scalars out of resources, where they cannot read them.
mlir::LogicalResult verifyForeign(mlir::ModuleOp module);

} // namespace carina

#endif // CARINA_LIB_IMPORT_TOSA_STEPS_H
