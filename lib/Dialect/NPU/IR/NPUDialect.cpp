//===- NPUDialect.cpp - The npu dialect -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

#include "carina/Dialect/NPU/IR/NPUDialect.cpp.inc"

namespace {
/// Prints the target at the top of the module.
struct AliasInterface : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    if (!isa<TargetAttr>(attr))
      return AliasResult::NoAlias;
    os << "target";
    return AliasResult::OverridableAlias;
  }
};
} // namespace

void NPUDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "carina/Dialect/NPU/IR/NPUOps.cpp.inc"
      >();
  addInterfaces<AliasInterface>();
}

LogicalResult NPUDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attr) {
  StringRef name = attr.getName();
  if (name == kTargetAttrName) {
    if (!isa<TargetAttr>(attr.getValue()))
      return op->emitError() << "'" << name << "' must be a #npu.target";
    return success();
  }
  if (name != kVersionAttrName && name != kSramBudgetAttrName)
    return op->emitError() << "unknown attribute '" << name << "'";

  auto number = dyn_cast<IntegerAttr>(attr.getValue());
  if (!number || !number.getType().isSignlessInteger(64) || number.getInt() < 0)
    return op->emitError() << "'" << name << "' must be a non-negative i64";
  if (name == kVersionAttrName && number.getInt() > kIrVersion)
    return op->emitError() << "this IR has version " << number.getInt()
                           << " of the npu dialect, but the newest known is "
                           << kIrVersion;
  return success();
}

FailureOr<TargetAttr> npu::lookUpTarget(Operation *op) {
  for (Operation *scope = op; scope; scope = scope->getParentOp())
    if (auto target = scope->getAttrOfType<TargetAttr>(kTargetAttrName))
      return target;
  return emitError(op->getLoc()) << "the module has no '" << kTargetAttrName
                                 << "' attribute; run npu-set-target first";
}

bool npu::isAddressable(Type type) {
  auto tensor = cast<ShapedType>(type);
  if (!tensor.getElementType().isIntOrFloat())
    return false;
  double bytes = tensor.getElementTypeBitWidth() / 8.0;
  for (int64_t size : tensor.getShape())
    bytes *= std::max<int64_t>(size, 0);
  return bytes > 0 && bytes < 0x1p31;
}

bool npu::isFeatureMapShape(Type type) {
  ArrayRef<int64_t> shape = cast<ShapedType>(type).getShape();
  return shape.size() == 3 && isAddressable(type) &&
         *llvm::max_element(shape) <= kMaxMapExtent;
}

ethosu::Shape npu::getMapShape(ArrayRef<int64_t> shape) {
  ethosu::Shape map;
  if (!shape.empty())
    map.depth = shape.consume_back();
  if (!shape.empty())
    map.width = shape.consume_back();
  map.height = llvm::product_of(shape);
  return map;
}

ethosu::Shape npu::getMapShape(Value tensor) {
  return getMapShape(cast<ShapedType>(tensor.getType()).getShape());
}

RankedTensorType npu::getMapType(ethosu::Shape shape, Type elementType) {
  return RankedTensorType::get({shape.height, shape.width, shape.depth},
                               elementType);
}

int64_t npu::getElementBits(Value tensor) {
  return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
}
