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
#include "Geometry.h"
#include "Npu.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u85;

static constexpr int64_t kBeatBytes = 16, kMaxWrites = 32;
/// Weights come from external memory in longer bursts than the rest.
static constexpr int64_t kWeightBurst = 256;
static constexpr double kBlockCycles = 16, kStartCycles = 50;
static constexpr double kWordBytes = 4, kCommandBuffer = 512,
                        kScaleBuffer = 256;

namespace {
/// Reads that pass through one buffer.
struct Channel {
  /// The time for all of them, and for the first to arrive.
  double cycles = 0, latency = 0;
};

/// The bytes that each channel reads ahead.
struct Buffers {
  double operands, inputs, weights, fastWeights;
};

/// The pieces of an operation, and what its units take for them.
struct Work {
  Work(const Kernel &kernel, const Form &form)
      : kernel(kernel), form(form), rows(form.ofm.height, form.block.height),
        columns(form.ofm.width, form.block.width),
        channels(form.ofm.depth, form.block.depth),
        slices(readsAllChannels(kernel.kind) ? kernel.ifmDepth : 1,
               getSliceDepth(kernel.traversal, kernel.ifmFormat.bits)),
        tapColumns(isResize(kernel.kind) ? 1 : kernel.x.taps,
                   getMaxSubKernelTaps(kernel.x.dilation)),
        positions(rows.count * columns.count),
        blocks(positions * channels.count),
        jobsPerBlock(slices.count * tapColumns.count) {}

  const Kernel &kernel;
  const Form &form;
  Cut rows, columns, channels, slices, tapColumns;
  double positions, blocks, jobsPerBlock;

  double mac = 0, output = 0, writing = 0, writeLatency = 0;
  Channel input, operands, weights, scales;
  std::array<Traffic, 2> reads = {}, writes = {};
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
  /// The figure for this size of NPU.
  double pick(std::array<double, 5> figures) const {
    return figures[llvm::Log2_64(variant.macs / 128)];
  }

  double getReadCycles(Region region, const Traffic &traffic,
                       double buffer) const;
  void read(Work &work, Channel &channel, Region region, const Traffic &traffic,
            double buffer) const;
  double getMicroBlockCycles(const Kernel &kernel) const;
  void addMacs(Work &work, const KernelMemory &memory) const;
  double getOutputRate(const Kernel &kernel, size_t member) const;
  void addInput(Work &work, const KernelMemory &memory) const;
  void addOperands(Work &work, const KernelMemory &memory) const;
  void addResults(Work &work, Region region) const;
  void addFlow(const Work &work, KernelCycles &cycles) const;
  KernelCycles estimateIndexed(const Kernel &kernel,
                               const KernelMemory &memory) const;

  const Variant &variant;
  bool isPessimistic;
  /// What the counters leave open.
  double jobCycles, transferStart;
  Buffers buffers;
  std::array<Bus, 2> buses{Bus(kBeatBytes, 64), Bus(kBeatBytes, 128)};
  std::array<PortRates, 2> ports;
  std::array<int64_t, 3> regionPorts;
};
} // namespace

Timing::Timing(const Variant &variant, const System &system,
               Assumptions assumptions)
    : variant(variant), isPessimistic(assumptions == Assumptions::Pessimistic),
      jobCycles(isPessimistic ? 32 : 16),
      transferStart(isPessimistic ? 250 : 100),
      buffers{.operands = kBeatBytes * pick({64, 104, 128, 256, 256}),
              .inputs = kBeatBytes * pick({104, 128, 128, 256, 256}),
              .weights = kBeatBytes * pick({128, 128, 256, 416, 512}),
              .fastWeights = kBeatBytes * pick({128, 128, 256, 208, 256})},
      ports{PortRates(system.ports[0], kMaxWrites, variant.sramPorts),
            PortRates(system.ports[1], kMaxWrites, variant.externalPorts)},
      regionPorts(system.regionPorts) {
  wordsPerKernel = 36;
  wordsPerDma = 8;
  cyclesPerWord = getMost(2.0, estimateCommandFetch(1),
                          getPort(Region::Constants).readLatency * kWordBytes /
                                  kCommandBuffer +
                              0.5);
}

std::unique_ptr<TimingModel>
Npu::createTimingModel(const System &system, Assumptions assumptions) const {
  return std::make_unique<Timing>(variant, system, assumptions);
}

//===----------------------------------------------------------------------===//
// Computation
//===----------------------------------------------------------------------===//

