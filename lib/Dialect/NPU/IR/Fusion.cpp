//===- Fusion.cpp - What one hardware operation can do --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/Utils/Constants.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// Packing keeps to what is known to work, which a saved pass may go beyond.
static const FusionRules &getKnownRules(const Fusion &fusion) {
  return getFusionRules(
      isa<PassOp>(fusion.core->getParentOp()) ? nullptr : fusion.accelerator);
}

static bool canBeUnsigned(const Fusion &fusion, Value map) {
  // Without zero points of 16 bits, no pool reads such elements either.
  const FusionRules &rules = getKnownRules(fusion);
  return getElementBits(map) == 8 || rules.takesUnsigned16 ||
         (rules.takesZeroPoints16 ? fusion.kind == KernelKind::AveragePool
                                  : fusion.isCopy());
}

static bool scalesWideElements(const Fusion &fusion) {
  return getFusionRules(fusion.accelerator).scalesWideElements;
}

//===----------------------------------------------------------------------===//
// Before the core
//===----------------------------------------------------------------------===//

static void prepend(Fusion::Input &input, Operation *op) {
  input.ops.insert(input.ops.begin(), op);
  input.source = op->getOperand(0);
}

/// Takes in the reshapes and extracts that strides can do.
static void takeViews(Fusion::Input &input) {
  while (Operation *op = input.source.getDefiningOp()) {
    if (auto extract = dyn_cast<ExtractOp>(op)) {
      std::optional<Access> access = input.access.through(extract.getAccess());
      if (!access)
        return;
      input.access = *access;
    } else if (!isa<ReshapeOp>(op)) {
      return;
    }
    prepend(input, op);
  }
}

static Fusion::Input getPlainInput(Value operand) {
  Fusion::Input input{operand, Access::getDense(getMapShape(operand))};
  takeViews(input);
  return input;
}

/// Reads the inputs as unsigned if all of them have their sign flipped.
static void takeSignFlips(Fusion &fusion) {
  if (!llvm::all_of(fusion.inputs, [&](Fusion::Input &input) {
        return input.source.getDefiningOp<FlipSignOp>() &&
               canBeUnsigned(fusion, input.source);
      }))
    return;
  for (Fusion::Input &input : fusion.inputs) {
    prepend(input, input.source.getDefiningOp());
    takeViews(input);
  }
  int64_t half = -llvm::minIntN(getElementBits(fusion.inputs.front().source));
  InputStageAttr stage = fusion.inputStage;
  fusion.inputStage = InputStageAttr::get(
      stage.getContext(), stage.getIfmZp() + half,
      fusion.inputs.size() > 1 ? stage.getIfm2Zp() + half : 0, stage.getSwap(),
      stage.getMode(), stage.getScale(), stage.getShift(), stage.getScaleB(),
      stage.getRounding(), /*is_unsigned=*/true, stage.getShiftB());
}

/// Takes in a pad whose value is what the hardware's own padding amounts to.
static void takePad(Fusion &fusion, int64_t neutral) {
  auto pad = fusion.core->getOperand(0).getDefiningOp<PadOp>();
  if (!pad || pad.getValue() != neutral || pad.getAmounts()[4] ||
      pad.getAmounts()[5])
    return;
  std::array<int64_t, 4> amounts;
  for (int side = 0; side < 4; ++side)
    amounts[side] = std::min(
        fusion.window.getPad()[side] + pad.getAmounts()[side], kMaxMapExtent);
  auto window = WindowAttr::get(pad.getContext(), fusion.window.getAxis(0),
                                fusion.window.getAxis(1), amounts);
  if (findWindowFault(fusion.accelerator ? fusion.accelerator->limits
                                         : Limits(),
                      fusion.kind, window))
    return;
  fusion.window = window;
  fusion.inputs.front() = getPlainInput(pad.getInput());
  fusion.inputs.front().ops.push_back(pad);
}

namespace {
/// A 32-bit operand that is a rescaled narrower value.
struct WidenedInput {
  Fusion::Input input;
  int64_t zeroPoint = 0;
  /// Of the rescale that widens it.
  int64_t factor = 1;
  /// A further rescale, if there is one.
  RescaleOp second;
  /// In place of both: the rescale that widens it by a fraction.
  RescaleOp fraction;
};
} // namespace

