//===- Simulator.cpp - Runs a compiled model ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/Simulator.h"

#include "Rules.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/Sequence.h"

#include <cstring>

using namespace carina;
using namespace carina::sim;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

class Simulator::State {
public:
  State(CompiledFile checked, DecodedStreams streams);

  void write(size_t position, ArrayRef<uint8_t> bytes);
  /// Fails if a tensor is not what it was when it was last written.
  Expected<std::vector<Tensor>> read(ArrayRef<size_t> positions) const;
  ArrayRef<uint8_t> getValue(size_t position) const {
    return values.at(position);
  }
  Error runOperator(size_t index, Host host);
  /// Fills with noise what TFLite Micro may give to a kernel's scratch while it
  /// runs operator `index`, or without one to another model.
  void scramble(std::optional<size_t> index);

  const CompiledFile file;
  Observer observer;
  bool keepsFastScratch = false;
  std::vector<uint8_t> &getFastScratch() { return memory[Space::FastScratch]; }

  ArrayRef<uint8_t> readArena(const FileTensor &tensor) const {
    int64_t offset = tensor.offset.value_or(0);
    return memory.read(Space::Arena,
                       {offset, offset + tensor.getStoredBytes()});
  }

private:
  Error runProgram(const NpuProgram &program, Stream &stream);
  uint8_t &getRingByte(size_t position, int64_t byte) {
    const FileTensor &tensor = file.tensors[position];
    return memory[Space::Arena][*tensor.offset + byte % tensor.ringBytes];
  }
  void receiveBand(size_t index);
  void sendBand(size_t index);

  DecodedStreams streams;
  /// By tensor, the operator after which it is no longer needed.
  std::vector<size_t> lastUses;
  /// The scratch is alive until this one, as its input.
  size_t lastNpuOperator = 0;
  std::mt19937_64 noise;
  Memory memory;
  const uint8_t *loadedConstants = nullptr;

  /// What was last written to each tensor, by its position.
  std::map<size_t, std::vector<uint8_t>> values;
};

/// TFLite Micro resets only an int8 variable to its zero point.
static std::vector<uint8_t> makeResetValue(const TensorInfo &info) {
  bool hasZeroPoint =
      info.type == ElementType::Int8 && !info.zeroPoints.empty();
  return std::vector<uint8_t>(getByteSize(info),
                              hasZeroPoint ? info.zeroPoints.front() : 0);
}

Simulator::State::State(CompiledFile checked, DecodedStreams streams)
    : file(std::move(checked)), streams(std::move(streams)),
      lastUses(file.tensors.size()), noise(file.getArenaBytes()) {
  memory[Space::Arena].resize(file.getArenaBytes());
  for (auto [position, tensor] : llvm::enumerate(file.tensors))
    if (tensor.isVariable)
      write(position, makeResetValue(tensor.info));
  for (auto [index, op] : llvm::enumerate(file.operators)) {
    for (size_t position : llvm::concat<const size_t>(op.inputs, op.outputs))
      lastUses[position] = index;
    if (op.program) {
      lastNpuOperator = index;
      keepsFastScratch |= op.program->keepsFastScratch;
    }
  }
  for (size_t position : file.outputs)
    lastUses[position] = file.operators.size();
}

void Simulator::State::scramble(std::optional<size_t> index) {
  auto fill = [&](Space space, int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; at += sizeof(uint64_t)) {
      uint64_t word = noise();
      std::memcpy(&memory[space][at], &word,
                  std::min<int64_t>(sizeof(word), end - at));
    }
  };
  for (Space space : {Space::FastScratch, Space::Internal, Space::Tables})
    if (space != Space::FastScratch || !keepsFastScratch)
      fill(space, 0, std::ssize(memory[space]));

  // A planned variable is spared here, and refused by `checkRuntimeRules`.
  std::vector<Range> kept;
  for (auto [tensor, last] : llvm::zip_equal(file.tensors, lastUses))
    if (tensor.offset && (tensor.isVariable || (index && last >= *index)))
      kept.push_back(
          {*tensor.offset, *tensor.offset + tensor.getStoredBytes()});
  if (index && *index <= lastNpuOperator)
    kept.push_back({0, file.operators[lastNpuOperator].program->arenaBytes});
  int64_t start = 0;
  Footprint footprint(Space::Arena, std::move(kept));
  for (Range range : footprint.getRanges())
    fill(Space::Arena, std::exchange(start, range.end), range.begin);
  fill(Space::Arena, start, std::ssize(memory[Space::Arena]));
}

void Simulator::State::write(size_t position, ArrayRef<uint8_t> bytes) {
  values[position] = bytes;
  if (std::optional<int64_t> offset = file.tensors[position].offset;
      offset && !file.tensors[position].ringBytes)
    llvm::copy(bytes, memory[Space::Arena].begin() + *offset);
}

