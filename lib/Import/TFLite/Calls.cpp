//===- Calls.cpp - Loops, branches and composites -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "SubgraphRun.h"
#include "carina/Support/InputLimits.h"

#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

using Operands = SubgraphRun::Operands;

bool tflite::mayBeInlined(BuiltinOperator code) {
  using enum BuiltinOperator;
  return llvm::is_contained({IF, STABLEHLO_CASE, STABLEHLO_COMPOSITE, WHILE},
                            code);
}

bool SubgraphRun::isOverLimit() const {
  return flat.isExhausted() ||
         int64_t(flat.getNumSteps()) +
                 getSize(shared.model.subgraphs()->Get(0)->operators()) >
             kMaxTFLiteOperators;
}

/// About the bytes that a run takes, which bounds its time too.
static int64_t estimateCost(const SubGraph &subgraph) {
  int64_t bytes = sizeof(Operand);
  for (const auto *tensor :
       toVector<const tflite::Tensor *>(subgraph.tensors()))
    bytes +=
        sizeof(Operand) + getSize(tensor->name()) +
        8 * (getSize(tensor->shape()) +
             getSize(tensor->quantization() ? tensor->quantization()->scale()
                                            : nullptr));
  for (const Operator *op : getOperators(subgraph))
    bytes += sizeof(Step) + getSize(op->custom_options()) +
             16 * (getSize(op->inputs()) + getSize(op->outputs()));
  return bytes + 8 * (getSize(subgraph.inputs()) + getSize(subgraph.outputs()));
}

std::optional<Operands> SubgraphRun::call(int32_t callee,
                                          const Operands &arguments) {
  if (callee < 1 || callee >= getSize(shared.model.subgraphs()) ||
      isOverLimit())
    return std::nullopt;
  const SubGraph &body = *shared.model.subgraphs()->Get(callee);
  // Only a recursion without end gets this deep, so all of it is taken back.
  flat.spend(depth < kMaxNesting ? estimateCost(body) : INT64_MAX / 2);
  if (getSize(body.inputs()) != std::ssize(arguments))
    return std::nullopt;
  auto inner = std::make_unique<SubgraphRun>(shared, graph.enter(body), callee,
                                             depth + 1);
  for (auto [input, argument] :
       llvm::zip_equal(toVector<int32_t>(body.inputs()), arguments))
    if (!inner->bind(input, *argument))
      return std::nullopt;
  for (int64_t index = 0; index < getSize(body.operators()); ++index)
    if (!inner->run(index) || isOverLimit())
      return std::nullopt;
  std::optional<Operands> results = inner->find(body.outputs());
  return results && !llvm::is_contained(*results, nullptr) ? results
                                                           : std::nullopt;
}

/// Nothing unless it is one constant bool.
static std::optional<bool> readCondition(const FlatGraph &flat,
                                         const Operand &operand) {
  if (flat.getEntry(operand).type() != tflite::TensorType::BOOL ||
      operand.data.size() != 1)
    return std::nullopt;
  return operand.data.front() != 0;
}

std::optional<Operands> SubgraphRun::unroll(const Operator &op,
                                            Operands arguments) {
  const WhileOptions &options = *op.builtin_options_as_WhileOptions();
  while (true) {
    std::optional<Operands> next =
        call(options.cond_subgraph_index(), arguments);
    std::optional<bool> goesOn = next && next->size() == 1
                                     ? readCondition(flat, *next->front())
                                     : std::nullopt;
    if (goesOn == false)
      return arguments;
    next =
        goesOn ? call(options.body_subgraph_index(), arguments) : std::nullopt;
    if (!next)
      return std::nullopt;
    arguments = std::move(*next);
  }
}

std::optional<Operands> SubgraphRun::evaluate(const Operator &op,
                                              Operands arguments) {
  using enum BuiltinOperator;
  BuiltinOperator code = *findBuiltinOperator(shared.model, op);
  if (code == WHILE && op.builtin_options_as_WhileOptions())
    return unroll(op, std::move(arguments));
  if (const auto *options = op.builtin_options_2_as_StableHLOCompositeOptions();
      options && code == STABLEHLO_COMPOSITE)
    return call(options->decomposition_subgraph_index(), arguments);
  if (arguments.empty())
    return std::nullopt;

  const Operand &selector = *arguments.front();
  arguments.erase(arguments.begin());
  std::optional<bool> isTrue = readCondition(flat, selector);
  if (const auto *options = op.builtin_options_as_IfOptions();
      options && code == IF && isTrue)
    return call(*isTrue ? options->then_subgraph_index()
                        : options->else_subgraph_index(),
                arguments);
  const auto *cases = op.builtin_options_2_as_StablehloCaseOptions();
  if (code != STABLEHLO_CASE || !cases ||
      getSize(cases->branch_subgraph_indices()) == 0 ||
      flat.getEntry(selector).type() != tflite::TensorType::INT32 ||
      selector.data.size() != sizeof(int32_t))
    return std::nullopt;
  // Any number that is out of range picks the last branch.
  const auto &branches = *cases->branch_subgraph_indices();
  return call(
      branches[std::min(llvm::support::endian::read32le(selector.data.data()),
                        branches.size() - 1)],
      arguments);
}

bool SubgraphRun::inlineCall(int64_t index, BuiltinOperator code) {
  const Operator &op = *graph.getSubgraph().operators()->Get(index);
  std::optional<Operands> results =
      mayBeInlined(code) ? find(op.inputs()) : std::nullopt;
  if (!results || llvm::is_contained(*results, nullptr))
    return false;
  size_t firstStep = flat.getNumSteps(), firstOwn = flat.getNumOperands();
  bool hadInlined = shared.hasInlined;
  results = evaluate(op, std::move(*results));
  std::vector<int32_t> outputs = toVector<int32_t>(op.outputs());
  if (results && llvm::equal(outputs, *results, [&](int32_t output, auto *got) {
        return isFree(output) && shapes.fits(output, got->shape) &&
               graph.findEntry(output)->type() == flat.getEntry(*got).type();
      })) {
    // Should one fail after all, the operator finds its outputs written.
    shared.hasInlined = true;
    return llvm::equal(outputs, *results, [&](int32_t output, Operand *result) {
      return bind(output, *result, firstOwn);
    });
  }
  if (depth == 0 && isOverLimit())
    emitRemark(shared.loc) << describeOperator(shared.model, index)
                           << ": it is not unrolled, since the model would "
                              "then be beyond the limits on input";
  flat.truncate(firstStep);
  shared.hasInlined = hadInlined;
  return false;
}
