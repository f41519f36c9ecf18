//===- TFLiteWriter.cpp - Builds a .tflite out of another -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "TFLiteWriter.h"

#include "EthosUContainer.h"
#include "OpaqueTable.h"
#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::tflite;
using flatbuffers::Offset;
using llvm::ArrayRef;
using llvm::Expected;
using llvm::StringRef;

template <typename T>
T ModelWriter::valueOr(Expected<T> value, T fallback) {
  if (value)
    return std::move(*value);
  std::string message = toString(value.takeError());
  if (firstError.empty())
    firstError = std::move(message);
  return fallback;
}

template <typename T>
static Expected<const T *> getEntry(const flatbuffers::Vector<Offset<T>> *list,
                                    int64_t index, StringRef kind) {
  if (index < 0 || index >= getSize(list))
    return makeError("{0} {1} does not exist: the model has {2}", kind, index,
                     getSize(list));
  return list->Get(index);
}

void tflite::describe(const TensorInfo &info, TensorT &tensor) {
  tensor.name = info.name;
  tensor.type = getTensorType(info.type);
  tensor.shape.assign(info.shape.begin(), info.shape.end());
  if (info.scales.empty())
    return;
  tensor.quantization = std::make_unique<QuantizationParametersT>();
  tensor.quantization->scale = info.scales;
  tensor.quantization->zero_point = info.zeroPoints;
  tensor.quantization->quantized_dimension = info.quantizedDimension;
}

std::vector<flatbuffers::voffset_t>
tflite::getCalleeFields(BuiltinOperator code) {
  using enum BuiltinOperator;
  auto field = flatbuffers::FieldIndexToOffset;
  switch (code) {
  case IF:
  case STABLEHLO_WHILE:
  case WHILE:
    return {field(0), field(1)};
  case CALL:
  case CALL_ONCE:
    return {field(0)};
  case STABLEHLO_COMPOSITE:
  case STABLEHLO_REDUCE:
    return {field(1)};
  case STABLEHLO_SORT:
    return {field(2)};
  case STABLEHLO_REDUCE_WINDOW:
    return {field(5)};
  case STABLEHLO_SCATTER:
    return {field(6)};
  default:
    return {};
  }
}

ModelWriter::ModelWriter(ArrayRef<uint8_t> file, const Model *source) {
  buffers.push_back(CreateBuffer(builder));
  setSource(file, source);
}

void ModelWriter::setSource(ArrayRef<uint8_t> newFile, const Model *newSource) {
  if (source == newSource)
    return;
  file = newFile;
  source = newSource;
  graph = source ? source->subgraphs()->Get(0) : nullptr;
  sourceData.clear();
  if (!source)
    return;
  for (const Buffer *buffer : toVector<const Buffer *>(source->buffers()))
    if (getSize(buffer->data()) != 0)
      sourceData.emplace_back(buffer->data()->data(), buffer->data()->size());
  llvm::sort(sourceData,
             [](auto lhs, auto rhs) { return lhs.data() < rhs.data(); });
}

uint32_t ModelWriter::addBuffer(ArrayRef<uint8_t> bytes) {
  if (bytes.empty())
    return 0;
  auto [entry, isNew] = bufferNumbers.try_emplace(bytes, buffers.size());
  if (isNew) {
    builder.ForceVectorAlignment(bytes.size(), 1, ethosu::kAlignment);
    buffers.push_back(CreateBuffer(
        builder, builder.CreateVector(bytes.data(), bytes.size())));
  }
  return entry->second;
}

uint32_t ModelWriter::copyBuffer(uint32_t index) {
  return addBuffer(valueOr(getBufferData(file, *source, index), {}));
}

