//===- Accelerators.cpp - The list of accelerators ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/Accelerator.h"

#include "Config/Suitability.h"
#include "U55/Npu.h"
#include "U85/Npu.h"

using namespace carina::ethosu;

static std::vector<const Accelerator *> &getList() {
  // Each family has one line here.
  static std::vector<const Accelerator *> list = [] {
    std::vector<const Accelerator *> builtIn;
    u55::appendAccelerators(builtIn);
    u85::appendAccelerators(builtIn);
    return builtIn;
  }();
  return list;
}

std::optional<std::array<int64_t, 2>>
carina::ethosu::countPorts(const Description &npu) {
  if (const auto *variant = u85::Variant::fromConfigWord(npu.driver.configWord))
    return std::array{variant->sramPorts, variant->externalPorts};
  return std::nullopt;
}

llvm::ArrayRef<const Accelerator *> Accelerator::all() { return getList(); }

void Accelerator::add(const Accelerator &accelerator) {
  assert(!fromName(accelerator.name) && "the name is taken");
  getList().push_back(&accelerator);
}

const Accelerator *Accelerator::fromName(llvm::StringRef name) {
  for (const Accelerator *accelerator : all())
    if (name.equals_insensitive(accelerator->name))
      return accelerator;
  return nullptr;
}

const Accelerator *Accelerator::fromConfigWord(uint32_t word) {
  for (const Accelerator *accelerator : all())
    if (accelerator->driver.configWord == word)
      return accelerator;
  return nullptr;
}
