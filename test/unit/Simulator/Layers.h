//===- Layers.h - Random layers, played as streams --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_UNIT_SIMULATOR_LAYERS_H
#define CARINA_TEST_UNIT_SIMULATOR_LAYERS_H

#include "carina/EthosU/Accelerator.h"
#include "carina/Simulator/Timeline.h"

#include "llvm/Support/FormatVariadic.h"

#include <random>

namespace carina::test {

using namespace ethosu;

/// A kernel operation on a system.
struct Layer {
  const Accelerator *accelerator = nullptr;
  System system;
  Kernel kernel;
  KernelMemory memory;
  int64_t scaleAddress = 16;
  /// Each value among the weights, if they are for the fast decoder.
  std::vector<int8_t> values;

  /// The fast decoder's stream has all the padding of its block.
  int64_t countFastBytes(int64_t blockDepth) const {
    return accelerator->estimateWeightBytes(
        {values, false, kernel.ofm.depth, kernel.y.taps, kernel.x.taps,
         kernel.ifmDepth},
        getWeightOrder(kernel, blockDepth, kernel.traversal));
  }

  std::string describe(Shape block) const {
    auto format = [](const MapFormat &map, Region region) {
      return llvm::formatv("{0}{1}/{2}@{3}",
                           map.layout == Layout::NHWC ? 'n' : 'b', map.bits,
                           map.storedDepth, int(region))
          .str();
    };
    return llvm::formatv(
        "{0} {1} kind {2} {3}x{4}x{5} from {6} taps {7}x{8} stride {9} block "
        "{10}x{11}x{12} {13} to {14} weights {15}@{16} scales@{17} "
        "traversal {18} links {19} maps {20} on {21}",
        accelerator->name, system.memoryMode, int(kernel.kind),
        kernel.ofm.height, kernel.ofm.width, kernel.ofm.depth, kernel.ifmDepth,
        kernel.y.taps, kernel.x.taps, kernel.x.stride, block.height,
        block.width, block.depth, format(kernel.ifmFormat, memory.ifm),
        format(kernel.ofmFormat, memory.ofm), memory.weightBytes,
        int(memory.weights), int(memory.scales), int(kernel.traversal),
        int(kernel.linkCount), kernel.countMaps(), system.name);
  }

  /// Those of all members of its chain.
  llvm::SmallVector<Command> getCommands(Shape block, bool overlaps) const;
  /// A stream that runs it `count` times.
  NpuProgram repeat(Shape block, int count, bool overlaps) const;

