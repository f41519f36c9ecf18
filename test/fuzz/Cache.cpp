//===- Cache.cpp - Fuzzes the reader of the kernel cache ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "Runtime/KernelCache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/xxhash.h"

#include <fstream>
#include <zstd.h>

using namespace carina;
using namespace carina::runtime;
using llvm::ArrayRef;
namespace fs = std::filesystem;

static constexpr CacheKey kKey = {"source", "options", "device", "driver"};
static constexpr std::string_view kBinary = "binary";

namespace {
/// A cache with one program, whose two files the input replaces in turn.
struct Folder {
  Folder() {
    llvm::SmallString<128> made;
    fuzz::require(!llvm::sys::fs::createUniqueDirectory("carina-fuzz", made),
                  "there is a temporary folder");
    path = made.c_str();
    fuzz::require(!getCache().store({&kKey, 1}, kBinary), "the cache works");
    for (const fs::path &file : fs::directory_iterator(path))
      (file.extension() == ".clref" ? reference : binary) = file;
  }
  ~Folder() { fs::remove_all(path); }

  KernelCache getCache() const { return {path, 1 << 20}; }

  fs::path path, reference, binary;
};
} // namespace

static std::string addHeader(llvm::StringRef frame) {
  std::string file("CLKC\1\0\0\0checksum", 16);
  llvm::support::endian::write64le(&file[8], llvm::xxh3_64bits(frame));
  return file + frame.str();
}

static std::string compress(llvm::StringRef content) {
  std::string frame(ZSTD_compressBound(content.size()), 0);
  frame.resize(ZSTD_compress(frame.data(), frame.size(), content.data(),
                             content.size(), 1));
  return frame;
}

static void checkBinary(const KernelCache &cache, const std::string &name) {
  Result<std::string> binary = cache.load(name);
  fuzz::require(binary ? *binary == kBinary
                       : !binary.getFailure().message.empty(),
                "the cache gives what was stored, or a reason");
}

bool fuzz::mutate(std::vector<uint8_t> &, unsigned) { return false; }

/// The first byte says whether the rest is a file, its frame or its content.
void fuzz::test(ArrayRef<uint8_t> input) {
  static const Folder folder;
  if (input.empty())
    return;
  int layer = input.consume_front() % 3;
  llvm::StringRef text = llvm::toStringRef(input);
  std::string file = layer == 0   ? text.str()
                     : layer == 1 ? addHeader(text)
                                  : addHeader(compress(text));
  for (const fs::path &path : {folder.reference, folder.binary}) {
    fs::remove(path);
    std::ofstream(path, std::ios::binary) << file;
  }

  KernelCache cache = folder.getCache();
  if (Result<std::string> name = cache.find(kKey))
    checkBinary(cache, *name);
  else
    cache.explainMiss(kKey);
  checkBinary(cache, folder.binary.stem());
}
