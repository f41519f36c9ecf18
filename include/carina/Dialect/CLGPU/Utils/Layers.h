//===- Layers.h - Building and editing layers -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_UTILS_LAYERS_H
#define CARINA_DIALECT_CLGPU_UTILS_LAYERS_H

#include "carina/Dialect/CLGPU/Analysis/IndexSpace.h"
#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/CLGPU/Utils/Number.h"

namespace carina::clgpu {

using Coordinates = llvm::SmallVector<mlir::AffineExpr>;

/// The attributes of a `ConvOp`.
struct ConvGeometry {
  ConvKind kind = ConvKind::Standard;
  std::array<int64_t, 2> strides{1, 1}, dilations{1, 1}, padding{0, 0};
  int64_t inputZp = 0, weightZp = 0;
  /// Whether the sums have 64 bits.
  bool isWide = false;
  int64_t weightBits = 0;

  static ConvGeometry get(ConvOp conv);
};

/// Builds layers from functions that build their regions.
class LayerBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Element = llvm::function_ref<Number(const Coordinates &)>;
  using Finish = llvm::function_ref<Number(Number, const Coordinates &)>;

  /// Inserts before `op`, and with its location.
  explicit LayerBuilder(mlir::Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}

  mlir::Value map(mlir::RankedTensorType type, Element element);
  /// Without `finish`, the result is the combined terms or the sum.
  mlir::Value reduce(mlir::RankedTensorType type,
                     mlir::arith::AtomicRMWKind kind,
                     llvm::ArrayRef<int64_t> extents, Element term,
                     Finish finish = nullptr);
  mlir::Value conv(mlir::RankedTensorType type, const ConvGeometry &geometry,
                   mlir::Value input, mlir::Value weights,
                   Finish finish = nullptr);
  mlir::Value view(mlir::Value tensor, llvm::ArrayRef<int64_t> shape,
                   int64_t start = 0);
  mlir::Value constant(mlir::ElementsAttr elements);

  /// A map that only moves elements, or a constant if `tensor` is one.
  mlir::Value
  rearrange(mlir::Value tensor, mlir::RankedTensorType type,
            llvm::function_ref<Coordinates(const Coordinates &)> getSource);

  // The rest builds inside a region.

  Number read(mlir::Value tensor, llvm::ArrayRef<mlir::AffineExpr> coordinates,
              mlir::Value offset = nullptr);
  /// Gives `fill` outside the tensor.
  Number readOr(mlir::Value tensor,
                llvm::ArrayRef<mlir::AffineExpr> coordinates, Number fill);
  Number index(mlir::AffineExpr expr);
  Number scale(Number value, Number multiplier, Number shift,
               bool roundTwice = false);

  /// Copies a region of another layer, for the element at `coordinates`. `sum`
  /// stands for its argument, and for its reads of the tensor `replaced`.
  Number inlineRegion(mlir::Region &region,
                      llvm::ArrayRef<mlir::AffineExpr> coordinates,
                      mlir::Value sum = nullptr,
                      mlir::Value replaced = nullptr);

private:
  void fill(mlir::Region &region, Element element);
  void fill(mlir::Region &region, mlir::Type sumType, Finish finish);
  IndexSpace getSpace();
};

inline mlir::RankedTensorType getTensorType(mlir::Value tensor) {
  return mlir::cast<mlir::RankedTensorType>(tensor.getType());
}

IndexSpace getIndexSpace(mlir::Region &region);

/// The tensor behind any views, and the element at which they start.
struct Source {
  mlir::Value tensor;
  int64_t start = 0;
};
Source getSource(mlir::Value tensor);

/// The elements of the constant behind any views, or null.
mlir::ElementsAttr getConstantSource(mlir::Value tensor);

/// The position in its source that `read` reads, less its offset.
mlir::AffineExpr getPosition(ReadOp read);

/// The uses of a tensor and of its views, other than by views.
llvm::SmallVector<mlir::OpOperand *> getUses(mlir::Value tensor);

/// The read that is all there is to `map`, or null.
ReadOp getOnlyRead(MapOp map);

/// Makes a map that only moves the elements of a constant into a constant.
/// Returns null for any other.
mlir::Value foldToConstant(MapOp map);

/// Where a layer's result lies in a concatenation: in runs of `run` elements,
/// the first at `start` and each `pitch` after the one before.
struct Placement {
  ConcatOp concat;
  int64_t start = 0, run = 0, pitch = 0;
};
Placement getPlacement(mlir::OpOperand &piece);

/// The place of a layer that can write straight into its only user, if that is
/// a concatenation.
std::optional<Placement> getPlacement(Layer layer);

/// Whether the layer behind a piece of a concatenation has a placement.
bool isWrittenInPlace(mlir::Value piece);

/// Whether `tensor` is all of what a layer or concatenation computes.
bool isWholeResult(mlir::Value tensor);

/// Whether a convolution only stores its sums, in a tensor of their own.
bool storesBareSums(ConvOp conv);

/// Whether a convolution can add its products four at a time in `f16`.
bool canMultiplyHalves(ConvOp conv);

/// Whether a convolution can keep its sums in `f16` too.
bool canSumHalves(ConvOp conv);

/// Whether a convolution can take its products four at a time from `clgpu.dot`.
bool canUseDotProducts(ConvOp conv);

/// Whether it can take them from `clgpu.matrix_product`, given a fit tile.
bool canMultiplyMatrices(ConvOp conv);

/// Whether it can take its factors through local memory, so many channels at a
/// time.
constexpr int64_t kChunkChannels = 32;
bool canTileProducts(ConvOp conv);

/// Whether a reduction is a sum that can keep whole sub-groups busy.
bool canUseSubGroups(ReduceOp reduce);

/// The multiplications that a convolution needs, with those of its padding.
int64_t countProducts(ConvOp conv);

/// The results of a row that use the same taps.
int64_t countColumns(ConvOp conv);

/// The size of equal parts of `total` that are as near `limit` as can be.
inline int64_t shareEvenly(int64_t total, int64_t limit) {
  return llvm::divideCeilSigned(
      total, llvm::divideCeilSigned(total, std::max<int64_t>(limit, 1)));
}

inline int64_t getWidestLanes(DeviceClass deviceClass) {
  return deviceClass == DeviceClass::CPU ? kMaxLanes : 4;
}

/// Gives a layer another result type with as many elements. Its users see a
/// view in the old shape.
void reshapeLayer(Layer layer, llvm::ArrayRef<int64_t> shape);

/// Erases what nothing uses, and merges repeated operations within regions.
void cleanUp(mlir::Operation *root);

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_UTILS_LAYERS_H
