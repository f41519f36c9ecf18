//===- Files.cpp - Reading and writing whole files ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Files.h"

#include "carina/Support/Error.h"
#include "carina/Support/Lift.h"

using namespace carina;
using namespace llvm;

static std::vector<std::string> copyPaths(ArrayRef<StringRef> paths) {
  return {paths.begin(), paths.end()};
}

Expected<std::vector<uint8_t>> carina::readFile(StringRef path) {
  return lift(standalone::readFile(path.str()));
}

Error carina::checkOutputPaths(ArrayRef<StringRef> outputs,
                               ArrayRef<StringRef> inputs) {
  return lift(
      standalone::checkOutputPaths(copyPaths(outputs), copyPaths(inputs)));
}

Error carina::writeFiles(ArrayRef<OutputFile> files,
                         ArrayRef<StringRef> inputs) {

  return lift(standalone::writeFiles(files, copyPaths(inputs)));
}

Error carina::writeFile(StringRef path, ArrayRef<uint8_t> bytes) {
  if (path.empty())
    return makeError("cannot write a file without a name");
  return writeFiles(OutputFile{path.str(), bytes});
}
