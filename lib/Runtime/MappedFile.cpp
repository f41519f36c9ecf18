//===- MappedFile.cpp - A file in memory, read-only -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "MappedFile.h"

#include <cerrno>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

using namespace carina;
using namespace carina::runtime;

// Every byte is read for its checksum, so one call beats a fault for each page.
#ifdef MAP_POPULATE
static constexpr int kMapFlags = MAP_PRIVATE | MAP_POPULATE;
#else
static constexpr int kMapFlags = MAP_PRIVATE;
#endif

static Failure getSystemFailure() {
  return {std::generic_category().message(errno)};
}

static Result<std::span<uint8_t>> map(int descriptor) {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0)
    return getSystemFailure();
  if (!S_ISREG(status.st_mode))
    return Failure::because("it is not a regular file");
  if (status.st_size == 0)
    return std::span<uint8_t>();
  void *address =
      mmap(nullptr, status.st_size, PROT_READ, kMapFlags, descriptor, 0);
  if (address == MAP_FAILED)
    return getSystemFailure();
  return std::span(static_cast<uint8_t *>(address), status.st_size);
}

Result<MappedFile> MappedFile::open(const std::string &path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return getSystemFailure();
  Result<std::span<uint8_t>> bytes = map(descriptor);
  close(descriptor);
  if (!bytes)
    return bytes.getFailure();
  MappedFile file;
  file.data = {bytes->data(), Unmap{bytes->size()}};
  return file;
}

void MappedFile::Unmap::operator()(uint8_t *address) const {
  munmap(address, bytes);
}
