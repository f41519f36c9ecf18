//===- RealFunctions.cpp - Float operators of one value -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Tables.h"

#include <cmath>
#include <numbers>

using namespace carina::tflite;

static float logistic(float x) { return 1 / (1 + std::exp(-x)); }

static float gelu(float x) {
  return 0.5f * x * std::erfc(x * static_cast<float>(-1 / std::numbers::sqrt2));
}

static float approximateGelu(float x) {
  constexpr auto slope =
      static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return 0.5f * x * (1 + std::tanh(slope * (x + 0.044715f * x * x * x)));
}

static RealFunction getClamp(float min, float max) {
  return [=](float x) { return std::clamp(x, min, max); };
}

RealFunction carina::tflite::getRealFunction(const Operator &op,
                                             BuiltinOperator code) {
  using enum BuiltinOperator;
  switch (code) {
  case ABS:
    return ::fabsf;
  case CEIL:
    return ::ceilf;
  case COS:
    return ::cosf;
  case ELU:
    return [](float x) { return x < 0 ? std::expm1(x) : x; };
  case EXP:
    return ::expf;
  case FLOOR:
    return ::floorf;
  case GELU: {
    const GeluOptions *options = op.builtin_options_as_GeluOptions();
    return options && options->approximate() ? approximateGelu : gelu;
  }
  case HARD_SWISH:
    return [](float x) { return x * std::clamp<float>(x + 3, 0, 6) / 6; };
  case LEAKY_RELU:
    if (const auto *options = op.builtin_options_as_LeakyReluOptions())
      return
          [alpha = options->alpha()](float x) { return x > 0 ? x : x * alpha; };
    return nullptr;
  case LOG:
    return ::logf;
  case LOGISTIC:
    return logistic;
  case NEG:
    return std::negate<>();
  case RELU:
    return getClamp(0, INFINITY);
  case RELU6:
    return getClamp(0, 6);
  case RELU_0_TO_1:
    return getClamp(0, 1);
  case RELU_N1_TO_1:
    return getClamp(-1, 1);
  case ROUND:
    return ::nearbyintf;
  case RSQRT:
    return [](float x) { return 1 / std::sqrt(x); };
  case SIGN:
    return [](float x) { return x == 0 ? 0 : std::copysign(1.0f, x); };
  case SIN:
    return ::sinf;
  case SQRT:
    return ::sqrtf;
  case SQUARE:
    return [](float x) { return x * x; };
  case TANH:
    return ::tanhf;
  default:
    return nullptr;
  }
}
