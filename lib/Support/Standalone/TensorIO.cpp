//===- TensorIO.cpp - Tensors on the command line -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/TensorIO.h"

#include "carina/Support/Half.h"
#include "carina/Support/Npy.h"
#include "carina/Support/Npz.h"
#include "carina/Support/Printable.h"

#include <bit>
#include <filesystem>

using namespace carina;
using standalone::readFile;

std::vector<Tensor> carina::makeInputs(std::span<const TensorInfo> infos,
                                       uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Tensor> values;
  values.reserve(infos.size());
  // Noise over the whole range saturates some models, so vary its strength.
  for (const TensorInfo &info : infos)
    values.push_back(makeRandomTensor(info, /*narrowing=*/seed % 4, random));
  return values;
}

static Result<Tensor> parseTensor(ByteSpan npy, const std::string &source,
                                  const TensorInfo &info) {
  auto tensor =
      readNpy(npy, /*narrowsDoubles=*/info.type == ElementType::Float32);
  if (MaybeFailure failure =
          tensor ? findMismatch(*tensor, info) : tensor.getFailure())
    return Failure::because(source, ": ", failure->message);
  return tensor;
}

Result<Tensor> carina::readTensor(const std::string &path,
                                  const TensorInfo &info) {
  auto bytes = readFile(path);
  return bytes ? parseTensor(*bytes, path, info) : bytes.getFailure();
}

/// Appends the inputs of `infos`, whose first has the number `inputs.size()`.
static MaybeFailure readArchive(ByteSpan file, const std::string &path,
                                std::span<const TensorInfo> infos,
                                std::vector<Tensor> &inputs) {
  auto arrays = readNpz(file);
  if (!arrays)
    return Failure::because(path, ": ", arrays.getFailure().message);
  std::vector<std::string> keys;
  for (const auto &[key, array] : *arrays)
    keys.push_back(key);
  for (size_t position = 0; const TensorInfo &info : infos) {
    // numpy.savez numbers the arrays that it is given without a name.
    std::vector names = {info.signatureName, info.name,
                         concatenate("input_", inputs.size()),
                         concatenate("arr_", position++)};
    if (keys.size() == 1 && infos.size() == 1)
      names.push_back(keys.front());
    auto name = std::ranges::find_if(names, [&](const std::string &key) {
      return !key.empty() && arrays->contains(key);
    });
    if (name == names.end())
      return Failure::because(path, " has no array '", info.name, "' or '",
                              names[3], "'; it has '", joinAll(keys, "', '"),
                              "'");
    if (auto failure = parseTensor(arrays->at(*name), path + ": " + *name, info)
                           .moveInto(inputs.emplace_back()))
      return failure;
  }
  return std::nullopt;
}

Result<std::vector<Tensor>>
carina::readInputs(const std::string &model, std::span<const TensorInfo> infos,
                   std::span<const std::string> paths) {
  auto refuseCount = [&] {
    return Failure::because(model, " needs ", infos.size(), " '--input', but ",
                            paths.size(),
                            " are given; '--seed N' makes random ones");
  };
  if (paths.size() != infos.size() && (paths.size() != 1 || infos.empty()))
    return refuseCount();
  std::vector<Tensor> inputs;
  for (const std::string &path : paths) {
    auto bytes = readFile(path);
    if (!bytes)
      return bytes.getFailure();
    std::span held =
        paths.size() == 1 ? infos : infos.subspan(inputs.size(), 1);
    if (!isNpz(*bytes) && held.size() > 1)
      return refuseCount();
    if (auto failure = isNpz(*bytes) ? readArchive(*bytes, path, held, inputs)
                                     : parseTensor(*bytes, path, held.front())
                                           .moveInto(inputs.emplace_back()))
      return *failure;
  }
  return inputs;
}

std::string carina::getOutputPath(const std::string &directory, size_t index) {
  return concatenate(directory, "/output_", index, ".npy");
}

/// An array that holds `result` already is not lost, whoever wrote it.
static bool mayReplace(const Tensor *result, std::string_view earlier) {
  if (isMarkedNpy(earlier))
    return true;
  auto array = readNpy(asBytes(earlier));
  return array && *array == *result;
}

MaybeFailure carina::writeOutputs(const std::string &directory,
                                  std::span<const Tensor> outputs,
                                  standalone::Paths inputs,
                                  std::span<const OutputFile> others) {
  std::error_code code;
  if (std::filesystem::create_directories(directory, code); code)
    return Failure::because("cannot create '", directory,
                            "': ", code.message());
  std::vector<std::vector<uint8_t>> contents(outputs.size());
  std::vector<OutputFile> files(others.begin(), others.end());
  for (size_t index = 0; index < outputs.size(); ++index) {
    contents[index] = writeMarkedNpy(outputs[index]);
    files.push_back({getOutputPath(directory, index), contents[index],
                     std::bind_front(mayReplace, &outputs[index])});
  }
  return standalone::writeFiles(files, inputs);
}

