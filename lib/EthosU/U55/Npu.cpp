//===- Npu.cpp - The facts about the Ethos-U55 and U65 --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Npu.h"

#include "Geometry.h"

#include <deque>

using namespace carina::ethosu;
using namespace carina::ethosu::u55;

static Limits getLimits() {
  Limits limits;
  limits.convHeight.most = 64;
  limits.convArea.most = 4096;
  limits.convHeight.scope = limits.convArea.scope =
      "One convolution of the hardware. A larger kernel takes several";
  limits.weightSum.most = int64_t(127) * 65536;
  limits.bias.most = (int64_t(1) << 39) - 1;
  limits.poolHeight.most = 256;
  limits.poolArea.most = 65536;
  limits.poolArea.scope = "Pools";
  limits.paddedAverage.most = 8;
  limits.padding.most = 127;
  limits.stride.most = 3;
  limits.convDilation.most = 2;
  return limits;
}

static std::vector<NativeOperation> getOperations() {
  using enum KernelKind;
  using enum Widths;
  return {{Conv, Narrow},
          {Depthwise, Narrow},
          {MaxPool, Narrow},
          {AveragePool, Narrow},
          {.kind = ReduceSum, .readsBricks = false},
          {Mul},
          {Add},
          {Sub},
          {Min},
          {Max},
          {LeakyRelu},
          {Abs},
          {Clz, Wide, Wide},
          {Shr, Wide},
          {Shl, Wide, Wide}};
}

static constexpr FusionRules kFusion = {
    // The register has 16 bits, but Vela takes them as signed.
    .maxOperandFactor = INT16_MAX,
    // Sources disagree on which factor belongs to which operand after a swap.
    .swapsOperandFactors = false,
    .scalesWideElements = false,
    .scalesEveryPool = false,
    // Nothing shows that these two work.
    .poolsWriteWideElements = false,
    .takesUnsigned16 = false,
    .scalesBothOperands = false,
    .interpolatesToWideElements = false};

static Description describe(const Variant &variant) {
  constexpr uint32_t kArchitecture106 = 0x10066001;
  bool isU65 = variant.product == Product::U65;
  return {
      .name = variant.name,
      .product = isU65 ? "Ethos_U65" : "Ethos_U55",
      .defaultSystemConfig =
          isU65 ? "Ethos_U65_Client_Server" : "Ethos_U55_High_End_Embedded",
      .defaultMemoryMode = isU65 ? "Dedicated_Sram_384KB" : "Shared_Sram",
      .macs = variant.macs,
      .inputLanes = kInputGroup,
      .outputLanes = variant.microBlock.depth * variant.cores,
      .limits = getLimits(),
      .operations = getOperations(),
      .hasSigmoids = true,
      .copiesFastestAsMaximum = true,
      .fusion = kFusion,
      .weightFormat = {.weightStreams = variant.cores,
                       .scaleStreams = variant.cores,
                       .scaleRecordBytes = kScaleRecordBytes},
      .tables = {.name = "SHRAM",
                 .bytes = kTableBanks * kBankBytes,
                 .slotBytes = kTableSlotBytes,
                 .isShared = variant.sharesTableBanks()},
      .kernelQueue = {.depth = kMaxUnfinishedKernels, .maxWait = 3},
      .transferQueue = {.depth = variant.getMaxUnfinishedDmas(), .maxWait = 1},
      .maxBlockDependency = kMaxBlockDependency,
      .driver = {.configWord = variant.getConfigWord(),
                 .idWord = kArchitecture106,
                 .mayOwnFastMemory = isU65}};
}

Npu::Npu(const Variant &variant)
    : Accelerator(describe(variant)), variant(variant) {}

void u55::appendAccelerators(std::vector<const Accelerator *> &list) {
  static const std::deque<Npu> npus(Variant::all().begin(),
                                    Variant::all().end());
  for (const Npu &npu : npus)
    list.push_back(&npu);
}
