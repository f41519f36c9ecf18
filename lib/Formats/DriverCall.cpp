//===- DriverCall.cpp - A call of Arm's driver as a file ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "EthosUContainer.h"
#include "carina/Formats/Firmware.h"

using namespace carina;
using ethosu::ArenaRegions;
using llvm::ArrayRef;

llvm::Expected<CompiledFile>
carina::readDriverCall(ArrayRef<uint8_t> payload, ArrayRef<uint8_t> constants,
                       ArrayRef<int64_t> regionBytes) {
  CompiledFile file;
  FileOperator &op = file.operators.emplace_back();
  NpuProgram &program = op.program.emplace();
  if (llvm::Error error = container::readPayload(payload, program))
    return error;
  auto getBytes = [&](int64_t region) {
    return region <= std::ssize(regionBytes) ? regionBytes[region - 1] : 0;
  };
  auto add = [&](int64_t region) {
    auto start = int64_t(llvm::alignTo(program.arenaBytes, ethosu::kAlignment));
    program.arenaBytes = start + getBytes(region);
    if (getBytes(region)) {
      file.inputs.push_back(file.tensors.size());
      file.tensors.push_back(
          {{std::to_string(region), ElementType::UInt8, {getBytes(region)}},
           start});
    }
    return start;
  };
  program.constants = constants.vec();
  program.fastScratchBytes = getBytes(ArenaRegions::kScratch + 1);
  add(ArenaRegions::kScratch);
  if (int64_t state = program.regions.getStateRegion(); getBytes(state))
    program.regions.state = add(state);
  if (program.regions.inputs) {
    program.regions.inputs = add(ArenaRegions::kInputs);
    program.regions.outputs = add(ArenaRegions::kOutputs);
  }
  op.inputs = file.inputs;
  return file;
}
