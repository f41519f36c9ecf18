//===- SimulatedDriver.cpp - The simulator in the driver's place ----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/SimulatedDriver.h"

#include "carina/Formats/Firmware.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace carina;
using llvm::ArrayRef;

llvm::Expected<SimulatedDriver>
SimulatedDriver::create(ArrayRef<uint8_t> payload, ArrayRef<uint8_t> constants,
                        Regions regions, bool keepsFastScratch) {
  auto file =
      readDriverCall(payload, constants,
                     llvm::map_to_vector(regions, [](auto region) -> int64_t {
                       return std::ssize(region);
                     }));
  if (file)
    file->operators.front().program->keepsFastScratch =
        keepsFastScratch && regions.size() > 1;
  auto simulator =
      file ? Simulator::create(std::move(*file)) : file.takeError();
  if (!simulator)
    return simulator.takeError();
  return SimulatedDriver(std::move(*simulator));
}

llvm::Error SimulatedDriver::invoke(Regions regions) {
  auto getRegion = [&](const FileTensor &tensor) {
    return regions[std::stoi(tensor.info.name) - 1];
  };
  std::vector<Tensor> before;
  for (const FileTensor &tensor : getFile().tensors)
    before.push_back(
        {tensor.info.type, tensor.info.shape, getRegion(tensor).vec()});
  bool keepsFastScratch = getFile().getPrograms().front()->keepsFastScratch;
  if (keepsFastScratch)
    simulator.getFastScratch() = regions[1].vec();
  if (llvm::Error error = simulator.run(before).takeError())
    return error;
  if (keepsFastScratch)
    llvm::copy(simulator.getFastScratch(), regions[1].begin());
  for (auto [tensor, old] : llvm::zip_equal(getFile().tensors, before))
    if (ArrayRef<uint8_t> result = simulator.peek(tensor);
        result != ArrayRef(old.bytes))
      llvm::copy(result, getRegion(tensor).begin());
  return llvm::Error::success();
}
