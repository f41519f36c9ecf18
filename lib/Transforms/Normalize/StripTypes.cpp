//===- StripTypes.cpp - Signless integers for all -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// In TOSA, signedness and quantisation are a matter for operators. Front ends
// put them in types as well, and there they are dropped.
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"
#include "carina/Dialect/Utils/Signature.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace carina {
#define GEN_PASS_DEF_STRIPTOSATYPESPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

static bool isUnsigned(Type type) {
  type = getElementTypeOrSelf(type);
  auto quantized = dyn_cast<quant::QuantizedType>(type);
  return quantized ? !quantized.isSigned() : type.isUnsignedInteger();
}

/// 4-bit numbers occur only as weights, which are as valid in 8 bits.
static Type convertType(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  if (!tensor)
    return type;
  Type element = tensor.getElementType();
  if (isa<quant::UniformQuantizedType, quant::UniformQuantizedPerAxisType>(
          element))
    element = cast<quant::QuantizedType>(element).getStorageType();
  if (auto integer = dyn_cast<IntegerType>(element))
    element = IntegerType::get(
        type.getContext(), integer.getWidth() == 4 ? 8 : integer.getWidth());
  return tensor.clone(element);
}

/// `attrs` with what `type` says beyond its converted form.
static DictionaryAttr describe(Type type, DictionaryAttr attrs) {
  TensorInfo info;
  if (isUnsigned(type))
    info.type = ElementType::UInt8;
  Type element = getElementTypeOrSelf(type);
  if (auto uniform = dyn_cast<quant::UniformQuantizedType>(element)) {
    info.scales = {float(uniform.getScale())};
    info.zeroPoints = {uniform.getZeroPoint()};
  } else if (auto axis =
                 dyn_cast<quant::UniformQuantizedPerAxisType>(element)) {
    llvm::append_range(info.scales, axis.getScales());
    info.zeroPoints = axis.getZeroPoints();
    info.quantizedDimension = axis.getQuantizedDimension();
  }
  NamedAttrList merged(attrs);
  for (NamedAttribute attr : getInterfaceAttrs(type.getContext(), info))
    if (attr.getName() != kNameAttrName)
      merged.set(attr.getName(), attr.getValue());
  return merged.getDictionary(type.getContext());
}

static LogicalResult convertConstant(tosa::ConstOp op) {
  auto type = cast<ShapedType>(convertType(op.getValues().getType()));
  if (type == op.getValues().getType())
    return success();
  bool isNibble = op.getValues().getElementType().isInteger(4);
  auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValues());
  if (auto dense = dyn_cast<DenseIntElementsAttr>(op.getValues())) {
    auto extend = [&](const APInt &value) {
      return isUnsigned(op.getType()) ? value.zext(8) : value.sext(8);
    };
    op.setValuesAttr(isNibble ? dense.mapValues(type.getElementType(), extend)
                              : dense.bitcast(type.getElementType()));
  } else if (resource && !isNibble) {
    op.setValuesAttr(
        DenseResourceElementsAttr::get(type, resource.getRawHandle()));
  } else {
    return op.emitOpError()
           << "of type " << op.getType() << " must have its elements inline";
  }
  return success();
}

/// Whether `op` gives the same bits for signed and for unsigned operands.
static bool ignoresSignedness(Operation *op) {
  return isa<func::ReturnOp, tensor::CastOp, UnrealizedConversionCastOp,
             tosa::BitwiseAndOp, tosa::BitwiseNotOp, tosa::BitwiseOrOp,
             tosa::BitwiseXorOp, tosa::ConcatOp, tosa::ConstOp, tosa::CustomOp,
             tosa::GatherOp, tosa::IdentityOp, tosa::PadOp, tosa::ReshapeOp,
             tosa::ReverseOp, tosa::ScatterOp, tosa::SelectOp, tosa::SliceOp,
             tosa::TileOp, tosa::TransposeOp, tosa::IfOp, tosa::WhileOp,
             tosa::YieldOp, tosa::DimOp, tensor::DimOp, quant::StorageCastOp>(
      op);
}

