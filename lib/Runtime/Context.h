//===- Context.h - What sessions share --------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_CONTEXT_H
#define CARINA_LIB_RUNTIME_CONTEXT_H

#include "Device.h"
#include "carina/Formats/PackageFile.h"
#include "carina/Support/Bytes.h"

#include <atomic>
#include <mutex>

namespace carina::runtime {

/// What the sessions of one package on one device have in common.
class Context {
public:
  Context(Device device, Owned<cl_context> handle)
      : device(std::move(device)), handle(std::move(handle)) {}

  Result<Owned<cl_command_queue>>
  createQueue(cl_command_queue_properties properties = 0) const;
  Result<Owned<cl_mem>> createBuffer(const char *role, cl_mem_flags flags,
                                     uint64_t bytes,
                                     const void *data = nullptr) const;

  struct Constants {
    Owned<cl_mem> buffer;
    ByteSpan source;
  };
  /// A buffer that begins with these bytes of the package. It is made only if
  /// no plan has one.
  Result<std::shared_ptr<const Constants>> getConstants(ByteSpan bytes);

  const Device device;
  const Owned<cl_context> handle;
  /// After a failure on the device, new sessions get another context.
  std::atomic<bool> hasFailed = false;

private:
  std::mutex mutex;
  std::vector<std::weak_ptr<const Constants>> uploaded;
};

/// A package, with the contexts in which sessions have it.
class OpenPackage {
public:
  /// `memory` keeps the file's bytes, unless they are the caller's.
  OpenPackage(clpkg::File file, std::shared_ptr<const void> memory)
      : file(std::move(file)), memory(std::move(memory)) {}

  /// As `chooseDevice` takes it.
  Result<std::shared_ptr<Context>> getContext(std::string_view wantedDevice);
  /// That of a caller's queue.
  Result<std::shared_ptr<Context>> getContext(cl_command_queue queue);

  bool ownsMemory() const { return memory != nullptr; }

  const clpkg::File file;

private:
  /// Without a `handle`, one of the runtime's own. Null if there is none.
  std::shared_ptr<Context> find(cl_device_id device, cl_context handle);

  std::shared_ptr<const void> memory;
  std::mutex mutex;
  std::vector<std::weak_ptr<Context>> own, borrowed;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_CONTEXT_H