static std::optional<WidenedInput> matchWidened(Value operand) {
  WidenedInput widened{getPlainInput(operand)};
  while (auto rescale = widened.input.source.getDefiningOp<RescaleOp>()) {
    prepend(widened.input, rescale);
    takeViews(widened.input);
    if (getElementBits(rescale.getInput()) < 32) {
      std::optional<int64_t> factor = rescale.getWholeFactor();
      if (!factor && (widened.second || rescale.isPerChannel()))
        break;
      widened.factor = factor.value_or(0);
      widened.fraction = factor ? nullptr : rescale;
      widened.zeroPoint = rescale.getInputZp();
      return widened;
    }
    if (widened.second || rescale.isPerChannel() ||
        getElementBits(rescale.getInput()) != 32)
      break;
    widened.second = rescale;
  }
  return std::nullopt;
}

/// The stage of mode 3, in which each operand has a scale of its own.
static InputStageAttr getScalingStage(ElementwiseOp op, WidenedInput a,
                                      WidenedInput b, bool swap) {
  if (a.second || b.second ||
      (a.fraction && b.fraction &&
       a.fraction.getRounding() != b.fraction.getRounding()))
    return nullptr;
  RescaleOp rounded = a.fraction ? a.fraction : b.fraction;
  Rounding rounding = rounded ? rounded.getRounding() : Rounding::Double;
  if (rounding != Rounding::Double && rounding != Rounding::Natural)
    return nullptr;
  auto getScale = [](WidenedInput &input) -> std::pair<int64_t, int64_t> {
    if (!input.fraction)
      return {input.factor, 0};
    return {input.fraction.getMultipliers().front(),
            input.fraction.getShifts().front()};
  };
  auto [scale, shift] = getScale(a);
  auto [scaleB, shiftB] = getScale(b);
  return InputStageAttr::get(op.getContext(), (swap ? b : a).zeroPoint,
                             (swap ? a : b).zeroPoint, swap, 3, scale, shift,
                             scaleB, rounding, false, shiftB);
}

/// The input stage of one of the first three modes that widens both operands,
/// if the hardware has one.
static InputStageAttr getWideningStage(ElementwiseOp op, WidenedInput a,
                                       WidenedInput b, bool swap,
                                       const FusionRules &rules) {
  auto get = [&](int64_t mode, int64_t scale, int64_t shift, int64_t scaleB,
                 Rounding rounding = Rounding::Double) {
    return InputStageAttr::get(op.getContext(), (swap ? b : a).zeroPoint,
                               (swap ? a : b).zeroPoint, swap, mode, scale,
                               shift, scaleB, rounding, false, 0);
  };
  auto isPlain = [](WidenedInput &input, int64_t factor) {
    return !input.second && input.factor == factor;
  };
  int64_t bits = getElementBits(a.input.source);
  if (a.fraction || b.fraction)
    return nullptr;
  if (op.getKind() != KernelKind::Add && op.getKind() != KernelKind::Sub)
    return isPlain(a, 1) && isPlain(b, 1) ? get(0, 1, 0, 1) : nullptr;
  if (!a.second && !b.second &&
      std::max(a.factor, b.factor) <= rules.maxOperandFactor &&
      (!swap || a.factor == b.factor || rules.swapsOperandFactors))
    return get(0, a.factor, 0, b.factor);

  // The hardware shifts an operand up by this much before it rescales it.
  int64_t upShift = bits == 8 ? 20 : 15, half = 1 << (upShift - 1);
  for (int64_t mode : {1, 2}) {
    WidenedInput &scaled = mode == 1 ? a : b;
    if (!isPlain(mode == 1 ? b : a, half))
      continue;
    if (isPlain(scaled, half))
      return get(mode, 1 << 30, 31 - upShift, 1);
    if (RescaleOp second = scaled.second; second && scaled.factor == 2 * half &&
                                          second.getShifts().front() >= upShift)
      return get(mode, second.getMultipliers().front(),
                 second.getShifts().front() - upShift, 1, second.getRounding());
  }
  return nullptr;
}

//===----------------------------------------------------------------------===//
// After the core
//===----------------------------------------------------------------------===//

