//===- Interface.cpp - Names and state of a TOSA model --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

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

  auto dropForeign = [](Operation *op) {
    // A custom operator's attributes are for whoever runs it.
    if (!isa<tosa::CustomOp>(op))
      for (NamedAttribute attr : llvm::to_vector(op->getDiscardableAttrs()))
        if (isForeign(attr))
          op->removeDiscardableAttr(attr.getName());
  };
  function.walk(dropForeign);
  dropForeign(function->getParentOp());
}

//===----------------------------------------------------------------------===//
// Variables
//===----------------------------------------------------------------------===//

/// State starts at its zero point. Nothing if that cannot be `initial`.
static std::optional<int64_t> getAsZeroPoint(Attribute initial) {
  auto splat = dyn_cast<SplatElementsAttr>(initial);
  if (!splat || !splat.getElementType().isIntOrFloat())
    return std::nullopt;
  Type type = splat.getElementType();
  if (isa<FloatType>(type))
    return splat.getSplatValue<APFloat>().isPosZero() ? std::optional(0)
                                                      : std::nullopt;
  APInt value = splat.getSplatValue<APInt>();
  return type.isUnsignedInteger() || type.isInteger(1)
             ? std::optional<int64_t>(value.tryZExtValue())
             : value.trySExtValue();
}

/// Appends an argument and a result, but does not return it yet.
static Value addState(func::FuncOp function, Location loc, StringRef name,
                      Type type, StringRef sharedName, int64_t zeroPoint = 0) {
  TensorInfo info{.name = name.str()};
  if (zeroPoint != 0) {
    info.scales = {1};
    info.zeroPoints = {zeroPoint};
  }
  NamedAttrList list(getInterfaceAttrs(loc.getContext(), info));
  list.set(kStateAttrName, UnitAttr::get(loc.getContext()));
  if (!sharedName.empty())
    list.set(kVariableAttrName, StringAttr::get(loc.getContext(), sharedName));
  DictionaryAttr attrs = list.getDictionary(loc.getContext());
  (void)function.insertArgument(function.getNumArguments(), type, attrs, loc);
  (void)function.insertResult(function.getNumResults(), type, attrs);
  return function.getArguments().back();
}

/// Adds state for `variables`, and gives the value that each has when an
/// inference starts. Returns how many pieces of state follow theirs: flags that
/// are false in the first inference. A `shared` variable has one of its own,
/// since any entry may be the first.
static FailureOr<unsigned> addStates(func::FuncOp function,
                                     ArrayRef<tosa::VariableOp> variables,
                                     const llvm::StringSet<> &shared,
                                     llvm::StringMap<Value> &values) {
  SmallVector<tosa::VariableOp> uneven;
  for (tosa::VariableOp variable : variables) {
    RankedTensorType type = tosa::getVariableType(variable);
    Attribute initial = variable.getInitialValueAttr();
    // A quantised type brings its own zero point, and MLIR has no numbers of
    // it.
    auto quantized = dyn_cast<quant::QuantizedType>(type.getElementType());
    auto elements = dyn_cast_if_present<ElementsAttr>(initial);
    bool fits = elements && !isa<DenseStringElementsAttr>(elements) &&
                (elements.getType() == type ||
                 (quantized && elements.getType() ==
                                   type.clone(quantized.getStorageType())));
    if (initial && !fits)
      return emitError(variable.getLoc())
             << "variable '" << variable.getName()
             << "' must start with numbers of type "
             << (quantized ? type.clone(quantized.getStorageType()) : type);
    std::optional<int64_t> zeroPoint = 0;
    if (initial)
      zeroPoint = quantized ? std::nullopt : getAsZeroPoint(initial);
    if (!zeroPoint)
      uneven.push_back(variable);
    StringRef name = variable.getName();
    values[name] =
        addState(function, variable.getLoc(), name, type,
                 shared.contains(name) ? name : "", zeroPoint.value_or(0));
  }

  TosaBuilder builder(function.getLoc(), function.getBody());
  llvm::StringMap<Value> flags;
  for (tosa::VariableOp variable : uneven) {
    std::string flag = shared.contains(variable.getName())
                           ? (variable.getName() + " started").str()
                           : "";
    Value &started = flags[flag];
    if (!started)
      started = addState(function, function.getLoc(), "started",
                         RankedTensorType::get(1, builder.getI1Type()), flag);
    builder.setLoc(variable.getLoc());
    Value &value = values[variable.getName()];
    Value condition =
        builder.reshape(started, SmallVector<int64_t>(getRank(value), 1));
    Value first = tosa::ConstOp::create(
        builder, value.getType(),
        cast<ElementsAttr>(variable.getInitialValueAttr()));
    value = builder.select(condition, value, first);
  }
  return flags.size();
}

static LogicalResult convertVariablesOf(func::FuncOp function,
                                        ArrayRef<tosa::VariableOp> variables,
                                        const llvm::StringSet<> &shared) {
  llvm::StringMap<Value> current;
  FailureOr<unsigned> flags = addStates(function, variables, shared, current);
  if (failed(flags))
    return failure();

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
  for (tosa::VariableOp variable : variables)
    results.getOperandsMutable().append(current[variable.getName()]);
  for (unsigned flag = 0; flag < *flags; ++flag) {
    TosaBuilder builder(function.getLoc(), results);
    results.getOperandsMutable().append(builder.constant(DenseElementsAttr::get(
        RankedTensorType::get(1, builder.getI1Type()), true)));
  }
  return success();
}

static llvm::StringSet<> findAccessed(func::FuncOp function) {
  llvm::StringSet<> names;
  function.walk([&](tosa::VariableReadOp op) { names.insert(op.getName()); });
  function.walk([&](tosa::VariableWriteOp op) { names.insert(op.getName()); });
  return names;
}

LogicalResult carina::convertVariables(ModuleOp module) {
  SmallVector<func::FuncOp> entries = getEntries(module);
  auto accessed = llvm::map_to_vector(entries, findAccessed);
  llvm::StringSet<> seen, shared;
  for (const llvm::StringSet<> &names : accessed)
    for (StringRef name : names.keys())
      if (!seen.insert(name).second)
        shared.insert(name);
  auto variables = llvm::to_vector(module.getOps<tosa::VariableOp>());
  for (auto [entry, names] : llvm::zip_equal(entries, accessed)) {
    auto isOwn = [&](tosa::VariableOp variable) {
      return entries.size() == 1 || names.contains(variable.getName());
    };
    if (failed(convertVariablesOf(
            entry, llvm::filter_to_vector(variables, isOwn), shared)))
      return failure();
  }
  for (tosa::VariableOp variable : variables)
    variable.erase();
  return success();
}
