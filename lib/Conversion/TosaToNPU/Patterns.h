//===- Patterns.h - What the patterns have in common ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The reason that a pattern gives for a failed match is shown to the user. It
// continues the sentence "the NPU cannot run this operation: ".
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_CONVERSION_TOSATONPU_PATTERNS_H
#define CARINA_LIB_CONVERSION_TOSATONPU_PATTERNS_H

#include "carina/Dialect/NPU/IR/Builders.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

namespace carina::npu {

void populateArithmeticPatterns(mlir::RewritePatternSet &patterns);
void populateConvolutionPatterns(mlir::RewritePatternSet &patterns);
void populateDataMovementPatterns(mlir::RewritePatternSet &patterns);
void populateIndexedPatterns(mlir::RewritePatternSet &patterns,
                             const ethosu::Accelerator &hardware);
void populateLogicPatterns(mlir::RewritePatternSet &patterns);
/// Those for the operations that only some NPUs have.
void populateNativePatterns(mlir::RewritePatternSet &patterns,
                            const ethosu::Accelerator &hardware);
void populatePoolPatterns(mlir::RewritePatternSet &patterns);
void populateProductPatterns(mlir::RewritePatternSet &patterns);
void populateReductionPatterns(mlir::RewritePatternSet &patterns);
void populateResizePatterns(mlir::RewritePatternSet &patterns);
void populateScalingPatterns(mlir::RewritePatternSet &patterns);

/// The hardware that `builder` makes operations for.
const ethosu::Accelerator &getAccelerator(mlir::OpBuilder &builder);

llvm::ArrayRef<int64_t> getShape(mlir::Value tensor);

/// The data of a constant, seen through reshapes; null if there is none.
/// Elements of fewer than 8 bits are widened to that.
mlir::ElementsAttr getConstant(mlir::Value tensor);
/// The elements of a constant of integers.
std::optional<llvm::SmallVector<int64_t>> getIntegers(mlir::Value tensor);
/// The value that all elements of a constant of integers have.
std::optional<int64_t> getInteger(mlir::Value tensor);
/// The entries of a constant `!tosa.shape`.
std::optional<llvm::SmallVector<int64_t>> getShapeValues(mlir::Value shape);

/// Weights of `shape` as a resource.
mlir::ElementsAttr getWeightsAttr(mlir::MLIRContext *context,
                                  llvm::ArrayRef<int64_t> shape,
                                  llvm::ArrayRef<int8_t> values);

/// Fails the match unless the elements of `tensor` have one of the widths.
mlir::LogicalResult checkBits(mlir::PatternRewriter &rewriter,
                              mlir::Operation *op, mlir::Value tensor,
                              llvm::ArrayRef<unsigned> widths);
/// Fails the match if there is a fault.
mlir::LogicalResult check(mlir::PatternRewriter &rewriter, mlir::Operation *op,
                          const std::optional<std::string> &fault);
/// Fails the match unless each shape is within the hardware's limits.
mlir::LogicalResult checkMaps(mlir::PatternRewriter &rewriter,
                              mlir::Operation *op,
                              llvm::ArrayRef<ethosu::Shape> shapes);

/// How the NPU holds a tensor: booleans as bytes of 0 or 1, 4-bit values as
/// bytes too, and 64-bit values as a last axis of two 32-bit halves.
mlir::RankedTensorType getStoredType(mlir::Type tensor);
/// The low (0) or the high (1) words of 64-bit elements, in `shape`. Null if
/// `faults` is told why not.
mlir::Value getHalves(mlir::OpBuilder &builder, mlir::Location loc,
                      Assembler &faults, mlir::Value tensor, int64_t half,
                      llvm::ArrayRef<int64_t> shape);
/// `tensor` in its stored type.
mlir::Value getStored(mlir::OpBuilder &builder, mlir::Value tensor);
/// Replaces `op` with a value that has the stored elements of its result.
void replaceWithStored(mlir::PatternRewriter &rewriter, mlir::Operation *op,
                       mlir::Value stored);
/// The same with what `assembler` holds. Fails the match if that has a fault.
mlir::LogicalResult replaceWithAssembly(mlir::PatternRewriter &rewriter,
                                        mlir::Operation *op,
                                        Assembler &assembler);
/// Lets arguments, results and CPU operators use stored types where the NPU
/// reads or writes them.
void storeBoundaryTypes(mlir::func::FuncOp function);

/// Lets all state start as one repeated byte, and records that byte.
mlir::LogicalResult gatherState(mlir::func::FuncOp function);

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_PATTERNS_H
