//===- RuntimeRules.cpp - What runtime and driver demand ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/RuntimeRules.h"

#include "carina/Support/Error.h"

using namespace carina;
using llvm::Error;

static Error checkState(const CompiledFile &file) {
  for (const FileTensor &tensor : file.tensors)
    if (tensor.isVariable && tensor.offset &&
        file.locate(tensor).first == ethosu::ArenaRegions::kScratch)
      return makeError("the state '{0}' lies in planned memory, at offset {1}, "
                       "which the runtime gives to CPU kernels and to other "
                       "models; compile the model again",
                       tensor.info.name, *tensor.offset);
  return Error::success();
}

/// A driver that owns a fast memory compares it with region 2, used or not.
static Error checkFastMemory(const CompiledFile &file) {
  if (!file.system || !file.system->hasDedicatedSram() ||
      !file.system->arenaCacheBytes)
    return Error::success();
  for (const NpuProgram *program : file.getPrograms()) {
    int64_t bytes = program->listsScratchTwice ? program->getScratchBytes()
                                               : program->fastScratchBytes;
    if (bytes > *file.system->arenaCacheBytes)
      return makeError(
          "the driver refuses it: region 2 {0} {1} bytes, but the "
          "fast memory of {2} has {3}",
          program->listsScratchTwice ? "is the whole scratch again, with"
                                     : "has",
          bytes, file.system->memoryMode, *file.system->arenaCacheBytes);
  }
  return Error::success();
}

Error carina::checkRuntimeRules(const CompiledFile &file) {
  if (Error error = checkState(file))
    return error;
  return checkFastMemory(file);
}

Error carina::checkRuntimeRules(llvm::ArrayRef<CompiledFile> graphs) {
  for (const CompiledFile &graph : graphs) {
    if (Error error = checkRuntimeRules(graph))
      return error;
    for (const FileOperator &op : graph.operators)
      for (int32_t callee : op.callees)
        if (graphs[callee].getArenaBytes() != 0 &&
            graphs[callee].origin < graph.origin + graph.getPlannedBytes())
          return makeError("subgraph {0} is planned among the tensors of its "
                           "caller, so it cannot be checked by itself",
                           callee);
  }
  return Error::success();
}
