//===- GraphOps.cpp - Operations on tensors -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static LogicalResult verifyResultType(Operation *op, Shape shape,
                                      unsigned bits) {
  Value result = op->getResult(0);
  if (getMapShape(result) != shape || getElementBits(result) != bits)
    return op->emitOpError() << "gives " << shape.height << "x" << shape.width
                             << "x" << shape.depth << "xi" << bits
                             << ", but its result is " << result.getType();
  return success();
}

static LogicalResult verifyNative(Operation *op, KernelKind kind) {
  const Accelerator *accelerator = findAccelerator(op);
  if (accelerator && !accelerator->findOperation(kind))
    return op->emitOpError() << "is '" << stringifyKernelKind(kind)
                             << "', which " << accelerator->name << " lacks";
  return success();
}

static LogicalResult verifyWindow(Operation *op, KernelKind kind,
                                  WindowAttr window, int64_t depth,
                                  unsigned bits) {
  if (std::optional<std::string> fault =
          findWindowFault(getLimits(op), kind, window))
    return op->emitOpError() << "has an illegal window: " << *fault;
  if (failed(verifyNative(op, kind)))
    return failure();
  Shape input = getMapShape(op->getOperand(0));
  Shape result = getMapShape(op->getResult(0));
  return verifyResultType(
      op,
      {std::min(window.getOutputSize(0, input.height), result.height),
       std::min(window.getOutputSize(1, input.width), result.width), depth},
      bits);
}

static LogicalResult verifyConstant(Operation *op, StringRef name,
                                    ElementsAttr attr, ArrayRef<int64_t> shape,
                                    unsigned bits) {
  auto type =
      RankedTensorType::get(shape, IntegerType::get(op->getContext(), bits));
  if (attr.getType() != type)
    return op->emitOpError() << "expects " << name << " of type " << type
                             << ", but has " << attr.getType();
  if (!hasData(attr))
    return op->emitOpError() << "has no data for its " << name;
  return success();
}

/// Checks a zero point or other value of `map`'s type. 32 bits have none.
static LogicalResult verifyValue(Operation *op, StringRef name, int64_t value,
                                 Value map) {
  int64_t bits = getElementBits(map);
  if (bits >= 32 ? value != 0 : !llvm::isIntN(bits, value))
    return op->emitOpError() << "has a " << name << " of " << value << " for "
                             << bits << "-bit values";
  return success();
}

LogicalResult ConvOp::verify() {
  int64_t inputs = getMapShape(getInput()).depth;
  int64_t outputs = isDepthwise() ? inputs : getMapShape(getResult()).depth;
  SmallVector<int64_t> shape(getWindow().getKernel().asArrayRef());
  shape.push_back(inputs);
  if (!isDepthwise())
    shape.insert(shape.begin(), outputs);
  if (failed(verifyConstant(*this, "weights", getWeights(), shape, 8)) ||
      failed(
          verifyConstant(*this, "bias", getBias(), outputs,
                         getBias().getElementType().isInteger(64) ? 64 : 32)) ||
      failed(verifyValue(*this, "zero point", getInputZp(), getInput())))
    return failure();
  if (!llvm::isInt<8>(getWeightZp()))
    return emitOpError("has a weight zero point beyond 8 bits");
  return verifyWindow(
      *this, isDepthwise() ? KernelKind::Depthwise : KernelKind::Conv,
      getWindow(), outputs, getElementBits(getInput()) == 8 ? 32 : 48);
}

LogicalResult PoolOp::verify() {
  int64_t depth = getMapShape(getInput()).depth;
  KernelKind kind = getKernelKind(*this).value_or(KernelKind::MaxPool);
  auto bits = unsigned(getElementBits(getInput()));
  const Accelerator *accelerator = findAccelerator(*this);
  if (bits == 32 &&
      (!isExtreme(kind) ||
       (accelerator && !accelerator->canCompute(kind, bits, bits))))
    return emitOpError("cannot read 32-bit values");
  if (kind != KernelKind::AveragePool) {
    if (getInputZp())
      return emitOpError("takes a maximum, and so no zero point");
    return verifyWindow(*this, kind, getWindow(), depth,
                        isExtreme(kind) ? bits : 32);
  }
  if (failed(verifyValue(*this, "zero point", getInputZp(), getInput())))
    return failure();
  // The hardware divides if and only if some window overlaps the padding.
  bool overlapsPadding = false;
  for (int axis : {0, 1}) {
    int64_t size = getInput().getType().getDimSize(axis);
    Span span = getWindow()
                    .getReach(axis, size)
                    .getPaddedInputs({0, getType().getDimSize(axis)});
    overlapsPadding |= span.begin < 0 || span.end > size;
  }
  if (overlapsPadding != (getKind() == PoolKind::Average))
    return emitOpError("must be an average if it reads padding, else a sum");
  return verifyWindow(*this, KernelKind::AveragePool, getWindow(), depth, 32);
}