int32_t ModelWriter::addTensor(const TensorT &tensor) {
  // `Pack` would leave out a shape without dimensions, which runtimes need.
  auto shape = builder.CreateVector(tensor.shape);
  auto name = builder.CreateSharedString(tensor.name);
  Offset<QuantizationParameters> quantization;
  if (tensor.quantization)
    quantization =
        QuantizationParameters::Pack(builder, tensor.quantization.get());
  Offset<SparsityParameters> sparsity;
  if (tensor.sparsity)
    sparsity = SparsityParameters::Pack(builder, tensor.sparsity.get());
  Offsets<VariantSubType> variants;
  for (const auto &variant : tensor.variant_tensors)
    variants.push_back(VariantSubType::Pack(builder, variant.get()));
  auto unlessEmpty = [&](const auto &list) {
    return list.empty() ? 0 : builder.CreateVector(list);
  };
  auto signature = unlessEmpty(tensor.shape_signature);
  tensors.push_back(CreateTensor(builder, shape, tensor.type, tensor.buffer,
                                 name, quantization, tensor.is_variable,
                                 sparsity, signature, tensor.has_rank,
                                 unlessEmpty(variants)));
  return tensors.size() - 1;
}

/// A file may give a union a type but no value, which `Pack` cannot take.
static void resetEmptyUnions(TensorT &tensor) {
  auto resetIfEmpty = [](auto &field) {
    if (!field.value)
      field.Reset();
  };
  if (tensor.quantization)
    resetIfEmpty(tensor.quantization->details);
  if (!tensor.sparsity)
    return;
  for (const auto &dimension : tensor.sparsity->dim_metadata) {
    resetIfEmpty(dimension->array_segments);
    resetIfEmpty(dimension->array_indices);
  }
}

std::unique_ptr<TensorT> ModelWriter::unpackTensor(int32_t index) {
  auto tensor = std::make_unique<TensorT>();
  if (const Tensor *entry =
          valueOr(getEntry(graph->tensors(), index, "tensor"), {})) {
    entry->UnPackTo(tensor.get());
    resetEmptyUnions(*tensor);
    tensor->buffer = copyBuffer(entry->buffer());
  }
  if (auto shape = shapes.find(index);
      graphs.empty() && shape != shapes.end()) {
    tensor->shape.assign(shape->second.begin(), shape->second.end());
    tensor->shape_signature.clear();
  }
  return tensor;
}

static BlockwiseQuantizationT *getBlockwise(TensorT &tensor) {
  return tensor.quantization
             ? tensor.quantization->details.AsBlockwiseQuantization()
             : nullptr;
}

std::vector<int32_t> ModelWriter::copyTensors(ArrayRef<int32_t> indices,
                                              TensorNumbers &numbers) {
  auto copyPlain = [&](int32_t index) {
    if (index != kLeftOut && !numbers.contains(index))
      numbers[index] = addTensor(*unpackTensor(index));
    return index == kLeftOut ? kLeftOut : numbers[index];
  };
  std::vector<int32_t> copies;
  for (int32_t index : indices) {
    if (index != kLeftOut && !numbers.contains(index)) {
      std::unique_ptr<TensorT> tensor = unpackTensor(index);
      if (BlockwiseQuantizationT *blocks = getBlockwise(*tensor)) {
        blocks->scales = copyPlain(blocks->scales);
        blocks->zero_points = copyPlain(blocks->zero_points);
      }
      numbers[index] = addTensor(*tensor);
    }
    copies.push_back(copyPlain(index));
  }
  return copies;
}

uint32_t ModelWriter::addCode(const OperatorCodeT &code) {
  auto getKey = [](const OperatorCodeT &entry) {
    return std::tie(entry.deprecated_builtin_code, entry.builtin_code,
                    entry.custom_code, entry.version);
  };
  for (auto [index, known] : llvm::enumerate(codes))
    if (getKey(known) == getKey(code))
      return index;
  codes.push_back(code);
  return codes.size() - 1;
}

void ModelWriter::addCustomOperator(StringRef name, ArrayRef<uint8_t> options,
                                    const std::vector<int32_t> &inputs,
                                    const std::vector<int32_t> &outputs) {
  OperatorCodeT code;
  code.builtin_code = BuiltinOperator::CUSTOM;
  code.deprecated_builtin_code = static_cast<int8_t>(BuiltinOperator::CUSTOM);
  code.custom_code = name;
  std::vector<uint8_t> bytes = options;
  operators.push_back(CreateOperatorDirect(builder, addCode(code), &inputs,
                                           &outputs, BuiltinOptions::NONE, 0,
                                           &bytes));
}

