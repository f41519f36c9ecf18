//===- MappedFile.h - A file in memory, read-only ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_MAPPEDFILE_H
#define CARINA_LIB_RUNTIME_MAPPEDFILE_H

#include "carina/Support/Result.h"

#include <cstdint>
#include <memory>
#include <span>

namespace carina::runtime {

class MappedFile {
public:
  /// The failure is the bare reason, such as "Permission denied".
  static Result<MappedFile> open(const std::string &path);

  /// A part of a file. The descriptor stays the caller's.
  static Result<MappedFile> open(int descriptor, uint64_t offset,
                                 std::optional<uint64_t> bytes);

  std::span<const uint8_t> getBytes() const { return content; }

private:
  struct Unmap {
    void operator()(uint8_t *address) const;
    size_t bytes;
  };

  std::unique_ptr<uint8_t, Unmap> data;
  std::span<const uint8_t> content;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_MAPPEDFILE_H
