//===- AdoptAttributes.cpp - Other tools' names and constants -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Model/Entries.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/PatternMatch.h"

namespace carina {
#define GEN_PASS_DEF_ADOPTTOSAATTRIBUTESPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

static bool isForeign(NamedAttribute attr) {
  auto [dialect, rest] = attr.getName().strref().split('.');
  return !rest.empty() && dialect != "carina" && dialect != "npu" &&
         dialect != "clgpu";
}

/// A string, or the first of a list of strings.
static StringAttr getString(Attribute attr) {
  if (auto list = dyn_cast_if_present<ArrayAttr>(attr); list && !list.empty())
    attr = list[0];
  return dyn_cast_if_present<StringAttr>(attr);
}

/// The attributes of the arguments or the results, in Carina's spelling.
/// TensorFlow lists their names in the entry `key` of one attribute.
static SmallVector<DictionaryAttr>
adoptNames(func::FuncOp function, ArrayAttr all, size_t count, StringRef key) {
  SmallVector<StringRef> listed;
  if (auto entry = function->getAttrOfType<DictionaryAttr>("tf.entry_function"))
    if (StringAttr names = getString(entry.get(key)))
      names.strref().split(listed, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);

  SmallVector<DictionaryAttr> adopted;
  for (size_t index = 0; index < count; ++index) {
    NamedAttrList given(all ? cast<DictionaryAttr>(all[index]) : nullptr), kept;
    if (StringAttr name = getString(given.get("ml_program.identifier")))
      kept.set(kNameAttrName, name);
    if (listed.size() == count)
      kept.set(kNameAttrName,
               StringAttr::get(function.getContext(), listed[index]));
    if (StringAttr name = getString(given.get("tosa.tensor_name")))
      kept.set(kNameAttrName, name);
    if (StringAttr name = getString(given.get("tf_saved_model.index_path")))
      kept.set(kSignatureNameAttrName, name);
    for (NamedAttribute attr : given)
      if (!isForeign(attr))
        kept.set(attr.getName(), attr.getValue());
    adopted.push_back(kept.getDictionary(function.getContext()));
  }
  return adopted;
}

static void dropForeign(Operation *op) {
  // A custom operator's attributes are for whoever runs it.
  if (!isa<tosa::CustomOp>(op))
    for (NamedAttribute attr : llvm::to_vector(op->getDiscardableAttrs()))
      if (isForeign(attr))
        op->removeDiscardableAttr(attr.getName());
}

static void adopt(func::FuncOp function) {
  function.setAllArgAttrs(adoptNames(function, function.getAllArgAttrs(),
                                     function.getNumArguments(), "inputs"));
  function.setAllResultAttrs(adoptNames(function, function.getAllResultAttrs(),
                                        function.getNumResults(), "outputs"));
  if (StringAttr key =
          getString(function->getAttr("tf_saved_model.exported_names")))
    function->setAttr(kSignatureAttrName, key);

  function.walk(dropForeign);

  IRRewriter rewriter(function.getContext());
  function.walk([&](arith::ConstantOp op) {
    if (auto values = dyn_cast<ElementsAttr>(op.getValue());
        values && isa<TensorType>(op.getType()) &&
        !values.getElementType().isIndex()) {
      rewriter.setInsertionPoint(op);
      rewriter.replaceOpWithNewOp<tosa::ConstOp>(op, op.getType(), values);
    }
  });
}

static LogicalResult adoptAttributes(ModuleOp module) {
  dropForeign(module);
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (needsNormalizing(function))
      adopt(function);
  // A compiled file then says which of them it holds.
  if (SmallVector<func::FuncOp> entries = getEntries(module);
      entries.size() > 1)
    for (func::FuncOp entry :
         llvm::make_filter_range(entries, needsNormalizing))
      entry->setAttr(kSignatureAttrName,
                     StringAttr::get(module.getContext(), getEntryName(entry)));
  return success();
}

namespace {
struct AdoptTosaAttributesPass
    : ModuleStep<
          carina::impl::AdoptTosaAttributesPassBase<AdoptTosaAttributesPass>,
          adoptAttributes> {};
} // namespace
