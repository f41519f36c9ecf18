//===- FixInputs.cpp - Static shapes for the inputs -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Model/Entries.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace carina {
#define GEN_PASS_DEF_FIXTOSAINPUTSPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

namespace {
struct FixTosaInputsPass
    : carina::impl::FixTosaInputsPassBase<FixTosaInputsPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(checkIsTosa(getOperation())) || failed(fixAll()))
      signalPassFailure();
  }
  LogicalResult fixAll();
};
} // namespace

static LogicalResult fixInputs(func::FuncOp function,
                               ArrayRef<InputShape> shapes) {
  Location loc = function->getParentOp()->getLoc();
  llvm::StringMap<ArrayRef<int64_t>> wanted;
  for (auto [index, given] : llvm::enumerate(shapes))
    wanted[given.name.empty() ? "#" + std::to_string(index) : given.name] =
        given.shape;
  SmallVector<std::string> batched;
  for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
    auto given = function.getArgAttrOfType<StringAttr>(index, kNameAttrName);
    std::string name = given ? given.str() : "input_" + std::to_string(index);
    auto type = dyn_cast<TensorType>(argument.getType());
    if (!type)
      continue;
    auto found = wanted.find(name);
    if (found == wanted.end())
      found = wanted.find("#" + std::to_string(index));
    if (found != wanted.end()) {
      ArrayRef<int64_t> shape = found->second;
      if (llvm::any_of(shape, [](int64_t size) { return size < 1; }) ||
          failed(verifyCompatibleShape(type, type.clone(shape))))
        return emitError(loc) << "input '" << name << "' of type " << type
                              << " cannot have the shape [" << shape << "]";
      argument.setType(type.clone(shape));
      wanted.erase(found);
    } else if (!type.hasStaticShape()) {
      if (!type.hasRank() ||
          ShapedType::isDynamicShape(type.getShape().drop_front()))
        return emitError(loc) << "input '" << name << "' has the dynamic type "
                              << type << "; give its shape with --input-shape";
      SmallVector<int64_t> fixed(type.getShape());
      fixed.front() = 1;
      argument.setType(type.clone(fixed));
      batched.push_back(name);
    }
  }
  if (!wanted.empty())
    return emitError(loc) << "the model has no input '"
                          << wanted.begin()->first() << "'";
  if (!batched.empty())
    emitRemark(loc) << "the dynamic batch of '" << llvm::join(batched, "', '")
                    << "' becomes 1";
  updateSignature(function);
  return success();
}

LogicalResult FixTosaInputsPass::fixAll() {
  ModuleOp module = getOperation();
  std::vector<InputShape> parsed;
  for (StringRef text : shapes) {
    auto [name, sizes] =
        text.contains('=') ? text.rsplit('=') : std::pair(StringRef(), text);
    InputShape &given = parsed.emplace_back(name.str());
    for (StringRef size : llvm::split(sizes, 'x'))
      if (!sizes.empty() && size.getAsInteger(10, given.shape.emplace_back()))
        return emitError(module.getLoc())
               << "expected a shape such as image=1x96x96x3, not '" << text
               << "'";
  }
  SmallVector<func::FuncOp> entries = getEntries(module);
  if (entries.empty())
    return success();
  for (auto [entry, own] :
       llvm::zip_equal(entries, distributeShapes(parsed, module)))
    if (needsNormalizing(entry) && failed(fixInputs(entry, own)))
      return failure();
  return success();
}
