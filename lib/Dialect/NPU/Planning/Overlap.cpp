//===- Overlap.cpp - Results that overwrite inputs ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Overlap.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
struct Rows {
  Rows(const CostModel &model, int index) {
    const Network::Tensor &tensor = model.network.tensors[index];
    Layout layout = model.getLayout(index);
    total = getStorageBytes(tensor.shape, tensor.bits, layout);
    // So many rows need no padding.
    each = getStorageBytes({kAlignment, tensor.shape.width, tensor.shape.depth},
                           tensor.bits, layout) /
           kAlignment;
  }

  int64_t each, total;
};
} // namespace

int64_t npu::setOverlap(const CostModel &model, int first,
                        llvm::MutableArrayRef<LayerPlan> segment,
                        const StripeOrder &order) {
  int donor = findDonor(model.network, first, segment);
  if (donor < 0)
    return 0;
  auto layers =
      llvm::ArrayRef(model.network.layers).slice(first, segment.size());
  Rows input(model, donor), output(model, layers.back().getOutput());
  bool isUpward = segment.back().upward;

  // The bytes of the input that this stripe or a later one reads.
  Span needed{input.total, 0};
  int64_t shared = output.total;
  for (const Stripe &stripe : llvm::reverse(order.stripes)) {
    for (const Network::Input &read : layers[stripe.stage].inputs) {
      if (read.tensor != donor)
        continue;
      Span rows = read.rows.getInputs(stripe.rows);
      needed = {
          std::min(needed.begin, (read.firstRow + rows.begin) * input.each),
          std::max(needed.end, (read.firstRow + rows.end) * input.each)};
    }
    if (size_t(stripe.stage) + 1 != segment.size() || needed.size() <= 0)
      continue;
    shared = std::min(
        shared,
        isUpward ? input.total - needed.end + stripe.rows.begin * output.each
                 : needed.begin + output.total - stripe.rows.end * output.each);
  }
  shared = llvm::alignDown(shared, kAlignment);
  llvm::find_if(segment, [](LayerPlan &plan) {
    return plan.overwrites.has_value();
  })->overlap = shared;
  return std::min(shared, input.total);
}

void npu::alternateDirections(const CostModel &model,
                              llvm::MutableArrayRef<LayerPlan> plans) {
  const Network &network = model.network;
  std::vector<bool> isLow(network.tensors.size());
  for (size_t first = 0, end = 0; first < plans.size(); first = end) {
    while (plans[end++].rollingRows)
      ;
    llvm::MutableArrayRef segment = plans.slice(first, end - first);
    const Network::Layer &last = network.layers[end - 1];
    if (last.runsOnCpu)
      continue;
    // Without an overlap too, a result is best put at the other end.
    int donor = findDonor(network, first, segment);
    std::optional<int> inPlace = segment.back().inPlace;
    int source = donor >= 0
                     ? donor
                     : network.layers[first].inputs[inPlace.value_or(0)].tensor;
    isLow[last.getOutput()] = isLow[source] == inPlace.has_value();
    if (donor < 0 || !isLow[donor])
      continue;
    segment.back().upward = true;
    StripeOrder order = orderStripes(getStages(network, first, segment));
    for (auto [plan, rows] : llvm::zip(segment.drop_back(), order.liveRows))
      plan.rollingRows = rows;
    setOverlap(model, first, segment, order);
  }
}
