//===- SelfTest.cpp - A test for the user's board -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Board/SelfTest.h"

#include "carina/Formats/CText.h"
#include "carina/Simulator/SimulatedDriver.h"
#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::board;
using llvm::ArrayRef;
using llvm::Error;

static Extent getExtent(const FileTensor &tensor) {
  return {false, tensor.offset.value_or(0),
          tensor.offset ? tensor.getStoredBytes() : 0};
}

static SelfTest::Fill getFill(const FileTensor &tensor) {
  // Wide integers are indices or summands, which cannot take any value.
  ElementType type = tensor.info.type;
  return {getExtent(tensor), uint8_t(type == ElementType::Bool   ? 1
                                     : getElementBytes(type) > 2 ? 0
                                                                 : 0xFF)};
}

/// Where bytes `begin` to `end` of a streamed tensor lie, if there is one.
static std::vector<Extent> getBand(const CompiledFile &file,
                                   ArrayRef<size_t> positions, int64_t begin,
                                   int64_t end) {
  std::vector<Extent> extents;
  for (; begin < end; begin += extents.back().bytes) {
    const FileTensor &tensor = file.tensors[*file.findStreamed(positions)];
    int64_t at = begin % tensor.ringBytes;
    extents.push_back({false, *tensor.offset + at,
                       std::min(end - begin, tensor.ringBytes - at)});
  }
  return extents;
}

static std::vector<SelfTest::Step> planModel(const CompiledFile &file) {
  std::vector<SelfTest::Step> steps;
  std::vector<SelfTest::Fill> fills = {{{false, 0, file.getArenaBytes()}}};
  std::vector<size_t> variables = file.getVariables();
  for (size_t position : llvm::concat<const size_t>(file.inputs, variables))
    if (!file.tensors[position].ringBytes)
      fills.push_back(getFill(file.tensors[position]));
  int64_t received = 0, sent = 0;
  for (const FileOperator &op : file.operators) {
    if (!op.program) {
      for (size_t position : op.outputs)
        fills.push_back(getFill(file.tensors[position]));
      continue;
    }
    for (Extent band :
         getBand(file, file.inputs, std::exchange(received, op.received),
                 op.received))
      fills.push_back(
          {band, getFill(file.tensors[*file.findStreamed(file.inputs)]).mask});
    std::vector<Extent> checks =
        getBand(file, file.outputs, std::exchange(sent, op.sent), op.sent);
    for (size_t position : llvm::concat<const size_t>(op.outputs, variables))
      if (!file.tensors[position].ringBytes)
        checks.push_back(getExtent(file.tensors[position]));
    steps.push_back({std::exchange(fills, {}), *op.program, std::move(checks)});
  }
  return steps;
}

llvm::Expected<SelfTest> SelfTest::plan(const CompiledFile &file,
                                        const StreamEstimate &estimate,
                                        const Profile &profile) {
  SelfTest test = {planModel(file), std::ssize(profile.layers)};
  ArrayRef<uint8_t> constants = file.getPrograms().front()->constants.get();
  if (llvm::any_of(file.getPrograms(), [&](const NpuProgram *program) {
        return program->constants.data() != constants.data() &&
               ArrayRef<uint8_t>(program->constants.get()) != constants;
      }))
    return makeError("a self-test needs operators that share their constants");

  if (auto pieces = cutIntoPieces(file, profile)) {
    size_t program = 0;
    std::optional<size_t> op;
    for (Piece &piece : *pieces) {
      bool isFirst = std::exchange(op, piece.op) != piece.op;
      test.steps.push_back(
          {isFirst ? test.steps[program++].fills : std::vector<Fill>(),
           std::move(piece.program), std::move(piece.results), piece.layer});
    }
  } else {
    test.whyNoLayers = toString(pieces.takeError());
  }

  test.identity = addToChecksum(kEmptyChecksum, constants);
  int64_t fastBytes = 0;
  for (const NpuProgram *program : file.getPrograms())
    fastBytes = std::max(
        fastBytes, estimate.usesFastScratch ? program->fastScratchBytes : 0);
  for (Step &step : test.steps) {
    step.program.arenaBytes = file.getArenaBytes();
    step.program.fastScratchBytes = fastBytes;
    std::vector<uint8_t> payload;
    if (Error error = ctext::appendPayload(step.program, payload).takeError())
      return error;
    payload.push_back(uint8_t(step.layer));
    test.identity = addToChecksum(test.identity, payload);
  }
  return test;
}

