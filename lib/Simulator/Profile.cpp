//===- Profile.cpp - Layers and buffers, read off a stream ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/Profile.h"

#include "Stream.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>
#include <set>

using namespace carina;
using namespace carina::sim;
using Kind = ProfiledBuffer::Kind;

namespace {
/// Which buffer last wrote each byte of one space.
class Owners {
public:
  void write(Range range, int64_t buffer) {
    if (range.size() <= 0)
      return;
    int64_t after = at(range.end);
    starts.erase(starts.lower_bound(range.begin),
                 starts.upper_bound(range.end));
    if (at(range.begin) != buffer)
      starts[range.begin] = buffer;
    if (after != buffer)
      starts[range.end] = after;
  }
  int64_t at(int64_t address) const {
    return std::prev(starts.upper_bound(address))->second;
  }
  void forEach(Range range, llvm::function_ref<void(int64_t)> visit) const {
    for (auto run = std::prev(starts.upper_bound(range.begin));
         run != starts.end() && run->first < range.end; ++run)
      if (run->second >= 0)
        visit(run->second);
  }

private:
  std::map<int64_t, int64_t> starts = {{INT64_MIN, -1}};
};

class Profiler {
public:
  Profiler(const CompiledFile &file, const StreamEstimate &estimate)
      : file(file), rest(estimate.operations) {}

  llvm::Expected<Profile> run();

private:
  Owners &getOwners(Space space) { return owners[llvm::to_underlying(space)]; }
  int64_t addBuffer(Kind kind, Space space, int64_t layer);
  void write(int64_t buffer, const Footprint &bytes);
  void read(const Footprint &bytes, int64_t layer);
  void writeTensor(size_t position, Kind kind);
  void readTensor(size_t position, bool isOutput);
  bool continues(int64_t index, const Footprint &bytes, int64_t rowBytes);
  int64_t takeOrigin();
  int64_t findLayer(const KernelOp &op);
  void addIndexed(const DmaOp &op, int64_t origin);
  Traffic &getTraffic(Space space) {
    return space < Space::Internal ? profile.traffic[llvm::to_underlying(space)]
                                   : internalTraffic;
  }
  void countTraffic(const KernelOp &op);
  void add(const KernelOp &op);
  void add(const DmaOp &op);

  const CompiledFile &file;
  llvm::ArrayRef<TimedOperation> rest;
  Profile profile;
  Traffic internalTraffic;
  /// How many entries of `Origins::kernels` have been taken.
  size_t taken = 0;
  /// When the current operation runs.
  double start = 0, end = 0;
  std::array<Owners, kNumSpaces> owners;
  std::map<std::pair<std::string, std::array<int64_t, 7>>, int64_t> layers;
  /// The buffer of each layer, and the bytes written to each buffer.
  std::vector<int64_t> results, written;
  llvm::DenseSet<int64_t> overwritten;
  /// For a buffer of constants, how far its source is from it.
  std::map<int64_t, int64_t> distances;
  /// Layers, and where among the constants their weights are.
  std::set<std::pair<int64_t, int64_t>> streams;
};
} // namespace

int64_t Profiler::addBuffer(Kind kind, Space space, int64_t layer) {
  profile.buffers.push_back({kind, static_cast<ethosu::Region>(space),
                             INT64_MAX, 0, start, end, layer});
  written.push_back(0);
  return std::ssize(written) - 1;
}

void Profiler::write(int64_t index, const Footprint &bytes) {
  ProfiledBuffer &buffer = profile.buffers[index];
  buffer.to = std::max(buffer.to, end);
  for (Range range : bytes.getRanges()) {
    buffer.begin = std::min(buffer.begin, range.begin);
    buffer.end = std::max(buffer.end, range.end);
    written[index] += range.size();
    getOwners(bytes.getSpace()).forEach(range, [&](int64_t owner) {
      if (owner != index)
        overwritten.insert(owner);
    });
    getOwners(bytes.getSpace()).write(range, index);
  }
  if (buffer.kind == Kind::Result && written[index] > buffer.end - buffer.begin)
    buffer.kind = Kind::Rolling;
}

void Profiler::read(const Footprint &bytes, int64_t layer) {
  for (Range range : bytes.getRanges())
    getOwners(bytes.getSpace()).forEach(range, [&](int64_t index) {
      ProfiledBuffer &buffer = profile.buffers[index];
      buffer.to = std::max(buffer.to, end);
      if (buffer.kind == Kind::Constants && buffer.layer < 0)
        buffer.layer = layer;
    });
}

static Range getRange(const FileTensor &tensor) {
  int64_t offset = tensor.offset.value_or(0);
  return {offset, tensor.offset ? offset + tensor.getStoredBytes() : 0};
}

void Profiler::writeTensor(size_t position, Kind kind) {
  const FileTensor &tensor = file.tensors[position];
  if (getRange(tensor).size() == 0)
    return;
  write(addBuffer(kind, Space::Arena, -1), {Space::Arena, {getRange(tensor)}});
  profile.buffers.back().name = tensor.info.name;
}

