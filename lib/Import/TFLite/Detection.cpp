//===- Detection.cpp - Non-maximum suppression of boxes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The number of results is bounded, so the greedy search is unrolled: each step
// takes the best box that is left, and drops those that overlap it.
//
//===----------------------------------------------------------------------===//

// No option is read from a string. The parser that would do so without a locale
// needs FlatBuffers' library, and Carina uses only its headers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0

#include "Operators.h"
#include "ShapeRules.h"

#include "flatbuffers/flexbuffers.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

namespace {
/// Each member is a list, with an entry for each box.
struct Boxes {
  Boxes(Term top, Term left, Term bottom, Term right)
      : top(top), left(left), bottom(bottom), right(right), area(bottom - top) {
    area = area * (right - left);
  }

  /// The intersection over union of each box with the one at `index`.
  Term getOverlaps(Term index) const {
    auto getShared = [&](Term low, Term high) {
      Term end = high.atMost(high.take(0, index));
      return (end - low.atLeast(low.take(0, index))).atLeast(0);
    };
    Term height = getShared(top, bottom);
    Term shared = height * getShared(left, right), own = area.take(0, index);
    Term ratio = shared / (own + area - shared);
    return (area.atMost(own) > 0).select(ratio, 0);
  }

  Term top, left, bottom, right, area;
};
} // namespace

static LogicalResult checkSelections(OperatorImporter &op, int64_t count) {
  if (count >= 1 && count <= kMaxSelections)
    return success();
  return op.emitLimit() << "it selects " << count << " boxes, but 1 to "
                        << kMaxSelections << " are allowed";
}

static Term getColumn(Term matrix, int64_t column) {
  return matrix.slice(1, column, 1).flatten();
}

//===----------------------------------------------------------------------===//
// NON_MAX_SUPPRESSION_V4 and V5
//===----------------------------------------------------------------------===//

/// V5 has a width for soft suppression, and gives the scores too.
static LogicalResult importSuppression(OperatorImporter &op) {
  using enum ElementType;
  bool isSoft = op.hasInput(5);
  auto given = op.getIndices(2, 1);
  if (failed(given) || failed(checkSelections(op, given->front())) ||
      failed(op.checkRank(1, 1)) ||
      failed(isSoft ? op.checkOutputTypes({Int32, Float32, Int32})
                    : op.checkOutputTypes({Int32, Int32})))
    return failure();
  int64_t count = op.getInput(1).shape[0];
  if (op.getInput(0).shape != std::vector<int64_t>{count, 4})
    return op.emitError() << "tensor " << op.getInput(0).label
                          << " must have the shape [" << count << ", 4]";
  for (size_t index = 3; index < op.getNumInputs(); ++index)
    if (failed(op.checkRank(index, 0)))
      return failure();

  Term first = op.getTerm(0).slice(1, 0, 2),
       second = op.getTerm(0).slice(1, 2, 2);
  Term low = first.atMost(second), high = first.atLeast(second);
  Boxes boxes{getColumn(low, 0), getColumn(low, 1), getColumn(high, 0),
              getColumn(high, 1)};
  Term scores = op.getTerm(1), maxOverlap = op.getTerm(3),
       minScore = op.getTerm(4);
  std::optional<Term> decay;
  if (isSoft &&
      !(op.getInput(5).isConstant() && op.getInput(5).readFloats()[0] == 0)) {
    Term width = op.getTerm(5), factor = width.getConstant(-0.5) / width;
    decay = (width > 0).select(factor, 0);
  }
  Term isLeft = scores > minScore, positions = scores.getPositions(0);
  Term candidates = isLeft.toInt32().reduce(Combiner::Sum, 0);
  // In the reference a box leaves by its overlap with itself. One without an
  // area has none, and is selected again.
  Term hasArea = boxes.area > 0;
  SmallVector<Term> found, foundScores;
  for (int64_t step = 0; step < given->front(); ++step) {
    found.push_back(findBest(scores, isLeft));
    Term index = found.back().atMost(count - 1);
    if (isSoft)
      foundScores.push_back(scores.take(0, index));
    if (step + 1 == given->front())
      break;
    Term overlaps = boxes.getOverlaps(index);
    isLeft = isLeft & !(positions.equals(index) & hasArea);
    isLeft = isLeft & (overlaps < maxOverlap);
    if (decay) {
      scores = scores * (*decay * overlaps * overlaps).apply<tosa::ExpOp>();
      isLeft = isLeft & (scores > minScore);
    }
  }
  Term indices = Term::concatenate(found, 0), isValid = indices < count;
  isValid = isValid & (indices.getPositions(0) < candidates);
  SmallVector<Value> results = {isValid.select(indices, 0)};
  if (isSoft)
    results.push_back(isValid.select(Term::concatenate(foundScores, 0), 0));
  results.push_back(isValid.toInt32().reduce(Combiner::Sum, 0).reshape({}));
  return op.finishAll(results);
}

