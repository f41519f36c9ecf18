//===- Steps.cpp - Functions that the host runs ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <set>

using namespace carina;
using namespace carina::runtime;
using clpkg::StepKind;

/// A loop that has not ended after so many turns is taken never to end.
static constexpr int64_t kMaxTurns = 100000;

/// An output may be where another input is, so all is read first.
static void copy(std::span<const CarinaInput> from,
                 std::span<const CarinaOutput> to) {
  std::vector<std::vector<uint8_t>> held;
  for (auto [data, bytes] : from)
    held.emplace_back(static_cast<const uint8_t *>(data),
                      static_cast<const uint8_t *>(data) + bytes);
  for (size_t i = 0; i < to.size(); ++i)
    std::ranges::copy(held[i], static_cast<uint8_t *>(to[i].data));
}

static MaybeFailure runStep(const clpkg::File &file, const clpkg::Step &step,
                            std::span<const CarinaInput> operands,
                            std::span<const CarinaOutput> results,
                            const Launcher &launch) {
  auto call = [&](uint32_t callee, std::span<const CarinaInput> inputs,
                  std::span<const CarinaOutput> outputs) {
    return runFunction(file, step.callees()->Get(callee), inputs, outputs,
                       launch);
  };
  if (step.kind() == StepKind::Call)
    return call(0, operands, results);
  if (step.kind() == StepKind::If)
    return call(*static_cast<const uint8_t *>(operands.front().data) ? 0 : 1,
                operands.subspan(1), results);

  copy(operands, results);
  std::vector<CarinaInput> carried;
  for (auto [data, bytes] : results)
    carried.push_back({data, bytes});
  uint8_t goesOn = 0;
  CarinaOutput condition = {&goesOn, 1};
  for (int64_t turn = 0;; ++turn) {
    if (auto failure = call(0, carried, {&condition, 1}); failure || !goesOn)
      return failure;
    if (turn == kMaxTurns)
      return Failure::because("a loop has not ended after ", turn, " turns");
    if (auto failure = call(1, carried, results))
      return failure;
  }
}

MaybeFailure runtime::runFunction(const clpkg::File &file, size_t function,
                                  std::span<const CarinaInput> inputs,
                                  std::span<const CarinaOutput> outputs,
                                  const Launcher &launch) {
  if (!file.functions[function].plans.empty())
    return launch(function, inputs, outputs);
  const clpkg::Function &stored = *file.index->functions()->Get(function);
  std::vector<CarinaInput> values(inputs.begin(), inputs.end());
  for (const clpkg::Constant *constant : *stored.constants())
    values.push_back({constant->data()->data(), constant->data()->size()});
  auto select = [&](const flatbuffers::Vector<uint32_t> &numbers) {
    std::vector<CarinaInput> selected;
    for (uint32_t number : numbers)
      selected.push_back(values[number]);
    return selected;
  };

  std::deque<std::vector<uint8_t>> storage;
  for (const clpkg::Step *step : *stored.steps()) {
    std::vector<CarinaOutput> results;
    size_t last = step->callees()->Get(step->callees()->size() - 1);
    for (const clpkg::Tensor *tensor : *file.functions[last].outputs) {
      std::vector<uint8_t> &bytes = storage.emplace_back(getByteSize(*tensor));
      results.push_back({bytes.data(), bytes.size()});
    }
    if (auto failure =
            runStep(file, *step, select(*step->operands()), results, launch))
      return failure;
    for (auto [data, bytes] : results)
      values.push_back({data, bytes});
  }
  copy(select(*stored.results()), outputs);
  return std::nullopt;
}

std::vector<size_t> runtime::findLaunched(const clpkg::File &file,
                                          size_t function) {
  std::set<size_t> reached = {function};
  std::vector<size_t> launched;
  // A function calls only later ones.
  for (size_t next : reached) {
    if (!file.functions[next].plans.empty())
      launched.push_back(next);
    else
      for (const clpkg::Step *step :
           *file.index->functions()->Get(next)->steps())
        reached.insert(step->callees()->begin(), step->callees()->end());
  }
  return launched;
}
