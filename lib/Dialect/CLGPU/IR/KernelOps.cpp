//===- KernelOps.cpp - Verifiers of launches and kernels ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/IR/CLGPU.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace carina::clgpu;

LogicalResult PointerType::verify(function_ref<InFlightDiagnostic()> emitError,
                                  Type element, Memory memory) {
  if (!element.isIntOrFloat() ||
      !isStorable(RankedTensorType::get({}, element)) ||
      element != getStorageType(element))
    return emitError() << "a pointer is to i8, i16, i32, i64, f16 or f32, not "
                       << element;
  return success();
}

LogicalResult LaunchOp::verify() {
  if (getBuffers().empty() || !getBuffers().front().getDefiningOp<AllocOp>())
    return emitOpError("must write a clgpu.alloc");
  if (getStarts().size() != getBuffers().size())
    return emitOpError("needs one start for each operand");
  for (auto [buffer, start] : llvm::zip(getBuffers(), getStarts()))
    if (start < 0 ||
        start >= cast<ShapedType>(buffer.getType()).getNumElements())
      return emitOpError() << "starts at element " << start << " of "
                           << buffer.getType();
  for (auto [items, group] : llvm::zip(getGrid(), getGroup()))
    if (items % group || items > INT32_MAX)
      return emitOpError() << "cannot split " << items
                           << " work-items into groups of " << group;
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel || !kernel->hasAttr(kKernelAttrName) || kernel.isExternal())
    return emitOpError() << "names " << getKernelAttr()
                         << ", which is not a kernel";

  Builder builder(getContext());
  SmallVector<Type> expected;
  if (getTable())
    expected = {builder.getI8Type(), builder.getI8Type(), builder.getI32Type()};
  else
    expected = llvm::map_to_vector(getBuffers().getTypes(), getStorageType);
  for (auto [index, type] : llvm::enumerate(expected)) {
    type = builder.getType<PointerType>(type,
                                        index ? Memory::Input : Memory::Output);
    // An image has a type of its own, such as words for bytes.
    auto image = index < kernel.getNumArguments()
                     ? dyn_cast<PointerType>(kernel.getArgumentTypes()[index])
                     : nullptr;
    if (index && !getTable() && image && image.getMemory() == Memory::Image)
      type = image;
  }
  if (getLocalBytes())
    expected.push_back(
        builder.getType<PointerType>(builder.getI32Type(), Memory::Local));
  if (kernel.getFunctionType() != builder.getFunctionType(expected, {}))
    return emitOpError() << "needs a kernel that takes " << expected;

  if (Attribute group = kernel->getAttr(kGroupAttrName);
      group && group != getGroupAttr())
    return emitOpError() << "has a kernel that needs the group " << group;
  if (getTable())
    return success();
  for (auto [index, buffer, start] : llvm::enumerate(getBuffers(), getStarts()))
    if (auto bytes =
            kernel.getArgAttrOfType<IntegerAttr>(index, kAlignmentAttrName);
        bytes && (bytes.getValue().isNonPositive() ||
                  start * getStorageBytes(buffer.getType()) %
                      bytes.getValue().getLimitedValue()))
      return emitOpError() << "must start operand " << index
                           << " at a multiple of " << bytes
                           << " bytes (see clgpu-align-accesses)";
  return success();
}

LogicalResult LocalOp::verify() {
  if (getType().getMemory() != Memory::Local ||
      !isa<func::FuncOp>((*this)->getParentOp()))
    return emitOpError("must give local memory, at the top level of a kernel");
  return success();
}

LogicalResult MatrixProductOp::verify() {
  for (Type factor : {getLhs().getType(), getRhs().getType()})
    if (factor.isF32() != getType().isF32())
      return emitOpError() << "cannot add products of " << factor << " to "
                           << getType();
  return success();
}

LogicalResult TexelOp::verify() {
  PointerType image = getImage().getType();
  Type stored = image.getElementType(), element = getType().getElementType();
  if (image.getMemory() != Memory::Image ||
      (element != stored && !(stored.isF16() && element.isF32())))
    return emitOpError() << "cannot read " << getType() << " from " << image;
  return success();
}

static LogicalResult verifyAccess(Operation *op, PointerType pointer,
                                  Type type) {
  if (pointer.getMemory() == Memory::Image)
    return op->emitOpError("cannot access an image");
  Type stored = pointer.getElementType();
  Type element = type;
  if (auto vector = dyn_cast<VectorType>(type); vector && vector.getRank() == 1)
    element = vector.getElementType();
  if (element != stored && element != getComputeType(stored))
    return op->emitOpError()
           << "cannot convert between " << stored << " and " << type;
  return success();
}

void LoadOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getPointer().getType().getMemory() != Memory::Input)
    effects.emplace_back(MemoryEffects::Read::get(), &getPointerMutable());
}

LogicalResult LoadOp::verify() {
  if (auto indices = dyn_cast<VectorType>(getIndex().getType())) {
    auto result = dyn_cast<VectorType>(getType());
    if (!result || result.getShape() != indices.getShape())
      return emitOpError("must gather one element for each index");
  }
  return verifyAccess(*this, getPointer().getType(), getType());
}

LogicalResult StoreOp::verify() {
  if (getPointer().getType().getMemory() == Memory::Input)
    return emitOpError("writes to an input");
  if (getCount() && !isa<VectorType>(getValue().getType()))
    return emitOpError("can only count the lanes of a vector");
  return verifyAccess(*this, getPointer().getType(), getValue().getType());
}
