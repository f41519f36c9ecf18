//===- ShapeRules.h - The shapes of operators' results ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The rules cover operators that stay on the CPU too, so they look at neither
// types nor limits. An importer works out its result's shape again, and
// compares.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_SHAPERULES_H
#define CARINA_LIB_IMPORT_TFLITE_SHAPERULES_H

#include "Graph.h"

namespace carina::tflite {

using Shape = std::vector<int64_t>;

/// What a rule may ask about an operator. A question that has no answer gets a
/// harmless one and changes `outcome`, so that rules need no checks.
struct ShapeQuery {
  enum Outcome {
    Inferred,
    /// The shape depends on values that are computed at run time.
    Dynamic,
    /// The operands or options are not what the operator takes.
    Misfit
  };

  const Shape &getShape(size_t input);
  /// The same for an input that must have this rank.
  Shape getShape(size_t input, size_t rank);
  /// The elements of an input, which is a short list of 32-bit integers.
  Shape getValues(size_t input);
  Shape getValues(size_t input, size_t count);
  /// An axis below `rank`, which may count from the end.
  size_t resolveAxis(int64_t axis, size_t rank);
  /// Returns `holds`.
  bool require(bool holds);

  const Operator &op;
  Graph &graph;
  std::vector<Shape> inputs;
  /// Which result is asked for, and its shape with -1 for each open size.
  size_t position = 0;
  Shape declared;
  Outcome outcome = Inferred;
};

using ShapeRule = Shape (*)(ShapeQuery &);

/// Null if the operator's results can have any shape.
ShapeRule findShapeRule(BuiltinOperator code);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_SHAPERULES_H
