//===- NPUAttrs.cpp - Attributes of the npu dialect -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

#include "carina/Dialect/NPU/IR/NPUEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "carina/Dialect/NPU/IR/NPUAttrs.cpp.inc"

using ErrorEmitter = function_ref<InFlightDiagnostic()>;

void NPUDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "carina/Dialect/NPU/IR/NPUAttrs.cpp.inc"
      >();
}

static LogicalResult verifyRange(ErrorEmitter emitError, StringRef name,
                                 int64_t value, int64_t min, int64_t max) {
  if (value < min || value > max)
    return emitError() << "'" << name << "' must be between " << min << " and "
                       << max << ", but is " << value;
  return success();
}

static LogicalResult verifyList(ErrorEmitter emitError, StringRef name,
                                ArrayRef<int64_t> values, size_t count,
                                int64_t min) {
  if (values.size() != count)
    return emitError() << "'" << name << "' must have " << count
                       << " entries, but has " << values.size();
  return success(llvm::all_of(values, [&](int64_t value) {
    return succeeded(verifyRange(emitError, name, value, min, kMaxMapExtent));
  }));
}

//===----------------------------------------------------------------------===//
// TargetAttr
//===----------------------------------------------------------------------===//

static llvm::Expected<System> resolve(const Accelerator &accelerator,
                                      StringRef systemConfig,
                                      StringRef memoryMode, StringRef config) {
  SmallVector<ConfigFile, 1> files;
  if (!config.empty())
    files.push_back({"config", config.str()});
  return resolveSystem(accelerator, systemConfig, memoryMode, files);
}

TargetAttr TargetAttr::get(MLIRContext *context, const Accelerator &accelerator,
                           const System &system) {
  bool isBuiltIn =
      llvm::expectedToOptional(
          resolve(accelerator, system.name, system.memoryMode, "")) == system;
  return get(context, accelerator.name, system.name, system.memoryMode,
             isBuiltIn ? "" : formatAsConfig(system));
}

LogicalResult TargetAttr::verify(ErrorEmitter emitError, StringRef name,
                                 StringRef systemConfig, StringRef memoryMode,
                                 StringRef config) {
  const Accelerator *accelerator = Accelerator::fromName(name);
  if (!accelerator)
    return emitError() << "unknown accelerator '" << name << "'";
  if (llvm::Error error =
          resolve(*accelerator, systemConfig, memoryMode, config).takeError())
    return emitError() << toString(std::move(error));
  return success();
}

const Accelerator &TargetAttr::getHardware() const {
  return *Accelerator::fromName(getAccelerator());
}

System TargetAttr::getSystem() const {
  return cantFail(
      resolve(getHardware(), getSystemConfig(), getMemoryMode(), getConfig()));
}

//===----------------------------------------------------------------------===//
// WindowAttr
//===----------------------------------------------------------------------===//

WindowAttr WindowAttr::get(MLIRContext *context, Axis y, Axis x,
                           std::array<int64_t, 4> pad,
                           std::array<int64_t, 2> offset) {
  Builder builder(context);
  return get(context, builder.getDenseI64ArrayAttr({y.taps, x.taps}),
             builder.getDenseI64ArrayAttr({y.stride, x.stride}),
             builder.getDenseI64ArrayAttr({y.dilation, x.dilation}),
             builder.getDenseI64ArrayAttr(pad),
             builder.getDenseI64ArrayAttr({y.unit, x.unit}),
             builder.getDenseI64ArrayAttr(offset));
}

LogicalResult WindowAttr::verify(ErrorEmitter emitError,
                                 DenseI64ArrayAttr kernel,
                                 DenseI64ArrayAttr stride,
                                 DenseI64ArrayAttr dilation,
                                 DenseI64ArrayAttr pad, DenseI64ArrayAttr unit,
                                 DenseI64ArrayAttr offset) {
  return success(
      succeeded(verifyList(emitError, "kernel", kernel, 2, 1)) &&
      succeeded(verifyList(emitError, "stride", stride, 2, 1)) &&
      succeeded(verifyList(emitError, "dilation", dilation, 2, 1)) &&
      succeeded(verifyList(emitError, "pad", pad, 4, 0)) &&
      succeeded(verifyList(emitError, "unit", unit, 2, 1)) &&
      succeeded(verifyList(emitError, "offset", offset, 2, -kMaxMapExtent)));
}

int64_t WindowAttr::getOutputSize(int axis, int64_t inputSize) const {
  int64_t padded = inputSize + getPad()[2 * axis] + getPad()[2 * axis + 1];
  return llvm::divideFloorSigned(padded - getAxis(axis).getExtent(),
                                 getStride()[axis]) +
         1;
}

bool WindowAttr::hasPadding() const {
  return *llvm::max_element(getPad().asArrayRef()) > 0;
}

