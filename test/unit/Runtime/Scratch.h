//===- Scratch.h - A folder for one test ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_UNIT_RUNTIME_SCRATCH_H
#define CARINA_TEST_UNIT_RUNTIME_SCRATCH_H

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

#include "gtest/gtest.h"

#include <filesystem>
#include <fstream>

namespace carina {

class ScratchTest : public testing::Test {
protected:
  using Path = std::filesystem::path;

  void SetUp() override {
    llvm::SmallString<128> path;
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("carina-test", path));
    scratch = path.c_str();
    cacheDirectory = scratch / "cache";
  }
  void TearDown() override { std::filesystem::remove_all(scratch); }

  std::vector<Path> listCache(std::string_view suffix = "") const {
    std::vector<Path> paths;
    std::error_code code;
    for (const Path &path :
         std::filesystem::directory_iterator(cacheDirectory, code))
      if (path.string().ends_with(suffix))
        paths.push_back(path);
    return paths;
  }

  static std::string read(const Path &path) {
    std::ifstream stream(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }
  static void write(const Path &path, std::string_view bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }

  Path scratch, cacheDirectory;
};

inline testing::AssertionResult contains(const std::string &text,
                                         std::string_view part) {
  if (text.find(part) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in: " << text;
}

} // namespace carina

#endif // CARINA_TEST_UNIT_RUNTIME_SCRATCH_H
