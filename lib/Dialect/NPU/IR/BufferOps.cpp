//===- BufferOps.cpp - Operations on buffers ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Syntax.h"
#include "carina/Dialect/NPU/IR/Encoding.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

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

static StringRef getTableMemoryName(Operation *op) {
  const Accelerator *accelerator = findAccelerator(op);
  return accelerator ? accelerator->tables.name : "the table memory";
}

/// Checks a number that a register of the target must hold.
static LogicalResult verifyAtMost(Operation *op, StringRef name, int64_t value,
                                  const Accelerator &accelerator,
                                  int64_t most) {
  if (value <= most)
    return success();
  return op->emitOpError() << "has '" << name << "' of " << value << ", but on "
                           << accelerator.name << " its maximum value is "
                           << most;
}

static bool isWholeBuffer(Value buffer) {
  return buffer.getDefiningOp<PlacedOpInterface>();
}

static LogicalResult verifyInterface(Operation *op, RankedTensorType tensor,
                                     TypedValue<BufferType> buffer) {
  BufferType type = buffer.getType();
  bool isStreamed = llvm::any_of(buffer.getUsers(), [&](Operation *user) {
    return isa<InputOp>(op) ? isa<ReceiveOp>(user) : isa<SendOp>(user);
  });
  if (type.getSpace() != MemorySpace::Arena ||
      type.getLayout() != Layout::NHWC ||
      (type.getRollingRows() && !isStreamed) || !isWholeBuffer(buffer))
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
  if (getType().getSpace() == MemorySpace::Chain)
    return emitOpError("cannot make a chaining buffer");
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

LogicalResult ChainBufferOp::verify() {
  if (getType().getSpace() != MemorySpace::Chain)
    return emitOpError("must make a buffer in the space 'chain'");
  if (!llvm::all_of(getBuffer().getUsers(), llvm::IsaPred<ComputeOp>))
    return emitOpError("is only for computations to use");
  return success();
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

static LogicalResult verifyBand(Operation *op, BufferType type, int64_t end) {
  if (!type.getRollingRows() ||
      end > type.getMapShape().getNumElements() * type.getBits() / 8)
    return op->emitOpError(
        "expects a rolling buffer, and an end within its tensor");
  return success();
}

LogicalResult ReceiveOp::verify() {
  auto input = getRing().getDefiningOp<InputOp>();
  if (!input || !isa<BlockArgument>(input.getTensor()))
    return emitOpError("expects the buffer of an argument");
  return verifyBand(*this, getRing().getType(), int64_t(getEnd()));
}

LogicalResult SendOp::verify() {
  if (llvm::none_of(getRing().getUsers(), [](Operation *user) {
        return isa<OutputOp>(user) && user->hasOneUse() &&
               isa<func::ReturnOp>(*user->user_begin());
      }))
    return emitOpError("expects the buffer of a result");
  return verifyBand(*this, getRing().getType(), int64_t(getEnd()));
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
  if (!isWholeBuffer(getSource()) || source.getLayout() != Layout::NHWC)
    return emitOpError("expects a whole NHWC buffer");
  Shape shape = source.getMapShape();
  int64_t elements = shape.getNumElements();
  Access access = getAccess();
  Span hull = access.getHull();
  if (getType().getElementType() != source.getElementType() ||
      getType().getSpace() != source.getSpace() ||
      getType().getLayout() != source.getLayout() ||
      (!getPosition() && hull.end != elements))
    return emitOpError("must keep the elements, space and layout");
  // No row may lie across the place where the buffer wraps.
  int64_t held = source.getRollingRows() * shape.width * shape.depth;
  if (getType().getRollingRows() * access.rowStride != held ||
      (held ? access.getHull({0, 1}).end > access.rowStride
            : getType().getRollingRows() != 0))
    return emitOpError("must roll through the same elements, in whole rows");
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
  if (source.getSpace() == MemorySpace::Tables ||
      destination.getSpace() == MemorySpace::Constants)
    return emitOpError() << "cannot read " << getTableMemoryName(*this)
                         << " or write constants";
  return success();
}

template <typename WaitOp>
static LogicalResult verifyWait(WaitOp op, Queue Description::*queue) {
  const Accelerator *accelerator = findAccelerator(op);
  if (!accelerator)
    return success();
  return verifyAtMost(op, "unfinished", op.getUnfinished(), *accelerator,
                      (accelerator->*queue).maxWait);
}

LogicalResult DmaWaitOp::verify() {
  return verifyWait(*this, &Description::transferQueue);
}

LogicalResult KernelWaitOp::verify() {
  return verifyWait(*this, &Description::kernelQueue);
}

//===----------------------------------------------------------------------===//
// ComputeOp
//===----------------------------------------------------------------------===//

/// For an operation that `readsWholeRows`.
static LogicalResult verifyRows(ComputeOp op) {
  KernelKind kind = op.getKind();
  Shape ifm = op.getIfm().getType().getMapShape(),
        ofm = op.getOfm().getType().getMapShape();
  Shape ifm2 = op.getIfm2() ? op.getIfm2().getType().getMapShape() : Shape();
  if (inferRows(kind, ifm, ifm2) != ofm)
    return op.emitOpError("has maps whose shapes do not go together");
  if (kind == KernelKind::MatMul &&
      (ifm2.height > 1 ||
       (ofm.height > 1 && op.getBlocking().getShape().width * ofm.width > 1)))
    return op.emitOpError("multiplies one matrix with one row, or with one "
                          "column in blocks of one column");
  if (!isTransfer(kind))
    return success();
  if (op.getIfm2().getType().getBits() != 32 ||
      op.getIfm().getType().getBits() != op.getOfm().getType().getBits() ||
      op.getTable())
    return op.emitOpError("moves its elements unchanged, by 32-bit indices");
  if (auto fault = getLimits(op).transferRows.check(
          std::max({ofm.height, ofm.width, ifm2.depth})))
    return op.emitOpError() << "is too large: " << *fault;
  return success();
}

static LogicalResult verifyShapes(ComputeOp op) {
  for (TypedValue<BufferType> map : {op.getIfm(), op.getIfm2(), op.getOfm()}) {
    if (map && map.getType().getRollingRows())
      return op.emitOpError("must use a rolling buffer through a view");
    if (map && *llvm::max_element(map.getType().getShape()) > kMaxMapExtent)
      return op.emitOpError() << "has a dimension above " << kMaxMapExtent;
  }
  KernelKind kind = op.getKind();
  WindowAttr window = op.getWindow();
  if (std::optional<std::string> fault =
          findWindowFault(getLimits(op), kind, window))
    return op.emitOpError() << "has an illegal window: " << *fault;
  if (!hasWindow(kind) && window != WindowAttr::get(op.getContext()))
    return op.emitOpError("takes no window");
  if (readsWholeRows(kind))
    return verifyRows(op);

  Shape ifm = op.getIfm().getType().getMapShape();
  Shape ofm = op.getOfm().getType().getMapShape();
  auto getRead = [&](int axis, int64_t outputs) {
    int64_t end = window.getReach(axis, 0).getPaddedInputs({0, outputs}).end;
    // The last neighbour of a resize may lie beyond the edge.
    if (isResize(kind) && end - 1 == op.getIfm().getType().getShape()[axis])
      --end;
    return end - window.getPad()[2 * axis + 1];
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

static ArrayRef<int64_t> getStarts(ComputeOp op) {
  return op.getStreamStarts().value_or(ArrayRef<int64_t>());
}

static LogicalResult refuseStreams(ComputeOp op) {
  return op.emitOpError() << "expects streams in a region, in multiples of "
                          << kAlignment << " bytes";
}

static LogicalResult verifyStreams(ComputeOp op) {
  for (TypedValue<BufferType> stream : {op.getWeights(), op.getScales()}) {
    if (bool(stream) != hasWeights(op.getKind()))
      return op.emitOpError(
          "must have weights and scales if and only if it is a convolution");
    if (stream && (stream.getType().getSpace() == MemorySpace::Tables ||
                   stream.getType().getShape().front() % kAlignment))
      return refuseStreams(op);
  }
  for (int64_t start : getStarts(op))
    if (start < 0 || start % kAlignment)
      return refuseStreams(op);
  return success();
}

static LogicalResult verifyArithmetic(ComputeOp op) {
  int64_t bits = op.getIfm().getType().getBits();
  if (op.getIfm2() && !isTransfer(op.getKind()) &&
      op.getIfm2().getType().getBits() != bits)
    return op.emitOpError("expects operands of one element type");
  if (bits == 32 && (op.getInput().getIfmZp() || op.getInput().getIfm2Zp()))
    return op.emitOpError("has a zero point for 32-bit values");
  if (op.getKind() == KernelKind::ReduceSum &&
      op.getOfm().getType().getShape().back() != 1)
    return op.emitOpError("must sum a map into one channel");
  return success();
}

static LogicalResult verifyStreamsOn(ComputeOp op, const WeightFormat &format) {
  size_t starts =
      op.getWeights() ? format.weightStreams + format.scaleStreams - 2 : 0;
  if (getStarts(op).size() != starts)
    return op.emitOpError()
           << "expected streams for " << format.weightStreams << " core(s)";
  if (!op.getWeights())
    return success();
  if (!llvm::is_sorted(op.getWeightBounds()) ||
      !llvm::is_sorted(op.getScaleBounds()))
    return refuseStreams(op);
  int64_t needed =
      format.scaleRecordBytes * op.getOfm().getType().getShape().back();
  if (op.getScales().getType().getShape().front() < needed)
    return op.emitOpError() << "needs " << needed << " bytes of scales";
  return success();
}

static LogicalResult verifyScalesOn(ComputeOp op, const FusionRules &rules) {
  KernelKind kind = op.getKind();
  InputStageAttr input = op.getInput();
  OutputStageAttr output = op.getOutput();
  bool scalesOperands =
      input.getMode() || input.getScale() != 1 || input.getScaleB() != 1;
  bool multiplies = output.getScale() != 1;
  bool isSpecialPool = isExtreme(kind) || (kind == KernelKind::AveragePool &&
                                           op.getWindow().hasPadding());
  bool isWide = op.getIfm().getType().getBits() == 32 ||
                op.getOfm().getType().getBits() == 32;
  if ((isSpecialPool && !rules.scalesEveryPool &&
       (multiplies || output.getShift())) ||
      (isElementwise(kind) && isWide && !rules.scalesWideElements &&
       (scalesOperands || multiplies)))
    return op.emitOpError("has a scale that the hardware would not apply");
  if ((input.getMode() == 3 &&
       (!rules.scalesBothOperands || kind == KernelKind::Mul ||
        (kind > KernelKind::Max && !isComparison(kind)))) ||
      (multiplies &&
       (isResize(kind) ||
        (kind == KernelKind::Mul && op.getIfm().getType().getBits() == 32 &&
         !rules.scalesWideProducts))) ||
      (output.getRounding() == Rounding::Symmetric && !isResize(kind)) ||
      std::max(input.getScale(), output.getScale()) > rules.maxMultiplier)
    return op.emitOpError("has a scale that the hardware would not apply");
  auto isBeyond = [&](TypedValue<BufferType> map, int64_t zeroPoint,
                      bool isUnsigned) {
    return map.getType().getBits() == 16 && zeroPoint &&
           !(isUnsigned && zeroPoint == -INT16_MIN);
  };
  if (!rules.takesZeroPoints16 &&
      (isBeyond(op.getIfm(), input.getIfmZp(), input.getIsUnsigned()) ||
       isBeyond(op.getIfm(), input.getIfm2Zp(), input.getIsUnsigned()) ||
       isBeyond(op.getOfm(), output.getZp(), output.getIsUnsigned())))
    return op.emitOpError(
        "has a zero point for 16-bit values, which the hardware lacks");
  return success();
}

/// Checks all that depends on the target, but for the block: that takes views,
/// which cannot be followed before their order is verified.
static LogicalResult verifyOn(ComputeOp op, const Accelerator &accelerator) {
  BufferType ifm = op.getIfm().getType(), ofm = op.getOfm().getType();
  if (!accelerator.canCompute(op.getKind(), ifm.getBits(), ofm.getBits()))
    return op.emitOpError() << "cannot compute " << ofm.getElementType()
                            << " from " << ifm.getElementType();
  for (TypedValue<BufferType> map : {op.getIfm(), op.getIfm2()})
    if (map && map.getType().getLayout() != Layout::NHWC &&
        !accelerator.readsBricks(op.getKind()))
      return op.emitOpError()
             << "must read an NHWC map on " << accelerator.name;
  if (ofm.getLayout() != Layout::NHWC &&
      !accelerator.writesBricks(op.getKind()))
    return op.emitOpError() << "must write an NHWC map on " << accelerator.name;
  if ((op.feedsChain() || op.continuesChain()) && !accelerator.hasChains)
    return op.emitOpError()
           << "is in a chain, which " << accelerator.name << " lacks";
  return success(
      succeeded(verifyStreamsOn(op, accelerator.weightFormat)) &&
      succeeded(verifyScalesOn(op, accelerator.fusion)) &&
      succeeded(verifyAtMost(op, "blockdep", op.getBlockdep().value_or(0),
                             accelerator, accelerator.maxBlockDependency)));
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
  if (bool(getIfm2()) != hasIfm2(getKind()))
    return emitOpError("must have an IFM2 if and only if it is binary");
  BufferType ofm = getOfm().getType();
  if (ofm.getSpace() == MemorySpace::Constants)
    return emitOpError("cannot write constants");
  if (getTable()) {
    int64_t bytes = ofm.getBits() == 16 ? 2048 : 256 * ofm.getBits() / 8;
    // The size tells a 16-bit index from an 8-bit one.
    if (ofm.getBits() == 32 &&
        getTable().getType().getShape().front() == 2048 &&
        getFusionRules(findAccelerator(*this)).interpolatesToWideElements)
      bytes = 2048;
    if (getTable().getType() !=
        BufferType::get(getContext(), bytes, MemorySpace::Tables))
      return emitOpError() << "expects a table of " << bytes << " bytes in "
                           << getTableMemoryName(*this);
  }
  if (getOutput().getSigmoid() != Sigmoid::None) {
    const Accelerator *accelerator = findAccelerator(*this);
    bool needsTable =
        accelerator && !accelerator->sigmoidTables.front().empty();
    if (bool(getTable()) != needsTable || ofm.getBits() != 16)
      return emitOpError() << "needs a 16-bit OFM and "
                           << (needsTable ? "its" : "no")
                           << " table for a sigmoid";
    if (accelerator && !accelerator->hasSigmoids)
      return emitOpError() << "has a sigmoid, which " << accelerator->name
                           << " lacks";
  }
  if (failed(verifyStreams(*this)) || failed(verifyShapes(*this)) ||
      failed(verifyArithmetic(*this)))
    return failure();
  if (const Accelerator *accelerator = findAccelerator(*this);
      accelerator && failed(verifyOn(*this, *accelerator)))
    return failure();
  bool readsOnlyItsPlace = isElementwise(getKind()) ||
                           (getKind() == KernelKind::AveragePool &&
                            getWindow() == WindowAttr::get(getContext()));
  if (!readsOnlyItsPlace &&
      getUnverifiedWhole(getIfm()) == getUnverifiedWhole(getOfm()))
    return emitOpError("cannot overwrite its own input");
  return verifyEncoding(*this);
}

static bool isChained(TypedValue<BufferType> map) {
  return map && map.getType().getSpace() == MemorySpace::Chain;
}

bool ComputeOp::feedsChain() { return isChained(getOfm()); }

bool ComputeOp::continuesChain() {
  return isChained(getIfm()) || isChained(getIfm2());
}

SmallVector<ComputeOp, 4> ComputeOp::getChain() {
  SmallVector<ComputeOp, 4> members{*this};
  while (members.back().feedsChain() &&
         isa<ComputeOp>(members.back()->getNextNode()))
    members.push_back(cast<ComputeOp>(members.back()->getNextNode()));
  return members;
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
  kernel.hasNarrowSums = getOutput().getNarrowSums();
  if (const Accelerator *accelerator = findAccelerator(*this))
    kernel.wideAccumulators = accelerator->needsWideAccumulators(kernel);
  kernel.usesTable = getTable() != nullptr;
  return kernel;
}

static SmallVector<int64_t, 3> getBounds(TypedValue<BufferType> streams,
                                         ArrayRef<int64_t> starts) {
  SmallVector<int64_t, 3> bounds{0};
  llvm::append_range(bounds, starts);
  bounds.push_back(streams.getType().getShape().front());
  return bounds;
}

SmallVector<int64_t, 3> ComputeOp::getWeightBounds() {
  return getBounds(getWeights(),
                   getStarts(*this).take_front(
                       findAccelerator(*this)->weightFormat.weightStreams - 1));
}

SmallVector<int64_t, 3> ComputeOp::getScaleBounds() {
  return getBounds(getScales(),
                   getStarts(*this).take_back(
                       findAccelerator(*this)->weightFormat.scaleStreams - 1));
}

ParseResult npu::parseStreamStarts(OpAsmParser &parser,
                                   DenseI64ArrayAttr &starts) {
  StringRef keyword;
  if (failed(parser.parseOptionalKeyword(
          &keyword, {"stream_starts", kOldStreamStartsName})))
    return success();
  return parser.parseCustomAttributeWithFallback(starts);
}

void npu::printStreamStarts(OpAsmPrinter &printer, Operation *,
                            DenseI64ArrayAttr starts) {
  if (!starts)
    return;
  printer << " stream_starts ";
  printer.printStrippedAttrOrType(starts);
}
