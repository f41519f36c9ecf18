//===- BufferOps.cpp - Operations on buffers ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Encoding.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/EthosU/WeightStreams.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static LogicalResult verifyOffset(PlacedOpInterface op) {
  if (op.getOffset().value_or(0) % kAlignment)
    return op->emitOpError()
           << "has an offset that is no multiple of " << kAlignment;
  return success();
}

/// Whether the elements follow each other as in a tensor.
static bool isDense(BufferType type) {
  return type.getLayout() == Layout::NHWC && !type.getRollingRows();
}

static bool isWholeBuffer(Value buffer) {
  return buffer.getDefiningOp<PlacedOpInterface>();
}

static LogicalResult verifyInterface(Operation *op, RankedTensorType tensor,
                                     TypedValue<BufferType> buffer) {
  BufferType type = buffer.getType();
  if (type.getSpace() != MemorySpace::Arena || !isDense(type) ||
      !isWholeBuffer(buffer))
    return op->emitOpError("expects a whole NHWC buffer in the arena");
  // Other elements are held as bytes, and an empty tensor takes one.
  int64_t bytes = type.getMapShape().getNumElements() * type.getBits() / 8;
  if ((hasNativeElements(tensor) &&
       type.getElementType() != tensor.getElementType()) ||
      bytes != std::max<int64_t>(*getTensorBytes(tensor), type.getBits() / 8))
    return op->emitOpError("expects a buffer with the tensor's elements");
  return success();
}

LogicalResult AllocOp::verify() {
  if (getType().getSpace() == MemorySpace::Constants)
    return emitOpError("cannot allocate among the constants");
  if (getDoubleBuffered() && getType().isFeatureMap())
    return emitOpError("can double-buffer only bytes");
  int64_t bytes = getType().getStorageBytes(),
          overlap = getOverlap().value_or(0);
  if (bool(getDonor()) != getOverlap().has_value() || overlap < -bytes ||
      overlap > bytes ||
      (getDonor() && (!isWholeBuffer(getDonor()) ||
                      getDonor().getType().getSpace() != getType().getSpace())))
    return emitOpError(
        "can overlap only a whole buffer of its space, by at most its size");
  return verifyOffset(*this);
}

LogicalResult ConstantOp::verify() {
  BufferType type = getType();
  if (type.getSpace() != MemorySpace::Constants || !isDense(type))
    return emitOpError("must be an NHWC buffer among the constants");
  if (!hasData(getData()))
    return emitOpError("has no data");
  int64_t bits = getData().getNumElements() *
                 getData().getElementType().getIntOrFloatBitWidth();
  if (bits != type.getMapShape().getNumElements() * type.getBits())
    return emitOpError("has data of another size than its buffer");
  return verifyOffset(*this);
}

LogicalResult InputOp::verify() {
  if (failed(verifyInterface(*this, getTensor().getType(), getBuffer())))
    return failure();
  return verifyOffset(*this);
}

LogicalResult OutputOp::verify() {
  return verifyInterface(*this, getType(), getBuffer());
}

LogicalResult ViewOp::verify() {
  BufferType source = getSource().getType(), view = getType();
  if (getOrigin().size() != source.getShape().size() ||
      view.getShape().size() != source.getShape().size() ||
      view != source.withShape(view.getShape()))
    return emitOpError("must keep the rank, element type, space and layout");
  for (auto [origin, size, whole] :
       llvm::zip_equal(getOrigin(), view.getShape(), source.getShape()))
    if (origin < 0 || origin > whole - size)
      return emitOpError() << "takes " << size << " elements from " << origin
                           << " on, out of " << whole;
  if (source.getRollingRows() && view.getShape()[0] > source.getRollingRows())
    return emitOpError() << "takes " << view.getShape()[0]
                         << " rows, but the rolling buffer holds "
                         << source.getRollingRows();
  bool isAligned = !source.isFeatureMap() || source.getLayout() != Layout::NHWC;
  if (isAligned && getOrigin().back() % kAlignment)
    return emitOpError() << "must start at a multiple of " << kAlignment;
  return success();
}

LogicalResult ReinterpretOp::verify() {
  BufferType source = getSource().getType();
  if (!isWholeBuffer(getSource()) || !isDense(source))
    return emitOpError("expects a whole NHWC buffer that does not roll");
  int64_t elements = source.getMapShape().getNumElements();
  Span hull = getAccess().getHull();
  if (getType() != source.withShape(getType().getShape()) ||
      (!getPosition() && hull.end != elements))
    return emitOpError("must keep the elements, space and layout");
  if (hull.begin < 0 || hull.end > elements)
    return emitOpError() << "reaches from element " << hull.begin << " to "
                         << hull.end << " of " << elements;
  return success();
}

