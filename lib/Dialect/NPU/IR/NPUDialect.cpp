//===- NPUDialect.cpp - The npu dialect -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Encoding.h"
#include "carina/Dialect/NPU/IR/Ordered.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

#include "carina/Dialect/NPU/IR/NPUDialect.cpp.inc"

namespace {
/// Prints the target and the encodings at the top of the module.
struct AliasInterface : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    if (!isa<TargetAttr, EncodingAttr>(attr))
      return AliasResult::NoAlias;
    os << (isa<TargetAttr>(attr) ? "target" : "encoding");
    return AliasResult::OverridableAlias;
  }
};

/// Bytecode holds other attributes as text, which would lose the resources
/// inside the encoded streams.
struct BytecodeInterface : BytecodeDialectInterface {
  explicit BytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  /// These numbers are in saved files.
  enum Code : uint64_t {
    EncodedWeights = 0,
    EncodedScales = 1,
    RecordedWeights = 2
  };

  template <typename AttrT>
  static LogicalResult write(Attribute attr, Code code,
                             DialectBytecodeWriter &writer) {
    auto streams = dyn_cast<AttrT>(attr);
    if (!streams)
      return failure();
    writer.writeVarInt(code);
    writer.writeAttribute(streams.getData());
    writer.writeAttribute(streams.getBounds());
    return success();
  }

  LogicalResult writeAttribute(Attribute attr,
                               DialectBytecodeWriter &writer) const override {
    if (auto weights = dyn_cast<EncodedWeightsAttr>(attr);
        weights && weights.getEncoding()) {
      (void)write<EncodedWeightsAttr>(attr, RecordedWeights, writer);
      writer.writeAttribute(weights.getEncoding());
      writer.writeVarInt(weights.getDigest());
      return success();
    }
    return success(
        succeeded(write<EncodedWeightsAttr>(attr, EncodedWeights, writer)) ||
        succeeded(write<EncodedScalesAttr>(attr, EncodedScales, writer)));
  }

  Attribute readAttribute(DialectBytecodeReader &reader) const override {
    uint64_t code;
    ElementsAttr data;
    DenseI64ArrayAttr bounds;
    if (failed(reader.readVarInt(code)) || failed(reader.readAttribute(data)) ||
        failed(reader.readAttribute(bounds)))
      return nullptr;
    auto emitError = [&] { return reader.emitError(); };
    EncodingAttr encoding;
    uint64_t digest = 0;
    if (code == RecordedWeights && (failed(reader.readAttribute(encoding)) ||
                                    failed(reader.readVarInt(digest))))
      return nullptr;
    if (code == EncodedWeights || code == RecordedWeights)
      return EncodedWeightsAttr::getChecked(emitError, getContext(), data,
                                            bounds, encoding, digest);
    if (code == EncodedScales)
      return EncodedScalesAttr::getChecked(emitError, getContext(), data,
                                           bounds);
    emitError() << "unknown npu attribute " << code;
    return nullptr;
  }
};
} // namespace

void NPUDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "carina/Dialect/NPU/IR/NPUOps.cpp.inc"
      >();
  addInterfaces<AliasInterface, BytecodeInterface>();
}

int64_t npu::getTensorAlignment(Operation *function) {
  auto attr = function->getAttrOfType<IntegerAttr>(kTensorAlignmentAttrName);
  return attr ? attr.getInt() : ethosu::kAlignment;
}

std::optional<int8_t> npu::getStateFill(Operation *function) {
  auto fill = function->getAttrOfType<IntegerAttr>(kStateFillAttrName);
  if (!fill || function->hasAttr(kResourceVariablesAttrName))
    return std::nullopt;
  return int8_t(fill.getInt());
}

