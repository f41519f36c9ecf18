//===- PackageFile.h - Checked access to a .clpkg file ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The runtime links this, so it uses nothing of LLVM.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_PACKAGEFILE_H
#define CARINA_FORMATS_PACKAGEFILE_H

#include "carina/Formats/Package_generated.h"
#include "carina/Support/Result.h"

#include <array>
#include <span>

namespace carina::clpkg {

/// The start of a file. The index follows it, and the constants end the file.
struct Header {
  static constexpr std::array<char, 4> kMagic = {'C', 'L', 'P', 'K'};
  static constexpr uint32_t kVersion = 3, kOldestVersion = 2;
  /// Constants start on a page, so that a device can use them in place.
  static constexpr uint64_t kPageBytes = 4096;

  std::array<char, 4> magic = kMagic;
  uint32_t version = kVersion;
  /// Of everything after this field.
  uint64_t checksum = 0;
  uint64_t indexBytes = 0;
  uint64_t fileBytes = 0;

  uint64_t getConstantsOffset() const {
    return (sizeof(Header) + indexBytes + kPageBytes - 1) & ~(kPageBytes - 1);
  }
};

/// What `Header::checksum` must be. The file has at least a header.
uint64_t computeChecksum(std::span<const uint8_t> file);

/// The size of a tensor of a checked file.
uint64_t getByteSize(const Tensor &tensor);
uint64_t getElementBytes(ElementType type);

using Tensors = flatbuffers::Vector<flatbuffers::Offset<Tensor>>;

/// A function, whether the index lists it or is itself the only one.
struct FunctionView {
  const char *name;
  const Tensors *inputs, *outputs;
  std::vector<uint32_t> state;
  /// None if the host runs it.
  std::vector<const Plan *> plans;
};

/// A view of a file whose checksum, offsets and indices are all sound.
struct File {
  /// `bytes` must be aligned to 8 and outlive the result.
  static Result<File> open(std::span<const uint8_t> bytes);

  const Index *index = nullptr;
  std::span<const uint8_t> constants;
  /// The entries come first.
  std::vector<FunctionView> functions;
  size_t numEntries = 0;
};

} // namespace carina::clpkg

#endif // CARINA_FORMATS_PACKAGEFILE_H
