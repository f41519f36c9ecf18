//===- Run.cpp - carina run -----------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Runnable.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Npy.h"

#include "llvm/Support/FileSystem.h"

using namespace carina;
using namespace carina::tool;

static ExitStatus run();
static Command command("run",
                       "Run a compiled model on the simulator, or a source "
                       "model on the interpreter",
                       run);
static cl::opt<std::string> path(cl::Positional, cl::Required, cl::desc("FILE"),
                                 cl::sub(command));
static cl::list<std::string>
    inputPaths("input", cl::value_desc("FILE.npy"),
               cl::desc("An input; give one for each, in the model's order"),
               cl::sub(command), cl::cat(getCategory()));
static cl::opt<uint64_t> seed("seed", cl::value_desc("N"),
                              cl::desc("Make random inputs from this seed"),
                              cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    outputDir("output-dir", cl::value_desc("DIR"),
              cl::desc("Write output_0.npy, output_1.npy, ... here"),
              cl::sub(command), cl::cat(getCategory()));

static llvm::Expected<std::vector<Tensor>> getInputs(const Runnable &model) {
  if (seed.getNumOccurrences())
    return model.makeInputs(seed);
  if (inputPaths.size() != model.inputs.size())
    return makeError("{0} needs {1} '--input', but {2} are given; '--seed N' "
                     "makes random ones",
                     path, model.inputs.size(), inputPaths.size());
  std::vector<Tensor> inputs;
  for (auto [inputPath, info] : llvm::zip(inputPaths, model.inputs)) {
    auto bytes = readFile(inputPath);
    if (!bytes)
      return bytes.takeError();
    auto input = readNpy(*bytes);
    if (llvm::Error error =
            input ? checkMatches(*input, info) : input.takeError())
      return makeError("{0}: {1}", inputPath, toString(std::move(error)));
    inputs.push_back(std::move(*input));
  }
  return inputs;
}

static llvm::Error writeOutputs(llvm::ArrayRef<Tensor> outputs) {
  if (std::error_code code = llvm::sys::fs::create_directories(outputDir))
    return makeError("cannot create '{0}': {1}", outputDir, code.message());
  for (auto [index, output] : llvm::enumerate(outputs))
    if (llvm::Error error = writeFile(
            llvm::formatv("{0}/output_{1}.npy", outputDir, index).str(),
            writeNpy(output)))
      return error;
  return llvm::Error::success();
}

static void printOutput(const TensorInfo &info, const Tensor &tensor) {
  constexpr int64_t maxShown = 12;
  int64_t count = tensor.bytes.size() / getElementBytes(tensor.type);
  llvm::outs() << info.name << ": " << formatType(tensor.type, tensor.shape)
               << " =";
  for (int64_t index = 0; index < std::min(count, maxShown); ++index)
    llvm::outs() << " " << formatElement(tensor, index);
  llvm::outs() << (count > maxShown ? " ...\n" : "\n");
}

static ExitStatus run() {
  if (seed.getNumOccurrences() && !inputPaths.empty())
    return refuseUsage("give either '--input' or '--seed', not both");
  std::unique_ptr<Runnable> model = Runnable::load(path);
  if (!model)
    return ExitStatus::Refused;
  auto inputs = getInputs(*model);
  if (!inputs)
    return refuse(inputs.takeError());
  auto outputs = model->run(*inputs);
  if (failed(outputs))
    return ExitStatus::Refused;
  if (!outputDir.empty())
    if (llvm::Error error = writeOutputs(*outputs))
      return refuse(std::move(error));

  llvm::outs() << "Ran " << path << " on " << model->describeEngine() << "\n";
  for (auto [info, output] : llvm::zip(model->outputs, *outputs))
    printOutput(info, output);
  return ExitStatus::Success;
}