LogicalResult ReduceSumOp::verify() {
  if (failed(verifyNative(*this, KernelKind::ReduceSum)))
    return failure();
  Shape input = getMapShape(getInput());
  return verifyResultType(*this, {input.height, input.width, 1}, 32);
}

LogicalResult ElementwiseOp::verify() {
  KernelKind kind = getKind();
  if (!isElementwise(kind) || kind == KernelKind::LeakyRelu)
    return emitOpError() << "cannot be '" << stringifyKernelKind(kind) << "'";
  if (failed(verifyNative(*this, kind)))
    return failure();
  if (size_t count = isBinary(kind) ? 2 : 1; getInputs().size() != count)
    return emitOpError() << "expects " << count << " operand(s), but has "
                         << getInputs().size();
  if (getShift() && kind > KernelKind::Sub)
    return emitOpError("can only shift a product, a sum or a difference");

  Value lhs = getInputs().front(), rhs = getInputs().back();
  int64_t bits = getElementBits(lhs);

  if (getElementBits(rhs) != bits)
    return emitOpError("expects operands of one element type");
  if (bits != 32 && !keepsType(kind) && (kind != KernelKind::Mul || getShift()))
    return emitOpError("expects 32-bit operands");

  if (getMapShape(lhs) != getMapShape(getResult()))
    std::swap(lhs, rhs);
  for (auto [whole, part] :
       llvm::zip_equal(cast<ShapedType>(lhs.getType()).getShape(),
                       cast<ShapedType>(rhs.getType()).getShape()))
    if (part != whole && part != 1)
      return emitOpError("can broadcast only one operand, from a size of 1");
  return verifyResultType(*this, getMapShape(lhs), keepsType(kind) ? bits : 32);
}

/// For an operation that `readsWholeRows`.
static LogicalResult verifyRows(Operation *op, KernelKind kind, int64_t bits) {
  if (failed(verifyNative(op, kind)))
    return failure();
  std::optional<Shape> shape =
      inferRows(kind, getMapShape(op->getOperands().front()),
                getMapShape(op->getOperands().back()));
  if (!shape)
    return op->emitOpError("has operands whose shapes do not go together");
  return verifyResultType(op, *shape, bits);
}

LogicalResult MatMulOp::verify() {
  int64_t bits = getElementBits(getLhs());
  if (getElementBits(getRhs()) != bits)
    return emitOpError("expects operands of one element type");
  return success(
      succeeded(verifyValue(*this, "zero point", getLhsZp(), getLhs())) &&
      succeeded(verifyValue(*this, "zero point", getRhsZp(), getRhs())) &&
      succeeded(verifyRows(*this, KernelKind::MatMul, bits == 8 ? 32 : 48)));
}

LogicalResult TransposeOp::verify() {
  return verifyRows(*this, KernelKind::Transpose, getElementBits(*this));
}

LogicalResult ReverseOp::verify() {
  return verifyRows(*this, KernelKind::Reverse, getElementBits(*this));
}

LogicalResult GatherOp::verify() {
  return verifyRows(*this, KernelKind::Gather, getElementBits(*this));
}

LogicalResult ScatterOp::verify() {
  return verifyRows(*this, KernelKind::Scatter, getElementBits(*this));
}

LogicalResult ResizeOp::verify() {
  if (!isResize(getKind()))
    return emitOpError("must be 'bilinear' or 'nearest'");
  if (std::optional<std::string> fault =
          findWindowFault(getLimits(*this), getKind(), getWindow()))
    return emitOpError() << "has an illegal window: " << *fault;
  if (failed(verifyNative(*this, getKind())))
    return failure();
  for (int axis : {0, 1}) {
    int64_t size = getInput().getType().getDimSize(axis);
    if (getWindow()
            .getReach(axis, size)
            .getFirstInput(getType().getDimSize(axis) - 1) >= size)
      return emitOpError("has outputs that lie beyond its input");
  }
  int64_t bits = getElementBits(getInput());
  bool sums = getKind() == KernelKind::Bilinear;
  if (sums && getWindow().getUnit()[0] * getWindow().getUnit()[1] << bits >
                  int64_t(1) << 30)
    return emitOpError("has units that let its sums exceed 30 bits");
  Shape result = getMapShape(*this);
  return verifyResultType(
      *this, {result.height, result.width, getMapShape(getInput()).depth},
      sums ? 32 : bits);
}

