//===- Rows.cpp - Accesses that go row by row -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Rows.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

std::optional<RowAccess> RowAccess::get(const Access &access, Shape whole) {
  Span hull = access.getHull({0, 1});
  bool repeats = access.shape.height > 1 && access.rowStride == 0;
  auto tryPitch = [&](int64_t pitch) -> std::optional<RowAccess> {
    if (pitch <= 0 || whole.getNumElements() % pitch ||
        hull.begin / pitch != (hull.end - 1) / pitch)
      return std::nullopt;
    return RowAccess{hull.begin / pitch, pitch, repeats};
  };
  if (access.shape.height > 1 && !repeats)
    return tryPitch(access.rowStride);
  std::optional<RowAccess> rows = tryPitch(whole.width * whole.depth);
  return rows ? rows : tryPitch(whole.getNumElements());
}

Destination npu::getDestination(PassOp pass, const Fusion &fusion) {
  if (OpOperand *use = getPieceUse(pass)) {
    Value assembly = use->getOwner()->getResult(0);
    return {assembly, getMapShape(assembly), getPieceAccess(pass)};
  }
  Shape shape = fusion.getOutputShape();
  return {pass, shape, Access::getDense(shape)};
}

bool npu::canBeRecomputed(PassOp pass) {
  auto reader =
      pass->hasOneUse() ? dyn_cast<PassOp>(*pass->user_begin()) : nullptr;
  if (!reader || reader != pass->getNextNode() || reader->getNumOperands() != 1)
    return false;
  Fusion own = getFusion(pass), next = getFusion(reader);
  Shape shape = own.getOutputShape();
  Reach rows = next.getReach(0, 0);
  return own.kind == KernelKind::Conv && own.getKernel().y.taps == 1 &&
         own.getKernel().x.taps == 1 && next.kind == KernelKind::Depthwise &&
         next.inputs.front().access.isAllOf(shape) &&
         next.getOutputShape().depth == shape.depth &&
         shape.depth % kBrickDepth == 0 && rows.unit == 1 &&
         rows.getPaddedInputs({0, 1}).size() > rows.stride &&
         !own.getRowGroup() && !next.getRowGroup();
}