void ModelWriter::addOperator(BuiltinOperator code,
                              const std::vector<int32_t> &inputs,
                              const std::vector<int32_t> &outputs,
                              const BuiltinOptionsUnion &options) {
  callsGraphs |= mayCallSubgraphs(code);
  OperatorCodeT entry;
  entry.builtin_code = code;
  entry.deprecated_builtin_code = static_cast<int8_t>(
      std::min(code, BuiltinOperator::PLACEHOLDER_FOR_GREATER_OP_CODES));
  operators.push_back(CreateOperatorDirect(builder, addCode(entry), &inputs,
                                           &outputs, options.type,
                                           options.Pack(builder)));
}

Offset<void> ModelWriter::copyOptions(const void *table) {
  if (!table)
    return {};
  return valueOr(copyOpaqueTable(builder, file, table, sourceData), {});
}

ArrayRef<uint8_t> ModelWriter::getCustomOptions(const Operator &op) {
  uint64_t offset = op.large_custom_options_offset();
  uint64_t size = op.large_custom_options_size();
  if (offset > 1 && (offset > file.size() || size > file.size() - offset))
    return valueOr<ArrayRef<uint8_t>>(
        makeError("an operator's custom options lie beyond the file's end"),
        {});
  if (offset > 1)
    return file.slice(offset, size);
  if (const auto *options = op.custom_options())
    return {options->data(), options->size()};
  return {};
}

void ModelWriter::copyOperator(int64_t index, TensorNumbers &numbers) {
  const Operator *op =
      valueOr(getEntry(graph->operators(), index, "operator"), {});
  const OperatorCode *code =
      op ? valueOr(getOperatorCode(*source, *op), {}) : nullptr;
  if (!code)
    return;
  callsGraphs |= mayCallSubgraphs(getBuiltinOperator(*code));
  OperatorCodeT unpacked;
  code->UnPackTo(&unpacked);

  auto copyList = [&](const flatbuffers::Vector<int32_t> *list) {
    return builder.CreateVector(copyTensors(toVector<int32_t>(list), numbers));
  };
  auto inputs = copyList(op->inputs());
  auto outputs = copyList(op->outputs());
  auto intermediates = op->intermediates() ? copyList(op->intermediates()) : 0;
  auto mutated = op->mutating_variable_inputs()
                     ? builder.CreateVector(
                           toVector<uint8_t>(op->mutating_variable_inputs()))
                     : 0;
  Offset<flatbuffers::Vector<uint8_t>> custom;
  if (ArrayRef<uint8_t> bytes = getCustomOptions(*op); !bytes.empty()) {
    builder.ForceVectorAlignment(bytes.size(), 1, ethosu::kAlignment);
    custom = builder.CreateVector(bytes.data(), bytes.size());
  }
  Offset<void> options;
  if (const auto *handle = op->builtin_options_as_VarHandleOptions();
      handle && normalisesOptions)
    options =
        VarHandleOptions::Pack(
            builder, std::unique_ptr<VarHandleOptionsT>(handle->UnPack()).get())
            .Union();
  else if (!normalisesOptions ||
           getBuiltinOperator(*code) != BuiltinOperator::ASSIGN_VARIABLE)
    options = copyOptions(op->builtin_options());
  Offset<void> laterOptions = copyOptions(op->builtin_options_2());
  if (Offset<void> table = options.IsNull() ? laterOptions : options;
      callees.contains(index) && !table.IsNull())
    for (auto [field, callee] :
         llvm::zip(getCalleeFields(getBuiltinOperator(*code)), callees[index]))
      GetMutableTemporaryPointer(builder, Offset<flatbuffers::Table>(table.o))
          ->SetField(field, callee);
  operators.push_back(CreateOperator(
      builder, addCode(unpacked), inputs, outputs, op->builtin_options_type(),
      options, custom, op->custom_options_format(), mutated, intermediates,
      /*large_custom_options_offset=*/0, /*large_custom_options_size=*/0,
      op->builtin_options_2_type(), laterOptions, op->debug_metadata_index()));
}

