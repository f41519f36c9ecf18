//===- Executable.h - One plan, with its buffers and kernels ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_EXECUTABLE_H
#define CARINA_LIB_RUNTIME_EXECUTABLE_H

#include "Programs.h"
#include "Recording.h"
#include "carina-c/Runtime.h"
#include "carina/Formats/PackageFile.h"

namespace carina::runtime {

class Executable {
public:
  /// Makes the buffers. It takes the constants of `sibling` if they begin
  /// with its own.
  static Result<Executable> create(const Context &context,
                                   const clpkg::File &file,
                                   const clpkg::Plan &plan,
                                   const Executable *sibling);

  const clpkg::Plan &getPlan() const { return *plan; }
  uint64_t getConstantBytes() const { return constantBytes; }

  /// Makes the kernels of the launches whose programs have become available.
  MaybeFailure bind(const Programs &programs);

  /// Launches the kernels of these programs on zeros, so that the driver does
  /// whatever it puts off until then.
  MaybeFailure warmUp(const ProgramIds &ids);

  /// Every launch is bound, and the tensors have the package's sizes.
  MaybeFailure run(std::span<const CarinaInput> inputs,
                   std::span<const CarinaOutput> outputs, CarinaFill fill);

  /// The nanoseconds that each launch takes.
  Result<std::vector<uint64_t>> profile(std::span<const CarinaInput> inputs,
                                        std::span<const CarinaOutput> outputs);

private:
  struct Launch {
    const clpkg::Launch *stored;
    Owned<cl_kernel> kernel;
    std::vector<size_t> globalSize, localSize;
  };

  Executable(const Context &context, const clpkg::Plan &plan);

  MaybeFailure addView(const clpkg::View &view);
  MaybeFailure bind(Launch &launch, cl_program program) const;
  MaybeFailure enqueueAll();
  MaybeFailure fillArena(uint8_t byte) const;
  MaybeFailure fillArenaWithNoise() const;
  MaybeFailure upload(std::span<const CarinaInput> inputs) const;
  MaybeFailure download(std::span<const CarinaOutput> outputs) const;
  static MaybeFailure enqueue(const Launch &launch, cl_command_queue queue,
                              cl_event *event = nullptr);

  const Context *context;
  const clpkg::Plan *plan;
  Owned<cl_command_queue> queue;
  Owned<cl_mem> arena;
  std::shared_ptr<Owned<cl_mem>::element_type> constants;
  uint64_t constantBytes;
  /// An image is released before the part that it lies on.
  struct View {
    cl_mem get() const { return (image ? image : part).get(); }

    Owned<cl_mem> part, image;
  };
  std::vector<View> views;
  std::vector<Launch> launches;
  /// Made by the second run, since the first result should not wait for it.
  std::optional<Recording> recording;
  uint64_t numRuns = 0;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_EXECUTABLE_H
