//===- TensorBuffers.cpp - The buffers of tensors -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "TensorBuffers.h"

#include "carina/Dialect/NPU/Analysis/Aliasing.h"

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

static BufferType getBufferType(Value tensor, Shape shape, MemorySpace space,
                                Layout layout = Layout::NHWC,
                                int64_t rollingRows = 0) {
  return BufferType::get(
      tensor.getContext(), {shape.height, shape.width, shape.depth},
      getElementTypeOrSelf(tensor), space, layout, rollingRows);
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

  Shape shape = access.shape;
  bool isWhole = access.isContiguous() &&
                 shape.getNumElements() == type.getMapShape().getNumElements();
  return MapInBuffer{ReinterpretOp::create(
      builder, loc, type.withShape({shape.height, shape.width, shape.depth}),
      buffer, isWhole ? nullptr : AccessAttr::get(loc.getContext(), access))};
}

FailureOr<MapInBuffer> TensorBuffers::getInput(PassOp pass, unsigned index,
                                               const Access &access) {
  Value tensor = pass.getOperand(index);
  auto constant = tensor.getDefiningOp<arith::ConstantOp>();
  if (!constant)
    return locate(pass.getLoc(), buffers.at(tensor), access);
  return locate(pass.getLoc(),
                ConstantOp::create(builder, constant.getLoc(),
                                   getBufferType(tensor, getMapShape(tensor),
                                                 MemorySpace::Constants),
                                   cast<ElementsAttr>(constant.getValue()),
                                   nullptr),
                access);
}

auto TensorBuffers::takeOver(PassOp pass, const Fusion &fusion, BufferType type)
    -> FailureOr<Buffer> {
  unsigned index = *pass.getScheduleAttr().getInPlace();
  Value tensor = pass.getOperand(index);
  Buffer buffer = buffers.lookup(tensor);
  if (!buffer || buffer.getType() != type)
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
  Access access = Access::getDense(fusion.getOutputShape());
  Shape shape = access.shape;
  // The tensor whose buffer it writes.
  Value tensor = pass;
  if (OpOperand *use = getPieceUse(pass)) {
    tensor = use->getOwner()->getResult(0);
    access = *getPieceAccess(pass);
    shape = getMapShape(tensor);
  } else if (Value state = stateUpdates.lookup(pass)) {
    tensor = state;
    shape = getMapShape(tensor);
  }
  StorageAttr storage = pass.getStorageAttr();
  BufferType type = getBufferType(tensor, shape, storage.getSpace(),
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
  if (pass->hasOneUse() && isa<YieldOp>(*pass->user_begin()))
    buffers[pass->getParentOp()->getResult(0)] = buffer;
  return locate(loc, buffer, access);
}
