//===- CompressWeights.cpp - clgpu-compress-weights -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Resources.h"

#include "mlir/IR/Matchers.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_COMPRESSWEIGHTSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// Smaller weights are in a cache anyway, and shorter rows fit a step by
/// chance.
static constexpr int64_t kMinElements = 1024, kMinRow = 16;

/// The largest step of which `row` has only `multiples`.
static std::optional<float> findStep(ArrayRef<float> row,
                                     MutableArrayRef<int8_t> multiples) {
  // The step and each weight were rounded once.
  constexpr double kTolerance = 0x1p-22;
  double largest = 0;
  for (float weight : row)
    largest = std::max<double>(largest, std::abs(weight));
  for (int count = 1; count <= -INT8_MIN; ++count) {
    double step = largest > 0 ? largest / count : 1;
    int8_t *multiple = multiples.data();
    if (std::isnormal(static_cast<float>(step)) &&
        llvm::all_of(row, [&](float weight) {
          double nearest = std::rint(weight / step);
          if (!(std::abs(nearest * step - weight) <=
                    kTolerance * std::abs(weight) &&
                nearest <= INT8_MAX))
            return false;
          *multiple++ = static_cast<int8_t>(nearest);
          return true;
        }))
      return static_cast<float>(step);
  }
  return std::nullopt;
}

namespace {
struct Compressed {
  /// Null unless all rows have a step.
  ElementsAttr multiples, steps;
};

struct CompressWeightsPass
    : clgpu::impl::CompressWeightsPassBase<CompressWeightsPass> {
  void runOnOperation() override;

private:
  /// `tensor` as rows of `length` elements.
  Compressed compress(Value tensor, int64_t length);
  void compressWeights(ConvOp conv);
  void compressTable(ReadOp read);

  /// A recurrent layer uses its weights many times.
  DenseMap<std::tuple<Value, int64_t, Type, int64_t>, Compressed> known;
};
} // namespace

Compressed CompressWeightsPass::compress(Value tensor, int64_t length) {
  RankedTensorType type = getTensorType(tensor);
  ElementsAttr elements = getConstantSource(tensor);
  int64_t count = type.getNumElements();
  if (!elements || elements.isSplat() || !type.getElementType().isF32() ||
      count < kMinElements || length < kMinRow)
    return {};
  Source source = getSource(tensor);
  auto [entry, isNew] =
      known.try_emplace({source.tensor, source.start, type, length});
  if (!isNew)
    return entry->second;

  std::vector<uint8_t> storage;
  ArrayRef<uint8_t> bytes = getBytes(elements, storage);
  std::vector<int8_t> multiples;
  std::vector<float> steps, row(length);
  for (int64_t first = 0; first < count; first += length) {
    std::memcpy(row.data(), &bytes[(source.start + first) * sizeof(float)],
                length * sizeof(float));
    multiples.resize(first + length);
    std::optional<float> step =
        findStep(row, MutableArrayRef(multiples).take_back(length));
    if (!step)
      return {};
    steps.push_back(*step);
  }
  return entry->second = {
             createElements(type.clone(IntegerType::get(type.getContext(), 8)),
                            "multiples",
                            {reinterpret_cast<const char *>(multiples.data()),
                             multiples.size()}),
             createElements(type.clone(ArrayRef<int64_t>(count / length)),
                            "steps",
                            {reinterpret_cast<const char *>(steps.data()),
                             steps.size() * sizeof(float)})};
}

void CompressWeightsPass::compressWeights(ConvOp conv) {
  if (conv.isPacked() || conv.getKind() == ConvKind::Depthwise ||
      conv.getKind() == ConvKind::Matmul)
    return;
  auto [multiples, steps] =
      compress(conv.getWeights(), conv.getWeights().getType().getNumElements() /
                                      conv.getType().getDimSize(3));
  if (!multiples)
    return;
  LayerBuilder builder(conv);
  conv.getWeightsMutable().set(builder.constant(multiples));
  Value table = builder.constant(steps);
  builder.setInsertionPointToStart(&conv.getBody().front());
  Value sum = conv.getBody().getArgument(0);
  auto scaled = arith::MulFOp::create(
      builder, sum, builder.read(table, builder.getAffineDimExpr(3)));
  sum.replaceAllUsesExcept(scaled, scaled);
}

/// A gather's offset is its index times the length of a row.
void CompressWeightsPass::compressTable(ReadOp read) {
  ArrayRef<int64_t> shape = read.getTensor().getType().getShape();
  auto offset = read.getOffset()
                    ? read.getOffset().getDefiningOp<arith::MulIOp>()
                    : nullptr;
  APInt length;
  if (!offset || !matchPattern(offset.getRhs(), m_ConstantInt(&length)) ||
      shape.empty() || length != shape.back() ||
      getUses(getSource(read.getTensor()).tensor).size() != 1)
    return;
  IndexSpace space = getIndexSpace(*read->getParentRegion());
  ArrayRef<AffineExpr> coordinates = read.getCoordinates().getResults();
  if (!space.getBounds(coordinates.back()).isWithin(shape.back()))
    return;
  auto [multiples, steps] = compress(read.getTensor(), shape.back());
  if (!multiples)
    return;
  LayerBuilder builder(read->getParentOp());
  Value bytes = builder.constant(multiples), table = builder.constant(steps);
  builder.setInsertionPoint(read);
  Number multiple = builder.read(bytes, coordinates, offset)
                        .convert<arith::SIToFPOp>(read.getType());
  AffineExpr row = space.linearize(coordinates.drop_back(), shape.drop_back());
  read.replaceAllUsesWith(
      Value(multiple * builder.read(table, row, offset.getLhs())));
}

void CompressWeightsPass::runOnOperation() {
  if (failed(verifyLevel(getOperation(), Level::Layers)))
    return signalPassFailure();
  known.clear();
  for (ConvOp conv : getOperation().getOps<ConvOp>())
    compressWeights(conv);
  cleanUp(getOperation());
  known.clear();
  getOperation().walk([&](ReadOp read) { compressTable(read); });
  cleanUp(getOperation());
}
