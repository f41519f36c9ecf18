//===- Cut.h - A part of a TOSA model ---------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TOSA_CUT_H
#define CARINA_LIB_IMPORT_TOSA_CUT_H

#include "carina/Import/LoadModel.h"

namespace carina {

/// Leaves only a part of the first entry. A name is that of an argument or a
/// result, or else stands for the last operation whose location has it.
mlir::LogicalResult cutTosa(mlir::ModuleOp module, const ModelCut &cut);

} // namespace carina

#endif // CARINA_LIB_IMPORT_TOSA_CUT_H
