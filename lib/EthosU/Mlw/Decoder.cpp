//===- Decoder.cpp - A strict MLW decoder ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "BitStream.h"
#include "Format.h"

#include "carina/EthosU/Kernel.h"
#include "carina/EthosU/WeightCodec.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/bit.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::mlw;
using llvm::Error;

namespace {

/// Golomb-Rice numbers whose quotients arrive a round before their remainders.
struct Numbers {
  /// Whole numbers, then quotients alone, then the quotient in progress.
  std::vector<int64_t> values;
  int64_t withRemainder = 0;

  void reset(int64_t count) {
    constexpr int64_t kSpareSlots = 13;
    values.assign(count + kSpareSlots, 0);
    withRemainder = 0;
  }
  void readRemainders(BitReader &source, int64_t end, unsigned width) {
    BitReader bits = source;
    for (int64_t i = withRemainder; i < end; ++i)
      values[i] = values[i] << width | bits.read(width);
    source = bits;
    withRemainder = end;
  }
  /// Whether the slots after the first `count` numbers were left empty.
  bool endsAt(int64_t count) const {
    return llvm::all_of(llvm::drop_begin(values, count),
                        [](int64_t value) { return value == 0; });
  }
};

class Decoder {
public:
  Decoder(llvm::ArrayRef<uint8_t> stream, int64_t maxWeights)
      : bits(stream), maxWeights(maxWeights) {}

  llvm::Expected<std::vector<int16_t>> decode();

private:
  Error readSlice(uint32_t runMode);
  Error readHeader(uint32_t runMode);
  void readPalette();
  Error readBody();
  void readIndexQuotients(uint32_t nonZeroSlots);
  void readRunQuotients();
  Error checkIndices();
  Error appendWeights();
  Error checkPadding();

  BitReader bits;
  int64_t maxWeights;
  std::vector<int16_t> weights;

  std::optional<Palette> palette;
  SliceCoding coding;
  Progress progress;
  Numbers indices, runs;
};

} // namespace

llvm::Expected<std::vector<int16_t>> Decoder::decode() {
  for (int64_t slice = 0;; ++slice) {
    int64_t start = bits.getPosition();
    if (bits.getBitsLeft() < kRunModeBits)
      return makeError("the weight stream has no end marker");
    uint32_t runMode = bits.read(kRunModeBits);
    if (runMode == kEndOfStream)
      break;
    if (Error error = readSlice(runMode))
      return makeError("slice {0} of the weight stream, at bit {1}: {2}", slice,
                       start, toString(std::move(error)));
  }
  if (Error error = checkPadding())
    return error;
  return std::move(weights);
}

Error Decoder::readSlice(uint32_t runMode) {
  if (Error error = readHeader(runMode))
    return error;
  if (Error error = readBody())
    return error;
  if (Error error = checkIndices())
    return error;
  return appendWeights();
}

Error Decoder::readHeader(uint32_t runMode) {
  bool hasRuns = runMode != kNoRuns;
  if (hasRuns && runMode > kMaxRunRemainderBits)
    return makeError("ZDIV {0} is not defined", runMode);
  int64_t length = bits.read(kLengthBits) + 1;
  if (length > kMaxSliceLength)
    return makeError("it codes {0} weights, but the limit is {1}", length,
                     kMaxSliceLength);
  uint32_t indexMode = bits.read(kIndexModeBits);
  if (indexMode != kUncompressed && indexMode > kMaxIndexRemainderBits)
    return makeError("WDIV {0} is not defined", indexMode);
  coding.truncated = bits.read(1);

  bool hasPalette = bits.read(1);
  if (hasPalette)
    readPalette();
  else if (!palette)
    return makeError("the first slice must set a palette");
  else if (hasRuns != coding.runRemainderBits.has_value())
    return makeError("turning zero runs on or off needs a new palette");

  coding.uncompressed = indexMode == kUncompressed;
  coding.indexRemainderBits =
      coding.uncompressed ? palette->getUncompressedBits() : indexMode;
  coding.runRemainderBits = hasRuns ? std::optional(runMode) : std::nullopt;
  progress = {length, hasRuns ? length + hasPalette : 0};
  return Error::success();
}

void Decoder::readPalette() {
  palette = Palette();
  palette->directOffset = bits.read(kDirectOffsetBits);
  uint32_t sizeField = bits.read(kPaletteSizeBits);
  palette->entryWidth = bits.read(kEntryWidthBits) + kMinEntryWidth;
  palette->entries.resize(sizeField ? sizeField + 1 : 0);
  for (uint16_t &entry : palette->entries)
    entry = bits.read(palette->entryWidth);
}

