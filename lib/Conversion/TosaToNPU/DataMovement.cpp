//===- DataMovement.cpp - Converts constants and layout -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "WideSums.h"

#include "carina/Dialect/Model/CpuOperator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;
using Loop = Assembler::Loop;

static LogicalResult convertConstant(tosa::ConstOp op,
                                     PatternRewriter &rewriter) {
  ElementsAttr values = getConstant(op);
  if (!values)
    return rewriter.notifyMatchFailure(op, "it has no data");
  if (getElementTypeOrSelf(op).isSignlessInteger(48)) {
    SmallVector<int32_t> words;
    for (int64_t value : getIntegers(op).value_or(SmallVector<int64_t>()))
      words.append({int32_t(value), int32_t(value >> 32)});
    Value stored = arith::ConstantOp::create(rewriter, op.getLoc(),
                                             rewriter.getI32TensorAttr(words));
    rewriter.replaceOp(op, castWide(rewriter, stored, op.getType()));
    return success();
  }
  if (failed(checkBits(rewriter, op, op, {1, 8, 16, 32, 64})))
    return failure();
  RankedTensorType type = getStoredType(op.getType());
  if (values.getType() != type) {
    std::vector<uint8_t> storage;
    ArrayRef<uint8_t> bytes = getBytes(values, storage);
    values = DenseElementsAttr::getFromRawBuffer(
        type, {reinterpret_cast<const char *>(bytes.data()), bytes.size()});
  }
  replaceWithStored(rewriter, op,
                    arith::ConstantOp::create(rewriter, op.getLoc(),
                                              cast<TypedAttr>(values)));
  return success();
}

template <typename OpT>
static LogicalResult convertView(OpT op, PatternRewriter &rewriter) {
  replaceWithStored(rewriter, op, getStored(rewriter, op.getInput1()));
  return success();
}

/// Replaces `op` with what `fill` puts together.
static LogicalResult assemble(PatternRewriter &rewriter, Operation *op,
                              function_ref<void(Assembler &)> fill) {
  Value result = op->getResult(0);
  // Elements of 64 bits are indices, for which only some NPUs have a use.
  static constexpr unsigned kWidths[] = {1, 8, 16, 32, 64};
  bool gathers = getAccelerator(rewriter).findOperation(KernelKind::Gather);
  if (failed(checkBits(rewriter, op, result,
                       ArrayRef(kWidths).drop_back(!gathers))))
    return failure();
  Assembler assembler(rewriter, op->getLoc(), getStoredType(result.getType()));
  fill(assembler);
  return replaceWithAssembly(rewriter, op, assembler);
}

/// Replaces `op` with a copy of its first operand.
static LogicalResult copy(PatternRewriter &rewriter, Operation *op,
                          SmallVector<Loop> loops, int64_t from = 0,
                          int64_t to = 0) {
  int64_t words = getElementBits(op->getResult(0)) == 64 ? 2 : 1;
  for (Loop &loop : loops)
    loop = {loop.count, loop.from * words, loop.to * words};
  if (words > 1)
    loops.push_back({words, 1, 1});
  return assemble(rewriter, op, [&](Assembler &assembler) {
    assembler.copy(getStored(rewriter, op->getOperand(0)), from * words,
                   to * words, loops);
  });
}

/// A loop for each axis of the result, which steps through that of the input.
static SmallVector<Loop> getLoops(Operation *op) {
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  SmallVector<Loop> loops;
  for (auto [count, from, to] :
       llvm::zip_equal(shape, computeStrides(getShape(op->getOperand(0))),
                       computeStrides(shape)))
    loops.push_back({count, from, to});
  return loops;
}

static LogicalResult convertSlice(tosa::SliceOp op, PatternRewriter &rewriter) {
  std::optional<SmallVector<int64_t>> start = getShapeValues(op.getStart());
  if (!start)
    return rewriter.notifyMatchFailure(op, "its start must be constant");
  SmallVector<Loop> loops = getLoops(op);
  int64_t offset = 0;
  for (auto [first, loop, size] :
       llvm::zip_equal(*start, loops, getShape(op.getInput1()))) {
    if (first < 0 || first > size - loop.count)
      return rewriter.notifyMatchFailure(op, "it reaches beyond its input");
    offset += first * loop.from;
  }
  return copy(rewriter, op, loops, offset);
}

static LogicalResult convertTranspose(tosa::TransposeOp op,
                                      PatternRewriter &rewriter) {
  SmallVector<int64_t> strides = computeStrides(getShape(op.getInput1()));
  SmallVector<Loop> loops = getLoops(op);
  for (auto [loop, axis] : llvm::zip_equal(loops, op.getPerms()))
    loop.from = strides[axis];
  return copy(rewriter, op, loops);
}

