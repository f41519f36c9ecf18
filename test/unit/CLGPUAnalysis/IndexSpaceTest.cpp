//===- IndexSpaceTest.cpp - Index arithmetic ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/IndexSpace.h"

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/MLIRContext.h"
#include "gtest/gtest.h"

#include <random>

using namespace mlir;
using namespace carina::clgpu;

static AffineExpr getRandomExpr(const IndexSpace &space, std::mt19937 &random,
                                int depth) {
  auto pick = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  if (depth == 0)
    return space.getCoordinates()[pick(0, 2)];
  AffineExpr operand = getRandomExpr(space, random, depth - 1);
  switch (pick(0, 5)) {
  case 0:
    return operand + pick(-9, 9);
  case 1:
    return operand * pick(-4, 12);
  case 2:
    return operand.floorDiv(pick(1, 12));
  case 3:
    return operand % pick(1, 12);
  default:
    return operand + getRandomExpr(space, random, depth - 1);
  }
}

TEST(IndexSpace, SimplifiesAndBoundsAsUpstreamEvaluates) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  IndexSpace space(&context, {3, 4, 6});
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 2000; ++round) {
    AffineExpr expr = getRandomExpr(space, random, 5);
    AffineExpr simple = space.simplify(expr);
    Bounds bounds = space.getBounds(simple);
    for (int64_t position = 0; position < 72; ++position) {
      std::array point{position / 24, position / 6 % 4, position % 6};
      int64_t expected = AffineMap::get(3, 0, expr).compose(point).front();
      ASSERT_EQ(evaluate(simple, point), expected) << "in round " << round;
      ASSERT_LE(bounds.min, expected);
      ASSERT_GE(bounds.max, expected);
    }
  }
}

TEST(IndexSpace, AReshapeThereAndBackLeavesNoDivision) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  IndexSpace space(&context, {6, 10, 4});
  for (const SmallVector<int64_t> &shape :
       {SmallVector<int64_t>{240}, {3, 2, 5, 8}, {16, 15}, {5, 3, 16}}) {
    AffineExpr position = space.getPosition();
    EXPECT_EQ(space.linearize(space.delinearize(position, shape), shape),
              position);
  }
}
