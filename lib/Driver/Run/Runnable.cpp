//===- Runnable.cpp - A model that can be run -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Runnable.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/EntryNames.h"

#include "CpuOperators.h"
#include "carina/EthosU/SystemChoice.h"
#include "carina/Report/Analysis.h"
#include "carina/Simulator/RuntimeRules.h"
#include "carina/Simulator/Simulator.h"
#include "carina/Support/Error.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::FailureOr;
using llvm::StringRef;

namespace {
class CompiledModel : public Runnable {
public:
  CompiledModel(StringRef path, Simulator checked, MessageHandler handler,
                const EntryChoice &choice);

  /// Gets the CPU operators ready. Fails if one cannot run, unless it opens.
  Error open(Opening where);

  FailureOr<std::vector<Tensor>> run(ArrayRef<Tensor> values) override;
  std::vector<Intermediate> trace(ArrayRef<Tensor> values) override;
  std::optional<State> getState() const override;
  std::string describeEngine() const override {
    const CompiledFile &file = simulator.getFile();
    if (!file.getPrograms().empty())
      return "a simulated " + file.getAccelerator().name.str();
    auto graphs = llvm::expectedToOptional(readCompiledGraphs(file.source));
    return graphs ? "a simulated " +
                        joinGraphs(*graphs).getAccelerator().name.str()
                  : "the TOSA interpreter, since the NPU has no part in it";
  }

private:
  /// Where the ports of a seam start among `inputs` and `outputs`.
  struct Ports {
    const Seam *seam;
    size_t firstInput, firstOutput;
  };
  Expected<std::vector<Tensor>> runOnCpu(size_t index,
                                         ArrayRef<Tensor> operands,
                                         ArrayRef<Tensor> values,
                                         std::vector<Tensor> &seen);

  std::string path;
  MessageHandler handler;
  Simulator simulator;
  CpuOperators cpu;
  /// By the position of the operator.
  std::map<size_t, Ports> ports;
};
} // namespace

CompiledModel::CompiledModel(StringRef path, Simulator checked,
                             MessageHandler handler, const EntryChoice &choice)
    : path(path), handler(std::move(handler)), simulator(std::move(checked)),
      cpu(simulator.getFile(), choice) {
  const CompiledFile &file = simulator.getFile();
  inputs = file.getInfos(file.inputs);
  outputs = file.getInfos(file.outputs);
  entry =
      file.signatureKey.empty() ? kDefaultEntryName.str() : file.signatureKey;
  entries = {entry};
}

Error CompiledModel::open(Opening where) {
  opening = where;
  const CompiledFile &file = simulator.getFile();
  auto source = llvm::expectedToOptional(tflite::readModel(file.source));
  std::vector<std::string> refusals;
  for (auto [index, op] : llvm::enumerate(file.operators)) {
    if (op.program)
      continue;
    std::optional<std::string> obstacle;
    if (Error error = cpu.prepare(index))
      obstacle = toString(std::move(error));
    if (obstacle && (where == Opening::Nowhere || !source)) {
      refusals.push_back(
          llvm::formatv("operator {0} ({1}): {2}", index, op.name, *obstacle));
      continue;
    }
    // The source has none of the variables that Carina adds. Its own may be of
    // a kind that the importer lacks.
    if (where == Opening::Nowhere || (!obstacle && cpu.keepsOwnState(index)))
      continue;
    if (!obstacle && HostVariables::takes(op))
      obstacle = "it is about a resource variable";
    if (!obstacle && where == Opening::AtObstacles)
      continue;
    Seam seam = describeSeam(file, **source, index, obstacle);
    // The source must not have such a loop unrolled.
    if (obstacle || !seam.operands.empty() || op.name == "WHILE" ||
        op.name == "IF")
      seams.push_back(std::move(seam));
  }
  if (!refusals.empty())
    return makeError("cannot run {0}", llvm::join(refusals, "; nor "));
  // Another compiler may have put the operators in another order.
  llvm::stable_sort(seams, [](const Seam &lhs, const Seam &rhs) {
    return std::tie(lhs.name, lhs.tensorNames) <
           std::tie(rhs.name, rhs.tensorNames);
  });
  for (const Seam &seam : seams) {
    ports[seam.index] = {&seam, inputs.size(), outputs.size()};
    for (const Seam::Port &result : seam.results)
      inputs.push_back(result.info);
    for (const Seam::Port &operand : seam.operands)
      outputs.push_back(operand.info);
  }
  return Error::success();
}