ArrayRef<OperatorRule> tflite::getSuppressionRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {NON_MAX_SUPPRESSION_V4,
       {Float, Float, Indices, Float, Float},
       importSuppression,
       Any,
       OperatorRule::ManyOutputs},
      {NON_MAX_SUPPRESSION_V5,
       {Float, Float, Indices, Float, Float, Float},
       importSuppression,
       Any,
       OperatorRule::ManyOutputs},
  };
  return rules;
}

//===----------------------------------------------------------------------===//
// TFLite_Detection_PostProcess
//===----------------------------------------------------------------------===//

namespace {
struct DetectionOptions {
  static std::optional<DetectionOptions> read(const Operator &op);

  int64_t getNumResults() const { return detections * classesPerDetection; }

  int64_t detections, classesPerDetection, detectionsPerClass, classes;
  /// Whether each class is suppressed by itself.
  bool isRegular;
  float minScore, maxOverlap;
  /// Of y, x, height and width.
  std::array<float, 4> scales;
};

/// Lists with an entry for each result.
struct Detections {
  Term anchors, classes, isValid;
};
} // namespace

std::optional<DetectionOptions> DetectionOptions::read(const Operator &op) {
  // The copy is aligned.
  auto bytes = toVector<uint8_t>(op.custom_options());
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size()) ||
      !flexbuffers::GetRoot(bytes).IsMap())
    return std::nullopt;
  flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  auto getReal = [&](const char *key, float otherwise = 0) {
    flexbuffers::Reference entry = map[key];
    return entry.IsNumeric() || entry.IsBool() ? entry.AsFloat() : otherwise;
  };
  auto getCount = [&](const char *key, float otherwise = 0) {
    float count = getReal(key, otherwise);
    return count > 0 ? int64_t(std::min(count, 0x1p24f)) : 0;
  };
  DetectionOptions options{getCount("max_detections"),
                           getCount("max_classes_per_detection"),
                           getCount("detections_per_class", 100),
                           getCount("num_classes"),
                           getReal("use_regular_nms") != 0,
                           getReal("nms_score_threshold"),
                           getReal("nms_iou_threshold"),
                           {getReal("y_scale"), getReal("x_scale"),
                            getReal("h_scale"), getReal("w_scale")}};
  if (options.getNumResults() == 0 || options.classes == 0 ||
      (options.isRegular && options.detectionsPerClass == 0))
    return std::nullopt;
  return options;
}

Shape tflite::inferDetections(ShapeQuery &query) {
  std::optional<DetectionOptions> options = DetectionOptions::read(query.op);
  if (!options || query.position > 3) {
    query.outcome = ShapeQuery::Dynamic;
    return {};
  }
  int64_t count = options->getNumResults();
  return std::array<Shape, 4>{
      {{1, count, 4}, {1, count}, {1, count}, {1}}}[query.position];
}

/// An input as a matrix of real numbers, with a row for each anchor.
static Term getRealRows(OperatorImporter &op, size_t index) {
  const GraphTensor &input = op.getInput(index);
  Term rows =
      op.getNumber(index).toFloat().reshape(ArrayRef(input.shape).take_back(2));
  return input.isNarrow() ? (rows - input.zeroPoints[0]) * input.getScale()
                          : rows;
}

/// Each anchor has a centre and a size, which the network moves and scales.
static Boxes decodeBoxes(OperatorImporter &op, ArrayRef<float> scales) {
  Term offsets = getRealRows(op, 0), anchors = getRealRows(op, 2);
  auto getEnds = [&](int axis) {
    Term size = getColumn(anchors, 2 + axis);
    Term centre = getColumn(offsets, axis) / scales[axis] * size;
    centre = centre + getColumn(anchors, axis);
    Term half =
        (getColumn(offsets, 2 + axis) / scales[2 + axis]).apply<tosa::ExpOp>() *
        0.5 * size;
    return std::array{centre - half, centre + half};
  };
  auto [top, bottom] = getEnds(0);
  auto [left, right] = getEnds(1);
  return {top, left, bottom, right};
}

