//===- CommandSyntax.h - The syntax of commands -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_IR_COMMANDSYNTAX_H
#define CARINA_LIB_DIALECT_NPU_IR_COMMANDSYNTAX_H

#include "mlir/IR/OpImplementation.h"

namespace carina::npu {

mlir::ParseResult parseCommands(mlir::OpAsmParser &parser,
                                mlir::DenseI64ArrayAttr &packed);
void printCommands(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                   mlir::DenseI64ArrayAttr packed);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_IR_COMMANDSYNTAX_H
