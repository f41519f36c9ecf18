//===- TensorBuffers.cpp - The buffers of tensors -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "TensorBuffers.h"

#include "carina/Dialect/NPU/Analysis/Aliasing.h"
#include "carina/Dialect/NPU/IR/Rows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

Value npu::createView(OpBuilder &builder, Location loc, Value buffer,
                      ArrayRef<Span> box) {
  auto type = cast<BufferType>(buffer.getType());
  SmallVector<int64_t, 3> origin, shape;
  for (Span span : box) {
    origin.push_back(span.begin);
    shape.push_back(span.size());
  }
  BufferType viewType = type.withShape(shape);
  if (viewType == type && type.isFeatureMap())
    return buffer;
  return ViewOp::create(builder, loc, viewType, buffer, origin);
}

Value MapInBuffer::getView(OpBuilder &builder, Location loc,
                           std::array<Span, 3> box) const {
  for (auto [span, first] : llvm::zip_equal(box, origin))
    span = {first + span.begin, first + span.end};
  return createView(builder, loc, buffer, box);
}

static BufferType getBufferType(Type element, Shape shape, MemorySpace space,
                                Layout layout = Layout::NHWC,
                                int64_t rollingRows = 0) {
  return BufferType::get(element.getContext(),
                         {shape.height, shape.width, shape.depth}, element,
                         space, layout, rollingRows);
}

TensorBuffers::TensorBuffers(func::FuncOp function, OpBuilder &builder)
    : body(function.front()), builder(builder),
      stateUpdates(getStateUpdates(function)) {
  for (Value argument : body.getArguments())
    receive(argument);
}

void TensorBuffers::receive(Value tensor) {
  buffers[tensor] =
      InputOp::create(builder, tensor.getLoc(),
                      getInterfaceType(tensor.getType()), tensor, nullptr);
}

void TensorBuffers::run(HostOp host) {
  host->moveBefore(builder.getBlock(), builder.getInsertionPoint());
  finished.insert(host);
  for (Value result : host.getOutputs())
    receive(result);
}

LogicalResult TensorBuffers::hand(Value tensor) {
  Buffer buffer = buffers.at(tensor);
  if (buffer.getType().getSpace() != MemorySpace::Arena ||
      buffer.getType().getLayout() != Layout::NHWC)
    return emitError(tensor.getLoc())
           << "a result of the model must be NHWC and in the arena";
  tensor.replaceUsesWithIf(
      OutputOp::create(builder, tensor.getLoc(), tensor.getType(), buffer),
      [](OpOperand &use) {
        return isa<HostOp, func::ReturnOp>(use.getOwner());
      });
  return success();
}

FailureOr<MapInBuffer> TensorBuffers::locate(Location loc, Buffer buffer,
                                             const Access &access) {
  BufferType type = buffer.getType();
  bool isBricked = type.getLayout() != Layout::NHWC;
  auto origin = access.getOriginIn(type.getMapShape());
  if (origin && !(isBricked && origin->back() % kBrickDepth))
    return MapInBuffer{buffer, *origin};
  if (isBricked)
    return emitError(loc) << "a tensor that is reshaped, strided or cut within "
                             "a brick must be NHWC";

  Shape whole = type.getMapShape();
  Access view = access;
  int64_t firstRow = 0, rollingRows = 0;
  if (type.getRollingRows()) {
    // It rolls as all of the buffer, in rows of the access's own length. The
    // cascade's verifier has seen to those.
    auto [first, pitch, repeats] = *RowAccess::get(access, whole);
    view.shape.height = whole.getNumElements() / pitch;
    view.offset -= first * pitch;
    view.rowStride = pitch;
    firstRow = first;
    rollingRows = type.getRollingRows() * whole.width * whole.depth / pitch;
  }
  bool isWhole = view.isContiguous() &&
                 view.shape.getNumElements() == whole.getNumElements();
  return MapInBuffer{
      ReinterpretOp::create(
          builder, loc,
          getBufferType(type.getElementType(), view.shape, type.getSpace(),
                        Layout::NHWC, rollingRows),
          buffer, isWhole ? nullptr : AccessAttr::get(loc.getContext(), view)),
      {firstRow, 0, 0}};
}

void TensorBuffers::leave(CascadeOp cascade) {
  for (auto [result, inner] : llvm::zip_equal(
           cascade->getResults(), cascade.getBody()->back().getOperands()))
    if (Buffer buffer = buffers.lookup(inner))
      buffers[result] = buffer;
}

FailureOr<MapInBuffer> TensorBuffers::getInput(PassOp pass, unsigned index,
                                               const Access &access) {
  Value tensor = pass.getOperand(index);
  auto constant = tensor.getDefiningOp<arith::ConstantOp>();
  if (Operation *writer = tensor.getDefiningOp();
      writer && writer->hasAttr(kRecomputedAttrName))
    return MapInBuffer{buffers.at(tensor), {}, /*isSlice=*/true};
  if (!constant)
    return locate(pass.getLoc(), buffers.at(tensor), access);
  return locate(pass.getLoc(),
                ConstantOp::create(
                    builder, constant.getLoc(),
                    getBufferType(getElementTypeOrSelf(tensor),
                                  getMapShape(tensor), MemorySpace::Constants),
                    cast<ElementsAttr>(constant.getValue()), nullptr),
                access);
}

