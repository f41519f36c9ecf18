//===- LaterBytecode.cpp - The bytecode of MLIR 24 ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// It differs from that of MLIR 22 in two things: its dialects may state a
// version, and a cast has a property.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Bytecode/Encoding.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace carina;
using namespace mlir;

using Bytes = MutableArrayRef<char>;

/// The trailing zeros of its first byte count the bytes that follow. Gives 0,
/// and leaves nothing, if the number is cut short or has more than 56 bits.
static uint64_t takeNumber(Bytes &bytes) {
  size_t size = bytes.empty() ? 9 : llvm::countr_zero(uint8_t(bytes[0])) + 1;
  if (size > std::min<size_t>(8, bytes.size())) {
    bytes = {};
    return 0;
  }
  uint64_t bits = 0;
  for (char byte : llvm::reverse(bytes.take_front(size)))
    bits = bits << 8 | uint8_t(byte);
  bytes = bytes.drop_front(size);
  return bits >> size;
}

/// A number may take more bytes than it needs, so nothing has to move.
static void writeNumber(uint64_t number, Bytes place) {
  uint64_t bits = (number << 1 | 1) << (place.size() - 1);
  for (char &byte : place)
    byte = char(std::exchange(bits, bits >> 8));
}

/// Takes the version off each dialect that has the first. Others may encode
/// differently, and so are left for the reader to refuse.
static void dropVersions(Bytes bytes) {
  constexpr char firstVersion[] = {bytecode::Section::kDialectVersions, 3, 3};
  // The dialects' section follows the name of the producer.
  bytes = bytes.drop_front(std::min<size_t>(5, bytes.size()))
              .drop_while([](char byte) { return byte != 0; });
  if (bytes.size() < 2 || bytes[1] != bytecode::Section::kDialect)
    return;
  bytes = bytes.drop_front(2);
  takeNumber(bytes);
  for (uint64_t count = takeNumber(bytes); count && !bytes.empty(); --count) {
    char *start = bytes.data();
    uint64_t name = takeNumber(bytes);
    if (name % 2 == 0)
      continue;
    if (name > UINT16_MAX || bytes.take_front(3) != ArrayRef(firstVersion) ||
        bytes.data() - start > 3)
      return;
    bytes = bytes.drop_front(3);
    writeNumber(name - 1, {start, bytes.data()});
  }
}

namespace {
/// A later cast has one property, which becomes an attribute here.
struct CastProperties
    : BytecodeOpInterface::ExternalModel<CastProperties, tosa::CastOp> {
  static LogicalResult readProperties(DialectBytecodeReader &reader,
                                      OperationState &state) {
    BoolAttr isUnsigned;
    if (failed(reader.readOptionalAttribute(isUnsigned)))
      return failure();
    if (isUnsigned)
      state.addAttribute("input_unsigned", isUnsigned);
    return success();
  }
  void writeProperties(Operation *, DialectBytecodeWriter &) const {}
};
} // namespace

void carina::acceptLaterBytecode(Bytes bytecode, MLIRContext *context) {
  // Before this version of the format, a dialect's name has no flag.
  if (Bytes rest = bytecode.drop_front(std::min<size_t>(4, bytecode.size()));
      takeNumber(rest) >= bytecode::kDialectVersioning)
    dropVersions(bytecode);
  context->loadDialect<tosa::TosaDialect>();
  tosa::CastOp::attachInterface<CastProperties>(*context);
}
