//===- Accumulators.cpp - What loops collect their results in -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The converter turns a list that a loop fills into one tensor. Each run cuts
// that in two and joins the parts around a new row, and in a quantised model
// also turns it into floats and back. If a size is open, it leaves TensorFlow's
// own operators on lists. Followed literally, the first would take quadratic
// time, and the second would need TensorFlow.
//
//===----------------------------------------------------------------------===//

#include "SubgraphRun.h"
#include "carina/Support/InputLimits.h"

#include "llvm/Support/Endian.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

using Operands = SubgraphRun::Operands;

bool SubgraphRun::undoDequantize(const Step &step, const Operator &op) {
  if (step.inputs.size() != 1 || step.outputs.size() != 1 || !step.inputs[0])
    return false;
  Operand *before = step.inputs[0]->quantized, &after = *step.outputs[0];
  int32_t output = op.outputs()->Get(0);
  const GraphTensor *tensor = graph.findTensor(output);
  if (!before || !tensor || !tensor->isNarrow() || tensor->scales.size() != 1 ||
      !std::isnormal(tensor->getScale()) ||
      std::isinf(tensor->getScale() * 0x1p17f) || !after.shape ||
      before->shape != after.shape || !flat.areAlike(*before, after) ||
      flat.getEntry(*step.inputs[0]).type() != tflite::TensorType::FLOAT32)
    return false;
  operands[output] = before;
  return true;
}

/// The converter may rearrange a loop's result before it quantises that again.
bool SubgraphRun::moveBeforeDequantize(const Step &step, BuiltinOperator code) {
  using enum BuiltinOperator;
  if (!llvm::is_contained({EXPAND_DIMS, GATHER, RESHAPE, REVERSE_V2, SLICE,
                           SQUEEZE, STRIDED_SLICE, TRANSPOSE},
                          code) ||
      step.inputs.empty() || !step.inputs[0] || step.outputs.size() != 1)
    return false;
  Operand *before = step.inputs[0]->quantized, &after = *step.outputs[0];
  if (!before || before->isVerbatim || !before->data.empty() || !after.shape ||
      after.isEmpty() || !flat.areAlike(*step.inputs[0], after))
    return false;
  const tflite::Tensor &entry = flat.getEntry(*before);
  if (!entry.quantization() || getSize(entry.quantization()->scale()) != 1)
    return false;
  before->isRead = true;
  after.quantized = flat.addOperand({.original = before->original,
                                     .name = after.name + "/quantized",
                                     .shape = after.shape});
  Step move = step;
  move.inputs[0] = before;
  move.outputs[0] = after.quantized;
  flat.addStep(std::move(move));
  flat.addStep(
      {.inputs = {after.quantized}, .outputs = {&after}, .code = DEQUANTIZE});
  return true;
}

/// Where a box of `sizes` starts on the first axis, if it takes all of the
/// others.
static std::optional<int64_t> findFirstRow(Graph &graph, int32_t starts,
                                           const Operand &whole,
                                           ArrayRef<int64_t> sizes) {
  const GraphTensor *tensor = graph.findTensor(starts);
  if (!tensor || !tensor->isConstant() || sizes.empty() ||
      whole.shape->size() != sizes.size() ||
      !llvm::is_contained({ElementType::Int32, ElementType::Int64},
                          tensor->type) ||
      ArrayRef(*whole.shape).drop_front() != sizes.drop_front())
    return std::nullopt;
  SmallVector<int64_t> start = tensor->readIndices();
  if (start.size() != sizes.size() || start.front() < 0 ||
      start.front() > whole.countRows() - sizes.front() ||
      llvm::any_of(llvm::drop_begin(start), [](int64_t at) { return at != 0; }))
    return std::nullopt;
  return start.front();
}

bool SubgraphRun::trackRows(Step &step, const Operator &op,
                            BuiltinOperator code) {
  auto isKnown = [](const Operand *operand) {
    return operand && operand->shape;
  };
  if (step.outputs.size() != 1 || step.inputs.empty() ||
      step.effect != Step::None || !llvm::all_of(step.inputs, isKnown) ||
      !isKnown(step.outputs[0]) || step.outputs[0]->isEmpty() ||
      step.outputs[0]->shape->empty() ||
      !graph.findTensor(op.outputs()->Get(0)))
    return false;
  Operand &input = *step.inputs[0], &output = *step.outputs[0];
  std::vector<Rows> rows;
  bool fits = true;
  auto append = [&](Operand &part, int64_t first, int64_t count) {
    fits &= flat.areAlike(part, output) && !part.shape->empty() &&
            ArrayRef(*part.shape).drop_front() ==
                ArrayRef(*output.shape).drop_front();
    if (fits)
      flat.appendRows(part, first, count, rows);
  };

  if (const auto *options = op.builtin_options_as_ConcatenationOptions();
      options && code == BuiltinOperator::CONCATENATION &&
      options->fused_activation_function() == ActivationFunctionType::NONE) {
    // The importer takes no tensor without elements.
    if (llvm::any_of(step.inputs, std::mem_fn(&Operand::isEmpty))) {
      llvm::erase_if(step.inputs, std::mem_fn(&Operand::isEmpty));
      step.original.reset();
      step.code = code;
      ConcatenationOptionsT copy;
      options->UnPackTo(&copy);
      step.options.Set(copy);
    }
    if (options->axis() == 0 || options->axis() == -std::ssize(*output.shape))
      for (Operand *part : step.inputs)
        append(*part, 0, part->countRows());
  } else if (code == BuiltinOperator::SLICE && step.inputs.size() == 3) {
    if (auto first =
            findFirstRow(graph, op.inputs()->Get(1), input, *output.shape))
      append(input, *first, output.countRows());
  } else if (code == BuiltinOperator::DYNAMIC_UPDATE_SLICE &&
             step.inputs.size() == 3) {
    Operand &update = *step.inputs[1];
    if (auto first =
            findFirstRow(graph, op.inputs()->Get(2), input, *update.shape)) {
      int64_t end = *first + update.countRows();
      append(input, 0, *first);
      append(update, 0, update.countRows());
      append(input, end, input.countRows() - end);
    }
  }
  int64_t count = 0;
  for (const Rows &part : rows)
    count += part.count;
  if (!fits || count != output.countRows())
    return false;
  flat.makeOfRows(output, std::move(rows));
  return true;
}

