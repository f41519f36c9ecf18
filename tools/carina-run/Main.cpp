//===- Main.cpp - The runtime's own program -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Bench.h"
#include "Model.h"
#include "Options.h"
#include "carina/Support/TensorIO.h"

#include <csignal>
#include <cstdio>

using namespace carina;
using namespace carina::tool;

static MaybeFailure listDevices() {
  size_t count = 0;
  auto print = [](const CarinaDeviceInfo *info, void *number) {
    std::printf("%zu: %s (%s)\n   %s\n", (*static_cast<size_t *>(number))++,
                info->name,
                info->deviceClass == CarinaDeviceClassCpu ? "cpu" : "gpu",
                info->driver);
  };
  return take(carinaListDevices(print, &count));
}

static MaybeFailure writeResults(const Options &options,
                                 std::span<const Tensor> outputs,
                                 ByteSpan shipped = {}) {
  OutputFile package[] = {{options.shipPath, shipped}};
  return options.outputDir.empty()
             ? standalone::writeFiles(package, options.getSources())
             : writeOutputs(options.outputDir, outputs, options.getSources(),
                            package);
}

static Result<std::vector<Tensor>>
runSteps(Model &model, std::span<const Tensor> inputs, int64_t steps) {
  std::vector<Tensor> stacked;
  for (int64_t step = 0; step < steps; ++step) {
    if (auto failure = model.run(getStep(inputs, step)))
      return *failure;
    appendStep(stacked, model.outputs);
  }
  if (steps)
    return stacked;
  if (auto failure = model.run(inputs))
    return *failure;
  return std::move(model.outputs);
}

static MaybeFailure prepareAndRun(Model &model, const Options &options,
                                  bool willRun,
                                  std::span<const Tensor> inputs) {
  std::vector<uint8_t> shipped;
  if (options.prepare && options.entry.empty())
    if (auto failure = model.startAllEntries())
      return failure;
  if (options.prepare)
    if (auto failure = options.shipPath.empty()
                           ? model.prepare()
                           : model.ship().moveInto(shipped))
      return failure;
  std::vector<Tensor> outputs;
  if (willRun)
    if (auto failure =
            runSteps(model, inputs, int64_t(options.steps.value_or(0)))
                .moveInto(outputs))
      return failure;
  if (auto failure = writeResults(options, outputs, shipped))
    return failure;

  CarinaSessionStatus status = model.getStatus();
  if (options.prepare)
    std::printf("Prepared %s for %s; kernels compiled: %zu\n",
                options.package.c_str(), status.device.name,
                status.kernelsCompiled + status.kernelsCompiledLater);
  if (willRun)
    std::printf("Ran %s on %s with %s kernels\n%s", options.package.c_str(),
                status.device.name, getName(status.tier),
                formatTensors(model.outputInfos, outputs).c_str());
  return std::nullopt;
}

static MaybeFailure execute(const Options &options) {
  auto model = Model::open(options.package, options.entry);
  if (!model)
    return model.getFailure();
  // The inputs are checked first, since the device may take long to start.
  bool isBench = options.verb == "bench";
  bool willRun =
      !options.prepare || options.hasInputs() || !options.outputDir.empty();
  std::vector<TensorInfo> infos =
      options.steps ? addStepAxis(model->inputInfos, int64_t(*options.steps))
                    : model->inputInfos;
  std::vector<Tensor> inputs;
  if (options.seed || (isBench && !options.hasInputs()))
    inputs = makeInputs(infos, options.seed.value_or(0));
  else if (willRun)
    if (auto failure =
            readInputs(options.package, infos, options.inputs).moveInto(inputs))
      return failure;

  CarinaSessionOptions session = options.getSessionOptions();
  MaybeFailure failure = model->start(session);
  if (!failure)
    failure = isBench ? bench(*model, inputs,
                              {unsigned(options.runs.value_or(0)),
                               options.profile, options.json, session})
                      : prepareAndRun(*model, options, willRun, inputs);
  if (!failure && isBench)
    failure = writeResults(options, model->outputs);
  // The results need not wait for the session to close.
  if (!failure && (std::fflush(stdout) != 0 || std::ferror(stdout)))
    return Failure::because("cannot write the standard output");
  return failure;
}

int main(int argc, char **argv) {
  constexpr int refused = 1, misused = 2;
  // A lack of memory, or a limit on the size of files, is no crash.
  std::signal(SIGXFSZ, SIG_IGN);
  std::set_new_handler([] {
    std::fputs("error: out of memory\n", stderr);
    std::_Exit(refused);
  });
  Result<Options> options = Options::parse(argc, argv);
  MaybeFailure failure;
  if (!options)
    failure = options.getFailure();
  else if (options->help)
    std::fputs(Options::getHelp().c_str(), stdout);
  else if (options->version)
    std::puts("Carina " CARINA_VERSION);
  else
    failure = options->verb == "devices" ? listDevices() : execute(*options);
  if (!failure)
    return 0;
  std::fprintf(stderr, "error: %s\n", failure->message.c_str());
  return options ? refused : misused;
}
