//===- Interop.cpp - The C API for the caller's queue and buffers ---------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Handles.h"
#include "Imports.h"

using namespace carina;
using namespace carina::runtime;

CarinaError *carinaSessionCreateOnQueue(const CarinaPackage *package,
                                        size_t entry,
                                        const CarinaSessionOptions *options,
                                        cl_command_queue queue,
                                        CarinaSession **session) {
  *session = nullptr;
  auto created = Session::create(package->opened,
                                 options ? *options : CarinaSessionOptions(),
                                 entry, queue);
  if (!created)
    return wrap(created.getFailure());
  *session = new CarinaSession{std::move(*created)};
  return nullptr;
}

cl_command_queue carinaSessionGetQueue(const CarinaSession *session) {
  return session->session->getQueue();
}

static CarinaError *handOver(Result<Owned<cl_mem>> memory,
                             CarinaBuffer *buffer) {
  *buffer = {memory ? memory->release() : nullptr, CARINA_BUFFER_MARGIN};
  return memory ? nullptr : wrap(memory.getFailure());
}

CarinaError *carinaBufferCreate(const CarinaSession *session, size_t bytes,
                                CarinaBuffer *buffer) {
  constexpr size_t kMargins = 2 * size_t{CARINA_BUFFER_MARGIN};
  return handOver(session->session->getContext().createBuffer(
                      "a tensor", CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                      std::min(bytes, SIZE_MAX - kMargins) + kMargins),
                  buffer);
}

CarinaError *carinaBufferImportDmaBuf(const CarinaSession *session,
                                      int descriptor, void *mapping,
                                      size_t bytes, CarinaBuffer *buffer) {
  return handOver(
      importDmaBuf(session->session->getContext(), descriptor, mapping, bytes),
      buffer);
}

CarinaError *carinaBufferImportHardwareBuffer(const CarinaSession *session,
                                              AHardwareBuffer *hardware,
                                              size_t bytes,
                                              CarinaBuffer *buffer) {
  return handOver(
      importHardwareBuffer(session->session->getContext(), hardware, bytes),
      buffer);
}

CarinaError *carinaBufferMap(const CarinaSession *session, CarinaBuffer buffer,
                             size_t bytes, void **data) {
  cl_int status = CL_SUCCESS;
  *data = api().clEnqueueMapBuffer(session->session->getQueue(), buffer.memory,
                                   CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                   buffer.offset, std::max<size_t>(bytes, 1), 0,
                                   nullptr, nullptr, &status);
  return wrap(check(status, "map ", bytes, " bytes"));
}

CarinaError *carinaBufferUnmap(const CarinaSession *session,
                               CarinaBuffer buffer, void *data) {
  return wrap(check(api().clEnqueueUnmapMemObject(session->session->getQueue(),
                                                  buffer.memory, data, 0,
                                                  nullptr, nullptr),
                    "unmap a buffer"));
}

void carinaBufferRelease(CarinaBuffer buffer) {
  Owned<cl_mem> released(buffer.memory);
}

CarinaError *carinaSessionEnqueue(CarinaSession *session,
                                  const CarinaBuffer *inputs, size_t numInputs,
                                  const CarinaBuffer *outputs,
                                  size_t numOutputs, const cl_event *waits,
                                  size_t numWaits, cl_event *done) {
  auto event = session->session->enqueue(
      {inputs, numInputs}, {outputs, numOutputs}, {waits, numWaits});
  if (done)
    *done = event ? event->release() : nullptr;
  return event ? nullptr : wrap(event.getFailure());
}

CarinaError *carinaSessionWait(CarinaSession *session, cl_event done) {
  return wrap(session->session->wait(Owned<cl_event>(done).get()));
}

size_t carinaSessionCountCopies(const CarinaSession *session) {
  return session->session->getNumCopies();
}
