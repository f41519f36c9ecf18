//===- Attributes.cpp - Types, data and attributes of a .tosa -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "carina/Dialect/Utils/Resources.h"
#include "carina/Formats/TosaFile.h"
#include "carina/Support/Error.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Builders.h"

using namespace carina;
using namespace mlir;
using llvm::Expected;

Type tosafile::convertType(MLIRContext *context, DType type) {
  Builder builder(context);
  const std::pair<DType, Type> types[] = {
      {DType::BOOL, builder.getI1Type()},
      {DType::INT4, builder.getI4Type()},
      {DType::INT8, builder.getI8Type()},
      {DType::INT16, builder.getI16Type()},
      {DType::INT32, builder.getI32Type()},
      {DType::INT48, builder.getIntegerType(48)},
      {DType::INT64, builder.getI64Type()},
      {DType::FP16, builder.getF16Type()},
      {DType::FP32, builder.getF32Type()}};
  for (auto [stored, converted] : types)
    if (stored == type)
      return converted;
  return nullptr;
}

Expected<ElementsAttr> tosafile::convertData(ShapedType type,
                                             ArrayRef<uint8_t> bytes) {
  unsigned bits = type.getElementType().isIndex()
                      ? IndexType::kInternalStorageBitWidth
                      : type.getElementTypeBitWidth();
  int64_t count = type.getNumElements();
  size_t size = llvm::divideCeil(count * (bits == 1 ? 8 : bits), 8);
  if (bytes.size() < size)
    return makeError("it needs {0} bytes of data, but has {1}", size,
                     bytes.size());

  if (bits < 8) {
    SmallVector<APInt> values;
    for (int64_t index = 0; index < count; ++index)
      values.emplace_back(bits, bits == 1
                                    ? bytes[index] != 0
                                    : bytes[index / 2] >> index % 2 * 4 & 0xf);
    return DenseElementsAttr::get(type, values);
  }
  ArrayRef data(reinterpret_cast<const char *>(bytes.data()), size);
  if (bits == 48 || type.getElementType().isIndex())
    return DenseElementsAttr::getFromRawBuffer(type, data);
  return createElements(type, "constant", data);
}

namespace {
/// Writes one attribute for each call. What is invalid is left out, for the
/// operation's verifier to report.
class AttributeWriter : Builder {
public:
  explicit AttributeWriter(OperationState &state)
      : Builder(state.getContext()), state(state) {}

  void write(const tosafile::Axis &source) { axis(source.axis()); }
  void write(const tosafile::AxisAndNanMode &source) {
    axis(source.axis());
    nanMode(source.nan_mode());
  }
  void write(const tosafile::Extremum &source) { nanMode(source.nan_mode()); }
  void write(const tosafile::AvgPool &source) {
    window(source);
    accumulator(source.acc_type());
  }
  void write(const tosafile::MaxPool &source) {
    window(source);
    nanMode(source.nan_mode());
  }
  void write(const tosafile::Convolution &source) {
    array("pad", source.pad());
    array("dilation", source.dilation());
    convolution(source);
  }
  void write(const tosafile::TransposeConvolution &source) {
    array("out_pad", source.out_pad());
    convolution(source);
  }
  void write(const tosafile::Cast &source) {
    flag("input_unsigned", source.input_unsigned());
  }
  void write(const tosafile::Fft &source) { flag("inverse", source.inverse()); }
  void write(const tosafile::Clamp &source) {
    bound("min_val", source.min_val());
    bound("max_val", source.max_val());
    nanMode(source.nan_mode());
  }
  void write(const tosafile::RightShift &source) {
    flag("round", source.round());
  }
  void write(const tosafile::Transpose &source) {
    state.addAttribute(
        "perms", getDenseI32ArrayAttr(tosafile::getElements(source.perms())));
  }
  void write(const tosafile::Resize &source) {
    choice<tosa::ResizeModeAttr>("mode",
                                 tosa::symbolizeResizeMode(int(source.mode())));
  }
  void write(const tosafile::Rescale &source) {
    flag("scale32", source.scale32());
    flag("per_channel", source.per_channel());
    flag("input_unsigned", source.input_unsigned());
    flag("output_unsigned", source.output_unsigned());
    choice<tosa::RoundingModeAttr>(
        "rounding_mode",
        tosa::symbolizeRoundingMode(int(source.rounding_mode())));
  }

private:
  void flag(StringRef name, bool value) {
    state.addAttribute(name, getBoolAttr(value));
  }
  void axis(int32_t value) {
    state.addAttribute("axis", getI32IntegerAttr(value));
  }
  void array(StringRef name, const flatbuffers::Vector<int32_t> *values) {
    state.addAttribute(name, getDenseI64ArrayAttr(llvm::to_vector_of<int64_t>(
                                 tosafile::getElements(values))));
  }
  /// The file and the dialect number their enumerations alike.
  template <typename AttrT, typename Enum>
  void choice(StringRef name, std::optional<Enum> value) {
    if (value)
      state.addAttribute(name, AttrT::get(context, *value));
  }
  void nanMode(tosafile::NanMode mode) {
    choice<tosa::NanPropagationModeAttr>(
        "nan_mode", tosa::symbolizeNanPropagationMode(int(mode)));
  }
  void accumulator(tosafile::DType stored) {
    if (Type type = tosafile::convertType(context, stored))
      state.addAttribute("acc_type", TypeAttr::get(type));
  }
  void window(const auto &source) {
    array("kernel", source.kernel());
    array("stride", source.stride());
    array("pad", source.pad());
  }
  void convolution(const auto &source) {
    array("stride", source.stride());
    accumulator(source.acc_type());
    if (source.local_bound())
      flag("local_bound", true);
  }
  void bound(StringRef name, const flatbuffers::Vector<uint8_t> *bytes) {
    if (state.types.empty())
      return;
    auto type = RankedTensorType::get({}, getElementTypeOrSelf(state.types[0]));
    if (auto value = llvm::expectedToOptional(
            tosafile::convertData(type, tosafile::getElements(bytes))))
      state.addAttribute(name, value->getSplatValue<Attribute>());
  }

  OperationState &state;
};
} // namespace

void tosafile::convertAttributes(const Operator &op, OperationState &state) {
  if (uint32_t(op.attribute_type()) != uint32_t(op.op()))
    return;

  AttributeWriter writer(state);
  auto writeAny = [&](const auto *...sources) {
    ((sources ? writer.write(*sources) : void()), ...);
  };
  writeAny(op.attribute_as_ARGMAX(), op.attribute_as_AVG_POOL2D(),
           op.attribute_as_CONV2D(), op.attribute_as_CONV3D(),
           op.attribute_as_DEPTHWISE_CONV2D(), op.attribute_as_FFT2D(),
           op.attribute_as_MAX_POOL2D(), op.attribute_as_TRANSPOSE_CONV2D(),
           op.attribute_as_CLAMP(), op.attribute_as_ARITHMETIC_RIGHT_SHIFT(),
           op.attribute_as_MAXIMUM(), op.attribute_as_MINIMUM(),
           op.attribute_as_REDUCE_ALL(), op.attribute_as_REDUCE_ANY(),
           op.attribute_as_REDUCE_MAX(), op.attribute_as_REDUCE_MIN(),
           op.attribute_as_REDUCE_PRODUCT(), op.attribute_as_REDUCE_SUM(),
           op.attribute_as_CONCAT(), op.attribute_as_REVERSE(),
           op.attribute_as_TRANSPOSE(), op.attribute_as_RESIZE(),
           op.attribute_as_RESCALE(), op.attribute_as_CAST(),
           op.attribute_as_DIM());
}
