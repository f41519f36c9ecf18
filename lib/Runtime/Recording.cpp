//===- Recording.cpp - Launches that are replayed -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Recording.h"

using namespace carina;
using namespace carina::runtime;

Result<Recording> Recording::create(
    const Context &context,
    const std::function<MaybeFailure(cl_command_queue)> &enqueue) {
  auto find = [&]<typename Function>(Function *&function, const char *name) {
    function = reinterpret_cast<Function *>(
        api().clGetExtensionFunctionAddressForPlatform(context.device.platform,
                                                       name));
    return function != nullptr;
  };
  Recording recording;
  void *(*begin)(cl_command_queue, cl_int *) = nullptr;
  cl_int (*end)(void *) = nullptr;
  if (!find(begin, "clNewRecordingQCOM") || !find(end, "clEndRecordingQCOM") ||
      !find(recording.handle.get_deleter(), "clReleaseRecordingQCOM") ||
      !find(recording.enqueueRecording, "clEnqueueRecordingQCOM"))
    return Failure::because("the driver lacks a function for recordings");

  constexpr cl_command_queue_properties kRecordable = 1U << 30;
  cl_int status = CL_SUCCESS;
  recording.recorder.reset(api().clCreateCommandQueue(
      context.handle.get(), context.device.id, kRecordable, &status));
  if (status == CL_SUCCESS)
    recording.handle.reset(begin(recording.recorder.get(), &status));
  if (auto failure = check(status, "begin a recording"))
    return *failure;
  if (auto failure = enqueue(recording.recorder.get()))
    return *failure;
  if (auto failure = check(end(recording.handle.get()), "end a recording"))
    return *failure;
  return recording;
}

MaybeFailure Recording::replay(cl_command_queue queue) const {
  return check(enqueueRecording(queue, handle.get(), 0, nullptr, 0, nullptr, 0,
                                nullptr, 0, nullptr, 0, nullptr, nullptr),
               "replay the launches");
}
