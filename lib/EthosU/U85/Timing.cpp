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

#include "../Common/Traffic.h"
#include "Npu.h"
#include "Rates.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u85;

static constexpr int64_t kBeatBytes = 16, kMaxWrites = 32;
/// Weights come from external memory in longer bursts than the rest.
static constexpr int64_t kWeightBurst = 256;
static constexpr double kWordBytes = 4, kCommandBuffer = 512,
                        kScaleBuffer = 256;
/// What the output unit takes of its operands at a time, and how many jobs the
/// input buffer can hold however small they are.
static constexpr double kOperandStep = 256, kMaxInputRoom = 256;

namespace {
/// The bytes that each channel reads ahead, and that wait to be written.
struct Buffers {
  double operands, inputs, weights, fastWeights, results;
};

/// An operation, and what has been found out about it so far.
struct Work : Tiling, Stages {
  using Tiling::Tiling;

  std::array<Traffic, 2> reads = {}, writes = {};
};

/// Several maps that are read through one buffer. They arrive in order, so each
/// read from the slower memory holds up a bufferful.
class SharedChannel {
public:
  void add(const Channel &channel, const Traffic &traffic) {
    if (channel.latency > all.latency)
      slowBytes = 0;
    if (channel.latency >= all.latency)
      slowBytes += traffic.bytes;
    bytes += traffic.bytes;
    all = {all.cycles + channel.cycles, all.beats + channel.beats,
           std::max(all.latency, channel.latency)};
  }

  /// The maps take `turns` turns, and their reader would take `use` cycles.
  Channel get(double buffer, double turns, double use) const {
    double fills = bytes / buffer;
    double rounds = std::min(fills, slowBytes / buffer + 0.9 * turns);
    return {
        std::max(all.cycles, rounds * all.latency + (1 - rounds / fills) * use),
        all.beats, all.latency, 1 / std::max(fills, 1.0)};
  }

private:
  Channel all;
  double bytes = 0, slowBytes = 0;
};

class Timing : public TimingModel {
public:
  Timing(const Variant &variant, const System &system, Assumptions assumptions);

  KernelCycles estimateKernel(const Kernel &kernel, Shape block,
                              const KernelMemory &memory) const override;
  double estimateDma(Region source, std::optional<Region> destination,
                     int64_t bytes) const override;
  double estimateCommandFetch(int64_t words) const override;

private:
  int64_t getIndex(Region region) const { return regionPorts[size_t(region)]; }
  const PortRates &getPort(Region region) const {
    return ports[getIndex(region)];
  }
  const Bus &getBus(Region region) const { return buses[getIndex(region)]; }

  Channel getChannel(Region region, const Traffic &traffic,
                     double buffer) const;
  Channel read(Work &work, Region region, const Traffic &traffic,
               double buffer) const;
  void addStreams(Work &work, const KernelMemory &memory, double bytes) const;
  void addInput(Work &work, const KernelMemory &memory) const;
  void addOperands(Work &work, const KernelMemory &memory) const;
  void addResults(Work &work, Region region) const;
  KernelCycles estimateIndexed(const Kernel &kernel,
                               const KernelMemory &memory) const;

  const Variant &variant;
  Rates rates;
  double transferStart;
  Buffers buffers;
  std::array<Bus, 2> buses{Bus(kBeatBytes, 64), Bus(kBeatBytes, 128)},
      weightBuses{buses.front(), Bus(kBeatBytes, kWeightBurst)};
  std::array<PortRates, 2> ports;
  std::array<int64_t, 3> regionPorts;
};
} // namespace

static Buffers getBuffers(const Variant &variant) {
  auto inBeats = [&](std::array<double, 5> beats) {
    return kBeatBytes * pick(variant, beats);
  };
  return {.operands = inBeats({64, 104, 128, 256, 256}),
          .inputs = inBeats({104, 128, 128, 256, 256}),
          .weights = inBeats({128, 128, 256, 416, 512}),
          .fastWeights = inBeats({128, 128, 256, 208, 256}),
          .results = inBeats({128, 128, 256, 256, 512})};
}