  /// As the player has it: from its issue to its end, with nothing beside it.
  double playAlone(Shape block, Assumptions assumptions) const {
    return play(repeat(block, 1, true), assumptions).kernelCycles;
  }
  /// The same between others of its sort: independent ones, or those that it
  /// cannot overlap.
  double playAmongOthers(Shape block, Assumptions assumptions,
                         bool overlaps = true) const {
    StreamEstimate played = play(repeat(block, 5, overlaps), assumptions);
    return (played.operations[3].end - played.operations[1].end) / 2;
  }

private:
  StreamEstimate play(const NpuProgram &program,
                      Assumptions assumptions) const {
    return cantFail(
        estimateStream(program, system, {Rules::Ignore, assumptions}));
  }
};

/// Adds the STOP.
inline NpuProgram assemble(const Accelerator &accelerator,
                           llvm::SmallVector<Command> commands) {
  commands.push_back(accelerator.createCommandWriter()->stop());
  NpuProgram program = {&accelerator};
  for (Command command : commands) {
    program.commands.push_back(command.code | uint32_t(command.parameter)
                                                  << 16);
    if (command.isLong())
      program.commands.push_back(command.data);
  }
  return program;
}

inline PlacedMap placeMap(Shape shape, const MapFormat &format, Region region,
                          int64_t address) {
  int64_t bytes = format.bits / 8;
  bool isBricked = format.layout == Layout::NHCWB16;
  int64_t depth = std::max(shape.depth, format.storedDepth);
  if (isBricked)
    depth = int64_t(llvm::alignTo(depth, kBrickDepth));
  return {.region = int64_t(region),
          .shape = shape,
          .bits = format.bits,
          .layout = format.layout,
          .address = address,
          .rowsUntilWrap = shape.height,
          .rowStride = shape.width * depth * bytes,
          .columnStride = (isBricked ? kBrickDepth : depth) * bytes,
          .brickStride = shape.width * kBrickDepth * bytes};
}

inline llvm::SmallVector<Command> Layer::getCommands(Shape block,
                                                     bool overlaps) const {
  auto getSize = [&](int64_t outputs, const Axis &axis, int64_t padding) {
    if (isResize(kernel.kind))
      return llvm::divideCeilSigned(outputs * axis.stride, axis.unit);
    return llvm::divideCeilSigned((outputs - 1) * axis.stride +
                                      axis.getExtent() - padding,
                                  kernel.upscale == Upscale::None ? 1 : 2);
  };
  auto placeStreams = [&](Region region, int64_t bytes, int64_t parts) {
    PlacedStreams streams = {region, {16}};
    for (int64_t part = 1; part <= parts; ++part)
      streams.bounds.push_back(16 + bytes / 16 * part / parts * 16);
    return streams;
  };
  int64_t rows = memory.paddedRows, columns = memory.paddedColumns;
  PlacedKernel op = {
      .kernel = kernel,
      .block = block,
      .ifm = placeMap({getSize(kernel.ofm.height, kernel.y, rows),
                       getSize(kernel.ofm.width, kernel.x, columns),
                       kernel.ifmDepth},
                      kernel.ifmFormat, memory.ifm, 48),
      .ofm = placeMap(kernel.ofm, kernel.ofmFormat, memory.ofm, 32),
      .pad = {rows / 2, rows - rows / 2, columns / 2, columns - columns / 2},
      .weights = placeStreams(memory.weights, memory.weightBytes,
                              accelerator->weightFormat.weightStreams),
      .scales = placeStreams(memory.scales, memory.scaleBytes,
                             accelerator->weightFormat.scaleStreams),
      .input = {.mode = kernel.scalesOperand},
      .blockDependency = overlaps ? accelerator->maxBlockDependency : 0};
  for (int64_t &bound : op.scales.bounds)
    bound += scaleAddress - kAlignment;
  if (isFast(kernel.traversal)) {
    op.weights = placeStreams(memory.weights, countFastBytes(block.depth), 1);
    op.weights.bounds.resize(accelerator->weightFormat.weightStreams + 1,
                             int64_t(op.weights.bounds.back()));
  }
  if (kernel.kind == KernelKind::Transpose)
    op.ifm = placeMap({kernel.ofm.height, kernel.ofm.depth, kernel.ofm.width},
                      kernel.ifmFormat, memory.ifm, 48);
  std::array others{placeMap(kernel.ifm2, kernel.ifm2Format, memory.ifm2, 16),
                    placeMap(kernel.ifm3, kernel.ifm3Format, memory.ifm3, 64)};
  llvm::ArrayRef<PlacedMap> unread =
      llvm::ArrayRef(others).take_front(kernel.countMaps() - 1);
  if (hasIfm2(kernel.kind))
    op.ifm2 = unread.consume_front();
  if (kernel.usesTable)
    std::tie(op.table, op.tableBytes) = std::pair(0, 256);

  std::unique_ptr<CommandWriter> writer = accelerator->createCommandWriter();
  llvm::SmallVector<Command> commands;
  for (int64_t index = 0; index < kernel.linkCount; ++index) {
    PlacedMap chained = {.shape = kernel.ofm,
                         .bits = kernel.links[index].bits,
                         .chainBuffer = index};
    PlacedKernel next = {.kernel = {kernel.links[index].kind, kernel.ofm},
                         .block = block,
                         .ifm = chained,
                         .ofm = std::exchange(op.ofm, chained),
                         .blockDependency = op.blockDependency};
    next.ifm2 = unread.empty() ? chained : unread.consume_front();
    llvm::append_range(commands, writer->start(std::exchange(op, next)));
  }
  llvm::append_range(commands, writer->start(op));
  return commands;
}

inline NpuProgram Layer::repeat(Shape block, int count, bool overlaps) const {
  llvm::SmallVector<Command> once = getCommands(block, overlaps),
                             commands = once;
  // Only the members of a chain differ in their registers.
  while (--count)
    llvm::append_range(commands, llvm::ArrayRef(once).take_back(
                                     kernel.linkCount ? once.size() : 1));
  return assemble(*accelerator, commands);
}

/// Makes layers of all the sorts that plans have, the same on every platform.
class LayerSource {
public:
  explicit LayerSource(unsigned seed) : random(seed) {}
  virtual ~LayerSource() = default;

  Layer next() {
    Layer layer;
    do {
      layer = {};
      chooseSystem(layer);
      chooseKernel(layer.kernel);
      layer.kernel.wideAccumulators =
          layer.accelerator->needsWideAccumulators(layer.kernel);
      chooseMemory(layer);
    } while (isLarge(layer.kernel));
    return layer;
  }

protected:
  template <typename T = int64_t>
  T pick(std::initializer_list<std::type_identity_t<T>> values) {
    return values.begin()[random() % values.size()];
  }
  bool oneIn(unsigned count) { return random() % count == 0; }

  static bool isLarge(const Kernel &kernel) {
    int64_t elements = kernel.ofm.getNumElements();
    int64_t inputs = readsAllChannels(kernel.kind) ? kernel.ifmDepth : 1;
    return elements > 40'000 ||
           elements * inputs * kernel.y.taps * kernel.x.taps > 4'000'000;
  }

