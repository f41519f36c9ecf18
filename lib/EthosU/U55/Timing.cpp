//===- Timing.cpp - Estimated cycles of single operations -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Formulas for what the simulator finds by playing an operation burst by burst.
// Both have the same figures for the hardware, which docs/simulator.md
// explains, but no logic in common.
//
//===----------------------------------------------------------------------===//

#include "Npu.h"

#include "../Common/Traffic.h"
#include "Flow.h"
#include "Rates.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u55;

/// The bytes that each core buffers.
static constexpr double kWeightBuffer = 2048, kScaleBuffer = 320,
                        kOutputBuffer = 2048;
/// The bytes that go into a core's SHRAM in a cycle.
static constexpr double kLoadRate = 8;
/// The bursts of commands, and of a transfer, that are read ahead.
static constexpr double kCommandBursts = 2, kTransferBursts = 32;
static constexpr double kWordBytes = 4;

static int64_t getBeatBytes(const Variant &variant) {
  return variant.product == Product::U55 ? 8 : 16;
}

/// The limit on requests that Arm's driver sets.
static int64_t getMaxWrites(const Variant &variant) {
  return variant.product == Product::U55 ? 16 : 32;
}

namespace {
using PerPort = std::array<Traffic, 2>;

class Timing : public TimingModel {
public:
  Timing(const Variant &variant, const System &system, Assumptions assumptions);

  KernelCycles estimateKernel(const Kernel &kernel, Shape block,
                              const KernelMemory &memory) const override;
  double estimateDma(Region source, std::optional<Region> destination,
                     int64_t bytes) const override;
  double estimateCommandFetch(int64_t words) const override;

private:
  bool isPessimistic() const { return assumptions == Assumptions::Pessimistic; }
  int64_t getIndex(Region region) const { return regionPorts[size_t(region)]; }
  const PortRates &getPort(Region region) const {
    return ports[getIndex(region)];
  }

  void addComputation(const Kernel &kernel, const Tiling &tiling,
                      Stages &stages) const;
  PerPort addInputs(const Kernel &kernel, const Tiling &tiling,
                    const KernelMemory &memory, Stages &stages) const;
  double addStreams(const Tiling &tiling, const KernelMemory &memory,
                    Stages &stages, PerPort &reads) const;
  Traffic addResults(const Kernel &kernel, const Tiling &tiling, Region region,
                     Stages &stages) const;

  const Variant &variant;
  Assumptions assumptions;
  /// What the counters leave open.
  double jobCycles, transferStart;
  double cores;
  Bus bus;
  std::array<PortRates, 2> ports;
  std::array<int64_t, 3> regionPorts;
};
} // namespace

Timing::Timing(const Variant &variant, const System &system,
               Assumptions assumptions)
    : variant(variant), assumptions(assumptions),
      jobCycles(isPessimistic() ? 16 : 8),
      transferStart(isPessimistic() ? 250 : 100), cores(double(variant.cores)),
      bus(getBeatBytes(variant), 8 * getBeatBytes(variant)),
      ports{PortRates(system.ports[0], getMaxWrites(variant)),
            PortRates(system.ports[1], getMaxWrites(variant))},
      regionPorts(system.regionPorts) {
  wordsPerKernel = 30;
  wordsPerDma = 8;
  double wordsAhead = kCommandBursts * double(bus.burstBytes) / kWordBytes;
  cyclesPerWord = getMost(1.0, estimateCommandFetch(1),
                          getPort(Region::Constants).readLatency / wordsAhead +
                              1 / kCommandBursts);
}

std::unique_ptr<TimingModel>
Npu::createTimingModel(const System &system, Assumptions assumptions) const {
  return std::make_unique<Timing>(variant, system, assumptions);
}

