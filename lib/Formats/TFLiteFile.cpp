//===- TFLiteFile.cpp - Checked access to a .tflite -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/TFLiteFile.h"

#include "carina/Formats/TFLiteStorage.h"
#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Expected;
using llvm::StringRef;

static constexpr std::pair<ElementType, tflite::TensorType> kTypes[] = {
    {ElementType::Bool, tflite::TensorType::BOOL},
    {ElementType::Int8, tflite::TensorType::INT8},
    {ElementType::UInt8, tflite::TensorType::UINT8},
    {ElementType::Int16, tflite::TensorType::INT16},
    {ElementType::Int32, tflite::TensorType::INT32},
    {ElementType::Int64, tflite::TensorType::INT64},
    {ElementType::Float32, tflite::TensorType::FLOAT32},
    {ElementType::Float16, tflite::TensorType::FLOAT16}};

bool tflite::hasIdentifier(ArrayRef<uint8_t> file) {
  constexpr size_t headerBytes = 8;
  return file.size() >= headerBytes && ModelBufferHasIdentifier(file.data());
}

/// Any number of tensors and operators may point to one long name or list.
static int64_t countUnsharedBytes(const tflite::Model &model) {
  using tflite::getSize;
  int64_t bytes = 0;
  for (const tflite::SubGraph *graph : *model.subgraphs()) {
    for (const auto *tensor :
         tflite::toVector<const tflite::Tensor *>(graph->tensors())) {
      bytes += getSize(tensor->name()) + 8 * getSize(tensor->shape());
      if (const auto *quantization = tensor->quantization())
        bytes += 4 * getSize(quantization->scale()) +
                 8 * getSize(quantization->zero_point());
    }
    for (const auto *op :
         tflite::toVector<const tflite::Operator *>(graph->operators()))
      bytes += 8 * (getSize(op->inputs()) + getSize(op->outputs())) +
               getSize(op->custom_options());
  }
  return bytes;
}

/// The verifier aligns only a list's length, which takes 4 bytes.
static bool areZeroPointsAligned(ArrayRef<uint8_t> file) {
  using namespace tflite;
  for (const auto *graph :
       toVector<const SubGraph *>(GetModel(file.data())->subgraphs()))
    for (const auto *tensor :
         toVector<const tflite::Tensor *>(graph->tensors())) {
      const auto *list = tensor->quantization()
                             ? tensor->quantization()->zero_point()
                             : nullptr;
      if (getSize(list) != 0 && (list->Data() - file.data()) % sizeof(int64_t))
        return false;
    }
  return true;
}

Expected<const tflite::Model *> tflite::readModel(ArrayRef<uint8_t> file) {
  if (!hasIdentifier(file))
    return makeError("not a TFLite file: the identifier 'TFL3' is missing");
  if (llvm::Error error = checkFileSize(file.size()))
    return error;
  flatbuffers::Verifier verifier(
      file.data(),
      std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
      kMaxNesting, getMaxTables(file.size()));
  if (!VerifyModelBuffer(verifier) || !areZeroPointsAligned(file))
    return makeError("the TFLite file is truncated or damaged: its {0} bytes "
                     "are not a valid flatbuffer",
                     file.size());
  const Model *model = GetModel(file.data());
  if (model->version() != kSchemaVersion)
    return makeError("the TFLite file has format version {0}, expected {1}",
                     model->version(), kSchemaVersion);
  if (getSize(model->subgraphs()) == 0)
    return makeError("the model has no subgraph");
  if (llvm::Error error =
          checkExpansion(countUnsharedBytes(*model), file.size()))
    return error;
  return model;
}

StringRef tflite::toStringRef(const flatbuffers::String *string) {
  return string ? StringRef(string->c_str(), string->size()) : StringRef();
}

Expected<const tflite::OperatorCode *>
tflite::getOperatorCode(const Model &model, const Operator &op) {
  int64_t count = getSize(model.operator_codes());
  if (op.opcode_index() >= count)
    return makeError("operator code {0} does not exist: the model has {1}",
                     op.opcode_index(), count);
  return model.operator_codes()->Get(op.opcode_index());
}

