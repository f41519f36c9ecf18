//===- Ini.cpp - Fuzzes the reader of system descriptions -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "carina/EthosU/Accelerator.h"

#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace carina::ethosu;

bool fuzz::mutate(std::vector<uint8_t> &, unsigned) { return false; }

void fuzz::test(llvm::ArrayRef<uint8_t> input) {
  ConfigFile file = {"fuzz.ini", llvm::toStringRef(input).str()};
  auto sections = accept(listSections(file));
  if (!sections)
    return;
  std::vector<llvm::StringRef> systems = {""}, modes = {""};
  for (llvm::StringRef name : llvm::ArrayRef(*sections).take_front(6))
    (name.starts_with("System") ? systems : modes)
        .push_back(name.split('.').second);
  const Accelerator &accelerator =
      *Accelerator::all()[input.size() % Accelerator::all().size()];
  for (llvm::StringRef name : systems) {
    for (llvm::StringRef mode : modes) {
      std::vector<std::string> warnings;
      auto system =
          accept(resolveSystem(accelerator, name, mode, file, &warnings));
      if (!system)
        continue;
      ConfigFile written = {"written.ini", formatAsConfig(*system)};
      require(system == accept(resolveSystem(accelerator, system->name,
                                             system->memoryMode, written)),
              "a system that is written reads back the same");
    }
  }
}
