//===- Files.cpp - Reading and writing whole files ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Files.h"

#include "carina/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

Expected<std::vector<uint8_t>> carina::readFile(StringRef path) {
  auto buffer = MemoryBuffer::getFile(path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (!buffer)
    return makeError("cannot read '{0}': {1}", path,
                     buffer.getError().message());
  return arrayRefFromStringRef((*buffer)->getBuffer()).vec();
}

/// Takes the stream's error, which would otherwise abort the program.
static std::error_code writeAndFlush(raw_fd_ostream &stream,
                                     ArrayRef<uint8_t> bytes) {
  stream << toStringRef(bytes);
  stream.flush();
  std::error_code code = stream.error();
  stream.clear_error();
  return code;
}

static std::error_code writeInPlace(StringRef path, ArrayRef<uint8_t> bytes) {
  std::error_code code;
  raw_fd_ostream stream(path, code);
  return code ? code : writeAndFlush(stream, bytes);
}

static std::error_code writeAndRename(StringRef path, ArrayRef<uint8_t> bytes) {
  // Renaming over a symbolic link would replace the link, not its target.
  SmallString<128> target;
  if (sys::fs::real_path(path, target))
    target = path;
  int descriptor = -1;
  SmallString<128> temporary;
  std::error_code code;
  do {
    // Not `createUniqueFile(target + ...)`: it would fill in the user's '%'.
    sys::fs::createUniquePath(".tmp%%%%%%%%", temporary, false);
    temporary.insert(temporary.begin(), target.begin(), target.end());
    code =
        sys::fs::openFileForWrite(temporary, descriptor, sys::fs::CD_CreateNew);
  } while (code == std::errc::file_exists);
  if (code)
    return code;
  {
    raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
    code = writeAndFlush(stream, bytes);
  }
  if (!code)
    code = sys::fs::rename(temporary, target);
  if (code)
    std::ignore = sys::fs::remove(temporary);
  return code;
}

Error carina::writeFile(StringRef path, ArrayRef<uint8_t> bytes) {
  bool isSpecial =
      path == "-" || (sys::fs::exists(path) && !sys::fs::is_regular_file(path));
  if (std::error_code code =
          isSpecial ? writeInPlace(path, bytes) : writeAndRename(path, bytes))
    return makeError("cannot write '{0}': {1}", path, code.message());
  return Error::success();
}
