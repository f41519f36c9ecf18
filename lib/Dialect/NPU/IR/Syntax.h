//===- Syntax.h - Custom parts of assembly formats --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_IR_SYNTAX_H
#define CARINA_LIB_DIALECT_NPU_IR_SYNTAX_H

#include "carina/Dialect/NPU/IR/NPU.h"

namespace carina::npu {

mlir::ParseResult parseCommands(mlir::OpAsmParser &parser,
                                mlir::DenseI64ArrayAttr &packed);
void printCommands(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                   mlir::DenseI64ArrayAttr packed);

/// Saved IR may have the U65's name for `stream_starts`.
constexpr llvm::StringLiteral kOldStreamStartsName = "second_core";

mlir::ParseResult parseStreamStarts(mlir::OpAsmParser &parser,
                                    mlir::DenseI64ArrayAttr &starts);
void printStreamStarts(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                       mlir::DenseI64ArrayAttr starts);

mlir::ParseResult parseWithEncoding(mlir::OpAsmParser &parser,
                                    mlir::NamedAttrList &attributes);
void printWithEncoding(mlir::OpAsmPrinter &printer, ComputeOp op,
                       mlir::DictionaryAttr);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_IR_SYNTAX_H
