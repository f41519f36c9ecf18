//===- Functions.cpp - The functions of a package -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Functions.h"

#include "carina/Dialect/Model/ControlOperator.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Support/EntryNames.h"

#include "llvm/ADT/MapVector.h"

using namespace carina;
using namespace mlir;

namespace {
class FunctionWriter {
public:
  explicit FunctionWriter(Package &package) : package(package) {}

  LogicalResult write(ModuleOp module, ArrayRef<func::FuncOp> plans);

private:
  LogicalResult addInterface(func::FuncOp function, PackageFunction &result);
  LogicalResult addSteps(func::FuncOp function, PackageFunction &result);
  FailureOr<uint32_t> findCallee(Operation *op, StringRef name) const;

  Package &package;
  /// By whether it is an entry, and its name: a function of the host's, or the
  /// first plan of one of the device's.
  using Key = std::pair<bool, std::string>;
  std::map<Key, uint32_t> numbers;
  llvm::StringMap<uint32_t> variables;
};
} // namespace

/// Plans name their function only where there are several.
static std::string getPlannedName(func::FuncOp plan) {
  if (plan->hasAttr(kSignatureAttrName))
    return getEntryName(plan);
  for (StringRef suffix : {"_gpu_", "_cpu_"})
    if (size_t end = plan.getName().rfind(suffix); end != StringRef::npos)
      return plan.getName().take_front(end).str();
  return kDefaultEntryName.str();
}

LogicalResult FunctionWriter::addInterface(func::FuncOp function,
                                           PackageFunction &result) {
  FailureOr<ModelInterface> interface = getModelInterface(function);
  if (failed(interface))
    return failure();
  result.inputs = std::move(interface->inputs);
  result.outputs = std::move(interface->outputs);
  for (auto [info, name] :
       llvm::zip_equal(interface->state, getVariableNames(function))) {
    uint32_t number = package.state.size();
    if (!name.empty())
      number = variables.try_emplace(name, number).first->second;
    if (number == package.state.size())
      package.state.push_back(info);
    if (package.state[number].type != info.type ||
        package.state[number].shape != info.shape)
      return emitError(function.getLoc())
             << "variable '" << name
             << "' has another type in an earlier entry";
    result.state.push_back(number);
  }
  return success();
}

FailureOr<uint32_t> FunctionWriter::findCallee(Operation *op,
                                               StringRef name) const {
  auto found = numbers.find({false, name.str()});
  if (found == numbers.end())
    return emitError(op->getLoc()) << "@" << name << " has no plan";
  return found->second;
}

/// Booleans take a byte each.
static FailureOr<std::vector<uint8_t>> getStoredBytes(Operation *op,
                                                      ElementsAttr elements) {
  if (auto dense = dyn_cast<DenseElementsAttr>(elements);
      dense && dense.getElementType().isInteger(1))
    return std::vector<uint8_t>(dense.value_begin<bool>(),
                                dense.value_end<bool>());
  if (!hasData(elements))
    return emitError(op->getLoc(), "the constant's data is missing");
  std::vector<uint8_t> storage;
  return getBytes(elements, storage).vec();
}

LogicalResult FunctionWriter::addSteps(func::FuncOp function,
                                       PackageFunction &result) {
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(),
                     "the function must have exactly one block");
  // The inputs and the state count first, then the constants, then the results.
  DenseMap<Value, uint32_t> values;
  DenseMap<Attribute, uint32_t> constants;
  auto define = [&](ValueRange defined) {
    for (Value value : defined)
      values.try_emplace(value, values.size() + constants.size());
  };
  define(function.getArguments());
  for (Operation &op : function.getOps())
    for (Attribute argument :
         ControlOperator::read(&op).value_or(ControlOperator()).arguments)
      if (auto elements = dyn_cast<ElementsAttr>(argument);
          elements &&
          constants.try_emplace(elements, values.size() + constants.size())
              .second) {
        FailureOr<std::vector<uint8_t>> bytes = getStoredBytes(&op, elements);
        if (failed(bytes))
          return failure();
        result.constants.push_back(std::move(*bytes));
      }

  for (Operation &op : function.front().without_terminator()) {
    PackageStep &step = result.steps.emplace_back();
    SmallVector<StringRef> callees;
    if (auto call = dyn_cast<func::CallOp>(op)) {
      callees.push_back(call.getCallee());
      for (Value operand : op.getOperands())
        step.operands.push_back(values.at(operand));
    } else if (std::optional<ControlOperator> control =
                   ControlOperator::read(&op)) {
      if (failed(control->resolve(&op)))
        return failure();
      step.kind =
          control->isLoop ? clpkg::StepKind::While : clpkg::StepKind::If;
      callees = {control->callees[0].getValue(),
                 control->callees[1].getValue()};
      for (Attribute argument : control->arguments) {
        auto position = dyn_cast<IntegerAttr>(argument);
        step.operands.push_back(
            position ? values.at(op.getOperand(position.getInt()))
                     : constants.at(argument));
      }
    } else {
      return op.emitOpError("is nothing that the host can run");
    }
    for (StringRef name : callees) {
      FailureOr<uint32_t> callee = findCallee(&op, name);
      if (failed(callee))
        return failure();
      step.callees.push_back(*callee);
    }
    define(op.getResults());
  }
  for (Value operand : function.front().back().getOperands())
    result.results.push_back(values.at(operand));
  return success();
}

LogicalResult FunctionWriter::write(ModuleOp module,
                                    ArrayRef<func::FuncOp> plans) {
  SmallVector<func::FuncOp> sources;
  auto add = [&](func::FuncOp function, const std::string &name) {
    auto [entry, isNew] =
        numbers.try_emplace({function.isPublic(), name}, sources.size());
    if (isNew) {
      sources.push_back(function);
      package.functions.push_back({name, function.isPublic()});
    }
    return entry->second;
  };
  for (auto host : module.getOps<ModuleOp>())
    for (auto function : host.getOps<func::FuncOp>())
      if (host->hasAttr(kHostModuleAttrName) && !function.isExternal())
        add(function, function.isPublic() ? getEntryName(function)
                                          : function.getName().str());
  size_t numOnHost = sources.size();
  for (auto [source, plan] : llvm::zip_equal(plans, package.plans))
    plan.function =
        add(source, getPlannedName(source->hasAttr(kSignatureAttrName)
                                       ? source
                                       : plans.front()));

  for (auto [index, source, function] :
       llvm::enumerate(sources, package.functions))
    if (failed(addInterface(source, function)) ||
        (index < numOnHost && failed(addSteps(source, function))))
      return failure();
  if (sources.size() == 1) {
    package.name = package.functions.front().name;
    package.inputs = std::move(package.functions.front().inputs);
    package.outputs = std::move(package.functions.front().outputs);
    package.functions.clear();
  }
  return success();
}

LogicalResult clgpu::describeFunctions(ModuleOp module,
                                       ArrayRef<func::FuncOp> plans,
                                       Package &package) {
  return FunctionWriter(package).write(module, plans);
}
