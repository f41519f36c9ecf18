//===- Weights.cpp - Constants that are stored in compressed form ---------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Graph.h"

#include "carina/Formats/TFLiteStorage.h"
#include "carina/Support/InputLimits.h"

#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::tflite;
using llvm::Error;
using llvm::Expected;

/// Each block of the last axis has a scale, in a tensor of their own.
static Expected<std::vector<uint8_t>>
scaleBlocks(const GraphTensor &weights, const BlockwiseQuantization &blocks,
            const GraphTensor *scales) {
  int64_t size = blocks.block_size(), count = llvm::product_of(weights.shape);
  if (size < 1 || weights.shape.empty() || weights.shape.back() % size ||
      !scales || !scales->isConstant() ||
      llvm::product_of(scales->shape) != count / size)
    return makeError("its blockwise quantisation has no float scale for each "
                     "block of {0} along its last axis",
                     size);
  std::vector<float> factors = scales->readFloats();
  std::vector<uint8_t> bytes(count * sizeof(float));
  for (auto [index, stored] : llvm::enumerate(weights.data))
    llvm::support::endian::write32le(
        &bytes[index * sizeof(float)],
        llvm::bit_cast<uint32_t>(factors[index / size] *
                                 static_cast<int8_t>(stored)));
  return bytes;
}

Error Graph::decode(GraphTensor &tensor, const tflite::Tensor &entry) {
  const BlockwiseQuantization *blocks =
      entry.quantization()
          ? entry.quantization()->details_as_BlockwiseQuantization()
          : nullptr;
  bool isInt4 = entry.type() == TensorType::INT4;
  if (!isInt4 && !blocks && !entry.sparsity())
    return Error::success();
  if (blocks && (tensor.type != ElementType::Int8 || !tensor.isConstant() ||
                 entry.sparsity() || blocks->zero_points() != kLeftOut))
    return makeUnsupported("tensor {0} has blockwise quantisation, which is "
                           "supported only for dense int4 and int8 constants "
                           "without zero points",
                           tensor.label);
  if (isInt4 && (!tensor.isConstant() || entry.sparsity()))
    return makeUnsupported("tensor {0} is int4, which is supported only for "
                           "dense constants",
                           tensor.label);
  tensor.isDecoded = true;
  GraphTensor stored = tensor;
  if (blocks)
    static_cast<TensorInfo &>(tensor) = {tensor.name, ElementType::Float32,
                                         tensor.shape};
  tensor.data = store->decoded.lookup(&entry);
  if (tensor.isConstant())
    return Error::success();
  store->decodedBytes += getByteSize(tensor);
  if (Error error = checkExpansion(store->decodedBytes, file.size()))
    return error;

  int64_t count = llvm::product_of(tensor.shape);
  Expected<std::vector<uint8_t>> bytes =
      entry.sparsity() ? densify(*entry.sparsity(), stored, stored.data)
      : isInt4         ? unpackInt4(stored.data, count)
                       : stored.data.vec();
  if (bytes && blocks && std::ssize(*bytes) == count) {
    // Only floats are read, so scales cannot lead back to their weights.
    const tflite::Tensor *scales = findEntry(blocks->scales());
    bool areFloats = scales && (scales->type() == TensorType::FLOAT16 ||
                                scales->type() == TensorType::FLOAT32);
    stored.data = *bytes;
    bytes = scaleBlocks(stored, *blocks,
                        areFloats ? findTensor(blocks->scales()) : nullptr);
  }
  if (!bytes) {
    store->decodedBytes -= getByteSize(tensor);
    return makeError("tensor {0}: {1}", tensor.label,
                     toString(bytes.takeError()));
  }
  tensor.data = store->decoded[&entry] = keep(*bytes);
  return Error::success();
}
