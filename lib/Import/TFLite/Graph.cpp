//===- Graph.cpp - The tensors of a TFLite model --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Graph.h"

#include "carina/Dialect/Utils/Resources.h"
#include "carina/Formats/TFLiteStorage.h"
#include "carina/Support/Half.h"
#include "carina/Support/InputLimits.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/Endian.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using llvm::Error;
using llvm::Expected;

SmallVector<int64_t> GraphTensor::readIndices() const {
  using llvm::support::endian::read;
  constexpr auto little = llvm::endianness::little;
  SmallVector<int64_t> indices;
  for (size_t at = 0; at < data.size(); at += getElementBytes(type))
    indices.push_back(type == ElementType::Int64
                          ? read<int64_t>(&data[at], little)
                          : read<int32_t>(&data[at], little));
  return indices;
}

bool GraphTensor::isZero() const {
  return isConstant() && scales.size() <= 1 &&
         data == ArrayRef(makeInitialState(*this).bytes);
}

std::optional<int> GraphTensor::getScaleExponent() const {
  float exponent = std::log2(getScale());
  if (std::abs(exponent - std::round(exponent)) < 1e-3f)
    return std::lround(exponent);
  return std::nullopt;
}

int64_t GraphTensor::encode(double steps) const {
  if (std::isnan(steps))
    return getZeroPoint();
  return static_cast<int64_t>(
      std::clamp<double>(steps + getZeroPoint(), getMin(), getMax()));
}

std::vector<float> GraphTensor::readFloats() const {
  using namespace llvm::support::endian;
  std::vector<float> values(llvm::product_of(shape));
  int64_t inner =
      scales.size() > 1
          ? llvm::product_of(ArrayRef(shape).drop_front(quantizedDimension + 1))
          : 1;
  for (auto [index, value] : llvm::enumerate(values)) {
    const uint8_t *bytes = &data[index * getElementBytes(type)];
    if (type == ElementType::Float32) {
      value = llvm::bit_cast<float>(read32le(bytes));
    } else if (type == ElementType::Float16) {
      value = decodeHalf(read16le(bytes));
    } else {
      size_t channel = index / inner % scales.size();
      int64_t stored =
          type == ElementType::Int8 ? static_cast<int8_t>(*bytes) : *bytes;
      value =
          scales[channel] * static_cast<float>(stored - zeroPoints[channel]);
    }
  }
  return values;
}

std::string tflite::formatShape(ArrayRef<int64_t> shape) {
  return llvm::formatv("[{0}]", llvm::iterator_range(shape));
}

bool tflite::isValidShape(ElementType type, ArrayRef<int64_t> shape) {
  auto bytes = static_cast<double>(getElementBytes(type));
  for (int64_t size : shape)
    bytes *= static_cast<double>(std::max<int64_t>(size, 0));
  return bytes >= 1 && bytes <= kMaxTensorBytes;
}

std::vector<int32_t> tflite::getInputsAndOutputs(const Operator &op) {
  std::vector<int32_t> indices = toVector<int32_t>(op.inputs());
  llvm::append_range(indices, toVector<int32_t>(op.outputs()));
  return indices;
}

Value tflite::findSignedForm(Operation *op) {
  auto rescale = dyn_cast_if_present<tosa::RescaleOp>(op);
  return rescale && rescale.getOutputUnsigned() ? rescale.getInput() : nullptr;
}

std::optional<BuiltinOperator> tflite::findBuiltinOperator(const Model &model,
                                                           const Operator &op) {
  if (auto code = llvm::expectedToOptional(getOperatorCode(model, op)))
    return getBuiltinOperator(**code);
  return std::nullopt;
}

bool tflite::isCompiled(const Model &model) {
  return model.operator_codes() &&
         llvm::any_of(*model.operator_codes(), [](const OperatorCode *code) {
           return getOperatorName(*code) == "ethos-u";
         });
}