//===----------------------------------------------------------------------===//
// Lists
//===----------------------------------------------------------------------===//

/// One constant int32 below `end`.
static std::optional<size_t> readIndex(const FlatGraph &flat,
                                       const Operand &operand, size_t end) {
  if (flat.getEntry(operand).type() != tflite::TensorType::INT32 ||
      operand.data.size() != sizeof(int32_t))
    return std::nullopt;
  size_t index = llvm::support::endian::read32le(operand.data.data());
  return index < end ? std::optional(index) : std::nullopt;
}

/// Puts zeros for the items that are not set. All must then be alike, and like
/// the tensor `result`.
bool SubgraphRun::fillList(Operands &items, int32_t result) {
  auto first = llvm::find_if(items, [](Operand *item) { return item; });
  const GraphTensor *tensor = graph.findTensor(result);
  if (first == items.end() || !tensor || !(*first)->shape ||
      !isValidShape(tensor->type, *(*first)->shape))
    return false;
  Operand zeros{describe(result)};
  zeros.name += "/zeros";
  zeros.shape = (*first)->shape;
  if (llvm::is_contained(items, nullptr)) {
    int64_t count = llvm::product_of(*zeros.shape);
    if (!graph.mayFold(count))
      return false;
    zeros.data =
        graph.keep(std::vector<uint8_t>(count * getElementBytes(tensor->type)));
    llvm::replace(items, static_cast<Operand *>(nullptr),
                  flat.addOperand(zeros));
  }
  return llvm::all_of(items, [&](const Operand *item) {
    return item->shape == zeros.shape && flat.areAlike(*item, zeros);
  });
}

bool SubgraphRun::trackList(int64_t index, StringRef name) {
  name.consume_front("Flex");
  const Operator &op = *graph.getSubgraph().operators()->Get(index);
  std::optional<Operands> found =
      name.consume_front("TensorList") ? find(op.inputs()) : std::nullopt;
  if (!found || found->size() < 2 || llvm::is_contained(*found, nullptr) ||
      getSize(op.outputs()) != 1 || !isFree(op.outputs()->Get(0)) ||
      flat.isExhausted())
    return false;
  const Operands &inputs = *found;
  int32_t result = op.outputs()->Get(0);
  Operand &first = *inputs[0];
  Operands items = first.items.value_or(Operands());
  std::optional<size_t> position = readIndex(flat, *inputs[1], items.size());

  if (name == "GetItem")
    return position && items[*position] && bind(result, *items[*position]);
  if (name == "Stack") {
    if (!fillList(items, result))
      return false;
    Shape shape = *items.front()->shape;
    shape.insert(shape.begin(), std::ssize(items));
    if (!shapes.bind(result, shape))
      return false;
    Step pack{.inputs = items,
              .outputs = {define(result)},
              .code = BuiltinOperator::PACK};
    pack.options.Set(PackOptionsT{.values_count = int32_t(items.size())});
    flat.addStep(std::move(pack));
    return true;
  }

  if (name == "SetItem" && position && inputs.size() == 3) {
    items[*position] = inputs[2];
  } else if (auto count = readIndex(flat, *inputs[1], kMaxTFLiteOperators);
             name == "Reserve" && count) {
    items.assign(*count, nullptr);
  } else if (name == "FromTensor" && first.shape && !first.shape->empty() &&
             !first.isEmpty() && first.countRows() < kMaxTFLiteOperators) {
    items.clear();
    for (int32_t row = 0; row < first.countRows(); ++row)
      items.push_back(flat.addOperand(
          {.original = first.original,
           .name = first.name + "/" + std::to_string(row),
           .shape = ArrayRef(*first.shape).drop_front().vec()}));
    flat.spend(std::ssize(items) * (sizeof(Operand) + first.name.size()));
    Step unpack{
        .inputs = {&first}, .outputs = items, .code = BuiltinOperator::UNPACK};
    unpack.options.Set(UnpackOptionsT{.num = first.countRows()});
    flat.addStep(std::move(unpack));
  } else {
    return false;
  }
  // The operator itself is needed only if something else reads the list.
  flat.spend(std::ssize(items) * sizeof(void *));
  Operand *list = define(result);
  list->isAsDeclared = true;
  list->items = std::move(items);
  flat.addStep({{{subgraph, int32_t(index)}}, inputs, {list}});
  return true;
}