/// Lets a cast read its input, which has become an `i8`, as unsigned.
static void widenUnsigned(tosa::CastOp op) {
  TosaBuilder builder(op.getLoc(), op);
  auto wide = builder
                  .rescale(op.getInput(), builder.getI16Type(),
                           FixedPointScale::getPowerOfTwo(0), 0, 0)
                  .getDefiningOp<tosa::RescaleOp>();
  wide.setInputUnsigned(true);
  op.setOperand(wide);
}

/// Moves what the types of `op` say about signedness into its attributes, or
/// adds it to the `casts` of unsigned bytes.
static LogicalResult convertSignedness(Operation *op,
                                       SmallVectorImpl<tosa::CastOp> &casts) {
  // TOSA 1.1 has this attribute, which the importer keeps.
  if (auto conversion = dyn_cast<tosa::CastOp>(op);
      conversion && op->removeDiscardableAttr("input_unsigned") ==
                        BoolAttr::get(op->getContext(), true)) {
    if (!getElementTypeOrSelf(convertType(conversion.getInput().getType()))
             .isInteger(8))
      return op->emitOpError() << "can read only 8 bits as unsigned";
    casts.push_back(conversion);
    return success();
  }
  if (ignoresSignedness(op) ||
      (llvm::none_of(op->getOperandTypes(), isUnsigned) &&
       llvm::none_of(op->getResultTypes(), isUnsigned)))
    return success();
  if (auto rescale = dyn_cast<tosa::RescaleOp>(op)) {
    if (isUnsigned(rescale.getInput().getType()))
      rescale.setInputUnsigned(true);
    if (isUnsigned(rescale.getType()))
      rescale.setOutputUnsigned(true);
    return success();
  }

  if (auto conversion = dyn_cast<tosa::CastOp>(op)) {
    Value input = conversion.getInput();
    Type from = getElementTypeOrSelf(convertType(input.getType()));
    if (!isUnsigned(input.getType()) && from.isInteger())
      return success();
    if (from.isInteger(8)) {
      casts.push_back(conversion);
      return success();
    }
  }
  return op->emitOpError() << "has unsigned operands or results, which TOSA "
                              "allows only in a rescale";
}

/// MLIR does not compare a resource's size with its type.
static LogicalResult checkResource(tosa::ConstOp op) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValues());
  if (!resource || !resource.getRawHandle().getBlob() ||
      !resource.getElementType().isIntOrFloat())
    return success();
  int64_t bits = resource.getElementType().getIntOrFloatBitWidth();
  int64_t needed = resource.getNumElements() * bits / 8;
  if (bits % 8 == 0 && std::ssize(resource.getData()) != needed)
    return op.emitOpError()
           << "of type " << op.getType() << " needs " << needed
           << " bytes, but resource '" << resource.getRawHandle().getKey()
           << "' has " << resource.getData().size();
  return success();
}

static LogicalResult convertResults(Operation *op) {
  if (auto constant = dyn_cast<tosa::ConstOp>(op))
    if (failed(convertConstant(constant)) || failed(checkResource(constant)))
      return failure();
  for (Value result : op->getResults())
    result.setType(convertType(result.getType()));
  for (Region &region : op->getRegions())
    for (Value argument : region.getArguments())
      argument.setType(convertType(argument.getType()));
  if (isa<quant::StorageCastOp>(op)) {
    op->replaceAllUsesWith(op->getOperands());
    op->erase();
  }
  return success();
}

static LogicalResult stripTypes(func::FuncOp function) {
  editArgAttrs(function, [&](unsigned index, NamedAttrList &attrs) {
    attrs = describe(function.getArgumentTypes()[index],
                     function.getArgAttrDict(index));
  });
  editResultAttrs(function, [&](unsigned index, NamedAttrList &attrs) {
    attrs = describe(function.getResultTypes()[index],
                     function.getResultAttrDict(index));
  });

  SmallVector<tosa::CastOp> casts;
  auto readSigns = [&](Operation *op) -> WalkResult {
    return convertSignedness(op, casts);
  };
  auto convert = [](Operation *op) -> WalkResult { return convertResults(op); };
  if (function.walk(readSigns).wasInterrupted() ||
      function.walk(convert).wasInterrupted())
    return failure();
  llvm::for_each(casts, widenUnsigned);
  updateSignature(function);
  return success();
}

namespace {
struct StripTosaTypesPass
    : FunctionStep<carina::impl::StripTosaTypesPassBase<StripTosaTypesPass>,
                   stripTypes> {};
} // namespace
