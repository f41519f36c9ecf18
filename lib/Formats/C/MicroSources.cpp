//===- MicroSources.cpp - Models as C for TFLite Micro --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/Firmware.h"

#include "MicroArena.h"
#include "carina/Formats/CText.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace carina;
using namespace llvm;

static constexpr StringLiteral kHeader =
#include "carina/Formats/micro.h.inc"
    ;

/// What follows "Add" in the methods of TFLite Micro's resolver.
static constexpr StringLiteral kKernels =
    "Abs Add AddN ArgMax ArgMin AssignVariable AveragePool2D BatchMatMul "
    "BatchToSpaceNd BroadcastArgs BroadcastTo CallOnce Cast Ceil "
    "CircularBuffer Concatenation Conv2D Cos CumSum Delay DepthToSpace "
    "DepthwiseConv2D Dequantize DetectionPostprocess Div DynamicUpdateSlice "
    "Elu EmbeddingLookup Energy Equal EthosU Exp ExpandDims FftAutoScale Fill "
    "FilterBank FilterBankLog FilterBankSpectralSubtraction "
    "FilterBankSquareRoot Floor FloorDiv FloorMod Framer FullyConnected "
    "Gather GatherNd Greater GreaterEqual HardSwish If Irfft L2Normalization "
    "L2Pool2D LeakyRelu Less LessEqual Log LogSoftmax LogicalAnd LogicalNot "
    "LogicalOr Logistic MaxPool2D Maximum Mean Minimum MirrorPad Mul Neg "
    "NotEqual OverlapAdd PCAN Pack Pad PadV2 Prelu Quantize ReadVariable "
    "ReduceAll ReduceMax ReduceMin Relu Relu6 Reshape ResizeBilinear "
    "ResizeNearestNeighbor ReverseV2 Rfft Round Rsqrt SelectV2 Shape Sin "
    "Slice Softmax SpaceToBatchNd SpaceToDepth Split SplitV Sqrt Square "
    "SquaredDifference Squeeze Stacker StridedSlice Sub Sum Svdf Tanh "
    "Transpose TransposeConv UnidirectionalSequenceLSTM Unpack VarHandle "
    "While Window ZerosLike ";

/// Empty if there is none.
static StringRef findKernel(StringRef name) {
  if (!name.consume_front("Signal"))
    name.consume_front("TFLite_");
  std::string letters = name.str();
  erase_if(letters, std::not_fn(isAlnum));
  for (StringRef kernel : split(kKernels, ' '))
    if (kernel.equals_insensitive(letters))
      return kernel;
  return "";
}

Expected<MicroSources> carina::writeMicroSources(const CompiledFile &file,
                                                 ArrayRef<uint8_t> bytes,
                                                 int64_t plannedBytes,
                                                 StringRef stem) {
  if (Error error = ctext::checkStem(stem))
    return error;
  Expected<const tflite::Model *> model = tflite::readModel(bytes);
  if (!model)
    return model.takeError();
  std::set<std::string> kernels, missing;
  int64_t variables = 0;
  for (const tflite::SubGraph *graph : *(*model)->subgraphs()) {
    int64_t handles = 0;
    for (const auto *op :
         tflite::toVector<const tflite::Operator *>(graph->operators())) {
      Expected<const tflite::OperatorCode *> code =
          getOperatorCode(**model, *op);
      if (!code)
        return code.takeError();
      std::string name = getOperatorName(**code);
      if (StringRef kernel = findKernel(name); !kernel.empty())
        kernels.insert(kernel.str());
      else
        missing.insert(name);
      handles += name == "VAR_HANDLE";
    }
    variables = std::max(variables, handles);
  }

  MicroSources sources;
  sources.arenaBytes = getMicroArenaBytes(bytes, **model, plannedBytes);
  sources.missingKernels.assign(missing.begin(), missing.end());
  std::string name = ctext::makeIdentifier(stem),
              prefix = StringRef(name).upper();
  sources.header = ctext::render(
      kHeader,
      json::Object{
          {"name", name},
          {"NAME", prefix},
          {"accelerator", file.getAccelerator().name},
          {"tflite_bytes", utostr(bytes.size())},
          {"arena_bytes", itostr(sources.arenaBytes)},
          {"fast_bytes", itostr(file.getPrograms().front()->fastScratchBytes)},
          {"kernel_count", utostr(kernels.size() + missing.size())},
          {"variables", itostr(variables)},
          {"tensors",
           ctext::describeTensors(file, prefix, /*withPlaces=*/false)},
          {"kernels", json::Array(kernels)},
          {"missing", json::Array(map_range(missing, ctext::makeIdentifier))}});
  raw_string_ostream os(sources.source);
  ctext::printPreamble(os, stem);
  ctext::printArray(os, name + "_tflite", bytes);
  return sources;
}
