//===- CLGPUDialect.cpp - Generated code and syntax -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/IR/CLGPU.h"

#include "carina/Dialect/CLGPU/IR/Version.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina::clgpu;

static ParseResult parseCoordinates(OpAsmParser &parser, AffineMapAttr &map) {
  std::array<std::string, kMaxCoordinates> names;
  SmallVector<std::pair<StringRef, AffineExpr>> known;
  for (auto [axis, name] : llvm::enumerate(names)) {
    name = "d" + std::to_string(axis);
    known.emplace_back(name, getAffineDimExpr(axis, parser.getContext()));
  }
  SmallVector<AffineExpr> coordinates;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parser.parseAffineExpr(known, coordinates.emplace_back());
      }))
    return failure();
  map = AffineMapAttr::get(getCoordinateMap(parser.getContext(), coordinates));
  return success();
}

static void printCoordinates(OpAsmPrinter &printer, Operation *,
                             AffineMapAttr map) {
  printer << '[';
  llvm::interleaveComma(map.getValue().getResults(), printer.getStream());
  printer << ']';
}

#include "carina/Dialect/CLGPU/IR/CLGPUDialect.cpp.inc"
#include "carina/Dialect/CLGPU/IR/CLGPUEnums.cpp.inc"
#include "carina/Dialect/CLGPU/IR/CLGPUInterfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "carina/Dialect/CLGPU/IR/CLGPUAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "carina/Dialect/CLGPU/IR/CLGPUTypes.cpp.inc"

#define GET_OP_CLASSES
#include "carina/Dialect/CLGPU/IR/CLGPUOps.cpp.inc"

LogicalResult CLGPUDialect::verifyOperationAttribute(Operation *op,
                                                     NamedAttribute attr) {
  if (attr.getName() != kVersionAttrName ||
      attr.getValue() == Builder(op).getI64IntegerAttr(kIrVersion))
    return success();
  return op->emitError() << "this IR has version " << attr.getValue()
                         << " of the clgpu dialect, but only " << kIrVersion
                         << " is known";
}

void CLGPUDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "carina/Dialect/CLGPU/IR/CLGPUAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "carina/Dialect/CLGPU/IR/CLGPUTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "carina/Dialect/CLGPU/IR/CLGPUOps.cpp.inc"
      >();
}