std::vector<TensorInfo> carina::addStepAxis(std::span<const TensorInfo> infos,
                                            int64_t steps) {
  std::vector<TensorInfo> result(infos.begin(), infos.end());
  for (TensorInfo &info : result)
    info.shape.insert(info.shape.begin(), steps);
  return result;
}

std::vector<Tensor> carina::getStep(std::span<const Tensor> tensors,
                                    int64_t step) {
  std::vector<Tensor> entries;
  for (const Tensor &tensor : tensors) {
    int64_t bytes = std::ssize(tensor.bytes) / tensor.shape.front();
    auto first = tensor.bytes.begin() + step * bytes;
    entries.push_back({tensor.type,
                       {tensor.shape.begin() + 1, tensor.shape.end()},
                       {first, first + bytes}});
  }
  return entries;
}

void carina::appendStep(std::vector<Tensor> &tensors,
                        std::span<const Tensor> step) {
  tensors.resize(step.size());
  for (auto next = tensors.begin(); const Tensor &entry : step) {
    Tensor &tensor = *next++;
    if (tensor.shape.empty()) {
      tensor = {entry.type, entry.shape};
      tensor.shape.insert(tensor.shape.begin(), 0);
    }
    ++tensor.shape.front();
    appendBytes(tensor.bytes, entry.bytes);
  }
}

static uint64_t getBits(const Tensor &tensor, int64_t index) {
  int64_t bytes = getElementBytes(tensor.type);
  return readLittleEndian(ByteSpan(tensor.bytes).subspan(index * bytes, bytes));
}

static float getFloat(const Tensor &tensor, int64_t index) {
  auto bits = static_cast<uint32_t>(getBits(tensor, index));
  return tensor.type == ElementType::Float16 ? decodeHalf(bits)
                                             : std::bit_cast<float>(bits);
}

std::vector<int64_t> carina::findDifferences(const Tensor &actual,
                                             const Tensor &expected,
                                             std::optional<double> tolerance) {
  int64_t count = std::ssize(actual.bytes) / getElementBytes(actual.type);
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < count; ++i)
    if (getBits(actual, i) != getBits(expected, i))
      indices.push_back(i);
  if (!tolerance || !isFloat(actual.type))
    return indices;
  float largest = 0;
  for (int64_t i = 0; i < count; ++i)
    if (float value = getFloat(expected, i); std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  std::erase_if(indices, [&](int64_t i) {
    float own = getFloat(actual, i), other = getFloat(expected, i);
    return std::abs(own - other) <= *tolerance * largest ||
           (std::isnan(own) && std::isnan(other));
  });
  return indices;
}

static int64_t getInteger(const Tensor &tensor, int64_t index) {
  int64_t spare = tensor.type == ElementType::UInt8
                      ? 0
                      : 64 - 8 * getElementBytes(tensor.type);
  return static_cast<int64_t>(getBits(tensor, index) << spare) >> spare;
}

std::vector<double> carina::readElements(const Tensor &tensor) {
  std::vector<double> values(tensor.bytes.size() /
                             getElementBytes(tensor.type));
  for (int64_t index = 0; index < std::ssize(values); ++index)
    values[index] = isFloat(tensor.type) ? getFloat(tensor, index)
                                         : double(getInteger(tensor, index));
  return values;
}

std::string carina::formatElement(const Tensor &tensor, int64_t index) {
  return isFloat(tensor.type) ? std::to_string(getFloat(tensor, index))
                              : std::to_string(getInteger(tensor, index));
}

std::string carina::formatTensors(std::span<const TensorInfo> infos,
                                  std::span<const Tensor> tensors) {
  constexpr int64_t maxShown = 12;
  std::string text;
  for (size_t i = 0; i < std::min(infos.size(), tensors.size()); ++i) {
    const Tensor &tensor = tensors[i];
    int64_t count = std::ssize(tensor.bytes) / getElementBytes(tensor.type);
    text += concatenate(makePrintable(infos[i].name), ": ",
                        formatType(tensor.type, tensor.shape), " =");
    for (int64_t index = 0; index < std::min(count, maxShown); ++index)
      text += " " + formatElement(tensor, index);
    text += count > maxShown ? " ...\n" : "\n";
  }
  return text;
}
