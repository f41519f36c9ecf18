//===- TensorIO.cpp - Tensors on the command line -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/TensorIO.h"

#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Half.h"
#include "carina/Support/Names.h"
#include "carina/Support/Npy.h"
#include "carina/Support/Npz.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"

using namespace carina;
using namespace llvm;

std::vector<Tensor> carina::makeInputs(ArrayRef<TensorInfo> infos,
                                       uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Tensor> values;
  values.reserve(infos.size());
  // Noise over the whole range saturates some models, so vary its strength.
  for (const TensorInfo &info : infos)
    values.push_back(makeRandomTensor(info, /*narrowing=*/seed % 4, random));
  return values;
}

static Expected<Tensor> parseTensor(ArrayRef<uint8_t> npy, const Twine &source,
                                    const TensorInfo &info) {
  auto tensor =
      readNpy(npy, /*narrowsDoubles=*/info.type == ElementType::Float32);
  if (Error error = tensor ? checkMatches(*tensor, info) : tensor.takeError())
    return makeError("{0}: {1}", source.str(), toString(std::move(error)));
  return tensor;
}

Expected<Tensor> carina::readTensor(StringRef path, const TensorInfo &info) {
  auto bytes = readFile(path);
  if (!bytes)
    return bytes.takeError();
  return parseTensor(*bytes, path, info);
}

/// Appends the inputs of `infos`, whose first has the number `inputs.size()`.
static Error readArchive(ArrayRef<uint8_t> file, StringRef path,
                         ArrayRef<TensorInfo> infos,
                         std::vector<Tensor> &inputs) {
  auto arrays = readNpz(file);
  if (!arrays)
    return makeError("{0}: {1}", path, toString(arrays.takeError()));
  auto keys = to_vector(arrays->keys());
  sort(keys);
  for (auto [position, info] : enumerate(infos)) {
    // numpy.savez numbers the arrays that it is given without a name.
    SmallVector<std::string> names = {info.signatureName, info.name,
                                      "input_" + utostr(inputs.size()),
                                      "arr_" + utostr(position)};
    if (keys.size() == 1 && infos.size() == 1)
      names.push_back(keys.front().str());
    auto *name = find_if(names, [&](StringRef key) {
      return !key.empty() && arrays->contains(key);
    });
    if (name == names.end())
      return makeError("{0} has no array '{1}' or '{2}'; it has '{3}'", path,
                       info.name, names[3], join(keys, "', '"));
    if (Error error = parseTensor(arrays->at(*name), path + ": " + *name, info)
                          .moveInto(inputs.emplace_back()))
      return error;
  }
  return Error::success();
}

Expected<std::vector<Tensor>> carina::readInputs(StringRef model,
                                                 ArrayRef<TensorInfo> infos,
                                                 ArrayRef<std::string> paths) {
  auto refuseCount = [&] {
    return makeError("{0} needs {1} '--input', but {2} are given; '--seed N' "
                     "makes random ones",
                     model, infos.size(), paths.size());
  };
  if (paths.size() != infos.size() && (paths.size() != 1 || infos.empty()))
    return refuseCount();
  std::vector<Tensor> inputs;
  for (auto [position, path] : enumerate(paths)) {
    auto bytes = readFile(path);
    if (!bytes)
      return bytes.takeError();
    ArrayRef<TensorInfo> held =
        paths.size() == 1 ? infos : infos.slice(position, 1);
    if (!isNpz(*bytes) && held.size() > 1)
      return refuseCount();
    if (Error error = isNpz(*bytes) ? readArchive(*bytes, path, held, inputs)
                                    : parseTensor(*bytes, path, held.front())
                                          .moveInto(inputs.emplace_back()))
      return error;
  }
  return inputs;
}

std::string carina::getOutputPath(StringRef directory, size_t index) {
  return formatv("{0}/output_{1}.npy", directory, index);
}

/// An array that holds `result` already is not lost, whoever wrote it.
static bool mayReplace(const Tensor *result, StringRef earlier) {
  return isMarkedNpy(earlier) ||
         expectedToOptional(readNpy(arrayRefFromStringRef(earlier))) == *result;
}

