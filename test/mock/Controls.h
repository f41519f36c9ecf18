//===- Controls.h - What a test can tell the mock, and ask it ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_MOCK_CONTROLS_H
#define CARINA_TEST_MOCK_CONTROLS_H

#include <atomic>

/// The library has one, named `mockControls`.
struct MockControls {
  std::atomic<bool> lacksMemory, losesDevice, holdsBuilds;
  std::atomic<int> uploads, copies, builds;
};

#endif // CARINA_TEST_MOCK_CONTROLS_H
