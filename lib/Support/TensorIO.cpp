//===- TensorIO.cpp - Tensors on the command line -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/TensorIO.h"

#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Half.h"
#include "carina/Support/Npy.h"

#include "llvm/Support/DataExtractor.h"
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

Expected<Tensor> carina::readTensor(StringRef path, const TensorInfo &info) {
  auto bytes = readFile(path);
  if (!bytes)
    return bytes.takeError();
  auto tensor = readNpy(*bytes);
  if (Error error = tensor ? checkMatches(*tensor, info) : tensor.takeError())
    return makeError("{0}: {1}", path, toString(std::move(error)));
  return tensor;
}

Expected<std::vector<Tensor>> carina::readInputs(StringRef model,
                                                 ArrayRef<TensorInfo> infos,
                                                 ArrayRef<std::string> paths) {
  if (paths.size() != infos.size())
    return makeError("{0} needs {1} '--input', but {2} are given; '--seed N' "
                     "makes random ones",
                     model, infos.size(), paths.size());
  std::vector<Tensor> inputs(infos.size());
  for (auto [path, info, input] : zip(paths, infos, inputs))
    if (Error error = readTensor(path, info).moveInto(input))
      return error;
  return inputs;
}

std::string carina::getOutputPath(StringRef directory, size_t index) {
  return formatv("{0}/output_{1}.npy", directory, index);
}

Error carina::writeOutputs(StringRef directory, ArrayRef<Tensor> outputs) {
  if (std::error_code code = sys::fs::create_directories(directory))
    return makeError("cannot create '{0}': {1}", directory, code.message());
  for (auto [index, output] : enumerate(outputs))
    if (Error error =
            writeFile(getOutputPath(directory, index), writeNpy(output)))
      return error;
  return Error::success();
}

std::string carina::formatElement(const Tensor &tensor, int64_t index) {
  DataExtractor data(tensor.bytes, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  int64_t bytes = getElementBytes(tensor.type);
  uint64_t offset = index * bytes;
  if (tensor.type == ElementType::Float32)
    return std::to_string(llvm::bit_cast<float>(data.getU32(&offset)));
  if (tensor.type == ElementType::Float16)
    return std::to_string(decodeHalf(data.getU16(&offset)));
  if (tensor.type == ElementType::UInt8)
    return std::to_string(data.getU8(&offset));
  return std::to_string(data.getSigned(&offset, bytes));
}

void carina::printTensors(raw_ostream &os, ArrayRef<TensorInfo> infos,
                          ArrayRef<Tensor> tensors) {
  constexpr int64_t maxShown = 12;
  for (auto [info, tensor] : zip(infos, tensors)) {
    int64_t count = tensor.bytes.size() / getElementBytes(tensor.type);
    os << info.name << ": " << formatType(tensor.type, tensor.shape) << " =";
    for (int64_t index = 0; index < std::min(count, maxShown); ++index)
      os << " " << formatElement(tensor, index);
    os << (count > maxShown ? " ...\n" : "\n");
  }
}
