//===- Runnable.cpp - A model that can be run -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Runnable.h"

#include "CpuOperators.h"
#include "carina/Report/Analysis.h"
#include "carina/Simulator/Simulator.h"
#include "carina/Support/Error.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::FailureOr;
using llvm::StringRef;

namespace {
class CompiledModel : public Runnable {
public:
  CompiledModel(StringRef path, Simulator checked, MessageHandler handler);

  FailureOr<std::vector<Tensor>> run(ArrayRef<Tensor> values) override;
  std::vector<Intermediate> trace(ArrayRef<Tensor> values) override;
  std::string describeEngine() const override {
    return "a simulated " + simulator.getFile().getAccelerator().name.str();
  }

private:
  std::string path;
  MessageHandler handler;
  Simulator simulator;
  CpuOperators cpu;
  std::optional<size_t> stopAt;
};
} // namespace

CompiledModel::CompiledModel(StringRef path, Simulator checked,
                             MessageHandler handler)
    : path(path), handler(std::move(handler)), simulator(std::move(checked)),
      cpu(simulator.getFile()) {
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
  handler(Message::fromError(results.takeError(), path));
  return llvm::failure();
}

std::vector<Intermediate> CompiledModel::trace(ArrayRef<Tensor> values) {
  const CompiledFile &file = simulator.getFile();
  // Any system will do, since only the order of the operations matters.
  auto report = makeReport(
      file, cantFail(resolveSystem(file.getAccelerator(), "", "")), 0);
  auto profile = llvm::expectedToOptional(
      report ? makeProfile(file, report->estimate) : report.takeError());
  if (!profile)
    return {};
  ArrayRef<ProfiledKernel> rest = profile->kernels;
  std::vector<Intermediate> layers(profile->layers.size());
  simulator.observe([&](ArrayRef<int64_t> written) {
    const ProfiledKernel &kernel = rest.consume_front();
    layers[kernel.layer].add(written, kernel.depth, kernel.slice);
  });
  bool hasRun = succeeded(run(values));
  simulator.observe(nullptr);
  return hasRun ? layers : std::vector<Intermediate>();
}

static std::nullptr_t refuse(const MessageHandler &handler, StringRef name,
                             llvm::Error error) {
  handler(Message::fromError(std::move(error), name));
  return nullptr;
}

std::unique_ptr<Runnable> Runnable::create(CompiledFile file, StringRef name,
                                           const MessageHandler &handler,
                                           bool mayStop) {
  auto simulator = Simulator::create(std::move(file));
  if (!simulator)
    return refuse(handler, name, simulator.takeError());
  auto model =
      std::make_unique<CompiledModel>(name, std::move(*simulator), handler);
  if (model->obstacle && !mayStop)
    return refuse(handler, name,
                  llvm::createStringError(model->obstacle->message));
  return model;
}

std::unique_ptr<Runnable> Runnable::create(ArrayRef<uint8_t> file,
                                           StringRef name,
                                           const MessageHandler &handler,
                                           ArrayRef<InputShape> shapes,
                                           const Runnable *like) {
  bool mayStop = like && like->obstacle;
  if (isCompiledFile(file)) {
    if (!shapes.empty())
      return refuse(handler, name,
                    llvm::createStringError(
                        "--input-shape cannot change a compiled model"));
    auto compiled = readCompiledFile(file);
    return compiled ? create(std::move(*compiled), name, handler, mayStop)
                    : refuse(handler, name, compiled.takeError());
  }
  if (!mayStop)
    return SourceModel::create(name, file, createContext(handler, name),
                               shapes);
  auto part = cutBefore(file, like->obstacle->name, like->outputs);
  if (!part)
    return refuse(handler, name, part.takeError());
  return SourceModel::create(name, *part, createContext(handler, name), shapes);
}