double Timing::getMicroBlockCycles(const Kernel &kernel) const {
  int64_t size = kernel.ifmFormat.bits / 8, steps = 0;
  bool isDepthwise = kernel.kind == KernelKind::Depthwise;
  WeightLoops loops(variant, isDepthwise,
                    getWeightOrder(kernel, kBrickDepth, kernel.traversal));
  forEachSubKernel(kernel.y, kernel.x, [&](int64_t taps, int64_t count) {
    int64_t own = std::max<int64_t>(taps, 4);
    if (readsAllChannels(kernel.kind)) {
      int64_t rest = taps % loops.taps;
      own = (taps +
             (rest ? std::max<int64_t>(2 * loops.taps / 5 - rest, 0) : 0)) *
            ceilDiv(kernel.ifmDepth, loops.run);
    } else if (isDepthwise) {
      if (variant.macs > 256 || size > 1)
        own = roundUp(taps, 4);
      if (isPessimistic)
        own = std::max(own, loops.countSlots(taps));
    }
    steps += own * count;
  });
  return double(steps * size);
}

/// The MACs wait for the decoder at a position with few micro-blocks.
void Timing::addMacs(Work &work, const KernelMemory &memory) const {
  const Kernel &kernel = work.kernel;
  const Form &form = work.form;
  double decoding = 0;
  if (hasWeights(kernel.kind)) {
    bool isDepthwise = kernel.kind == KernelKind::Depthwise;
    int64_t inputs = isDepthwise ? 1 : kernel.ifmDepth;
    auto count = [&](int64_t blockDepth) {
      return double(
          WeightLoops(variant, isDepthwise,
                      getWeightOrder(kernel, blockDepth, kernel.traversal))
              .countWeights(kernel.ofm.depth, inputs, kernel.y, kernel.x));
    };
    double coded = count(form.block.depth),
           bytes = double(std::max(memory.weightBytes, kAlignment)), rate = 0;
    if (isFast(kernel.traversal)) {
      // The length may be that for the thinnest micro-block.
      bool isRaw = bytes > 0.75 * count(kBrickDepth);
      rate = isRaw ? 32 : 64;
      bytes = std::max(bytes, isRaw ? coded : 0);
    } else {
      auto real =
          double(kernel.ofm.depth * inputs * kernel.y.taps * kernel.x.taps);
      double zeros = 1 - (isPessimistic ? real : std::min(real, bytes)) / coded;
      rate = double(variant.weightDecoders) *
             (8 + 24 * std::clamp((zeros - 0.5) / 0.4, 0.0, 1.0));
    }
    decoding = coded / rate;

    Bus bus = getIndex(memory.weights) ? Bus(kBeatBytes, kWeightBurst)
                                       : buses.front();
    read(work, work.weights, memory.weights,
         bus.move(bytes, 1, kAlignment) * work.positions,
         isFast(kernel.traversal) ? buffers.fastWeights : buffers.weights);
    read(work, work.scales, memory.scales,
         getBus(memory.scales).move(double(memory.scaleBytes), 1, kAlignment) *
             work.positions,
         kScaleBuffer);
  }

  Shape micro = form.micro->shape;
  double each = getMicroBlockCycles(kernel) *
                double(ceilDiv(form.ofm.depth, micro.depth));
  work.mac =
      double(sumOverPositions(form.ofm, form.block, micro,
                              [&](int64_t microBlocks) {
                                return int64_t(std::max(
                                    decoding, each * double(microBlocks)));
                              })) +
      work.blocks * (kBlockCycles + work.jobsPerBlock * jobCycles);
}

/// The elements that one member of a chain makes in a cycle.
double Timing::getOutputRate(const Kernel &kernel, size_t member) const {
  KernelKind kind = member ? kernel.links[member - 1].kind : kernel.kind;
  int64_t from = member ? kernel.links[member - 1].bits : kernel.ifmFormat.bits;
  bool isLast = member == kernel.linkCount;
  int64_t to =
      isLast ? kernel.ofmFormat.bits : kernel.links[member].previousBits;
  double full = pick({2, 4, 8, 16, 32}), half = full / 2;
  if (kind == KernelKind::Div)
    return 1.0 / 33;
  if (isResize(kind)) {
    auto enlargesLittle = [&](const Axis &axis) {
      return axis.unit * 512 < axis.stride * variant.macs;
    };
    return from > 8 || (variant.macs > 512 &&
                        (enlargesLittle(kernel.y) || enlargesLittle(kernel.x)))
               ? half
               : full;
  }
  bool isWide = from == 32 && (member || !usesAccumulators(kernel));
  if (!isLast && (to == 32 || isWide))
    return half;
  double rate = to == 8    ? full
                : to == 16 ? pick({2, 4, 8, 8, 16})
                           : pick({2, 4, 4, 4, 8});
  return isWide ? std::min(rate, half) : rate;
}

//===----------------------------------------------------------------------===//
// Traffic
//===----------------------------------------------------------------------===//