static Error checkQuantization(const GraphTensor &tensor) {
  int64_t count = std::ssize(tensor.scales), axis = tensor.quantizedDimension;
  if (count > 1 && (axis < 0 || axis >= tensor.getRank()))
    return makeError("tensor {0} of shape {1} is quantised along dimension "
                     "{2}, which it does not have",
                     tensor.label, formatShape(tensor.shape), axis);
  if (count > 1 && count != tensor.shape[axis])
    return makeError("tensor {0} has {1} scales for the {2} channels of "
                     "dimension {3}",
                     tensor.label, count, tensor.shape[axis], axis);
  return checkScalesAndZeroPoints(tensor, tensor.label);
}

static Error checkSupport(const GraphTensor &tensor,
                          const tflite::Tensor &entry) {
  if (entry.quantization() &&
      !llvm::is_contained({QuantizationDetails::NONE,
                           QuantizationDetails::BlockwiseQuantization},
                          entry.quantization()->details_type()))
    return makeUnsupported(
        "tensor {0} has custom quantisation, which is not supported",
        tensor.label);
  if (llvm::is_contained(tensor.shape, 0))
    return makeUnsupported("tensor {0} of shape {1} has no elements",
                           tensor.label, formatShape(tensor.shape));
  return Error::success();
}

static Error checkData(const GraphTensor &tensor) {
  int64_t bytes = llvm::product_of(tensor.shape) * getElementBytes(tensor.type);
  if (tensor.isConstant() && std::ssize(tensor.data) != bytes)
    return makeError("tensor {0} of shape {1} needs {2} bytes, but its buffer "
                     "has {3}",
                     tensor.label, formatShape(tensor.shape), bytes,
                     tensor.data.size());
  return Error::success();
}

Graph Graph::enter(const SubGraph &other) const {
  Graph inner(file, model, builder);
  inner.subgraph = &other;
  inner.store = store;
  return inner;
}

const tflite::Tensor *Graph::findEntry(int64_t index) const {
  return index >= 0 && index < getSize(subgraph->tensors())
             ? subgraph->tensors()->Get(index)
             : nullptr;
}

bool Graph::hasData(const tflite::Tensor &entry) const {
  auto data =
      llvm::expectedToOptional(getBufferData(file, model, entry.buffer()));
  return entry.sparsity() || (data && !data->empty());
}

Expected<GraphTensor> Graph::readTensor(int64_t index) {
  if (!findEntry(index))
    return makeError("tensor {0} does not exist: the model has {1}", index,
                     getSize(subgraph->tensors()));
  const Tensor &entry = *findEntry(index);
  bool isInt4 = entry.type() == TensorType::INT4;
  Expected<TensorInfo> info =
      subgraph == model.subgraphs()->Get(0) && !isInt4
          ? getTensorInfo(model, index)
          : describeTensor(entry, isInt4 ? TensorType::INT8 : entry.type());
  if (!info)
    return info.takeError();
  GraphTensor tensor{std::move(*info)};
  tensor.label = tensor.name.empty() ? "#" + std::to_string(index)
                                     : "'" + tensor.name + "'";
  // Old converters copied the dimension of the weights to their bias.
  if (tensor.getRank() == 1 || tensor.scales.size() == 1)
    tensor.quantizedDimension = 0;

  tensor.isVariable = entry.is_variable();
  tensor.buffer = entry.buffer();
  if (Error error =
          getBufferData(file, model, tensor.buffer).moveInto(tensor.data))
    return makeError("tensor {0}: {1}", tensor.label,
                     toString(std::move(error)));
  if (Error error = checkSupport(tensor, entry))
    return error;
  if (Error error = decode(tensor, entry))
    return error;
  if (Error error = checkData(tensor))
    return error;
  if (Error error = checkQuantization(tensor))
    return error;
  return tensor;
}

Expected<GraphTensor &> Graph::getTensor(int64_t index) {
  if (auto known = tensors.find(index); known != tensors.end())
    return known->second;
  Expected<GraphTensor> tensor = readTensor(index);
  if (!tensor)
    return tensor.takeError();
  return tensors[index] = std::move(*tensor);
}

GraphTensor *Graph::findTensor(int64_t index) {
  Expected<GraphTensor &> tensor = getTensor(index);
  if (tensor)
    return &*tensor;
  llvm::consumeError(tensor.takeError());
  return nullptr;
}

