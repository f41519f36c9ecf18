//===- Files.cpp - Reading and writing whole files ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Files.h"

#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <filesystem>

using namespace carina;
using namespace llvm;

static constexpr int kMaxLinks = 40;
/// Leaves room for a suffix within the 255 bytes that a file's name may have.
static constexpr size_t kMaxTemporaryStem = 200;

static Expected<std::vector<uint8_t>> readAll(StringRef path) {
  bool isStandard = path == "-";
  Expected<sys::fs::file_t> file = isStandard
                                       ? sys::fs::getStdinHandle()
                                       : sys::fs::openNativeFileForRead(path);
  if (!file)
    return file.takeError();
  scope_exit close([&] {
    if (!isStandard)
      std::ignore = sys::fs::closeFile(*file);
  });
  // A pipe has no size, and a device may have no end.
  sys::fs::file_status status;
  uint64_t expected = sys::fs::status(*file, status) ? 0 : status.getSize();
  std::vector<uint8_t> bytes;
  for (size_t size = 0;;) {
    if (Error error = checkFileSize(std::max<uint64_t>(size, expected)))
      return error;
    if (size == bytes.size())
      bytes.resize(std::max<uint64_t>(expected + 1, size + size / 2 + 1));
    Expected<size_t> count = sys::fs::readNativeFile(
        *file, {reinterpret_cast<char *>(&bytes[size]), bytes.size() - size});
    if (!count)
      return count.takeError();
    size += *count;
    if (*count == 0) {
      bytes.resize(size);
      return bytes;
    }
  }
}

Expected<std::vector<uint8_t>> carina::readFile(StringRef path) {
  Expected<std::vector<uint8_t>> bytes = readAll(path);
  if (!bytes)
    return makeError("cannot read '{0}': {1}", path,
                     toString(bytes.takeError()));
  return bytes;
}

/// Takes the stream's error, which would otherwise abort the program.
static std::error_code writeAll(raw_fd_ostream &stream, ArrayRef<uint8_t> bytes,
                                bool closes) {
  stream << toStringRef(bytes);
  // Some file systems say only on closing that they are full.
  closes ? stream.close() : stream.flush();
  std::error_code code = stream.error();
  stream.clear_error();
  return code;
}

/// Where symbolic links lead, whether or not there is a file yet.
static std::filesystem::path followLinks(std::filesystem::path path,
                                         std::error_code &code) {
  for (int links = 0; links < kMaxLinks; ++links) {
    std::error_code isNoLink;
    std::filesystem::path next = std::filesystem::read_symlink(path, isNoLink);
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
    if (!temporary.empty())
      std::ignore = sys::fs::remove(temporary);
  }

  std::error_code write(StringRef path, ArrayRef<uint8_t> bytes);
  std::error_code commit() {
    return temporary.empty() ? std::error_code()
                             : sys::fs::rename(temporary, target);
  }

private:
  SmallString<128> target, temporary;
};
} // namespace

std::error_code Replacement::write(StringRef path, ArrayRef<uint8_t> bytes) {
  std::error_code code;
  if (path == "-" ||
      (sys::fs::exists(path) && !sys::fs::is_regular_file(path))) {
    raw_fd_ostream stream(path, code);
    return code ? code : writeAll(stream, bytes, /*closes=*/false);
  }
  // Renaming over a symbolic link would replace the link, not its target.
  std::filesystem::path real = followLinks(path.str(), code);
  if (code)
    return code;
  target = real.native();
  std::string stem = real.replace_filename(
      real.filename().native().substr(0, kMaxTemporaryStem));
  int descriptor = -1;
  SmallString<128> name;
  do {
    // Not `createUniqueFile(target + ...)`: it would fill in the user's '%'.
    sys::fs::createUniquePath(".tmp%%%%%%%%", name, false);
    name.insert(name.begin(), stem.begin(), stem.end());
    code = sys::fs::openFileForWrite(name, descriptor, sys::fs::CD_CreateNew);
  } while (code == std::errc::file_exists);
  if (code)
    return code;
  temporary = name;
  // Not every file system has permissions.
  if (ErrorOr<sys::fs::perms> earlier = sys::fs::getPermissions(target))
    std::ignore =
        sys::fs::setPermissions(descriptor, *earlier & sys::fs::all_all);
  raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  return writeAll(stream, bytes, /*closes=*/true);
}

/// Devices and pipes lose nothing by being written, and so equal no file.
static bool isSameFile(StringRef lhs, StringRef rhs) {
  if (sys::fs::exists(lhs))
    return sys::fs::is_regular_file(lhs) && sys::fs::equivalent(lhs, rhs);
  auto resolve = [](StringRef path) {
    std::error_code code;
    std::filesystem::path real =
        std::filesystem::absolute(followLinks(path.str(), code), code);
    real = std::filesystem::weakly_canonical(real, code);
    return code ? path.str() : real.native();
  };
  return !rhs.empty() && resolve(lhs) == resolve(rhs);
}

Error carina::checkOutputPaths(ArrayRef<StringRef> outputs,
                               ArrayRef<StringRef> inputs) {
  for (auto [index, output] : enumerate(outputs)) {
    if (output.empty())
      continue;
    for (StringRef other : outputs.take_front(index))
      if (output == "-" ? other == "-" : isSameFile(output, other))
        return makeError("two results would overwrite each other in {0}",
                         output);
    for (StringRef input : inputs)
      if (output != "-" &&
          isSameFile(output, input == "-" ? "/dev/stdin" : input))
        return makeError("the result would overwrite the input {0}",
                         input == "-" ? output : input);
  }
  return Error::success();
}

static Error checkOwner(const OutputFile &file) {
  if (!file.isOurs || !sys::fs::is_regular_file(file.path))
    return Error::success();
  Expected<std::vector<uint8_t>> earlier = readFile(file.path);
  if (!earlier)
    return earlier.takeError();
  if (earlier->empty() || file.isOurs(toStringRef(*earlier)))
    return Error::success();
  return makeError("the result would overwrite {0}, which Carina did not "
                   "write; move that file, or write elsewhere",
                   file.path);
}

Error carina::writeFiles(ArrayRef<OutputFile> files,
                         ArrayRef<StringRef> inputs) {
  auto getPath = [](const OutputFile &file) { return StringRef(file.path); };
  if (Error error = checkOutputPaths(map_to_vector(files, getPath), inputs))
    return error;
  for (const OutputFile &file : files)
    if (Error error = checkOwner(file))
      return error;

  auto refuse = [](const OutputFile &file, std::error_code code) {
    return makeError("cannot write '{0}': {1}", file.path, code.message());
  };
  std::vector<Replacement> replacements(files.size());
  for (auto [file, replacement] : zip(files, replacements))
    if (!file.path.empty())
      if (std::error_code code = replacement.write(file.path, file.bytes))
        return refuse(file, code);
  for (auto [file, replacement] : zip(files, replacements))
    if (std::error_code code = replacement.commit())
      return refuse(file, code);
  return Error::success();
}

Error carina::writeFile(StringRef path, ArrayRef<uint8_t> bytes) {
  if (path.empty())
    return makeError("cannot write a file without a name");
  return writeFiles(OutputFile{path.str(), bytes});
}
