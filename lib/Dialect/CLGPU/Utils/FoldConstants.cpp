//===- FoldConstants.cpp - Rearranging at compile time --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Utils/Layers.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Resources.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// Converts an element as a read and a yield would.
static void convertElement(const uint8_t *from, Type fromType, uint8_t *to,
                           Type toType) {
  unsigned fromBits = fromType.getIntOrFloatBitWidth();
  unsigned toBits = toType.getIntOrFloatBitWidth();
  APInt bits(fromBits, 0);
  llvm::LoadIntFromMemory(bits, from, fromBits / 8);
  if (auto floatType = dyn_cast<FloatType>(fromType)) {
    APFloat value(floatType.getFloatSemantics(), bits);
    bool losesInfo = false;
    value.convert(cast<FloatType>(toType).getFloatSemantics(),
                  APFloat::rmNearestTiesToEven, &losesInfo);
    bits = value.bitcastToAPInt();
  }
  llvm::StoreIntToMemory(bits.sextOrTrunc(toBits), to, toBits / 8);
}

/// Calls `visit` with the value of `position` at each point, in order.
template <typename Visit>
static void forEachPosition(const IndexSpace &space, AffineExpr position,
                            Visit visit) {
  ArrayRef<int64_t> shape = space.getExtents();
  std::optional<int64_t> stride =
      space.getForm(position).getStride(shape.size() - 1);
  int64_t run = stride && !shape.empty() ? shape.back() : 1;
  SmallVector<int64_t> point(shape.size());
  for (int64_t done = 0, count = llvm::product_of(shape); done < count;
       done += run) {
    int64_t rest = done;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      point[axis] = rest % shape[axis];
    int64_t first = evaluate(position, point);
    for (int64_t step = 0; step < run; ++step)
      visit(first + step * stride.value_or(0));
  }
}

Value clgpu::foldToConstant(MapOp map) {
  ReadOp read = getOnlyRead(map);
  ElementsAttr source = read ? getConstantSource(read.getTensor()) : nullptr;
  if (!source)
    return nullptr;

  RankedTensorType type = map.getType().clone(getStorageType(map.getType()));
  Type fromType = source.getElementType(), toType = type.getElementType();
  int64_t fromSize = getStorageBytes(fromType);
  int64_t toSize = getStorageBytes(toType);
  int64_t available = source.getNumElements();
  std::vector<uint8_t> storage;
  ArrayRef<uint8_t> from = getBytes(source, storage);
  std::vector<uint8_t> bytes(type.getNumElements() * toSize);
  uint8_t *to = bytes.data();
  forEachPosition(
      getIndexSpace(map.getBody()), getPosition(read), [&](int64_t position) {
        uint8_t *element = std::exchange(to, to + toSize);
        if (position < 0 || position >= available)
          return;
        if (fromType == toType)
          std::memcpy(element, &from[position * fromSize], toSize);
        else
          convertElement(&from[position * fromSize], fromType, element, toType);
      });

  LayerBuilder builder(map);
  ArrayRef raw(reinterpret_cast<const char *>(bytes.data()), bytes.size());
  return builder.constant(createElements(type, "packed", raw));
}
