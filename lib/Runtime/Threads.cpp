//===- Threads.cpp - Threads for work in the background -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Threads.h"

#include <atomic>
#include <cstdlib>
#include <list>
#include <mutex>
#include <thread>
#include <unistd.h>

using namespace carina;
using namespace carina::runtime;

bool Thread::start(std::function<void()> newBody) {
  constexpr size_t kStackBytes = 8 << 20;
  body = std::move(newBody);
  auto run = [](void *self) -> void * {
    static_cast<Thread *>(self)->body();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  if (pthread_create(&handle.emplace(), &attributes, run, this) != 0) {
    handle.reset();
    body = nullptr;
  }
  pthread_attr_destroy(&attributes);
  return isStarted();
}

void Thread::join() {
  if (handle)
    pthread_join(*handle, nullptr);
  handle.reset();
}

namespace {
struct Orphan {
  std::atomic<bool> isDone = false;
  /// The child of a fork has none of its parent's threads.
  pid_t process = getpid();
  Thread thread;
};

struct Orphans {
  /// It is never destroyed, since a static session may be closed last of all.
  static Orphans &get() {
    static auto *orphans = new Orphans;
    return *orphans;
  }

  std::mutex mutex;
  std::list<Orphan> list;
};
} // namespace

static void waitForOrphans() {
  // They are joined as this goes, when the list is free again.
  std::list<Orphan> awaited;
  Orphans &orphans = Orphans::get();
  std::lock_guard lock(orphans.mutex);
  for (auto next = orphans.list.begin(); next != orphans.list.end();)
    if (auto orphan = next++; orphan->process == getpid())
      awaited.splice(awaited.end(), orphans.list, orphan);
}

void runtime::leaveBehind(const std::function<void()> &work) {
  // `exit` destroys its own thread's variables before any static one, and so
  // before those that the driver's compiler makes from now on.
  thread_local struct Guard {
    ~Guard() { waitForOrphans(); }
  } guard;
  std::atexit(waitForOrphans);

  Orphans &orphans = Orphans::get();
  std::lock_guard lock(orphans.mutex);
  orphans.list.remove_if([](const Orphan &orphan) {
    return orphan.isDone && orphan.process == getpid();
  });
  Orphan &orphan = orphans.list.emplace_back();
  auto body = [work, &orphan] {
    work();
    orphan.isDone = true;
  };
  if (!orphan.thread.start(body))
    body();
}

namespace {
struct Delays {
  static Delays &get() {
    static auto *delays = new Delays;
    return *delays;
  }

  std::atomic<int> count = 0;
  std::atomic<bool> isExiting = false;
  std::atomic<pid_t> process = 0;
};
} // namespace

static void waitForDelays() {
  Delays &delays = Delays::get();
  delays.isExiting = true;
  while (delays.process == getpid() && delays.count > 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

ExitDelay::ExitDelay() {
  Delays &delays = Delays::get();
  if (delays.process.exchange(getpid()) != getpid()) {
    delays.count = 0;
    std::atexit(waitForDelays);
  }
  ++delays.count;
  // As in `leaveBehind`, but another thread may end while the process goes on.
  if (gettid() == getpid()) {
    thread_local struct Guard {
      ~Guard() { waitForDelays(); }
    } guard;
  }
}

ExitDelay::~ExitDelay() { --Delays::get().count; }

bool ExitDelay::isAwaited() { return Delays::get().isExiting; }