void Profiler::readTensor(size_t position, bool isOutput) {
  const FileTensor &tensor = file.tensors[position];
  getOwners(Space::Arena).forEach(getRange(tensor), [&](int64_t index) {
    ProfiledBuffer &buffer = profile.buffers[index];
    buffer.to = std::max(buffer.to, end);
    if (isOutput && buffer.kind == Kind::Result) {
      buffer.kind = tensor.isVariable ? Kind::State : Kind::Output;
      buffer.name = tensor.info.name;
    }
  });
}

/// The steps of a recurrent layer look like stripes, but each has its own
/// buffer. They differ in that others have used the memory in between.
bool Profiler::continues(int64_t index, const Footprint &bytes,
                         int64_t rowBytes) {
  const ProfiledBuffer &buffer = profile.buffers[index];
  if (written[index] == 0 || bytes.getRanges().empty())
    return true;
  Range gap{std::min(buffer.end, bytes.getRanges().back().end),
            std::max(buffer.begin, bytes.getRanges().front().begin)};
  bool isApart = false;
  if (gap.size() > std::abs(rowBytes))
    getOwners(bytes.getSpace()).forEach(gap, [&](int64_t other) {
      isApart |= profile.buffers[other].to > buffer.to;
    });
  return !isApart && !overwritten.contains(index);
}

static std::string describe(const KernelOp &op) {
  std::string text = (op.names.empty() ? getName(op.kind) : op.names[0]).str();
  // It only moves or rescales, as for a transpose.
  if (text.ends_with("_POOL") && op.countTaps() == 1)
    text = op.usesTable() ? "TABLE" : "COPY";
  if (op.y.taps * op.x.taps > 1 || ethosu::hasWeights(op.kind))
    text += llvm::formatv(" {0}x{1}", op.y.taps, op.x.taps);
  for (size_t member = 1; member < op.names.size(); ++member)
    text += " + " + op.names[member].str();
  return text;
}

int64_t Profiler::takeOrigin() {
  return file.origins && taken < file.origins->kernels.size()
             ? file.origins->kernels[taken++]
             : -1;
}

int64_t Profiler::findLayer(const KernelOp &op) {
  std::string description = describe(op);
  int64_t origin = takeOrigin();
  // A layer, or below -1 a buffer that no layer has made.
  auto getSource = [&](const FeatureMap &map) {
    int64_t owner = getOwners(map.space).at(map.bases[0]);
    bool isMade = owner >= 0 && profile.buffers[owner].layer >= 0 &&
                  profile.buffers[owner].kind != Kind::Constants;
    return isMade ? profile.buffers[owner].layer : -2 - owner;
  };
  auto [entry, isNew] = layers.try_emplace(
      {description,
       {origin, op.ofm.shape.width, op.ofm.strideY, op.ofm.zeroPoint,
        llvm::to_underlying(op.ofm.space), op.readsIfm ? getSource(op.ifm) : -1,
        op.ifm2 ? getSource(*op.ifm2) : -1}},
      profile.layers.size());
  if (!isNew)
    return entry->second;
  profile.layers.push_back({origin,
                            op.kind,
                            description,
                            {0, 0, 0},
                            op.ifm.shape.depth,
                            op.ofm.isBricked()});
  results.push_back(
      op.writesOfm ? addBuffer(Kind::Result, op.ofm.space, entry->second) : -1);
  return entry->second;
}

void Profiler::countTraffic(const KernelOp &op) {
  auto countBytes = [](const FeatureMap &map) {
    return map.shape.getNumElements() * map.type.getBytes();
  };
  for (auto [name, map] : op.getInputs())
    getTraffic(map->space).mapsRead += countBytes(*map);
  if (op.writesOfm)
    getTraffic(op.ofm.space).mapsWritten += countBytes(op.ofm);
  for (const Streams *own : {&op.weights, &op.scales})
    getTraffic(own->space).constantsRead += own->countBytes();
}

void Profiler::add(const KernelOp &op) {
  countTraffic(op);
  int64_t index = findLayer(op);
  profile.operationLayers.push_back(index);
  ProfiledLayer &layer = profile.layers[index];
  for (auto [name, map] : op.getInputs()) {
    Footprint bytes = map->getFootprint(map->getBox());
    layer.bytesMoved += bytes.countBytes();
    read(bytes, index);
  }

  ProfiledKernel kernel = {index, op.ofm.shape.depth};
  bool isNewSlice = false;
  if (ethosu::hasWeights(op.kind)) {
    read(op.weights.getFootprint(), index);
    read(op.scales.getFootprint(), index);
    layer.bytesMoved += op.weights.countBytes() + op.scales.countBytes();
    int64_t address = op.weights.ranges.front().begin;
    address += distances[getOwners(op.weights.space).at(address)];
    isNewSlice = streams.emplace(index, address).second;
    kernel.slice = address;
  }
  if (isNewSlice) {
    layer.weightBytes += op.weights.countBytes();
    layer.weights += op.ofm.shape.depth * op.y.taps * op.x.taps *
                     (op.kind == KernelKind::Conv ? op.ifm.shape.depth : 1);
  }
  for (; kernel.member + 1 < std::ssize(op.names); ++kernel.member)
    profile.kernels.push_back(kernel);
  if (layer.output.width == 0)
    layer.output = op.ofm.shape;
  else if (isNewSlice)
    layer.output.depth += op.ofm.shape.depth;
  else
    layer.output.height += op.ofm.shape.height;

  if (!op.writesOfm)
    return;
  profile.kernels.push_back(kernel);
  Footprint bytes =
      op.ofm.getFootprint(op.ofm.withWholeBricks(op.ofm.getBox()));
  layer.bytesMoved += bytes.countBytes();
  if (results[index] < 0 || !continues(results[index], bytes, op.ofm.strideY))
    results[index] = addBuffer(Kind::Result, op.ofm.space, index);
  write(results[index], bytes);
}

