//===- U85Stream.h - Streams of the U85, written by hand --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_UNIT_SIMULATOR_U85STREAM_H
#define CARINA_TEST_UNIT_SIMULATOR_U85STREAM_H

#include "HandWritten.h"
#include "carina/EthosU/Accelerator.h"
#include "carina/EthosU/SystemChoice.h"
#include "carina/EthosU/U85/Registers.h"
#include "carina/EthosU/U85/Variant.h"
#include "carina/EthosU/WeightCodec.h"

namespace carina::test::u85 {

namespace hardware = ethosu::u85;
using enum hardware::Opcode;
using namespace hardware::fields;
using hardware::Storage;
using Writes = std::initializer_list<std::pair<hardware::Opcode, int64_t>>;

/// The constants: 16 unit scales, a table that negates, and weights of 1.
constexpr int64_t kScales = 0, kTable = 256, kWeights = 512;
/// Values of the PRECISION registers, for signed maps.
constexpr int64_t kGlobal = kSigned.put(1) | kGlobalScale.put(1),
                  kBricks = kLayout.put(1),
                  kChained = kStorage.put(Storage::Chain),
                  kNowhere = kStorage.put(Storage::None);
/// Of ACC_FORMAT.
constexpr int64_t k2x2 = kMicroBlock.put(3), kKeep = kNoOutput.put(1),
                  kKept = kAccumulatorSource.put(1),
                  kFromIfm2 = kAccumulatorSource.put(2);
/// Parameters of POOL and ELEMENTWISE.
constexpr int64_t kAverage = 1, kReduceSum = 2, kSum = 3, kNone = 4,
                  kArgmaxX = 6, kArgmaxY = 7;
constexpr int64_t kMul = 0, kAdd = 1, kShl = 9, kDiv = 11;

/// Each operation is legal as it comes on 512 MACs, and takes register writes
/// that change it. Its blocks are two rows high, so it has four.
class Stream : public HandWritten {
public:
  explicit Stream(int64_t macs = 512) {
    for (const hardware::Variant &variant : hardware::Variant::all())
      if (variant.macs == macs)
        model.accelerator =
            ethosu::Accelerator::fromConfigWord(variant.getConfigWord());
    model.arenaBytes = 4 * kMapBytes;
    constants.resize(4096);
    for (int channel = 0; channel < 16; ++channel)
      constants[kScales + 10 * channel + 4] = 1;
    for (int entry = 0; entry < 256; ++entry)
      constants[kTable + entry] = 128 - entry;
    // Each decoder's 8 output channels take 64 input channels, of which 16
    // exist.
    std::vector<int16_t> weights(512);
    std::fill_n(weights.begin(), 128, 1);
    setWeights(ethosu::encodeMlw(weights));
  }

  /// With the default memories.
  ethosu::System getSystem(llvm::StringRef memoryMode) const {
    return cantFail(ethosu::SystemChoice{.memoryMode = memoryMode}.resolve(
        *model.accelerator));
  }

  /// Both decoders read the same bytes.
  Stream &setWeights(llvm::ArrayRef<uint8_t> bytes) {
    llvm::copy(bytes, constants.begin() + kWeights);
    weightBytes = bytes.size();
    return *this;
  }

  Stream &set(Writes writes) {
    for (auto [opcode, value] : writes)
      append(llvm::to_underlying(opcode), value);
    return *this;
  }

  /// With a 1x1 kernel.
  Stream &pool(int64_t mode, int64_t from, int64_t to, Writes changes = {}) {
    return prepare(from, to).set(changes).set({{Pool, mode}});
  }
  Stream &copy(int64_t from, int64_t to, Writes changes = {}) {
    return pool(kSum, from, to, changes);
  }
  Stream &conv(int64_t from, int64_t to, Writes changes = {}) {
    prepare(from, to).set({{OfmPrecision, 1},
                           {WeightRegion, 0},
                           {WeightBase, kWeights},
                           {WeightLength, weightBytes},
                           {Weight1Base, kWeights},
                           {Weight1Length, weightBytes}});
    return set(changes).set({{Conv, 0}});
  }
  /// Multiplies the first row of a map by its own transpose.
  Stream &matmul(int64_t from, int64_t to, Writes changes = {}) {
    return prepare(from, to)
        .set({{OfmHeightM1, 0}, {OfmDepthM1, 7}})
        .set(changes)
        .set({{Conv, 1}});
  }
  /// IFM2 is the same map as the IFM.
  Stream &elementwise(int64_t mode, int64_t from, int64_t to,
                      Writes changes = {}) {
    return prepare(from, to).set(changes).set({{Elementwise, mode}});
  }
  /// Takes the nearest pixel, at a ratio of 1.
  Stream &resize(int64_t from, int64_t to, Writes changes = {}) {
    prepare(from, to).set({{KernelHeightM1, 7},
                           {KernelWidthM1, 7},
                           {OfmBlkHeightM1, 0},
                           {OfmScale, 16LL << 32 | 1},
                           {ResizeXScaleNM1, 0},
                           {ResizeYScaleNM1, 0},
                           {ResizeXOffset, 0},
                           {ResizeYOffset, 0},
                           {ResizeXStep, 0x71LL << 32},
                           {ResizeYStep, 1LL << 32}});
    return set(changes).set({{Resize, 2}});
  }
  /// The first member of a chain, a copy.
  Stream &beginChain(int64_t from, Writes changes = {}) {
    return prepare(from, 0)
        .set({{OfmPrecision, kGlobal | kChained}, {OfmRegion, 0}})
        .set(changes)
        .set({{Pool, kSum}});
  }
  /// Adds a map to chaining buffer 0.
  Stream &addToChain(int64_t from, int64_t to, Writes changes = {}) {
    return prepare(from, to)
        .set({{IfmPrecision, 1 | kChained}, {IfmRegion, 0}})
        .set(changes)
        .set({{Elementwise, kAdd}});
  }