Error Decoder::readBody() {
  indices.reset(progress.totalIndices);
  runs.reset(progress.totalRuns);
  for (bool more = true; more;) {
    Progress before = progress;
    uint32_t nonZeroSlots = 0;
    if (before.wantsIndices() && !coding.uncompressed)
      nonZeroSlots = bits.read(coding.getIndexSlots());
    if (before.wantsRuns())
      readRunQuotients();
    if (before.wantsIndices())
      readIndexQuotients(nonZeroSlots);
    indices.readRemainders(bits, before.indices, coding.indexRemainderBits);
    runs.readRemainders(bits, before.runs, coding.runRemainderBits.value_or(0));
    if (bits.getBitsLeft() < 0)
      return makeError("the stream ends inside it");
    more = before.wantsIndices() || before.wantsRuns();
  }
  if (!indices.endsAt(progress.totalIndices) ||
      !runs.endsAt(progress.totalRuns))
    return makeError("bits are set in the slots after its last weight");
  return Error::success();
}

void Decoder::readIndexQuotients(uint32_t nonZeroSlots) {
  uint32_t fullSlots = bits.read(llvm::popcount(nonZeroSlots));
  uint32_t fullContinues = !coding.truncated;
  int64_t count = progress.indices;
  int64_t quotient = indices.values[count];
  for (int slot = coding.getIndexSlots(); slot > 0; --slot) {
    uint32_t nonZero = nonZeroSlots & 1, full = fullSlots & nonZero;
    nonZeroSlots >>= 1;
    fullSlots >>= nonZero;
    quotient += nonZero + full;
    indices.values[count] = quotient;
    int64_t continues = full & fullContinues;
    quotient &= -continues;
    count += 1 - continues;
  }
  progress.indices = std::min(count, progress.totalIndices);
}

void Decoder::readRunQuotients() {
  uint32_t unary = bits.read(coding.getRunSlots());
  int64_t count = progress.runs;
  for (int slot = coding.getRunSlots(); slot > 0; --slot, unary >>= 1) {
    runs.values[count] += unary & 1;
    count += ~unary & 1;
  }
  progress.runs = std::min(count, progress.totalRuns);
}

Error Decoder::checkIndices() {
  int64_t index = *llvm::max_element(indices.values);
  if (index >> coding.indexRemainderBits > kMaxQuotient)
    return makeError("a quotient is {0}, but the limit is {1}",
                     index >> coding.indexRemainderBits, kMaxQuotient);
  if (index > kMaxIndex)
    return makeError("an index is {0}, but the limit is {1}", index, kMaxIndex);
  if (coding.uncompressed && palette->size() && index >= palette->size())
    return makeError("uncompressed index {0} is outside the palette of {1}",
                     index, palette->size());
  if (palette->getCode(index) >= kNumCodes)
    return makeError("weight {0} is outside -{1} to {1}",
                     toWeight(palette->getCode(index)), kMaxWeight);
  return Error::success();
}

Error Decoder::appendWeights() {
  int64_t position = weights.size();
  int64_t end = position + progress.totalIndices + llvm::sum_of(runs.values);
  if (end > maxWeights)
    return makeError("it ends at weight {0}, but only {1} are expected", end,
                     maxWeights);
  weights.resize(end);

  const int64_t *run = runs.values.data();
  if (progress.totalRuns > progress.totalIndices)
    position += *run++;
  for (int64_t i = 0; i < progress.totalIndices; ++i) {
    weights[position++] = toWeight(palette->getCode(indices.values[i]));
    if (progress.totalRuns)
      position += *run++;
  }
  return Error::success();
}

Error Decoder::checkPadding() {
  while (bits.getBitsLeft() > 0)
    if (!bits.read(1))
      return makeError("bit {0} of the weight stream follows the end marker, "
                       "but is not 1",
                       bits.getPosition() - 1);
  return Error::success();
}

llvm::Expected<std::vector<int16_t>>
ethosu::decodeMlw(llvm::ArrayRef<uint8_t> stream, int64_t maxWeights) {
  if (stream.size() % kAlignment)
    return makeError("the weight stream has {0} bytes, not a multiple of {1}",
                     stream.size(), kAlignment);
  return Decoder(stream, maxWeights).decode();
}
