//===- Runnable.cpp - A model that can be run -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Runnable.h"

#include "Command.h"
#include "CpuOperators.h"
#include "carina/Simulator/Simulator.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::FailureOr;
using llvm::StringRef;

namespace {
class CompiledModel : public Runnable {
public:
  CompiledModel(StringRef path, Simulator checked);

  FailureOr<std::vector<Tensor>> run(ArrayRef<Tensor> values) override;
  std::string describeEngine() const override {
    return "a simulated " + simulator.getFile().getAccelerator().name.str();
  }

private:
  std::string path;
  Simulator simulator;
  CpuOperators cpu;
  std::optional<size_t> stopAt;
};
} // namespace

CompiledModel::CompiledModel(StringRef path, Simulator checked)
    : path(path), simulator(std::move(checked)), cpu(simulator.getFile()) {
  const CompiledFile &file = simulator.getFile();
  inputs = file.getInfos(file.inputs);
  outputs = file.getInfos(file.outputs);
  for (auto [index, op] : llvm::enumerate(file.operators)) {
    llvm::Error error =
        op.program ? llvm::Error::success() : cpu.prepare(index);
    if (!error)
      continue;
    stopAt = index;
    outputs = file.getInfos(op.inputs);
    obstacle = {op.name,
                llvm::formatv("cannot run operator {0} ({1}): {2}", index,
                              op.name, toString(std::move(error)))};
    break;
  }
}

FailureOr<std::vector<Tensor>> CompiledModel::run(ArrayRef<Tensor> values) {
  auto results = simulator.run(
      values,
      [&](size_t index, ArrayRef<Tensor> operands) {
        return cpu.run(index, operands);
      },
      stopAt);
  if (results)
    return std::move(*results);
  refuse(path, results.takeError());
  return llvm::failure();
}

static std::unique_ptr<Runnable> simulate(StringRef path,
                                          ArrayRef<uint8_t> bytes) {
  auto file = readCompiledFile(bytes);
  auto simulator =
      file ? Simulator::create(std::move(*file)) : file.takeError();
  if (simulator)
    return std::make_unique<CompiledModel>(path, std::move(*simulator));
  refuse(path, simulator.takeError());
  return nullptr;
}

static std::optional<std::vector<uint8_t>> read(StringRef path) {
  auto bytes = readFile(path);
  if (bytes)
    return std::move(*bytes);
  refuse(bytes.takeError());
  return std::nullopt;
}

std::unique_ptr<Runnable> Runnable::load(StringRef path,
                                         ArrayRef<InputShape> shapes,
                                         const Runnable *like) {
  std::optional<std::vector<uint8_t>> bytes = read(path);
  if (!bytes)
    return nullptr;
  bool mayStop = like && like->obstacle;
  if (isCompiledFile(*bytes)) {
    std::unique_ptr<Runnable> model = simulate(path, *bytes);
    if (!model || !model->obstacle || mayStop)
      return model;
    refuse(path, llvm::createStringError(model->obstacle->message));
    return nullptr;
  }
  if (mayStop) {
    if (llvm::Error error =
            cutBefore(*bytes, like->obstacle->name, like->outputs)
                .moveInto(bytes)) {
      refuse(path, std::move(error));
      return nullptr;
    }
  }
  return SourceModel::create(path, *bytes, createContext(), shapes);
}

std::unique_ptr<Runnable> Runnable::loadCompiled(StringRef path) {
  std::optional<std::vector<uint8_t>> bytes = read(path);
  return bytes ? simulate(path, *bytes) : nullptr;
}