ethosu::ArenaRegions npu::getArenaRegions(Operation *function) {
  ethosu::ArenaRegions regions;
  if (auto state = function->getAttrOfType<IntegerAttr>(kStateOffsetAttrName);
      state && getStateFill(function))
    regions.state = state.getInt();
  if (auto io = function->getAttrOfType<DenseI64ArrayAttr>(kSeparateIoAttrName);
      io && !io.empty()) {
    regions.inputs = io[0];
    regions.outputs = io[1];
  }
  return regions;
}

LogicalResult NPUDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attr) {
  StringRef name = attr.getName();
  if (name == kTargetAttrName) {
    if (!isa<TargetAttr>(attr.getValue()))
      return op->emitError() << "'" << name << "' must be a #npu.target";
    return success();
  }
  if (name == kEncodingAttrName) {
    if (!isa<EncodingAttr>(attr.getValue()))
      return op->emitError() << "'" << name << "' must be a #npu.encoding";
    return success();
  }
  if (name == kFetchesAttrName) {
    auto fetches = dyn_cast<ArrayAttr>(attr.getValue());
    if (!fetches || !llvm::all_of(fetches, llvm::IsaPred<FetchAttr>))
      return op->emitError()
             << "'" << name << "' must be an array of #npu.fetch";
    return success();
  }
  if (name == kSeparateIoAttrName) {
    auto starts = dyn_cast<DenseI64ArrayAttr>(attr.getValue());
    if (!starts || !(starts.empty() || (starts.size() == 2 && 0 <= starts[0] &&
                                        starts[0] <= starts[1])))
      return op->emitError()
             << "'" << name
             << "' must be an array of no offsets, or of two in order";
    return success();
  }
  if (name == kStreamedAttrName || name == kRecomputedAttrName)
    return isa<PassOp>(op)
               ? success()
               : op->emitError() << "'" << name << "' is only for 'npu.pass'";
  if (name == ProgramOp::kReceivesAttrName || name == ProgramOp::kSendsAttrName)
    return isa<ProgramOp>(op) && isa<BandAttr>(attr.getValue())
               ? success()
               : op->emitError()
                     << "'" << name << "' must be a #npu.band on 'npu.program'";
  if (name == kResourceVariablesAttrName || name == kPrefetchedAttrName ||
      name == kInOrderAttrName)
    return success();
  if (name == kStateFillAttrName) {
    auto fill = dyn_cast<IntegerAttr>(attr.getValue());
    if (!fill || !fill.getType().isSignlessInteger(8))
      return op->emitError() << "'" << name << "' must be an i8";
    return success();
  }
  if (!llvm::is_contained<StringRef>(
          {kVersionAttrName, kStateOffsetAttrName, kSramBudgetAttrName,
           kSramLimitAttrName, kLeastSramAttrName, kTensorAlignmentAttrName},
          name))
    return op->emitError() << "unknown attribute '" << name << "'";

  auto number = dyn_cast<IntegerAttr>(attr.getValue());
  if (!number || !number.getType().isSignlessInteger(64) || number.getInt() < 0)
    return op->emitError() << "'" << name << "' must be a non-negative i64";
  if (name == kTensorAlignmentAttrName &&
      (!number.getValue().isPowerOf2() ||
       number.getInt() < ethosu::kAlignment ||
       number.getInt() > ethosu::kMaxTensorAlignment))
    return op->emitError() << "'" << name
                           << "' must be a power of two from 16 to 65536";
  if (name == kVersionAttrName && number.getInt() > kIrVersion)
    return op->emitError() << "this IR has version " << number.getInt()
                           << " of the npu dialect, but the newest known is "
                           << kIrVersion;
  return success();
}

TargetAttr npu::findTarget(Operation *op) {
  for (Operation *scope = op; scope; scope = scope->getParentOp())
    if (auto target = scope->getAttrOfType<TargetAttr>(kTargetAttrName))
      return target;
  return nullptr;
}

FailureOr<TargetAttr> npu::lookUpTarget(Operation *op) {
  if (TargetAttr target = findTarget(op))
    return target;
  return emitError(op->getLoc()) << "the module has no '" << kTargetAttrName
                                 << "' attribute; run npu-set-target first";
}

