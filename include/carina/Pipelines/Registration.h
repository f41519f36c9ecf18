//===- Registration.h - All dialects and passes -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_PIPELINES_REGISTRATION_H
#define CARINA_PIPELINES_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace carina {

/// Carina's dialects, and those of upstream that its passes read.
void registerAllDialects(mlir::DialectRegistry &registry);

/// Carina's passes and pipelines.
void registerAllPasses();

} // namespace carina

#endif // CARINA_PIPELINES_REGISTRATION_H