auto TensorBuffers::takeOver(PassOp pass, const Fusion &fusion, BufferType type)
    -> FailureOr<Buffer> {
  unsigned index = *pass.getScheduleAttr().getInPlace();
  Value tensor = pass.getOperand(index);
  Buffer buffer = buffers.lookup(tensor);
  // In NHWC the shape makes no difference to where an element is.
  if (!buffer || (type.getLayout() == Layout::NHWC && !type.getRollingRows()
                      ? buffer.getType().withShape(type.getShape()) != type ||
                            buffer.getType().getRollingRows()
                      : buffer.getType() != type))
    return emitError(pass.getLoc()) << "cannot work in place: operand " << index
                                    << " is not stored as " << type;

  auto isNeededBy = [&](OpOperand &use) {
    Operation *user = body.findAncestorOpInBlock(*use.getOwner());
    if (user == pass)
      return !fusion.inputs[use.getOperandNumber()].access.isAllOf(
          type.getMapShape());
    // Inputs, and CPU operators that have had their turn, stand at the end.
    return pass->isBeforeInBlock(user) && !isa<InputOp>(user) &&
           !finished.contains(user);
  };
  if (llvm::any_of(tensor.getUses(), isNeededBy) ||
      llvm::is_contained(llvm::make_second_range(stateUpdates), tensor))
    return emitError(pass.getLoc())
           << "cannot work in place: operand " << index << " is still needed";
  return buffer;
}

LogicalResult TensorBuffers::allowOverlap(ArrayRef<PassOp> passes) {
  PassOp last = passes.back();
  for (PassOp pass : passes) {
    ScheduleAttr schedule = pass.getScheduleAttr();
    if (!schedule.getOverwrites())
      continue;
    Buffer donor = buffers.lookup(pass.getOperand(*schedule.getOverwrites()));
    auto result = buffers.at(last).getDefiningOp<AllocOp>();
    if (!donor || !result || result.getDonor() || getPieceUse(last) ||
        donor.getType().getRollingRows())
      return emitError(pass.getLoc())
             << "only one whole tensor can be overlapped, by a whole result";
    result.getDonorMutable().assign(donor);
    result.setOverlap(last.getScheduleAttr().getUpward()
                          ? -schedule.getOverlap()
                          : schedule.getOverlap());
  }
  return success();
}

FailureOr<MapInBuffer> TensorBuffers::defineOutput(PassOp pass,
                                                   const Fusion &fusion) {
  Location loc = pass.getLoc();
  auto [tensor, shape, access] = getDestination(pass, fusion);
  if (Value state = stateUpdates.lookup(pass)) {
    tensor = state;
    shape = getMapShape(tensor);
  }
  bool isSlice = pass->hasAttr(kRecomputedAttrName);
  if (isSlice)
    shape.depth = std::min(shape.depth, pass.getScheduleAttr().getSlice());
  StorageAttr storage = pass.getStorageAttr();
  BufferType type =
      getBufferType(getElementTypeOrSelf(tensor), shape, storage.getSpace(),
                    storage.getLayout(), storage.getRolling());

  Buffer buffer = buffers.lookup(tensor);
  if (pass.getScheduleAttr().getInPlace()) {
    if (tensor != pass.getResult())
      return emitError(loc) << "cannot work in place: the result has its place";
    FailureOr<Buffer> operand = takeOver(pass, fusion, type);
    if (failed(operand))
      return failure();
    buffer = *operand;
  } else if (!buffer) {
    buffer = AllocOp::create(builder, loc, type);
  } else if (buffer.getType() != type) {
    return emitError(loc) << "the result belongs in " << buffer.getType()
                          << ", but its storage says " << type;
  }

  buffers[tensor] = buffer;
  buffers[pass] = buffer;
  return isSlice ? MapInBuffer{buffer, {}, isSlice}
                 : locate(loc, buffer, *access);
}

LogicalResult TensorBuffers::defineRing(PassOp pass, Value &ring) {
  Value tensor = pass.getOperand(0);
  Buffer buffer = buffers.lookup(tensor);
  if (isa<BlockArgument>(tensor) && llvm::hasNItems(tensor.getUses(), 2))
    buffer.setType(getBufferType(getElementTypeOrSelf(tensor),
                                 getMapShape(tensor), MemorySpace::Arena,
                                 Layout::NHWC, pass.getRollingRows()));
  if (!buffer || !buffer.getType().getRollingRows())
    return pass.emitOpError("is streamed, so it must be the only reader of an "
                            "argument and roll, or read a tensor that rolls");
  ring = buffers[pass] = buffer;
  return success();
}
