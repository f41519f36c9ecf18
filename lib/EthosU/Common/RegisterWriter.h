//===- RegisterWriter.h - Registers of every family -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_COMMON_REGISTERWRITER_H
#define CARINA_LIB_ETHOSU_COMMON_REGISTERWRITER_H

#include "carina/EthosU/Commands.h"
#include "carina/EthosU/RegisterFields.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLForwardCompat.h"

#include <map>

namespace carina::ethosu {

/// An opcode of any family.
struct Register {
  template <typename Opcode>
  constexpr Register(Opcode opcode) : code(llvm::to_underlying(opcode)) {}

  uint16_t code;
};

struct MapRegisters {
  static const MapRegisters ifm, ifm2, ofm;

  Register region, precision, zeroPoint, width0, height0, height1;
  std::array<Register, 4> bases;
  Register strideX, strideY, strideC;
  Field size;
};

/// Writes what all families spell alike.
class CommonWriter : public CommandWriter {
public:
  Command waitForKernels(int64_t unfinished) override;
  Command waitForTransfers(int64_t unfinished) override;
  Command stop() override;

protected:
  /// Long strides have 40 bits, whose top byte is in the parameter.
  explicit CommonWriter(bool hasLongStrides) : hasLongStrides(hasLongStrides) {}

  void set(Register name, int64_t parameter) { setLong(name, 0, parameter); }
  void setLong(Register name, int64_t data, int64_t parameter = 0);
  /// A tile may be larger than the part of the map that lies in it.
  void setTileSize(Register name, int64_t atLeast);
  void setStride(Register name, int64_t bytes, bool isUsed = true,
                 int64_t alignment = 1);
  void setType(const MapRegisters &registers, const PlacedMap &map,
               uint32_t precision);
  void setMap(const MapRegisters &registers, const PlacedMap &map,
              uint32_t precision);
  void setOutputSize(Shape shape);
  void setBlockSize(Shape block);
  void setWindow(const Kernel &kernel, std::array<int64_t, 4> pad);
  /// `registers` has the base and the length of each stream.
  void setStreams(const PlacedStreams &streams, Register region,
                  llvm::ArrayRef<std::pair<Register, Register>> registers);
  /// Says that the hardware has lost a register's value.
  void forget(uint16_t code) { values.erase(code); }
  /// All that was written since the last call.
  llvm::SmallVector<Command> take() { return std::exchange(commands, {}); }

private:
  bool hasLongStrides;
  llvm::SmallVector<Command> commands;
  llvm::DenseMap<unsigned, Command> values;
  /// The registers that have ever been written.
  llvm::DenseSet<unsigned> defined;
};

/// `Accelerator::readConvolution`, for the standard decoder and dense weights.
std::optional<std::pair<Kernel, Shape>>
readPlainConvolution(Command start,
                     const std::map<uint16_t, uint16_t> &parameters);

} // namespace carina::ethosu

#endif // CARINA_LIB_ETHOSU_COMMON_REGISTERWRITER_H