Expected<std::vector<Tensor>>
CompiledModel::runOnCpu(size_t index, ArrayRef<Tensor> operands,
                        ArrayRef<Tensor> values, std::vector<Tensor> &seen) {
  if (!ports.contains(index))
    return cpu.run(index, operands, maxLoopTurns);
  auto [seam, input, output] = ports.at(index);
  for (const Seam::Port &port : seam->operands)
    seen[output++] =
        port.slot ? operands[*port.slot]
                  : Tensor{port.info.type, port.info.shape, port.constant};
  if (!seam->obstacle)
    return cpu.run(index, operands, maxLoopTurns);
  const CompiledFile &file = simulator.getFile();
  // A result without elements has no port.
  std::vector<Tensor> results;
  for (const TensorInfo &info : file.getInfos(file.operators[index].outputs))
    results.push_back({info.type, info.shape});
  for (const Seam::Port &port : seam->results)
    results[*port.slot] = values[input++];
  return results;
}

FailureOr<std::vector<Tensor>> CompiledModel::run(ArrayRef<Tensor> values) {
  std::vector<Tensor> seen(outputs.size());
  size_t seeded = inputs.size() - simulator.getFile().inputs.size();
  auto results = simulator.run(values.drop_back(seeded),
                               [&](size_t index, ArrayRef<Tensor> operands) {
                                 return runOnCpu(index, operands, values, seen);
                               });
  if (!results) {
    handler(Message::fromError(results.takeError(), path));
    return llvm::failure();
  }
  llvm::move(*results, seen.begin());
  return seen;
}

auto CompiledModel::getState() const -> std::optional<State> {
  State pieces = cpu.getState();
  const CompiledFile &file = simulator.getFile();
  for (size_t position : file.getVariables())
    if (file.tensors[position].offset)
      pieces.emplace_back(file.tensors[position].info.name,
                          simulator.getVariable(position));
  return pieces;
}

std::vector<Intermediate> CompiledModel::trace(ArrayRef<Tensor> values) {
  const CompiledFile &file = simulator.getFile();

  if (file.getPrograms().empty())
    return {};
  // Any system will do, since only the order of the operations matters.
  auto report = makeReport(
      file, cantFail(ethosu::SystemChoice().resolve(file.getAccelerator())), 0,
      {.timings = Timings::Rough});
  auto profile = llvm::expectedToOptional(
      report ? makeProfile(file, report->estimate) : report.takeError());
  if (!profile)
    return {};
  ArrayRef<ProfiledKernel> rest = profile->kernels;
  std::map<std::pair<int64_t, int64_t>, Intermediate> results;
  simulator.observe([&](ArrayRef<int64_t> written) {
    const ProfiledKernel &kernel = rest.consume_front();
    results[{kernel.layer, kernel.member}].add(written, kernel.depth,
                                               kernel.slice);
  });
  bool hasRun = succeeded(run(values));
  simulator.observe(nullptr);
  if (!hasRun)
    return {};
  auto all = llvm::make_second_range(results);
  return {all.begin(), all.end()};
}

static std::nullptr_t refuse(const MessageHandler &handler, StringRef name,
                             llvm::Error error) {
  handler(Message::fromError(std::move(error), name));
  return nullptr;
}

std::unique_ptr<Runnable> Runnable::create(CompiledFile file, StringRef name,
                                           const MessageHandler &handler,
                                           Opening opening,
                                           const EntryChoice &entry) {
  auto simulator = Simulator::create(std::move(file));
  if (!simulator)
    return refuse(handler, name, simulator.takeError());
  auto model = std::make_unique<CompiledModel>(name, std::move(*simulator),
                                               handler, entry);
  if (Error error = model->open(opening))
    return refuse(handler, name, std::move(error));
  return model;
}

