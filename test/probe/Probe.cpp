//===- Probe.cpp - The EthosU library as a program ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Lets Python hold the library against Vela, and the simulator's rules against
// a model of them. Reads a JSON array of questions from standard input, and
// writes the array of answers.
//
//===----------------------------------------------------------------------===//

#include "EthosU/U55/Blocks.h"
#include "carina/EthosU/Accelerator.h"
#include "carina/EthosU/WeightCodec.h"
#include "carina/Simulator/Simulator.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

#include <ctime>

using namespace carina;
using namespace carina::ethosu;
using namespace llvm;

static const ExitOnError kExitOnError("carina-ethosu-probe: ");

template <typename T>
static T get(const json::Object &question, StringRef key) {
  const json::Value *value = question.get(key);
  T result = {};
  json::Path::Root root(key);
  if (!value || !fromJSON(*value, result, root))
    kExitOnError(makeError("'{0}' is missing or has the wrong type", key));
  return result;
}

template <size_t N>
static std::array<int64_t, N> getNumbers(const json::Object &question,
                                         StringRef key) {
  auto numbers = get<std::vector<int64_t>>(question, key);
  if (numbers.size() != N)
    kExitOnError(makeError("'{0}' must have {1} numbers", key, N));
  std::array<int64_t, N> result;
  copy(numbers, result.begin());
  return result;
}

static json::Value describe(Shape shape) {
  return json::Array{shape.height, shape.width, shape.depth};
}

/// The streams of each core for a range of output channels.
static json::Value answerWeights(const Accelerator &accelerator,
                                 const json::Object &question) {
  std::string bytes = fromHex(get<std::string>(question, "values"));
  auto [outputs, height, width, inputs] = getNumbers<4>(question, "shape");
  auto [dilationY, dilationX] = getNumbers<2>(question, "dilation");
  auto [begin, end] = getNumbers<2>(question, "channels");
  WeightTensor weights = {
      {reinterpret_cast<const int8_t *>(bytes.data()), bytes.size()},
      get<bool>(question, "depthwise"),
      outputs,
      height,
      width,
      inputs,
      get<int64_t>(question, "zero_point")};
  WeightOrder order = {get<int64_t>(question, "block_depth"),
                       Traversal(get<bool>(question, "part_kernel")),
                       get<int64_t>(question, "ifm_bits"), dilationY,
                       dilationX};

  json::Array streams;
  std::clock_t ticks = 0;
  for (int64_t core = 0; core < accelerator.weightFormat.weightStreams;
       ++core) {
    std::clock_t start = std::clock();
    std::vector<uint8_t> stream =
        accelerator.encodeWeights(weights, order, {begin, end, core});
    ticks += std::clock() - start;
    streams.push_back(toHex(stream));
  }
  return json::Object{{"streams", std::move(streams)},
                      {"seconds", double(ticks) / CLOCKS_PER_SEC}};
}

/// The stream for weights that are in order already. It is within the limits.
static json::Value answerCodec(const json::Object &question) {
  auto values = get<std::vector<int64_t>>(question, "values");
  std::vector<uint8_t> stream = encodeMlw(to_vector_of<int16_t>(values));
  if (!equal(kExitOnError(decodeMlw(stream, std::ssize(values))), values))
    kExitOnError(makeError("the stream decodes to other weights"));
  return toHex(stream);
}

static json::Value answerScale(const Accelerator &accelerator,
                               const json::Object &question) {
  auto [bias, multiplier, shift] = getNumbers<3>(question, "scale");
  ChannelScale scale = {bias, uint32_t(multiplier), uint8_t(shift)};
  return toHex(accelerator.encodeScales({}, 16, scale, {0, 1, 0}));
}