void Profiler::addIndexed(const DmaOp &op, int64_t origin) {
  bool gathers = op.source.indexedRows.has_value();
  std::string description = gathers ? "GATHER" : "SCATTER";
  const DmaOp::Side &table = gathers ? op.source : op.destination;
  auto [entry, isNew] = layers.try_emplace(
      {description,
       {origin, op.rowBytes, llvm::to_underlying(table.space),
        origin < 0 ? table.address : 0}},
      profile.layers.size());
  int64_t index = entry->second;
  if (isNew) {
    profile.layers.push_back(
        {origin,
         gathers ? KernelKind::Gather : KernelKind::Scatter,
         description,
         {0, 1, op.rowBytes}});
    results.push_back(-1);
  }
  profile.operationLayers.push_back(index);
  for (int64_t bytes : kElementBytes)
    profile.kernels.push_back(
        {index, std::max<int64_t>(op.rowBytes / bytes, 1), 0, bytes});

  Footprint indices =
      DmaOp{.rows = op.rows, .rowBytes = sizeof(int32_t), .planes = op.planes}
          .getFootprint(*op.indices);
  ProfiledLayer &layer = profile.layers[index];
  layer.output.height += op.planes * op.rows;
  layer.bytesMoved +=
      2 * op.planes * op.rows * op.rowBytes + indices.countBytes();
  read(indices, index);
  read(op.getFootprint(op.source), index);
  // A scatter changes some rows of a buffer that is there already.
  Footprint bytes = op.getFootprint(op.destination);
  if (!gathers || op.destination.space >= Space::Internal)
    return read(bytes, index);
  if (results[index] < 0 ||
      !continues(results[index], bytes, op.destination.rowPitch))
    results[index] = addBuffer(Kind::Result, op.destination.space, index);
  write(results[index], bytes);
}

void Profiler::add(const DmaOp &op) {
  int64_t origin = file.getAccelerator().findOperation(KernelKind::Gather)
                       ? takeOrigin()
                       : -1;
  int64_t bytes = op.planes * op.rows * op.rowBytes;
  bool isConstant = op.source.space == Space::Constants;
  Traffic &from = getTraffic(op.source.space),
          &to = getTraffic(op.destination.space);
  (isConstant ? from.constantsRead : from.mapsRead) += bytes;
  (isConstant ? to.constantsWritten : to.mapsWritten) += bytes;
  if (op.indices)
    return addIndexed(op, origin);
  profile.operationLayers.push_back(-1);
  read(op.getFootprint(op.source), -1);
  if (op.destination.space >= Space::Internal)
    return;
  int64_t buffer = addBuffer(isConstant ? Kind::Constants : Kind::Result,
                             op.destination.space, -1);
  distances[buffer] = op.source.address - op.destination.address;
  write(buffer, op.getFootprint(op.destination));
}

llvm::Expected<Profile> Profiler::run() {
  for (size_t position : file.inputs)
    writeTensor(position, Kind::Input);
  for (size_t position : file.getVariables())
    writeTensor(position, Kind::State);
  for (const FileOperator &op : file.operators) {
    if (!op.program) {
      constexpr double kSliver = 1e-4;
      start = end;
      end += kSliver;
      profile.cpuOperators.push_back({op.name, start + kSliver / 2});
      for (size_t position : op.inputs)
        readTensor(position, /*isOutput=*/false);
      for (size_t position : op.outputs)
        writeTensor(position, Kind::Result);
      continue;
    }
    auto stream = Stream::decodeLegal(*op.program);
    if (!stream)
      return stream.takeError();
    double last = end;
    for (const Step &step : (*stream)->getSteps()) {
      const auto *kernel = std::get_if<KernelOp>(&step.action);
      const auto *dma = std::get_if<DmaOp>(&step.action);
      if (!kernel && !dma)
        continue;
      const TimedOperation &timed = rest.consume_front();
      start = timed.start;
      end = timed.end;
      last = std::max(last, end);
      kernel ? add(*kernel) : add(*dma);
    }
    end = last;
  }
  for (size_t position : file.outputs)
    readTensor(position, /*isOutput=*/true);
  for (size_t position : file.getVariables())
    readTensor(position, /*isOutput=*/true);
  return std::move(profile);
}

llvm::Expected<Profile> carina::makeProfile(const CompiledFile &file,
                                            const StreamEstimate &estimate) {
  return Profiler(file, estimate).run();
}
