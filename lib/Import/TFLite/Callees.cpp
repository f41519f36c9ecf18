//===- Callees.cpp - The subgraphs of WHILE and IF as functions -----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Callees.h"

#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Utils/ErrorCatcher.h"
#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/Error.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Matchers.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using llvm::Expected;

bool CalleeImporter::takes(const Model &model, const Operator &op) {
  std::optional<BuiltinOperator> code = findBuiltinOperator(model, op);
  return code == BuiltinOperator::IF || code == BuiltinOperator::WHILE;
}

static bool usesVariables(func::FuncOp function) {
  return !getVariableNames(function).empty() ||
         llvm::any_of(function.getOps<tosa::CustomOp>(), [](tosa::CustomOp op) {
           return llvm::is_contained<StringRef>({"CALL_ONCE", "VAR_HANDLE"},
                                                op.getOperatorName());
         });
}

/// A condition may have any shape of one element.
static bool fits(FunctionType actual, FunctionType wanted) {
  auto isCondition = [](Type type) {
    auto tensor = cast<ShapedType>(type);
    return tensor.hasStaticShape() && tensor.getNumElements() == 1 &&
           tensor.getElementType().isInteger(1);
  };
  return wanted.getNumResults() ? actual == wanted
                                : actual.getInputs() == wanted.getInputs() &&
                                      actual.getNumResults() == 1 &&
                                      isCondition(actual.getResult(0));
}

Expected<OwningOpRef<ModuleOp>>
CalleeImporter::importCallee(int32_t subgraph, const std::string &name,
                             FunctionType type) {
  if (sharing.depth == kMaxControlDepth || --*sharing.calleesLeft < 0)
    return makeError(
        "the model has too many loops and branches, or nests them too deep");
  Expected<std::vector<uint8_t>> alone = extractSubgraph(file, subgraph);
  if (!alone)
    return alone.takeError();
  ImportOptions own{.keepsUnsupported = options.keepsUnsupported,
                    .ignored = options.ignored,
                    .recordsFallback = options.recordsFallback};
  for (Type input : type.getInputs())
    own.inputShapes.push_back({"", cast<ShapedType>(input).getShape().vec()});
  ErrorCatcher catcher(module.getContext());
  OwningOpRef<ModuleOp> part = importFirstSubgraph(
      *alone, cast<FileLineColLoc>(module.getLoc()).getFilename(),
      module.getContext(), own,
      {.isOnCpu = true,
       .name = name,
       .depth = sharing.depth + 1,
       .calleesLeft = sharing.calleesLeft});
  if (!part)
    return llvm::createStringError(catcher.getMessage());
  func::FuncOp function = carina::getEntries(*part).front();
  if (usesVariables(function))
    return makeError("it uses variables");
  if (!fits(function.getFunctionType(), type))
    return makeError("its types or shapes are not those of the operator");
  function.setName(name);
  function.setPrivate();
  function->setLoc(NameLoc::get(function.getSymNameAttr(), function.getLoc()));
  return part;
}

Expected<ControlOperator> CalleeImporter::import(int64_t index) {
  const Operator &op = *model.subgraphs()->Get(0)->operators()->Get(index);
  Expected<std::vector<int32_t>> subgraphs = getCallees(file, model, op);
  if (!subgraphs)
    return subgraphs.takeError();
  ControlOperator control{findBuiltinOperator(model, op) ==
                          BuiltinOperator::WHILE};
  SmallVector<Type> inputs, outputs;
  for (auto [position, number] : llvm::enumerate(getInputsAndOutputs(op))) {
    Expected<GraphTensor &> tensor = graph.getTensor(number);
    if (!tensor)
      return tensor.takeError();
    if (tensor->hasUnknownShape || tensor->isVariable)
      return makeError("tensor {0} {1}", tensor->label,
                       tensor->isVariable
                           ? "is a variable"
                           : "has a shape that is known only at run time");
    bool isInput = int64_t(position) < getSize(op.inputs());
    (isInput ? inputs : outputs).push_back(graph.getType(*tensor));
    ElementsAttr elements;
    if (isInput && tensor->isConstant() &&
        !matchPattern(graph.getValue(*tensor, tensor->shape),
                      m_Constant(&elements)))
      return makeError("tensor {0} is no plain constant", tensor->label);
    if (isInput)
      control.arguments.push_back(elements);
  }
  Builder builder(module.getContext());
  if (inputs.empty() || outputs.empty() ||
      (control.isLoop
           ? inputs != outputs
           : !fits(builder.getFunctionType({}, TypeRange(inputs).take_front()),
                   builder.getFunctionType({}, {}))))
    return makeError(
        "its inputs and outputs are not those of a loop or a branch");

  SmallVector<OwningOpRef<ModuleOp>> parts;
  std::array<std::array<StringRef, 2>, 2> roles = {
      {{"then", "else"}, {"condition", "body"}}};
  for (auto [role, subgraph, callee] :
       llvm::zip_equal(roles[control.isLoop], *subgraphs, control.callees)) {
    std::string name = (sharing.name + "_" + role + Twine(index)).str();
    FunctionType type = builder.getFunctionType(
        TypeRange(inputs).drop_front(!control.isLoop),
        role == "condition" ? TypeRange() : TypeRange(outputs));
    if (llvm::Error error =
            importCallee(subgraph, name, type).moveInto(parts.emplace_back()))
      return makeError("its subgraph {0} cannot be compiled: {1}", subgraph,
                       toString(std::move(error)));
    callee = FlatSymbolRefAttr::get(builder.getContext(), name);
  }
  for (OwningOpRef<ModuleOp> &part : parts)
    module.getBody()->getOperations().splice(module.getBody()->end(),
                                             part->getBody()->getOperations());
  return control;
}

void CalleeImporter::attach(int64_t index, ControlOperator control,
                            Operation *custom) {
  const Operator &op = *model.subgraphs()->Get(0)->operators()->Get(index);
  for (auto [number, argument] :
       llvm::zip_equal(toVector<int32_t>(op.inputs()), control.arguments))
    if (!argument)
      argument =
          Builder(custom->getContext())
              .getI64IntegerAttr(llvm::find(custom->getOperands(),
                                            graph.findTensor(number)->value) -
                                 custom->operand_begin());
  control.attachTo(custom);
}
