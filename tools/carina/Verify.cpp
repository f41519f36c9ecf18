//===- Verify.cpp - carina verify -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Runnable.h"
#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::Error;

static ExitStatus run();
static Command command(
    "verify",
    "Check that a compiled model is legal and computes what its source does",
    run);
static cl::opt<std::string> path(cl::Positional, cl::Required,
                                 cl::desc("COMPILED"), cl::sub(command));
static cl::opt<std::string>
    against("against", cl::value_desc("MODEL"),
            cl::desc("The model whose interface and results it must have"),
            cl::sub(command), cl::cat(getCategory()));
static cl::opt<unsigned>
    runs("runs", cl::value_desc("N"), cl::init(4),
         cl::desc("Run on the inputs of seeds 0 to N - 1 (default: 4)"),
         cl::sub(command), cl::cat(getCategory()));

static std::string describeQuantisation(const TensorInfo &info) {
  if (info.scales.empty())
    return "not quantised";
  return llvm::formatv("quantised with scale {0:@[E8]} and zero point {1}",
                       llvm::iterator_range(info.scales),
                       llvm::iterator_range(info.zeroPoints));
}

static Error compareInterfaces(llvm::StringRef role,
                               ArrayRef<TensorInfo> actual,
                               ArrayRef<TensorInfo> expected) {
  if (actual.size() != expected.size())
    return makeError("it has {0} {1}s, but {2} has {3}", actual.size(), role,
                     against, expected.size());
  for (auto [index, own, other] : llvm::enumerate(actual, expected)) {
    std::pair<std::string, std::string> properties[] = {
        {formatType(own.type, own.shape), formatType(other.type, other.shape)},
        {"named '" + own.name + "'", "named '" + other.name + "'"},
        {describeQuantisation(own), describeQuantisation(other)}};
    for (const auto &[is, shouldBe] : properties)
      if (is != shouldBe)
        return makeError("{0} {1} is {2}, but in {3} it is {4}", role, index,
                         is, against, shouldBe);
  }
  return Error::success();
}

static Error compareResults(uint64_t seed, ArrayRef<Tensor> actual,
                            ArrayRef<Tensor> expected) {
  for (auto [index, own, other] : llvm::enumerate(actual, expected)) {
    int64_t bytes = getElementBytes(own.type), count = own.bytes.size() / bytes;
    std::vector<int64_t> differing;
    for (int64_t i = 0; i < count; ++i)
      if (ArrayRef(own.bytes).slice(i * bytes, bytes) !=
          ArrayRef(other.bytes).slice(i * bytes, bytes))
        differing.push_back(i);
    if (!differing.empty())
      return makeError("with seed {0}, {1} of the {2} elements of output {3} "
                       "differ: element {4} is {5}, but {6} gives {7}",
                       seed, differing.size(), count, index, differing[0],
                       formatElement(own, differing[0]), against,
                       formatElement(other, differing[0]));
  }
  return Error::success();
}

static ExitStatus run() {
  if (runs == 0)
    return refuseUsage("'--runs' must be at least 1");
  std::unique_ptr<Runnable> compiled = Runnable::loadCompiled(path), reference;
  if (!compiled)
    return ExitStatus::Refused;
  if (against.getNumOccurrences()) {
    reference = Runnable::load(against);
    if (!reference)
      return ExitStatus::Refused;
    if (Error error =
            compareInterfaces("input", compiled->inputs, reference->inputs))
      return refuse(path, std::move(error));
    if (Error error =
            compareInterfaces("output", compiled->outputs, reference->outputs))
      return refuse(path, std::move(error));
  }

  for (uint64_t seed = 0; seed < runs; ++seed) {
    std::vector<Tensor> inputs = compiled->makeInputs(seed);
    auto actual = compiled->run(inputs);
    if (failed(actual))
      return ExitStatus::Refused;
    if (!reference)
      continue;
    auto expected = reference->run(inputs);
    if (failed(expected))
      return ExitStatus::Refused;
    if (Error error = compareResults(seed, *actual, *expected))
      return refuse(path, std::move(error));
  }

  llvm::outs() << path << " is legal on " << compiled->describeEngine();
  if (reference)
    llvm::outs() << " and equals " << against << " on " << runs
                 << " seeded input" << (runs == 1 ? "" : "s");
  llvm::outs() << "\n";
  return ExitStatus::Success;
}