  virtual void chooseSystem(Layer &layer) {
    layer.accelerator = Accelerator::fromName(pick<const char *>(
        {"ethos-u55-32", "ethos-u55-64", "ethos-u55-128", "ethos-u55-128",
         "ethos-u55-256", "ethos-u65-256", "ethos-u65-256", "ethos-u65-512"}));
    bool isU65 = layer.accelerator->product == "Ethos_U65";
    layer.system = cantFail(
        resolveSystem(*layer.accelerator,
                      isU65 && !oneIn(4) ? "Ethos_U65_High_End" : "", ""));
    // As in the timing adapters behind the published counters.
    Memory &sram = layer.system.ports[0], &other = layer.system.ports[1];
    sram.maxReads = sram.maxWrites = isU65 ? 16 : 8;
    if (layer.system.name == "Ethos_U65_Client_Server") {
      other.maxReads = 64;
      other.maxWrites = 32;
    }
  }

  MapFormat chooseFormat(int64_t bits, int64_t depth) {
    if (!oneIn(3))
      return {bits, Layout::NHCWB16};
    return {bits, Layout::NHWC, oneIn(4) ? 2 * depth : 0};
  }

  virtual void chooseKernel(Kernel &kernel) {
    using enum KernelKind;
    kernel.kind =
        pick<KernelKind>({Conv, Conv, Conv, Conv, Conv, Depthwise, Depthwise,
                          MaxPool, AveragePool, Add, Mul, Abs, ReduceSum});
    auto pickDepth = [&] {
      return pick({3, 8, 16, 24, 32, 40, 64, 96, 128, 144, 256, 512});
    };
    kernel.ofm = {pick({1, 1, 2, 3, 4, 7, 14, 25, 48}),
                  pick({1, 5, 7, 14, 16, 28, 49, 64, 112}), pickDepth()};
    if (oneIn(12))
      kernel.ofm.height = kernel.ofm.width = 1;
    kernel.ifmDepth = kernel.kind == Conv ? pickDepth() : kernel.ofm.depth;
    if (kernel.kind == ReduceSum)
      kernel.ofm.depth = 1;

    int64_t bits =
        isElementwise(kernel.kind) ? pick({8, 8, 16, 32}) : pick({8, 8, 8, 16});
    kernel.ifmFormat = chooseFormat(bits, kernel.ifmDepth);
    kernel.ofmFormat =
        chooseFormat(kernel.kind == ReduceSum ? 32 : bits, kernel.ofm.depth);
    kernel.usesTable = kernel.ofmFormat.bits == 8 && oneIn(8);
    if (isBinary(kernel.kind)) {
      kernel.ifm2 = pick<Shape>({kernel.ofm,
                                 kernel.ofm,
                                 {1, 1, kernel.ofm.depth},
                                 {kernel.ofm.height, kernel.ofm.width, 1}});
      kernel.ifm2Format = chooseFormat(bits, kernel.ifm2.depth);
      kernel.scalesOperand = kernel.kind == Add && bits < 32 && oneIn(2);
    }
    if (isElementwise(kernel.kind) || kernel.kind == ReduceSum)
      return;
    kernel.x = {kernel.kind == Conv ? pick({1, 1, 1, 3, 3, 5, 10})
                                    : pick({1, 2, 3, 3, 3, 5, 9}),
                pick({1, 1, 1, 2})};
    kernel.y = oneIn(5) ? Axis() : kernel.x;
    if (kernel.kind == Conv && (kernel.ifmDepth <= 8 || oneIn(3)))
      kernel.traversal = Traversal::PartKernel;
    if (kernel.x.stride == 1 && oneIn(16))
      kernel.upscale = Upscale::Nearest;
  }

  virtual void chooseMemory(Layer &layer) {
    const Kernel &kernel = layer.kernel;
    KernelMemory &memory = layer.memory;
    Region sram = layer.system.getSramRegion();
    for (Region *map : {&memory.ifm, &memory.ifm2, &memory.ofm})
      *map = oneIn(4) ? Region::Arena : sram;
    if (kernel.ifm2 != kernel.ofm && oneIn(2))
      memory.ifm2 = Region::Constants;
    if (!oneIn(3)) {
      memory.paddedRows = kernel.y.taps - 1;
      memory.paddedColumns = kernel.x.taps - 1;
    }
    if (!hasWeights(kernel.kind))
      return;
    memory.weights = oneIn(2) ? Region::Constants : sram;
    memory.scales = oneIn(4) ? Region::Constants : memory.weights;
    int64_t weights = kernel.ofm.depth * kernel.y.taps * kernel.x.taps *
                      (kernel.kind == KernelKind::Conv ? kernel.ifmDepth : 1);
    memory.weightBytes =
        int64_t(llvm::alignTo(weights * pick({3, 7, 9}) / 8 + 16, 32));
    memory.scaleBytes = layer.accelerator->countScaleBytes(kernel.ofm.depth);
  }

private:
  std::mt19937 random;
};

} // namespace carina::test

#endif // CARINA_TEST_UNIT_SIMULATOR_LAYERS_H