Timing::Timing(const Variant &variant, const System &system,
               Assumptions assumptions)
    : variant(variant), rates(variant, assumptions),
      transferStart(rates.isPessimistic ? 250 : 100),
      buffers(getBuffers(variant)),
      ports{PortRates(system.ports[0], kMaxWrites, variant.sramPorts),
            PortRates(system.ports[1], kMaxWrites, variant.externalPorts)},
      regionPorts(system.regionPorts) {
  // Each decoder has a base and a length, and a chain spoils many registers.
  wordsPerKernel = 28 + 3 * variant.weightDecoders;
  wordsPerLink = 28;
  wordsPerDma = 8;
  cyclesPerWord = getMost(2.0, estimateCommandFetch(1),
                          getPort(Region::Constants).readLatency * kWordBytes /
                                  kCommandBuffer +
                              0.5);
  Channel transfer = getChannel(
      Region::Constants,
      getBus(Region::Constants).move(buffers.operands, 0, kAlignment),
      buffers.operands);
  transferShare = std::min(1.0, transfer.beats / transfer.cycles);
  // A stripe that has no room for its scales waits as long for them on every
  // size of NPU, so the large ones need more slack.
  sizeTrade = {.exponent = 0.1,
               .spareCycles = transfer.latency * double(variant.macs) / 10,
               .spareExponent = 0.3,
               .fileGrowth = 1.15,
               .furtherTrials = 12};
}

std::unique_ptr<TimingModel>
Npu::createTimingModel(const System &system, Assumptions assumptions) const {
  return std::make_unique<Timing>(variant, system, assumptions);
}

//===----------------------------------------------------------------------===//
// Traffic
//===----------------------------------------------------------------------===//

/// A burst takes up its place in the buffer from its request to its use.
Channel Timing::getChannel(Region region, const Traffic &traffic,
                           double buffer) const {
  const PortRates &port = getPort(region);
  double beats = traffic.beats * std::max(port.perBeat, port.perPort);
  double stay = port.readLatency + beats / std::max(traffic.requests, 1.0);
  double fills = traffic.bytes / buffer;
  return {getMost(beats, port.getReadChannel(traffic), fills * stay), beats,
          port.readLatency, 1 / std::max(fills, 1.0)};
}

Channel Timing::read(Work &work, Region region, const Traffic &traffic,
                     double buffer) const {
  work.reads[getIndex(region)] += traffic;
  return getChannel(region, traffic, buffer);
}

void Timing::addStreams(Work &work, const KernelMemory &memory,
                        double bytes) const {
  // The decoder frees the buffer in other pieces than the bursts fill it.
  const Bus &bus = weightBuses[getIndex(memory.weights)];
  work.weights = read(
      work, memory.weights, bus.move(bytes, 1, kAlignment) * work.positions,
      (isFast(work.kernel.traversal) ? buffers.fastWeights : buffers.weights) -
          0.8 * std::min(bytes, double(bus.burstBytes)));
  // The short bursts at the ends of the stream leave some of the buffer unused.
  auto scales = double(memory.scaleBytes);
  work.scales =
      read(work, memory.scales,
           getBus(memory.scales).move(scales, 1, kAlignment) * work.positions,
           kScaleBuffer * scales /
               (scales + 0.6 * double(getBus(memory.scales).burstBytes)));
  // The output unit takes a piece's scales at once. It waits for a burst of
  // them that has had no room, which depends on where they begin.
  if (work.strips > 1)
    return;
  double piece = scales *
                 double(std::min(work.getPieceDepth(), work.channels.full)) /
                 double(work.form.ofm.depth);
  auto burst = double(getBus(memory.scales).burstBytes);
  double excess = std::max(0.0, piece - (kScaleBuffer - burst + kBeatBytes));
  double waits =
      std::min(1.0, excess / burst) + std::floor(excess / kScaleBuffer);
  work.scaleWaits =
      work.positions * scales / piece * waits * work.scales.latency;
}

/// The hardware sees a turned map as NHWC.
static MapFormat getFormat(const Form &form, MapFormat format, int64_t depth) {
  if (form.isTurned &&
      std::exchange(format.layout, Layout::NHWC) != Layout::NHWC)
    format.storedDepth = roundUp(format.getPitch(depth), kBrickDepth);
  return format;
}

