//===- ModelDialect.cpp - Verifiers of the carina attributes --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Dialect/Model/ControlOperator.h"
#include "carina/Dialect/Model/Entries.h"

#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/Model/Fallback.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace carina;
using namespace mlir;

#include "carina/Dialect/Model/ModelDialect.cpp.inc"

void CarinaDialect::initialize() {}

void carina::registerModelDialect(DialectRegistry &registry) {
  registry.insert<CarinaDialect>();
  registry.addExtension(+[](MLIRContext *context, func::FuncDialect *) {
    context->loadDialect<CarinaDialect>();
  });
}

namespace {

/// What an attribute's value may be.
struct Kind {
  StringLiteral description;
  bool (*holds)(Attribute);
};

template <typename AttrT>
constexpr Kind kindOf(StringLiteral description) {
  return {description, [](Attribute attr) { return isa<AttrT>(attr); }};
}

constexpr Kind kString = kindOf<StringAttr>("a string");
constexpr Kind kUnit = kindOf<UnitAttr>("given without a value");
constexpr Kind kPositions = kindOf<DenseI32ArrayAttr>("an array<i32>");
constexpr Kind kIndex = {"a non-negative i64", [](Attribute attr) {
                           auto number = dyn_cast<IntegerAttr>(attr);
                           return number &&
                                  number.getType().isSignlessInteger(64) &&
                                  number.getInt() >= 0;
                         }};
constexpr Kind kTensorType = {
    "a tensor type of static shape", [](Attribute attr) {
      auto type = dyn_cast<TypeAttr>(attr);
      auto tensor = type ? dyn_cast<TensorType>(type.getValue()) : nullptr;
      return tensor && tensor.hasStaticShape();
    }};
constexpr Kind kBytes = {
    "a tensor of i8", [](Attribute attr) {
      auto elements = dyn_cast<ElementsAttr>(attr);
      return elements && elements.getElementType().isSignlessInteger(8);
    }};
constexpr Kind kFallback = {
    "as the TFLite importer writes it",
    [](Attribute attr) { return Fallback::read(attr).has_value(); }};

/// Where an attribute may stand, as messages say it.
constexpr StringLiteral kOnTensor = "an argument or a result";
constexpr StringLiteral kOnFunction = "a function";
constexpr StringLiteral kOnProduct = "a tosa.mul or a tosa.logical_left_shift";
constexpr StringLiteral kOnCustom = "a tosa.custom";

struct Rule {
  StringLiteral name, place;
  Kind kind;
};

constexpr Rule kRules[] = {
    {kNameAttrName, kOnTensor, kString},
    {kSignatureNameAttrName, kOnTensor, kString},
    {kScalesAttrName, kOnTensor, kindOf<DenseF32ArrayAttr>("an array<f32>")},
    {kZeroPointsAttrName, kOnTensor,
     kindOf<DenseI64ArrayAttr>("an array<i64>")},
    {kDimensionAttrName, kOnTensor, kIndex},
    {kUnsignedAttrName, kOnTensor, kUnit},
    {kStateAttrName, kOnTensor, kUnit},
    {kVariableAttrName, kOnTensor, kString},
    {kSeenTypeAttrName, kOnTensor, kTensorType},
    {kSignatureAttrName, kOnFunction, kString},
    {kSourceAttrName, kOnFunction, kBytes},
    {kFallbackAttrName, kOnFunction, kFallback},
    {kNoOverflowAttrName, kOnProduct, kUnit},
    {kOperatorAttrName, kOnCustom, kIndex},
    {kInputsAttrName, kOnCustom, kPositions},
    {kOutputsAttrName, kOnCustom, kPositions},
    {kOrderedAttrName, kOnCustom, kUnit},
    {kReasonAttrName, kOnCustom, kString},
    {kCalleesAttrName, kOnCustom, kindOf<DictionaryAttr>("a dictionary")},
    {kArgumentsAttrName, kOnCustom, kindOf<ArrayAttr>("an array")},
};

} // namespace

static LogicalResult verifyAt(StringRef place, NamedAttribute attr,
                              function_ref<InFlightDiagnostic()> emitError) {
  StringRef name = attr.getName();
  const Rule *rule = std::ranges::find(kRules, name, &Rule::name);
  if (rule == std::end(kRules))
    return emitError() << "unknown attribute '" << name << "'";
  if (rule->place != place)
    return emitError() << "'" << name << "' belongs on " << rule->place;
  if (!rule->kind.holds(attr.getValue()))
    return emitError() << "'" << name << "' must be " << rule->kind.description;
  return success();
}

LogicalResult CarinaDialect::verifyOperationAttribute(Operation *op,
                                                      NamedAttribute attr) {
  StringRef name = op->getName().getStringRef(), place;
  if (isa<FunctionOpInterface>(op))
    place = kOnFunction;
  else if (name == "tosa.mul" || name == "tosa.logical_left_shift")
    place = kOnProduct;
  else if (name == "tosa.custom")
    place = kOnCustom;
  if (failed(verifyAt(place, attr, [&] { return op->emitError(); })))
    return failure();
  if (place != kOnCustom)
    return success();
  DictionaryAttr attrs = op->getDiscardableAttrDictionary();
  return attr.getName() == kCalleesAttrName ||
                 attr.getName() == kArgumentsAttrName
             ? ControlOperator::verify(op, attrs)
             : CpuOperator::verify(op, attrs);
}

/// `all` are the attributes of the arguments, or of the results. What depends
/// on types is left to `getModelInterface`, since import may still change them.
static LogicalResult verifyOnTensor(Operation *function, StringRef role,
                                    ArrayAttr all, unsigned index,
                                    NamedAttribute attr) {
  auto emitError = [&] {
    return mlir::emitError(function->getLoc()) << role << " " << index << ": ";
  };
  if (failed(verifyAt(kOnTensor, attr, emitError)))
    return failure();

  auto own = cast<DictionaryAttr>(all[index]);
  if (attr.getName() == kScalesAttrName ||
      attr.getName() == kZeroPointsAttrName) {
    auto count = [&](StringRef name) {
      auto array = own.getAs<DenseArrayAttr>(name);
      return array ? array.size() : 0;
    };
    if (count(kScalesAttrName) != count(kZeroPointsAttrName))
      return emitError() << "it has " << count(kScalesAttrName)
                         << " scales and " << count(kZeroPointsAttrName)
                         << " zero points";
  }
  if (attr.getName() == kStateAttrName && index + 1 < all.size())
    if (auto next = dyn_cast<DictionaryAttr>(all[index + 1]);
        next && !next.contains(kStateAttrName))
      return mlir::emitError(function->getLoc())
             << role << " " << index + 1
             << " must come before the model's state";
  return success();
}

LogicalResult CarinaDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                      unsigned index,
                                                      NamedAttribute attr) {
  return verifyOnTensor(
      op, "input", cast<FunctionOpInterface>(op).getAllArgAttrs(), index, attr);
}

LogicalResult CarinaDialect::verifyRegionResultAttribute(Operation *op,
                                                         unsigned,
                                                         unsigned index,
                                                         NamedAttribute attr) {
  return verifyOnTensor(op, "output",
                        cast<FunctionOpInterface>(op).getAllResultAttrs(),
                        index, attr);
}
