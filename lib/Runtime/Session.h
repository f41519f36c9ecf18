//===- Session.h - A package on a device ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A session starts with a specialised plan if that needs no compiler, and else
// with a generic one. After the first result a thread takes over `programs`. It
// works in short steps and caches each, so that a process can stop after any of
// them and the next process goes on from there.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_SESSION_H
#define CARINA_LIB_RUNTIME_SESSION_H

#include "Executable.h"
#include "Threads.h"

#include <map>

namespace carina::runtime {

class Session {
public:
  /// Without a `queue` it makes its own.
  static Result<std::unique_ptr<Session>>
  create(std::shared_ptr<OpenPackage> package,
         const CarinaSessionOptions &options, size_t entry,
         cl_command_queue queue);
  /// Destroys it, but where it can, does not wait for its thread.
  static void close(std::unique_ptr<Session> session);
  ~Session() { stopWork(); }

  /// Waits for the thread's step. The work goes on after the next run.
  void stopWork();

  /// Makes this entry the one that all other methods are about.
  MaybeFailure select(size_t newEntry);

  MaybeFailure run(std::span<const CarinaInput> inputs,
                   std::span<const CarinaOutput> outputs);
  Result<Owned<cl_event>> enqueue(std::span<const CarinaBuffer> inputs,
                                  std::span<const CarinaBuffer> outputs,
                                  std::span<const cl_event> waits);
  MaybeFailure wait(cl_event event);
  /// A launch, how often it has run, and for how many nanoseconds in all.
  struct Timing {
    const clpkg::Launch *launch;
    uint64_t count = 0, nanoseconds = 0;
  };
  Result<std::vector<Timing>> profile(std::span<const CarinaInput> inputs);
  void reset();
  MaybeFailure prepare();
  MaybeFailure exportBinaries(const Programs::BinaryCallback &callback);

  const Context &getContext() const { return *context; }
  cl_command_queue getQueue() const { return queue.get(); }
  size_t getNumCopies() const { return numCopies; }
  /// One for each function of the entry that the device computes.
  std::vector<const Executable *> getExecutables() const;
  size_t getPlanNumber() const;
  const Programs &getPrograms() const { return programs; }
  size_t getNumKernelsBuiltAtStart() const { return numKernelsBuiltAtStart; }

private:
  using Plans = std::vector<const clpkg::Plan *>;
  enum class Urgency { Normal, Awaited, Closing };

  /// A function that the device computes.
  struct Stage {
    std::optional<Executable> current;
    /// Until `isWorkDone` is set, these are the thread's: the specialised plans
    /// that are still to be tried, best first, and the one that is ready.
    Plans pending;
    std::optional<Executable> next;
  };

  Session(std::shared_ptr<OpenPackage> package,
          std::shared_ptr<Context> context, Owned<cl_command_queue> queue,
          const CarinaSessionOptions &options);

  MaybeFailure start(size_t function);
  MaybeFailure startWith(Stage &stage, const clpkg::Plan &plan);
  /// Starts the thread after the first result.
  void startWork();
  /// Notes a failure on the device, which may have been lost.
  MaybeFailure blameDevice(MaybeFailure failure);
  /// Runs on buffers keep the state in buffers, and other runs on the host.
  MaybeFailure moveState(bool toDevice);
  MaybeFailure startOnDevice(std::vector<DeviceTensor> inputs,
                             std::vector<DeviceTensor> outputs);
  MaybeFailure runThroughHost(std::span<const DeviceTensor> inputs,
                              std::span<const DeviceTensor> outputs);

  // These run on the thread, or in `prepare` if there is none.
  void work();
  MaybeFailure specialise(Stage &stage, const clpkg::Plan &plan,
                          bool &owesStep);

  /// Switches to the specialised plan if the work is done.
  void adopt();

  std::shared_ptr<OpenPackage> package;
  const clpkg::File *file;
  std::shared_ptr<Context> context;
  Owned<cl_command_queue> queue;
  Programs programs;
  CarinaFill fill;
  CarinaTier tier;
  CarinaDeviceClass deviceClass;
  size_t numKernelsBuiltAtStart = 0;
  /// It is kept here, so that it outlasts a change of plan.
  std::vector<std::vector<uint8_t>> state;
  std::vector<Owned<cl_mem>> stateBuffers;
  bool isStateOnDevice = false;
  /// Of the last `enqueue`.
  size_t numCopies = 0;
  bool hasEnqueued = false;
  /// By function, for the entries that have been selected so far.
  std::map<size_t, Stage> stages;
  size_t entry = 0;
  bool hasStartedWork = false;

  Thread thread;
  std::atomic<Urgency> urgency = Urgency::Normal;
  /// Until this is set, `programs` and `workFailure` are the thread's.
  std::atomic<bool> isWorkDone = false;
  MaybeFailure workFailure;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_SESSION_H