std::optional<TensorInfo> Graph::findIntermediate(const Operator &op,
                                                  size_t position) const {
  if (!op.intermediates() || position >= op.intermediates()->size())
    return std::nullopt;
  return llvm::expectedToOptional(
      getTensorInfo(model, op.intermediates()->Get(position)));
}

const GraphTensor &Graph::dequantize(const GraphTensor &constant) {
  auto &[tensor, values] = dequantized[&constant];
  if (values.empty()) {
    values = constant.readFloats();
    tensor = constant;
    tensor.type = ElementType::Float32;
    tensor.scales.clear();
    tensor.zeroPoints.clear();
    tensor.data = {reinterpret_cast<const uint8_t *>(values.data()),
                   values.size() * sizeof(float)};
  }
  return tensor;
}

RankedTensorType Graph::getType(const GraphTensor &tensor) {
  Type element = builder.getIntegerType(8 * getElementBytes(tensor.type));
  if (tensor.type == ElementType::Float32)
    element = builder.getF32Type();
  else if (tensor.type == ElementType::Float16)
    element = builder.getF16Type();
  else if (tensor.type == ElementType::Bool)
    element = builder.getI1Type();
  return RankedTensorType::get(tensor.shape, element);
}

Value Graph::getValue(const GraphTensor &tensor, ArrayRef<int64_t> shape) {
  if (!tensor.isConstant())
    return builder.reshape(tensor.value, shape);

  RankedTensorType type = getType(tensor).clone(shape);
  if (tensor.type == ElementType::Bool) {
    SmallVector<bool> values(tensor.data.begin(), tensor.data.end());
    return builder.constant(DenseElementsAttr::get(type, values));
  }
  ArrayRef bytes(reinterpret_cast<const char *>(tensor.data.data()),
                 tensor.data.size());
  if (type.getNumElements() <= kMaxInlineElements)
    return builder.constant(DenseElementsAttr::getFromRawBuffer(type, bytes));

  DenseResourceElementsAttr &first =
      resources[{tensor.data.data(), bytes.size()}];
  if (!first)
    first =
        createResource(type, "buffer_" + std::to_string(tensor.buffer), bytes);
  return builder.constant(
      DenseResourceElementsAttr::get(type, first.getRawHandle()));
}

Value Graph::getSignedValue(const GraphTensor &tensor,
                            ArrayRef<int64_t> shape) {
  if (!tensor.isUnsigned())
    return getValue(tensor, shape);
  if (!tensor.isConstant())
    return builder.reshape(builder.toSigned(tensor.value), shape);
  std::vector<uint8_t> &bytes =
      signedData[{tensor.data.data(), tensor.data.size()}];
  if (bytes.empty())
    for (uint8_t byte : tensor.data)
      bytes.push_back(byte ^ 0x80);
  GraphTensor shifted = tensor;
  shifted.data = bytes;
  return getValue(shifted, shape);
}

void Graph::setSignedValue(GraphTensor &tensor, Value value) {
  tensor.value = tensor.isUnsigned() ? builder.toUnsigned(value) : value;
}

ArrayRef<uint8_t> Graph::keep(ArrayRef<uint8_t> bytes) {
  auto *copy = static_cast<uint8_t *>(
      store->memory.Allocate(bytes.size(), alignof(int64_t)));
  return {copy, llvm::copy(bytes, copy)};
}

bool Graph::mayFold(int64_t elements) {
  constexpr int64_t mostElements = 1 << 24;
  // Shapes are always worth it.
  if (elements <= kMaxTensorRank)
    return true;
  if (elements > mostElements - store->foldedElements)
    return false;
  store->foldedElements += elements;
  return true;
}

Value Graph::findStateArgument(const GraphTensor &tensor) const {
  auto state = statesByTensor.find(&tensor);
  return state == statesByTensor.end() ? nullptr : state->second->argument;
}

State &Graph::getState(const GraphTensor &tensor) {
  State *&state = statesByTensor[&tensor];
  if (!state) {
    BlockArgument argument = builder.getBlock()->addArgument(
        getType(tensor), NameLoc::get(builder.getStringAttr(tensor.name)));
    state = &states.emplace_back(tensor, argument, argument);
  }
  return *state;
}
