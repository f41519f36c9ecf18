//===- ConvKernel.cpp - Windows, inputs and weights -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ConvKernel.h"

#include "../Generators.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;
using llvm::divideFloorSigned;

static Axis<int64_t> getAxis(ConvOp conv, int axis) {
  int64_t inputs = conv.getInput().getType().getDimSize(axis + 1);
  int64_t outputs = conv.getType().getDimSize(axis + 1);
  int64_t taps = conv.getWindow()[axis], stride = conv.getStrides()[axis];
  int64_t padding = conv.getPadding()[axis];
  if (conv.getKind() == ConvKind::Transposed)
    return {inputs, outputs, taps, 1, -1, padding, stride};
  return {inputs, outputs, taps, stride, conv.getDilations()[axis], padding, 1};
}

/// Bounds the input's position for results 0 to `last`.
static Bounds getTapBounds(const Axis<int64_t> &axis, int64_t last) {
  int64_t span = (axis.taps - 1) * axis.step;
  return {
      divideCeilSigned(std::min<int64_t>(span, 0) - axis.padding, axis.phases),
      divideFloorSigned(last * axis.stride + std::max<int64_t>(span, 0) -
                            axis.padding,
                        axis.phases)};
}

static Arithmetic chooseArithmetic(ConvOp conv, PlanAttr plan) {
  if (plan.getTier() == Tier::Generic)
    return Arithmetic::Plain;
  if (plan.getHalf() && plan.getHalfSums() && canSumHalves(conv))
    return Arithmetic::HalfSums;
  if (plan.getHalf() && canMultiplyHalves(conv))
    return Arithmetic::HalfProducts;
  bool fillsWords = conv.getKind() != ConvKind::Depthwise ||
                    conv.getTileAttr().getLanes() >= 4;
  if (plan.getDot() && findGPU(plan) && fillsWords && canUseDotProducts(conv))
    return Arithmetic::Dots;
  return Arithmetic::Plain;
}

ConvKernel::ConvKernel(KernelBuilder &builder, ConvOp conv, PlanAttr plan,
                       const Buffer &output, int64_t groupPixels)
    : conv(conv), plan(plan), builder(builder), output(output),
      lanes(conv.getTileAttr().getLanes()),
      vectors(conv.getTileAttr().getVectors()),
      pixels(groupPixels ? groupPixels : conv.getTileAttr().getPixels()),
      arithmetic(chooseArithmetic(conv, plan)),
      sumType(arithmetic == Arithmetic::HalfSums ? builder.getF16Type()
                                                 : conv.getSumType()),
      knownRows(getAxis(conv, 0)), knownColumns(getAxis(conv, 1)),
      knownChannels(conv.getType().getDimSize(3)),
      knownDepth(conv.getInput().getType().getDimSize(3)),
      knownTiles(
          divideCeilSigned(knownColumns.outputs, knownColumns.phases * pixels)),
      movesBack(builder.getGPU() &&
                knownColumns.outputs % knownColumns.phases == 0 &&
                pixels <= countColumns(conv)),
      lastColumn(((movesBack ? countColumns(conv) - pixels
                             : (knownTiles - 1) * pixels) +
                  1) *
                     knownColumns.phases -
                 1),
      rows(getParameters(knownRows)), columns(getParameters(knownColumns)),
      inChannels(builder.parameter(knownDepth)),
      outChannels(builder.parameter(knownChannels)),
      inputZp(builder.parameter(conv.getInputZp())),
      weightZp(builder.parameter(conv.getWeightZp())),
      input(builder.getBuffer(getSource(conv.getInput()))) {
  // A tile leaves no registers for what unrolling would keep alive.
  builder.keepsLoops = builder.getGPU() != nullptr;
  findWeights();
  if (builder.isGeneric())
    getPadding();
}

void ConvKernel::findWeights() {
  RankedTensorType type = conv.getWeights().getType();
  bool isPacked = conv.isPacked();
  // One generic kernel takes bytes whether or not they are packed in words.
  bool takesWords =
      builder.isGeneric() && conv.getKind() != ConvKind::Depthwise &&
      (conv.getWeightBits() || type.getElementType().isInteger(8));
  int64_t unit = takesWords && conv.getWeightBits() ? sizeof(int32_t) : 1;
  int64_t slice = type.getNumElements() / type.getDimSize(0);
  int64_t row = isPacked ? ConvOp::kBlockChannels * unit : knownChannels;
  laneStride = takesWords ? builder.parameter(unit) : builder.integer(1);
  blockStride =
      builder.parameter(isPacked ? slice * unit : ConvOp::kBlockChannels);
  depthStride = builder.parameter(row);
  tapStride = builder.parameter(isPacked ? type.getDimSize(3) * row : 0);
  imageStride = builder.parameter(isPacked ? 0 : slice);
  if (takesWords)
    weightBits = builder.parameter(conv.getWeightBits());
  weights = builder.getInput(getSource(conv.getWeights()),
                             takesWords ? builder.getI8Type() : nullptr);
}

