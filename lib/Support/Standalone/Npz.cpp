//===- Npz.cpp - NumPy's .npz archives ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Npz.h"

#include "carina/Support/Limits.h"
#include "carina/Support/Npy.h"

#include <zlib.h>

using namespace carina;

// What starts a member of a ZIP file, its entry in the directory, and the end.
static constexpr std::string_view kMember = "PK\3\4", kEntry = "PK\1\2",
                                  kEnd = "PK\5\6";

bool carina::isNpz(ByteSpan file) { return asText(file).starts_with(kMember); }

static uint32_t getChecksum(ByteSpan bytes) {
  return crc32_z(0, bytes.data(), bytes.size());
}

/// Less than `size` bytes if the data is damaged.
static std::vector<uint8_t> inflateMember(ByteSpan data, uint64_t size) {
  constexpr uint64_t kBestRatio = 1032;
  std::vector<uint8_t> bytes(std::min(size, data.size() * kBestRatio));
  z_stream stream = {.next_in = const_cast<uint8_t *>(data.data()),
                     .avail_in = unsigned(data.size()),
                     .next_out = bytes.data(),
                     .avail_out = unsigned(bytes.size())};
  if (inflateInit2(&stream, -MAX_WBITS) == Z_OK)
    inflate(&stream, Z_FINISH);
  bytes.resize(stream.total_out);
  inflateEnd(&stream);
  return bytes;
}

Result<NpzArrays> carina::readNpz(ByteSpan file) {
  size_t end = asText(file).rfind(kEnd);
  if (end == std::string_view::npos)
    return Failure::because("the .npz archive is truncated");
  bool isIntact = true;
  auto slice = [&](uint64_t offset, uint64_t bytes) {
    isIntact &= offset + bytes <= file.size();
    return isIntact ? file.subspan(offset, bytes) : ByteSpan();
  };
  auto readAt = [&](uint64_t offset, unsigned bytes) {
    return readLittleEndian(slice(offset, bytes));
  };

  NpzArrays arrays;
  uint64_t count = readAt(end + 10, 2), entry = readAt(end + 16, 4);
  uint64_t total = 0, fullTotal = 0;
  for (; count > 0 && isIntact; --count) {
    uint64_t method = readAt(entry + 10, 2), fullSize = readAt(entry + 24, 4);
    uint64_t checksum = readAt(entry + 16, 4), size = readAt(entry + 20, 4);
    uint64_t nameSize = readAt(entry + 28, 2), member = readAt(entry + 42, 4);
    std::string_view name = asText(slice(entry + 46, nameSize));
    entry += 46 + nameSize + readAt(entry + 30, 2) + readAt(entry + 32, 2);
    ByteSpan bytes = slice(
        member + 30 + readAt(member + 26, 2) + readAt(member + 28, 2), size);
    // Members that overlap could make a small file take any time.
    total += size;
    fullTotal += method ? fullSize : 0;
    if (fullTotal > kMaxFileBytes)
      return Failure{kFileTooLarge};
    if (name.ends_with(".npy"))
      name.remove_suffix(4);
    std::vector<uint8_t> &array = arrays[std::string(name)];
    array = method == Z_DEFLATED ? inflateMember(bytes, fullSize)
                                 : std::vector(bytes.begin(), bytes.end());
    isIntact &= total <= file.size() && getChecksum(array) == checksum;
  }
  if (!isIntact)
    return Failure::because("the .npz archive is damaged");
  return arrays;
}

std::vector<uint8_t>
carina::writeNpz(std::span<const std::pair<std::string, Tensor>> arrays) {
  std::vector<uint8_t> members, directory;
  constexpr uint16_t kVersion = 20, kFirstOfJanuary1980 = 0x21, kNone = 0;
  for (const auto &[key, tensor] : arrays) {
    std::string name = key + ".npy";
    std::vector<uint8_t> bytes = writeNpy(tensor);
    auto offset = uint32_t(members.size()), size = uint32_t(bytes.size());
    appendBytes(members, asBytes(kMember));
    appendBytes(directory, asBytes(kEntry));
    appendLittleEndian(directory, kVersion);
    for (std::vector<uint8_t> *header : {&members, &directory})
      appendLittleEndian(*header, kVersion, kNone, kNone, kNone,
                         kFirstOfJanuary1980, getChecksum(bytes), size, size,
                         uint16_t(name.size()), kNone);
    appendBytes(members, asBytes(name));
    appendBytes(members, bytes);
    appendLittleEndian(directory, uint64_t{0}, kNone, offset);
    appendBytes(directory, asBytes(name));
  }
  auto count = uint16_t(arrays.size());
  auto start = uint32_t(members.size());
  appendBytes(members, directory);
  appendBytes(members, asBytes(kEnd));
  appendLittleEndian(members, kNone, kNone, count, count,
                     uint32_t(directory.size()), start, kNone);
  return members;
}
