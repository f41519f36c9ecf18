//===- Seams.h - Comparing models at their CPU operators --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A compiled file and its source share their CPU operators. What such an
// operator reads becomes a further output of both. If it cannot be run, what it
// writes becomes a further input of both, so that the NPU parts behind it are
// checked too.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_SEAMS_H
#define CARINA_DRIVER_SEAMS_H

#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Formats/CompiledFile.h"
#include "carina/Formats/TFLiteFile.h"

namespace carina {

struct Seam {
  struct Port {
    /// Among the operator's inputs or outputs in the TFLite file.
    size_t position = 0;
    TensorInfo info;
    /// Among the tensors of the `FileOperator`, unless it is a constant.
    std::optional<size_t> slot;
    std::vector<uint8_t> constant;
    /// Whether an NPU part writes or reads it.
    bool touchesNpu = false;
  };

  /// The operator's position in the compiled file, and its name.
  size_t index = 0;
  std::string name;
  /// The names of its results or, if it has none, of its operands.
  std::vector<std::string> tensorNames;
  /// Why it cannot be run. If it can, the NPU's results are its only ports.
  std::optional<std::string> obstacle;
  std::vector<Port> operands, results;
  /// The data of each input, and a hash of each tensor's type and quantisation.
  /// They tell it from other operators of the same names.
  std::vector<llvm::ArrayRef<uint8_t>> data;
  std::vector<llvm::hash_code> traits;
};

/// Describes the CPU operator `index` of a file that was read from a .tflite.
Seam describeSeam(const CompiledFile &file, const tflite::Model &source,
                  size_t index, std::optional<std::string> obstacle);

/// A TFLite model without the operators that have an obstacle, and with the
/// ports of `seams` behind its own inputs and outputs. Its shapes are those
/// that follow from `shapes`. Reports a failure as an error of `context`.
mlir::FailureOr<std::vector<uint8_t>>
openAtSeams(llvm::ArrayRef<uint8_t> file, llvm::StringRef fileName,
            llvm::ArrayRef<Seam> seams, llvm::ArrayRef<InputShape> shapes,
            mlir::MLIRContext *context);

} // namespace carina

#endif // CARINA_DRIVER_SEAMS_H
