//===- TosaToCLGPU.cpp - The pass -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Converter.h"

#include "carina/Conversion/Passes.h"
#include "carina/Dialect/CLGPU/IR/Version.h"
#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/ErrorCatcher.h"
#include "carina/Dialect/Utils/Locations.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace carina {
#define GEN_PASS_DEF_CONVERTTOSATOCLGPUPASS
#include "carina/Conversion/Passes.h.inc"
} // namespace carina

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// Leaves coordinates for the axes that a reduction adds.
static constexpr int64_t kMaxRank = kMaxCoordinates - 4;

SmallVector<int64_t> clgpu::getShapeValues(Value shape) {
  return llvm::to_vector(shape.getDefiningOp<tosa::ConstShapeOp>()
                             .getValues()
                             .getValues<int64_t>());
}

Number Converter::element(Value value, ArrayRef<AffineExpr> coordinates,
                          bool isUnsigned) {
  RankedTensorType type = getTensorType(value);
  Coordinates own(coordinates.take_back(type.getRank()));
  for (auto [coordinate, size] : llvm::zip_equal(own, type.getShape()))
    if (size == 1)
      coordinate = getAffineConstantExpr(0);
  Number result = read(lookUp(value), own);
  unsigned bits = type.getElementTypeBitWidth();
  if ((isUnsigned || type.getElementType().isUnsignedInteger()) && bits < 32)
    return result & llvm::maxUIntN(bits);
  return result;
}

Number Converter::scalar(Value value, bool isUnsigned) {
  return element(
      value,
      Coordinates(getTensorType(value).getRank(), getAffineConstantExpr(0)),
      isUnsigned);
}

std::optional<int64_t> Converter::getInteger(Value value) const {
  auto splat =
      dyn_cast_if_present<SplatElementsAttr>(getConstantSource(lookUp(value)));
  if (splat && splat.getElementType().isInteger())
    return splat.getSplatValue<APInt>().getSExtValue();
  if (splat && splat.getSplatValue<APFloat>().isZero())
    return 0;
  return std::nullopt;
}

Number Converter::saturate(Number value) {
  unsigned bits = getResultType().getElementTypeBitWidth();
  if (bits >= 32 || value.isFloat())
    return value;
  return clamp(value, llvm::minIntN(bits), llvm::maxIntN(bits));
}

/// The constant in its storage type, and dense if it has only one element.
static FailureOr<Value> convertConstant(Operation *op, ElementsAttr elements) {
  LayerBuilder builder(op);
  ShapedType type = elements.getShapedType();
  type = type.clone(getStorageType(type));
  auto dense = dyn_cast<DenseIntElementsAttr>(elements);
  if (dense && dense.getElementType().isInteger(1))
    return builder.constant(dense.mapValues(
        type.getElementType(), [](const APInt &bit) { return bit.zext(8); }));
  if (dense && dense.getElementType().isInteger(48))
    return builder.constant(dense.mapValues(
        type.getElementType(), [](const APInt &sum) { return sum.sext(64); }));
  if (dense)
    return builder.constant(dense.bitcast(type.getElementType()));

  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    elements = DenseResourceElementsAttr::get(type, resource.getRawHandle());
  if (!hasData(elements))
    return op->emitError("the constant's data is missing or not dense");
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements);
      resource && type.getNumElements() == 1)
    elements = DenseElementsAttr::getFromRawBuffer(type, resource.getData());
  return builder.constant(elements);
}

static LogicalResult checkType(Operation *op, Type type) {
  if (isa<tosa::shapeType>(type) ||
      (isa<RankedTensorType>(type) && isStorable(type) &&
       cast<ShapedType>(type).getRank() <= kMaxRank))
    return success();
  return op->emitError() << "the OpenCL target cannot hold " << type
                         << ": it needs static shapes of rank " << kMaxRank
                         << " or less, with 1 to 2^29 - 1 elements of i1, i8, "
                            "i16, i32, i48, i64, f16 or f32";
}

/// Sums of 48 bits are only made, moved and narrowed, and indices have 32.
static LogicalResult checkWideIntegers(Operation *op) {
  auto isWide = [](Type type) {
    return getElementTypeOrSelf(type).isInteger(48);
  };
  if ((isa<tosa::GatherOp, tosa::ScatterOp>(op) &&
       getElementTypeOrSelf(op->getOperand(1)).isInteger(64)) ||
      (isa<tosa::ArgMaxOp, tosa::ClampOp>(op) &&
       getElementTypeOrSelf(op->getResult(0)).isInteger(64)))
    return op->emitError() << op->getName() << " cannot work on 64 bits (see "
                           << "narrow-tosa-integers)";
  TypeRange operands = op->getOperandTypes(), results = op->getResultTypes();
  if (isa<tosa::ConcatOp, tosa::IdentityOp, tosa::PadOp, tosa::ReshapeOp,
          tosa::ReverseOp, tosa::SliceOp, tosa::TileOp, tosa::TransposeOp>(
          op) ||
      (isa<tosa::CastOp>(op) &&
       (!isWide(results[0]) ||
        getElementTypeOrSelf(operands[0]).isInteger(64))))
    return success();
  if (isa<tosa::Conv2DOp, tosa::Conv3DOp, tosa::DepthwiseConv2DOp,
          tosa::MatMulOp, tosa::ResizeOp, tosa::TransposeConv2DOp>(op)) {
    operands = operands.take_front(2);
    results = {};
  } else if (isa<tosa::RescaleOp>(op)) {
    operands = operands.slice(1, 2);
  }
  if (llvm::none_of(operands, isWide) && llvm::none_of(results, isWide))
    return success();
  return op->emitError() << op->getName()
                         << " is not defined on integers of more than 32 bits";
}

