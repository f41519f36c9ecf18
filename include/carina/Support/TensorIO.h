//===- TensorIO.h - Tensors on the command line -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TENSORIO_H
#define CARINA_SUPPORT_TENSORIO_H

#include "carina/Support/FileSystem.h"
#include "carina/Support/Tensor.h"

namespace carina {

/// The same seed gives the same inputs on every machine.
std::vector<Tensor> makeInputs(std::span<const TensorInfo> infos,
                               uint64_t seed);

/// Reads the .npy files that `--input` names for `model`, and checks them.
Result<std::vector<Tensor>> readInputs(const std::string &model,
                                       std::span<const TensorInfo> infos,
                                       std::span<const std::string> paths);

/// Reads a .npy file that must have the given type and shape.
Result<Tensor> readTensor(const std::string &path, const TensorInfo &info);

/// "DIRECTORY/output_0.npy", and so on.
std::string getOutputPath(const std::string &directory, size_t index);

/// Writes them as `writeFiles` does, and `others` with them.
MaybeFailure writeOutputs(const std::string &directory,
                          std::span<const Tensor> outputs,
                          standalone::Paths inputs,
                          std::span<const OutputFile> others = {});

/// The most inferences that `--steps` may ask for.
constexpr unsigned kMaxSteps = 100'000;

/// The tensors with one more dimension in front, of size `steps`.
std::vector<TensorInfo> addStepAxis(std::span<const TensorInfo> infos,
                                    int64_t steps);

/// Of each tensor, the entry `step` of its first dimension.
std::vector<Tensor> getStep(std::span<const Tensor> tensors, int64_t step);

/// Adds an entry to the first dimension of each of `tensors`, which may be none
/// yet.
void appendStep(std::vector<Tensor> &tensors, std::span<const Tensor> step);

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
std::string formatTensors(std::span<const TensorInfo> infos,
                          std::span<const Tensor> tensors);

} // namespace carina

#endif // CARINA_SUPPORT_TENSORIO_H