Error carina::writeOutputs(StringRef directory, ArrayRef<Tensor> outputs,
                           ArrayRef<StringRef> inputs,
                           ArrayRef<OutputFile> others) {
  if (std::error_code code = sys::fs::create_directories(directory))
    return makeError("cannot create '{0}': {1}", directory, code.message());
  auto contents = map_to_vector(outputs, writeMarkedNpy);
  std::vector<OutputFile> files = others;
  for (auto [index, bytes] : enumerate(contents))
    files.push_back({getOutputPath(directory, index), bytes,
                     std::bind_front(mayReplace, &outputs[index])});
  return writeFiles(files, inputs);
}

std::vector<TensorInfo> carina::addStepAxis(ArrayRef<TensorInfo> infos,
                                            int64_t steps) {
  std::vector<TensorInfo> result = infos;
  for (TensorInfo &info : result)
    info.shape.insert(info.shape.begin(), steps);
  return result;
}

std::vector<Tensor> carina::getStep(ArrayRef<Tensor> tensors, int64_t step) {
  std::vector<Tensor> entries;
  for (const Tensor &tensor : tensors) {
    size_t bytes = tensor.bytes.size() / tensor.shape.front();
    entries.push_back({tensor.type, ArrayRef(tensor.shape).drop_front(),
                       ArrayRef(tensor.bytes).slice(step * bytes, bytes)});
  }
  return entries;
}

void carina::appendStep(std::vector<Tensor> &tensors, ArrayRef<Tensor> step) {
  tensors.resize(step.size());
  for (auto [tensor, entry] : zip(tensors, step)) {
    if (tensor.shape.empty()) {
      tensor = {entry.type, {0}};
      append_range(tensor.shape, entry.shape);
    }
    ++tensor.shape.front();
    append_range(tensor.bytes, entry.bytes);
  }
}

static float getFloat(const Tensor &tensor, int64_t index) {
  if (tensor.type == ElementType::Float16)
    return decodeHalf(support::endian::read16le(&tensor.bytes[index * 2]));
  return bit_cast<float>(
      support::endian::read32le(&tensor.bytes[index * sizeof(float)]));
}

std::vector<int64_t> carina::findDifferences(const Tensor &actual,
                                             const Tensor &expected,
                                             std::optional<double> tolerance) {
  int64_t bytes = getElementBytes(actual.type),
          count = std::ssize(actual.bytes) / bytes;
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < count; ++i)
    if (ArrayRef(actual.bytes).slice(i * bytes, bytes) !=
        ArrayRef(expected.bytes).slice(i * bytes, bytes))
      indices.push_back(i);
  if (!tolerance || !isFloat(actual.type))
    return indices;
  float largest = 0;
  for (int64_t i = 0; i < count; ++i)
    if (float value = getFloat(expected, i); std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  erase_if(indices, [&](int64_t i) {
    float own = getFloat(actual, i), other = getFloat(expected, i);
    return std::abs(own - other) <= *tolerance * largest ||
           (std::isnan(own) && std::isnan(other));
  });
  return indices;
}

static int64_t getInteger(const Tensor &tensor, int64_t index) {
  DataExtractor data(tensor.bytes, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  int64_t bytes = getElementBytes(tensor.type);
  uint64_t offset = index * bytes;
  return tensor.type == ElementType::UInt8 ? data.getU8(&offset)
                                           : data.getSigned(&offset, bytes);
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

void carina::printTensors(raw_ostream &os, ArrayRef<TensorInfo> infos,
                          ArrayRef<Tensor> tensors) {
  constexpr int64_t maxShown = 12;
  for (auto [info, tensor] : zip(infos, tensors)) {
    int64_t count = tensor.bytes.size() / getElementBytes(tensor.type);
    os << makePrintable(info.name) << ": "
       << formatType(tensor.type, tensor.shape) << " =";
    for (int64_t index = 0; index < std::min(count, maxShown); ++index)
      os << " " << formatElement(tensor, index);
    os << (count > maxShown ? " ...\n" : "\n");
  }
}
