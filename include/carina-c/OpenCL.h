//===- OpenCL.h - Runs on the caller's queue and buffers --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// For an application whose data is on the device already. One that only uses
// these functions need not link an OpenCL library.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_C_OPENCL_H
#define CARINA_C_OPENCL_H

#include "carina-c/Runtime.h"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A session whose runs go through the caller's queue, which must be in order.
/// It retains the queue and its context, and ignores `options->device`.
CarinaError *carinaSessionCreateOnQueue(const CarinaPackage *package,
                                        size_t entry,
                                        const CarinaSessionOptions *options,
                                        cl_command_queue queue,
                                        CarinaSession **session);

/// It lives as long as the session.
cl_command_queue carinaSessionGetQueue(const CarinaSession *session);

/// Kernels read a little beyond a tensor's ends. So they take it in place only
/// at a multiple of this, with so many bytes of its buffer before and after.
#define CARINA_BUFFER_MARGIN 128

/// A tensor, which starts `offset` bytes into `memory`.
typedef struct CarinaBuffer {
  cl_mem memory;
  size_t offset;
} CarinaBuffer;

/// Makes a buffer for a tensor of `bytes`, with margins, that the host can map.
CarinaError *carinaBufferCreate(const CarinaSession *session, size_t bytes,
                                CarinaBuffer *buffer);

/// These make a buffer of all `bytes` of the memory, which must outlive it. Its
/// offset is the margin. An Adreno needs the caller's `mapping` of a dma-buf.
CarinaError *carinaBufferImportDmaBuf(const CarinaSession *session,
                                      int descriptor, void *mapping,
                                      size_t bytes, CarinaBuffer *buffer);
struct AHardwareBuffer;
CarinaError *carinaBufferImportHardwareBuffer(const CarinaSession *session,
                                              struct AHardwareBuffer *hardware,
                                              size_t bytes,
                                              CarinaBuffer *buffer);

/// Waits for earlier runs, and shows the tensor to the host until it is
/// unmapped. No run may use the buffer meanwhile.
CarinaError *carinaBufferMap(const CarinaSession *session, CarinaBuffer buffer,
                             size_t bytes, void **data);
CarinaError *carinaBufferUnmap(const CarinaSession *session,
                               CarinaBuffer buffer, void *data);

void carinaBufferRelease(CarinaBuffer buffer);

/// Starts a run after `waits`, and returns. `done` may be null; otherwise the
/// caller releases the event, or gives it to `carinaSessionWait`. An entry with
/// a loop or a branch has run when this returns.
CarinaError *carinaSessionEnqueue(CarinaSession *session,
                                  const CarinaBuffer *inputs, size_t numInputs,
                                  const CarinaBuffer *outputs,
                                  size_t numOutputs, const cl_event *waits,
                                  size_t numWaits, cl_event *done);

/// Waits for such an event, says whether its run failed, and releases it.
CarinaError *carinaSessionWait(CarinaSession *session, cl_event done);

/// How many inputs and outputs the last `carinaSessionEnqueue` copied on the
/// device. Generic kernels take none in place, and no kernels take one without
/// margins, one that they read as an image, or an input that an output
/// overlaps.
size_t carinaSessionCountCopies(const CarinaSession *session);

#ifdef __cplusplus
}
#endif

#endif // CARINA_C_OPENCL_H