  /// Moves a map within the arena.
  Stream &dma(int64_t from, int64_t to, Writes changes = {}) {
    set({{Dma0SrcRegion, 1},
         {Dma0Src, from},
         {Dma0DstRegion, 1},
         {Dma0Dst, to},
         {Dma0Len, kMapBytes}});
    return set(changes).set({{DmaStart, 0}});
  }
  /// Copies one of four rows of 16 bytes. Its index is the input's first word.
  Stream &gather(int64_t from, int64_t to, Writes changes = {}) {
    set({{Dma0SrcRegion, 1 | kDmaIndexed.put(1)},
         {Dma0Src, from},
         {Dma0DstRegion, 1},
         {Dma0Dst, to},
         {Dma0Len, 16},
         {Dma0SrcStride0, 16},
         {Dma0DstStride0, 16},
         {Dma0IdxRegion, 1},
         {Dma0Idx, kA},
         {Dma0IdxMax, 3}});
    return set(changes).set({{DmaStart, 0}});
  }
  Stream &loadTable(int64_t bytes = 256) {
    return dma(kTable, 0,
               {{Dma0SrcRegion, 0}, {Dma0DstRegion, 0x103}, {Dma0Len, bytes}});
  }

private:
  Stream &prepare(int64_t from, int64_t to) {
    return set({{IfmRegion, 1},
                {IfmBase0, from},
                {IfmPrecision, 1},
                {IfmZeroPoint, 0},
                {IfmWidth0M1, 7},
                {IfmHeight0M1, 7},
                {IfmDepthM1, 15},
                {IfmStrideY, 128},
                {IfmStrideX, 16},
                {IfmStrideC, 128},
                {IfmBroadcast, 0},
                {IfmScale, 1}})
        .set({{Ifm2Region, 1},
              {Ifm2Base0, from},
              {Ifm2Precision, 1},
              {Ifm2ZeroPoint, 0},
              {Ifm2Width0M1, 7},
              {Ifm2Height0M1, 7},
              {Ifm2StrideY, 128},
              {Ifm2StrideX, 16},
              {Ifm2Broadcast, 0},
              {Ifm2Scale, 1}})
        .set({{OfmRegion, 1},
              {OfmBase0, to},
              {OfmPrecision, kGlobal},
              {OfmZeroPoint, 0},
              {OfmWidth0M1, 15},
              {OfmHeight0M1, 15},
              {OfmStrideY, 128},
              {OfmStrideX, 16},
              {OfmStrideC, 128},
              {OfmScale, 1},
              {OfmHeightM1, 7},
              {OfmWidthM1, 7},
              {OfmDepthM1, 15}})
        .set({{KernelHeightM1, 0},
              {KernelWidthM1, 0},
              {KernelStride, 0},
              {IfmUpscale, 0},
              {IfmPadTop, 0},
              {IfmPadBottom, 0},
              {IfmPadLeft, 0},
              {IfmPadRight, 0},
              {WeightFormat, 0}})
        .set({{ScaleRegion, 0},
              {ScaleBase, kScales},
              {ScaleLength, 160},
              {AccFormat, k2x2},
              {Blockdep, 0},
              {Activation, 0},
              {ActivationMin, -128},
              {ActivationMax, 127},
              {OfmBlkHeightM1, 1},
              {OfmBlkWidthM1, 7},
              {OfmBlkDepthM1, 15}});
  }

  int64_t weightBytes = 0;
};

} // namespace carina::test::u85

#endif // CARINA_TEST_UNIT_SIMULATOR_U85STREAM_H
