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

class BitWriter {
public:
  /// Appends up to 32 bits. `value` must have no others set.
  void write(uint32_t value, unsigned width) {
    pending |= uint64_t{value} << pendingBits;
    pendingBits += width;
    if (pendingBits >= 32) {
      flushWord();
      pendingBits -= 32;
    }
  }
  void writeOnes(int64_t count) {
    for (; count >= 32; count -= 32)
      write(~0u, 32);
    write((1u << count) - 1, count);
  }
  void copy(BitReader &source, int64_t count) {
    for (; count >= 32; count -= 32)
      write(source.read(32), 32);
    write(source.read(count), count);
  }
  int64_t getPosition() const { return bytes.size() * 8 + pendingBits; }

  /// Ends the stream with zeros up to a whole word, and returns it.
  llvm::ArrayRef<uint8_t> finish() {
    if (std::exchange(pendingBits, 0))
      flushWord();
    return bytes;
  }

private:
  void flushWord() {
    bytes.resize_for_overwrite(bytes.size() + 4);
    llvm::support::endian::write32le(bytes.end() - 4, pending);
    pending >>= 32;
  }

  llvm::SmallVector<uint8_t, 512> bytes;
  uint64_t pending = 0;
  unsigned pendingBits = 0;
};

} // namespace carina::ethosu::mlw

#endif // CARINA_LIB_ETHOSU_MLW_BITSTREAM_H
