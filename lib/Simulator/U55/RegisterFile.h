//===- RegisterFile.h - The values of the registers -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_U55_REGISTERFILE_H
#define CARINA_LIB_SIMULATOR_U55_REGISTERFILE_H

#include "Operation.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/DenseMap.h"

namespace carina::sim::u55 {

/// Reading a register that is unset or out of range gives 0 and records a
/// fault, so that an operation is decoded in one go and checked at the end.
class RegisterFile {
public:
  explicit RegisterFile(const Variant &variant) : variant(variant) {}

  void write(const Command &command) { values[command.code] = command; }

  /// The parameter, which may be at most `max`.
  int64_t get(Opcode opcode, int64_t max = UINT16_MAX) {
    return limit(opcode, "value", read(opcode).parameter, max);
  }
  /// The parameter, in which only `fields` may have bits set.
  uint32_t getFields(Opcode opcode,
                     std::initializer_list<hardware::Field> fields) {
    uint32_t parameter = get(opcode), reserved = parameter;
    for (hardware::Field field : fields)
      reserved &= ~field.put(UINT32_MAX);
    if (reserved)
      fail("{0} has the reserved bits {1:x4} set", getOpcodeName(opcode),
           reserved);
    return parameter;
  }
  /// The parameter as a number of the signedness of `type`.
  int64_t getNumber(Opcode opcode, IntegerType type) {
    return type.isSigned ? static_cast<int16_t>(get(opcode)) : get(opcode);
  }
  uint32_t getData(Opcode opcode) { return read(opcode).data.value_or(0); }
  int64_t getAddress(Opcode opcode) {
    return getWide(variant, read(opcode), /*isSigned=*/false);
  }
  int64_t getStride(Opcode opcode) {
    return getWide(variant, read(opcode), /*isSigned=*/true);
  }

  /// Passes on a part of a register if it is at most `max`.
  int64_t limit(Opcode opcode, llvm::StringRef part, int64_t value,
                int64_t max) {
    if (value <= max)
      return value;
    fail("{0} has {1} {2}, but the largest is {3}", getOpcodeName(opcode), part,
         value, max);
    return 0;
  }

  template <typename... Args>
  void fail(const char *format, Args &&...args) {
    if (fault.empty())
      fault = llvm::formatv(format, std::forward<Args>(args)...);
  }
  /// The first fault recorded, if any.
  llvm::Error getFault() const {
    return fault.empty() ? llvm::Error::success() : makeError("{0}", fault);
  }

private:
  Command read(Opcode opcode) {
    auto found = values.find(llvm::to_underlying(opcode));
    if (found != values.end())
      return found->second;
    fail("reads register {0}, which was never set", getOpcodeName(opcode));
    return {};
  }

  const Variant &variant;
  llvm::DenseMap<uint32_t, Command> values;
  std::string fault;
};

} // namespace carina::sim::u55

#endif // CARINA_LIB_SIMULATOR_U55_REGISTERFILE_H
