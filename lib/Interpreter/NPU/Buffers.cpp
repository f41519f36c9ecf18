//===- Buffers.cpp - Runs the buffer level --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Buffers.h"

#include "Rows.h"

using namespace carina;
using namespace carina::interpreter;
using namespace carina::npu;
using namespace mlir;
using ethosu::KernelKind;
using llvm::Error;

/// Scales the operands of a sum or difference, as `#npu.input_stage` says.
static void scaleOperands(InputStageAttr stage, Array &a, Array &b) {
  int64_t headroom = a.bits == 8 ? 20 : 15, mode = stage.getMode();
  int64_t multiplier = stage.getScale(), shift = stage.getShift() + headroom;
  ethosu::Rounding rounding = stage.getRounding();
  if (mode == 3) {
    for (auto [operand, factor, own] :
         {std::tuple(&a, multiplier, stage.getShift()),
          {&b, stage.getScaleB(), stage.getShiftB()}})
      for (int64_t &value : operand->elements)
        value = scale(value, factor, own, rounding);
    return;
  }
  for (auto [operand, ownMode, factor] :
       {std::tuple(&a, 1, multiplier), {&b, 2, stage.getScaleB()}})
    for (int64_t &value : operand->elements)
      value = mode == 0 ? value * factor
              : mode == ownMode
                  ? scale(value << headroom, multiplier, shift, rounding)
                  : value << (headroom - 1);
}

static Error combine(ComputeOp op, Memory &memory, Array &ifm, Array &ofm) {
  InputStageAttr input = op.getInput();
  OutputStageAttr output = op.getOutput();
  Elementwise stage{op.getKind(), output.getScale(), output.getShift(),
                    output.getRounding()};
  if (!op.getIfm2())
    return stage.apply(ifm, ifm, ofm);
  Array ifm2 = memory.load(op.getIfm2(), input.getIsUnsigned());
  addToAll(ifm2, -input.getIfm2Zp());
  if (input.getSwap())
    std::swap(ifm, ifm2);
  if (op.getKind() == KernelKind::Add || op.getKind() == KernelKind::Sub ||
      input.getMode() == 3)
    scaleOperands(input, ifm, ifm2);
  return stage.apply(ifm, ifm2, ofm);
}

static PoolKind getPoolKind(ComputeOp op) {
  switch (op.getKind()) {
  case KernelKind::MaxPool:
    return PoolKind::Max;
  case KernelKind::MinPool:
    return PoolKind::Min;
  case KernelKind::ArgMax:
    return PoolKind::ArgMax;
  default:
    return op.getWindow().hasPadding() ? PoolKind::Average : PoolKind::Sum;
  }
}

/// For all that has no weights and is not elementwise.
static Error reduce(ComputeOp op, Memory &memory, const Array &ifm,
                    Array &ofm) {
  KernelKind kind = op.getKind();
  if (readsWholeRows(kind)) {
    Array ifm2;
    if (op.getIfm2())
      ifm2 = memory.load(op.getIfm2(), op.getInput().getIsUnsigned());
    addToAll(ifm2, -op.getInput().getIfm2Zp());
    if (Error error = computeRows(kind, ifm, ifm2, ofm))
      return error;
  } else if (isResize(kind)) {
    resize(ifm, kind, op.getWindow(), ofm);
  } else if (kind == KernelKind::ReduceSum) {
    sumChannels(ifm, ofm);
  } else {
    pool(ifm, getPoolKind(op), op.getWindow(), ofm);
  }
  OutputStageAttr output = op.getOutput();
  int64_t multiplier = output.getScale(), shift = output.getShift();
  ethosu::Rounding rounding = output.getRounding();
  for (int64_t &value : ofm.elements)
    value = scale(value, multiplier, shift, rounding);
  return Error::success();
}

static EncodedConvolution describeConvolution(ComputeOp op, Memory &memory) {
  auto split = [&](Value buffer, ArrayRef<int64_t> bounds) {
    return splitStreams(memory.getBytes(buffer), bounds);
  };
  return {split(op.getWeights(), op.getWeightBounds()),
          split(op.getScales(), op.getScaleBounds()),
          op.getKind() == KernelKind::Depthwise,
          op.getWindow(),
          op.getBlocking(),
          op.getOutput()};
}

static void fitWideResults(ComputeOp op, Array &ofm) {
  if (!findAccelerator(op)->wrapsWideResults)
    return saturate(ofm);
  for (int64_t &element : ofm.elements)
    element = ofm.wrap(element);
}

static void activate(ComputeOp op, Memory &memory, Array &ofm) {
  if (isTransfer(op.getKind()))
    return;
  if (ofm.bits == 32 && !op.getTable())
    return fitWideResults(op, ofm);
  OutputStageAttr output = op.getOutput();
  if (output.getSigmoid() != ethosu::Sigmoid::None)
    applySigmoid(output.getSigmoid(), ofm);
  addToAll(ofm, output.getZp());
  clampAll(ofm, output.getMin(), output.getMax());
  // A table with 32-bit results has an 8-bit index, unless it is interpolated.
  unsigned bits =
      ofm.bits == 16 || (op.getTable() &&
                         op.getTable().getType().getStorageBytes() == 2048)
          ? 16
          : 8;
  if (output.getIsUnsigned() && !op.getTable())
    return clampAll(ofm, 0, llvm::maxUIntN(bits));
  clampAll(ofm, llvm::minIntN(bits), llvm::maxIntN(bits));
  if (op.getTable() && output.getSigmoid() == ethosu::Sigmoid::None)
    lookUp(memory.getBytes(op.getTable()), ofm);
}

static Error compute(ComputeOp op, Memory &memory, StreamDecoder &decoder) {
  auto accelerator = getAccelerator(op);
  if (!accelerator)
    return accelerator.takeError();
  Array ifm = memory.load(op.getIfm(), op.getInput().getIsUnsigned());
  addToAll(ifm, -op.getInput().getIfmZp());
  BufferType type = op.getOfm().getType();
  Array ofm(type.getShape(), type.getBits());

  if (hasWeights(op.getKind())) {
    if (Error error = decoder.convolve(
            *accelerator, describeConvolution(op, memory), ifm, ofm))
      return error;
  } else if (Error error = isElementwise(op.getKind())
                               ? combine(op, memory, ifm, ofm)
                               : reduce(op, memory, ifm, ofm)) {
    return error;
  }
  activate(op, memory, ofm);
  memory.store(ofm, op.getOfm());
  if (!op.getTable() && accelerator->tables.isShared)
    memory.spoilTables();
  return Error::success();
}

Error interpreter::runOnBuffers(Operation *op, Memory &memory,
                                StreamDecoder &decoder) {
  if (auto computation = dyn_cast<ComputeOp>(op))
    return compute(computation, memory, decoder);
  auto dma = cast<DmaOp>(op);
  ArrayRef<uint8_t> source = memory.getBytes(dma.getSource());
  std::memmove(memory.getBytes(dma.getDestination()).data(), source.data(),
               source.size());
  return Error::success();
}
