//===- EthosUWriter.cpp - Writes a compiled file --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "EthosUContainer.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::container;
using flatbuffers::Offset;
using llvm::ArrayRef;
using llvm::StringRef;

namespace {
class Writer {
public:
  Writer() { buffers.push_back(tflite::CreateBuffer(builder)); }

  std::vector<uint8_t> write(const EthosUModel &model,
                             ArrayRef<uint8_t> payload);

private:
  Offset<flatbuffers::String> addString(StringRef text) {
    return builder.CreateSharedString(text.data(), text.size());
  }
  uint32_t addBuffer(ArrayRef<uint8_t> bytes);
  int32_t addTensor(const TensorInfo &info, int64_t offset,
                    uint32_t buffer = 0);
  int32_t addRegion(StringRef name, int64_t bytes, int64_t offset,
                    uint32_t buffer = 0) {
    return addTensor({name.str(), ElementType::UInt8, {bytes}}, offset, buffer);
  }
  /// Appends to `indices`, and returns the signature's entries.
  auto addInterface(ArrayRef<ArenaTensor> list, std::vector<int32_t> &indices);
  Offset<tflite::Metadata> addMetadata(StringRef name, ArrayRef<uint8_t> data) {
    uint32_t buffer = addBuffer(data);
    return tflite::CreateMetadata(builder, addString(name), buffer);
  }

  flatbuffers::FlatBufferBuilder builder;
  std::vector<Offset<tflite::Buffer>> buffers;
  std::vector<Offset<tflite::Tensor>> tensors;
  std::vector<uint32_t> offsets;
};
} // namespace

uint32_t Writer::addBuffer(ArrayRef<uint8_t> bytes) {
  if (bytes.empty())
    return 0;
  builder.ForceVectorAlignment(bytes.size(), 1, ethosu::kAlignment);
  buffers.push_back(tflite::CreateBuffer(
      builder, builder.CreateVector(bytes.data(), bytes.size())));
  return buffers.size() - 1;
}

int32_t Writer::addTensor(const TensorInfo &info, int64_t offset,
                          uint32_t buffer) {
  Offset<tflite::QuantizationParameters> quantization;
  if (!info.scales.empty())
    quantization = tflite::CreateQuantizationParametersDirect(
        builder, nullptr, nullptr, &info.scales, &info.zeroPoints,
        tflite::QuantizationDetails::NONE, 0, info.quantizedDimension);
  auto shape = builder.CreateVector(
      std::vector<int32_t>(info.shape.begin(), info.shape.end()));
  tensors.push_back(
      tflite::CreateTensor(builder, shape, tflite::getTensorType(info.type),
                           buffer, addString(info.name), quantization));
  offsets.push_back(offset);
  return tensors.size() - 1;
}

auto Writer::addInterface(ArrayRef<ArenaTensor> list,
                          std::vector<int32_t> &indices) {
  std::vector<Offset<tflite::TensorMap>> entries;
  for (const auto &[info, offset] : list) {
    indices.push_back(addTensor(info, offset));
    if (!info.signatureName.empty())
      entries.push_back(tflite::CreateTensorMap(
          builder, addString(info.signatureName), indices.back()));
  }
  return entries;
}

std::vector<uint8_t> Writer::write(const EthosUModel &model,
                                   ArrayRef<uint8_t> payload) {
  std::vector<int32_t> operands(kFirstInput), inputs, outputs;
  operands[kPayload] =
      addRegion("commands", payload.size(), kUnplanned, addBuffer(payload));
  operands[kConstants] = addRegion("constants", model.constants.size(),
                                   kUnplanned, addBuffer(model.constants));
  operands[kArena] = addRegion("scratch", model.arenaBytes, 0);
  operands[kFastScratch] =
      model.fastScratchBytes == 0
          ? operands[kArena]
          : addRegion("scratch_fast", model.fastScratchBytes, 0);
  auto signatureInputs = addInterface(model.inputs, inputs);
  auto signatureOutputs = addInterface(model.outputs, outputs);
  llvm::append_range(operands, inputs);

  std::vector<uint8_t> options = ArrayRef(kOperatorOptions);
  std::vector operators = {
      tflite::CreateOperatorDirect(builder, 0, &operands, &outputs,
                                   tflite::BuiltinOptions::NONE, 0, &options)};
  std::vector subgraphs = {tflite::CreateSubGraphDirect(
      builder, &tensors, &inputs, &outputs, &operators, "main")};
  constexpr auto custom = tflite::BuiltinOperator::CUSTOM;
  std::vector codes = {
      tflite::CreateOperatorCodeDirect(builder, static_cast<int8_t>(custom),
                                       kOperatorName.str().c_str(), 1, custom)};

  std::vector<uint32_t> plan = {kPlanVersion, 1, uint32_t(offsets.size())};
  llvm::append_range(plan, offsets);
  std::vector metadata = {addMetadata(kPlanMetadata, toBytes(plan))};
  if (model.system)
    metadata.push_back(
        addMetadata(kSystemMetadata, writeSystem(*model.system)));

  std::vector<Offset<tflite::SignatureDef>> signatures;
  if (!model.signatureKey.empty())
    signatures.push_back(tflite::CreateSignatureDefDirect(
        builder, &signatureInputs, &signatureOutputs,
        model.signatureKey.c_str()));

  tflite::FinishModelBuffer(
      builder, tflite::CreateModelDirect(
                   builder, tflite::kSchemaVersion, &codes, &subgraphs,
                   "Compiled by Carina", &buffers, nullptr, &metadata,
                   signatures.empty() ? nullptr : &signatures));
  return ArrayRef(builder.GetBufferPointer(), builder.GetSize());
}

llvm::Expected<std::vector<uint8_t>>
carina::writeEthosUModel(const EthosUModel &model) {
  // Leaves room for the command stream and the rest of the flatbuffer.
  constexpr int64_t maxRegionBytes = INT32_MAX - (32 << 20);
  int64_t largest = std::max<int64_t>(
      {std::ssize(model.constants), model.arenaBytes, model.fastScratchBytes});
  if (largest > maxRegionBytes)
    return makeError("a region of {0} bytes is too large for a TFLite file",
                     largest);
  if (llvm::Error error = checkPlacement(model))
    return error;
  auto payload = writePayload(model);
  if (!payload)
    return payload.takeError();
  return Writer().write(model, *payload);
}