static std::optional<std::string> findResizeFault(const Limits &own,
                                                  WindowAttr window) {
  for (int index : {0, 1}) {
    Axis axis = window.getAxis(index);
    int64_t offset = window.getOffset()[index];
    if (axis.taps != 2 || axis.dilation != 1 || window.hasPadding())
      return "a resize has a kernel of 2x2, and neither dilation nor padding";
    if (offset < -axis.unit || offset >= axis.unit)
      return "its offset is a whole pixel or more";
    for (auto fault : {own.resizeUnit.check(axis.unit),
                       own.resizeStride.check(axis.stride / axis.unit)})
      if (fault)
        return fault;
  }
  return std::nullopt;
}

std::optional<std::string>
npu::findWindowFault(const Limits &own, KernelKind kind, WindowAttr window) {
  Axis y = window.getAxis(0), x = window.getAxis(1);
  if (isResize(kind))
    return findResizeFault(own, window);
  if (y.unit * x.unit != 1 || window.getOffset()[0] || window.getOffset()[1])
    return "only a resize has a unit and an offset";
  if (kind == KernelKind::ArgMax && (y.taps > 1 || window.hasPadding()))
    return "an argmax spans one row, without padding";
  if (auto fault =
          limits::kArgMaxAxis.check(kind == KernelKind::ArgMax ? x.taps : 0))
    return fault;
  bool isConv = hasWeights(kind);
  bool divides = kind == KernelKind::AveragePool && window.hasPadding();
  SmallVector<std::pair<Limit, int64_t>, 9> values{
      {own.paddedAverage, divides ? std::max(y.taps, x.taps) : 0},
      {own.stride, std::max(y.stride, x.stride)},
      {isConv ? own.convDilation : limits::kPoolDilation,
       std::max(y.dilation, x.dilation)},
      {isConv ? own.convHeight : own.poolHeight, y.getExtent()},
      {isConv ? own.convArea : own.poolArea,
       llvm::SaturatingMultiply<uint32_t>(y.getExtent(), x.getExtent())}};
  for (auto [side, pad] : llvm::enumerate(window.getPad().asArrayRef())) {
    // No window may lie wholly in the padding.
    Limit limit = own.padding;
    limit.most = std::min(limit.most, (side < 2 ? y : x).getExtent() - 1);
    values.push_back({limit, pad});
  }
  for (auto [limit, value] : values)
    if (std::optional<std::string> fault = limit.check(value))
      return fault;
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// AccessAttr
//===----------------------------------------------------------------------===//

AccessAttr AccessAttr::get(MLIRContext *context, const Access &access) {
  return get(
      context, access.offset,
      DenseI64ArrayAttr::get(context, {access.rowStride, access.columnStride}));
}

LogicalResult AccessAttr::verify(ErrorEmitter emitError, int64_t offset,
                                 DenseI64ArrayAttr strides) {
  if (strides.size() != 2)
    return emitError() << "'strides' must have 2 entries, but has "
                       << strides.size();
  for (int64_t stride : strides.asArrayRef())
    if (failed(verifyRange(emitError, "strides", stride, -kMaxRegionBytes,
                           kMaxRegionBytes)))
      return failure();
  return verifyRange(emitError, "offset", offset, 0, kMaxRegionBytes);
}

//===----------------------------------------------------------------------===//
// Schedules
//===----------------------------------------------------------------------===//

LogicalResult BlockingAttr::verify(ErrorEmitter emitError,
                                   DenseI64ArrayAttr block, Traversal) {
  return verifyList(emitError, "block", block, 3, 1);
}

LogicalResult ScheduleAttr::verify(ErrorEmitter emitError, BlockingAttr,
                                   int64_t stripe, int64_t slice,
                                   Buffering buffering, bool prefetch,
                                   std::optional<unsigned>,
                                   std::optional<unsigned> overwrites,
                                   int64_t overlap, bool) {
  if (failed(verifyRange(emitError, "overlap", overlap, 0,
                         overwrites ? kMaxRegionBytes : 0)) ||
      failed(verifyRange(emitError, "stripe", stripe, 0, kMaxMapExtent)) ||
      failed(verifyRange(emitError, "slice", slice, 0, kMaxMapExtent)))
    return failure();
  if (slice % kBrickDepth)
    return emitError() << "'slice' must be a multiple of " << kBrickDepth
                       << ", but is " << slice;
  if (prefetch && buffering == Buffering::None)
    return emitError() << "'prefetch' needs a buffer to fetch into";
  return success();
}

LogicalResult BandAttr::verify(ErrorEmitter emitError, int64_t index,
                               int64_t offset, int64_t ring, int64_t end) {
  return success(
      succeeded(verifyRange(emitError, "index", index, 0, INT32_MAX)) &&
      succeeded(verifyRange(emitError, "offset", offset, 0, kMaxRegionBytes)) &&
      succeeded(verifyRange(emitError, "ring", ring, 1, kMaxRegionBytes)) &&
      succeeded(verifyRange(emitError, "end", end, 0, kMaxRegionBytes)));
}

LogicalResult FetchAttr::verify(ErrorEmitter emitError, Fetched, int64_t slice,
                                int64_t lead, bool kept) {
  if (kept && lead)
    return emitError() << "a copy that is kept has no transfer to lead";
  return success(
      succeeded(verifyRange(emitError, "slice", slice, 0, kMaxMapExtent)) &&
      succeeded(verifyRange(emitError, "lead", lead, 0, INT32_MAX)));
}

LogicalResult StorageAttr::verify(ErrorEmitter emitError, MemorySpace space,
                                  Layout, int64_t rolling) {
  if (space != MemorySpace::Arena && space != MemorySpace::FastScratch)
    return emitError() << "a result must be in the arena or the fast scratch";
  return verifyRange(emitError, "rolling", rolling, 0, kMaxMapExtent);
}

LogicalResult EncodingAttr::verify(ErrorEmitter emitError, StringRef, int64_t,
                                   Traversal, int64_t, int64_t, int64_t,
                                   DenseI64ArrayAttr kernel,
                                   DenseI64ArrayAttr dilation,
                                   DenseI64ArrayAttr stride) {
  return success(succeeded(verifyList(emitError, "stride", stride, 2, 1)) &&
                 succeeded(verifyList(emitError, "kernel", kernel, 2, 1)) &&
                 succeeded(verifyList(emitError, "dilation", dilation, 2, 1)));
}

/// A resource's data comes after its uses in a file, so it is not checked here.
static LogicalResult verifyStreams(ErrorEmitter emitError, ElementsAttr data,
                                   ArrayRef<int64_t> bounds) {
  if (!data.getElementType().isSignlessInteger(8))
    return emitError() << "streams must be i8 elements";
  if (bounds.size() < 2 || bounds.front() != 0 || !llvm::is_sorted(bounds) ||
      bounds.back() != data.getNumElements())
    return emitError() << "'bounds' must rise from 0 to the data's size, "
                       << data.getNumElements();
  for (int64_t bound : bounds)
    if (bound % kAlignment)
      return emitError() << "a stream's bounds must be multiples of "
                         << kAlignment << ", but one is " << bound;
  return success();
}

LogicalResult EncodedWeightsAttr::verify(ErrorEmitter emitError,
                                         ElementsAttr data,
                                         DenseI64ArrayAttr bounds, EncodingAttr,
                                         uint64_t) {
  return verifyStreams(emitError, data, bounds);
}

LogicalResult EncodedScalesAttr::verify(ErrorEmitter emitError,
                                        ElementsAttr data,
                                        DenseI64ArrayAttr bounds) {
  return verifyStreams(emitError, data, bounds);
}

//===----------------------------------------------------------------------===//
// The stages of a hardware operation
//===----------------------------------------------------------------------===//

LogicalResult InputStageAttr::verify(ErrorEmitter emitError, int64_t ifmZp,
                                     int64_t ifm2Zp, bool, int64_t mode,
                                     int64_t scale, int64_t shift,
                                     int64_t scaleB, Rounding rounding, bool,
                                     int64_t shiftB) {
  if (rounding == Rounding::Symmetric)
    return emitError() << "operands cannot be rounded symmetrically";
  auto check = [&](StringRef name, int64_t value, int64_t min, int64_t max) {
    return succeeded(verifyRange(emitError, name, value, min, max));
  };
  return success(
      check("ifm_zp", ifmZp, INT16_MIN, UINT16_MAX) &&
      check("ifm2_zp", ifm2Zp, INT16_MIN, UINT16_MAX) &&
      check("mode", mode, 0, 3) &&
      check("scale", scale, 0, mode ? UINT32_MAX : UINT16_MAX) &&
      check("shift", shift, 0, 63) &&
      check("scale_b", scaleB, 0, mode == 3 ? INT32_MAX : UINT16_MAX) &&
      check("shift_b", shiftB, 0, mode == 3 ? 63 : 0));
}

LogicalResult OutputStageAttr::verify(ErrorEmitter emitError, int64_t scale,
                                      int64_t shift, Rounding, int64_t zp,
                                      int64_t min, int64_t max, bool isUnsigned,
                                      Sigmoid sigmoid, bool) {
  if (sigmoid != Sigmoid::None && (zp || isUnsigned))
    return emitError() << "a sigmoid's result is signed and has no zero point";
  auto check = [&](StringRef name, int64_t value, int64_t low, int64_t high) {
    return succeeded(verifyRange(emitError, name, value, low, high));
  };
  return success(check("scale", scale, 0, UINT32_MAX) &&
                 check("shift", shift, 0, 63) &&
                 check("zp", zp, INT16_MIN, UINT16_MAX) &&
                 check("min", min, INT16_MIN, UINT16_MAX) &&
                 check("max", max, min, UINT16_MAX));
}