tflite::BuiltinOperator tflite::getBuiltinOperator(const OperatorCode &code) {
  return std::max(code.builtin_code(),
                  static_cast<BuiltinOperator>(code.deprecated_builtin_code()));
}

std::string tflite::getOperatorName(const OperatorCode &code) {
  BuiltinOperator builtin = getBuiltinOperator(code);
  StringRef name = builtin == BuiltinOperator::CUSTOM
                       ? toStringRef(code.custom_code())
                       : EnumNameBuiltinOperator(builtin);
  if (name.empty())
    return llvm::formatv("BUILTIN_{0}", static_cast<int>(builtin));
  return name.str();
}

bool tflite::mayCallSubgraphs(BuiltinOperator code) {
  using enum BuiltinOperator;
  return code >= STABLEHLO_LOGISTIC ||
         llvm::is_contained({CALL, CALL_ONCE, CUSTOM, DELEGATE, IF, WHILE},
                            code);
}

std::optional<int32_t> tflite::findSharedVariable(const Model &model,
                                                  const Operator &op) {
  const SubGraph &graph = *model.subgraphs()->Get(0);
  for (int32_t index : toVector<int32_t>(op.inputs())) {
    if (index < 0 || index >= getSize(graph.tensors()) ||
        !graph.tensors()->Get(index)->is_variable())
      continue;
    auto count = [&](const flatbuffers::Vector<int32_t> *list) {
      return list ? std::count(list->begin(), list->end(), index) : 0;
    };
    int64_t uses = count(graph.inputs()) + count(graph.outputs());
    for (const Operator *other : *graph.operators())
      uses += count(other->inputs()) + count(other->outputs());
    if (uses > 1)
      return index;
  }
  return std::nullopt;
}

Expected<ArrayRef<uint8_t>> tflite::getBufferData(ArrayRef<uint8_t> file,
                                                  const Model &model,
                                                  uint32_t index) {
  int64_t count = getSize(model.buffers());
  // Index 0 means "no data", even in a model that has no buffers at all.
  if (index == 0 && count == 0)
    return ArrayRef<uint8_t>();
  if (index >= count)
    return makeError("buffer {0} does not exist: the model has {1}", index,
                     count);
  const Buffer &buffer = *model.buffers()->Get(index);
  if (buffer.offset() <= 1)
    return buffer.data()
               ? ArrayRef(buffer.data()->data(), buffer.data()->size())
               : ArrayRef<uint8_t>();
  if (buffer.offset() > file.size() ||
      buffer.size() > file.size() - buffer.offset())
    return makeError("buffer {0} has {1} bytes at offset {2}, but the file "
                     "ends at {3}",
                     index, buffer.size(), buffer.offset(), file.size());
  return file.slice(buffer.offset(), buffer.size());
}

static llvm::Error checkSignature(const tflite::Model &model,
                                  const tflite::SignatureDef &signature) {
  using namespace tflite;
  StringRef key = toStringRef(signature.signature_key());
  if (signature.subgraph_index() >= getSize(model.subgraphs()))
    return makeError("signature '{0}': subgraph {1} does not exist", key,
                     signature.subgraph_index());
  int64_t count =
      getSize(model.subgraphs()->Get(signature.subgraph_index())->tensors());
  for (const auto *entries : {signature.inputs(), signature.outputs()})
    for (const auto *entry : toVector<const TensorMap *>(entries))
      if (entry->tensor_index() >= count)
        return makeError(
            "signature '{0}': tensor {1} does not exist: the model has {2}",
            key, entry->tensor_index(), count);
  return llvm::Error::success();
}

