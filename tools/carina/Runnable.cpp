//===- Runnable.cpp - A model that can be run -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Runnable.h"

#include "Command.h"
#include "carina/Import/LoadModel.h"
#include "carina/Import/ModelInterface.h"
#include "carina/Interpreter/Interpreter.h"
#include "carina/Simulator/Simulator.h"
#include "carina/Support/Files.h"

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::FailureOr;
using llvm::StringRef;

namespace {
class CompiledModel : public Runnable {
public:
  CompiledModel(StringRef path, Simulator checked)
      : path(path), simulator(std::move(checked)) {
    for (const ArenaTensor &input : simulator.getModel().inputs)
      inputs.push_back(input.info);
    for (const ArenaTensor &output : simulator.getModel().outputs)
      outputs.push_back(output.info);
  }

  FailureOr<std::vector<Tensor>> run(ArrayRef<Tensor> values) override {
    auto results = simulator.run(values);
    if (results)
      return std::move(*results);
    refuse(path, results.takeError());
    return llvm::failure();
  }
  std::string describeEngine() const override {
    return "a simulated " + simulator.getModel().accelerator->name.str();
  }

private:
  std::string path;
  Simulator simulator;
};

class SourceModel : public Runnable {
public:
  llvm::LogicalResult load(StringRef path, std::vector<uint8_t> contents);

  FailureOr<std::vector<Tensor>> run(ArrayRef<Tensor> values) override {
    return interpret(function, values);
  }
  std::string describeEngine() const override { return "the TOSA interpreter"; }

private:
  llvm::LogicalResult describe(mlir::TypeRange types, mlir::ArrayAttr attrs,
                               StringRef prefix, std::vector<TensorInfo> &list);

  std::vector<uint8_t> bytes;
  std::unique_ptr<mlir::MLIRContext> context = createContext();
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
};
} // namespace

llvm::LogicalResult SourceModel::describe(mlir::TypeRange types,
                                          mlir::ArrayAttr attrs,
                                          StringRef prefix,
                                          std::vector<TensorInfo> &list) {
  for (auto [index, type] : llvm::enumerate(types)) {
    auto shaped = llvm::dyn_cast<mlir::ShapedType>(type);
    if (!shaped)
      return function.emitError()
             << prefix << " " << index << " is not a tensor, but " << type;
    auto info = getTensorInfo(
        function.getLoc(), shaped,
        attrs ? llvm::cast<mlir::DictionaryAttr>(attrs[index]) : nullptr,
        prefix + "_" + llvm::Twine(index));
    if (failed(info))
      return llvm::failure();
    list.push_back(std::move(*info));
  }
  return llvm::success();
}

llvm::LogicalResult SourceModel::load(StringRef path,
                                      std::vector<uint8_t> contents) {
  bytes = std::move(contents);
  module = loadModel(bytes, path, context.get());
  if (!module)
    return llvm::failure();
  FailureOr<mlir::func::FuncOp> entry = getEntryFunction(*module);
  if (failed(entry))
    return llvm::failure();
  function = *entry;
  if (failed(describe(function.getArgumentTypes(), function.getAllArgAttrs(),
                      "input", inputs)))
    return llvm::failure();
  return describe(function.getResultTypes(), function.getAllResultAttrs(),
                  "output", outputs);
}

static llvm::Expected<Simulator> createSimulator(ArrayRef<uint8_t> bytes) {
  auto model = readEthosUModel(bytes);
  if (!model)
    return model.takeError();
  return Simulator::create(std::move(*model));
}

static std::unique_ptr<Runnable> open(StringRef path, bool mustBeCompiled) {
  auto bytes = readFile(path);
  if (!bytes) {
    refuse(bytes.takeError());
    return nullptr;
  }
  if (!mustBeCompiled && !isEthosUModel(*bytes)) {
    auto model = std::make_unique<SourceModel>();
    if (failed(model->load(path, std::move(*bytes))))
      return nullptr;
    return model;
  }
  auto simulator = createSimulator(*bytes);
  if (!simulator) {
    refuse(path, simulator.takeError());
    return nullptr;
  }
  return std::make_unique<CompiledModel>(path, std::move(*simulator));
}

std::unique_ptr<Runnable> Runnable::load(StringRef path) {
  return open(path, /*mustBeCompiled=*/false);
}

std::unique_ptr<Runnable> Runnable::loadCompiled(StringRef path) {
  return open(path, /*mustBeCompiled=*/true);
}
