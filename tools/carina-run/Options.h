//===- Options.h - The command line of carina-run ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_RUN_OPTIONS_H
#define CARINA_TOOLS_CARINA_RUN_OPTIONS_H

#include "carina-c/Runtime.h"
#include "carina/Support/Result.h"

#include <vector>

namespace carina::tool {

struct Options {
  /// Fails unless the command line makes sense.
  static Result<Options> parse(int argc, char **argv);
  static std::string getHelp();

  /// It points into these options.
  CarinaSessionOptions getSessionOptions() const;
  bool hasInputs() const { return seed || !inputs.empty(); }
  /// The files that no result may replace.
  std::vector<std::string> getSources() const;

  std::string verb = "run", package, entry, outputDir, shipPath, device;
  std::vector<std::string> inputs;
  std::optional<uint64_t> seed, steps, runs;
  CarinaDeviceClass deviceClass = CarinaDeviceClassAuto;
  CarinaTier tier = CarinaTierAuto;
  CarinaFill fill = CarinaFillNone;
  bool prepare = false, json = false, profile = false, noCache = false,
       verbose = false, help = false, version = false;
};

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_RUN_OPTIONS_H
