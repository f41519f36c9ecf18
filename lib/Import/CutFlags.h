//===- CutFlags.h - Flags that cut a model ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_CUTFLAGS_H
#define CARINA_LIB_IMPORT_CUTFLAGS_H

#include "carina/Import/LoadModel.h"

#include "llvm/Support/CommandLine.h"

namespace carina {

/// `carina-translate --inputs` and `--outputs`, which the first call registers.
inline ModelCut getCutFlags() {
  namespace cl = llvm::cl;
  static cl::list<std::string> inputs(
      "inputs", cl::CommaSeparated, cl::value_desc("NAME,..."),
      cl::desc("Import only from these tensors on"));
  static cl::list<std::string> outputs(
      "outputs", cl::CommaSeparated, cl::value_desc("NAME,..."),
      cl::desc("Import only up to these tensors"));
  return {{inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}};
}

} // namespace carina

#endif // CARINA_LIB_IMPORT_CUTFLAGS_H
