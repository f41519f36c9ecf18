//===- OpaqueTable.cpp - Copies a table of unknown type -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Without a schema, a number cannot be told from the distance to a vector. So
// no field is changed: the copy runs from the table to the end of the farthest
// thing that could be one of its vectors, and all distances stay right.
//
//===----------------------------------------------------------------------===//

#include "OpaqueTable.h"

#include "carina/Support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Endian.h"

using namespace carina;
using namespace llvm::support::endian;
using llvm::ArrayRef;

/// The size of an offset or of a vector's length.
static constexpr int64_t kWord = 4;
/// The size of the widest scalar.
static constexpr int64_t kWidest = 8;

/// How far a vector at `start` may reach; 0 if there cannot be one.
static int64_t findVectorEnd(ArrayRef<uint8_t> file, int64_t start,
                             ArrayRef<ArrayRef<uint8_t>> foreign) {
  if (start % kWord != 0 || start + kWord > std::ssize(file))
    return 0;
  const auto *next = llvm::partition_point(
      foreign, [&](auto part) { return part.end() <= &file[start]; });
  int64_t limit =
      (next == foreign.end() ? file.end() : next->begin()) - file.begin();
  int64_t length = read32le(&file[start]), first = start + kWord;
  if (first + length > limit)
    return 0;
  // An empty string still has its terminator.
  return std::min(first + length * kWidest + 1, limit);
}

llvm::Expected<flatbuffers::Offset<void>>
carina::copyOpaqueTable(flatbuffers::FlatBufferBuilder &builder,
                        ArrayRef<uint8_t> file, const void *table,
                        ArrayRef<ArrayRef<uint8_t>> foreign) {
  auto isInside = [&](int64_t start, int64_t size) {
    return start >= 0 && size >= kWord && start + size <= std::ssize(file);
  };
  auto refuse = [] { return makeError("an operator's options are damaged"); };
  int64_t start = static_cast<const uint8_t *>(table) - file.data();
  if (!isInside(start, kWord) || start % kWord != 0)
    return refuse();
  int64_t layout = start - static_cast<int32_t>(read32le(&file[start]));
  if (!isInside(layout, kWord))
    return refuse();
  int64_t layoutSize = read16le(&file[layout]);
  int64_t size = read16le(&file[layout + 2]);
  if (!isInside(layout, layoutSize) || layoutSize % 2 || !isInside(start, size))
    return refuse();

  int64_t end = start + size;
  for (int64_t entry = kWord; entry < layoutSize; entry += 2) {
    int64_t field = read16le(&file[layout + entry]);
    if (field >= size)
      return refuse();
    if (field == 0 || field % kWord != 0 || field + kWord > size)
      continue;
    int64_t target = start + field + read32le(&file[start + field]);
    if (target >= start + size)
      end = std::max(end, findVectorEnd(file, target, foreign));
  }

  // The layout goes in front, and the table keeps its alignment.
  std::vector<uint8_t> bytes = file.slice(layout, layoutSize);
  int64_t distance = llvm::alignTo(layoutSize, kWidest) + start % kWidest;
  bytes.resize(distance);
  llvm::append_range(bytes, file.slice(start, end - start));
  write32le(&bytes[distance], distance);
  bytes.resize(llvm::alignTo(bytes.size(), kWidest));
  builder.Align(kWidest);
  builder.PushBytes(bytes.data(), bytes.size());
  return flatbuffers::Offset<void>(builder.GetSize() - distance);
}
