//===- SliceWriter.cpp - Writes the bits of a slice -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each field of the body is first written as a stream of its own. The rounds
// then take turns at those streams, a dozen numbers at a time.
//
//===----------------------------------------------------------------------===//

#include "SliceWriter.h"

#include "llvm/ADT/bit.h"

using namespace carina::ethosu;
using namespace carina::ethosu::mlw;
using llvm::ArrayRef;

namespace {
struct Fields {
  /// A bit for each slot, and a second one for each slot that is not 0.
  BitWriter nonZeroSlots, fullSlots;
  BitWriter indexRemainders, runQuotients, runRemainders;
};
} // namespace

static uint32_t getOnes(unsigned count) { return (1u << count) - 1; }

static void writeHeader(BitWriter &out, const SliceCoding &coding,
                        const Palette *palette, int64_t length) {
  out.write(coding.runRemainderBits.value_or(kNoRuns), kRunModeBits);
  out.write(length - 1, kLengthBits);
  out.write(coding.uncompressed ? kUncompressed : coding.indexRemainderBits,
            kIndexModeBits);
  out.write(coding.truncated, 1);
  out.write(palette != nullptr, 1);
  if (!palette)
    return;
  out.write(palette->directOffset, kDirectOffsetBits);
  out.write(std::max(0, palette->size() - 1), kPaletteSizeBits);
  out.write(palette->entryWidth - kMinEntryWidth, kEntryWidthBits);
  for (uint16_t entry : palette->entries)
    out.write(entry, palette->entryWidth);
}

static void splitIndices(Fields &fields, const SliceCoding &coding,
                         ArrayRef<uint16_t> indices) {
  unsigned width = coding.indexRemainderBits;
  fields.indexRemainders.writeEach(indices, [=](uint16_t index) {
    return BitField{index & getOnes(width), width};
  });
  if (coding.uncompressed)
    return;
  unsigned continues = !coding.truncated;
  fields.nonZeroSlots.writeEach(indices, [=](uint16_t index) {
    unsigned quotient = index >> width;
    return BitField{getOnes((quotient + 1) / 2), quotient / 2 * continues + 1};
  });
  fields.fullSlots.writeEach(indices, [=](uint16_t index) {
    unsigned quotient = index >> width;
    return BitField{getOnes(quotient / 2), (quotient + 1) / 2};
  });
}

static void splitRuns(Fields &fields, unsigned width, ArrayRef<uint32_t> runs) {
  for (uint32_t run : runs) {
    fields.runQuotients.writeOnes(run >> width);
    fields.runQuotients.write(0, 1);
    fields.runRemainders.write(run & getOnes(width), width);
  }
}

/// The slots after the last number are 0, which is what the readers give.
static void writeRounds(BitWriter &out, const SliceCoding &coding,
                        Fields &fields, Progress progress) {
  BitReader nonZeroSlots(fields.nonZeroSlots.getBytes());
  BitReader fullSlots(fields.fullSlots.getBytes());
  BitReader indexRemainders(fields.indexRemainders.getBytes());
  BitReader runQuotients(fields.runQuotients.getBytes());
  BitReader runRemainders(fields.runRemainders.getBytes());
  auto move = [&](BitReader &source, unsigned width) {
    uint32_t bits = source.read(width);
    out.write(bits, width);
    return llvm::popcount(bits);
  };

  Progress earlier = progress;
  for (bool more = true; more;) {
    Progress before = progress;
    bool wantsIndices = before.wantsIndices(), wantsRuns = before.wantsRuns();
    int numNonZero = 0;
    if (wantsIndices && !coding.uncompressed)
      numNonZero = move(nonZeroSlots, coding.getIndexSlots());
    if (wantsRuns) {
      int slots = coding.getRunSlots();
      progress.runs = std::min(progress.totalRuns,
                               before.runs + slots - move(runQuotients, slots));
    }
    if (wantsIndices) {
      int numFull = move(fullSlots, numNonZero);
      int done = coding.getIndexSlots() - (coding.truncated ? 0 : numFull);
      progress.indices = std::min(progress.totalIndices, before.indices + done);
    }
    out.copy(indexRemainders,
             (before.indices - earlier.indices) * coding.indexRemainderBits);
    if (coding.runRemainderBits)
      out.copy(runRemainders,
               (before.runs - earlier.runs) * *coding.runRemainderBits);
    earlier = before;
    more = wantsIndices || wantsRuns;
  }
}

void mlw::writeSlice(BitWriter &out, const SliceCoding &coding,
                     const Palette *newPalette, ArrayRef<uint16_t> indices,
                     ArrayRef<uint32_t> runs) {
  writeHeader(out, coding, newPalette, indices.size());
  Fields fields;
  splitIndices(fields, coding, indices);
  if (coding.runRemainderBits)
    splitRuns(fields, *coding.runRemainderBits, runs);
  writeRounds(out, coding, fields, {std::ssize(indices), std::ssize(runs)});
}
