//===- ControlOperator.cpp - Loops and branches that the host runs --------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/ControlOperator.h"

#include "carina/Dialect/Model/ModelDialect.h"

using namespace carina;
using namespace mlir;

/// The keys in `carina.callees`, of an IF and of a WHILE.
static constexpr StringLiteral kRoles[2][2] = {{"then", "else"},
                                               {"condition", "body"}};

void ControlOperator::attachTo(Operation *op) const {
  Builder builder(op);
  op->setAttr(kCalleesAttrName,
              builder.getDictionaryAttr({{kRoles[isLoop][0], callees[0]},
                                         {kRoles[isLoop][1], callees[1]}}));
  op->setAttr(kArgumentsAttrName, builder.getArrayAttr(arguments));
}

std::optional<ControlOperator> ControlOperator::read(DictionaryAttr attrs) {
  auto callees = attrs.getAs<DictionaryAttr>(kCalleesAttrName);
  auto arguments = attrs.getAs<ArrayAttr>(kArgumentsAttrName);
  if (!callees || callees.size() != 2 || !arguments)
    return std::nullopt;
  ControlOperator control{callees.contains(kRoles[1][0])};
  for (auto [role, callee] :
       llvm::zip(kRoles[control.isLoop], control.callees)) {
    callee = callees.getAs<FlatSymbolRefAttr>(role);
    if (!callee)
      return std::nullopt;
  }
  llvm::append_range(control.arguments, arguments);
  return control;
}

LogicalResult ControlOperator::verify(Operation *op, DictionaryAttr attrs) {
  std::optional<ControlOperator> control = read(attrs);
  if (!control)
    return op->emitOpError()
           << "needs '" << kArgumentsAttrName << "', and in '"
           << kCalleesAttrName
           << "' a condition and a body, or a then and an else";
  for (Attribute argument : control->arguments)
    if (auto position = dyn_cast<IntegerAttr>(argument);
        position ? !position.getType().isSignlessInteger(64) ||
                       position.getValue().uge(op->getNumOperands())
                 : !isa<ElementsAttr>(argument))
      return op->emitOpError()
             << "must have only positions of operands and constants in '"
             << kArgumentsAttrName << "'";
  return success();
}

FailureOr<std::array<func::FuncOp, 2>>
ControlOperator::resolve(Operation *op) const {
  std::array<func::FuncOp, 2> functions;
  for (auto [index, callee, function] : llvm::enumerate(callees, functions)) {
    function = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, callee);
    if (!function || function.isPublic())
      return emitError(op->getLoc()) << getName() << " names " << callee
                                     << ", which is no private function";
    unsigned inputs = function.getNumArguments();
    if (inputs + !isLoop != arguments.size() ||
        (isLoop && inputs != op->getNumResults()) ||
        function.getNumResults() !=
            (isLoop && index == 0 ? 1 : op->getNumResults()) ||
        (inputs && function.getArgAttr(inputs - 1, kStateAttrName)))
      return emitError(op->getLoc()) << "the inputs and outputs of " << callee
                                     << " do not fit this " << getName();
  }
  return functions;
}
