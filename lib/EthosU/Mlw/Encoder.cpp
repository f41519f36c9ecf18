//===- Encoder.cpp - The MLW encoder --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The weights are cut into sections, each with its own alphabet, and a section
// into slices, each with its own Golomb-Rice parameters.
//
//===----------------------------------------------------------------------===//

#include "Alphabet.h"
#include "SliceWriter.h"
#include "Slicing.h"

#include "carina/EthosU/Kernel.h"
#include "carina/EthosU/WeightCodec.h"

#include "llvm/Support/Alignment.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::mlw;
using llvm::ArrayRef;

/// A section grows in steps, which lengthen as its weights prove to be alike.
static constexpr size_t kMinStep = 256, kMaxStep = 8192;

namespace {
/// A section's weights in terms of its alphabet.
struct Symbols {
  std::vector<uint16_t> indices;
  /// The zeros before the first index and after each. Empty without runs.
  std::vector<uint32_t> runs;
};
} // namespace

static Symbols translate(const Alphabet &alphabet, ArrayRef<int16_t> weights) {
  const Palette &palette = alphabet.palette;
  std::array<uint16_t, kNumCodes> indexOf;
  for (int code = 0; code < kNumCodes; ++code)
    indexOf[code] = palette.getDirectIndex(code);
  for (auto [index, code] : llvm::enumerate(palette.entries))
    indexOf[code] = index;

  Symbols symbols;
  symbols.indices.resize(weights.size());
  if (!alphabet.hasRuns) {
    llvm::transform(weights, symbols.indices.begin(),
                    [&](int16_t weight) { return indexOf[toCode(weight)]; });
    return symbols;
  }

  // Without a branch, since zeros are hard to predict.
  symbols.runs.resize(weights.size() + 1);
  size_t count = 0;
  uint32_t run = 0;
  for (int16_t weight : weights) {
    uint32_t isZero = weight == 0;
    symbols.indices[count] = indexOf[toCode(weight)];
    symbols.runs[count] = run;
    count += 1 - isZero;
    run = (run + 1) & -isZero;
  }
  if (count == 0) {
    // A slice cannot be empty, so the last zero stays a weight.
    count = 1;
    run = 0;
  }
  symbols.runs[count] = run;
  symbols.indices.resize(count);
  symbols.runs.resize(count + 1);
  return symbols;
}

static void writeSection(BitWriter &out, const Alphabet &alphabet,
                         ArrayRef<int16_t> weights) {
  Symbols symbols = translate(alphabet, weights);
  ArrayRef<uint16_t> indices = symbols.indices;
  ArrayRef<uint32_t> runs = symbols.runs;
  const Palette *newPalette = &alphabet.palette;
  for (const Slice &slice : planSlices(alphabet.palette, indices, runs)) {
    size_t numRuns = alphabet.hasRuns ? slice.length + bool(newPalette) : 0;
    writeSlice(out, slice.coding, std::exchange(newPalette, nullptr),
               indices.take_front(slice.length), runs.take_front(numRuns));
    indices = indices.drop_front(slice.length);
    runs = runs.drop_front(numRuns);
  }
}

/// Grows a section for as long as that is cheaper than starting another.
static void writeSections(BitWriter &out, ArrayRef<int16_t> weights) {
  ArrayRef<int16_t> section = weights.take_front(kMinStep);
  Statistics statistics(section);
  Alphabet alphabet = chooseAlphabet(statistics);
  while (section.end() != weights.end()) {
    ArrayRef<int16_t> step =
        ArrayRef(section.end(), weights.end())
            .take_front(std::min(section.size(), kMaxStep));
    Statistics ofStep(step);
    Alphabet apart = chooseAlphabet(ofStep);
    Alphabet together = chooseAlphabet(statistics += ofStep);
    if (together.bits <= alphabet.bits + apart.bits) {
      section = ArrayRef(section.begin(), step.end());
      alphabet = std::move(together);
      continue;
    }
    writeSection(out, alphabet, section);
    section = step;
    statistics = ofStep;
    alphabet = std::move(apart);
  }
  writeSection(out, alphabet, section);
}

std::vector<uint8_t> ethosu::encodeMlw(ArrayRef<int16_t> weights) {
  BitWriter out;
  if (!weights.empty())
    writeSections(out, weights);
  out.write(kEndOfStream, kRunModeBits);
  out.writeOnes(
      llvm::offsetToAlignment(out.getPosition(), llvm::Align(8 * kAlignment)));
  return out.getBytes();
}
