//===- RawFile.cpp - One program as a .npz archive ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/Firmware.h"

#include "EthosUContainer.h"
#include "carina/Support/Error.h"
#include "carina/Support/Lift.h"
#include "carina/Support/Npy.h"
#include "carina/Support/Npz.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"

using namespace carina;
using namespace llvm;

static constexpr int64_t kRank = 6;

template <typename T>
static Tensor makeArray(ElementType type, std::vector<int64_t> shape,
                        ArrayRef<T> values) {
  ArrayRef bytes(reinterpret_cast<const uint8_t *>(values.data()),
                 values.size() * sizeof(T));
  return {type, std::move(shape), bytes};
}

namespace {
struct Archive : std::vector<std::pair<std::string, Tensor>> {
  void add(const Twine &key, std::vector<int64_t> shape,
           ArrayRef<int64_t> values) {
    emplace_back(key.str(),
                 makeArray(ElementType::Int64, std::move(shape), values));
  }
  void addBytes(StringRef key, ArrayRef<uint8_t> bytes) {
    emplace_back(key,
                 makeArray(ElementType::UInt8, {std::ssize(bytes)}, bytes));
  }
  void addTensors(StringRef prefix, const CompiledFile &file,
                  ArrayRef<size_t> positions);
};
} // namespace

void Archive::addTensors(StringRef prefix, const CompiledFile &file,
                         ArrayRef<size_t> positions) {
  std::vector<int64_t> shapes, sizes, regions, offsets, zeroPoints;
  std::vector<float> scales;
  for (size_t position : positions) {
    const FileTensor &tensor = file.tensors[position];
    ArrayRef<int64_t> shape = tensor.info.shape,
                      last = shape.take_back(kRank - 1);
    shapes.push_back(product_of(shape.drop_back(last.size())));
    shapes.insert(shapes.end(), kRank - 1 - last.size(), 1);
    append_range(shapes, last);
    sizes.push_back(getElementBytes(tensor.info.type));
    auto [region, offset] = file.locate(tensor);
    regions.push_back(region);
    offsets.push_back(offset);
    bool hasOneScale = tensor.info.scales.size() == 1;
    scales.push_back(hasOneScale ? tensor.info.scales.front() : 0);
    zeroPoints.push_back(hasOneScale ? tensor.info.zeroPoints.front() : 0);
  }
  int64_t count = std::ssize(positions);
  add(prefix + "_shape", {count, kRank}, shapes);
  add(prefix + "_elem_size", {count}, sizes);
  add(prefix + "_region", {count}, regions);
  add(prefix + "_offset", {count}, offsets);
  add(prefix + "_zero_point", {count}, zeroPoints);
  emplace_back((prefix + "_scale").str(),
               makeArray<float>(ElementType::Float32, {count}, scales));
}

Expected<std::vector<uint8_t>> carina::writeRawFile(const CompiledFile &file) {
  auto payload = container::writeOnlyPayload(file, "raw");
  if (!payload)
    return payload.takeError();
  const NpuProgram &program = *file.getPrograms().front();
  Archive archive;
  archive.addBytes("cmd_data", *payload);
  archive.addBytes("weight_data", program.constants.get());
  archive.add("weight_region", {}, 0);
  for (auto [name, bytes, region] :
       {std::tuple<StringRef, int64_t, int64_t>("scratch",
                                                program.getScratchBytes(), 1),
        {"scratch_fast", program.fastScratchBytes, 2}}) {
    archive.add(name + "_shape", {1}, bytes);
    archive.add(name + "_size", {}, bytes);
    archive.add(name + "_region", {}, region);
  }
  archive.addTensors("input", file, file.inputs);
  archive.addTensors("output", file, file.outputs);
  archive.addTensors("variable", file, file.getVariables());
  return writeNpz(archive);
}

namespace {
/// Keeps the first fault, so that its callers need not check each step.
class Reader {
public:
  explicit Reader(StringMap<ArrayRef<uint8_t>> arrays)
      : arrays(std::move(arrays)) {}

  Expected<CompiledFile> read();

private:
  Tensor getArray(const Twine &key);
  std::vector<int64_t> getNumbers(const Twine &key, size_t count);
  std::vector<size_t> addTensors(StringRef prefix);

  StringMap<ArrayRef<uint8_t>> arrays;
  CompiledFile file;
  /// The variables that have a region of their own.
  std::vector<size_t> state;
  std::string fault;
};
} // namespace