/// A burst takes up its place in the buffer from its request to its use.
double Timing::getReadCycles(Region region, const Traffic &traffic,
                             double buffer) const {
  const PortRates &port = getPort(region);
  double burst = traffic.bytes / std::max(traffic.requests, 1.0);
  double stay = port.readLatency +
                burst / kBeatBytes * std::max(port.perBeat, port.perPort);
  return std::max(port.getCycles(traffic, {}), traffic.bytes * stay / buffer);
}

void Timing::read(Work &work, Channel &channel, Region region,
                  const Traffic &traffic, double buffer) const {
  work.reads[getIndex(region)] += traffic;
  channel.cycles += getReadCycles(region, traffic, buffer);
  channel.latency = std::max(channel.latency, getPort(region).readLatency);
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
  Access window{getWindowSpan(work.rows.span, kernel.y, 1, memory.paddedRows,
                              Upscale::None),
                getWindowSpan(work.columns.span,
                              work.form.isTurned ? Axis{} : kernel.x,
                              work.tapColumns.span.pieces, memory.paddedColumns,
                              Upscale::None),
                readsAll ? work.slices.span : work.channels.span};
  // Each block in depth turns round, and finds some slices still there.
  double times = 1;
  if (readsAll) {
    bool isOnePiece = work.tapColumns.count == 1 &&
                      kernel.y.taps <= getMaxSubKernelTaps(kernel.y.dilation);
    auto kept = double(isOnePiece ? variant.inputBufferBytes /
                                        countInputBytes(kernel, work.form)
                                  : 0);
    times +=
        (work.channels.count - 1) * std::max(0.0, 1 - kept / work.slices.count);
  }
  Traffic traffic =
      getBus(memory.ifm)
          .move(getFormat(work.form, kernel.ifmFormat, kernel.ifmDepth),
                window) *
      times;
  traffic.bytes = traffic.beats * kBeatBytes;
  read(work, work.input, memory.ifm, traffic, buffers.inputs);
  if (kernel.kind == KernelKind::MatMul)
    read(work, work.input, memory.ifm2,
         getBus(memory.ifm2)
                 .move(kernel.ifm2Format,
                       {{1, 1}, work.channels.span, work.slices.span}) *
             work.positions,
         buffers.inputs);
}

/// The maps that the output unit reads, for each piece that it makes.
void Timing::addOperands(Work &work, const KernelMemory &memory) const {
  const Kernel &kernel = work.kernel;
  const Form &form = work.form;
  Access whole{work.rows.span, work.columns.span, work.channels.span};
  if (usesAccumulators(kernel)) {
    whole.channels.pieces =
        std::max(whole.channels.pieces,
                 ceilDiv(form.ofm.depth,
                         std::max(kBrickDepth, form.micro->shape.depth)));
  } else if (isResize(kernel.kind)) {
    auto project = [](Span span, const Axis &axis) {
      return Span{span.length * axis.stride / axis.unit + span.pieces,
                  span.pieces};
    };
    whole = {{2 * form.ofm.height, form.ofm.height},
             project(whole.columns, kernel.x),
             whole.channels};
  }
  auto add = [&](Region region, MapFormat format, Shape shape) {
    if (form.isTurned)
      std::swap(shape.height, shape.width);
    double repeats = 1;
    auto getSpan = [&](Span span, int64_t size) {
      repeats *= size == 1 ? double(span.pieces) : 1;
      return size == 1 ? Span{1, 1} : span;
    };
    Access part{getSpan(whole.rows, shape.height),
                getSpan(whole.columns, shape.width),
                getSpan(whole.channels, shape.depth)};
    read(work, work.operands, region,
         getBus(region).move(getFormat(form, format, shape.depth), part) *
             repeats,
         buffers.operands);
  };
  if (!usesAccumulators(kernel))
    add(memory.ifm, kernel.ifmFormat,
        isResize(kernel.kind) ? Shape{2, 2, 2} : form.ofm);
  if (kernel.countMaps() > 1 && kernel.kind != KernelKind::MatMul)
    add(memory.ifm2, kernel.ifm2Format, kernel.ifm2);
  if (kernel.countMaps() > 2)
    add(memory.ifm3, kernel.ifm3Format, kernel.ifm3);
}

void Timing::addResults(Work &work, Region region) const {
  const Kernel &kernel = work.kernel;
  const Shape &ofm = work.form.ofm;
  for (size_t member = 0; member <= kernel.linkCount; ++member) {
    bool takesBricks = member || isElementwise(kernel.kind) || isPessimistic;
    work.output += double(ofm.height * ofm.width *
                          roundUp(ofm.depth, takesBricks ? kBrickDepth : 1)) /
                   getOutputRate(kernel, member);
  }
  if (!usesAccumulators(kernel))
    work.output += work.blocks * jobCycles;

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
  work.writing = getPort(region).getCycles({}, writes);
  work.writeLatency = getPort(region).writeLatency;
}

