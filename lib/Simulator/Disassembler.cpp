//===- Disassembler.cpp - Command streams as text -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/Disassembler.h"

#include "Program.h"

#include "llvm/Support/FormatVariadic.h"

using namespace carina;
using namespace carina::sim;
using llvm::formatv;
using llvm::StringRef;

static std::string formatValue(const Accelerator &accelerator,
                               const Command &command) {
  std::string text = command.getName();
  StringRef name = text;
  if (name.ends_with("_SCALE"))
    return formatv("{0} >> {1}", command.data.value_or(0), command.parameter);
  if (command.data)
    return std::to_string(
        command.getWide(accelerator, name.contains("STRIDE")));
  if (name.ends_with("PRECISION") || name.ends_with("BROADCAST") ||
      (name.starts_with("DMA") && name.ends_with("REGION")) ||
      llvm::is_contained({"KERNEL_STRIDE", "ACTIVATION", "STOP"}, name))
    return formatv("{0:x4}", command.parameter);
  bool isNumber = name.ends_with("ZERO_POINT") || name.ends_with("SCALAR") ||
                  name.starts_with("ACTIVATION_");
  return std::to_string(isNumber ? static_cast<int16_t>(command.parameter)
                                 : command.parameter);
}

static std::string format(Shape shape) {
  return formatv("{0}x{1}x{2}", shape.height, shape.width, shape.depth);
}

static std::string format(Space space, int64_t address) {
  static constexpr llvm::StringLiteral names[kNumSpaces] = {
      "constants", "arena", "fast", "shram"};
  return formatv("{0}+{1}", names[static_cast<int>(space)], address);
}

static std::string format(const FeatureMap &map) {
  return formatv("{0} {1}{2} at {3}", format(map.shape), map.type.getName(),
                 map.isBricked() ? " NHCWB16" : "",
                 format(map.space, map.bases[0]));
}

std::string sim::summarise(const KernelOp &op) {
  std::string text = formatv("{0} {1}", getName(op.kind), format(op.ifm));
  if (ethosu::isBinary(op.kind))
    text += ", " + (op.ifm2 ? format(*op.ifm2) : std::to_string(op.scalar));
  text += " -> " + format(op.ofm);
  if (!ethosu::isElementwise(op.kind))
    text += formatv(", kernel {0}x{1}, stride {2}x{3}", op.y.taps, op.x.taps,
                    op.y.stride, op.x.stride);
  if (op.usesTable())
    text += ", table";
  return formatv("{0}, block {1}, blockdep {2}", text, format(op.block),
                 op.blockDependency);
}

std::string sim::summarise(const DmaOp &op) {
  return formatv("{0} bytes at {1} -> {2}", op.rows * op.rowBytes,
                 format(op.source.space, op.source.address),
                 format(op.destination.space, op.destination.address));
}

llvm::Error carina::disassemble(const NpuProgram &program,
                                llvm::raw_ostream &os) {
  std::vector<Step> steps;
  llvm::Error fault = decode(program, steps);
  llvm::ArrayRef<Step> rest = steps;
  for (const Command &command : splitCommands(program.commands)) {
    // Operations stand out from the register writes that prepare them.
    bool isRegister = ethosu::isRegister(Opcode{command.code});
    os << formatv("{0,6}  {1,-20} {2}", command.index,
                  (isRegister ? "  " : "") + command.getName(),
                  formatValue(*program.accelerator, command));
    if (!rest.empty() && rest.front().command.index == command.index) {
      const auto &action = rest.consume_front().action;
      if (const auto *kernel = std::get_if<KernelOp>(&action))
        os << "  ; " << summarise(*kernel);
      if (const auto *dma = std::get_if<DmaOp>(&action))
        os << "  ; " << summarise(*dma);
    }
    os << "\n";
  }
  return fault;
}