LogicalResult DmaOp::verify() {
  BufferType source = getSource().getType();
  BufferType destination = getDestination().getType();
  for (TypedValue<BufferType> side : {getSource(), getDestination()})
    if (side.getType().isFeatureMap() &&
        !(isWholeBuffer(side) && isDense(side.getType())))
      return emitOpError("can transfer a map only if it is whole and NHWC");
  if (source.getShape() != destination.getShape() ||
      source.getElementType() != destination.getElementType() ||
      (!source.isFeatureMap() && source.getShape().front() % kAlignment))
    return emitOpError() << "expects equal sizes that are multiples of "
                         << kAlignment;
  if (source.getSpace() == MemorySpace::Shram ||
      destination.getSpace() == MemorySpace::Constants)
    return emitOpError("cannot read SHRAM or write constants");
  return success();
}

//===----------------------------------------------------------------------===//
// ComputeOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyShapes(ComputeOp op) {
  for (TypedValue<BufferType> map : {op.getIfm(), op.getIfm2(), op.getOfm()}) {
    if (map && map.getType().getRollingRows())
      return op.emitOpError("must use a rolling buffer through a view");
    if (map && *llvm::max_element(map.getType().getShape()) > kMaxMapExtent)
      return op.emitOpError() << "has a dimension above " << kMaxMapExtent;
  }
  KernelKind kind = op.getKind();
  WindowAttr window = op.getWindow();
  if (std::optional<std::string> fault = findWindowFault(kind, window))
    return op.emitOpError() << "has an illegal window: " << *fault;
  if (kind >= KernelKind::ReduceSum &&
      window != WindowAttr::get(op.getContext()))
    return op.emitOpError("takes no window");

  Shape ifm = op.getIfm().getType().getMapShape();
  Shape ofm = op.getOfm().getType().getMapShape();
  auto getRead = [&](int axis, int64_t outputs) {
    return window.getReach(axis, 0).getPaddedInputs({0, outputs}).end -
           window.getPad()[2 * axis + 1];
  };
  Shape read{getRead(0, ofm.height), getRead(1, ofm.width),
             readsAllChannels(kind) ? ifm.depth : ofm.depth};
  if (read != ifm)
    return op.emitOpError()
           << "reads " << read.height << "x" << read.width << "x" << read.depth
           << " elements, but its IFM is " << op.getIfm().getType();

  if (op.getIfm2())
    for (auto [part, whole] : llvm::zip_equal(op.getIfm2().getType().getShape(),
                                              op.getOfm().getType().getShape()))
      if (part != whole && part != 1)
        return op.emitOpError("cannot broadcast its IFM2 to its OFM");
  return success();
}

static LogicalResult verifyStreams(ComputeOp op) {
  int64_t starts[2] = {0, 0};
  if (op.getSecondCore())
    llvm::copy(*op.getSecondCore(), starts);
  for (auto [stream, start] :
       llvm::zip_equal(std::array{op.getWeights(), op.getScales()}, starts)) {
    if (bool(stream) != hasWeights(op.getKind()))
      return op.emitOpError(
          "must have weights and scales if and only if it is a convolution");
    if (!stream)
      continue;
    int64_t bytes = stream.getType().getShape().front();
    if (stream.getType().getSpace() == MemorySpace::Shram ||
        bytes % kAlignment || start % kAlignment || start < 0 || start > bytes)
      return op.emitOpError() << "expects streams in a region, in multiples of "
                              << kAlignment << " bytes";
  }
  int64_t needed = kScaleRecordBytes * op.getOfm().getType().getShape().back();
  if (op.getScales() && op.getScales().getType().getShape().front() < needed)
    return op.emitOpError() << "needs " << needed << " bytes of scales";
  return success();
}

