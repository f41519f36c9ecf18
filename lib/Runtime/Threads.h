//===- Threads.h - Threads for work in the background -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_THREADS_H
#define CARINA_LIB_RUNTIME_THREADS_H

#include <functional>
#include <optional>
#include <pthread.h>

namespace carina::runtime {

/// Unlike `std::thread`, it can fail to start without an exception, and has a
/// stack on which a driver's compiler can run.
class Thread {
public:
  Thread() = default;
  Thread(const Thread &) = delete;
  Thread &operator=(const Thread &) = delete;
  ~Thread() { join(); }

  bool start(std::function<void()> newBody);
  void join();
  bool isStarted() const { return handle.has_value(); }

private:
  std::function<void()> body;
  std::optional<pthread_t> handle;
};

/// Runs `work` on a thread that nobody need wait for. The process does when it
/// exits, since a driver cannot shut down while it builds.
void leaveBehind(const std::function<void()> &work);

/// The process also waits for what runs while one of these exists.
class ExitDelay {
public:
  ExitDelay();
  ExitDelay(const ExitDelay &) = delete;
  ExitDelay &operator=(const ExitDelay &) = delete;
  ~ExitDelay();

  /// Whether it does so now.
  static bool isAwaited();
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_THREADS_H
