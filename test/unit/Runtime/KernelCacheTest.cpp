//===- KernelCacheTest.cpp - Tests of the cache's files -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Runtime/KernelCache.h"

#include "Scratch.h"

#include <random>
#include <sys/wait.h>
#include <unistd.h>

using namespace carina;
using namespace carina::runtime;
namespace fs = std::filesystem;

namespace {

constexpr CacheKey kKey = {"source", "-options", "device", "driver 1"};

class KernelCacheTest : public ScratchTest {
protected:
  KernelCache open(uint64_t maxBytes = 1 << 24) const {
    return {cacheDirectory, maxBytes};
  }

  static std::string store(const KernelCache &cache, const CacheKey &key,
                           std::string_view binary) {
    return cache.store({&key, 1}, binary).value_or(Failure()).message;
  }

  /// The binary, or "miss: " and the reason.
  std::string fetch(const CacheKey &key) const {
    auto name = open().find(key);
    auto binary = name ? open().load(*name) : name;
    return binary ? *binary : "miss: " + binary.getFailure().message;
  }

  static std::string makeNoise(size_t bytes, unsigned seed) {
    std::string noise(bytes, 0);
    std::ranges::generate(noise, std::mt19937(seed));
    return noise;
  }

  void makeOlder() const {
    for (const Path &path : listCache())
      fs::last_write_time(path,
                          fs::last_write_time(path) - std::chrono::hours(2));
  }
};

TEST_F(KernelCacheTest, StoresOneCompressedBinaryForSeveralPrograms) {
  CacheKey keys[] = {kKey, kKey};
  keys[1].source = "other";
  std::string binary(100000, 'x');
  EXPECT_FALSE(open().store(keys, binary));
  EXPECT_EQ(fetch(keys[0]), binary);
  EXPECT_EQ(fetch(keys[1]), binary);
  ASSERT_EQ(listCache(".clbin").size(), 1u);
  EXPECT_LT(fs::file_size(listCache(".clbin")[0]), 1000u);
}

TEST_F(KernelCacheTest, SaysWhichPartOfTheKeyDiffers) {
  EXPECT_EQ(store(open(), kKey, "binary"), "");
  std::pair<std::string_view CacheKey::*, const char *> cases[] = {
      {&CacheKey::source, ""},
      {&CacheKey::options, "it was built with the options '-options', not 'x'"},
      {&CacheKey::device, "it was built with the device 'device', not 'x'"},
      {&CacheKey::driver, "it was built with the driver 'driver 1', not 'x'"}};
  for (auto [field, reason] : cases) {
    CacheKey key = kKey;
    key.*field = "x";
    EXPECT_EQ(fetch(key), "miss: it is not in the cache");
    EXPECT_EQ(open().explainMiss(key).value_or(""), reason);
  }
}

TEST_F(KernelCacheTest, MissesOnEveryDamageAndRecovers) {
  EXPECT_EQ(store(open(), kKey, "binary"), "");
  for (const Path &path : listCache()) {
    std::string sound = read(path);
    for (size_t i = 0; i < sound.size(); ++i) {
      std::string changed = sound;
      changed[i] ^= 2;
      write(path, changed);
      EXPECT_TRUE(contains(fetch(kKey),
                           i / 4 == 1 ? "unknown version" : "it is damaged"));
      write(path, sound.substr(0, i));
      EXPECT_TRUE(contains(fetch(kKey), "it is damaged"));
    }
    EXPECT_EQ(store(open(), kKey, "binary"), "");
    EXPECT_EQ(fetch(kKey), "binary");
  }
}

TEST_F(KernelCacheTest, NoticesFilesUnderTheWrongName) {
  CacheKey other = kKey;
  other.source = "other";
  for (const char *suffix : {".clref", ".clbin"}) {
    store(open(), kKey, "one");
    store(open(), other, "two");
    std::vector<Path> paths = listCache(suffix);
    ASSERT_EQ(paths.size(), 2u);
    std::string first = read(paths[0]);
    write(paths[0], read(paths[1]));
    write(paths[1], first);
    EXPECT_TRUE(contains(fetch(kKey), " another "));
  }
}

TEST_F(KernelCacheTest, DropsTheLeastRecentlyUsed) {
  // An entry takes 24 KiB of whole blocks, so three fit.
  KernelCache cache = open(80 << 10);
  auto getKey = [](const char *source) { return CacheKey{source}; };
  unsigned seed = 0;
  for (const char *source : {"a", "b", "c"}) {
    EXPECT_EQ(store(cache, getKey(source), makeNoise(20000, seed++)), "");
    makeOlder();
  }
  EXPECT_EQ(fetch(getKey("a")), makeNoise(20000, 0));
  EXPECT_EQ(store(cache, getKey("d"), makeNoise(20000, 3)), "");
  EXPECT_TRUE(fetch(getKey("b")).starts_with("miss"));
  EXPECT_EQ(fetch(getKey("a")), makeNoise(20000, 0));
  EXPECT_EQ(fetch(getKey("c")), makeNoise(20000, 2));
  EXPECT_EQ(fetch(getKey("d")), makeNoise(20000, 3));

  EXPECT_TRUE(contains(store(cache, kKey, makeNoise(90000, 4)),
                       "the cache is limited to 81920"));
  EXPECT_EQ(fetch(getKey("d")), makeNoise(20000, 3));
}

TEST_F(KernelCacheTest, RemovesOnlyItsOwnFiles) {
  fs::create_directory(cacheDirectory);
  write(cacheDirectory / "notes.txt", makeNoise(100000, 0));
  write(cacheDirectory / "mine.clbin", makeNoise(100000, 0));
  std::string hash(32, 'a');
  write(cacheDirectory / (hash + ".old.cltmp"), "x");
  makeOlder();
  write(cacheDirectory / (hash + ".new.cltmp"), "x");
  EXPECT_EQ(store(open(16 << 10), kKey, "binary"), "");
  EXPECT_EQ(fetch(kKey), "binary");
  EXPECT_TRUE(fs::exists(cacheDirectory / "notes.txt"));
  EXPECT_TRUE(fs::exists(cacheDirectory / "mine.clbin"));
  EXPECT_EQ(listCache(".cltmp"),
            std::vector{cacheDirectory / (hash + ".new.cltmp")});
}

TEST_F(KernelCacheTest, IsReadFromAReadOnlyFolder) {
  store(open(), kKey, "binary");
  fs::permissions(scratch, fs::perms::others_exec, fs::perm_options::add);
  fs::permissions(cacheDirectory, static_cast<fs::perms>(0555));
  // Permissions do not bind root.
  constexpr uid_t nobody = 65534;
  bool wasRoot = geteuid() == 0 && seteuid(nobody) == 0;
  EXPECT_EQ(fetch(kKey), "binary");
  EXPECT_TRUE(contains(store(open(), kKey, "newer"), "Permission denied"));
  ASSERT_TRUE(!wasRoot || seteuid(0) == 0);
  fs::permissions(cacheDirectory, fs::perms::owner_all);
}

TEST_F(KernelCacheTest, IsWholeWhileOtherProcessesWrite) {
  std::string binaries[] = {makeNoise(300000, 1), makeNoise(200000, 2)};
  store(open(), kKey, binaries[0]);
  for (const std::string &binary : binaries)
    if (fork() == 0) {
      bool failed = false;
      for (int i = 0; i < 50; ++i)
        failed |= !store(open(), kKey, binary).empty();
      _exit(failed);
    }
  for (int running = 2; running > 0;) {
    std::string found = fetch(kKey);
    EXPECT_TRUE(found == binaries[0] || found == binaries[1]);
    if (int status = 0; waitpid(-1, &status, WNOHANG) > 0) {
      EXPECT_EQ(status, 0);
      --running;
    }
  }
  EXPECT_TRUE(listCache(".cltmp").empty());
}

} // namespace