void ConvKernel::setRow(Number row) {
  // A GPU has no instruction that divides.
  bool isOneImage = !builder.isGeneric() && conv.getType().getDimSize(0) == 1;
  image = isOneImage ? builder.integer(0) : row / rows.outputs;
  outputRow =
      isOneImage && knownRows.outputs == 1 ? image : row - image * rows.outputs;
}

Axis<Number> ConvKernel::getParameters(const Axis<int64_t> &axis) {
  return {builder.parameter(axis.inputs),
          builder.parameter(axis.outputs),
          builder.parameter(axis.taps),
          builder.parameter(axis.stride),
          builder.parameter(axis.step),
          builder.parameter(axis.padding),
          conv.getKind() == ConvKind::Depthwise
              ? builder.integer(1)
              : builder.parameter(axis.phases)};
}

Value ConvKernel::getPadding() {
  if (padding)
    return padding;
  Type type = getStorageType(conv.getInput().getType());
  Attribute zero = builder.getZeroAttr(type);
  if (type.isInteger())
    zero = builder.getIntegerAttr(type, conv.getInputZp());
  int64_t size = conv.getKind() == ConvKind::Depthwise ? kMaxLanes : knownDepth;
  // It stands in for a whole row, as far as a tile reads that.
  if (arithmetic == Arithmetic::Dots)
    size += ((pixels - 1) * knownColumns.stride +
             (knownColumns.taps - 1) * std::abs(knownColumns.step)) *
            knownDepth;
  return padding = builder.getInput({LayerBuilder(conv).constant(
             DenseElementsAttr::get(RankedTensorType::get(size, type), zero))});
}

Number ConvKernel::getFirstTap(const Axis<Number> &axis, Number output) {
  Number origin = output * axis.stride - axis.padding;
  return (origin % axis.phases + axis.phases) % axis.phases;
}

Numbers ConvKernel::loopOverTaps(const Axis<Number> &axis, Number output,
                                 const Numbers &sums, TapBody body) {
  Number origin = output * axis.stride - axis.padding;
  return builder.loop(
      getFirstTap(axis, output), axis.taps, axis.phases, sums,
      [&](Number tap, const Numbers &sums) {
        return body(tap, (origin + tap * axis.step) / axis.phases, sums);
      });
}

Numbers ConvKernel::loopOverRows(
    const Numbers &sums,
    function_ref<Numbers(Number, const Row &, const Numbers &)> body) {
  bool staysInside =
      !builder.isGeneric() &&
      getTapBounds(knownRows, knownRows.outputs - 1).isWithin(knownRows.inputs);
  return loopOverTaps(
      rows, outputRow, sums, [&](Number tap, Number y, const Numbers &sums) {
        auto visit = [&](Value isInside = nullptr) {
          return body(tap,
                      {(image * rows.inputs + y) * columns.inputs, isInside},
                      sums);
        };
        if (staysInside)
          return visit();
        Number isBelowTop = y >= 0, isInside = isBelowTop & (y < rows.inputs);
        return arithmetic == Arithmetic::Dots
                   ? visit(isInside)
                   : builder.when(isInside, sums, visit);
      });
}

Addresses ConvKernel::getPixels(const Row &row, Number column, Bounds reach,
                                const Numbers &shifts, Number channel) {
  int64_t knownPitch = input.pitch ? input.pitch : knownDepth;
  Number pitch = builder.isGeneric() ? inChannels : builder.integer(knownPitch);
  Value first =
      builder.advance(input.pointer, (row.firstPixel + column) * pitch +
                                         channel - input.origin);
  if (row.isInside)
    first = builder.choose({builder, row.isInside}, first, getPadding());
  Addresses addresses;
  for (Number shift : shifts) {
    int64_t known = shift.getConstant().value_or(0);
    bool mayBeLeft = builder.isGeneric() || reach.min + known < 0;
    bool mayBeRight =
        builder.isGeneric() || reach.max + known >= knownColumns.inputs;
    if (!mayBeLeft && !mayBeRight) {
      addresses.push_back({first, known * knownPitch});
      continue;
    }
    Value pixel = builder.advance(first, shift * pitch);
    Number isInside = getConstant(builder, builder.getI1Type(), -1);
    if (mayBeLeft)
      isInside = column >= 0 - shift;
    if (mayBeRight)
      isInside = isInside & (column < columns.inputs - shift);
    addresses.push_back({builder.choose(isInside, pixel, getPadding())});
  }
  return addresses;
}

