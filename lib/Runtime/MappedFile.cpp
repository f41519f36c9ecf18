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

Result<MappedFile> MappedFile::open(int descriptor, uint64_t offset,
                                    std::optional<uint64_t> bytes) {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0)
    return getSystemFailure();
  if (!S_ISREG(status.st_mode))
    return Failure::because("it is not a regular file");
  uint64_t total = status.st_size, size = bytes.value_or(total);
  if (offset > total || size > total - offset)
    return Failure::because("it has ", total, " bytes, but ", size,
                            " are wanted from ", offset, " on");
  MappedFile file;
  if (size == 0)
    return file;
  size_t skipped = offset % sysconf(_SC_PAGESIZE);
  auto length =
      static_cast<size_t>(std::min<uint64_t>(skipped + size, SIZE_MAX));
  void *address = mmap(nullptr, length, PROT_READ, kMapFlags, descriptor,
                       static_cast<off_t>(offset - skipped));
  if (address == MAP_FAILED)
    return getSystemFailure();
  file.data = {static_cast<uint8_t *>(address), Unmap{length}};
  file.content = std::span(file.data.get(), length).subspan(skipped);
  return file;
}

Result<MappedFile> MappedFile::open(const std::string &path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return getSystemFailure();
  Result<MappedFile> file = open(descriptor, 0, std::nullopt);
  close(descriptor);
  return file;
}

void MappedFile::Unmap::operator()(uint8_t *address) const {
  munmap(address, bytes);
}
