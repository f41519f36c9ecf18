//===- Npz.cpp - NumPy's .npz archives ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Npz.h"

#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"
#include "carina/Support/Npy.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/EndianStream.h"

#include <zlib.h>

using namespace carina;
using namespace llvm;

// What starts a member of a ZIP file, its entry in the directory, and the end.
static constexpr StringLiteral kMember = "PK\3\4", kEntry = "PK\1\2",
                               kEnd = "PK\5\6";

bool carina::isNpz(ArrayRef<uint8_t> file) {
  return toStringRef(file).starts_with(kMember);
}

/// Less than `size` bytes if the data is damaged. LLVM's wrapper cannot read a
/// stream without zlib's header.
static std::vector<uint8_t> inflateMember(ArrayRef<uint8_t> data,
                                          uint64_t size) {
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

Expected<StringMap<std::vector<uint8_t>>>
carina::readNpz(ArrayRef<uint8_t> file) {
  size_t end = toStringRef(file).rfind(kEnd);
  if (end == StringRef::npos)
    return makeError("the .npz archive is truncated");
  DataExtractor data(file, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  DataExtractor::Cursor cursor(end + 10);
  auto readAt = [&](uint64_t offset, unsigned bytes) {
    cursor.seek(offset);
    return data.getUnsigned(cursor, bytes);
  };

  StringMap<std::vector<uint8_t>> arrays;
  uint64_t count = readAt(end + 10, 2), entry = readAt(end + 16, 4);
  uint64_t total = 0, fullTotal = 0;
  bool isIntact = true;
  for (; count > 0 && cursor && isIntact; --count) {
    uint64_t method = readAt(entry + 10, 2), fullSize = readAt(entry + 24, 4);
    uint64_t checksum = readAt(entry + 16, 4), size = readAt(entry + 20, 4);
    uint64_t nameSize = readAt(entry + 28, 2), member = readAt(entry + 42, 4);
    StringRef name = data.getBytes(cursor, nameSize);
    entry += 46 + nameSize + readAt(entry + 30, 2) + readAt(entry + 32, 2);
    cursor.seek(member + 30 + readAt(member + 26, 2) + readAt(member + 28, 2));
    ArrayRef<uint8_t> bytes =
        arrayRefFromStringRef(data.getBytes(cursor, size));
    // Members that overlap could make a small file take any time.
    total += size;
    if (Error error = checkFileSize(fullTotal += method ? fullSize : 0))
      return joinErrors(cursor.takeError(), std::move(error));
    name.consume_back(".npy");
    arrays[name] =
        method == Z_DEFLATED ? inflateMember(bytes, fullSize) : bytes.vec();
    isIntact = total <= file.size() && llvm::crc32(arrays[name]) == checksum;
  }
  isIntact &= !errorToBool(cursor.takeError());
  if (!isIntact)
    return makeError("the .npz archive is damaged");
  return arrays;
}

std::vector<uint8_t>
carina::writeNpz(ArrayRef<std::pair<std::string, Tensor>> arrays) {
  std::string members, directory;
  raw_string_ostream memberStream(members), directoryStream(directory);
  support::endian::Writer member(memberStream, endianness::little),
      entry(directoryStream, endianness::little);
  constexpr uint16_t kVersion = 20, kFirstOfJanuary1980 = 0x21;
  for (const auto &[key, tensor] : arrays) {
    std::string name = key + ".npy";
    std::vector<uint8_t> bytes = writeNpy(tensor);
    auto offset = uint32_t(members.size()), size = uint32_t(bytes.size());
    memberStream << kMember;
    directoryStream << kEntry;
    entry.write(kVersion);
    for (support::endian::Writer *writer : {&member, &entry}) {
      writer->write<uint16_t>({kVersion, 0, 0, 0, kFirstOfJanuary1980});
      writer->write<uint32_t>({llvm::crc32(bytes), size, size});
      writer->write<uint16_t>({uint16_t(name.size()), 0});
    }
    memberStream << name << toStringRef(bytes);
    directoryStream.write_zeros(10);
    entry.write(offset);
    directoryStream << name;
  }
  auto count = uint16_t(arrays.size());
  auto start = uint32_t(members.size());
  memberStream << directory << kEnd;
  member.write<uint16_t>({0, 0, count, count});
  member.write<uint32_t>({uint32_t(directory.size()), start});
  member.write<uint16_t>(0);
  return arrayRefFromStringRef(members).vec();
}
