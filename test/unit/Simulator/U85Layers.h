//===- U85Layers.h - Random layers and chains for the U85 -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_UNIT_SIMULATOR_U85LAYERS_H
#define CARINA_TEST_UNIT_SIMULATOR_U85LAYERS_H

#include "Layers.h"

#include <numeric>

namespace carina::test {

/// Adds the U85's own operations, its weight codings and chains.
class U85LayerSource : public LayerSource {
public:
  using LayerSource::LayerSource;

private:
  void chooseSystem(Layer &layer) override {
    layer.accelerator = Accelerator::fromName(pick<const char *>(
        {"ethos-u85-128", "ethos-u85-256", "ethos-u85-256", "ethos-u85-512",
         "ethos-u85-1024", "ethos-u85-1024", "ethos-u85-2048"}));
    llvm::StringRef name = pick<const char *>(
        {"DRAM_Mid", "DRAM_Mid", "DRAM_Mid", "DRAM_Mid", "DRAM_Low",
         "DRAM_High", "Flash_Low", "Flash_High"});
    layer.system = cantFail(
        resolveSystem(*layer.accelerator, ("Ethos_U85_SYS_" + name).str(),
                      name.starts_with("DRAM") && oneIn(2) ? "Dedicated_Sram"
                                                           : "Shared_Sram"));
  }

  void chooseKernel(Kernel &kernel) override {
    LayerSource::chooseKernel(kernel);
    kernel.upscale = Upscale::None;
    if (kernel.kind == KernelKind::Conv)
      kernel.traversal = makeTraversal(isPartKernel(kernel.traversal) &&
                                           kernel.y.taps * kernel.x.taps > 1,
                                       oneIn(3), oneIn(6));
    if (kernel.kind == KernelKind::Conv && oneIn(4))
      chooseOwnOperation(kernel);
    if (!isResize(kernel.kind) && kernel.kind != KernelKind::Transpose &&
        oneIn(4))
      addLinks(kernel);
  }

  void chooseOwnOperation(Kernel &kernel) {
    using enum KernelKind;
    kernel.kind = pick<KernelKind>({MatMul, MatMul, Transpose, Bilinear});
    kernel.traversal = Traversal::DepthFirst;
    kernel.y = kernel.x = {};
    if (kernel.kind == MatMul) {
      kernel.ofm.height = 1;
      kernel.ifm2 = {1, kernel.ofm.depth, kernel.ifmDepth};
      kernel.ifm2Format = chooseFormat(kernel.ifmFormat.bits, kernel.ifmDepth);
      return;
    }
    kernel.ifmDepth =
        kernel.kind == Transpose ? kernel.ofm.width : kernel.ofm.depth;
    kernel.ifmFormat = chooseFormat(kernel.ifmFormat.bits, kernel.ifmDepth);
    if (kernel.kind == Bilinear)
      kernel.y = kernel.x = {.taps = 2, .unit = pick({2, 2, 4, 8})};
  }

  void addLinks(Kernel &kernel) {
    kernel.linkCount = pick({1, 1, 1, 2, 3});
    int64_t bits = kernel.ofmFormat.bits;
    for (int64_t index = 0; index < kernel.linkCount; ++index) {
      kernel.links[index] = {KernelKind::Mul, uint8_t(bits), uint8_t(bits)};
      if (kernel.countMaps() < kMaxChainMaps && oneIn(2)) {
        bool isSecond = kernel.countMaps() == 1;
        (isSecond ? kernel.ifm2 : kernel.ifm3) =
            oneIn(4) ? Shape{1, 1, kernel.ofm.depth} : kernel.ofm;
        (isSecond ? kernel.ifm2Format : kernel.ifm3Format) =
            chooseFormat(bits, kernel.ofm.depth);
        ++kernel.linkMaps;
      }
      bits = pick({bits, bits, 8, 32});
    }
    kernel.ofmFormat.bits = bits;
    kernel.usesTable = false;
  }

  void chooseMemory(Layer &layer) override {
    LayerSource::chooseMemory(layer);
    KernelMemory &memory = layer.memory;
    memory.ifm3 = oneIn(4) ? Region::Arena : layer.system.getSramRegion();
    layer.scaleAddress = kAlignment * pick({1, 2, 3, 4, 5, 6, 7, 8});
    if (isResize(layer.kernel.kind))
      memory.paddedRows = memory.paddedColumns = 0;
    if (!isFast(layer.kernel.traversal))
      return;
    layer.values.resize(pick({4, 16, 100, 100}));
    std::iota(layer.values.begin(), layer.values.end(), 0);
    memory.weightBytes = layer.countFastBytes(kBrickDepth);
  }
};

} // namespace carina::test

#endif // CARINA_TEST_UNIT_SIMULATOR_U85LAYERS_H