/// Takes the next operation, and any reshapes before it, if it is an `OpT` that
/// satisfies `accept` and nothing else reads the values on the way.
template <typename OpT>
static OpT takeNext(
    Fusion &fusion, function_ref<bool(OpT)> accept = [](OpT) { return true; }) {
  SmallVector<Operation *> path;
  for (Value value = fusion.getResult(); value.hasOneUse();) {
    Operation *user = path.emplace_back(*value.user_begin());
    if (auto op = dyn_cast<OpT>(user); op && accept(op)) {
      llvm::append_range(fusion.outputOps, path);
      return op;
    }
    if (!isa<ReshapeOp>(user))
      break;
    value = user->getResult(0);
  }
  return nullptr;
}

/// The shift and the rounding that `rescale` amounts to, if it multiplies by no
/// more than a power of two. The values must be below 2^30.
static std::optional<std::pair<int64_t, Rounding>>
getPlainShift(RescaleOp rescale) {
  auto multiplier = uint32_t(rescale.getMultipliers().front());
  int shift = rescale.getShifts().front();
  bool roundsTwice = rescale.getRounding() == Rounding::Double && shift > 31;
  if (roundsTwice && multiplier == INT32_MAX)
    return std::pair(shift - 31, Rounding::Symmetric);
  if (roundsTwice || rescale.getRounding() == Rounding::Truncate ||
      !llvm::isPowerOf2_32(multiplier) ||
      shift < std::countr_zero(multiplier) || shift > 47)
    return std::nullopt;
  return std::pair(shift - std::countr_zero(multiplier), Rounding::Natural);
}

bool npu::needsNarrowSums(RescaleOp rescale, const FusionRules &rules) {
  return getElementBits(rescale.getInput()) > 32 &&
         *llvm::max_element(rescale.getMultipliers()) > rules.maxWideMultiplier;
}

bool npu::hasNarrowBias(Operation *core) {
  auto conv = dyn_cast<ConvOp>(core);
  return !conv || conv.getBias().getElementType().isInteger(32) ||
         (hasData(conv.getBias()) &&
          llvm::all_of(getElements<int64_t>(conv.getBias()), llvm::isInt<32>));
}

/// Whether the output stage of the core can do `rescale`.
static bool canTakeRescale(const Fusion &fusion, RescaleOp rescale) {
  const FusionRules &rules = getFusionRules(fusion.accelerator);
  if (getElementBits(rescale.getInput()) < 32 ||
      fusion.kind == KernelKind::Lsr ||
      (needsNarrowSums(rescale, rules) && !hasNarrowBias(fusion.core)))
    return false;
  if (rescale.isPerChannel())
    return hasWeights(fusion.kind) && getMapShape(rescale.getInput()).depth ==
                                          fusion.getOutputShape().depth;
  bool isUnit = rescale.getWholeFactor() == 1;
  if (isResize(fusion.kind))
    return getPlainShift(rescale).has_value();
  if (fusion.kind == KernelKind::Transpose)
    return isUnit;
  if (!isElementwise(fusion.kind))
    return isUnit || rules.scalesEveryPool ||
           !(fusion.isPaddedAverage() || isExtreme(fusion.kind));
  int64_t inputBits = getElementBits(fusion.inputs.front().source);
  if (fusion.accelerator &&
      !fusion.accelerator->canCompute(fusion.kind, inputBits, 8))
    return false;
  if (isUnit)
    return true;
  // There is one shift, and the rescale would take it.
  if (fusion.kind > KernelKind::Sub ||
      cast<ElementwiseOp>(fusion.core).getShift())
    return false;
  if (fusion.kind == KernelKind::Mul && inputBits == 32 &&
      !rules.scalesWideProducts)
    return false;
  return scalesWideElements(fusion) ||
         (inputBits < 32 && getElementBits(rescale.getResult()) < 32);
}

