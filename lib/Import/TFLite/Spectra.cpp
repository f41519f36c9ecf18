//===- Spectra.cpp - Fourier transforms whose results become real ---------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Spectra.h"

#include <cmath>
#include <numbers>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static bool isReal(const GraphTensor *tensor) {
  return tensor && tensor->type == ElementType::Float32 &&
         !tensor->hasUnknownShape && !tensor->isVariable;
}

std::optional<Spectra::Step> Spectra::readTransform(const Operator &op) {
  if (getSize(op.inputs()) != 2)
    return std::nullopt;
  const GraphTensor *signal = graph.findTensor(op.inputs()->Get(0)),
                    *lengths = graph.findTensor(op.inputs()->Get(1));
  if (!isReal(signal) || signal->getRank() < 2 || !lengths ||
      lengths->type != ElementType::Int32)
    return std::nullopt;
  SmallVector<int64_t> sizes = lengths->readIndices();
  if (sizes.size() != 2 || *llvm::min_element(sizes) < 1 ||
      *llvm::max_element(sizes) > kMaxFourierLength)
    return std::nullopt;
  return Step{BuiltinOperator::RFFT2D, signal, sizes[0], sizes[1]};
}

Spectra::Spectra(const Model &model, Graph &graph, TosaBuilder &builder,
                 function_ref<bool(int64_t)> isExcluded)
    : graph(graph), builder(builder) {
  using enum BuiltinOperator;
  const SubGraph &subgraph = *model.subgraphs()->Get(0);
  // The RFFT2D that each complex tensor and each step stems from.
  DenseMap<int64_t, int64_t> origins, stepOrigins;
  DenseSet<int64_t> spoiled;
  auto spoil = [&](ArrayRef<int32_t> tensors) {
    for (int32_t tensor : tensors)
      if (auto origin = origins.find(tensor); origin != origins.end())
        spoiled.insert(origin->second);
  };
  for (auto [position, op] : llvm::enumerate(getOperators(subgraph))) {
    auto index = int64_t(position);
    BuiltinOperator code = findBuiltinOperator(model, *op).value_or(CUSTOM);
    std::vector<int32_t> inputs = toVector<int32_t>(op->inputs());
    if (inputs.empty() || getSize(op->outputs()) != 1 || isExcluded(index)) {
      spoil(inputs);
      continue;
    }
    spoil(ArrayRef(inputs).drop_front());
    int32_t output = op->outputs()->Get(0);
    int64_t origin = origins.lookup_or(inputs[0], index);
    std::optional<Step> step;
    if (origin != index)
      step = steps.at(origin);
    else if (code == RFFT2D)
      step = readTransform(*op);
    if (!step)
      continue;

    step->code = code;
    if (llvm::is_contained({COMPLEX_ABS, IMAG, REAL}, code)) {
      step->output = graph.findTensor(output);
      int64_t count =
          llvm::product_of(ArrayRef(step->signal->shape).drop_back(2)) *
          step->height * (step->width / 2 + 1);
      if (!isReal(step->output) || step->output->isConstant() ||
          llvm::product_of(step->output->shape) != count)
        spoiled.insert(origin);
    } else if (!graph.findTensor(output) &&
               (origin == index ||
                llvm::is_contained({EXPAND_DIMS, RESHAPE, SQUEEZE}, code))) {
      origins[output] = origin;
    } else {
      spoiled.insert(origin);
    }
    steps.emplace(index, *step);
    stepOrigins[index] = origin;
  }
  spoil(toVector<int32_t>(subgraph.outputs()));
  std::erase_if(steps, [&](const auto &entry) {
    return spoiled.contains(stepOrigins.at(entry.first));
  });
}

/// The sums of the last axis of `x`, which has three, against the cosines or
/// sines of the first `count` frequencies. It is cut to `length`.
static Term correlate(TosaBuilder &builder, Term x, int64_t length,
                      int64_t count, bool isSine) {
  x = x.slice(2, 0, std::min(x.getSize(2), length));
  int64_t samples = x.getSize(2), rows = x.getNumElements() / samples;
  std::vector<float> wave, waves;
  for (int64_t phase : llvm::seq(length)) {
    double angle = 2 * std::numbers::pi * double(phase) / double(length);
    wave.push_back(float(isSine ? std::sin(angle) : std::cos(angle)));
  }
  for (int64_t sample : llvm::seq(samples))
    for (int64_t frequency : llvm::seq(count))
      waves.push_back(wave[sample * frequency % length]);
  Value lhs = x.reshape({1, rows, samples});
  Value rhs = builder.floats({1, samples, count}, waves);
  Value zero = builder.zeroPoint(x.getElementType());
  Type type = RankedTensorType::get({1, rows, count}, x.getElementType());
  return Term(builder,
              tosa::MatMulOp::create(builder, type, lhs, rhs, zero, zero))
      .reshape({x.getSize(0), x.getSize(1), count});
}

bool Spectra::import(int64_t index) {
  auto found = steps.find(index);
  if (found == steps.end())
    return false;
  const auto &[code, signal, height, width, output] = found->second;
  if (!signal->isConstant() && !signal->value)
    return false;
  if (!output)
    return true;
  ArrayRef<int64_t> shape = signal->shape;
  Term x(builder,
         graph.getValue(*signal, {llvm::product_of(shape.drop_back(2)),
                                  shape.drop_back().back(), shape.back()}));
  x = x.slice(1, 0, std::min(x.getSize(1), height));
  // The transform of the rows is `cosines - i * sines`.
  Term cosines = correlate(builder, x, width, width / 2 + 1, false);
  Term sines = correlate(builder, x, width, width / 2 + 1, true);
  if (height > 1) {
    auto alongColumns = [&, length = height](Term part, bool isSine) {
      return correlate(builder, part.transpose({0, 2, 1}), length, length,
                       isSine)
          .transpose({0, 2, 1});
    };
    std::array parts = {alongColumns(cosines, false), alongColumns(sines, true),
                        alongColumns(sines, false),
                        alongColumns(cosines, true)};
    cosines = parts[0] - parts[1];
    sines = parts[2] + parts[3];
  }
  Term result = cosines;
  if (code == BuiltinOperator::IMAG) {
    result = -sines;
  } else if (code == BuiltinOperator::COMPLEX_ABS) {
    result = cosines * cosines;
    result = (result + sines * sines)
                 .apply<tosa::RsqrtOp>()
                 .apply<tosa::ReciprocalOp>();
  }
  output->value = result.reshape(output->shape);
  return true;
}
