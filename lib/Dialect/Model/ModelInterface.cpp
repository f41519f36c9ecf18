//===- ModelInterface.cpp - Inputs and outputs in the IR ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Model/Entries.h"

#include "mlir/IR/Builders.h"

using namespace carina;
using namespace mlir;

FailureOr<func::FuncOp> carina::getEntryFunction(ModuleOp module) {
  SmallVector<func::FuncOp> entries = getEntries(module);
  auto main = module.lookupSymbol<func::FuncOp>("main");
  if (!entries.empty())
    return entries.front();
  if (main && !main.isExternal())
    return main;
  return emitError(module.getLoc())
         << "expected a public function or one named @main";
}

DictionaryAttr carina::getInterfaceAttrs(MLIRContext *context,
                                         const TensorInfo &info) {
  Builder builder(context);
  NamedAttrList attrs;
  attrs.set(kNameAttrName, builder.getStringAttr(info.name));
  if (!info.signatureName.empty())
    attrs.set(kSignatureNameAttrName,
              builder.getStringAttr(info.signatureName));
  if (info.type == ElementType::UInt8)
    attrs.set(kUnsignedAttrName, builder.getUnitAttr());
  if (!info.scales.empty()) {
    attrs.set(kScalesAttrName, builder.getDenseF32ArrayAttr(info.scales));
    attrs.set(kZeroPointsAttrName,
              builder.getDenseI64ArrayAttr(info.zeroPoints));
  }
  if (info.quantizedDimension != 0)
    attrs.set(kDimensionAttrName,
              builder.getI64IntegerAttr(info.quantizedDimension));
  return attrs.getDictionary(context);
}

static std::optional<ElementType> getElementType(Type type, bool isUnsigned) {
  if (type.isUnsignedInteger(8) || (type.isSignlessInteger(8) && isUnsigned))
    return ElementType::UInt8;
  if (isUnsigned)
    return std::nullopt;
  if (type.isF32())
    return ElementType::Float32;
  if (type.isF16())
    return ElementType::Float16;
  for (auto [width, result] : {std::pair(1, ElementType::Bool),
                               {8, ElementType::Int8},
                               {16, ElementType::Int16},
                               {32, ElementType::Int32},
                               {64, ElementType::Int64}})
    if (type.isSignlessInteger(width))
      return result;
  return std::nullopt;
}

/// Whether the quantisation of `info` is absent, per tensor or per channel.
static bool hasConsistentQuantization(const TensorInfo &info) {
  int64_t count = std::ssize(info.scales), axis = info.quantizedDimension;
  if (count != std::ssize(info.zeroPoints))
    return false;
  return count <= 1 || (axis >= 0 && axis < std::ssize(info.shape) &&
                        info.shape[axis] == count);
}

FailureOr<TensorInfo> carina::getTensorInfo(Location loc, ShapedType type,
                                            DictionaryAttr attrs,
                                            const Twine &defaultName) {
  TensorInfo info;
  if (!attrs)
    attrs = DictionaryAttr::get(loc.getContext());
  auto name = attrs.getAs<StringAttr>(kNameAttrName);
  info.name = name ? name.str() : defaultName.str();
  if (auto other = attrs.getAs<StringAttr>(kSignatureNameAttrName))
    info.signatureName = other.str();
  if (auto scales = attrs.getAs<DenseF32ArrayAttr>(kScalesAttrName))
    info.scales = scales.asArrayRef();
  if (auto zeroPoints = attrs.getAs<DenseI64ArrayAttr>(kZeroPointsAttrName))
    info.zeroPoints = zeroPoints.asArrayRef();
  if (auto dimension = attrs.getAs<IntegerAttr>(kDimensionAttrName))
    info.quantizedDimension = dimension.getValue().getLimitedValue(INT32_MAX);
  if (auto seen = attrs.getAs<TypeAttr>(kSeenTypeAttrName))
    type = dyn_cast<ShapedType>(seen.getValue());
  bool isUnsigned = attrs.contains(kUnsignedAttrName);

  if (!type || !type.hasStaticShape())
    return emitError(loc) << "'" << info.name
                          << "' must be a tensor of static shape";
  std::optional<ElementType> elementType =
      getElementType(type.getElementType(), isUnsigned);
  if (!elementType)
    return emitError(loc) << "'" << info.name << "' has the unsupported "
                          << (isUnsigned ? "unsigned " : "") << "element type "
                          << type.getElementType();
  info.type = *elementType;
  info.shape = type.getShape();
  if (!hasConsistentQuantization(info))
    return emitError(loc) << "'" << info.name << "' of type " << type << " has "
                          << info.scales.size() << " scales and "
                          << info.zeroPoints.size()
                          << " zero points for dimension "
                          << info.quantizedDimension;
  if (llvm::Error error = checkScalesAndZeroPoints(info, "'" + info.name + "'"))
    return emitError(loc) << toString(std::move(error));
  return info;
}

/// Sorts arguments or results into the model's `own` and its `state`.
static LogicalResult describeAll(Location loc, TypeRange types, ArrayAttr attrs,
                                 StringRef role, std::vector<TensorInfo> &own,
                                 std::vector<TensorInfo> &state) {
  for (auto [index, type] : llvm::enumerate(types)) {
    auto shaped = dyn_cast<ShapedType>(type);
    if (!shaped)
      return emitError(loc)
             << role << " " << index << " is not a tensor, but " << type;
    auto dictionary = attrs ? cast<DictionaryAttr>(attrs[index]) : nullptr;
    FailureOr<TensorInfo> info =
        getTensorInfo(loc, shaped, dictionary, role + "_" + Twine(index));
    if (failed(info))
      return failure();
    bool isState = dictionary && dictionary.contains(kStateAttrName);
    (isState ? state : own).push_back(std::move(*info));
  }
  return success();
}

FailureOr<ModelInterface> carina::getModelInterface(func::FuncOp function) {
  ModelInterface interface;
  std::vector<TensorInfo> nextState;
  Location loc = function.getLoc();
  if (failed(describeAll(loc, function.getArgumentTypes(),
                         function.getArgAttrsAttr(), "input", interface.inputs,
                         interface.state)) ||
      failed(describeAll(loc, function.getResultTypes(),
                         function.getResAttrsAttr(), "output",
                         interface.outputs, nextState)))
    return failure();
  if (!llvm::equal(interface.state, nextState, [](auto &lhs, auto &rhs) {
        return lhs.type == rhs.type && lhs.shape == rhs.shape;
      }))
    return emitError(loc) << "the arguments and the results that are marked '"
                          << kStateAttrName << "' must have the same types";
  return interface;
}