static void takeOutputOps(Fusion &fusion) {
  int64_t scale = 1, shift = 0, zeroPoint = 0;
  Rounding rounding = Rounding::Double;
  if (auto elementwise = dyn_cast<ElementwiseOp>(fusion.core)) {
    shift = elementwise.getShift();
    rounding = elementwise.getRounding();
  } else if (auto leaky = dyn_cast<LeakyReluOp>(fusion.core)) {
    scale = leaky.getMultiplier();
    shift = leaky.getShift();
    rounding = leaky.getRounding();
  }

  fusion.outputOps.clear();
  fusion.rescale = takeNext<RescaleOp>(
      fusion, [&](RescaleOp op) { return canTakeRescale(fusion, op); });
  if (RescaleOp rescale = fusion.rescale) {
    zeroPoint = rescale.getOutputZp();
    if (hasWeights(fusion.kind)) {
      rounding = rescale.getRounding();
    } else if (isResize(fusion.kind)) {
      std::tie(shift, rounding) =
          getPlainShift(rescale).value_or(std::pair(shift, rounding));
    } else if (rescale.getWholeFactor() != 1) {
      scale = rescale.getMultipliers().front();
      shift = rescale.getShifts().front();
      rounding = rescale.getRounding();
    }
  }
  int64_t bits = getElementBits(fusion.getResult()) == 16 ? 16 : 8;
  int64_t min = llvm::minIntN(bits), max = llvm::maxIntN(bits);
  if (auto clamp = takeNext<ClampOp>(fusion)) {
    min = clamp.getMin();
    max = clamp.getMax();
  }
  // An elementwise operation may be unable to scale on its way to a 32-bit OFM.
  InputStageAttr input = fusion.inputStage;
  bool scales = isElementwise(fusion.kind) &&
                (scale != 1 || input.getMode() || input.getScale() != 1 ||
                 input.getScaleB() != 1);
  fusion.table = takeNext<TableOp>(fusion, [&](TableOp table) {
    return !scales || getElementBits(table) < 32 || scalesWideElements(fusion);
  });
  bool isUnsigned = !fusion.table &&
                    canBeUnsigned(fusion, fusion.getResult()) &&
                    takeNext<FlipSignOp>(fusion);
  int64_t half = isUnsigned ? -llvm::minIntN(bits) : 0;
  while (takeNext<ReshapeOp>(fusion))
    ;
  fusion.outputStage = OutputStageAttr::get(
      fusion.core->getContext(), scale, shift, rounding, zeroPoint + half,
      min + half, max + half, isUnsigned, Sigmoid::None,
      fusion.rescale &&
          needsNarrowSums(fusion.rescale, getFusionRules(fusion.accelerator)));
}

/// For an operation whose output stage is taken, or that has none.
static void takeReshapes(Fusion &fusion) {
  auto sigmoid = dyn_cast<SigmoidOp>(fusion.core);
  MLIRContext *context = fusion.core->getContext();
  fusion.outputStage =
      sigmoid
          ? OutputStageAttr::get(context, sigmoid.getMultiplier(),
                                 sigmoid.getShift(), Rounding::Natural, 0,
                                 INT16_MIN, INT16_MAX, false, sigmoid.getKind(),
                                 false)
          : OutputStageAttr::get(context, 1, 0, Rounding::Double, 0, INT8_MIN,
                                 INT8_MAX, false, Sigmoid::None, false);
  while (takeNext<ReshapeOp>(fusion))
    ;
}

//===----------------------------------------------------------------------===//
// Fusion
//===----------------------------------------------------------------------===//

static InputStageAttr getPlainStage(MLIRContext *context, int64_t zeroPoint,
                                    bool swap = false, int64_t zeroPoint2 = 0) {
  return InputStageAttr::get(context, zeroPoint, zeroPoint2, swap, 0, 1, 0, 1,
                             Rounding::Double, false, 0);
}

/// Tries to let the hardware read both operands before they are widened.
static std::optional<Fusion> fuseNarrow(Fusion fusion, ElementwiseOp op) {
  if (!isBinary(op.getKind()) || getElementBits(op.getInputs()[0]) != 32)
    return std::nullopt;
  std::optional<WidenedInput> a = matchWidened(op.getInputs()[0]);
  std::optional<WidenedInput> b = matchWidened(op.getInputs()[1]);
  KernelKind kind = op.getKind();
  if (!a || !b || op.getShift() ||
      (kind > KernelKind::Max && !isComparison(kind)) ||
      getElementBits(a->input.source) != getElementBits(b->input.source))
    return std::nullopt;
  bool swap = fusion.inputStage.getSwap();
  fusion.inputStage = getWideningStage(op, *a, *b, swap, getKnownRules(fusion));
  if (!fusion.inputStage && kind != KernelKind::Mul &&
      getFusionRules(fusion.accelerator).scalesBothOperands)
    fusion.inputStage = getScalingStage(op, *a, *b, swap);
  if (!fusion.inputStage)
    return std::nullopt;
  fusion.inputs = {a->input, b->input};
  takeOutputOps(fusion);
  if (!scalesWideElements(fusion) && getElementBits(fusion.getResult()) == 32 &&
      (a->factor != 1 || b->factor != 1))
    return std::nullopt;
  return fusion;
}

