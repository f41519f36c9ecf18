//===- EthosUKernel.cpp - An `ethos-u` operator on the simulator ----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"
#include "carina/Formats/Firmware.h"
#include "carina/Simulator/SimulatedDriver.h"

#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::delegate;
using ethosu::ArenaRegions;

namespace {
class EthosUKernel : public Kernel {
public:
  EthosUKernel(const litert::Node &node, Scratch scratch)
      : Kernel(node), scratch(std::move(scratch)) {}

  MaybeFailure load(litert::Context &context, ByteSpan options) override;
  MaybeFailure prepare(litert::Context &context) override;
  MaybeFailure invoke(litert::Context &context) override;

private:
  enum Operand { kPayload, kConstants, kScratch, kFastScratch, kFirstInput };

  /// Where the NPU has a tensor.
  struct Place {
    int tensor;
    size_t region, offset, bytes;
    bool isRead, isWritten;
  };

  MaybeFailure place(litert::Context &context, bool hasSeparateIo);
  std::vector<uint8_t> &getRegion(size_t region) {
    return region == ArenaRegions::kScratch ? *scratch : ownRegions[region - 2];
  }
  llvm::SmallVector<llvm::MutableArrayRef<uint8_t>> getRegions() {
    return {llvm::MutableArrayRef(*scratch).take_front(scratchBytes),
            ownRegions[0], ownRegions[1], ownRegions[2]};
  }

  Scratch scratch;
  size_t scratchBytes = 0;
  /// The fast scratch, and regions 3 and 4.
  std::array<std::vector<uint8_t>, 3> ownRegions;
  std::vector<Place> places;
  std::optional<SimulatedDriver> driver;
};
} // namespace

/// Those that kernels have added since come last, and have no names.
static size_t countStoredTensors(const litert::Context &context) {
  std::span tensors(context.tensors, context.numTensors);
  return std::ranges::find(tensors, nullptr, &litert::Tensor::name) -
         tensors.begin();
}

/// The offsets that the file's memory plan gives this subgraph's tensors.
static Result<std::vector<int32_t>> readPlan(litert::Context &context) {
  constexpr size_t kHeaderWords = 3;
  const char *data = nullptr;
  size_t bytes = 0;
  if (context.getMetadata(&context, "OfflineMemoryAllocation", &data, &bytes))
    return Failure::because("the file has no memory plan");
  std::vector<int32_t> words(bytes / sizeof(int32_t));
  for (auto [index, word] : llvm::enumerate(words))
    word = static_cast<int32_t>(
        llvm::support::endian::read32le(data + index * sizeof(word)));
  size_t total = kHeaderWords, first = 0;
  for (int index = 0; words.size() >= kHeaderWords && index < words[1];
       ++index) {
    litert::Context *subgraph = nullptr;
    if (context.acquireSubgraph(&context, index, &subgraph))
      break;
    first = subgraph == &context ? total : first;
    total += countStoredTensors(*subgraph);
    context.releaseSubgraph(&context, index);
  }
  if (!first || total != words.size())
    return Failure::because("the file's memory plan does not fit its tensors");
  return llvm::ArrayRef(words).slice(first, countStoredTensors(context)).vec();
}

