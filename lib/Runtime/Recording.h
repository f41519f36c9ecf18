//===- Recording.h - Launches that are replayed -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_RECORDING_H
#define CARINA_LIB_RUNTIME_RECORDING_H

#include "Context.h"

#include <functional>

namespace carina::runtime {

/// Launches that the driver has checked and encoded once, for all runs. Only
/// Adreno's `cl_qcom_recordable_queues` is known to gain from that.
class Recording {
public:
  static bool isOffered(const Device &device) {
    return device.hasExtension("cl_qcom_recordable_queues");
  }

  /// `enqueue` gets the queue that records.
  static Result<Recording>
  create(const Context &context,
         const std::function<MaybeFailure(cl_command_queue)> &enqueue);

  MaybeFailure replay(cl_command_queue queue) const;

private:
  /// Each pair of a count and an array would change the launches.
  using Replay = cl_int(cl_command_queue, void *, size_t, const void *, size_t,
                        const void *, size_t, const void *, size_t,
                        const void *, cl_uint, const cl_event *, cl_event *);

  Owned<cl_command_queue> recorder;
  std::unique_ptr<void, cl_int (*)(void *)> handle{nullptr, nullptr};
  Replay *enqueueRecording = nullptr;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_RECORDING_H
