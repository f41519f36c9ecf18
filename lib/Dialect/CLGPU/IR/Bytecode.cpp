//===- Bytecode.cpp - Properties in saved files ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// MLIR lists properties without their names, so an operation that gains one
// would misread saved files. These are written as a dictionary instead, and
// also read as the list that the first release wrote.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/IR/CLGPU.h"

#include "mlir/Bytecode/BytecodeImplementation.h"

using namespace mlir;
using namespace carina::clgpu;

namespace {
struct Slot {
  StringRef name;
  bool isOptional = false;
};
} // namespace

template <typename OpT>
static LogicalResult readNamed(DialectBytecodeReader &reader,
                               OperationState &state, ArrayRef<Slot> listed) {
  NamedAttrList properties;
  for (const Slot &slot : listed) {
    Attribute value;
    if (failed(slot.isOptional ? reader.readOptionalAttribute(value)
                               : reader.readAttribute(value)))
      return failure();
    if (auto named = dyn_cast_if_present<DictionaryAttr>(value)) {
      properties = named;
      break;
    }
    if (value)
      properties.append(slot.name, value);
  }
  return OpT::setPropertiesFromAttr(
      state.getOrAddProperties<typename OpT::Properties>(),
      properties.getDictionary(state.getContext()),
      [&] { return reader.emitError(); });
}

LogicalResult MapOp::readProperties(DialectBytecodeReader &reader,
                                    OperationState &state) {
  return readNamed<MapOp>(reader, state, {{"tile", true}});
}

void MapOp::writeProperties(DialectBytecodeWriter &writer) {
  writer.writeOptionalAttribute((*this)->getPropertiesAsAttribute());
}

LogicalResult ConvOp::readProperties(DialectBytecodeReader &reader,
                                     OperationState &state) {
  return readNamed<ConvOp>(reader, state,
                           {{"dilations"},
                            {"input_zp", true},
                            {"kind"},
                            {"padding"},
                            {"strides"},
                            {"tile", true},
                            {"weight_zp", true}});
}

void ConvOp::writeProperties(DialectBytecodeWriter &writer) {
  writer.writeAttribute((*this)->getPropertiesAsAttribute());
}

LogicalResult LaunchOp::readProperties(DialectBytecodeReader &reader,
                                       OperationState &state) {
  return readNamed<LaunchOp>(reader, state,
                             {{"grid"},
                              {"group"},
                              {"kernel"},
                              {"products", true},
                              {"starts"},
                              {"table", true}});
}

void LaunchOp::writeProperties(DialectBytecodeWriter &writer) {
  writer.writeAttribute((*this)->getPropertiesAsAttribute());
}
