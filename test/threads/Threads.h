//===- Threads.h - Many threads that start at once --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_THREADS_THREADS_H
#define CARINA_TEST_THREADS_THREADS_H

#include "carina-c/Runtime.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <string>
#include <thread>
#include <vector>

namespace carina::threads {

constexpr int kThreads = 6;

inline void require(bool holds, const char *complaint) {
  if (holds)
    return;
  std::fprintf(stderr, "%s\n", complaint);
  std::_Exit(1);
}

inline std::string readBytes(const char *path) {
  std::ifstream file(path, std::ios::binary);
  require(file.good(), "cannot read a file");
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Calls `work` with each thread's number.
template <typename Work>
void runTogether(Work work) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int number = 0; number < kThreads; ++number)
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      work(number);
    });
}

/// A model's only input, and the output that it must give.
struct Example {
  /// `run` takes the two buffers.
  template <typename Run>
  void check(Run run) const {
    std::string found(output.size(), 0);
    run(CarinaInput{input.data(), input.size()},
        CarinaOutput{found.data(), found.size()});
    require(found == output, "the output is wrong");
  }

  std::string input, output;
};

} // namespace carina::threads

#endif // CARINA_TEST_THREADS_THREADS_H
