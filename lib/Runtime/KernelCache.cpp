//===- KernelCache.cpp - Built programs on disk, for all models -----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "KernelCache.h"

#include "Compression.h"
#include "MappedFile.h"
#include "carina/Support/Bytes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <fcntl.h>
#include <iomanip>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

using namespace carina;
using namespace carina::runtime;
namespace fs = std::filesystem;

static constexpr uint64_t kDefaultMaxBytes = uint64_t{256} << 20;
/// Of one file, uncompressed.
static constexpr uint64_t kMaxContentBytes = uint64_t{256} << 20;
static constexpr const char *kBinarySuffix = ".clbin";
static constexpr const char *kReferenceSuffix = ".clref";
static constexpr const char *kTemporarySuffix = ".cltmp";

static std::string getHash(std::string_view data) {
  XXH128_hash_t hash = XXH3_128bits(data.data(), data.size());
  return concatenate(std::hex, std::setfill('0'), std::setw(16), hash.high64,
                     std::setw(16), hash.low64);
}

// Files

namespace {
/// Followed by what `compress` has made.
struct FileHeader {
  std::array<char, 4> magic = {'C', 'L', 'K', 'C'};
  uint32_t version = getCompressionVersion();
  /// Of the frame.
  uint64_t checksum = 0;
};
} // namespace

static Result<std::string> encode(std::string_view content) {
  if (content.size() > kMaxContentBytes)
    return Failure::because("it has ", content.size(), " bytes, but an entry ",
                            "is limited to ", kMaxContentBytes);
  auto frame = compress(content);
  if (!frame)
    return frame;
  FileHeader header = {.checksum = XXH3_64bits(frame->data(), frame->size())};
  return frame->insert(0, reinterpret_cast<char *>(&header), sizeof(header));
}

static Result<std::string> decode(std::span<const uint8_t> file) {
  const Failure damaged = {"it is damaged"};
  FileHeader header, current;
  if (file.size() < sizeof(header))
    return damaged;
  std::memcpy(&header, file.data(), sizeof(header));
  std::span frame = file.subspan(sizeof(header));
  if (header.magic == current.magic && header.version != current.version)
    return Failure::because("it has the unknown version ", header.version);
  if (header.magic != current.magic ||
      header.checksum != XXH3_64bits(frame.data(), frame.size()))
    return damaged;
  if (std::optional<std::string> content =
          decompress(asText(frame), kMaxContentBytes))
    return std::move(*content);
  return damaged;
}

static Failure cannotUse(const fs::path &path, std::string_view reason) {
  return Failure::because("cannot use '", path.string(), "': ", reason);
}

static Failure cannotWrite(const fs::path &path, int code) {
  return Failure::because("cannot write '", path.string(),
                          "': ", std::generic_category().message(code));
}

static Result<std::string> readEntry(const fs::path &path) {
  auto file = MappedFile::open(path);
  auto content = file ? decode(file->getBytes()) : file.getFailure();
  if (!content)
    return cannotUse(path, content.getFailure().message);
  return content;
}

/// Returns `errno`, or zero.
static int writeAndClose(int descriptor, std::string_view bytes) {
  int code = 0;
  while (!bytes.empty() && code == 0) {
    ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0)
      bytes.remove_prefix(written);
    else if (errno != EINTR)
      code = errno;
  }
  return close(descriptor) != 0 ? errno : code;
}

