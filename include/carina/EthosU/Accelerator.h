//===- Accelerator.h - The interface to the hardware ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// All that differs between NPUs is a fact of `Description` or a question to
// `Accelerator`. Each family answers in a folder of its own, such as U55.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_ACCELERATOR_H
#define CARINA_ETHOSU_ACCELERATOR_H

#include "carina/EthosU/Commands.h"
#include "carina/EthosU/Description.h"
#include "carina/EthosU/System.h"
#include "carina/EthosU/WeightStreams.h"

#include <map>
#include <memory>

namespace carina::ethosu {

class TimingModel;
enum class Assumptions : uint8_t;

class Accelerator : public Description {
public:
  explicit Accelerator(Description description)
      : Description(std::move(description)) {}
  Accelerator(const Accelerator &) = delete;
  virtual ~Accelerator() = default;

  static llvm::ArrayRef<const Accelerator *> all();
  /// Null if there is no such accelerator.
  static const Accelerator *fromName(llvm::StringRef name);
  static const Accelerator *fromConfigWord(uint32_t word);
  /// The one that graph operations are made for while there is no target.
  static const Accelerator &getDefault() { return *all().front(); }
  /// Adds one from outside Carina. Call this before any thread compiles.
  static void add(const Accelerator &accelerator);

  // Blocks

  virtual bool needsWideAccumulators(const Kernel &kernel) const = 0;
  /// Whether the block has a legal shape, and fits the NPU's buffers.
  virtual bool isLegalBlock(const Kernel &kernel, Shape block) const = 0;
  /// The legal blocks that can be the fastest for `kernel`. They stay legal for
  /// any stripe or depth slice of it.
  virtual std::vector<Shape> getCandidateBlocks(const Kernel &kernel) const = 0;
  /// A job is one block's work on some input channels. An overlap of two
  /// operations must be safe for jobs of each of these depths.
  virtual llvm::SmallVector<int64_t, 2> getJobDepths(const Kernel &kernel,
                                                     Shape block) const = 0;

  // Weights and scales

  /// Those in which `weights` can be encoded. The first is `DepthFirst`.
  virtual llvm::SmallVector<Traversal>
  getTraversals(const WeightTensor &weights) const = 0;
  virtual std::vector<uint8_t> encodeWeights(const WeightTensor &weights,
                                             const WeightOrder &order,
                                             StreamChannels channels) const = 0;
  /// Whether `stream` has the contents of that encoding, however compressed.
  virtual bool holdsWeights(llvm::ArrayRef<uint8_t> stream,
                            const WeightTensor &weights,
                            const WeightOrder &order,
                            StreamChannels channels) const = 0;
  /// The length of all weights as one slice, estimated in a small fraction of
  /// the time that encoding takes.
  virtual int64_t estimateWeightBytes(const WeightTensor &weights,
                                      const WeightOrder &order) const = 0;
  /// `scales` has one entry for each output channel of `kernel`.
  virtual std::vector<uint8_t> encodeScales(const Kernel &kernel,
                                            int64_t blockDepth,
                                            llvm::ArrayRef<ChannelScale> scales,
                                            StreamChannels channels) const = 0;
  /// The length of all scale streams of one operation, with its thinnest block.
  virtual int64_t countScaleBytes(int64_t channels) const = 0;

  /// These two read the streams of one operation as the hardware would. They
  /// check the encoders, so they share no logic with them. The weights come
  /// indexed as in a `WeightTensor`.
  using StreamList = llvm::ArrayRef<llvm::ArrayRef<uint8_t>>;
  virtual llvm::Expected<std::vector<int16_t>>
  decodeWeights(const Kernel &kernel, Shape block,
                StreamList streams) const = 0;
  virtual llvm::Expected<std::vector<ChannelScale>>
  decodeScales(const Kernel &kernel, StreamList streams) const = 0;

  // Timing

  virtual std::unique_ptr<TimingModel>
  createTimingModel(const System &system, Assumptions assumptions) const = 0;

  // Commands

  virtual std::unique_ptr<CommandWriter> createCommandWriter() const = 0;
  /// The hardware's name, such as "IFM_BASE0". Empty if the code is none.
  virtual llvm::StringRef getCommandName(uint16_t code) const = 0;
  /// A name must have one code on all NPUs that know it, since IR is parsed
  /// before its target is known.
  virtual std::optional<uint16_t>
  getCommandCode(llvm::StringRef name) const = 0;
  virtual bool startsKernel(Command command) const = 0;
  /// The registers whose values are lost before and after the operation that
  /// `commands` start, if it feeds a chain, and after the one that ends that.
  virtual llvm::ArrayRef<uint16_t>
  getSpoiledRegisters(llvm::ArrayRef<Command> /*commands*/) const {
    return {};
  }
  /// If `start` starts a convolution: as much of it and of its block as the
  /// order of its weights depends on. `parameters` has the registers by code.
  virtual std::optional<std::pair<Kernel, Shape>>
  readConvolution(Command start,
                  const std::map<uint16_t, uint16_t> &parameters) const = 0;
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_ACCELERATOR_H
