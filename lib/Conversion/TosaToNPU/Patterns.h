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

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

void populateConvolutionPatterns(mlir::RewritePatternSet &patterns);
void populateDataMovementPatterns(mlir::RewritePatternSet &patterns);
void populateElementwisePatterns(mlir::RewritePatternSet &patterns);
void populatePoolPatterns(mlir::RewritePatternSet &patterns);

llvm::ArrayRef<int64_t> getShape(mlir::Value tensor);

/// The data of a constant, seen through reshapes; null if there is none.
mlir::ElementsAttr getConstant(mlir::Value tensor);
/// The elements of a constant of integers.
std::optional<llvm::SmallVector<int64_t>> getIntegers(mlir::Value tensor);
/// The only element of a constant of integers.
std::optional<int64_t> getInteger(mlir::Value tensor);
/// The entries of a constant `!tosa.shape`.
std::optional<llvm::SmallVector<int64_t>> getShapeValues(mlir::Value shape);

/// Fails the match unless `tensor` has elements of `bits` bits.
mlir::LogicalResult checkBits(mlir::PatternRewriter &rewriter,
                              mlir::Operation *op, mlir::Value tensor,
                              int64_t bits);
/// Fails the match unless each shape is within the hardware's limits.
mlir::LogicalResult checkMaps(mlir::PatternRewriter &rewriter,
                              mlir::Operation *op,
                              llvm::ArrayRef<ethosu::Shape> shapes);

/// `tensor` as a feature map of `shape`.
mlir::Value toMap(mlir::OpBuilder &builder, mlir::Location loc,
                  mlir::Value tensor, ethosu::Shape shape);
/// Replaces `op` with `map`, under the shape of `op`'s result.
void replaceWithMap(mlir::PatternRewriter &rewriter, mlir::Operation *op,
                    mlir::Value map);

/// The input of a convolution or pool, and how its window moves over it.
struct Windowed {
  mlir::Value input;
  ethosu::Shape inputShape;
  ethosu::Shape outputShape;
  WindowAttr window;
};

/// Describes `op`, whose first operand and result are NHWC. Looks through a
/// slice that only trims what the last stride leaves over.
mlir::FailureOr<Windowed> matchWindowed(mlir::PatternRewriter &rewriter,
                                        mlir::Operation *op,
                                        ethosu::KernelKind kind,
                                        std::array<ethosu::Axis, 2> axes,
                                        llvm::ArrayRef<int64_t> pad);

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_PATTERNS_H