Addresses ConvKernel::getWindowPixels(const Row &row, Number column,
                                      const Numbers &shifts, Number channel) {
  int64_t stride = knownColumns.stride, left = knownColumns.padding;
  return getPixels(row, column * stride - left,
                   {-left, lastColumn * stride - left}, shifts, channel);
}

Addresses ConvKernel::getTilePixels(const Row &row, Number column,
                                    Number channel) {
  Numbers shifts;
  for (int64_t pixel : llvm::seq(pixels))
    shifts.push_back(columns.stride * pixel);
  return getPixels(row, column, getTapBounds(knownColumns, lastColumn), shifts,
                   channel);
}

Addresses ConvKernel::getFilters(Number channel) {
  constexpr int64_t block = ConvOp::kBlockChannels;
  auto find = [&](Number first) {
    Number offset = (first >> llvm::Log2_64(block)) * blockStride;
    if (lanes < block)
      offset = offset + (first & (block - 1)) * laneStride;
    return builder.advance(weights, offset + image * imageStride);
  };
  Addresses filters{{find(channel)}};
  if (conv.getKind() == ConvKind::Depthwise)
    return filters;
  // Vectors beyond the last repeat it or lie in its block, and are not stored.
  bool mayOverrun = builder.isGeneric() ||
                    divideCeilSigned(knownChannels, lanes) % vectors != 0;
  bool isOneRun =
      !builder.isGeneric() &&
      (conv.isPacked() ? block % (lanes * vectors) == 0 : !mayOverrun);
  for (int64_t vector : llvm::seq<int64_t>(1, vectors)) {
    Number first = channel + vector * lanes;
    if (mayOverrun)
      first = min(first, (outChannels - 1) / lanes * lanes);
    filters.push_back(isOneRun
                          ? Address{filters.front().pointer, vector * lanes}
                          : Address{find(first)});
  }
  return filters;
}

Addresses ConvKernel::advance(Addresses addresses, Number elements) {
  llvm::SmallDenseMap<Value, Value> moved;
  for (Address &address : addresses) {
    Value &pointer = moved[address.pointer];
    if (!pointer)
      pointer = builder.advance(address.pointer, elements);
    address.pointer = pointer;
  }
  return addresses;
}

Numbers ConvKernel::loopOverDepth(Addresses pixels, Addresses filters,
                                  int64_t step, Numbers sums, DepthBody body) {
  int64_t depth = knownDepth / parts, whole = depth / step * step;
  auto getRows = [&](Number channels) {
    return channels / conv.getWordChannels() * depthStride;
  };
  if (parts > 1) {
    if (!input.pitch)
      pixels = advance(pixels, part * depth);
    filters = advance(filters, (team == Team::Matrix ? weightPart : part) *
                                   getRows(builder.integer(depth)));
  }
  if (whole && !builder.getGPU()) {
    sums = builder.loop(
        0, whole, step, sums, [&](Number first, const Numbers &sums) {
          Addresses inputs = advance(pixels, first);
          return body(inputs, advance(filters, getRows(first)), 0, step, sums);
        });
  } else if (whole) {
    // A GPU's compiler would widen and scale an index anew for every load.
    llvm::SmallSetVector<Value, 8> pointers;
    for (Address address : llvm::concat<Address>(pixels, filters))
      pointers.insert(address.pointer);
    size_t count = sums.size();
    sums.append(builder.wrap(pointers.getArrayRef()));
    sums =
        builder.loop(0, whole, step, sums, [&](Number, const Numbers &state) {
          Addresses inputs = pixels, factors = filters;
          Numbers next(pointers.size());
          auto follow = [&](Addresses &addresses, Number elements) {
            for (Address &address : addresses) {
              size_t index =
                  llvm::find(pointers, address.pointer) - pointers.begin();
              address.pointer = state[count + index];
              next[index] = {builder,
                             builder.advance(address.pointer, elements)};
            }
          };
          follow(inputs, step);
          follow(factors, getRows(builder.integer(step)));
          Numbers results = body(inputs, factors, 0, step,
                                 Numbers(state.begin(), state.begin() + count));
          results.append(next);
          return results;
        });
    sums.truncate(count);
  }
  return whole < depth ? body(pixels, filters, whole, depth - whole, sums)
                       : sums;
}

