//===- BitStream.h - Fields of bits, lowest bit first -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_MLW_BITSTREAM_H
#define CARINA_LIB_ETHOSU_MLW_BITSTREAM_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Endian.h"

#include <cstdint>

namespace carina::ethosu::mlw {

/// Beyond the end it reads zeros.
class BitReader {
public:
  explicit BitReader(llvm::ArrayRef<uint8_t> bytes) : bytes(bytes) {}

  /// Takes up to 32 bits.
  uint32_t read(unsigned width) {
    uint64_t window = load(position / 8) >> position % 8;
    position += width;
    return window & ((uint64_t{1} << width) - 1);
  }
  int64_t getPosition() const { return position; }
  /// Negative once the reader has passed the end.
  int64_t getBitsLeft() const { return bytes.size() * 8 - position; }

private:
  uint64_t load(size_t offset) const {
    if (offset + 8 <= bytes.size())
      return llvm::support::endian::read64le(bytes.data() + offset);
    uint64_t window = 0;
    for (size_t i = offset; i < bytes.size(); ++i)
      window |= uint64_t{bytes[i]} << 8 * (i - offset);
    return window;
  }

  llvm::ArrayRef<uint8_t> bytes;
  size_t position = 0;
};

/// Up to 32 bits. `value` has no others set.
struct BitField {
  uint32_t value;
  unsigned width;
};

class BitWriter {
public:
  void write(uint32_t value, unsigned width) {
    reserve(1);
    tail.append(bytes.data(), {value, width});
  }
  /// Writes the `BitField` that `getField` makes of each item.
  template <typename T, typename Function>
  void writeEach(llvm::ArrayRef<T> items, Function getField) {
    reserve(items.size());
    // Copies, which the stores cannot alias.
    Tail localTail = tail;
    uint8_t *data = bytes.data();
    for (T item : items)
      localTail.append(data, getField(item));
    tail = localTail;
  }
  void writeOnes(int64_t count) {
    for (; count >= 32; count -= 32)
      write(~0u, 32);
    write((1u << count) - 1, count);
  }
  void copy(BitReader &source, int64_t count) {
    for (; count > 32; count -= 32)
      write(source.read(32), 32);
    write(source.read(count), count);
  }
  int64_t getPosition() const { return tail.offset * 8 + tail.numBits; }

  /// The stream, with zeros up to a whole byte.
  llvm::ArrayRef<uint8_t> getBytes() const {
    return {bytes.data(), tail.offset + (tail.numBits != 0)};
  }

private:
  /// The last byte, which is not yet full.
  struct Tail {
    /// Stores a whole word every time, which is faster than a branch.
    void append(uint8_t *data, BitField field) {
      bits |= uint64_t{field.value} << numBits;
      numBits += field.width;
      llvm::support::endian::write64le(data + offset, bits);
      offset += numBits / 8;
      bits >>= numBits & ~7u;
      numBits %= 8;
    }

    size_t offset = 0;
    uint64_t bits = 0;
    unsigned numBits = 0;
  };

  void reserve(size_t numFields) {
    size_t needed = tail.offset + 4 * numFields + sizeof(uint64_t);
    if (LLVM_UNLIKELY(needed > bytes.size()))
      bytes.resize_for_overwrite(std::max(needed, 2 * bytes.capacity()));
  }

  llvm::SmallVector<uint8_t, 0> bytes;
  Tail tail;
};

} // namespace carina::ethosu::mlw

#endif // CARINA_LIB_ETHOSU_MLW_BITSTREAM_H
