//===- TensorIO.h - Tensors on the command line -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TENSORIO_H
#define CARINA_SUPPORT_TENSORIO_H

#include "carina/Support/Files.h"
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

/// Writes them as `writeFiles` does, and `others` with them.
llvm::Error writeOutputs(llvm::StringRef directory,
                         llvm::ArrayRef<Tensor> outputs,
                         llvm::ArrayRef<llvm::StringRef> inputs,
                         llvm::ArrayRef<OutputFile> others = {});

/// The most inferences that `--steps` may ask for.
constexpr unsigned kMaxSteps = 100'000;

/// The tensors with one more dimension in front, of size `steps`.
std::vector<TensorInfo> addStepAxis(llvm::ArrayRef<TensorInfo> infos,
                                    int64_t steps);

/// Of each tensor, the entry `step` of its first dimension.
std::vector<Tensor> getStep(llvm::ArrayRef<Tensor> tensors, int64_t step);

/// Adds an entry to the first dimension of each of `tensors`, which may be none
/// yet.
void appendStep(std::vector<Tensor> &tensors, llvm::ArrayRef<Tensor> step);

/// The indices at which two tensors of one type and shape differ. Floats may be
/// off by `tolerance` times the largest magnitude that is expected.
std::vector<int64_t> findDifferences(const Tensor &actual,
                                     const Tensor &expected,
                                     std::optional<double> tolerance);

/// The values of all elements.
std::vector<double> readElements(const Tensor &tensor);

/// The value of an element, as text.
std::string formatElement(const Tensor &tensor, int64_t index);

/// A line for each tensor, with its name, type and first values.
void printTensors(llvm::raw_ostream &os, llvm::ArrayRef<TensorInfo> infos,
                  llvm::ArrayRef<Tensor> tensors);

} // namespace carina

#endif // CARINA_SUPPORT_TENSORIO_H
