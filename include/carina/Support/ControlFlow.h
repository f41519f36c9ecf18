//===- ControlFlow.h - What WHILE and IF do ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The interpreter and the simulator have values of different kinds, and share
// this.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_CONTROLFLOW_H
#define CARINA_SUPPORT_CONTROLFLOW_H

#include "llvm/Support/LogicalResult.h"

#include <cstdint>
#include <vector>

namespace carina {

/// A loop that has not ended after so many turns is taken never to end.
constexpr int64_t kMaxLoopTurns = 100000;

/// Runs a WHILE or an IF on `values`. `call(index, values)` runs a callee,
/// `isTrue(value)` reads a condition, and `giveUp()` reports an endless loop.
template <typename Value>
llvm::FailureOr<std::vector<Value>>
runControl(bool isLoop, std::vector<Value> values, int64_t maxTurns, auto call,
           auto isTrue, auto giveUp) {
  if (!isLoop) {
    bool condition = isTrue(values.front());
    values.erase(values.begin());
    return call(condition ? 0 : 1, values);
  }
  for (int64_t turn = 0;; ++turn) {
    llvm::FailureOr<std::vector<Value>> next = call(0, values);
    if (failed(next))
      return llvm::failure();
    if (!isTrue(next->front()))
      return values;
    if (turn == maxTurns) {
      giveUp();
      return llvm::failure();
    }
    next = call(1, values);
    if (failed(next))
      return llvm::failure();
    values = std::move(*next);
  }
}

} // namespace carina

#endif // CARINA_SUPPORT_CONTROLFLOW_H