static std::unique_ptr<Runnable> createCompiled(ArrayRef<uint8_t> file,
                                                StringRef name,
                                                const MessageHandler &handler,
                                                const Runnable *like,
                                                const EntryChoice &entry) {
  auto graphs = readCompiledGraphs(file);
  auto compiled =
      graphs ? readCompiledEntry(file, entry.name) : graphs.takeError();
  if (!compiled)
    return refuse(handler, name, compiled.takeError());
  // The simulator shows what the file was meant to do.
  if (Error error = checkRuntimeRules(*graphs))
    handler({mlir::DiagnosticSeverity::Warning,
             Message::fromError(std::move(error), name).text});
  auto model = Runnable::create(
      std::move(*compiled), name, handler,
      like ? like->opening : Runnable::Opening::Nowhere, entry);
  if (model)
    model->entries = getCompiledEntries(file);
  return model;
}

namespace {
/// An entry of a TFLite model that has several, as a model of its own.
struct LoneEntry {
  std::vector<std::string> names;
  std::string name;
  std::vector<uint8_t> file;
  std::vector<InputShape> shapes;
};
} // namespace

/// Nothing for any other file, or if importing it will say what is wrong.
static std::optional<LoneEntry> isolate(ArrayRef<uint8_t> file, StringRef name,
                                        ArrayRef<InputShape> shapes) {
  auto model = llvm::expectedToOptional(tflite::readModel(file));
  if (!model || llvm::errorToBool(tflite::checkSurroundings(file, **model)))
    return std::nullopt;
  std::vector<tflite::Entry> entries = getEntries(**model);
  std::vector<std::string> names = getEntryNames(**model);
  auto picked = llvm::expectedToOptional(findEntry(names, name));
  if (!picked || entries.size() == 1)
    return std::nullopt;
  auto alone = llvm::expectedToOptional(tflite::extractSubgraph(
      file, entries[*picked].subgraph, entries[*picked].signature));
  if (!alone)
    return std::nullopt;
  auto sorted = distributeShapes(
      shapes, names, *picked, [&](size_t index, StringRef input) {
        return hasInput(**model, entries[index], input);
      });
  return LoneEntry{names, names[*picked], std::move(*alone), sorted[*picked]};
}

std::unique_ptr<Runnable>
Runnable::create(ArrayRef<uint8_t> file, StringRef name,
                 const MessageHandler &handler, ArrayRef<InputShape> shapes,
                 const Runnable *like, const EntryChoice &entry) {
  if (isCompiledFile(file)) {
    if (!shapes.empty())
      return refuse(handler, name,
                    llvm::createStringError(
                        "--input-shape cannot change a compiled model"));
    return createCompiled(file, name, handler, like, entry);
  }
  std::shared_ptr<mlir::MLIRContext> context = createContext(handler, name);
  std::optional<LoneEntry> lone = isolate(file, entry.name, shapes);
  ArrayRef<uint8_t> own = lone ? ArrayRef(lone->file) : file;
  std::vector<uint8_t> opened;
  if (like && !like->seams.empty()) {
    if (!tflite::hasIdentifier(file))
      return refuse(handler, name,
                    makeError("only a TFLite model can be compared with a file "
                              "whose operator {0} ({1}) cannot be run",
                              like->seams.front().index,
                              like->seams.front().name));
    auto bytes =
        openAtSeams(own, name, like->seams,
                    lone ? ArrayRef(lone->shapes) : shapes, context.get());
    if (failed(bytes))
      return nullptr;
    own = file = opened = std::move(*bytes);
    shapes = {};
  }
  auto model = SourceModel::create(
      name, file, context, shapes,
      {lone ? lone->name : entry.name, entry.variables, entry.tiedState});
  if (!model)
    return nullptr;
  model->quantizedInputs = findQuantizedInputs(own);
  if (lone)
    model->entries = lone->names;
  return model;
}