void ModelWriter::finishGraph(const std::vector<int32_t> &inputs,
                              const std::vector<int32_t> &outputs,
                              const char *name) {
  if (!name)
    name = graph && graph->name() ? graph->name()->c_str() : "main";
  graphs.push_back(
      CreateSubGraphDirect(builder, &tensors, &inputs, &outputs, &operators,
                           name, graph ? graph->debug_metadata_index() : -1));
  numTensors += tensors.size();
  tensors.clear();
  operators.clear();
}

void ModelWriter::copyGraph(const SubGraph &other, Callees newCallees) {
  graph = &other;
  callees = std::move(newCallees);
  TensorNumbers numbers;
  for (int32_t index = 0; index < getSize(other.tensors()); ++index)
    numbers[index] = addTensor(*unpackTensor(index));
  for (int64_t index = 0; index < getSize(other.operators()); ++index)
    copyOperator(index, numbers);
  finishGraph(copyTensors(toVector<int32_t>(other.inputs()), numbers),
              copyTensors(toVector<int32_t>(other.outputs()), numbers));
}

void ModelWriter::copyOtherGraphs() {
  if (callsGraphs)
    for (const SubGraph *other : llvm::drop_begin(*source->subgraphs()))
      copyGraph(*other);
}

void ModelWriter::addMetadata(StringRef name, ArrayRef<uint8_t> bytes) {
  uint32_t buffer = addBuffer(bytes);
  metadata.push_back(
      CreateMetadata(builder, builder.CreateString(name.str()), buffer));
}

void ModelWriter::addSignature(const SignatureDefT &signature) {
  signatures.push_back(SignatureDef::Pack(builder, &signature));
}

/// Drops the entries whose tensors were not copied.
static void renumber(std::vector<std::unique_ptr<TensorMapT>> &entries,
                     const TensorNumbers &numbers) {
  llvm::erase_if(entries, [&](const auto &entry) {
    return !numbers.contains(entry->tensor_index);
  });
  for (const auto &entry : entries)
    entry->tensor_index = numbers.at(entry->tensor_index);
}

void ModelWriter::copySurroundings(const TensorNumbers &numbers) {
  for (const auto *entry :
       toVector<const SignatureDef *>(source->signature_defs())) {
    SignatureDefT signature;
    entry->UnPackTo(&signature);
    callsGraphs |= signature.subgraph_index != 0;
    if (signature.subgraph_index == 0) {
      renumber(signature.inputs, numbers);
      renumber(signature.outputs, numbers);
    }
    addSignature(signature);
  }
  copyOtherGraphs();
  copyMetadata();
}

void ModelWriter::copyMetadata() {
  for (const auto *entry : toVector<const Metadata *>(source->metadata()))
    if (StringRef name = toStringRef(entry->name());
        name != container::kPlanMetadata &&
        name != container::kSystemMetadata &&
        !name.starts_with(container::kOriginsMetadata))
      addMetadata(name,
                  valueOr(getBufferData(file, *source, entry->buffer()), {}));
  for (int32_t buffer : toVector<int32_t>(source->metadata_buffer()))
    metadataBuffers.push_back(copyBuffer(buffer));
}

Expected<std::vector<uint8_t>> ModelWriter::finish() {
  if (!firstError.empty())
    return llvm::createStringError(firstError);
  Offsets<OperatorCode> packed;
  for (const OperatorCodeT &code : codes)
    packed.push_back(OperatorCode::Pack(builder, &code));
  auto unlessEmpty = [](const auto &list) {
    return list.empty() ? nullptr : &list;
  };
  FinishModelBuffer(
      builder, CreateModelDirect(
                   builder, kSchemaVersion, &packed, &graphs,
                   "Compiled by Carina", &buffers, unlessEmpty(metadataBuffers),
                   unlessEmpty(metadata), unlessEmpty(signatures)));
  return ArrayRef(builder.GetBufferPointer(), builder.GetSize()).vec();
}
