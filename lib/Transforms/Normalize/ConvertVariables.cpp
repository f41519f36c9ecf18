//===- ConvertVariables.cpp - Variables as arguments and results ----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/StringSet.h"

namespace carina {
#define GEN_PASS_DEF_CONVERTTOSAVARIABLESPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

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

static LogicalResult convertAccess(Operation *op,
                                   llvm::StringMap<Value> &current) {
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
  return success();
}

/// Lets a loop or a branch give the variables that it writes as further
/// results, which are then written behind it. Inner ones have had their turn.
static LogicalResult hoistWrites(Operation *op) {
  llvm::MapVector<StringAttr, Type> written;
  for (Region &region : op->getRegions())
    for (auto write : region.getOps<tosa::VariableWriteOp>())
      written.try_emplace(write.getNameAttr(), write.getInput1().getType());
  if (written.empty())
    return success();
  auto loop = dyn_cast<tosa::WhileOp>(op);
  if (loop && !loop.getCondGraph().getOps<tosa::VariableWriteOp>().empty())
    return op->emitOpError() << "must not write a variable in its condition";

  OpBuilder builder(op);
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes());
  llvm::StringMap<Value> before;
  for (auto [name, type] : written) {
    before[name] =
        tosa::VariableReadOp::create(builder, op->getLoc(), type, name);
    state.addTypes(type);
    if (loop)
      state.addOperands(before[name]);
  }
  for (Region &region : op->getRegions()) {
    llvm::StringMap<Value> current = before;
    if (loop)
      for (auto [name, type] : written)
        current[name] = region.addArgument(type, op->getLoc());
    region.walk([&](Operation *inner) {
      if (auto read = dyn_cast<tosa::VariableReadOp>(inner);
          !read || current.contains(read.getName()))
        std::ignore = convertAccess(inner, current);
    });
    Operation *yield = region.front().getTerminator();
    if (!loop || &region == &loop.getBodyGraph())
      for (StringAttr name : written.keys())
        yield->insertOperands(yield->getNumOperands(), current[name]);
    state.addRegion()->takeBody(region);
  }
  ResultRange results = builder.create(state)->getResults();
  for (auto [name, value] :
       llvm::zip_equal(written.keys(), results.take_back(written.size())))
    tosa::VariableWriteOp::create(builder, op->getLoc(), name, value);
  op->replaceAllUsesWith(results.drop_back(written.size()));
  op->erase();
  return success();
}

static LogicalResult convert(func::FuncOp function,
                             ArrayRef<tosa::VariableOp> variables,
                             const llvm::StringSet<> &shared) {
  llvm::StringMap<Value> current;
  FailureOr<unsigned> flags = addStates(function, variables, shared, current);
  auto visit = [&](Operation *op) -> WalkResult {
    return convertAccess(op, current);
  };
  auto hoist = [](Operation *op) -> WalkResult {
    return isa<tosa::IfOp, tosa::WhileOp>(op) ? hoistWrites(op) : success();
  };
  if (failed(flags) || function.walk(hoist).wasInterrupted() ||
      function.walk(visit).wasInterrupted())
    return failure();

  auto results = cast<func::ReturnOp>(function.front().back());
  for (tosa::VariableOp variable : variables)
    results.getOperandsMutable().append(current[variable.getName()]);
  for (unsigned flag = 0; flag < *flags; ++flag) {
    TosaBuilder builder(function.getLoc(), results);
    results.getOperandsMutable().append(builder.constant(DenseElementsAttr::get(
        RankedTensorType::get(1, builder.getI1Type()), true)));
  }
  updateSignature(function);
  return success();
}

static llvm::StringSet<> findAccessed(func::FuncOp function) {
  llvm::StringSet<> names;
  function.walk([&](tosa::VariableReadOp op) { names.insert(op.getName()); });
  function.walk([&](tosa::VariableWriteOp op) { names.insert(op.getName()); });
  return names;
}

/// The variables that several entries access, or did before some were erased.
static llvm::StringSet<> findShared(ModuleOp module) {
  llvm::StringSet<> seen, shared;
  for (func::FuncOp entry : getEntries(module))
    for (llvm::StringSet<> names = findAccessed(entry);
         StringRef name : names.keys())
      if (!seen.insert(name).second)
        shared.insert(name);
  for (tosa::VariableOp variable : module.getOps<tosa::VariableOp>())
    if (variable->hasAttr(kVariableAttrName))
      shared.insert(variable.getName());
  return shared;
}

void carina::keepOnlyEntry(func::FuncOp entry) {
  auto module = entry->getParentOfType<ModuleOp>();
  SmallVector<func::FuncOp> entries = getEntries(module);
  if (entries.size() == 1)
    return;
  llvm::StringSet<> shared = findShared(module), own = findAccessed(entry);
  for (tosa::VariableOp variable :
       llvm::make_early_inc_range(module.getOps<tosa::VariableOp>()))
    if (!own.contains(variable.getName()))
      variable.erase();
    else if (shared.contains(variable.getName()))
      variable->setAttr(kVariableAttrName, variable.getSymNameAttr());
  for (func::FuncOp other : entries)
    if (other != entry)
      other.erase();
}

static LogicalResult convertVariables(ModuleOp module) {
  SmallVector<func::FuncOp> entries = getEntries(module);
  llvm::StringSet<> shared = findShared(module);
  auto variables = llvm::to_vector(module.getOps<tosa::VariableOp>());
  for (func::FuncOp entry : entries) {
    llvm::StringSet<> names = findAccessed(entry);
    auto isOwn = [&](tosa::VariableOp variable) {
      return entries.size() == 1 || names.contains(variable.getName());
    };
    if (needsNormalizing(entry) &&
        failed(
            convert(entry, llvm::filter_to_vector(variables, isOwn), shared)))
      return failure();
  }
  for (tosa::VariableOp variable : variables)
    variable.erase();
  return success();
}

namespace {
struct ConvertTosaVariablesPass
    : ModuleStep<
          carina::impl::ConvertTosaVariablesPassBase<ConvertTosaVariablesPass>,
          convertVariables> {};
} // namespace
