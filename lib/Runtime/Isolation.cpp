//===- Isolation.cpp - Drivers apart from other LLVMs ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// TensorFlow shows its LLVM to every library. A driver that holds another, as
// PoCL does, would call into the wrong one and crash.
//
//===----------------------------------------------------------------------===//

#include "OpenCL.h"

#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <vector>

using namespace carina;
namespace fs = std::filesystem;

/// The libraries that the ICD loader is going to open.
static std::vector<std::string> listDrivers() {
  auto getVariable = [](const char *name, const char *otherwise) {
    const char *value = std::getenv(name);
    return value && *value ? value : otherwise;
  };
  constexpr const char *kVendors = "/etc/OpenCL/vendors";
  std::vector<std::string> names;
  std::istringstream given(getVariable("OCL_ICD_FILENAMES", ""));
  while (std::getline(given, names.emplace_back(), ':')) {
  }
  auto read = [&](const fs::path &file) {
    if (file.extension() == ".icd")
      std::ifstream(file) >> names.emplace_back();
  };
  fs::path vendors = getVariable("OCL_ICD_VENDORS", kVendors);
  std::error_code code;
  for (fs::directory_iterator it(vendors, code), end; !code && it != end;
       it.increment(code))
    read(it->path());
  if (code && vendors.extension() == ".icd")
    read(kVendors / vendors);
  else if (code)
    names.push_back(vendors);
  std::erase(names, "");
  return names;
}

void runtime::isolateDrivers() {
  int flags = RTLD_NOW | RTLD_LOCAL;
#ifdef RTLD_DEEPBIND
  // AddressSanitizer ends a process that asks for this.
  if (!dlsym(RTLD_DEFAULT, "__asan_init"))
    flags |= RTLD_DEEPBIND;
#endif
  // The loader reports a driver that cannot be opened.
  for (const std::string &name : listDrivers())
    dlopen(name.c_str(), flags);
}
