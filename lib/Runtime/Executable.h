//===- Executable.h - One plan, with its buffers and kernels ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_EXECUTABLE_H
#define CARINA_LIB_RUNTIME_EXECUTABLE_H

#include "Programs.h"
#include "Recording.h"
#include "carina-c/OpenCL.h"
#include "carina/Formats/PackageFile.h"

namespace carina::runtime {

/// An input or output in a buffer of the caller's.
struct DeviceTensor {
  cl_mem memory = nullptr;
  size_t offset = 0, bytes = 0;
  /// Whether a kernel may read beyond its ends, and counts on its alignment.
  bool hasMargins = false;
};

/// A part of a message, which costs nothing unless the message is made.
struct LaunchName {
  const clpkg::Launch *launch;
};

inline std::ostream &operator<<(std::ostream &os, LaunchName name) {
  os << "kernel '" << name.launch->kernel()->string_view() << "'";
  if (name.launch->operator_name()->size() != 0)
    os << " of '" << name.launch->operator_name()->string_view() << "'";
  return os;
}

class Executable {
public:
  /// Makes the buffers. Runs go through `queue`, which must outlive it.
  static Result<Executable> create(Context &context, cl_command_queue queue,
                                   const clpkg::File &file,
                                   const clpkg::Plan &plan);

  const clpkg::Plan &getPlan() const { return *plan; }
  uint64_t getConstantBytes() const { return constants->source.size(); }

  /// Makes the kernels of the launches whose programs have become available.
  MaybeFailure bind(const Programs &programs);

  /// Launches the kernels of these programs on zeros, so that the driver does
  /// whatever it puts off until then.
  MaybeFailure warmUp(const ProgramIds &ids);

  /// Every launch is bound, and the tensors have the package's sizes.
  MaybeFailure run(std::span<const CarinaInput> inputs,
                   std::span<const CarinaOutput> outputs, CarinaFill fill);

  /// Starts a run on the inputs, followed by the outputs. Says which of them
  /// have to be copied.
  Result<std::vector<bool>> start(std::span<const DeviceTensor> tensors,
                                  CarinaFill fill);

  /// The nanoseconds that each launch takes.
  Result<std::vector<uint64_t>> profile(std::span<const CarinaInput> inputs,
                                        std::span<const CarinaOutput> outputs);

private:
  struct Launch {
    const clpkg::Launch *stored;
    Owned<cl_kernel> kernel;
    std::vector<size_t> globalSize, localSize;
  };

  Executable(const Context &context, cl_command_queue queue,
             const clpkg::Plan &plan);

  MaybeFailure addView(const clpkg::View &view);
  MaybeFailure bind(Launch &launch, cl_program program) const;
  cl_int setArgument(const Launch &launch, cl_uint position) const;
  /// Points the kernels at these tensors, or where one has no memory, at the
  /// arena.
  MaybeFailure connect(std::vector<DeviceTensor> tensors);
  MaybeFailure enqueueAll();
  MaybeFailure fillArena(cl_command_queue target, uint8_t byte) const;
  MaybeFailure fillArena(CarinaFill fill) const;
  MaybeFailure upload(std::span<const CarinaInput> inputs) const;
  MaybeFailure download(std::span<const CarinaOutput> outputs) const;
  static MaybeFailure enqueue(const Launch &launch, cl_command_queue queue,
                              cl_event *event = nullptr);

  const Context *context;
  const clpkg::Plan *plan;
  cl_command_queue queue;
  Owned<cl_mem> arena;
  std::shared_ptr<const Context::Constants> constants;
  /// An image is released before the part that it lies on.
  struct View {
    cl_mem get() const { return (image ? image : part).get(); }

    Owned<cl_mem> part, image;
  };
  std::vector<View> views;
  std::vector<Launch> launches;
  /// By input and output. `connected` is empty while all lie in the arena.
  std::vector<bool> hasPorts;
  std::vector<DeviceTensor> connected;
  /// Made by the second run, since the first result should not wait for it.
  std::optional<Recording> recording;
  uint64_t numRuns = 0;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_EXECUTABLE_H
