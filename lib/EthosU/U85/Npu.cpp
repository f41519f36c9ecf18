//===- Npu.cpp - The facts about the Ethos-U85 ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Npu.h"

#include "../Common/Pieces.h"

#include <cmath>
#include <deque>

using namespace carina::ethosu;
using namespace carina::ethosu::u85;

static Limits getLimits() {
  Limits limits;
  limits.convHeight.most = 64;
  limits.convArea.most = 4096;
  limits.convHeight.scope = limits.convArea.scope =
      "One convolution of the hardware. A larger kernel takes several";
  limits.weightSum.most = int64_t(127) * 65536;
  limits.bias.most = llvm::maxIntN(48);
  limits.poolHeight.most = 256;
  limits.poolArea.most = 65536;
  limits.poolArea.scope = "Pools";
  limits.paddedAverage.most = 8;
  limits.padding.most = 127;
  limits.stride.most = 3;
  limits.convDilation.most = 2;
  limits.resizeUnit.most = 2048;
  limits.resizeStride.most = 15;
  limits.transferRows.most = UINT16_MAX;
  return limits;
}

static std::vector<NativeOperation> getOperations() {
  using enum KernelKind;
  using enum Widths;
  std::vector<NativeOperation> operations{
      {Conv, Narrow},
      {Depthwise, Narrow},
      {MatMul, Narrow},
      {AveragePool, Narrow},
      {.kind = ReduceSum, .readsBricks = false},
      {ArgMax, Narrow, Wide},
      {Bilinear, Narrow},
      {Nearest, Narrow},
      {Clz, Wide, Wide},
      {Shl, Wide, Wide},
      {Lsr, Wide, Wide},
      {Div, Wide},
      {.kind = Reverse, .inputs = Narrow, .writesBricks = false},
      {.kind = Gather, .readsBricks = false, .writesBricks = false},
      {.kind = Scatter, .readsBricks = false, .writesBricks = false}};
  for (KernelKind kind :
       {MaxPool, MinPool, Transpose, Mul, Add, Sub, Min, Max, LeakyRelu, Abs,
        Shr, Asr, NotEqual, GreaterEqual, Greater, And, Or, Xor, AndNot})
    operations.push_back({kind});
  return operations;
}

static constexpr FusionRules kFusion = {.maxOperandFactor = INT16_MAX,
                                        .scalesEveryPool = false,
                                        .takesUnsigned16 = false,
                                        .scalesWideProducts = false,
                                        .takesZeroPoints16 = false,
                                        .maxMultiplier = INT32_MAX,
                                        .maxWideMultiplier = INT16_MAX};

/// Both functions interpolate half of tanh(step / 48), in 16 fraction bits.
/// Each point is moved so as to halve the error up to the next.
static std::vector<int16_t> makeSigmoidTable(Sigmoid kind) {
  constexpr int kLastPoint = 255;
  auto getLevel = [](int step) {
    auto curve = [](double at) { return 32768 * std::tanh(at / 48); };
    int at = std::abs(step);
    double error = curve(at + 0.5) - (curve(at) + curve(at + 1)) / 2;
    auto level =
        at >= kLastPoint ? INT16_MAX : int(std::lround(curve(at) + error / 2));
    return step < 0 ? -level : level;
  };
  std::vector<int16_t> pairs;
  for (int step = -kLastPoint - 1; step <= kLastPoint; ++step) {
    pairs.push_back(int16_t(getLevel(step)));
    pairs.push_back(int16_t(getLevel(step + 1) - getLevel(step)));
  }
  if (kind == Sigmoid::Logistic)
    pairs[1] = 1;
  return pairs;
}

static Description describe(const Variant &variant) {
  constexpr uint32_t kArchitecture200 = 0x20007000;
  static const std::vector<int16_t> logistic =
                                        makeSigmoidTable(Sigmoid::Logistic),
                                    tanh = makeSigmoidTable(Sigmoid::Tanh);
  return {.name = variant.name,
          .product = "Ethos_U85",
          .defaultSystemConfig = "Ethos_U85_SYS_DRAM_Mid",
          .defaultMemoryMode = "Dedicated_Sram_384KB",
          .macs = variant.macs,
          .inputLanes = kInputGroup,
          .outputLanes = variant.macs <= 256 ? 8 : 16,
          .limits = getLimits(),
          .operations = getOperations(),
          .hasSigmoids = true,
          .sigmoidTables = {logistic, tanh},
          .hasChains = true,
          .hasWideScalars = true,
          .wrapsWideResults = true,
          .turnsColumns = true,
          .fusion = kFusion,
          .weightFormat = {.weightStreams = variant.weightDecoders,
                           .scaleRecordBytes = kScaleRecordBytes,
                           .followsStride = true},
          .tables = {.bytes = kTableMemoryBytes, .slotBytes = 256},
          .kernelQueue = {.depth = kMaxUnfinishedKernels,
                          .maxWait = kMaxUnfinishedKernels - 1},
          .transferQueue = {.depth = kMaxUnfinishedDmas,
                            .maxWait = kMaxUnfinishedDmas - 1},
          .maxBlockDependency = kMaxBlockDependency,
          .driver = {.configWord = variant.getConfigWord(),
                     .idWord = kArchitecture200,
                     .mayOwnFastMemory = true}};
}

Npu::Npu(const Variant &variant)
    : Accelerator(describe(variant)), variant(variant) {}

void u85::appendAccelerators(std::vector<const Accelerator *> &list) {
  static const std::deque<Npu> npus(Variant::all().begin(),
                                    Variant::all().end());
  for (const Npu &npu : npus)
    list.push_back(&npu);
}
