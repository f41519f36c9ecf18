//===- CpuWork.cpp - Which CPU operators matter ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Advice.h"

#include "carina/Formats/TFLiteFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace carina;
using namespace carina::tflite;
using llvm::formatv;

/// Guesses, for a Cortex-M at the NPU's clock.
static constexpr double kCyclesPerElement = 10, kCyclesPerMac = 1,
                        kCyclesPerFloatMac = 4;
/// Of the NPU's cycles: what is named at all, and what is likely to dominate.
static constexpr double kNotable = 0.1, kDominant = 1;

static double guessCycles(const Model &model, const Operator &op) {
  auto getInfo = [&](const flatbuffers::Vector<int32_t> *list, int64_t index) {
    return llvm::expectedToOptional(getTensorInfo(model, index < getSize(list)
                                                             ? list->Get(index)
                                                             : kLeftOut))
        .value_or(TensorInfo{.shape = {0}});
  };
  auto count = [](const TensorInfo &info) {
    return double(llvm::product_of(info.shape));
  };
  auto getSize = [](const TensorInfo &info, bool isLast) {
    return info.shape.empty() ? 1
                              : std::max(double(isLast ? info.shape.back()
                                                       : info.shape.front()),
                                         1.0);
  };
  TensorInfo input = getInfo(op.inputs(), 0), weights = getInfo(op.inputs(), 1),
             result = getInfo(op.outputs(), 0);
  auto code = llvm::expectedToOptional(getOperatorCode(model, op));
  double macs = 0, elements = count(result);
  switch (code ? getBuiltinOperator(**code) : BuiltinOperator::CUSTOM) {
  case BuiltinOperator::CONV_2D:
  case BuiltinOperator::FULLY_CONNECTED:
    macs = elements * count(weights) / getSize(weights, false);
    break;
  case BuiltinOperator::CONV_3D:
  case BuiltinOperator::DEPTHWISE_CONV_2D:
    macs = elements * count(weights) / getSize(weights, true);
    break;
  case BuiltinOperator::TRANSPOSE_CONV:
    macs = count(getInfo(op.inputs(), 2)) * count(weights) /
           getSize(weights, true);
    break;
  case BuiltinOperator::BATCH_MATMUL:
    macs = elements * getSize(input, true);
    break;
  case BuiltinOperator::RESHAPE:
    return elements;
  case BuiltinOperator::CUSTOM:
    elements = count(input) + count(weights);
    break;
  default:
    elements = std::max(elements, count(input));
  }
  return elements * kCyclesPerElement +
         macs * (isFloat(result.type) ? kCyclesPerFloatMac : kCyclesPerMac);
}

std::optional<Advice> carina::weighCpuOperators(const CompiledFile &file,
                                                double npuCycles) {
  auto model = llvm::expectedToOptional(readModel(file.source));
  if (!model || file.getPrograms().size() == file.operators.size())
    return std::nullopt;
  const auto *operators = (*model)->subgraphs()->Get(0)->operators();
  std::map<std::string, double> shares;
  for (const FileOperator &op : file.operators)
    if (!op.program && op.sourceIndex < getSize(operators))
      shares[op.name] += guessCycles(**model, *operators->Get(op.sourceIndex)) /
                         std::max(npuCycles, 1.0);
  std::vector<std::pair<std::string, double>> sorted(shares.begin(),
                                                     shares.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           &std::pair<std::string, double>::second);
  std::string text;
  for (const auto &[name, share] : sorted)
    if (share >= kNotable)
      text +=
          formatv("\n{0}: about {1:F1} times the NPU's cycles{2}", name, share,
                  share >= kDominant ? ", so it is likely to dominate" : "");
  if (text.empty())
    return std::nullopt;
  return Advice{"cpu-time", "By a rough guess from their sizes, these CPU "
                            "operators take the most time:" +
                                text};
}