/// Only the side that is written is known to take negative strides.
static LogicalResult convertReverse(tosa::ReverseOp op,
                                    PatternRewriter &rewriter) {
  SmallVector<Loop> loops = getLoops(op);
  Loop &reversed = loops[op.getAxis()];
  int64_t last = (reversed.count - 1) * reversed.to;
  reversed.to = -reversed.to;
  return copy(rewriter, op, loops, 0, last);
}

static LogicalResult convertTile(tosa::TileOp op, PatternRewriter &rewriter) {
  SmallVector<Loop> loops;
  for (auto [loop, size] :
       llvm::zip_equal(getLoops(op), getShape(op.getInput1())))
    loops.append(
        {{loop.count / size, 0, size * loop.to}, {size, loop.from, loop.to}});
  return copy(rewriter, op, loops);
}

static LogicalResult convertConcat(tosa::ConcatOp op,
                                   PatternRewriter &rewriter) {
  return assemble(rewriter, op, [&](Assembler &assembler) {
    SmallVector<int64_t> origin(getStoredType(op.getType()).getRank());
    for (Value input : op.getInput1()) {
      assembler.insert(getStored(rewriter, input), origin);
      origin[op.getAxis()] += getShape(input)[op.getAxis()];
    }
  });
}

/// The two words of a 64-bit value differ, so each is padded by itself.
static void padHalves(OpBuilder &builder, Assembler &result, tosa::PadOp op,
                      ArrayRef<int64_t> amounts, int64_t value) {
  for (int64_t half : {0, 1}) {
    Value words = getHalves(builder, op.getLoc(), result, op.getInput1(), half,
                            getShape(op.getInput1()));
    if (!words)
      return;
    Assembler padded(builder, op.getLoc(),
                     RankedTensorType::get(getShape(op), builder.getI32Type()));
    padded.insertPadded(words, amounts, int32_t(value >> 32 * half));
    words = padded.finish();
    if (result.check(padded.getFault()))
      result.copy(words, 0, half, {{llvm::product_of(getShape(op)), 1, 2}});
  }
}

static LogicalResult convertPad(tosa::PadOp op, PatternRewriter &rewriter) {
  std::optional<SmallVector<int64_t>> amounts = getShapeValues(op.getPadding());
  std::optional<int64_t> value = getInteger(op.getPadConst());
  if (!amounts || !value || *llvm::min_element(*amounts) < 0)
    return rewriter.notifyMatchFailure(
        op,
        "its amounts must be non-negative constants, and its value constant");

  if (getElementBits(op) == 64)
    return assemble(rewriter, op, [&](Assembler &assembler) {
      padHalves(rewriter, assembler, op, *amounts, *value);
    });

  // A pad of one feature map may yet fold into the window of its reader.
  Value input = getStored(rewriter, op.getInput1());
  ArrayRef<int64_t> shape = getShape(op);
  Shape output = getMapShape(op);
  if (getElementBits(input) >= 32 ||
      !isFeatureMapShape(getMapType(output, rewriter.getI8Type())) ||
      output != getMapShape(shape.take_back(3)))
    return assemble(rewriter, op, [&](Assembler &assembler) {
      assembler.insertPadded(input, *amounts, *value);
    });
  amounts->insert(amounts->begin(), 6, 0);
  replaceWithStored(
      rewriter, op,
      PadOp::create(rewriter, op.getLoc(),
                    getMapType(output, getElementTypeOrSelf(input)),
                    toMap(rewriter, op.getLoc(), input, getMapShape(input)),
                    ArrayRef(*amounts).take_back(6), *value));
  return success();
}

static LogicalResult convertCustom(tosa::CustomOp op,
                                   PatternRewriter &rewriter) {
  if (op.getDomainName() != kTFLiteDomain)
    return rewriter.notifyMatchFailure(
        op, "'" + op.getOperatorName() + "' of the domain '" +
                op.getDomainName() + "' is unknown");
  // A result of unknown size gets no room in the arena.
  SmallVector<Type> types(op.getResultTypes());
  for (Type &type : types)
    if (!cast<ShapedType>(type).hasStaticShape())
      type = cast<ShapedType>(type).clone(ArrayRef<int64_t>(int64_t(0)));
  rewriter.replaceOpWithNewOp<HostOp>(op, types, op.getOperands(),
                                      op->getDiscardableAttrDictionary(),
                                      /*offsets=*/nullptr);
  return success();
}

void npu::populateDataMovementPatterns(RewritePatternSet &patterns) {
  patterns.add(convertConstant);
  patterns.add(convertView<tosa::ReshapeOp>);
  patterns.add(convertView<tosa::IdentityOp>);
  patterns.add(convertSlice);
  patterns.add(convertTranspose);
  patterns.add(convertReverse);
  patterns.add(convertTile);
  patterns.add(convertConcat);
  patterns.add(convertPad);
  patterns.add(convertCustom);
}
