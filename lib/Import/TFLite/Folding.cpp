//===- Folding.cpp - Operators on constants -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Folding.h"

#include "llvm/Support/Endian.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;

/// Larger results are left to the passes on TOSA.
static constexpr int64_t kMaxElements = 1 << 20;
/// Up to this, doubles hold all integers.
static constexpr double kMaxExact = 0x1p53;

const GraphTensor *Folder::findInput(size_t input) {
  return require(input < inputs.size())
             ? graph.findTensor(op.inputs()->Get(input))
             : nullptr;
}

static double readNumber(const uint8_t *bytes, ElementType type) {
  using namespace llvm::support::endian;
  switch (type) {
  case ElementType::Bool:
    return *bytes != 0;
  case ElementType::UInt8:
    return *bytes;
  case ElementType::Int8:
    return static_cast<int8_t>(*bytes);
  case ElementType::Int16:
    return static_cast<int16_t>(read16le(bytes));
  case ElementType::Int32:
    return static_cast<int32_t>(read32le(bytes));
  case ElementType::Int64: {
    auto number = static_cast<double>(static_cast<int64_t>(read64le(bytes)));
    return std::abs(number) < kMaxExact ? number : NAN;
  }
  case ElementType::Float32:
    return llvm::bit_cast<float>(read32le(bytes));
  default:
    return NAN;
  }
}

std::vector<double> Folder::getNumbers(size_t input) {
  const GraphTensor *tensor = findInput(input);
  int64_t count = tensor ? llvm::product_of(tensor->shape) : 0;
  std::vector<double> numbers;
  if (!require(count <= kMaxElements && graph.mayFold(count)))
    return numbers;
  for (int64_t index = 0; index < count; ++index)
    numbers.push_back(readNumber(
        &tensor->data[index * getElementBytes(tensor->type)], tensor->type));
  if (!require(llvm::none_of(numbers, [](double x) { return std::isnan(x); })))
    numbers.clear();
  return numbers;
}

Folder::Bytes Folder::store(ArrayRef<double> numbers) {
  ElementType type = output->type;
  Bytes bytes;
  for (double number : numbers) {
    uint64_t bits = number != 0;
    if (type == ElementType::Float32)
      bits = llvm::bit_cast<uint32_t>(static_cast<float>(number));
    else if (type != ElementType::Bool && require(std::abs(number) < kMaxExact))
      bits = static_cast<int64_t>(number);
    size_t start = bytes.size();
    for (int bit = 0; bit < output->getBits(); bit += 8)
      bytes.push_back(static_cast<uint8_t>(bits >> bit));
    // What overflows is left to the importer, which knows how it wraps.
    if (type != ElementType::Float32 && type != ElementType::Bool)
      require(readNumber(&bytes[start], type) == std::trunc(number));
  }
  return bytes;
}

Folder::Offsets Folder::combine(ArrayRef<Offsets> axes) {
  Offsets sums = {0};
  for (const Offsets &axis : axes)
    for (int64_t start : std::exchange(sums, {}))
      for (int64_t offset : axis)
        sums.push_back(start + offset);
  return sums;
}

Folder::Offsets Folder::repeat(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  if (!require(from.size() <= to.size() && !llvm::is_contained(from, 0)) ||
      llvm::is_contained(to, 0))
    return {};
  Shape sizes(to.size() - from.size(), 1);
  llvm::append_range(sizes, from);
  std::vector<Offsets> axes;
  int64_t stride = llvm::product_of(from);
  for (auto [size, total] : llvm::zip_equal(sizes, to)) {
    stride /= size;
    Offsets &axis = axes.emplace_back();
    for (int64_t index = 0; index < total; ++index)
      axis.push_back(index % size * stride);
  }
  return combine(axes);
}

