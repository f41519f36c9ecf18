//===- FileSystem.cpp - Reading, and writing that loses nothing -----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/FileSystem.h"

#include "carina/Support/Limits.h"

#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <memory>
#include <random>
#include <sys/stat.h>
#include <unistd.h>

using namespace carina;
namespace fs = std::filesystem;

static constexpr int kMaxLinks = 40;
/// Leaves room for a suffix within the 255 bytes that a file's name may have.
static constexpr size_t kMaxTemporaryStem = 200;

static std::error_code getLastError() {
  return {errno, std::generic_category()};
}

static Result<std::vector<uint8_t>> readAll(FILE *file) {
  struct stat status = {};
  if (!file || fstat(fileno(file), &status) != 0)
    return Failure{getLastError().message()};
  // A pipe has no size, and a device may have no end.
  uint64_t expected = status.st_size;
  std::vector<uint8_t> bytes;
  for (size_t size = 0;;) {
    if (std::max<uint64_t>(size, expected) > kMaxFileBytes)
      return Failure{kFileTooLarge};
    if (size < bytes.size()) {
      if (std::ferror(file))
        return Failure{getLastError().message()};
      bytes.resize(size);
      return bytes;
    }
    bytes.resize(std::max<uint64_t>(expected + 1, size + size / 2 + 1));
    size += std::fread(&bytes[size], 1, bytes.size() - size, file);
  }
}

Result<std::vector<uint8_t>> standalone::readFile(const std::string &path) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"), std::fclose);
  auto bytes = readAll(path == "-" ? stdin : file.get());
  if (!bytes)
    return Failure::because("cannot read '", path,
                            "': ", bytes.getFailure().message);
  return bytes;
}

static std::error_code writeAll(int file, ByteSpan bytes) {
  while (!bytes.empty()) {
    ssize_t written = write(file, bytes.data(), bytes.size());
    if (written >= 0)
      bytes = bytes.subspan(written);
    else if (errno != EINTR)
      return getLastError();
  }
  return {};
}

static std::error_code writeAndClose(int file, ByteSpan bytes) {
  if (file < 0)
    return getLastError();
  std::error_code code = writeAll(file, bytes);
  // Some file systems say only on closing that they are full.
  return close(file) != 0 && !code ? getLastError() : code;
}

/// Where symbolic links lead, whether or not there is a file yet.
static fs::path followLinks(fs::path path, std::error_code &code) {
  for (int links = 0; links < kMaxLinks; ++links) {
    std::error_code isNoLink;
    fs::path next = fs::read_symlink(path, isNoLink);
    if (isNoLink)
      return path;
    path = path.parent_path() / next;
  }
  code = std::make_error_code(std::errc::too_many_symbolic_link_levels);
  return path;
}

namespace {
/// A file that is written under another name, until it is committed.
class Replacement {
public:
  ~Replacement() {
    std::error_code ignored;
    fs::remove(temporary, ignored);
  }

  std::error_code write(const std::string &path, ByteSpan bytes);
  std::error_code commit() {
    std::error_code code;
    if (!temporary.empty())
      fs::rename(temporary, target, code);
    return code;
  }

private:
  fs::path target, temporary;
};
} // namespace

std::error_code Replacement::write(const std::string &path, ByteSpan bytes) {
  if (path == "-")
    return std::fflush(stdout) ? getLastError()
                               : writeAll(STDOUT_FILENO, bytes);
  std::error_code code, ignored;
  fs::file_status earlier = fs::status(path, ignored);
  if (fs::exists(earlier) && !fs::is_regular_file(earlier))
    return writeAndClose(open(path.c_str(), O_WRONLY | O_CLOEXEC), bytes);
  // Renaming over a symbolic link would replace the link, not its target.
  target = followLinks(path, code);
  if (code)
    return code;
  // Not `mkstemp`, whose files ignore the umask.
  fs::path name = target;
  int file = -1;
  do {
    name.replace_filename(
        concatenate(target.filename().native().substr(0, kMaxTemporaryStem),
                    ".tmp", std::hex, std::random_device()()));
    file = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (file < 0 && errno == EEXIST);
  if (file < 0)
    return getLastError();
  temporary = name;
  // Not every file system has permissions.
  if (fs::exists(earlier))
    fs::permissions(name, earlier.permissions() & fs::perms::all, ignored);
  return writeAndClose(file, bytes);
}

/// Devices and pipes lose nothing by being written, and so equal no file.
static bool isSameFile(const std::string &lhs, const std::string &rhs) {
  if (std::error_code code; fs::exists(lhs, code))
    return fs::is_regular_file(lhs, code) && fs::equivalent(lhs, rhs, code);
  auto resolve = [](const std::string &path) {
    std::error_code code;
    fs::path real = fs::absolute(followLinks(path, code), code);
    real = fs::weakly_canonical(real, code);
    return code ? path : real.native();
  };
  return !rhs.empty() && resolve(lhs) == resolve(rhs);
}

MaybeFailure standalone::checkOutputPaths(Paths outputs, Paths inputs) {
  for (size_t index = 0; index < outputs.size(); ++index) {
    const std::string &output = outputs[index];
    if (output.empty())
      continue;
    for (const std::string &other : outputs.first(index))
      if (output == "-" ? other == "-" : isSameFile(output, other))
        return Failure::because("two results would overwrite each other in ",
                                output);
    for (const std::string &input : inputs)
      if (output != "-" &&
          isSameFile(output, input == "-" ? "/dev/stdin" : input))
        return Failure::because("the result would overwrite the input ",
                                input == "-" ? output : input);
  }
  return std::nullopt;
}

static MaybeFailure checkOwner(const OutputFile &file) {
  if (std::error_code code;
      !file.isOurs || !fs::is_regular_file(file.path, code))
    return std::nullopt;
  auto earlier = standalone::readFile(file.path);
  if (!earlier)
    return earlier.getFailure();
  if (earlier->empty() || file.isOurs(asText(*earlier)))
    return std::nullopt;
  return Failure::because(
      "the result would overwrite ", file.path,
      ", which Carina did not write; move that file, or write elsewhere");
}

MaybeFailure standalone::writeFiles(std::span<const OutputFile> files,
                                    Paths inputs) {
  std::vector<std::string> paths;
  for (const OutputFile &file : files)
    paths.push_back(file.path);
  if (auto failure = checkOutputPaths(paths, inputs))
    return failure;
  for (const OutputFile &file : files)
    if (auto failure = checkOwner(file))
      return failure;

  auto refuse = [&](size_t index, std::error_code code) {
    return Failure::because("cannot write '", paths[index],
                            "': ", code.message());
  };
  std::vector<Replacement> replacements(files.size());
  for (size_t i = 0; i < files.size(); ++i)
    if (!paths[i].empty())
      if (std::error_code code =
              replacements[i].write(paths[i], files[i].bytes))
        return refuse(i, code);
  for (size_t i = 0; i < files.size(); ++i)
    if (std::error_code code = replacements[i].commit())
      return refuse(i, code);
  return std::nullopt;
}
