//===- State.cpp - State that starts as one repeated byte -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// TFLite Micro keeps a variable tensor in memory of its own, and resets all its
// bytes to one value. The NPU has too few regions for a tensor each, so all
// state shares one. What should start otherwise is put right by the first
// inference, which a further byte of state tells from the later ones.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"

#include <map>

using namespace mlir;
using namespace carina;
using namespace carina::npu;

/// The byte of which a state's first value consists, if it is only one.
static std::optional<int8_t> getFirstByte(const TensorInfo &info) {
  TensorInfo element = info;
  element.shape.clear();
  std::vector<uint8_t> bytes = makeInitialState(element).bytes;
  return llvm::all_equal(bytes) ? std::optional(int8_t(bytes.front()))
                                : std::nullopt;
}

/// The byte that leaves the least to put right.
static int8_t chooseFill(ArrayRef<TensorInfo> state) {
  std::map<int8_t, int64_t> sizes = {{0, 0}};
  for (const TensorInfo &info : state)
    if (std::optional<int8_t> byte = getFirstByte(info))
      sizes[*byte] += getByteSize(info);
  return llvm::max_element(sizes, llvm::less_second())->first;
}

namespace {
class Starter {
public:
  Starter(func::FuncOp function, int8_t fill)
      : function(function), builder(function.getLoc(), function.getBody()),
        fill(fill) {}

  /// Makes the users of `state` see its zero point in the first inference.
  void start(BlockArgument state, const TensorInfo &info);

private:
  void addFlag();
  /// `first` in the first inference, and `later` in the others.
  Value choose(int8_t first, int8_t later);

  func::FuncOp function;
  TosaBuilder builder;
  int8_t fill;
  Value flag;
  std::map<std::pair<int8_t, int8_t>, Value> choices;
};
} // namespace

void Starter::addFlag() {
  NamedAttrList attrs = getInterfaceAttrs(
      builder.getContext(), {"started", ElementType::Int8, {1}, {1}, {fill}});
  attrs.set(kStateAttrName, builder.getUnitAttr());
  attrs.set(kStartedAttrName, builder.getUnitAttr());
  DictionaryAttr dictionary = attrs.getDictionary(builder.getContext());
  Value next = builder.scalar<int8_t>(int8_t(~fill));
  (void)function.insertArgument(function.getNumArguments(), next.getType(),
                                dictionary, function.getLoc());
  (void)function.insertResult(function.getNumResults(), next.getType(),
                              dictionary);
  cast<func::ReturnOp>(function.front().back())
      .getOperandsMutable()
      .append(next);
  flag = function.getArguments().back();
}

Value Starter::choose(int8_t first, int8_t later) {
  if (!flag)
    addFlag();
  Value &choice = choices[{first, later}];
  if (!choice) {
    SmallVector<int8_t> table(256, later);
    table[fill - INT8_MIN] = first;
    choice = tosa::TableOp::create(builder, flag.getType(), flag,
                                   builder.constant<int8_t>(256, table));
  }
  return choice;
}

void Starter::start(BlockArgument state, const TensorInfo &info) {
  DenseSet<Operation *> users(state.user_begin(), state.user_end());
  builder.setLoc(state.getLoc());
  SmallVector<int64_t> ones(getRank(state), 1);
  Type element = getElementTypeOrSelf(state);
  Value value;
  if (element.isInteger(8)) {
    // This is one operation of the NPU, where a selection is several.
    int8_t first = *getFirstByte(info);
    Value bound = builder.reshape(
        choose(first, first > fill ? INT8_MIN : INT8_MAX), ones);
    value = first > fill ? builder.extremum<tosa::MaximumOp>(state, bound)
                         : builder.extremum<tosa::MinimumOp>(state, bound);
  } else {
    Value isFirst = builder.convert(choose(1, 0), builder.getI1Type());
    Value first = builder.zeroPoint(
        element, info.zeroPoints.empty() ? 0 : info.zeroPoints.front());
    value = builder.select(builder.reshape(isFirst, ones),
                           builder.reshape(first, ones), state);
  }
  state.replaceUsesWithIf(
      value, [&](OpOperand &use) { return users.contains(use.getOwner()); });
}

LogicalResult npu::gatherState(func::FuncOp function) {
  // Another entry may have run before this one's first inference.
  if (function->hasAttr(kResourceVariablesAttrName) &&
      !llvm::all_of(getVariableNames(function), std::mem_fn(&StringRef::empty)))
    return success();
  if (!function.getBody().hasOneBlock() ||
      function->hasAttr(kStateFillAttrName) ||
      llvm::none_of(llvm::seq(function.getNumArguments()), [&](unsigned index) {
        return function.getArgAttr(index, kStateAttrName);
      }))
    return success();
  FailureOr<ModelInterface> interface = getModelInterface(function);
  if (failed(interface))
    return failure();
  // The NPU cannot select among other types. They stay in the arena.
  if (llvm::any_of(interface->state, [](const TensorInfo &info) {
        return isFloat(info.type) || info.type == ElementType::Int64;
      }))
    return success();

  int8_t fill = chooseFill(interface->state);
  Starter starter(function, fill);
  for (auto [index, info] : llvm::enumerate(interface->state)) {
    BlockArgument state =
        function.getArgument(interface->inputs.size() + index);
    if (getFirstByte(info) != fill && !state.use_empty())
      starter.start(state, info);
  }
  function->setAttr(kStateFillAttrName,
                    Builder(function).getI8IntegerAttr(fill));
  return success();
}
