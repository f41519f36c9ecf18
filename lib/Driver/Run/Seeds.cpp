//===- Seeds.cpp - Inputs for a comparison --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Seeds.h"

#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/TensorIO.h"

#include "llvm/Support/Endian.h"

using namespace carina;
using llvm::ArrayRef;

QuantizedInputs carina::findQuantizedInputs(ArrayRef<uint8_t> file) {
  QuantizedInputs quantized;
  auto model = llvm::expectedToOptional(tflite::readModel(file));
  if (!model)
    return quantized;
  const tflite::SubGraph &graph = *(*model)->subgraphs()->Get(0);
  auto inputs = tflite::toVector<int32_t>(graph.inputs());
  for (const auto *op :
       tflite::toVector<const tflite::Operator *>(graph.operators())) {
    auto code = llvm::expectedToOptional(getOperatorCode(**model, *op));
    if (!code ||
        getBuiltinOperator(**code) != tflite::BuiltinOperator::QUANTIZE ||
        tflite::getSize(op->inputs()) != 1 ||
        tflite::getSize(op->outputs()) != 1)
      continue;
    auto input = llvm::find(inputs, op->inputs()->Get(0));
    auto info =
        llvm::expectedToOptional(getTensorInfo(**model, op->outputs()->Get(0)));
    if (input != inputs.end() && info && info->scales.size() == 1)
      quantized.try_emplace(input - inputs.begin(), *info);
  }
  return quantized;
}

std::vector<Tensor> carina::makeSpanningInputs(ArrayRef<TensorInfo> infos,
                                               const QuantizedInputs &quantized,
                                               uint64_t seed) {
  std::vector<Tensor> inputs = makeInputs(infos, seed);
  for (auto [position, stored] : quantized) {
    Tensor &input = inputs[position];
    if (input.type != ElementType::Float32)
      continue;
    stored.shape = input.shape;
    // The noise from -1 to 1 becomes what QUANTIZE rounds away.
    std::vector<double> fractions = readElements(input);
    for (auto [index, steps] : llvm::enumerate(readElements(
             makeInputs({&stored, 1}, ~seed << 2 | seed % 4).front()))) {
      double real =
          stored.scales.front() *
          (steps - double(stored.zeroPoints.front()) + fractions[index] / 2);
      llvm::support::endian::write32le(&input.bytes[index * sizeof(float)],
                                       llvm::bit_cast<uint32_t>(float(real)));
    }
  }
  return inputs;
}

bool carina::narrowWideIntegers(llvm::MutableArrayRef<Tensor> inputs) {
  auto visit = [&](auto change) {
    for (Tensor &input : inputs) {
      if (input.type != ElementType::Int32 && input.type != ElementType::Int64)
        continue;
      int64_t bytes = getElementBytes(input.type);
      for (size_t at = 0; at < input.bytes.size(); at += bytes) {
        uint8_t *element = &input.bytes[at];
        int64_t value = change(
            bytes == 4 ? int32_t(llvm::support::endian::read32le(element))
                       : int64_t(llvm::support::endian::read64le(element)));
        for (int64_t byte = 0; byte < bytes; ++byte)
          element[byte] = value >> 8 * byte;
      }
    }
  };
  uint64_t magnitudes = 0;
  visit([&](int64_t value) {
    magnitudes |= value < 0 ? ~value | 1 : value;
    return value;
  });
  // Small numbers lose their signs too, so that they can serve as indices.
  int bits = llvm::bit_width(magnitudes);
  visit([&](int64_t value) {
    return bits > 32  ? value >> 32
           : bits > 8 ? value >> 2
                      : std::abs(value) / 2;
  });
  // A mask may choose between an index and one that is out of range.
  for (Tensor &input : inputs)
    if (input.type == ElementType::Bool && bits > 0 && bits <= 8)
      llvm::fill(input.bytes, 0);
  return bits > 0;
}

void carina::leanInputs(llvm::MutableArrayRef<Tensor> inputs, bool upward) {
  for (Tensor &input : inputs) {
    bool setsTopBit = upward == (input.type == ElementType::UInt8);
    auto bytes = size_t(getElementBytes(input.type));
    for (size_t at = bytes - 1; at < input.bytes.size(); at += bytes)
      input.bytes[at] =
          input.type == ElementType::Bool
              ? uint8_t(upward)
              : (input.bytes[at] & 0x7F) | (setsTopBit ? 0x80 : 0);
  }
}