void Timing::addInput(Work &work, const KernelMemory &memory) const {
  const Kernel &kernel = work.kernel;
  bool readsAll = readsAllChannels(kernel.kind);
  // Blocks may be larger than the map, but no job is.
  Form used = work.form;
  if (!readsAll)
    used.block = {work.rows.full, work.columns.full, work.channels.full};
  double room =
      double(variant.inputBufferBytes) / double(countInputBytes(kernel, used));
  double strips = work.strips > 1 ? double(work.rows.full) /
                                        double(work.form.micro->shape.height)
                                  : 1;
  work.inputRoom =
      std::clamp(std::floor(room * strips), 1.0,
                 readsAll && rates.isPessimistic ? 2 : kMaxInputRoom);
  // Each block in depth turns round, and finds some slices still there.
  double kept = 0;
  if (readsAll && work.tapColumns.count == 1 &&
      kernel.y.taps <= getMaxSubKernelTaps(kernel.y.dilation))
    kept = std::min(std::floor(room), work.slices.count);

  Access window{getWindowSpan(work.rows.span, kernel.y, 1, memory.paddedRows,
                              Upscale::None),
                getWindowSpan(work.columns.span,
                              work.form.isTurned ? Axis{} : kernel.x,
                              work.tapColumns.span.pieces, memory.paddedColumns,
                              Upscale::None),
                readsAll ? work.slices.span : work.channels.span};
  Traffic traffic =
      getBus(memory.ifm)
          .move(getFormat(work.form, kernel.ifmFormat, kernel.ifmDepth),
                window);
  if (readsAll)
    traffic = traffic *
              (1 + (work.channels.count - 1) * (1 - kept / work.slices.count));
  traffic.bytes = traffic.beats * kBeatBytes;
  work.input = read(work, memory.ifm, traffic, buffers.inputs);
  // A matrix product loads some of its IFM2 for every job.
  bool isProduct = kernel.kind == KernelKind::MatMul;
  if (!isProduct || getPort(memory.ifm2).readLatency < work.input.latency)
    work.keptJobs = kept;
  if (!isProduct)
    return;
  SharedChannel both;
  both.add(work.input, traffic);
  traffic = getBus(memory.ifm2)
                .move(kernel.ifm2Format,
                      {{1, 1}, work.channels.span, work.slices.span}) *
            work.positions;
  traffic.bytes = traffic.beats * kBeatBytes;
  both.add(read(work, memory.ifm2, traffic, buffers.inputs), traffic);
  work.input = both.get(buffers.inputs, work.blocks * work.jobsPerBlock, 0);
}

/// The maps that the output unit reads, for each piece that it makes.
void Timing::addOperands(Work &work, const KernelMemory &memory) const {
  const Kernel &kernel = work.kernel;
  const Form &form = work.form;
  Access whole{work.rows.span, work.columns.span, work.channels.span};
  if (usesAccumulators(kernel)) {
    if (!kernel.linkMaps)
      return;
    whole.rows.pieces *= int64_t(work.strips);
    whole.channels.pieces = std::max(
        whole.channels.pieces, ceilDiv(form.ofm.depth, work.getPieceDepth()));
  } else if (isResize(kernel.kind)) {
    // Each row is made of two, but beyond the last.
    if (kernel.kind == KernelKind::Bilinear)
      whole.rows.length += std::max<int64_t>(
          form.ofm.height - kernel.y.unit / kernel.y.stride, 0);
    whole.columns.length =
        whole.columns.length * kernel.x.stride / kernel.x.unit +
        whole.columns.pieces;
  }
  SharedChannel all;
  double buffer = buffers.operands - kOperandStep / 2;

  auto add = [&](Region region, MapFormat format, Shape shape) {
    double repeats = 1;
    auto getSpan = [&](Span span, int64_t size) {
      repeats *= size == 1 ? double(span.pieces) : 1;
      return size == 1 ? Span{1, 1} : span;
    };
    Access part{getSpan(whole.rows, shape.height),
                getSpan(whole.columns, shape.width),
                getSpan(whole.channels, shape.depth)};
    Traffic traffic =
        getBus(region).move(getFormat(form, format, shape.depth), part) *
        repeats;
    all.add(read(work, region, traffic, buffer), traffic);
  };
  auto turn = [&](Shape shape) {
    return form.isTurned ? Shape{1, shape.height, shape.depth} : shape;
  };
  if (!usesAccumulators(kernel))
    add(memory.ifm, kernel.ifmFormat,
        isResize(kernel.kind) ? Shape{2, 2, 2} : form.ofm);
  if (kernel.countMaps() > 1 && kernel.kind != KernelKind::MatMul)
    add(memory.ifm2, kernel.ifm2Format, turn(kernel.ifm2));
  if (kernel.countMaps() > 2)
    add(memory.ifm3, kernel.ifm3Format, turn(kernel.ifm3));

  work.operands =
      all.get(buffer, work.blocks * work.strips * work.pieces, work.output);
}

void Timing::addResults(Work &work, Region region) const {
  const Kernel &kernel = work.kernel;
  // What has passed the accumulators goes out a brick's channels at a time.
  Access access{work.rows.span, work.columns.span, work.channels.span};
  auto cutBricks = [&](Span &span) {
    span.pieces = std::max(span.pieces, ceilDiv(span.length, kBrickDepth));
  };
  if (usesAccumulators(kernel))
    cutBricks(access.channels);
  if (kernel.kind == KernelKind::Transpose) {
    cutBricks(access.columns);
    std::swap(access.columns, access.channels);
  }
  Traffic writes = getBus(region).move(
      getFormat(work.form, kernel.ofmFormat, kernel.ofm.depth), access);
  work.writes[getIndex(region)] = writes;
  const PortRates &port = getPort(region);
  work.results = {port.getCycles({}, writes),
                  writes.beats * std::max(port.perBeat, port.perPort),
                  port.writeLatency,
                  std::min(1.0, buffers.results / writes.bytes)};
}