/// The candidates for a kernel, and the partitions of the blocks asked about.
static json::Value answerBlocks(const Accelerator &accelerator,
                                const json::Object &question) {
  auto getAxis = [&](StringRef key) {
    return std::make_from_tuple<Axis>(getNumbers<3>(question, key));
  };
  Kernel kernel;
  kernel.kind = KernelKind(get<int64_t>(question, "kind"));
  kernel.ofm = std::make_from_tuple<Shape>(getNumbers<3>(question, "ofm"));
  kernel.ifmDepth = get<int64_t>(question, "ifm_depth");
  kernel.y = getAxis("y");
  kernel.x = getAxis("x");
  kernel.ifmFormat.bits = get<int64_t>(question, "ifm_bits");
  kernel.ifm2IsScalar = get<bool>(question, "scalar");
  kernel.traversal = Traversal(get<bool>(question, "part_kernel"));
  kernel.upscale = Upscale(get<int64_t>(question, "upscale"));
  kernel.wideAccumulators = get<bool>(question, "wide");
  kernel.usesTable = get<bool>(question, "table");

  json::Array candidates, partitions;
  for (Shape block : accelerator.getCandidateBlocks(kernel))
    candidates.push_back(describe(block));
  for (const std::vector<int64_t> &sides :
       get<std::vector<std::vector<int64_t>>>(question, "blocks")) {
    std::optional<u55::ShramPartition> banks = u55::partitionShram(
        *u55::Variant::fromConfigWord(accelerator.driver.configWord), kernel,
        {sides[0], sides[1], sides[2]});
    partitions.push_back(banks ? json::Array{banks->ifmEnd, banks->ifm2Start,
                                             banks->accumulatorStart}
                               : json::Value(nullptr));
  }
  return json::Object{{"candidates", std::move(candidates)},
                      {"partitions", std::move(partitions)}};
}

/// A system, written as a configuration file.
static json::Value answerSystem(const Accelerator &accelerator,
                                const json::Object &question) {
  std::vector<ConfigFile> files;
  for (const auto &path : get<std::vector<std::string>>(question, "files")) {
    auto buffer = kExitOnError(errorOrToExpected(MemoryBuffer::getFile(path)));
    files.push_back({path, buffer->getBuffer().str()});
  }
  return formatAsConfig(kExitOnError(
      resolveSystem(accelerator, get<std::string>(question, "system_config"),
                    get<std::string>(question, "memory_mode"), files)));
}

/// Why the simulator would not run a file with other commands, if it would not.
static json::Value answerStream(const json::Object &question) {
  CompiledFile file = kExitOnError(readCompiledFile(
      kExitOnError(readFile(get<std::string>(question, "file")))));
  auto words = get<std::vector<int64_t>>(question, "words");
  file.operators.front().program->commands.assign(words.begin(), words.end());
  return toString(Simulator::create(std::move(file)).takeError());
}

static json::Value answer(const json::Object &question) {
  const Accelerator *accelerator =
      Accelerator::fromName(get<std::string>(question, "accelerator"));
  if (!accelerator)
    kExitOnError(makeError("unknown accelerator"));
  auto topic = get<std::string>(question, "topic");
  if (topic == "weights")
    return answerWeights(*accelerator, question);
  if (topic == "codec")
    return answerCodec(question);
  if (topic == "stream")
    return answerStream(question);
  if (topic == "scale")
    return answerScale(*accelerator, question);
  if (topic == "blocks")
    return answerBlocks(*accelerator, question);
  if (topic != "system")
    kExitOnError(makeError("unknown topic '{0}'", topic));
  return answerSystem(*accelerator, question);
}

int main() {
  auto input = kExitOnError(errorOrToExpected(MemoryBuffer::getSTDIN()));
  json::Value questions = kExitOnError(json::parse(input->getBuffer()));
  if (!questions.getAsArray())
    kExitOnError(makeError("expected an array of questions"));
  json::Array answers;
  for (const json::Value &question : *questions.getAsArray()) {
    if (!question.getAsObject())
      kExitOnError(makeError("a question must be an object"));
    answers.push_back(answer(*question.getAsObject()));
  }
  outs() << json::Value(std::move(answers)) << '\n';
}