/// There is no fsync: a file torn by a power cut fails its checksum.
static MaybeFailure writeAtomically(const fs::path &path,
                                    std::string_view bytes) {
  std::string temporary = path.string() + ".XXXXXX" + kTemporarySuffix;
  int descriptor =
      mkostemps(temporary.data(), std::strlen(kTemporarySuffix), O_CLOEXEC);
  if (descriptor < 0)
    return cannotWrite(path, errno);
  // Another user's process may read a cache that was prepared for it.
  fchmod(descriptor, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
  int code = writeAndClose(descriptor, bytes);
  if (code == 0 && rename(temporary.c_str(), path.c_str()) != 0)
    code = errno;
  if (code == 0)
    return std::nullopt;
  unlink(temporary.c_str());
  return cannotWrite(path, code);
}

static void markAsUsed(const fs::path &path) {
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

/// The user may have other files in the folder, even with these suffixes.
static bool isOwnFile(const fs::path &path) {
  constexpr size_t hashDigits = 32;
  fs::path suffix = path.extension();
  return path.filename().native().find_first_not_of("0123456789abcdef") ==
             hashDigits &&
         (suffix == kBinarySuffix || suffix == kReferenceSuffix ||
          suffix == kTemporarySuffix);
}

static std::vector<fs::path> listFiles(const fs::path &directory) {
  std::vector<fs::path> paths;
  std::error_code code;
  for (fs::directory_iterator it(directory, code), end; !code && it != end;
       it.increment(code))
    if (isOwnFile(it->path()))
      paths.push_back(it->path());
  return paths;
}

static uint64_t getDiskBytes(uint64_t fileBytes) {
  constexpr uint64_t blockBytes = 4096;
  return (fileBytes + blockBytes - 1) / blockBytes * blockBytes;
}

// References

/// A reference holds this, and then the name of the binary.
static std::string serialise(const CacheKey &key) {
  return concatenate(key.device, '\0', key.driver, '\0', key.options, '\0',
                     getHash(key.source), '\0');
}

/// The source comes first, so that its other builds can be found.
static std::string getReferenceName(const CacheKey &key) {
  return getHash(key.source) + "-" + getHash(serialise(key)).substr(0, 16) +
         kReferenceSuffix;
}

// KernelCache

static std::string_view getVariable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

static fs::path getDefaultDirectory() {
  if (fs::path chosen = getVariable("CARINA_CACHE_DIR"); !chosen.empty())
    return chosen;
  if (fs::path caches = getVariable("XDG_CACHE_HOME"); caches.is_absolute())
    return caches / "carina/kernels";
  if (fs::path home = getVariable("HOME"); !home.empty())
    return home / ".cache/carina/kernels";
  return {};
}

static uint64_t getDefaultMaxBytes() {
  std::string_view text = getVariable("CARINA_CACHE_BYTES");
  const char *begin = text.data(), *end = begin + text.size();
  uint64_t bytes = 0;
  auto [rest, error] = std::from_chars(begin, end, bytes);
  return error == std::errc() && rest == end ? bytes : kDefaultMaxBytes;
}

KernelCache::KernelCache(fs::path directory, uint64_t maxBytes)
    : directory(directory.empty() ? getDefaultDirectory()
                                  : std::move(directory)),
      maxBytes(maxBytes ? maxBytes : getDefaultMaxBytes()) {}

Result<std::string> KernelCache::find(const CacheKey &key) const {
  fs::path path = directory / getReferenceName(key);
  if (directory.empty() || access(path.c_str(), F_OK) != 0)
    return Failure::because("it is not in the cache");
  auto reference = readEntry(path);
  if (!reference)
    return reference;
  std::string expected = serialise(key);
  if (!reference->starts_with(expected))
    return cannotUse(path, "it belongs to another program");
  // Anything but a hash could name a file outside the folder.
  std::string name = reference->substr(expected.size());
  if (name.find_first_not_of("0123456789abcdef") != std::string::npos)
    return cannotUse(path, "it is damaged");
  markAsUsed(path);
  return name;
}

std::optional<std::string> KernelCache::explainMiss(const CacheKey &key) const {
  std::string sourceHash = getHash(key.source);
  std::pair<const char *, std::string_view> fields[] = {
      {"the device", key.device},
      {"the driver", key.driver},
      {"the options", key.options}};
  for (const fs::path &path : listFiles(directory)) {
    if (!path.filename().string().starts_with(sourceHash))
      continue;
    auto reference = readEntry(path);
    std::istringstream stream(reference ? *reference : "");
    std::string stored;
    for (auto [field, wanted] : fields)
      if (std::getline(stream, stored, '\0') && stored != wanted)
        return concatenate("it was built with ", field, " '", stored,
                           "', not '", wanted, "'");
  }
  return std::nullopt;
}

Result<std::string> KernelCache::load(const std::string &binaryName) const {
  fs::path path = directory / (binaryName + kBinarySuffix);
  if (access(path.c_str(), F_OK) != 0)
    return Failure::because("its binary was removed from the cache");
  auto binary = readEntry(path);
  if (binary && getHash(*binary) != binaryName)
    return cannotUse(path, "it holds another binary");
  markAsUsed(path);
  return binary;
}

MaybeFailure KernelCache::prepareToStore() const {
  if (directory.empty())
    return Failure::because(
        "none of CARINA_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
  std::error_code code;
  fs::create_directories(directory, code);
  if (code)
    return cannotWrite(directory, code.value());
  if (access(directory.c_str(), W_OK) != 0)
    return cannotWrite(directory, errno);
  return std::nullopt;
}

MaybeFailure KernelCache::store(std::span<const CacheKey> keys,
                                std::string_view binary) const {
  if (auto failure = prepareToStore())
    return failure;
  // The binary goes first, so that no reference is ever ahead of it.
  std::string name = getHash(binary);
  std::vector<std::pair<std::string, Result<std::string>>> files;
  files.emplace_back(name + kBinarySuffix, encode(binary));
  for (const CacheKey &key : keys)
    files.emplace_back(getReferenceName(key), encode(serialise(key) + name));

  uint64_t bytes = 0;
  for (auto &[fileName, content] : files) {
    if (!content)
      return content.getFailure();
    bytes += getDiskBytes(content->size());
  }
  MaybeFailure failure;
  if (bytes > maxBytes)
    failure = Failure::because("it needs ", bytes, " bytes, but the cache is ",
                               "limited to ", maxBytes);
  for (auto &[fileName, content] : files)
    if (!failure)
      failure = writeAtomically(directory / fileName, *content);
  trim();
  return failure;
}

void KernelCache::trim() const {
  struct File {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path path;
  };
  // Only a killed process leaves a temporary file for so long.
  auto abandoned = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::vector<File> files;
  uint64_t total = 0;
  for (fs::path &path : listFiles(directory)) {
    std::error_code code;
    fs::file_time_type used = fs::last_write_time(path, code);
    uint64_t bytes = code ? 0 : getDiskBytes(fs::file_size(path, code));
    if (code)
      continue;
    if (path.extension() != kTemporarySuffix) {
      files.push_back({used, bytes, std::move(path)});
      total += bytes;
    } else if (used < abandoned) {
      unlink(path.c_str());
    }
  }
  std::ranges::sort(files, {}, &File::used);
  for (auto it = files.begin(); total > maxBytes; ++it) {
    unlink(it->path.c_str());
    total -= it->bytes;
  }
}