static LogicalResult verifyArithmetic(ComputeOp op) {
  using enum KernelKind;
  KernelKind kind = op.getKind();
  BufferType ifm = op.getIfm().getType(), ofm = op.getOfm().getType();
  InputStageAttr input = op.getInput();
  OutputStageAttr output = op.getOutput();
  bool isWide = ifm.getBits() == 32;
  if ((kind >= Clz ? !isWide : isWide && kind < ReduceSum) ||
      ((kind == Clz || kind == Shl) && ofm.getBits() != 32))
    return op.emitOpError() << "cannot compute " << ofm.getElementType()
                            << " from " << ifm.getElementType();
  if (op.getIfm2() && op.getIfm2().getType().getBits() != ifm.getBits())
    return op.emitOpError("expects operands of one element type");
  if (isWide && (input.getIfmZp() || input.getIfm2Zp()))
    return op.emitOpError("has a zero point for 32-bit values");
  if (kind == ReduceSum &&
      (ifm.getLayout() != Layout::NHWC || ofm.getShape().back() != 1))
    return op.emitOpError("must sum an NHWC map into one channel");

  bool scalesOperands =
      input.getMode() || input.getScale() != 1 || input.getScaleB() != 1;
  bool multiplies = output.getScale() != 1;
  bool mustBeUnit =
      kind == MaxPool || (kind == AveragePool && op.getWindow().hasPadding());
  if ((mustBeUnit && (multiplies || output.getShift())) ||
      (isElementwise(kind) && (isWide || ofm.getBits() == 32) &&
       (scalesOperands || multiplies)))
    return op.emitOpError("has a scale that the hardware would not apply");
  return success();
}

Value npu::getWholeBuffer(Value part) {
  while (isa_and_present<ViewOp, ReinterpretOp>(part.getDefiningOp()))
    part = part.getDefiningOp()->getOperand(0);
  return part;
}

/// The same before dominance is checked, when a view might refer to itself.
static Value getUnverifiedWhole(Value buffer) {
  while (isa_and_present<ViewOp, ReinterpretOp>(buffer.getDefiningOp())) {
    Operation *view = buffer.getDefiningOp();
    buffer = view->getOperand(0);
    if (Operation *source = buffer.getDefiningOp();
        source && (source->getBlock() != view->getBlock() ||
                   !source->isBeforeInBlock(view)))
      break;
  }
  return buffer;
}

LogicalResult ComputeOp::verify() {
  if (bool(getIfm2()) != isBinary(getKind()))
    return emitOpError("must have an IFM2 if and only if it is binary");
  BufferType ofm = getOfm().getType();
  if (ofm.getSpace() == MemorySpace::Constants)
    return emitOpError("cannot write constants");
  if (getTable()) {
    int64_t bytes = ofm.getBits() == 16 ? 2048 : 256 * ofm.getBits() / 8;
    if (getTable().getType() !=
        BufferType::get(getContext(), bytes, MemorySpace::Shram))
      return emitOpError() << "expects a table of " << bytes
                           << " bytes in SHRAM";
  }
  if (failed(verifyStreams(*this)) || failed(verifyShapes(*this)) ||
      failed(verifyArithmetic(*this)))
    return failure();
  bool readsOnlyItsPlace = isElementwise(getKind()) ||
                           (getKind() == KernelKind::AveragePool &&
                            getWindow() == WindowAttr::get(getContext()));
  if (!readsOnlyItsPlace &&
      getUnverifiedWhole(getIfm()) == getUnverifiedWhole(getOfm()))
    return emitOpError("cannot overwrite its own input");
  return verifyEncoding(*this);
}

static MapFormat getFormat(TypedValue<BufferType> map) {
  TypedValue<BufferType> whole = map;
  while (auto view = whole.getDefiningOp<ViewOp>())
    whole = view.getSource();
  int64_t depth = whole.getType().getShape().back();
  if (auto reinterpret = whole.getDefiningOp<ReinterpretOp>())
    depth = getStoredDepth(reinterpret.getAccess());
  return {map.getType().getBits(), map.getType().getLayout(),
          depth == map.getType().getShape().back() ? 0 : depth};
}

Kernel ComputeOp::getKernel() {
  Kernel kernel;
  kernel.kind = getKind();
  kernel.ofm = getOfm().getType().getMapShape();
  kernel.ifmDepth = getIfm().getType().getShape().back();
  kernel.y = getWindow().getAxis(0);
  kernel.x = getWindow().getAxis(1);
  kernel.ifmFormat = getFormat(getIfm());
  kernel.ofmFormat = getFormat(getOfm());
  if (getIfm2()) {
    kernel.ifm2Format = getFormat(getIfm2());
    kernel.ifm2 = getIfm2().getType().getMapShape();
  }
  kernel.traversal = getBlocking().getTraversal();
  kernel.scalesOperand = getInput().getMode() != 0;
  kernel.wideAccumulators = needsWideAccumulators(kernel);
  kernel.usesTable = getTable() != nullptr;
  return kernel;
}
