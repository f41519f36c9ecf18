//===- MicroArena.cpp - The arena of TFLite Micro -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Records that last lie at the arena's end. The rest holds first what the
// interpreter needs to set up, and then the plan. The sizes are bounds for a
// 64-bit host, where a test checks them, and so for any smaller machine.
//
//===----------------------------------------------------------------------===//

#include "MicroArena.h"

#include "../EthosUContainer.h"

#include "llvm/ADT/Sequence.h"

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;

/// The allocators, the planner and the graph.
static constexpr int64_t kFixedBytes = 1024;
/// The interpreter's record of each tensor, and of each input and output.
static constexpr int64_t kTensorBytes = 24, kInterfaceBytes = 192;
/// A node, its options and its kernel's own data.
static constexpr int64_t kOperatorBytes = 256;
/// While a kernel prepares: a whole tensor for each operand, and the requests
/// for scratch.
static constexpr int64_t kOperandBytes = 128, kRequestBytes = 256;
/// While the plan is made: two records of each tensor.
static constexpr int64_t kPlanningBytes = 80;

static int64_t countElements(const tflite::Tensor &tensor) {
  uint64_t count = 1;
  for (int64_t size : toVector<int64_t>(tensor.shape()))
    count =
        llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(size, 0));
  return int64_t(std::min<uint64_t>(count, INT32_MAX));
}

static int64_t getPaddedBytes(const tflite::Tensor &tensor) {
  int64_t elementBytes = sizeof(int64_t);
  for (int code :
       llvm::seq_inclusive(0, llvm::to_underlying(ElementType::Float16)))
    if (getTensorType(ElementType(code)) == tensor.type())
      elementBytes = getElementBytes(ElementType(code));
  return int64_t(
      llvm::alignTo(countElements(tensor) * elementBytes, ethosu::kAlignment));
}

namespace {
struct KernelNeeds {
  int64_t lasting = kOperatorBytes, scratch = 0, preparing = kRequestBytes;
};
} // namespace

static KernelNeeds getNeeds(const OperatorCode &code, const SubGraph &graph,
                            const Operator &op) {
  using enum BuiltinOperator;
  auto getTensors = [&](const flatbuffers::Vector<int32_t> *indices) {
    std::vector<const tflite::Tensor *> tensors;
    for (int32_t index : toVector<int32_t>(indices))
      if (index >= 0 && index < getSize(graph.tensors()))
        tensors.push_back(graph.tensors()->Get(index));
    return tensors;
  };
  auto inputs = getTensors(op.inputs()), outputs = getTensors(op.outputs());
  KernelNeeds needs;
  for (const tflite::Tensor *tensor :
       llvm::concat<const tflite::Tensor *>(inputs, outputs))
    needs.preparing +=
        kOperandBytes + (tensor->quantization()
                             ? 4 * getSize(tensor->quantization()->scale())
                             : 0);
  if (inputs.empty() || outputs.empty())
    return needs;
  int64_t results = countElements(*outputs.front());
  std::vector<int64_t> shape = toVector<int64_t>(outputs.front()->shape());
  switch (getBuiltinOperator(code)) {
  case TRANSPOSE_CONV:
    needs.scratch = 8 * results;
    [[fallthrough]];
  case CONV_2D:
  case DEPTHWISE_CONV_2D:
  case FULLY_CONNECTED:
    // A multiplier and a shift for each channel.
    needs.lasting += shape.empty() ? 0 : 8 * std::max<int64_t>(shape.back(), 0);
    break;
  case MEAN:
  case SUM:
  case REDUCE_MAX:
  case REDUCE_MIN:
    needs.scratch = 4 * results + 128;
    break;
  case SOFTMAX:
    // Two tables of 513 entries.
    needs.lasting += inputs.front()->type() == TensorType::INT16 ? 2080 : 0;
    break;
  case BATCH_MATMUL:
    needs.lasting +=
        512 + getPaddedBytes(*inputs.front()) + getPaddedBytes(*inputs.back());
    break;
  case ASSIGN_VARIABLE:
    needs.lasting += getPaddedBytes(*inputs.back());
    break;
  case SVDF:
  case UNIDIRECTIONAL_SEQUENCE_LSTM:
    needs.lasting += 1024;
    needs.scratch =
        4 * (getPaddedBytes(*inputs.back()) + getPaddedBytes(*outputs.front()));
    break;
  case CUSTOM:
    // Boxes and scores are decoded and sorted as floats.
    if (getOperatorName(code) == "TFLite_Detection_PostProcess" &&
        inputs.size() > 1)
      needs.scratch =
          16 * countElements(*inputs[0]) + 4 * countElements(*inputs[1]);
    break;
  default:
    break;
  }
  return needs;
}

/// The offset of each tensor of all subgraphs in turn.
static std::vector<uint32_t> readPlan(ArrayRef<uint8_t> file,
                                      const Model &model) {
  for (const auto *entry : toVector<const Metadata *>(model.metadata()))
    if (toStringRef(entry->name()) == container::kPlanMetadata)
      return container::toWords(
          cantFail(getBufferData(file, model, entry->buffer()))
              .drop_front(4 * container::kPlanHeaderWords));
  return {};
}

int64_t carina::getMicroArenaBytes(ArrayRef<uint8_t> file, const Model &model,
                                   int64_t plannedBytes) {
  std::vector<uint32_t> plan = readPlan(file, model);
  int64_t lasting = kFixedBytes, planned = plannedBytes,
          planning = kRequestBytes, scratch = 0, preparing = 0;
  size_t position = 0;
  for (const SubGraph *graph : *model.subgraphs()) {
    lasting += kInterfaceBytes *
               (getSize(graph->inputs()) + getSize(graph->outputs()));
    for (const auto *tensor :
         toVector<const tflite::Tensor *>(graph->tensors())) {
      lasting += kTensorBytes;
      planning += kPlanningBytes;
      bool isPlanned = position < plan.size() &&
                       int32_t(plan[position]) != container::kUnplanned;
      ++position;
      auto data = llvm::expectedToOptional(
          getBufferData(file, model, tensor->buffer()));
      if (!isPlanned && (!data || data->empty()))
        (tensor->is_variable() ? lasting : planned) += getPaddedBytes(*tensor);
    }
    for (const auto *op : toVector<const Operator *>(graph->operators())) {
      auto code = llvm::expectedToOptional(getOperatorCode(model, *op));
      KernelNeeds needs = code ? getNeeds(**code, *graph, *op) : KernelNeeds();
      lasting += needs.lasting;
      planning += 2 * kPlanningBytes;
      scratch = std::max(scratch, needs.scratch);
      preparing = std::max(preparing, needs.preparing);
    }
  }
  return int64_t(
      llvm::alignTo(lasting + std::max(planned + scratch, planning + preparing),
                    ethosu::kAlignment));
}
