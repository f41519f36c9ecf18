//===- SelfTest.cpp - carina selftest -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Board/SelfTest.h"

#include "Command.h"
#include "carina/EthosU/SystemChoice.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace carina::tool;
using llvm::Expected;

static ExitStatus run();
static Command
    command("selftest",
            "Write C that checks and times a compiled model on a board", run);
static cl::opt<std::string> path(cl::Positional, cl::Required,
                                 cl::desc("COMPILED"), cl::sub(command));
static cl::opt<std::string> outputPath("o", cl::Required,
                                       cl::value_desc("FILE"),
                                       cl::desc("Where to write the source"),
                                       cl::sub(command),
                                       cl::cat(getCategory()));
static cl::opt<unsigned>
    seed("seed", cl::init(1), cl::value_desc("N"),
         cl::desc("Make the inputs from this seed (default: 1)"),
         cl::sub(command), cl::cat(getCategory()));

static Expected<board::SelfTest> makeTest(llvm::ArrayRef<uint8_t> bytes) {
  auto graphs = readCompiledGraphs(bytes);
  if (!graphs)
    return graphs.takeError();
  if (graphs->size() > 1)
    return makeError("a self-test runs one subgraph, but the file has several");
  const CompiledFile &file = graphs->front();
  auto system =
      ethosu::SystemChoice().resolve(file.getAccelerator(), file.system);
  auto report = system
                    ? makeReport(file, *system, 0, {.timings = Timings::Fitted})
                    : system.takeError();
  auto profile =
      report ? makeProfile(file, report->estimate) : report.takeError();
  auto test = profile ? board::SelfTest::plan(file, report->estimate, *profile)
                      : profile.takeError();
  if (llvm::Error error = test ? test->simulate(seed) : test.takeError())
    return error;
  return test;
}

static ExitStatus run() {
  if (llvm::Error error = checkOutputPaths({outputPath}, {path}))
    return refuseUsage(toString(std::move(error)));
  Expected<std::vector<uint8_t>> bytes = readFile(path);
  if (!bytes)
    return refuse(bytes.takeError());
  Expected<board::SelfTest> test = makeTest(*bytes);
  Expected<std::string> source = test ? test->writeSource() : test.takeError();
  if (!source)
    return refuse(path, source.takeError());
  if (!test->whyNoLayers.empty())
    warn("only the whole model is tested, not its layers: " +
         test->whyNoLayers);
  if (llvm::Error error =
          writeFile(outputPath, llvm::arrayRefFromStringRef(*source)))
    return refuse(std::move(error));
  (outputPath == "-" ? llvm::errs() : llvm::outs())
      << llvm::formatv("carina_selftest checks the model and {0} layers in "
                       "{1:N} calls of the driver\n",
                       test->layers, test->steps.size());
  return ExitStatus::Success;
}