Expected<std::vector<Tensor>>
Simulator::State::read(ArrayRef<size_t> positions) const {
  std::vector<Tensor> tensors;
  for (size_t position : positions) {
    const FileTensor &tensor = file.tensors[position];
    auto value = values.find(position);
    // A tensor that no operator writes may be another's under a second name.
    bool isWritten = value != values.end();
    if (!isWritten && !tensor.offset)
      return makeError("nothing writes tensor '{0}'", tensor.info.name);
    ArrayRef<uint8_t> bytes = tensor.offset && !(isWritten && tensor.ringBytes)
                                  ? readArena(tensor)
                                  : ArrayRef(value->second);
    if (isWritten && bytes != ArrayRef(value->second))
      return makeError("tensor '{0}' at arena offset {1} was overwritten while "
                       "it was still needed",
                       tensor.info.name, tensor.offset.value_or(0));
    tensors.push_back({tensor.info.type, tensor.info.shape, bytes});
  }
  return tensors;
}

Error Simulator::State::runProgram(const NpuProgram &program, Stream &stream) {
  if (std::exchange(loadedConstants, program.constants.data()) !=
      program.constants.data())
    memory[Space::Constants] = program.constants.get();
  return stream.run(memory, observer ? Stream::Observer(observer) : nullptr);
}

void Simulator::State::receiveBand(size_t index) {
  if (std::optional<size_t> input = file.findStreamed(file.inputs))
    for (int64_t byte :
         llvm::seq(index ? file.operators[index - 1].received : 0,
                   file.operators[index].received))
      getRingByte(*input, byte) = values[*input][byte];
}

void Simulator::State::sendBand(size_t index) {
  std::optional<size_t> output = file.findStreamed(file.outputs);
  if (!output)
    return;
  std::vector<uint8_t> &bytes = values[*output];
  if (index == 0)
    bytes.clear();
  while (std::ssize(bytes) < file.operators[index].sent)
    bytes.push_back(getRingByte(*output, std::ssize(bytes)));
}

Error Simulator::State::runOperator(size_t index, Host host) {
  const FileOperator &op = file.operators[index];
  Expected<std::vector<Tensor>> inputs = read(op.inputs);
  if (!inputs)
    return inputs.takeError();
  if (op.program) {
    receiveBand(index);
    if (Error error = runProgram(*op.program, *streams[index]))
      return error;
    sendBand(index);
    for (size_t position : op.outputs)
      if (!file.tensors[position].ringBytes)
        values[position] = readArena(file.tensors[position]);
    for (size_t position : op.inputs)
      if (file.tensors[position].isVariable)
        values[position] = readArena(file.tensors[position]);
    return Error::success();
  }

  if (!host)
    return makeError("there is no CPU to run it");
  Expected<std::vector<Tensor>> outputs = host(index, *inputs);
  if (!outputs)
    return outputs.takeError();
  for (auto [position, output] : llvm::zip_equal(op.outputs, *outputs)) {
    if (Error error = checkMatches(output, file.tensors[position].info))
      return error;
    write(position, output.bytes);
  }
  return Error::success();
}

Simulator::Simulator(std::unique_ptr<State> state) : state(std::move(state)) {}
Simulator::Simulator(Simulator &&) noexcept = default;
Simulator::~Simulator() = default;

const CompiledFile &Simulator::getFile() const { return state->file; }

ArrayRef<uint8_t> Simulator::getVariable(size_t position) const {
  return state->getValue(position);
}

ArrayRef<uint8_t> Simulator::peek(const FileTensor &tensor) const {
  return state->readArena(tensor);
}

std::vector<uint8_t> &Simulator::getFastScratch() {
  return state->getFastScratch();
}

void Simulator::observe(Observer observer) {
  state->observer = std::move(observer);
}

Expected<Simulator> Simulator::create(CompiledFile file) {
  // Moving the file leaves its programs, which the streams refer to, in place.
  auto streams = checkOperators(file);
  if (!streams)
    return streams.takeError();
  return Simulator(
      std::make_unique<State>(std::move(file), std::move(*streams)));
}

Expected<std::vector<Tensor>> Simulator::run(ArrayRef<Tensor> inputs,
                                             Host host) {
  const CompiledFile &file = state->file;
  if (inputs.size() != file.inputs.size())
    return makeError("the model has {0} inputs, but {1} are given",
                     file.inputs.size(), inputs.size());
  state->scramble(std::nullopt);
  for (auto [input, position] : llvm::zip(inputs, file.inputs)) {
    if (Error error = checkMatches(input, file.tensors[position].info))
      return error;
    state->write(position, input.bytes);
  }
  for (size_t index = 0; index < file.operators.size(); ++index) {
    state->scramble(index);
    if (Error error = state->runOperator(index, host))
      return blame(file, index, std::move(error));
  }
  return state->read(file.outputs);
}
