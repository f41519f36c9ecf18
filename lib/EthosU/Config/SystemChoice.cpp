//===- SystemChoice.cpp - A system, as options name it --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/SystemChoice.h"

#include "carina/EthosU/Accelerator.h"
#include "carina/EthosU/Boards.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace carina;
using namespace carina::ethosu;
using llvm::Expected;

Expected<std::vector<ConfigFile>> SystemChoice::readConfigs() const {
  std::vector<ConfigFile> files;
  for (const std::string &path : configs) {
    if (path == "Arm/vela.ini" && !llvm::sys::fs::exists(path))
      continue;
    if (path == kBoardsConfig) {
      files.push_back({path, getBoardsConfig().str()});
      continue;
    }
    auto bytes = readFile(path);
    if (!bytes)
      return bytes.takeError();
    files.push_back({path, llvm::toStringRef(*bytes).str()});
  }
  return files;
}

Expected<System>
SystemChoice::resolve(const Description &accelerator,
                      const std::optional<System> &recorded,
                      std::vector<std::string> *warnings) const {
  auto files = readConfigs();
  if (!files)
    return files.takeError();
  llvm::StringRef config = systemConfig, mode = memoryMode;
  if (recorded && config.empty() && mode.empty() && files->empty())
    return *recorded;
  if (recorded) {
    config = config.empty() ? recorded->name : config;
    mode = mode.empty() ? recorded->memoryMode : mode;
  }
  return resolveSystem(*Accelerator::fromName(accelerator.name), config, mode,
                       *files, warnings);
}
