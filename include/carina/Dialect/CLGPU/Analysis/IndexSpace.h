//===- IndexSpace.h - Index arithmetic --------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Fusing through reshapes turns coordinates into a position and back. With the
// range of each coordinate known, most of those divisions cancel, which
// upstream's simplifier cannot see.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_ANALYSIS_INDEXSPACE_H
#define CARINA_DIALECT_CLGPU_ANALYSIS_INDEXSPACE_H

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallVector.h"

namespace carina::clgpu {

/// A constant plus multiples of coordinates, quotients and remainders.
struct LinearForm {
  llvm::SmallMapVector<mlir::AffineExpr, int64_t, 4> terms;
  int64_t constant = 0;

  void add(const LinearForm &other, int64_t factor = 1);
  mlir::AffineExpr getExpr(mlir::MLIRContext *context) const;

  /// How far a step along `axis` moves the value, if always equally far.
  std::optional<int64_t> getStride(unsigned axis) const;
};

/// The least and the greatest value that an expression may take.
struct Bounds {
  int64_t min = 0, max = 0;

  bool isWithin(int64_t size) const { return min >= 0 && max < size; }
};

/// Coordinates that each run from zero to below their extent.
class IndexSpace {
public:
  IndexSpace(mlir::MLIRContext *context, llvm::ArrayRef<int64_t> extents)
      : context(context), extents(extents) {}

  llvm::ArrayRef<int64_t> getExtents() const { return extents; }
  llvm::SmallVector<mlir::AffineExpr> getCoordinates() const;

  Bounds getBounds(mlir::AffineExpr expr) const;
  LinearForm getForm(mlir::AffineExpr expr) const;
  mlir::AffineExpr simplify(mlir::AffineExpr expr) const {
    return getForm(expr).getExpr(context);
  }

  /// The row-major position of `coordinates` in `shape`.
  mlir::AffineExpr linearize(llvm::ArrayRef<mlir::AffineExpr> coordinates,
                             llvm::ArrayRef<int64_t> shape) const;
  /// The position of a point in the space itself.
  mlir::AffineExpr getPosition() const {
    return linearize(getCoordinates(), extents);
  }
  /// The inverse of `linearize`.
  llvm::SmallVector<mlir::AffineExpr>
  delinearize(mlir::AffineExpr position, llvm::ArrayRef<int64_t> shape) const;

private:
  struct Division {
    LinearForm quotient, remainder;
  };
  Division divide(const LinearForm &form, int64_t divisor) const;
  Division divideIrreducible(const LinearForm &form, int64_t divisor) const;
  bool rejoin(LinearForm &form) const;

  mlir::MLIRContext *context;
  llvm::SmallVector<int64_t> extents;
};

/// The value of `expr` at `point`.
int64_t evaluate(mlir::AffineExpr expr, llvm::ArrayRef<int64_t> point);

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_ANALYSIS_INDEXSPACE_H
