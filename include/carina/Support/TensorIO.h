//===- TensorIO.h - Tensors on the command line -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TENSORIO_H
#define CARINA_SUPPORT_TENSORIO_H

#include "carina/Support/TensorInfo.h"

#include "llvm/Support/raw_ostream.h"

namespace carina {

/// The same seed gives the same inputs on every machine.
std::vector<Tensor> makeInputs(llvm::ArrayRef<TensorInfo> infos, uint64_t seed);

/// Reads the .npy files that `--input` names for `model`, and checks them.
llvm::Expected<std::vector<Tensor>>
readInputs(llvm::StringRef model, llvm::ArrayRef<TensorInfo> infos,
           llvm::ArrayRef<std::string> paths);

/// Reads a .npy file that must have the given type and shape.
llvm::Expected<Tensor> readTensor(llvm::StringRef path, const TensorInfo &info);

/// "DIRECTORY/output_0.npy", and so on.
std::string getOutputPath(llvm::StringRef directory, size_t index);

llvm::Error writeOutputs(llvm::StringRef directory,
                         llvm::ArrayRef<Tensor> outputs);

/// The value of an element, as text.
std::string formatElement(const Tensor &tensor, int64_t index);

/// A line for each tensor, with its name, type and first values.
void printTensors(llvm::raw_ostream &os, llvm::ArrayRef<TensorInfo> infos,
                  llvm::ArrayRef<Tensor> tensors);

} // namespace carina

#endif // CARINA_SUPPORT_TENSORIO_H