/// Arithmetic would saturate and wrap as if the result were signed.
static LogicalResult checkUnsignedResult(Operation *op) {
  if (!getElementTypeOrSelf(op->getResult(0)).isUnsignedInteger() ||
      isa<tosa::ClampOp, tosa::ConcatOp, tosa::GatherOp, tosa::IdentityOp,
          tosa::PadOp, tosa::RescaleOp, tosa::ReshapeOp, tosa::ReverseOp,
          tosa::ScatterOp, tosa::SelectOp, tosa::SliceOp, tosa::TileOp,
          tosa::TransposeOp>(op))
    return success();
  return op->emitError() << op->getName()
                         << " cannot compute an unsigned result; use a rescale";
}

static FailureOr<Value> convert(Operation *op, const IRMapping &mapping) {
  // An operand may be the result of something that was refused.
  for (Value value : llvm::concat<Value>(op->getResults(), op->getOperands()))
    if (failed(checkType(op, value.getType())))
      return failure();
  for (Value operand : op->getOperands())
    if (isa<tosa::shapeType>(operand.getType()) &&
        !operand.getDefiningOp<tosa::ConstShapeOp>())
      return op->emitError("shapes must be constant");
  if (op->getNumResults() == 1) {
    ElementsAttr elements;
    if (matchPattern(op, m_Constant(&elements)))
      return convertConstant(op, elements);
    if (failed(checkWideIntegers(op)) || failed(checkUnsignedResult(op)))
      return failure();
    Converter converter(op, mapping);
    for (auto kind :
         {&Converter::convertElementwise, &Converter::convertDataMovement,
          &Converter::convertConvolution, &Converter::convertReduction})
      if (FailureOr<Value> result = (converter.*kind)();
          failed(result) || *result)
        return result;
  }
  if (auto custom = dyn_cast<tosa::CustomOp>(op))
    return op->emitError() << "the OpenCL target has no custom operator '"
                           << custom.getOperatorName() << "'";
  return op->emitError() << op->getName() << " is not in TOSA's integer or "
                         << "floating-point profile, which the OpenCL target "
                            "compiles";
}

static LogicalResult checkSignature(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError("the function must have exactly one block");
  for (Type type : function.getArgumentTypes())
    if (isa<tosa::shapeType>(type))
      return function.emitError("shapes must be constant");
    else if (failed(checkType(function, type)))
      return failure();
  return success();
}

/// Goes on after a refusal, so that one run finds them all.
static void convertAll(MLIRContext *context, ArrayRef<Operation *> ops,
                       IRMapping &mapping, SmallVectorImpl<Refusal> &refusals) {
  ErrorCatcher catcher(context);
  for (Operation *op : ops) {
    if (isa<tosa::ConstShapeOp>(op))
      continue;
    FailureOr<Value> result = convert(op, mapping);
    if (succeeded(result))
      mapping.map(op->getResult(0), *result);
    else
      refusals.push_back({op, catcher.getMessage()});
  }
}

LogicalResult clgpu::convertFromTosa(func::FuncOp function,
                                     SmallVectorImpl<Refusal> &refusals) {
  if (failed(checkSignature(function)))
    return failure();
  function->removeAttr(kFallbackAttrName);

  Block &block = function.front();
  auto originals =
      llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
  IRMapping mapping;
  convertAll(function.getContext(), originals, mapping, refusals);
  if (!refusals.empty())
    return failure();

  LayerBuilder builder(block.getTerminator());
  for (OpOperand &result : block.getTerminator()->getOpOperands()) {
    Type type = result.get().getType();
    if (!isa<RankedTensorType>(type))
      return function.emitError("the function must return tensors");
    Value tensor = mapping.lookupOrDefault(result.get());
    result.set(tensor.getType() == type
                   ? tensor
                   : ViewOp::create(builder, type, tensor));
  }
  for (Operation *op : llvm::reverse(originals))
    op->erase();
  cleanUp(function);
  clgpu::setIrVersion(function);
  return success();
}

/// One error, with a note for each further operator.
static LogicalResult refuseCpuOperators(func::FuncOp function) {
  std::optional<InFlightDiagnostic> error;
  for (auto custom : function.getOps<tosa::CustomOp>()) {
    auto cpu = CpuOperator::read(custom->getDiscardableAttrDictionary());
    if (cpu && error)
      error->attachNote(function.getLoc()) << cpu->reason;
    else if (cpu)
      error.emplace(emitError(function.getLoc(), cpu->reason));
  }
  return failure(error.has_value());
}

namespace {
struct ConvertTosaToCLGPUPass
    : carina::impl::ConvertTosaToCLGPUPassBase<ConvertTosaToCLGPUPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyUnconverted(function)) ||
        failed(refuseCpuOperators(function)))
      return signalPassFailure();
    SmallVector<Refusal> refusals;
    if (failed(convertFromTosa(function, refusals)))
      signalPassFailure();
    DenseSet<Location> named;
    for (const auto &[op, reason] : refusals) {
      std::string origin = describeOrigin(op->getLoc());
      if (!origin.starts_with(kOperatorPrefix))
        emitError(op->getLoc(), reason);
      else if (named.insert(op->getLoc()).second)
        emitError(function.getLoc()) << origin << ": " << reason;
    }
  }
};
} // namespace
