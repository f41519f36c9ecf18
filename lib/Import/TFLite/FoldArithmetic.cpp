//===- FoldArithmetic.cpp - Arithmetic on constants -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// It works in doubles. They hold the integers that matter here, and a sum,
// product or quotient that is rounded from a double to a float is the float
// one.
//
//===----------------------------------------------------------------------===//

#include "Folding.h"
#include "Tables.h"

#include "mlir/Dialect/Traits.h"

#include <cfloat>
#include <cmath>

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;

using Numbers = std::vector<double>;
using Function = double (*)(double, double);

template <typename Functor>
static double apply(double x, double y) {
  return Functor()(x, y);
}

static double floorMod(double x, double y) {
  double rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/// Null unless the operator combines two elements, or reduces by doing so.
static Function findFunction(BuiltinOperator code, bool isFloat) {
  using enum BuiltinOperator;
  switch (code) {
  case ADD:
  case ADD_N:
  case SUM:
    return apply<std::plus<>>;
  case DIV:
    return apply<std::divides<>>;
  case EQUAL:
    return apply<std::equal_to<>>;
  case FLOOR_DIV:
    return [](double x, double y) { return std::floor(x / y); };
  case FLOOR_MOD:
    return floorMod;
  case GREATER:
    return apply<std::greater<>>;
  case GREATER_EQUAL:
    return apply<std::greater_equal<>>;
  case LESS:
    return apply<std::less<>>;
  case LESS_EQUAL:
    return apply<std::less_equal<>>;
  case LOGICAL_AND:
  case REDUCE_ALL:
    return apply<std::logical_and<>>;
  case LOGICAL_OR:
  case REDUCE_ANY:
    return apply<std::logical_or<>>;
  case MAXIMUM:
  case REDUCE_MAX:
    return ::fmax;
  case MINIMUM:
  case REDUCE_MIN:
    return ::fmin;
  case MUL:
  case REDUCE_PROD:
    return apply<std::multiplies<>>;
  case NOT_EQUAL:
    return apply<std::not_equal_to<>>;
  case POW:
    if (isFloat)
      return ::pow;
    return [](double x, double y) { return y < 0 ? NAN : std::pow(x, y); };
  case SQUARED_DIFFERENCE:
    return [](double x, double y) { return (x - y) * (x - y); };
  case SUB:
    return apply<std::minus<>>;
  default:
    return nullptr;
  }
}

template <typename... Options>
static ActivationFunctionType getActivation(const Operator &op) {
  auto get = [](const auto *options) {
    return options ? options->fused_activation_function()
                   : ActivationFunctionType::NONE;
  };
  return std::max({get(op.builtin_options_as<Options>())...});
}

/// An input's elements, repeated to the output's shape.
static Numbers broadcast(Folder &folder, size_t input) {
  Numbers numbers = folder.getNumbers(input), repeated;
  if (folder.require(!numbers.empty()))
    for (int64_t offset :
         folder.repeat(folder.getShape(input), folder.output->shape))
      repeated.push_back(numbers[offset]);
  return repeated;
}

static Numbers combine(Folder &folder, Function function) {
  auto range = getActivationRange(
      getActivation<AddOptions, DivOptions, MulOptions, SubOptions>(folder.op));
  if (!folder.require(range.has_value()))
    return {};
  Numbers results = broadcast(folder, 0);
  for (size_t input = 1; input < folder.inputs.size(); ++input)
    for (auto &&[x, y] : llvm::zip(results, broadcast(folder, input)))
      x = std::clamp<double>(function(x, y), range->first, range->second);
  return results;
}

static Numbers reduce(Folder &folder, Function function, double start) {
  Shape shape = folder.getShape(0), kept = shape;
  for (int64_t axis : folder.getValues(1))
    if (!shape.empty())
      kept[folder.resolveAxis(axis, shape.size())] = 1;
  Numbers results(llvm::product_of(folder.output->shape), start);
  Numbers numbers = folder.getNumbers(0);
  if (numbers.empty())
    return results;
  for (auto [x, offset] : llvm::zip(numbers, folder.repeat(kept, shape))) {
    results[offset] = function(results[offset], x);
    folder.require(std::abs(results[offset]) < 0x1p53);
  }
  return results;
}

static Numbers select(Folder &folder) {
  Numbers results = broadcast(folder, 0);
  for (auto &&[result, ifTrue, ifFalse] :
       llvm::zip(results, broadcast(folder, 1), broadcast(folder, 2)))
    result = result != 0 ? ifTrue : ifFalse;
  return results;
}

/// Floats are rounded after each step.
static Numbers count(Folder &folder) {
  Numbers results = folder.getNumbers(0), step = folder.getNumbers(2);
  if (!folder.require(results.size() == 1 && step.size() == 1))
    return {};
  while (std::ssize(results) < llvm::product_of(folder.output->shape)) {
    double next = results.back() + step.front();
    results.push_back(isFloat(folder.output->type) ? static_cast<float>(next)
                                                   : next);
  }
  return results;
}

static Numbers accumulate(Folder &folder) {
  const auto *options = folder.op.builtin_options_as_CumsumOptions();
  Numbers numbers = folder.getNumbers(0), sums(numbers.size());
  ArrayRef<int64_t> shape = folder.output->shape;
  size_t axis = folder.resolveAxis(folder.getValues(1, 1)[0], shape.size());
  if (!folder.require(options && !shape.empty()))
    return {};
  int64_t stride = llvm::product_of(shape.drop_front(axis + 1));
  int64_t direction = options->reverse() ? -1 : 1, size = std::ssize(numbers);
  for (int64_t step = 0; step < size; ++step) {
    int64_t at = direction > 0 ? step : size - 1 - step;
    sums[at] = numbers[at];
    if (step / stride % shape[axis] != 0)
      sums[at] += sums[at - direction * stride];
  }
  if (options->exclusive())
    std::ranges::transform(sums, numbers, sums.begin(), std::minus<>());
  return sums;
}

static Numbers broadcastShapes(Folder &folder) {
  llvm::SmallVector<int64_t> shape;
  folder.require(mlir::OpTrait::util::getBroadcastedShape(
      folder.getValues(0), folder.getValues(1), shape));
  return {shape.begin(), shape.end()};
}

static Numbers quantize(Folder &folder) {
  const GraphTensor &output = *folder.output;
  Numbers results = folder.getNumbers(0);
  for (double &x : results)
    x = static_cast<double>(
        output.encode(std::round(static_cast<float>(x) / output.getScale())) +
        (output.isUnsigned() ? 128 : 0));
  return results;
}

static std::optional<Numbers> map(Folder &folder, BuiltinOperator code,
                                  bool isFloat) {
  using enum BuiltinOperator;
  std::function<double(double)> function;
  if (code == LOGICAL_NOT)
    function = std::logical_not<>();
  else if (RealFunction real = getRealFunction(folder.op, code);
           real && isFloat)
    function = real;
  else if (code == ABS)
    function = ::fabs;
  else if (code == NEG)
    function = std::negate<>();
  else if (code == SIGN)
    function = [](double x) { return (x > 0) - (x < 0); };
  else if (code == SQUARE)
    function = [](double x) { return x * x; };
  if (!function || folder.inputs.size() != 1)
    return std::nullopt;
  Numbers results = folder.getNumbers(0);
  llvm::transform(results, results.begin(), function);
  return results;
}

/// Whether the inputs from `first` up to `end` have this type.
static bool haveType(Folder &folder, size_t first, size_t end,
                     ElementType type) {
  return llvm::all_of(llvm::seq(first, end), [&](size_t input) {
    const GraphTensor *tensor = folder.findInput(input);
    return !tensor || tensor->type == type;
  });
}

static std::optional<Numbers> compute(Folder &folder, BuiltinOperator code) {
  using enum BuiltinOperator;
  const GraphTensor &output = *folder.output;
  const GraphTensor *first = folder.findInput(0);
  ElementType type = first ? first->type : output.type;
  if (code == CAST)
    return folder.getNumbers(0);
  if (code == QUANTIZE && type == ElementType::Float32 && output.isNarrow() &&
      output.scales.size() == 1 && output.getScale() > 0)
    return quantize(folder);
  if (output.isNarrow() || (first && first->isNarrow()))
    return std::nullopt;
  // The older operator lines a list of conditions up with the first axis.
  if (code == SELECT_V2 || (code == SELECT && (folder.getShape(0).size() != 1 ||
                                               output.getRank() == 1))) {
    folder.require(haveType(folder, 1, 3, output.type));
    return select(folder);
  }

  bool compares = llvm::is_contained(
      {EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, NOT_EQUAL}, code);
  if (output.type != (compares ? ElementType::Bool : type))
    return std::nullopt;
  Function function = findFunction(code, isFloat(type));
  switch (code) {
  case BROADCAST_ARGS:
    return broadcastShapes(folder);
  case CUMSUM:
    return isFloat(type) ? std::nullopt : std::optional(accumulate(folder));
  case RANGE:
    return count(folder);
  case REDUCE_ALL:
  case REDUCE_PROD:
    return reduce(folder, function, 1);
  case REDUCE_ANY:
  case SUM:
    return reduce(folder, function, 0);
  case REDUCE_MAX:
    return reduce(folder, function, -INFINITY);
  case REDUCE_MIN:
    return reduce(folder, function, INFINITY);
  default:
    if (!function)
      return map(folder, code, isFloat(type));
    folder.require((code == ADD_N || folder.inputs.size() == 2) &&
                   haveType(folder, 0, folder.inputs.size(), type));
    Numbers results = combine(folder, function);
    // Without an activation, these still keep within the finite floats.
    if (isFloat(type) && llvm::is_contained({ADD, DIV, MUL, SUB}, code))
      for (double &x : results)
        x = std::clamp<double>(x, -FLT_MAX, FLT_MAX);
    return results;
  }
}

std::optional<Folder::Bytes> tflite::foldArithmetic(Folder &folder,
                                                    BuiltinOperator code) {
  if (std::optional<Numbers> results = compute(folder, code))
    return folder.store(*results);
  return std::nullopt;
}
