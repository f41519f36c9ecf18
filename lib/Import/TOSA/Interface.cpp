//===- Interface.cpp - Names and state of a TOSA model --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "carina/Import/ModelInterface.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/MapVector.h"

using namespace carina;
using namespace mlir;

//===----------------------------------------------------------------------===//
// Other tools' attributes
//===----------------------------------------------------------------------===//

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

void carina::adoptAttributes(func::FuncOp function) {
  function.setAllArgAttrs(adoptNames(function, function.getAllArgAttrs(),
                                     function.getNumArguments(), "inputs"));
  function.setAllResultAttrs(adoptNames(function, function.getAllResultAttrs(),
                                        function.getNumResults(), "outputs"));
  if (StringAttr key =
          getString(function->getAttr("tf_saved_model.exported_names")))
    function->setAttr(kSignatureAttrName, key);

  function->getParentOp()->walk([](Operation *op) {
    // A custom operator's attributes are for whoever runs it.
    if (!isa<tosa::CustomOp>(op))
      for (NamedAttribute attr : llvm::to_vector(op->getDiscardableAttrs()))
        if (isForeign(attr))
          op->removeDiscardableAttr(attr.getName());
  });
}

//===----------------------------------------------------------------------===//
// Variables
//===----------------------------------------------------------------------===//

/// State starts at its zero point, so that has to be the initial value.
static FailureOr<DictionaryAttr> getStateAttrs(tosa::VariableOp variable) {
  TensorInfo info{.name = variable.getName().str()};
  if (Attribute initial = variable.getInitialValueAttr()) {
    auto splat = dyn_cast<SplatElementsAttr>(initial);
    Type type = splat ? splat.getElementType() : variable.getType();
    if (splat && type.isInteger() && type.getIntOrFloatBitWidth() <= 32) {
      info.scales = {1};
      info.zeroPoints = {splat.getSplatValue<APInt>().getSExtValue()};
    } else if (!splat || !isa<FloatType>(type) ||
               !splat.getSplatValue<APFloat>().isZero()) {
      return emitError(variable.getLoc())
             << "variable '" << info.name << "' must start with one integer in "
             << "all its elements, or with zeros";
    }
  }
  NamedAttrList attrs(getInterfaceAttrs(variable.getContext(), info));
  attrs.set(kStateAttrName, UnitAttr::get(variable.getContext()));
  return attrs.getDictionary(variable.getContext());
}

LogicalResult carina::convertVariables(func::FuncOp function) {
  auto variables = llvm::to_vector(
      function->getParentOfType<ModuleOp>().getOps<tosa::VariableOp>());
  llvm::StringMap<Value> current;
  for (tosa::VariableOp variable : variables) {
    RankedTensorType type = tosa::getVariableType(variable);
    FailureOr<DictionaryAttr> attrs = getStateAttrs(variable);
    if (failed(attrs) ||
        failed(function.insertArgument(function.getNumArguments(), type, *attrs,
                                       variable.getLoc())) ||
        failed(function.insertResult(function.getNumResults(), type, *attrs)))
      return failure();
    current[variable.getName()] = function.getArguments().back();
  }

  for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
    if (auto write = dyn_cast<tosa::VariableWriteOp>(op)) {
      current[write.getName()] = write.getInput1();
      write.erase();
    } else if (auto read = dyn_cast<tosa::VariableReadOp>(op)) {
      Value value = current.lookup(read.getName());
      if (!value)
        return read.emitOpError() << "reads no variable of this module";
      read.replaceAllUsesWith(value);
      read.erase();
    }
  }

  auto results = cast<func::ReturnOp>(function.front().back());
  for (tosa::VariableOp variable : variables) {
    results.getOperandsMutable().append(current[variable.getName()]);
    variable.erase();
  }
  return success();
}