Number ConvKernel::loadInput(Address pixel, int64_t channel, int64_t count) {
  Number value = builder.load(
      pixel.pointer, pixel.offset + channel, count,
      arithmetic == Arithmetic::Plain ? nullptr : builder.getF16Type());
  return value.isFloat() ? value : value - inputZp;
}

Number ConvKernel::asFactor(Number weights) {
  if (weights.isFloat())
    return weights;
  return sumType.isF32() ? weights.convert<arith::SIToFPOp>(sumType)
                         : weights - weightZp;
}

Number ConvKernel::loadWeights(Address filter, int64_t row) {
  int64_t channels = conv.getWordChannels(), bits = conv.getWeightBits();
  Number value = builder.load(
      filter.pointer, depthStride * (row / channels) + filter.offset, lanes,
      arithmetic == Arithmetic::Plain ? nullptr : builder.getF16Type());
  if (bits)
    value = (value << (32 - bits * (row % channels + 1))) >> (32 - bits);
  return asFactor(value);
}

Number ConvKernel::loadGenericWeights(Address filter, Number row) {
  if (!Value(weightBits))
    return asFactor(builder.load(filter.pointer, row * depthStride, lanes));

  Type word = builder.getI32Type();
  return asFactor(builder.either(
      weightBits > 0, getLanesType(word, lanes),
      [&] {
        Number spare = 32 - weightBits, bit = row * weightBits;
        Value pointer =
            builder.advance(filter.pointer, (bit >> 5) * depthStride);
        Number below = bit & 31;
        return (builder.load(builder.cast(pointer, word), 0, lanes)
                << (spare - below)) >>
               spare;
      },
      [&] { return builder.load(filter.pointer, row * depthStride, lanes); }));
}

Number ConvKernel::multiplyAdd(Number lhs, Number rhs, Number sum) {
  if (team == Team::Matrix)
    return addMatrixProduct(builder, lhs, rhs, sum);
  // A CPU's compiler makes the best of `fma`, which some GPUs only emulate.
  if (sum.isFloat() && plan.getDeviceClass() == DeviceClass::CPU)
    return lhs.apply<math::FmaOp>(rhs, sum);
  if (sumType.isInteger(32) &&
      getStorageBytes(conv.getInput().getType()) <= 2 &&
      (conv.getWeightBits() ||
       getStorageBytes(conv.getWeights().getType()) <= 2))
    return sum + builder.multiplyShort(lhs, rhs);
  lhs = lhs.resize(sumType);
  return sum + lhs * rhs.resize(sumType);
}

Numbers ConvKernel::startSums(Number column, Number channel) {
  if (!earlier.empty())
    return earlier;
  Numbers pixel(conv.getKind() == ConvKind::Depthwise ? 1 : vectors,
                getConstant(builder, getLanesType(sumType, lanes), 0));
  if (arithmetic == Arithmetic::Dots)
    for (auto [sum, start] :
         llvm::zip(pixel, loadZeroPointSums(*this, column, channel)))
      sum = parts > 1 && team == Team::None ? select(part > 0, sum, start)
                                            : start;
  Numbers sums;
  for (int64_t count = 0; count < pixels; ++count)
    sums.append(pixel);
  return sums;
}

Numbers clgpu::sumRawTile(ConvKernel &kernel, Number column, Number channel) {
  if (kernel.arithmetic == Arithmetic::Dots)
    return sumDotProducts(kernel, column, channel);
  return kernel.conv.getKind() == ConvKind::Depthwise
             ? sumDepthwiseTile(kernel, column, channel)
             : sumDenseTile(kernel, column, channel);
}

Numbers clgpu::widenSums(ConvKernel &kernel, Numbers sums) {
  // The parts of a split sum are joined in f32.
  bool isWhole = kernel.parts == 1 || !kernel.earlier.empty();
  bool staysHalf = isWhole && kernel.builder.getGPU() &&
                   onlyAddsAndClamps(kernel.conv.getBody());
  if (kernel.arithmetic == Arithmetic::HalfSums && !staysHalf)
    for (Number &sum : sums)
      sum = sum.convert<arith::ExtFOp>(kernel.conv.getSumType());
  return sums;
}

Numbers clgpu::sumTile(ConvKernel &kernel, Number column, Number channel) {
  return widenSums(kernel, sumRawTile(kernel, column, channel));
}