/// A sum reads no padding, even if its window has some.
static WindowAttr dropUnreadPadding(PoolOp pool) {
  WindowAttr window = pool.getWindow();
  if (pool.getKind() != PoolKind::Sum)
    return window;
  return WindowAttr::get(pool.getContext(), window.getAxis(0),
                         window.getAxis(1));
}

/// Whether `source` is a constant, or stands for one in a pass.
static bool isConstant(Value source) {
  if (auto argument = dyn_cast<BlockArgument>(source))
    if (auto pass = dyn_cast<PassOp>(argument.getOwner()->getParentOp()))
      source = pass.getOperand(argument.getArgNumber());
  return source.getDefiningOp<arith::ConstantOp>();
}

static bool canBeScalar(const Fusion &fusion, const Fusion::Input &input) {
  return fusion.accelerator && fusion.accelerator->hasWideScalars &&
         input.access.shape.getNumElements() == 1 && isConstant(input.source);
}

static void readParameters(Fusion &fusion) {
  MLIRContext *context = fusion.core->getContext();
  fusion.window = WindowAttr::get(context);
  fusion.inputStage = getPlainStage(context, 0);
  llvm::TypeSwitch<Operation *>(fusion.core)
      .Case([&](ConvOp conv) {
        fusion.window = conv.getWindow();
        fusion.inputStage = getPlainStage(context, conv.getInputZp());
        takePad(fusion, conv.getInputZp());
      })
      .Case([&](PoolOp pool) {
        fusion.window = dropUnreadPadding(pool);
        fusion.inputStage = getPlainStage(context, pool.getInputZp());
        if (pool.getKind() == PoolKind::Max)
          takePad(fusion, llvm::minIntN(getElementBits(pool)));
      })
      .Case([&](ResizeOp resize) { fusion.window = resize.getWindow(); })
      .Case([&](MatMulOp op) {
        fusion.inputStage =
            getPlainStage(context, op.getLhsZp(), false, op.getRhsZp());
      })
      .Case<GatherOp, ScatterOp>([&](auto op) {
        // The DMA can only skip forward from one row's indices to the next's.
        Access &indices = fusion.inputs.back().access;
        if (indices.shape.height > 1 && indices.rowStride < indices.shape.depth)
          fusion.inputs.back() = {op.getIndices(),
                                  Access::getDense(indices.shape)};
      })
      .Case([&](ElementwiseOp) {
        // Only the IFM2 can be broadcast, or be a scalar.
        bool swap =
            fusion.inputs.front().access.shape != fusion.getOutputShape() ||
            (fusion.inputs.size() > 1 && fusion.getOutputShape() == Shape{} &&
             canBeScalar(fusion, fusion.inputs.front()));
        fusion.inputStage = getPlainStage(context, 0, swap);
      });
}

Fusion npu::fuse(Operation *core, const Accelerator *accelerator) {
  Fusion fusion;
  fusion.accelerator = accelerator;
  fusion.core = core;
  fusion.kind = getKernelKind(core).value_or(KernelKind::Conv);
  for (Value operand : core->getOperands())
    fusion.inputs.push_back(getPlainInput(operand));
  readParameters(fusion);
  if (isa<SigmoidOp>(core) || fusion.kind == KernelKind::ArgMax ||
      isTransfer(fusion.kind)) {
    takeReshapes(fusion);
    return fusion;
  }

  auto elementwise = dyn_cast<ElementwiseOp>(core);
  if (auto narrow =
          elementwise ? fuseNarrow(fusion, elementwise) : std::nullopt)
    fusion = std::move(*narrow);
  else
    takeOutputOps(fusion);
  if (fusion.kind <= KernelKind::MinPool || fusion.kind == KernelKind::MatMul)
    takeSignFlips(fusion);
  if (isBinary(fusion.kind)) {
    Fusion::Input &second = fusion.inputs[!fusion.inputStage.getSwap()];
    second.isScalar = canBeScalar(fusion, second);
  }
  return fusion;
}