/// The converter gives the scale 0 to an int16 tensor in which it has seen only
/// zeros. Whatever computes it is then multiplied by 0.
static bool canHoldOnlyZeros(Folder &folder, BuiltinOperator code) {
  using enum BuiltinOperator;
  const GraphTensor &output = *folder.output;
  if (!output.isNarrow() || output.scales != std::vector<float>{0} ||
      !llvm::is_contained({ADD, BATCH_MATMUL, CONV_2D, DEPTHWISE_CONV_2D,
                           FULLY_CONNECTED, LEAKY_RELU, MEAN, MUL, QUANTIZE,
                           RELU, RELU6, SUB, SUM, TRANSPOSE_CONV},
                          code))
    return false;
  std::vector<int32_t> results =
      toVector<int32_t>(folder.graph.getSubgraph().outputs());
  if (output.type == ElementType::Int16 &&
      !llvm::is_contained(results, folder.op.outputs()->Get(0)))
    return true;
  return llvm::any_of(llvm::seq(folder.inputs.size()), [&](size_t position) {
    const GraphTensor *input = folder.findInput(position);
    return input && input->isNarrow() && input->isZero();
  });
}

static bool areInputsConstant(Folder &folder) {
  return llvm::all_of(llvm::seq(folder.inputs.size()), [&](size_t position) {
    const GraphTensor *input = folder.findInput(position);
    return input ? input->isConstant() && !input->isVariable
                 : llvm::is_contained(folder.inputs[position], 0);
  });
}

/// The result of an operator that needs only the shape of its input.
static std::optional<Folder::Bytes> foldShape(Folder &folder,
                                              BuiltinOperator code) {
  const Shape &shape = folder.getShape(0);
  switch (code) {
  case BuiltinOperator::RANK:
    return folder.store(static_cast<double>(shape.size()));
  case BuiltinOperator::SHAPE:
    return folder.store(llvm::to_vector_of<double>(shape));
  case BuiltinOperator::ZEROS_LIKE:
    return Folder::Bytes(getByteSize(*folder.output));
  default:
    return std::nullopt;
  }
}

/// The output's data, which is empty if it cannot be folded.
static ArrayRef<uint8_t> foldOutput(Folder &folder, BuiltinOperator code) {
  using enum BuiltinOperator;
  GraphTensor &output = *folder.output;
  bool needsOnlyShapes = code == RANK || code == SHAPE || code == ZEROS_LIKE;
  bool isZero = canHoldOnlyZeros(folder, code);
  if (!needsOnlyShapes && !isZero && !areInputsConstant(folder))
    return {};
  folder.declared = output.shape;
  if (ShapeRule rule = findShapeRule(code);
      !rule || rule(folder) != output.shape ||
      folder.outcome != ShapeQuery::Inferred)
    return {};

  if (llvm::is_contained({DENSIFY, EXPAND_DIMS, RESHAPE, SQUEEZE}, code)) {
    const GraphTensor *input = folder.findInput(0);
    if (!input || input->type != output.type)
      return {};
    output.buffer = input->buffer;
    return input->data;
  }
  int64_t count = llvm::product_of(output.shape);
  if (count > kMaxElements || output.scales.size() > 1 ||
      !folder.graph.mayFold(count))
    return {};
  std::optional<Folder::Bytes> bytes =
      isZero ? makeInitialState(output).bytes : foldShape(folder, code);
  if (!bytes)
    bytes = foldMovement(folder, code);
  if (!bytes)
    bytes = foldArithmetic(folder, code);
  return bytes && folder.outcome == ShapeQuery::Inferred
             ? folder.graph.keep(*bytes)
             : ArrayRef<uint8_t>();
}

bool tflite::fold(ShapeQuery query, BuiltinOperator code) {
  Folder folder{std::move(query)};
  if (folder.inputs.empty())
    return false;
  llvm::SmallVector<std::pair<GraphTensor *, ArrayRef<uint8_t>>> results;
  for (int32_t index : toVector<int32_t>(folder.op.outputs())) {
    GraphTensor *output = folder.output = folder.graph.findTensor(index);
    if (!output || output->isConstant() || output->isVariable ||
        output->hasUnknownShape)
      return false;
    folder.position = results.size();
    ArrayRef<uint8_t> data = foldOutput(folder, code);
    if (std::ssize(data) != getByteSize(*output))
      return false;
    results.emplace_back(output, data);
  }
  for (auto [output, data] : results)
    output->data = data;
  return !results.empty();
}