//===----------------------------------------------------------------------===//
// Operations
//===----------------------------------------------------------------------===//

KernelCycles Timing::estimateIndexed(const Kernel &kernel,
                                     const KernelMemory &memory) const {
  Shape ofm = kernel.ofm;
  int64_t rows = ofm.height *
                 (ofm.width +
                  (kernel.kind == KernelKind::Scatter ? kernel.ifm2.depth : 0));
  int64_t rowBytes = ofm.depth * kernel.ofmFormat.bits / 8;
  auto move = [&](Region region) {
    return getBus(region).move(double(rows * rowBytes), double(rows),
                               std::min(rowBytes & -rowBytes, kAlignment));
  };
  KernelCycles cycles;
  cycles.flow =
      getChannel(memory.ifm, move(memory.ifm), buffers.operands).cycles;
  cycles.ports[getIndex(memory.ifm)] +=
      getPort(memory.ifm).getCycles(move(memory.ifm), {});
  cycles.ports[getIndex(memory.ofm)] +=
      getPort(memory.ofm).getCycles({}, move(memory.ofm));
  cycles.flow =
      cycles.getBusy() + transferStart + getPort(memory.ifm2).readLatency +
      getPort(memory.ifm).readLatency + getPort(memory.ofm).writeLatency;
  return cycles;
}

KernelCycles Timing::estimateKernel(const Kernel &kernel, Shape block,
                                    const KernelMemory &memory) const {
  if (isTransfer(kernel.kind))
    return estimateIndexed(kernel, memory);
  std::optional<Form> form = getForm(variant, kernel, block);
  if (!form)
    return {.flow = HUGE_VAL};
  Work work(kernel, *form);
  work.output = rates.getOutputCycles(work);
  Decoding decoding;
  if (hasWeights(kernel.kind)) {
    decoding = rates.getDecoding(work, memory.weightBytes);
    addStreams(work, memory, decoding.bytes);
  }
  if (usesAccumulators(kernel)) {
    work.mac = rates.getMacCycles(work, decoding);
    work.sumRoom =
        double(variant.accumulatorBytes) /
        double(countAccumulatorBytes(
            kernel, {work.rows.full, work.columns.full, work.channels.full}));
    addInput(work, memory);
  }
  addOperands(work, memory);
  addResults(work, memory.ofm);

  KernelCycles cycles{work.mac, work.output};

  for (int port : {0, 1})
    cycles.ports[port] =
        ports[port].getCycles(work.reads[port], work.writes[port]);
  work.port = std::max(cycles.ports[0], cycles.ports[1]);
  Flow flow = estimateFlow(work, work);
  cycles.flow = flow.amongOthers;
  cycles.latency = std::max(0.0, flow.inTurn - flow.amongOthers);
  cycles.readAhead = std::max(0.0, flow.amongOthers - flow.inTurn);
  cycles.coldStart = std::max(0.0, flow.alone - cycles.flow - cycles.latency);
  return cycles;
}

double Timing::estimateDma(Region source, std::optional<Region> destination,
                           int64_t bytes) const {
  auto move = [&](Region region) {
    return getBus(region).move(double(bytes), 0, kAlignment);
  };
  const PortRates &from = getPort(source);
  // A bufferful is asked for at once, and the next as the writes make room.
  double buffer = buffers.operands - double(getBus(source).burstBytes) / 2;
  double rounds = std::ceil(double(bytes) / buffer);
  Channel reads = getChannel(source, move(source), buffer);
  double lastShare = 1 - (rounds - 1) * reads.buffered;
  Traffic last = move(source) * lastShare;
  double cycles = reads.cycles * (1 - lastShare) +
                  std::max(from.readLatency + last.beats * from.perPort,
                           from.getCycles(last, {}));
  if (destination) {
    const PortRates &to = getPort(*destination);
    Traffic writes = move(*destination);
    cycles =
        getMost(cycles + to.writeLatency,
                from.readLatency + to.writeLatency + writes.beats * to.perPort,
                from.readLatency + to.getCycles({}, writes),
                &to == &from ? to.getCycles(move(source), writes) : 0);
  }
  return transferStart + cycles;
}

double Timing::estimateCommandFetch(int64_t words) const {
  return getPort(Region::Constants)
      .getCycles(getBus(Region::Constants)
                     .move(kWordBytes * double(words), 0, kAlignment),
                 {});
}
