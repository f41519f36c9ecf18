//===- TieState.cpp - Feeds outputs back as inputs ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize/Normalize.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Utils/Signature.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/StringExtras.h"

namespace carina {
#define GEN_PASS_DEF_TIETOSASTATEPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

/// By either of its names, or else by its position.
static std::optional<unsigned> findTensor(ArrayRef<TensorInfo> tensors,
                                          StringRef name) {
  for (auto [index, info] : llvm::enumerate(tensors))
    if (!name.empty() && (info.name == name || info.signatureName == name))
      return index;
  if (unsigned index = 0;
      llvm::to_integer(name, index, 10) && index < tensors.size())
    return index;
  return std::nullopt;
}

namespace {
struct Tie {
  unsigned input, output;
};
} // namespace

/// State comes last, among the arguments as among the results.
static void moveToState(func::FuncOp function, const ModelInterface &interface,
                        ArrayRef<Tie> ties) {
  MLIRContext *context = function.getContext();
  // What stays keeps the name that its position gave it.
  auto pinNames = [&](ArrayRef<TensorInfo> tensors) {
    return [=](unsigned index, NamedAttrList &attrs) {
      if (index < tensors.size())
        attrs.set(kNameAttrName, StringAttr::get(context, tensors[index].name));
    };
  };
  editArgAttrs(function, pinNames(interface.inputs));
  editResultAttrs(function, pinNames(interface.outputs));

  Operation *results = &function.front().back();
  BitVector inputs(function.getNumArguments() + ties.size()),
      outputs(function.getNumResults() + ties.size());
  for (auto [input, output] : ties) {
    Value old = function.getArgument(input);
    NamedAttrList list(function.getArgAttrDict(input));
    list.set(kStateAttrName, UnitAttr::get(context));
    // Entries such as prefill and decode share what has one name.
    if (getEntries(function->getParentOfType<ModuleOp>()).size() > 1) {
      const TensorInfo &info = interface.inputs[input];
      list.set(kVariableAttrName,
               StringAttr::get(context, info.signatureName.empty()
                                            ? info.name
                                            : info.signatureName));
    }
    DictionaryAttr attrs = list.getDictionary(context);
    (void)function.insertArgument(function.getNumArguments(), old.getType(),
                                  attrs, old.getLoc());
    (void)function.insertResult(function.getNumResults(), old.getType(), attrs);
    results->insertOperands(results->getNumOperands(),
                            results->getOperand(output));
    old.replaceAllUsesWith(function.getArguments().back());
    inputs.set(input);
    outputs.set(output);
  }
  results->eraseOperands(outputs);
  (void)function.eraseArguments(inputs);
  (void)function.eraseResults(outputs);
}

/// Marks in `used` the pairs of which `function` has both tensors.
static LogicalResult tie(func::FuncOp function, ArrayRef<std::string> pairs,
                         BitVector &used) {
  FailureOr<ModelInterface> interface = getModelInterface(function);
  if (failed(interface))
    return failure();
  SmallVector<Tie> ties;
  for (auto [index, pair] : llvm::enumerate(pairs)) {
    auto [from, to] = StringRef(pair).split('=');
    std::optional<unsigned> input = findTensor(interface->inputs, from),
                            output = findTensor(interface->outputs, to);
    if (!input || !output)
      continue;
    const TensorInfo &read = interface->inputs[*input],
                     &written = interface->outputs[*output];
    auto refuse = [&] {
      return emitError(function.getLoc())
             << "cannot keep '" << pair << "' as state: ";
    };
    if (read.type != written.type || read.shape != written.shape)
      return refuse() << "input '" << read.name << "' is "
                      << formatType(read.type, read.shape) << ", but output '"
                      << written.name << "' is "
                      << formatType(written.type, written.shape);
    if (read.scales != written.scales || read.zeroPoints != written.zeroPoints)
      return refuse() << "the two are quantised differently";
    if (llvm::any_of(ties, [&](Tie other) {
          return other.input == input || other.output == output;
        }))
      return refuse() << "one of the two is state already";
    ties.push_back({*input, *output});
    used.set(index);
  }
  if (ties.size() == interface->outputs.size())
    return emitError(function.getLoc()) << "state would leave no output";
  moveToState(function, *interface, ties);
  return success();
}

namespace {
struct TieTosaStatePass : carina::impl::TieTosaStatePassBase<TieTosaStatePass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(checkIsTosa(module)))
      return signalPassFailure();
    BitVector used(pairs.size());
    for (func::FuncOp function : module.getOps<func::FuncOp>())
      if (!pairs.empty() && function.isPublic() && needsNormalizing(function) &&
          failed(tie(function, *pairs, used)))
        return signalPassFailure();
    if (used.all())
      return;
    auto [input, output] = StringRef(pairs[used.find_first_unset()]).split('=');
    emitError(module.getLoc())
        << "the model has no input '" << input << "' together with an output '"
        << output << "'";
    signalPassFailure();
  }
};
} // namespace
