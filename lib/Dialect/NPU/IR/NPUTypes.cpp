//===- NPUTypes.cpp - Types of the npu dialect ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;
using ethosu::Layout;

#define GET_TYPEDEF_CLASSES
#include "carina/Dialect/NPU/IR/NPUTypes.cpp.inc"

void NPUDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "carina/Dialect/NPU/IR/NPUTypes.cpp.inc"
      >();
}

Type BufferType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t, 3> shape;
  Type elementType;
  StringRef keyword;
  if (parser.parseLess() ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(elementType) || parser.parseComma() ||
      parser.parseKeyword(&keyword))
    return {};
  // Saved IR may have the U55's name for the table memory.
  std::optional<MemorySpace> space =
      keyword == "shram" ? MemorySpace::Tables : symbolizeMemorySpace(keyword);
  if (!space) {
    parser.emitError(loc) << "unknown memory space '" << keyword << "'";
    return {};
  }

  Layout layout = Layout::NHWC;
  int64_t rollingRows = 0;
  while (succeeded(parser.parseOptionalComma())) {
    if (parser.parseKeyword(&keyword))
      return {};
    if (std::optional<Layout> named = ethosu::symbolizeLayout(keyword)) {
      layout = *named;
    } else if (keyword != "rolling") {
      parser.emitError(loc) << "expected a layout or 'rolling'";
      return {};
    } else if (parser.parseInteger(rollingRows)) {
      return {};
    }
  }
  if (parser.parseGreater())
    return {};
  return parser.getChecked<BufferType>(loc, parser.getContext(), shape,
                                       elementType, *space, layout,
                                       rollingRows);
}

void BufferType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << 'x' << getElementType() << ", "
          << stringifyMemorySpace(getSpace());
  if (getLayout() != Layout::NHWC)
    printer << ", " << stringifyLayout(getLayout());
  if (getRollingRows())
    printer << ", rolling " << getRollingRows();
  printer << '>';
}

LogicalResult BufferType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, Type elementType,
                                 MemorySpace space, Layout layout,
                                 int64_t rollingRows) {
  if (!isa<IntegerType>(elementType) || !hasNativeElements(elementType))
    return emitError() << "a buffer holds i8, i16 or i32, not " << elementType;
  double elements = 1;
  for (int64_t size : shape)
    elements *= size;
  if (elements < 1 || elements >= 0x1p31)
    return emitError() << "a buffer must have between 1 and 2^31 elements";

  if (space == MemorySpace::Chain &&
      (shape.size() != 3 || layout != Layout::NHWC || rollingRows))
    return emitError() << "a chaining buffer holds a plain map";
  if (shape.size() == 1) {
    if (!elementType.isInteger(8) || layout != Layout::NHWC || rollingRows)
      return emitError() << "a buffer of one dimension holds plain bytes";
    return success();
  }
  if (shape.size() != 3)
    return emitError() << "a buffer has one or three dimensions, not "
                       << shape.size();
  if (space == MemorySpace::Tables)
    return emitError() << "the table memory holds only tables";
  if (rollingRows < 0 || rollingRows > shape.front())
    return emitError() << "cannot roll " << shape.front() << " rows through "
                       << rollingRows;
  return success();
}

ethosu::Shape BufferType::getMapShape() const {
  return npu::getMapShape(getShape());
}

int64_t BufferType::getStorageBytes() const {
  ethosu::Shape shape = getMapShape();
  if (getRollingRows())
    shape.height = getRollingRows();
  return ethosu::getStorageBytes(shape, getBits(), getLayout());
}

BufferType npu::getInterfaceType(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  ethosu::Shape shape{1, 1, std::max<int64_t>(*getTensorBytes(type), 1)};
  Type elementType = IntegerType::get(type.getContext(), 8);
  if (hasNativeElements(type)) {
    elementType = tensor.getElementType();
    shape =
        isAddressable(type) ? getMapShape(tensor.getShape()) : ethosu::Shape();
  }
  return BufferType::get(type.getContext(),
                         {shape.height, shape.width, shape.depth}, elementType,
                         MemorySpace::Arena, Layout::NHWC, 0);
}
