//===- Flow.cpp - How long the U85's units wait for each other ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The units form a pipeline, whose input buffer and accumulators are rings. The
// decimal factors here stand for overlaps that depend on details. They are
// fitted to what the simulator finds for random layers, and a unit test holds
// them to it.
//
//===----------------------------------------------------------------------===//

#include "Flow.h"

#include <cmath>

using namespace carina::ethosu;
using namespace carina::ethosu::u85;

/// From the moment that an operation may start to its first request.
static constexpr double kStartCycles = 50;

namespace {
class Pipeline {
public:
  Pipeline(const Tiling &tiling, const Stages &stages);

  double estimateInTurn() const;
  double estimateAlone(double inTurn) const;
  double estimateAmongOthers(double inTurn, double alone) const;

private:
  void addInputLoop();
  void addSumLoop();

  const Tiling &tiling;
  const Stages &stages;
  /// The shares that the first and the last block have of all.
  double firstBlock, lastBlock;
  /// The jobs of all strips, and those that read from memory.
  double jobs, loads;
  /// The time of the MACs with their weights, and of what comes behind them.
  double feeding, draining;
  /// The time lost waiting for inputs, for room for sums, and for scales.
  double inputStalls = 0, sumStalls = 0, scaleStalls = 0;
  /// The part of each that only a successor would feel.
  double lastInputStall = 0, lastSumStall = 0;
};
} // namespace

Pipeline::Pipeline(const Tiling &tiling, const Stages &stages)
    : tiling(tiling), stages(stages),
      firstBlock(tiling.rows.fullShare * tiling.columns.fullShare *
                 tiling.channels.fullShare),
      lastBlock(tiling.rows.lastShare * tiling.columns.lastShare *
                tiling.channels.lastShare),
      jobs(tiling.blocks * tiling.jobsPerBlock * tiling.strips),
      loads(jobs - (tiling.blocks - tiling.positions) * stages.keptJobs),
      feeding(std::max(stages.mac, stages.weights.cycles)),
      draining(getMost(stages.output + stages.scaleWaits, stages.results.cycles,
                       stages.operands.cycles, stages.scales.cycles)) {
  if (stages.mac == 0)
    return;
  // So small a buffer cannot even out the pace of a unit that is nearly as
  // busy.
  double units = std::max(stages.mac, stages.output + stages.scaleWaits);
  auto [less, more] = std::minmax(units, stages.scales.cycles);
  double balance = less / more * less / more;
  scaleStalls = 0.15 * balance * balance * more;
  addInputLoop();
  addSumLoop();
}

/// A load starts when its room is free, and has the time of the jobs that are
/// still in the buffer. A job that finds its input there takes its turn too.
void Pipeline::addInputLoop() {
  double room = stages.inputRoom, rounds = jobs / room;
  if (loads < jobs) {
    double runs = stages.keptJobs < tiling.jobsPerBlock ? tiling.blocks
                                                        : tiling.positions;
    rounds = std::min(rounds, runs * std::ceil(loads / runs / room));
  }
  double stall = std::max(0.0, stages.input.getFinish(1 / loads) -
                                   (room - 1) * feeding / jobs);
  inputStalls = rounds * stall;
  lastInputStall = std::min(inputStalls, stall);
}

/// A block takes its room piece by piece during its first job, and hands its
/// sums on during its last.
void Pipeline::addSumLoop() {
  // In strips.
  double spare =
      std::floor((stages.sumRoom * tiling.strips - 1) * tiling.pieces) /
      tiling.pieces;
  if (spare >= 1)
    return;
  double scaling = getMost(stages.output + stages.scaleWaits,
                           stages.results.getUnbuffered(tiling.blocks),
                           stages.operands.getUnbuffered(tiling.blocks),
                           stages.scales.getUnbuffered(tiling.blocks));
  double job = feeding / tiling.jobsPerBlock, piece = 1 / tiling.pieces;
  sumStalls = getMost(0.0, scaling * (1 - spare) - 2 * job * (1 - piece),
                      scaling * piece - job * (1 - piece + spare));
  lastSumStall = sumStalls / tiling.blocks / tiling.strips;
}

/// The slowest stage starts once the first piece has passed those before it,
/// and the last piece then has to pass those behind it.
double Pipeline::estimateInTurn() const {
  const Channel &input = stages.input, &operands = stages.operands,
                &results = stages.results;
  double strip = 1 / tiling.strips, piece = strip / tiling.pieces;
  double scaling = std::max(stages.output, results.getUnbuffered());
  double firstSums = 0, byMacs = 0, lastPiece = 0;
  if (stages.mac > 0) {
    const Channel &weights = stages.weights;
    double own = std::max(
        stages.mac, weights.getRefill() +
                        0.5 * stages.mac *
                            std::min(weights.buffered, 1 - weights.buffered));
    double job = strip / tiling.jobsPerBlock;
    double firstLoad =
        input.getFinish(firstBlock * strip * tiling.slices.fullShare *
                        tiling.tapColumns.fullShare * jobs / loads);
    // The first sums are complete early in the first strip's last job.
    firstSums = std::max(firstLoad + own * firstBlock *
                                         (strip - job + job / tiling.pieces),
                         input.getFinish(firstBlock * strip * jobs / loads));
    lastPiece = scaling * lastBlock * piece;
    double lastJob = stages.mac * lastBlock * job;
    byMacs = std::max(firstLoad + own + inputStalls - lastInputStall +
                          sumStalls - lastSumStall,
                      input.getFinish() + lastJob) +
             std::max(lastPiece, scaling * lastBlock * strip -
                                     lastJob * (1 - 1 / tiling.pieces));
  }
  double firstOutput = std::max(firstSums, operands.latency);
  double byOutput =
      getMost(firstOutput + stages.output + stages.scaleWaits,
              operands.getFinish(), firstSums + operands.getUnbuffered(),
              firstSums + stages.scales.getRefill() + lastPiece);
  double byPort =
      stages.port - (stages.weights.cycles - stages.weights.getUnbuffered());
  return kStartCycles + scaleStalls +
         std::max(getMost(byMacs, byOutput, byPort) + results.latency,
                  firstOutput + results.getFinish());
}

double Pipeline::estimateAlone(double inTurn) const {
  const Channel &weights = stages.weights, &scales = stages.scales;
  double lastPiece = stages.output * lastBlock / tiling.strips / tiling.pieces;
  return std::max(
      inTurn, kStartCycles + stages.results.latency +
                  std::max(getMost(weights.latency + stages.mac,
                                   weights.getFinish(), scales.getFinish()) +
                               lastPiece,
                           scales.latency + stages.output));
}

/// Two operations are under way at most. They overlap by no more than seven
/// blocks of the first, and seven jobs of the second.
double Pipeline::estimateAmongOthers(double inTurn, double alone) const {
  constexpr double kOverlap = kMaxBlockDependency;
  double body = getMost(feeding + std::max(inputStalls, sumStalls), draining,
                        stages.input.cycles, stages.port) +
                scaleStalls;

  double cycles = std::max(body, alone / 2);
  if (double early = kOverlap / tiling.slices.count; early < tiling.blocks)
    cycles = std::max(cycles, inTurn - early * body * firstBlock);
  return cycles;
}

Flow u85::estimateFlow(const Tiling &tiling, const Stages &stages) {
  Pipeline pipeline(tiling, stages);
  double inTurn = pipeline.estimateInTurn();
  double alone = pipeline.estimateAlone(inTurn);
  return {pipeline.estimateAmongOthers(inTurn, alone), inTurn, alone};
}
