//===- Imports.h - Other devices' memory as buffers -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_IMPORTS_H
#define CARINA_LIB_RUNTIME_IMPORTS_H

#include "Context.h"

namespace carina::runtime {

/// `mapping` is the caller's own of the whole dma-buf, or null.
Result<Owned<cl_mem>> importDmaBuf(const Context &context, int descriptor,
                                   void *mapping, size_t bytes);

Result<Owned<cl_mem>> importHardwareBuffer(const Context &context, void *buffer,
                                           size_t bytes);

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_IMPORTS_H
