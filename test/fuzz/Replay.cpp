//===- Replay.cpp - Runs a target without libFuzzer -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "carina/Support/Files.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

using namespace carina;
using namespace llvm;

static cl::list<std::string> paths(cl::Positional, cl::desc("FILE..."));
static cl::opt<unsigned> mutants("mutants",
                                 cl::desc("Also try so many of each file"));
static cl::opt<unsigned> firstSeed("seed", cl::desc("Selects the mutants"));
static cl::opt<std::string>
    lastPath("last", cl::desc("Where to write each input before it is tried"));

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  cl::ParseCommandLineOptions(argc, argv);
  ExitOnError check;
  unsigned seed = firstSeed;
  for (const std::string &path : paths) {
    std::vector<uint8_t> original = check(readFile(path));
    for (unsigned round = 0; round <= mutants; ++round) {
      std::vector<uint8_t> input = original;
      if (round > 0 && !fuzz::mutate(input, ++seed))
        break;
      if (!lastPath.empty())
        check(writeFile(lastPath, input));
      fuzz::test(input);
    }
  }
}