//===----------------------------------------------------------------------===//
// Operations
//===----------------------------------------------------------------------===//

/// The units wait for each other where a buffer has room for few pieces. Alone,
/// the first piece must reach the slowest unit, and the last must leave it.
void Timing::addFlow(const Work &work, KernelCycles &cycles) const {
  const Kernel &kernel = work.kernel;
  double feeding = std::max(work.mac, work.weights.cycles);
  double draining = getMost(work.output, work.writing, work.operands.cycles,
                            work.scales.cycles);
  cycles.flow = getMost(work.input.cycles, feeding, draining);
  double first = 0;
  if (usesAccumulators(kernel)) {
    // Only a convolution's block passes as a whole. Others flow in strips.
    double strips =
        readsAllChannels(kernel.kind) || readsWholeRows(kernel.kind)
            ? 1
            : double(ceilDiv(work.rows.full, work.form.micro->shape.height));
    double jobs = work.blocks * work.jobsPerBlock * strips;
    double room = std::floor(strips * double(variant.inputBufferBytes) /
                             double(countInputBytes(kernel, work.form)));
    if (isPessimistic && readsAllChannels(kernel.kind))
      room = std::min(room, 2.0);
    double loads = readsAllChannels(kernel.kind) && room >= work.jobsPerBlock
                       ? jobs / work.channels.count
                       : jobs;
    cycles.flow = std::max(cycles.flow, (loads * work.input.latency +
                                         work.input.cycles + feeding) /
                                            std::max(room, 1.0));
    if (strips == 1 && 2 * countAccumulatorBytes(kernel, work.form.block) >
                           variant.accumulatorBytes)
      cycles.flow = std::max(
          cycles.flow,
          feeding * std::max(0.0, 1 - 2 / work.jobsPerBlock) + draining);

    double pieces =
        strips *
        double(ceilDiv(work.channels.full,
                       std::max(kBrickDepth, work.form.micro->shape.depth)));
    double block =
        work.rows.fullShare * work.columns.fullShare * work.channels.fullShare;
    double firstJob = std::max(work.weights.latency,
                               work.input.latency + work.input.cycles / loads);
    double firstSums =
        firstJob + feeding * block * (1 - (1 - 1 / pieces) / work.jobsPerBlock);
    double lastPiece =
        std::max(draining * block / pieces,
                 (draining - feeding / work.jobsPerBlock) * block);
    first = getMost(work.input.latency + work.input.cycles + feeding / jobs +
                        lastPiece,
                    firstJob + std::max(cycles.flow, feeding) + lastPiece,
                    std::max(firstSums, work.scales.latency) + draining) -
            cycles.flow;
  } else {
    first = work.operands.latency;
  }
  cycles.latency = kStartCycles + first + work.writeLatency;
}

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
  cycles.flow = getReadCycles(memory.ifm, move(memory.ifm), buffers.operands);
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
  if (usesAccumulators(kernel)) {
    addMacs(work, memory);
    addInput(work, memory);
  }
  addOperands(work, memory);
  addResults(work, memory.ofm);

  KernelCycles cycles{work.mac, work.output};
  for (int port : {0, 1})
    cycles.ports[port] =
        ports[port].getCycles(work.reads[port], work.writes[port]);
  addFlow(work, cycles);
  if (hasWeights(kernel.kind))
    cycles.readAhead =
        work.weights.cycles *
        std::min(1.0, buffers.weights / work.positions /
                          double(std::max(memory.weightBytes, kAlignment)));
  return cycles;
}

double Timing::estimateDma(Region source, std::optional<Region> destination,
                           int64_t bytes) const {
  auto move = [&](Region region) {
    return getBus(region).move(double(bytes), 0, kAlignment);
  };
  const PortRates &from = getPort(source);
  // The first buffer's worth is asked for at once.
  double cycles =
      from.readLatency +
      std::max(from.getCycles(move(source), {}) - from.readLatency / 2,
               getReadCycles(source, move(source), buffers.operands) -
                   from.readLatency / 2);
  cycles =
      std::max(cycles, from.readLatency + move(source).beats * from.perBeat);
  if (destination) {
    const PortRates &to = getPort(*destination);
    cycles = std::max(cycles,
                      from.readLatency +
                          to.getCycles(&to == &from ? move(source) : Traffic{},
                                       move(*destination))) +
             to.writeLatency;
  }
  return transferStart + cycles;
}

double Timing::estimateCommandFetch(int64_t words) const {
  return getPort(Region::Constants)
      .getCycles(getBus(Region::Constants)
                     .move(kWordBytes * double(words), 0, kAlignment),
                 {});
}