Tensor Reader::getArray(const Twine &key) {
  auto entry = arrays.find(key.str());
  Expected<Tensor> array = entry == arrays.end()
                               ? Expected<Tensor>(makeError("it is missing"))
                               : lift(readNpy(entry->second));
  if (array)
    return std::move(*array);
  std::string reason = toString(array.takeError());
  if (fault.empty())
    fault = formatv("array '{0}': {1}", key, reason);
  return {};
}

std::vector<int64_t> Reader::getNumbers(const Twine &key, size_t count) {
  Tensor array = getArray(key);
  std::vector<int64_t> numbers(count);
  if (array.type == ElementType::Int64 && array.bytes.size() == 8 * count)
    copy(array.bytes, reinterpret_cast<uint8_t *>(numbers.data()));
  else if (fault.empty())
    fault = formatv("array '{0}' must hold {1} of int64", key, count);
  if (fault.empty() && !all_of(numbers, isInt<32>))
    fault = formatv("array '{0}' has a number beyond 32 bits", key);
  return numbers;
}

std::vector<size_t> Reader::addTensors(StringRef prefix) {
  // An empty list has no integer type.
  auto list = expectedToOptional(
      lift(readNpy(arrays.lookup((prefix + "_offset").str()))));
  size_t count = list ? list->bytes.size() / 8 : 0;
  std::vector<size_t> positions;
  if (count == 0)
    return positions;
  std::vector<int64_t> shapes = getNumbers(prefix + "_shape", count * kRank),
                       sizes = getNumbers(prefix + "_elem_size", count),
                       offsets = getNumbers(prefix + "_offset", count),
                       zeroPoints(count), regions(count);
  if (prefix == "variable")
    regions = getNumbers(prefix + "_region", count);
  if (arrays.contains((prefix + "_zero_point").str()))
    zeroPoints = getNumbers(prefix + "_zero_point", count);
  for (size_t index = 0; index < count && fault.empty(); ++index) {
    ArrayRef<int64_t> shape = ArrayRef(shapes).slice(index * kRank, kRank);
    double bytes = double(sizes[index]);
    for (int64_t size : shape)
      bytes *= size < 0 ? HUGE_VAL : double(size);
    if (!(bytes <= INT32_MAX) || !is_contained({1, 2, 4, 8}, sizes[index]))
      fault = formatv("{0} {1} has an impossible size", prefix, index);
    bool isVariable = prefix == "variable";
    // Vela lists a variable once for each use.
    if (isVariable &&
        is_contained(ArrayRef(offsets).take_front(index), offsets[index]))
      continue;
    using enum ElementType;
    ElementType type = sizes[index] == 1   ? Int8
                       : sizes[index] == 2 ? Int16
                       : sizes[index] == 4 ? Int32
                                           : Int64;
    positions.push_back(file.tensors.size());
    FileTensor &tensor = file.tensors.emplace_back(
        TensorInfo{formatv("{0}_{1}", prefix, index), type, shape},
        offsets[index], isVariable);
    if (isVariable)
      tensor.info.zeroPoints = {zeroPoints[index]};
    if (isVariable && regions[index] != ethosu::ArenaRegions::kScratch)
      state.push_back(positions.back());
  }
  return positions;
}

Expected<CompiledFile> Reader::read() {
  FileOperator &op = file.operators.emplace_back();
  NpuProgram &program = op.program.emplace();
  Tensor payload = getArray("cmd_data");
  program.constants = std::vector<uint8_t>(getArray("weight_data").bytes);
  program.arenaBytes = getNumbers("scratch_shape", 1).front();
  if (arrays.contains("scratch_fast_shape"))
    program.fastScratchBytes = getNumbers("scratch_fast_shape", 1).front();
  op.inputs = file.inputs = addTensors("input");
  op.outputs = file.outputs = addTensors("output");
  append_range(op.inputs, addTensors("variable"));
  if (fault.empty() &&
      std::min(program.arenaBytes, program.fastScratchBytes) < 0)
    fault = "a scratch has a negative size";
  if (!fault.empty())
    return createStringError(fault);
  if (Error error = container::readPayload(payload.bytes, program))
    return error;
  if (Error error = container::joinRegions(file, state))
    return error;
  if (Error error = checkPlacement(file))
    return error;
  return std::move(file);
}

Expected<CompiledFile> carina::readRawFile(ArrayRef<uint8_t> file) {
  auto arrays = lift(readNpz(file));
  if (!arrays)
    return arrays.takeError();
  StringMap<ArrayRef<uint8_t>> views;
  for (const auto &[name, bytes] : *arrays)
    views[name] = bytes;
  return Reader(std::move(views)).read();
}
