//===- OpaqueTable.h - Copies a table of unknown type -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_FORMATS_OPAQUETABLE_H
#define CARINA_LIB_FORMATS_OPAQUETABLE_H

#include "flatbuffers/flatbuffers.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace carina {

/// Copies a table of `file` that nothing has verified, and whose fields are
/// scalars, strings and vectors of scalars, as all operators' options are.
/// `foreign` lists, in order, parts of the file that hold none of those.
llvm::Expected<flatbuffers::Offset<void>>
copyOpaqueTable(flatbuffers::FlatBufferBuilder &builder,
                llvm::ArrayRef<uint8_t> file, const void *table,
                llvm::ArrayRef<llvm::ArrayRef<uint8_t>> foreign);

} // namespace carina

#endif // CARINA_LIB_FORMATS_OPAQUETABLE_H