llvm::Error tflite::checkSurroundings(ArrayRef<uint8_t> file,
                                      const Model &model) {
  for (const auto *entry :
       toVector<const SignatureDef *>(model.signature_defs()))
    if (llvm::Error error = checkSignature(model, *entry))
      return error;
  for (const auto *entry : toVector<const Metadata *>(model.metadata()))
    if (llvm::Error error =
            getBufferData(file, model, entry->buffer()).takeError())
      return makeError("metadata '{0}': {1}", toStringRef(entry->name()),
                       toString(std::move(error)));
  return llvm::Error::success();
}

static const tflite::SignatureDef *findSignature(const tflite::Model &model) {
  if (model.signature_defs())
    for (const tflite::SignatureDef *signature : *model.signature_defs())
      if (signature->subgraph_index() == 0)
        return signature;
  return nullptr;
}

StringRef tflite::getSignatureKey(const Model &model) {
  const SignatureDef *signature = findSignature(model);
  return signature ? toStringRef(signature->signature_key()) : StringRef();
}

static StringRef getSignatureName(const tflite::Model &model, int64_t index) {
  const tflite::SignatureDef *signature = findSignature(model);
  if (!signature)
    return {};
  for (const auto *entries : {signature->inputs(), signature->outputs()})
    if (entries)
      for (const tflite::TensorMap *entry : *entries)
        if (entry->tensor_index() == index)
          return tflite::toStringRef(entry->name());
  return {};
}

static llvm::Error checkSize(const TensorInfo &info) {
  if (std::ssize(info.shape) > kMaxTensorRank)
    return makeError(
        "tensor '{0}' has {1} dimensions, but at most {2} are allowed",
        info.name, info.shape.size(), kMaxTensorRank);
  int64_t bytes = getElementBytes(info.type);
  for (int64_t size : info.shape) {
    if (size < 0)
      return makeError("tensor '{0}' has a dimension of size {1}", info.name,
                       size);
    bytes *= std::max<int64_t>(size, 1);
    if (bytes > kMaxTensorBytes)
      return makeError("tensor '{0}' of shape [{1}] takes 2 GiB or more",
                       info.name, llvm::iterator_range(info.shape));
  }
  return llvm::Error::success();
}

Expected<TensorInfo> tflite::getTensorInfo(const Model &model, int64_t index) {
  const auto *tensors = model.subgraphs()->Get(0)->tensors();
  if (index < 0 || index >= getSize(tensors))
    return makeError("tensor {0} does not exist: the model has {1}", index,
                     getSize(tensors));
  const Tensor &tensor = *tensors->Get(index);
  Expected<TensorInfo> info = describeTensor(tensor, tensor.type());
  if (info)
    info->signatureName = getSignatureName(model, index);
  return info;
}

Expected<TensorInfo> tflite::describeTensor(const Tensor &tensor,
                                            TensorType storage) {
  TensorInfo info;
  info.name = toStringRef(tensor.name());
  info.shape = toVector<int64_t>(tensor.shape());
  const auto *type = llvm::find_if(
      kTypes, [&](auto entry) { return entry.second == storage; });
  if (type == std::end(kTypes)) {
    StringRef name = EnumNameTensorType(tensor.type());
    return makeUnsupported(
        "tensor '{0}' has the unsupported type {1}", info.name,
        name.empty() ? std::to_string(int(tensor.type())) : name.lower());
  }
  info.type = type->first;
  if (llvm::Error error = checkSize(info))
    return error;

  const QuantizationParameters *quantization = tensor.quantization();
  if (!quantization || getSize(quantization->scale()) == 0)
    return info;
  info.scales = toVector<float>(quantization->scale());
  info.zeroPoints = toVector<int64_t>(quantization->zero_point());
  info.quantizedDimension = quantization->quantized_dimension();
  if (info.zeroPoints.size() != info.scales.size())
    return makeError("tensor '{0}' has {1} scales but {2} zero points",
                     info.name, info.scales.size(), info.zeroPoints.size());
  return info;
}

tflite::TensorType tflite::getTensorType(ElementType type) {
  return llvm::find_if(kTypes, [&](auto entry) { return entry.first == type; })
      ->second;
}