void Timing::addComputation(const Kernel &kernel, const Tiling &tiling,
                            Stages &stages) const {
  const Shape &ofm = kernel.ofm;
  int64_t depth = isPessimistic() ? roundUp(ofm.depth, variant.microBlock.depth)
                                  : ofm.depth;
  stages.output = getOutputRate(variant, kernel, assumptions) *
                  double(ofm.height * ofm.width) * double(depth);
  double overhead = tiling.jobs * jobCycles;
  if (isElementwise(kernel.kind)) {
    stages.output += overhead;
    return;
  }
  MacRate rate(variant, kernel);
  const Cut &rows = tiling.rows, &columns = tiling.columns;
  double first = rate.getCycles(rows.full, columns.full);
  double last = rate.getCycles(rows.last, columns.last);
  double all = (rows.count - 1) * ((columns.count - 1) * first +
                                   rate.getCycles(rows.full, columns.last)) +
               (columns.count - 1) * rate.getCycles(rows.last, columns.full) +
               last;
  stages.mac = all * double(ceilDiv(ofm.depth,
                                    variant.microBlock.depth * variant.cores)) +
               overhead;
  stages.firstMacShare = first / all;
  stages.lastMacShare = last / all;
}

PerPort Timing::addInputs(const Kernel &kernel, const Tiling &tiling,
                          const KernelMemory &memory, Stages &stages) const {
  bool readsAll = readsAllChannels(kernel.kind);
  Access window = {getWindowSpan(tiling.rows.span, kernel.y,
                                 tiling.tapRows.span.pieces, memory.paddedRows,
                                 kernel.upscale),
                   getWindowSpan(tiling.columns.span, kernel.x,
                                 tiling.tapColumns.span.pieces,
                                 memory.paddedColumns, kernel.upscale),
                   readsAll ? tiling.slices.span : tiling.channels.span};
  PerPort reads = {};
  reads[getIndex(memory.ifm)] =
      bus.move(kernel.ifmFormat, window) *
      (readsAll && !tiling.keepsInput ? tiling.channels.count : 1);
  stages.input.latency = getPort(memory.ifm).readLatency;

  if (isBinary(kernel.kind) && !kernel.ifm2IsScalar) {
    // Every block reads its part, which is one element on a broadcast axis.
    double repeats = 1;
    auto getSpan = [&](const Cut &cut, int64_t size) {
      repeats *= size == 1 ? cut.count : 1;
      return size == 1 ? Span{1, 1} : cut.span;
    };
    Access part = {getSpan(tiling.rows, kernel.ifm2.height),
                   getSpan(tiling.columns, kernel.ifm2.width),
                   getSpan(tiling.channels, kernel.ifm2.depth)};
    reads[getIndex(memory.ifm2)] += bus.move(kernel.ifm2Format, part) * repeats;
    stages.input.latency =
        std::max(stages.input.latency, getPort(memory.ifm2).readLatency);
  }

  // Two operands are asked for in turn, so only their latencies overlap.
  double first = ports[0].getCycles(reads[0], {}),
         second = ports[1].getCycles(reads[1], {});
  stages.input.cycles =
      getMost(first, second,
              first + second - 0.3 * tiling.loads * stages.input.latency);
  // The cores share out the channels, unless each needs them all.
  stages.intake =
      (reads[0].bytes + reads[1].bytes) / (kLoadRate * (readsAll ? 1 : cores));
  return reads;
}

/// Returns the time on the weights' port for what their buffer holds.
double Timing::addStreams(const Tiling &tiling, const KernelMemory &memory,
                          Stages &stages, PerPort &reads) const {
  // A burst takes up its place in the buffer from its request to its use.
  constexpr double kCyclesInBuffer = 36;
  auto open = [&](Channel &channel, Region region, int64_t bytes, double buffer,
                  double unusedBursts) {
    Traffic traffic =
        bus.move(double(std::max(bytes, kAlignment)), cores, kAlignment) *
        tiling.positions;
    const PortRates &port = getPort(region);
    reads[getIndex(region)] += traffic;
    double inFlight = buffer * cores - unusedBursts * double(bus.burstBytes);
    channel = {std::max(port.getCycles(traffic, {}),
                        traffic.bytes * (port.readLatency + kCyclesInBuffer) /
                            inFlight),
               port.readLatency, buffer * cores / traffic.bytes};
    return traffic;
  };
  Channel &weights = stages.weights, &scales = stages.scales;
  Traffic weightReads =
      open(weights, memory.weights, memory.weightBytes, kWeightBuffer, 1.3);
  Traffic scaleReads =
      open(scales, memory.scales, memory.scaleBytes, kScaleBuffer, 0.5);

  if (isPessimistic()) {
    // A request waits until the job two before its first user is done. Where
    // every job has requests of its own, two of those waits overlap.
    double fetches = std::min(weightReads.requests, tiling.jobs);
    double jobs = tiling.jobs / fetches;
    weights.cycles = std::max(
        weights.cycles, fetches * weights.latency * std::min(1.0, jobs / 2) +
                            stages.mac * std::max(0.5, 1 - 1 / jobs));
    scales.cycles =
        std::max(scales.cycles, std::min(scaleReads.requests, tiling.blocks) *
                                    scales.latency * 0.35);
  }
  return getPort(memory.weights).getCycles(weightReads, {}) *
         std::min(1.0, weights.buffered);
}