const ethosu::Accelerator *npu::findAccelerator(Operation *op) {
  TargetAttr target = findTarget(op);
  return target ? &target.getHardware() : nullptr;
}

const ethosu::Accelerator &npu::getAcceleratorOrDefault(Operation *op) {
  const ethosu::Accelerator *accelerator = findAccelerator(op);
  return accelerator ? *accelerator : ethosu::Accelerator::getDefault();
}

const ethosu::Limits &npu::getLimits(Operation *op) {
  static constexpr ethosu::Limits kNone;
  const ethosu::Accelerator *accelerator = findAccelerator(op);
  return accelerator ? accelerator->limits : kNone;
}

const ethosu::FusionRules &
npu::getFusionRules(const ethosu::Accelerator *accelerator) {
  static constexpr ethosu::FusionRules kLenient;
  return accelerator ? accelerator->fusion : kLenient;
}

std::optional<int64_t> npu::getTensorBytes(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !tensor.hasStaticShape() ||
      !tensor.getElementType().isIntOrFloat())
    return std::nullopt;
  double bytes = llvm::divideCeil(tensor.getElementTypeBitWidth(), 8);
  for (int64_t size : tensor.getShape())
    bytes *= size;
  if (bytes > kMaxRegionBytes)
    return std::nullopt;
  return bytes;
}

bool npu::hasNativeElements(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isSignlessInteger(8) || element.isSignlessInteger(16) ||
         element.isSignlessInteger(32);
}

bool npu::isAddressable(Type type) { return getTensorBytes(type) > 0; }

bool npu::isFeatureMapShape(Type type) {
  ArrayRef<int64_t> shape = cast<ShapedType>(type).getShape();
  return shape.size() == 3 && isAddressable(type) &&
         *llvm::max_element(shape) <= kMaxMapExtent;
}

ethosu::Shape npu::getMapShape(ArrayRef<int64_t> shape) {
  ethosu::Shape map;
  if (!shape.empty())
    map.depth = shape.consume_back();
  if (!shape.empty())
    map.width = shape.consume_back();
  map.height = llvm::product_of(shape);
  return map;
}

ethosu::Shape npu::getMapShape(Value tensor) {
  return getMapShape(cast<ShapedType>(tensor.getType()).getShape());
}

int64_t npu::getLargestFactor(int64_t count) {
  int64_t factor = std::min(count, kMaxMapExtent);
  while (count % factor)
    --factor;
  return factor;
}

ethosu::Shape npu::getFittingShape(Value tensor) {
  ethosu::Shape shape = getMapShape(tensor);
  if (std::max({shape.height, shape.width, shape.depth}) <= kMaxMapExtent)
    return shape;
  int64_t count = shape.getNumElements();
  shape.depth = getLargestFactor(count);
  shape.width = getLargestFactor(count / shape.depth);
  shape.height = count / shape.depth / shape.width;
  return shape;
}

std::optional<ethosu::Shape>
npu::inferRows(ethosu::KernelKind kind, ethosu::Shape ifm, ethosu::Shape ifm2) {
  using enum ethosu::KernelKind;
  auto [height, width, depth] = ifm;
  if (kind == Transpose || kind == Reverse)
    return kind == Reverse ? ifm : ethosu::Shape{height, depth, width};
  if (kind == MatMul && height % ifm2.height == 0 && depth == ifm2.depth)
    return ethosu::Shape{height, width, ifm2.width};
  if (kind == MatMul || ifm2.height != height || ifm2.width != 1)
    return std::nullopt;
  return ethosu::Shape{height, kind == Gather ? ifm2.depth : width - ifm2.depth,
                       depth};
}

RankedTensorType npu::getMapType(ethosu::Shape shape, Type elementType) {
  return RankedTensorType::get({shape.height, shape.width, shape.depth},
                               elementType);
}

int64_t npu::getElementBits(Value tensor) {
  return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
}
