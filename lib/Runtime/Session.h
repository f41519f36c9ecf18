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

#include <pthread.h>

namespace carina::runtime {

class Session {
public:
  static Result<std::unique_ptr<Session>>
  create(std::shared_ptr<const clpkg::File> file,
         const CarinaSessionOptions &options);
  ~Session();

  MaybeFailure run(std::span<const CarinaInput> inputs,
                   std::span<const CarinaOutput> outputs);
  Result<std::vector<uint64_t>> profile(std::span<const CarinaInput> inputs);
  void reset();
  MaybeFailure prepare();
  MaybeFailure exportBinaries(const Programs::BinaryCallback &callback);

  const Device &getDevice() const { return context.device; }
  const clpkg::Plan &getPlan() const { return current->getPlan(); }
  size_t getPlanNumber() const;
  uint64_t getConstantBytes() const { return current->getConstantBytes(); }
  const Programs &getPrograms() const { return programs; }
  size_t getNumKernelsBuiltAtStart() const { return numKernelsBuiltAtStart; }

private:
  using Plans = std::vector<const clpkg::Plan *>;
  enum class Urgency { Normal, Awaited, Closing };

  Session(std::shared_ptr<const clpkg::File> file, Context context,
          const CarinaSessionOptions &options);

  MaybeFailure start(const Plans &generic);
  MaybeFailure startWith(const clpkg::Plan &plan);

  void startThread();
  void joinThread();

  // These run on the thread, or in `prepare` if there is none.
  void work();
  MaybeFailure specialise(const clpkg::Plan &plan, bool owesStep);

  /// Switches to the specialised plan if the work is done.
  void adopt();

  std::shared_ptr<const clpkg::File> file;
  Context context;
  Programs programs;
  CarinaFill fill;
  size_t numKernelsBuiltAtStart = 0;
  /// It is kept here, so that it outlasts a change of plan.
  std::vector<std::vector<uint8_t>> state;
  std::optional<Executable> current;
  bool hasStartedWork = false;

  std::optional<pthread_t> thread;
  std::atomic<Urgency> urgency = Urgency::Normal;
  /// Until this is set, the members below are the thread's.
  std::atomic<bool> isWorkDone = false;
  /// The specialised plans that are still to be tried, best first.
  Plans pending;
  std::optional<Executable> next;
  MaybeFailure workFailure;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_SESSION_H
