//===- ModelInterface.h - Inputs and outputs in the IR ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Names and quantisation are no part of TOSA. They travel as argument and
// result attributes of the entry function, which upstream tools leave alone.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_MODEL_MODELINTERFACE_H
#define CARINA_DIALECT_MODEL_MODELINTERFACE_H

#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Support/TensorInfo.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace carina {

/// The shape that a user gives an input of a model.
struct InputShape {
  /// Its name, in the graph or in the signature. If empty, the shape is for the
  /// input that has the same position.
  std::string name;
  std::vector<int64_t> shape;
};

/// The first entry, or else a private `@main`. Emits an error if there is none.
mlir::FailureOr<mlir::func::FuncOp> getEntryFunction(mlir::ModuleOp module);

/// The attributes that record whatever of `info` a tensor type does not.
mlir::DictionaryAttr getInterfaceAttrs(mlir::MLIRContext *context,
                                       const TensorInfo &info);

/// Describes an argument or result. `attrs` may be null, and `defaultName` is
/// used if they hold no name. Emits an error if the type is not supported, or
/// does not fit the attributes, which must be verified.
mlir::FailureOr<TensorInfo> getTensorInfo(mlir::Location loc,
                                          mlir::ShapedType type,
                                          mlir::DictionaryAttr attrs,
                                          const llvm::Twine &defaultName);

/// What a function's arguments and results are to the application.
struct ModelInterface {
  std::vector<TensorInfo> inputs, outputs;
  /// The last arguments, whose next values are the last results.
  std::vector<TensorInfo> state;
};

/// Emits an error if the attributes do not fit the types, or state does not
/// pair up.
mlir::FailureOr<ModelInterface> getModelInterface(mlir::func::FuncOp function);

} // namespace carina

#endif // CARINA_DIALECT_MODEL_MODELINTERFACE_H