MaybeFailure EthosUKernel::place(litert::Context &context, bool hasSeparateIo) {
  auto offsets = readPlan(context);
  if (!offsets)
    return offsets.getFailure();
  // A subgraph that another runs has its memory behind that one's.
  int32_t origin = std::max(offsets->at(inputs[kScratch]), 0);
  auto add = [&](int index, bool isInput) -> MaybeFailure {
    const litert::Tensor &tensor = context.tensors[index];
    int64_t offset = int64_t{offsets->at(index)} - origin,
            region = ArenaRegions::kScratch;
    if (hasSeparateIo)
      region = isInput ? ArenaRegions::kInputs : ArenaRegions::kOutputs;
    if (places.empty() && tensor.isVariable && offsets->at(index) < 0)
      std::tie(region, offset) = std::pair(ArenaRegions().getStateRegion(), 0);
    std::vector<uint8_t> &memory = getRegion(region);
    if (offset >= 0 && region != ArenaRegions::kScratch)
      memory.resize(
          std::max<size_t>(memory.size(), llvm::alignTo(offset + tensor.bytes,
                                                        ethosu::kAlignment)));
    if (tensor.bytes == 0)
      return std::nullopt;
    if (offset < 0 || offset + tensor.bytes > memory.size())
      return Failure::because("tensor '", tensor.name,
                              "' lies outside the scratch");
    places.push_back({index, size_t(region), size_t(offset), tensor.bytes,
                      isInput, !isInput || tensor.isVariable});
    return std::nullopt;
  };
  for (auto [position, index] : llvm::enumerate(llvm::concat<const int>(
           llvm::ArrayRef(inputs).drop_front(kFirstInput), outputs)))
    if (auto failure = add(index, position + kFirstInput < inputs.size()))
      return failure;
  return std::nullopt;
}

MaybeFailure EthosUKernel::load(litert::Context &context, ByteSpan) {
  if (inputs.size() < kFirstInput)
    return Failure::because("it has only ", inputs.size(), " inputs");
  auto getOperand = [&](Operand operand) {
    ByteSpan bytes = getConstant(context.tensors[inputs[operand]]);
    return llvm::ArrayRef(bytes.data(), bytes.size());
  };
  for (Operand operand : {kScratch, kFastScratch}) {
    litert::Tensor &tensor = context.tensors[inputs[operand]];
    if (tensor.bytes > INT32_MAX)
      return Failure::because("its scratch takes 2 GiB or more");
    std::vector<uint8_t> &memory = getRegion(operand - kConstants);
    memory.resize(std::max(memory.size(), tensor.bytes));
  }
  scratchBytes = context.tensors[inputs[kScratch]].bytes;
  auto call = readDriverCall(getOperand(kPayload), {}, {});
  if (!call)
    return Failure{toString(call.takeError())};
  if (auto failure = place(
          context, call->getPrograms().front()->regions.inputs.has_value()))
    return failure;
  auto created = SimulatedDriver::create(getOperand(kPayload),
                                         getOperand(kConstants), getRegions());
  if (!created)
    return Failure{toString(created.takeError())};
  driver.emplace(std::move(*created));
  return std::nullopt;
}

MaybeFailure EthosUKernel::prepare(litert::Context &context) {
  // Nothing writes these, and LiteRT runs no operator whose input has no data.
  for (Operand operand : {kScratch, kFastScratch}) {
    litert::Tensor &tensor = context.tensors[inputs[operand]];
    tensor.allocationType = litert::kReadOnly;
    tensor.data = getRegion(operand - kConstants).data();
  }
  return std::nullopt;
}

MaybeFailure EthosUKernel::invoke(litert::Context &context) {
  auto find = [&](const Place &place) {
    return &getRegion(place.region)[place.offset];
  };
  for (const Place &place : places) {
    const litert::Tensor &tensor = context.tensors[place.tensor];
    if (tensor.bytes != place.bytes)
      return Failure::because("'", tensor.name, "' was compiled with ",
                              place.bytes, " bytes, but has ", tensor.bytes);
    if (place.isRead)
      std::copy_n(tensor.data, place.bytes, find(place));
  }
  if (llvm::Error error = driver->invoke(getRegions()))
    return Failure{toString(std::move(error))};
  for (const Place &place : places)
    if (uint8_t *data = context.tensors[place.tensor].data;
        data && place.isWritten)
      std::copy_n(find(place), place.bytes, data);
  return std::nullopt;
}

std::unique_ptr<Kernel> delegate::createEthosUKernel(const litert::Node &node,
                                                     Scratch scratch) {
  return std::make_unique<EthosUKernel>(node, std::move(scratch));
}