LogicalResult SigmoidOp::verify() {
  if (getKind() == Sigmoid::None)
    return emitOpError("must be 'logistic' or 'tanh'");
  const Accelerator *accelerator = findAccelerator(*this);
  if (accelerator && !accelerator->hasSigmoids)
    return emitOpError() << "is an operation that " << accelerator->name
                         << " lacks";
  return success();
}

LogicalResult RescaleOp::verify() {
  int64_t count = getMultipliers().size();
  int64_t depth = getMapShape(getInput()).depth;
  if (int64_t(getShifts().size()) != count || (count != 1 && count != depth))
    return emitOpError() << "expects 1 or " << depth
                         << " multipliers, and as many shifts";
  if (*llvm::min_element(getMultipliers()) < 0)
    return emitOpError("has a negative multiplier");
  if (llvm::any_of(getShifts(), [](int8_t s) { return s < 0 || s > 63; }))
    return emitOpError("expects shifts between 0 and 63");
  return success(
      succeeded(verifyValue(*this, "zero point", getInputZp(), getInput())) &&
      succeeded(verifyValue(*this, "zero point", getOutputZp(), getResult())));
}

std::optional<int64_t> RescaleOp::getWholeFactor() {
  uint64_t multiplier = getMultipliers().front();
  int shift = getShifts().front();
  if (isPerChannel() || multiplier >> shift << shift != multiplier)
    return std::nullopt;
  return multiplier >> shift;
}

LogicalResult ClampOp::verify() {
  unsigned bits = getElementBits(getInput());
  if (!llvm::isIntN(bits, getMin()) || !llvm::isIntN(bits, getMax()) ||
      getMin() > getMax())
    return emitOpError("expects a range within that of its type");
  return success();
}

LogicalResult TableOp::verify() {
  int64_t bits = getElementBits(getResult());
  bool interpolates = getElementBits(getInput()) == 16;
  if (interpolates != (bits == 16) &&
      !(bits == 32 &&
        getFusionRules(findAccelerator(*this)).interpolatesToWideElements))
    return emitOpError("must have 16 bits on both sides or on neither");
  if (interpolates)
    return verifyConstant(*this, "entries", getEntries(), {512, 2}, 16);
  return verifyConstant(*this, "entries", getEntries(), 256, bits);
}

LogicalResult PadOp::verify() {
  ArrayRef<int64_t> amounts = getAmounts();
  if (*llvm::max_element(amounts) > kMaxMapExtent)
    return emitOpError() << "adds more than " << kMaxMapExtent << " elements";
  if (failed(verifyValue(*this, "value", getValue(), getInput())))
    return failure();
  Shape input = getMapShape(getInput());
  return verifyResultType(*this,
                          {input.height + amounts[0] + amounts[1],
                           input.width + amounts[2] + amounts[3],
                           input.depth + amounts[4] + amounts[5]},
                          getElementBits(getInput()));
}

static LogicalResult verifyWithin(Operation *op, const Access &access,
                                  RankedTensorType tensor) {
  Span hull = access.getHull();
  if (hull.begin < 0 || hull.end > tensor.getNumElements())
    return op->emitOpError() << "reaches from element " << hull.begin << " to "
                             << hull.end << " of " << tensor;
  return success();
}

LogicalResult ExtractOp::verify() {
  Access access = getAccess();
  if (access.rowStride < 0 || access.columnStride < 0)
    return emitOpError("has a negative stride");
  return verifyWithin(*this, access, getInput().getType());
}

Value ExtractOp::createOrReshape(OpBuilder &builder, Location loc, Value input,
                                 const Access &access) {
  auto whole = cast<ShapedType>(input.getType());
  RankedTensorType type = getMapType(access.shape, whole.getElementType());
  if (access.isContiguous() && type.getNumElements() == whole.getNumElements())
    return builder.createOrFold<ReshapeOp>(loc, type, input);
  return create(builder, loc, type, input,
                AccessAttr::get(builder.getContext(), access));
}

LogicalResult AssembleOp::verify() {
  if (getAccesses().size() != getPieces().size())
    return emitOpError("must have an access for each piece");
  int64_t elements = 0;
  for (unsigned piece = 0; piece < getNumOperands(); ++piece) {
    if (failed(verifyWithin(*this, getAccess(piece), getType())))
      return failure();
    elements += getAccess(piece).shape.getNumElements();
  }
  if (elements != getType().getNumElements())
    return emitOpError() << "has pieces of " << elements
                         << " elements for a result of "
                         << getType().getNumElements();
  return success();
}

LogicalResult HostOp::verify() {
  if (getOffsets() && getOffsets()->size() != getNumResults())
    return emitOpError("must have an offset for each result");
  return success();
}
