//===- MissingOperators.h - One error for all that cannot be imported -*- C++
//-*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_MISSINGOPERATORS_H
#define CARINA_LIB_IMPORT_TFLITE_MISSINGOPERATORS_H

#include "carina/Dialect/Utils/ErrorCatcher.h"

namespace carina::tflite {

/// The import goes on after the first operator that it refuses, only to find
/// the others. So from then on no other message is shown.
class MissingOperators {
public:
  explicit MissingOperators(mlir::Location loc) : loc(loc) {}

  void add(std::string reason) {
    reasons.push_back(std::move(reason));
    if (!silence)
      silence.emplace(loc.getContext());
  }

  /// Emits the error if there is one, and else returns `result`.
  mlir::LogicalResult report(mlir::LogicalResult result) {
    silence.reset();
    if (reasons.empty())
      return result;
    mlir::InFlightDiagnostic error = mlir::emitError(loc, reasons.front());
    for (const std::string &reason : llvm::drop_begin(reasons))
      error.attachNote(loc) << "also " << reason;
    return error;
  }

private:
  mlir::Location loc;
  std::vector<std::string> reasons;
  std::optional<ErrorCatcher> silence;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_MISSINGOPERATORS_H
