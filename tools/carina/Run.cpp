//===- Run.cpp - carina run -----------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Flags.h"
#include "carina/Driver/Runnable.h"
#include "carina/Support/Lift.h"
#include "carina/Support/TensorIO.h"

using namespace carina;
using namespace carina::tool;

static ExitStatus run();
static Command
    command("run",
            "Run a compiled model on the simulator or OpenCL, or a source "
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
static Flags flags(command,
                   {"entry", "input-shape", "inputs", "outputs", "io-type"});
static cl::opt<unsigned>
    steps("steps", cl::value_desc("N"),
          cl::desc("Run N inferences in a row. Each array then has one more "
                   "dimension in front, of size N"),
          cl::sub(command), cl::cat(getCategory()));

static llvm::FailureOr<std::vector<Tensor>>
runSteps(Runnable &model, llvm::ArrayRef<Tensor> inputs) {
  std::vector<Tensor> outputs;
  for (unsigned step = 0; step < steps; ++step) {
    auto results = model.run(getStep(inputs, step));
    if (failed(results))
      return llvm::failure();
    appendStep(outputs, *results);
  }
  return outputs;
}

static ExitStatus run() {
  CompileOptions options;
  if (llvm::Error error = flags.applyTo(options))
    return refuseUsage(toString(std::move(error)));
  if (steps.getNumOccurrences() && (steps == 0 || steps > kMaxSteps))
    return refuseUsage("'--steps' must be 1 to " + llvm::Twine(kMaxSteps));
  if (seed.getNumOccurrences() && !inputPaths.empty())
    return refuseUsage("give either '--input' or '--seed', not both");
  std::unique_ptr<Runnable> model = loadRunnable(path, options);
  if (!model)
    return ExitStatus::Refused;
  std::vector<TensorInfo> infos =
      steps ? addStepAxis(model->inputs, steps) : model->inputs;
  auto inputs = seed.getNumOccurrences()
                    ? makeInputs(infos, seed)
                    : lift(readInputs(path, infos, inputPaths));
  if (!inputs)
    return refuse(inputs.takeError());
  auto outputs = steps ? runSteps(*model, *inputs) : model->run(*inputs);
  if (failed(outputs))
    return ExitStatus::Refused;
  std::vector<std::string> sources = {path};
  llvm::append_range(sources, inputPaths);
  if (!outputDir.empty())
    if (llvm::Error error = lift(writeOutputs(outputDir, *outputs, sources)))
      return refuse(std::move(error));

  llvm::outs() << "Ran " << path << " on " << model->describeEngine() << "\n";
  llvm::outs() << formatTensors(model->outputs, *outputs);
  return ExitStatus::Success;
}