std::vector<std::pair<int64_t, int64_t>> SelfTest::getRegions() const {
  const NpuProgram &program = steps.front().program;
  const ethosu::ArenaRegions &places = program.regions;
  std::vector<std::pair<int64_t, int64_t>> regions = {
      {0, program.getScratchBytes()}, {0, program.fastScratchBytes}};
  if (places.inputs) {
    regions.emplace_back(*places.inputs, *places.outputs - *places.inputs);
    regions.emplace_back(*places.outputs, program.arenaBytes - *places.outputs);
  }
  if (places.state)
    regions.emplace_back(*places.state,
                         places.getStateBytes(program.arenaBytes));
  return regions;
}

namespace {
/// Does what the test's C does.
class SimulatedBoard {
public:
  explicit SimulatedBoard(const SelfTest &test)
      : arena(test.steps.front().program.arenaBytes),
        fast(test.steps.front().program.fastScratchBytes),
        noise(test.firstNoise) {
    for (auto [start, bytes] : test.getRegions())
      regions.push_back(
          llvm::MutableArrayRef(regions.size() == 1 ? fast : arena)
              .slice(start, bytes));
  }

  Error run(SelfTest::Step &step);
  uint32_t getChecksum(ArrayRef<Extent> extents) const;

private:
  std::vector<uint8_t> arena, fast;
  std::vector<llvm::MutableArrayRef<uint8_t>> regions;
  uint32_t noise;
};
} // namespace

uint32_t SimulatedBoard::getChecksum(ArrayRef<Extent> extents) const {
  uint32_t sum = kEmptyChecksum;
  for (const Extent &extent : extents)
    for (int64_t run = 0; run < extent.count; ++run)
      sum = addToChecksum(
          sum, ArrayRef(extent.isFast ? fast : arena)
                   .slice(extent.address + run * extent.stride, extent.bytes));
  return sum;
}

Error SimulatedBoard::run(SelfTest::Step &step) {
  for (auto [extent, mask] : step.fills) {
    for (uint8_t &byte :
         llvm::MutableArrayRef(arena).slice(extent.address, extent.bytes)) {
      noise = noise * 1664525 + 1013904223;
      byte = noise >> 24 & mask;
    }
  }
  std::vector<uint8_t> payload;
  cantFail(ctext::appendPayload(step.program, payload));
  auto driver =
      SimulatedDriver::create(payload, step.program.constants.get(), regions,
                              /*keepsFastScratch=*/step.layer >= 0);
  if (Error error = driver ? driver->invoke(regions) : driver.takeError())
    return error;
  step.checksum = getChecksum(step.checks);
  return Error::success();
}

Error SelfTest::simulate(uint32_t seed) {
  firstNoise = seed;
  size_t count =
      ArrayRef(steps)
          .take_while([](const Step &step) { return step.layer < 0; })
          .size();
  SimulatedBoard whole(*this), cut(*this);
  for (Step &step : llvm::MutableArrayRef(steps).take_front(count))
    if (Error error = whole.run(step))
      return error;
  for (Step &step : llvm::drop_begin(steps, count))
    if (Error error = whyNoLayers.empty() ? cut.run(step) : Error::success())
      whyNoLayers = toString(std::move(error));
  if (const Step &last = steps[count - 1];
      whyNoLayers.empty() && cut.getChecksum(last.checks) != last.checksum)
    whyNoLayers = "they give another result when the NPU pauses between them";
  if (!whyNoLayers.empty()) {
    steps.resize(count);
    layers = 0;
  }
  return Error::success();
}
