//===- Locations.h - The user's operator at a location ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_UTILS_LOCATIONS_H
#define CARINA_DIALECT_UTILS_LOCATIONS_H

#include "mlir/IR/Location.h"

namespace carina {

/// How the innermost name in the location of a numbered operator starts.
constexpr llvm::StringLiteral kOperatorPrefix = "operator ";

/// The user's operator at a location of any model, as in
/// "operator 3 (CONV_2D 'relu')" or "conv2d at line 12".
std::string describeOrigin(mlir::Location loc);

/// The same for all operators that a location has fused, joined by " + ".
std::string describeOrigins(mlir::Location loc);

/// `loc`, with the operator's `kind` for `describeOrigin` if it has no name.
mlir::Location labelOrigin(mlir::Location loc, llvm::StringRef kind);

} // namespace carina

#endif // CARINA_DIALECT_UTILS_LOCATIONS_H