/// `scores` has a row for each class. Among equal scores the first class comes
/// first, and within it the first anchor, as in the reference's stable sorts.
static Detections suppress(const Boxes &boxes, Term scores,
                           const DetectionOptions &options) {
  int64_t anchors = scores.getSize(1), total = scores.getNumElements();
  bool isCapped =
      options.isRegular && options.detectionsPerClass < options.detections;
  auto split = [&](Term index) {
    index = index.atMost(total - 1);
    if (total == anchors)
      return std::array{index, index.getConstant(0)};
    Term row = index / anchors;
    return std::array{index - row * anchors, row};
  };
  Term rows = scores.getPositions(0), columns = scores.getPositions(1);
  Term flat = scores.flatten(), isLeft = flat >= options.minScore;
  Term counts = rows.getConstant(0);
  SmallVector<Term> found = {findBest(flat, isLeft)};
  while (std::ssize(found) < options.detections) {
    auto [anchor, row] = split(found.back());
    Term isDropped = boxes.getOverlaps(anchor) > options.maxOverlap;
    isDropped = isDropped | columns.equals(anchor);
    if (total > anchors || isCapped) {
      Term isSameClass = rows.equals(row);
      isDropped = isDropped & isSameClass;
      if (isCapped) {
        counts = counts + isSameClass.toInt32();
        isDropped = isDropped | (counts >= options.detectionsPerClass);
      }
    }
    isLeft = isLeft & !isDropped.flatten();
    found.push_back(findBest(flat, isLeft));
  }
  Term indices = Term::concatenate(found, 0);
  auto [anchor, row] = split(indices);
  return {anchor, row.broadcast(indices.getShape()), indices < total};
}

/// Gives each of the boxes its best classes, in rows of a fixed length.
static Detections addClasses(TosaBuilder &builder, const Detections &boxes,
                             Term scores, const DetectionOptions &options) {
  int64_t count = options.detections, width = options.classesPerDetection;
  int64_t filled = std::min(width, options.classes);
  Term classes = findLargest(builder, scores.take(0, boxes.anchors), filled);
  auto repeat = [&](Term list) {
    return list.reshape({count, 1}).broadcast({count, filled});
  };
  auto list = [&](Term rows) {
    return rows.pad(1, 0, width - filled, 0).flatten();
  };
  return {list(repeat(boxes.anchors)), list(classes),
          list(repeat(boxes.isValid))};
}

static LogicalResult checkOperands(OperatorImporter &op,
                                   const DetectionOptions &options) {
  if (failed(checkSelections(op, options.detections)) ||
      failed(checkSelections(op, options.classesPerDetection)) ||
      failed(op.checkRank(0, 3)) || failed(op.checkRank(1, 3)) ||
      failed(op.checkOutputTypes(SmallVector(4, ElementType::Float32))))
    return failure();
  ArrayRef<int64_t> offsets = op.getInput(0).shape,
                    scores = op.getInput(1).shape;
  int64_t background = scores[2] - options.classes;
  if (offsets[0] != 1 || offsets[2] < 4 ||
      scores.drop_back() != offsets.drop_back() || background < 0 ||
      background > 1 ||
      op.getInput(2).shape != std::vector<int64_t>{offsets[1], 4})
    return op.emitLimit() << "it needs a batch of 1, and for each anchor a box "
                          << "and the scores of " << options.classes
                          << " classes";
  for (size_t index : {0, 1, 2})
    if (const GraphTensor &input = op.getInput(index);
        input.type != ElementType::Float32 &&
        !(input.isNarrow() && input.scales.size() == 1))
      return op.emitLimit()
             << "tensor " << input.label << " must be float32 or quantised";
  return success();
}

LogicalResult tflite::importDetectionPostProcess(OperatorImporter &op) {
  std::optional<DetectionOptions> options =
      DetectionOptions::read(op.getOperator());
  if (!options)
    return op.emitLimit() << "its options are missing or not understood";
  if (failed(checkOperands(op, *options)))
    return failure();
  Boxes boxes = decodeBoxes(op, options->scales);
  Term scores = getRealRows(op, 1);
  scores =
      scores.slice(1, scores.getSize(1) - options->classes, options->classes);
  Detections found =
      suppress(boxes,
               (options->isRegular ? scores : scores.reduce(Combiner::Max, 1))
                   .transpose({1, 0}),
               *options);
  Term count = found.isValid.toFloat().reduce(Combiner::Sum, 0);
  if (!options->isRegular)
    found = addClasses(op.builder, found, scores, *options);

  // Results that are not found are zeros.
  int64_t length = found.anchors.getSize(0);
  auto toResult = [&](Term list) {
    return found.isValid.select(list, 0)
        .pad(0, 0, options->getNumResults() - length, 0)
        .reshape({1, options->getNumResults()});
  };
  SmallVector<Term> corners;
  for (Term side : {boxes.top, boxes.left, boxes.bottom, boxes.right})
    corners.push_back(toResult(side.take(0, found.anchors))
                          .reshape({1, options->getNumResults(), 1}));
  Term places = found.anchors * options->classes + found.classes;
  return op.finishAll({Term::concatenate(corners, 2),
                       toResult(found.classes.toFloat()),
                       toResult(scores.flatten().take(0, places)), count});
}