Traffic Timing::addResults(const Kernel &kernel, const Tiling &tiling,
                           Region region, Stages &stages) const {
  // Each core writes a brick's worth of channels at a time.
  Span channels = tiling.channels.span;
  if (kernel.ofmFormat.layout == Layout::NHWC) {
    int64_t group = kBrickDepth * variant.cores;
    channels.pieces =
        (channels.pieces - 1) * ceilDiv(tiling.channels.full, group) +
        ceilDiv(tiling.channels.last, group);
  }
  Traffic writes = bus.move(kernel.ofmFormat,
                            {tiling.rows.span, tiling.columns.span, channels});
  const PortRates &port = getPort(region);
  stages.results = {port.getCycles({}, writes), port.writeLatency,
                    kOutputBuffer * cores / writes.bytes};
  return writes;
}

KernelCycles Timing::estimateKernel(const Kernel &kernel, Shape block,
                                    const KernelMemory &memory) const {
  Tiling tiling(kernel, block);
  Stages stages;
  KernelCycles cycles;
  addComputation(kernel, tiling, stages);
  PerPort reads = addInputs(kernel, tiling, memory, stages), writes = {};
  if (hasWeights(kernel.kind))
    cycles.readAhead = addStreams(tiling, memory, stages, reads);
  writes[getIndex(memory.ofm)] = addResults(kernel, tiling, memory.ofm, stages);

  cycles.mac = stages.mac;
  cycles.output = stages.output;
  for (int port : {0, 1})
    cycles.ports[port] = ports[port].getCycles(reads[port], writes[port]);
  stages.port = std::max(cycles.ports[0], cycles.ports[1]);
  double others =
      std::max(0.0, cycles.ports[getIndex(memory.ifm)] - stages.input.cycles);
  stages.crowding = 1 + 1.3 * others / cycles.getBusy();

  Flow flow = estimateFlow(tiling, stages);
  cycles.flow = flow.amongOthers;
  cycles.latency = flow.alone - flow.amongOthers;
  return cycles;
}

double Timing::estimateDma(Region source, std::optional<Region> destination,
                           int64_t bytes) const {
  const PortRates &from = getPort(source);
  Traffic traffic = bus.move(double(bytes), 1, kAlignment);
  // Requests go in rounds. This is the time behind the latency of the first.
  double burst = std::min(traffic.beats, 8.0);
  auto getRounds = [&](double latency, double share) {
    double later = std::ceil(traffic.requests * share) - 1;
    double lastBeats = std::max(0.0, traffic.beats - later * burst / share);
    return std::max(traffic.beats, later * (latency + burst) + lastBeats);
  };
  double cycles =
      from.readLatency +
      getRounds(from.readLatency, std::max(from.perRead, 1 / kTransferBursts));
  double bandwidth = traffic.beats * from.perBeat;
  if (destination) {
    const PortRates &to = getPort(*destination);
    double drain = burst + to.writeLatency;
    cycles = std::max(cycles, from.readLatency +
                                  getRounds(to.writeLatency, to.perWrite)) +
             drain;
    bandwidth = &to == &from && !from.isIdeal
                    ? 2 * bandwidth
                    : std::max(bandwidth + drain,
                               from.readLatency + traffic.beats * to.perBeat);
  }
  return transferStart + std::max(cycles, bandwidth);
}

double Timing::estimateCommandFetch(int64_t words) const {
  Traffic traffic = bus.move(kWordBytes * double(words), 0, kAlignment);
  return getPort(Region::Constants).getCycles(traffic, {});
}
