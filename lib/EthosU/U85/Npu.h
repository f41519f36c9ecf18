//===- Npu.h - The Ethos-U85 ------------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_U85_NPU_H
#define CARINA_LIB_ETHOSU_U85_NPU_H

#include "carina/EthosU/Accelerator.h"
#include "carina/EthosU/U85/Variant.h"

namespace carina::ethosu::u85 {

class Npu : public Accelerator {
public:
  explicit Npu(const Variant &variant);

  // Blocks.cpp
  bool needsWideAccumulators(const Kernel &kernel) const override;
  bool isLegalBlock(const Kernel &kernel, Shape block) const override;
  std::vector<Shape> getCandidateBlocks(const Kernel &kernel) const override;
  llvm::SmallVector<int64_t, 2> getJobDepths(const Kernel &kernel,
                                             Shape block) const override;

  // WeightStreams.cpp
  llvm::SmallVector<Traversal>
  getTraversals(const WeightTensor &weights) const override;
  std::vector<uint8_t> encodeWeights(const WeightTensor &weights,
                                     const WeightOrder &order,
                                     StreamChannels channels) const override;
  bool holdsWeights(llvm::ArrayRef<uint8_t> stream, const WeightTensor &weights,
                    const WeightOrder &order,
                    StreamChannels channels) const override;
  int64_t estimateWeightBytes(const WeightTensor &weights,
                              const WeightOrder &order) const override;
  std::vector<uint8_t> encodeScales(const Kernel &kernel, int64_t blockDepth,
                                    llvm::ArrayRef<ChannelScale> scales,
                                    StreamChannels channels) const override;
  int64_t countScaleBytes(int64_t channels) const override;

  // StreamReader.cpp
  llvm::Expected<std::vector<int16_t>>
  decodeWeights(const Kernel &kernel, Shape block,
                StreamList streams) const override;
  llvm::Expected<std::vector<ChannelScale>>
  decodeScales(const Kernel &kernel, StreamList streams) const override;

  // Timing.cpp
  std::unique_ptr<TimingModel>
  createTimingModel(const System &system,
                    Assumptions assumptions) const override;

  // RegisterWriter.cpp
  std::unique_ptr<CommandWriter> createCommandWriter() const override;

  // Registers.cpp
  llvm::StringRef getCommandName(uint16_t code) const override;
  std::optional<uint16_t> getCommandCode(llvm::StringRef name) const override;
  bool startsKernel(Command command) const override;
  llvm::ArrayRef<uint16_t>
  getSpoiledRegisters(llvm::ArrayRef<Command> commands) const override;
  std::optional<std::pair<Kernel, Shape>> readConvolution(
      Command start,
      const std::map<uint16_t, uint16_t> &parameters) const override;

  const Variant &variant;
};

/// Appends one for each variant.
void appendAccelerators(std::vector<const Accelerator *> &list);

} // namespace carina::ethosu::u85

#endif // CARINA_LIB_ETHOSU_U85_NPU_H
